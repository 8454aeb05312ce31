//! A body as text.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::{Address, Binding, Body, InvariantId, InvariantKind, Node, NodeKind, Operand, Resume};

impl Body {
    /// Integer constants and the function's values stand for themselves.
    fn short_form(&self, id: InvariantId) -> Option<String> {
        match &self.invariants[id].kind {
            InvariantKind::Value(value) => Some(value.to_string()),
            _ => self.invariants[id].as_int().map(|constant| constant.to_string()),
        }
    }

    fn fixed(&self, id: InvariantId) -> String {
        self.short_form(id).unwrap_or_else(|| id.to_string())
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Invariant(id) => self.fixed(id),
            Operand::Node(id) => id.to_string(),
            Operand::Carried(id) => id.to_string(),
        }
    }

    fn address(&self, address: Address) -> String {
        match address {
            Address::Stream { stream, offset } => format!("[{stream}{offset:+}]"),
            Address::Computed(pointer) => format!("[{}]", self.operand(pointer)),
        }
    }

    fn resume(&self, resume: &Resume) -> String {
        let bindings = resume.bindings.iter().map(|(value, binding)| match *binding {
            Binding::Operand(operand) => format!("{value} = {}", self.operand(operand)),
            Binding::Linear { start, step } => format!("{value} = {{{},+,{}}}", self.fixed(start), self.fixed(step)),
        });
        let verb = if resume.reenter { "detour" } else { "resume" };
        format!("{verb} at {}:{} with ({})", resume.block, resume.position, bindings.format(", "))
    }

    fn op(&self, node: &Node) -> String {
        let action = match &node.kind {
            NodeKind::Pure(opcode, args) => {
                format!("{opcode} {} {}", node.ty, args.iter().map(|&arg| self.operand(arg)).format(", "))
            }
            NodeKind::Load(address) => format!("load {} {}", node.ty, self.address(*address)),
            NodeKind::Store(address, value) => format!("store {}, {}", self.address(*address), self.operand(*value)),
            NodeKind::Check(check) => {
                format!(
                    "check {} is {}, else {}",
                    self.operand(check.condition),
                    check.expected,
                    self.resume(&check.resume)
                )
            }
        };
        match node.predicate {
            Some(predicate) => format!("{action} if {}", self.operand(predicate)),
            None => action,
        }
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "before {}:", self.header)?;
        for (id, invariant) in self.invariants.iter_enumerated().filter(|&(id, _)| self.short_form(id).is_none()) {
            let ty = invariant.ty;
            match &invariant.kind {
                InvariantKind::Pure(opcode, args) => {
                    writeln!(f, "  {id} = {opcode} {ty} {}", args.iter().map(|&arg| self.fixed(arg)).format(", "))?
                }
                InvariantKind::Load { address, when } => {
                    writeln!(f, "  {id} = load {ty} [{}] if {}", self.fixed(*address), self.fixed(*when))?
                }
                InvariantKind::Const(datum) => writeln!(f, "  {id} = {ty} {}", datum.display(ty))?,
                InvariantKind::Value(_) => {}
            }
        }
        if let Some(guard) = self.guard {
            writeln!(f, "  guard {}", self.fixed(guard))?;
        }
        let passes = self
            .count
            .as_ref()
            .map_or("until a check fails".into(), |count| format!("{} times", self.fixed(count.passes)));
        writeln!(f, "repeat {passes}, unrolled by {}:", self.unroll)?;
        for (id, stream) in self.streams.iter_enumerated() {
            writeln!(f, "  {id} = {{{},+,{}}}", self.fixed(stream.start), self.fixed(stream.step))?;
        }
        for (id, carried) in self.carried.iter_enumerated() {
            writeln!(f, "  {id} = {}, then {}", self.fixed(carried.initial), self.operand(carried.next))?;
        }
        for (id, node) in self.ops.iter_enumerated() {
            writeln!(f, "  {id} = {}", self.op(node))?;
        }
        for dependence in &self.dependences {
            writeln!(f, "  order {} -> {}, distance {}", dependence.from, dependence.to, dependence.distance)?;
        }
        if let Some(count) = &self.count {
            writeln!(f, "then {}", self.resume(&count.finish))?;
        }
        Ok(())
    }
}
