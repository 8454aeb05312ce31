//! The plain code of a nest: its blocks, joined by `goto`.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::expression::{Expr, variable_type};
use super::pipeline;
use super::statements::Statements;
use super::variables::{Variables, stem};
use crate::codegen::Pipeline;
use crate::frontend::c::{Effect, Nest};
use crate::ir::{BlockId, Callee, Flow, Function, Module, Op, Terminator, Type, ValueId};
use crate::loops::body::InvariantKind;

/// Writes one nest. The pipelines add to the same statements and variables.
pub(super) struct Writer<'a> {
    module: &'a Module,
    nest: &'a Nest,
    pub function: &'a Function,
    flow: Flow,
    pipelines: &'a [Pipeline],
    live: FxHashSet<ValueId>,
    pub out: Statements,
    pub variables: Variables,
    /// The declarations that have their own initializers: inputs, arrays and copies of constants.
    declarations: BTreeMap<String, String>,
}

/// The statements that replace `nest`.
pub(super) fn write(module: &Module, nest: &Nest, function: &Function, pipelines: &[Pipeline]) -> String {
    let flow = Flow::new(function);
    let live = live_values(function, &flow, pipelines);
    let (out, variables, declarations) = Default::default();
    let mut writer = Writer { module, nest, function, flow, pipelines, live, out, variables, declarations };
    for block in writer.flow.loops.order().to_vec() {
        writer.block(block);
    }
    writer.out.label("@@_done");
    let mut head = Statements::default();
    writer.declarations.values().for_each(|declaration| head.line(declaration));
    writer.variables.declare(&mut head);
    // Labels, written with `@@`, belong to the whole C function, which may hold other nests.
    head.finish() + &writer.out.finish().replace("@@", &format!("@{}", nest.function.index()))
}

/// The values that matter. Any other would be a variable that is set and never used.
fn live_values(function: &Function, flow: &Flow, pipelines: &[Pipeline]) -> FxHashSet<ValueId> {
    let blocks = flow.loops.order().iter().map(|&block| &function[block]);
    let effects =
        blocks.clone().flat_map(|block| &block.insts).copied().filter(|&value| function[value].has_side_effects());
    let invariants = pipelines.iter().flat_map(|pipeline| &pipeline.lowered.invariants);
    let read = invariants
        .filter_map(|invariant| if let InvariantKind::Value(value) = invariant.kind { Some(value) } else { None });
    let mut work: Vec<ValueId> =
        effects.chain(blocks.filter_map(|block| block.terminator.operand())).chain(read).collect();
    let mut live = FxHashSet::default();
    while let Some(value) = work.pop() {
        if live.insert(value) {
            work.extend_from_slice(&function[value].args);
        }
    }
    live
}

/// The label of the instruction at `position` in `block`.
pub(super) fn label(function: &Function, block: BlockId, position: usize) -> String {
    match position.saturating_sub(function.phis(block).len()) {
        0 => format!("@@_{block}"),
        skipped => format!("@@_{block}_{skipped}"),
    }
}

impl Writer<'_> {
    pub fn value(&mut self, value: ValueId) -> Expr {
        let inst = &self.function[value];
        let name = format!("{}_{}", stem(inst.name.as_deref()), value.index());
        let declaration = match &inst.op {
            Op::Const(datum) => return Expr::constant(datum, inst.ty),
            Op::Global(id) if self.nest.can_name(*id) => {
                return Expr::from_c(&format!("&{}", self.module.globals[*id].name), inst.ty);
            }
            Op::Global(id) => {
                let global = &self.module.globals[*id];
                let bytes: String = global.initializer.iter().flatten().map(|byte| format!("{byte}, ")).collect();
                format!("static const unsigned char @{name}[{} + 1] = {{{bytes}0}};", global.size.unwrap_or(0))
            }
            Op::Alloca => format!(
                "_Alignas(16) unsigned char @{name}[{}];",
                self.function.as_int(inst.args[0]).unwrap_or(0).max(1)
            ),
            Op::Param(index) => {
                let input = Expr::from_c(self.nest.input(*index).unwrap_or_default(), inst.ty);
                format!("const {} @{name} = {};", variable_type(inst.ty), input.text)
            }
            _ => return self.variables.get(&name, inst.ty),
        };
        self.declarations.insert(name.clone(), declaration);
        if matches!(inst.op, Op::Param(_)) {
            Expr::atom(format!("@{name}"), inst.ty)
        } else {
            Expr::from_c(&format!("@{name}"), inst.ty)
        }
    }

    /// Sets a value of the function, if anything reads it.
    pub fn set(&mut self, value: ValueId, to: &Expr) {
        let line = if self.live.contains(&value) {
            format!("{} = {};", self.value(value), to.text)
        } else {
            format!("(void){to};")
        };
        self.out.line(line);
    }

    /// The address of a place that accesses which are turned off may use.
    pub fn scratch(&mut self) -> Expr {
        self.declarations.insert("scratch".into(), "unsigned char @scratch[16] = {0};".into());
        Expr::from_c("@scratch", self.module.layout.pointer())
    }

    fn block(&mut self, block: BlockId) {
        let function = self.function;
        if let Some(pipeline) = self.pipeline_at(block) {
            self.out.label(&format!("@@_{block}_pipeline"));
            pipeline::write(self, &self.pipelines[pipeline]);
        }
        for (position, &value) in function[block].insts.iter().enumerate().skip(function.phis(block).len()) {
            self.out.label(&label(function, block, position));
            if self.live.contains(&value) {
                self.instruction(value);
            }
        }
        self.out.label(&label(function, block, function[block].insts.len()));
        match function[block].terminator {
            Terminator::Jump(to) => self.edge(block, to),
            Terminator::Branch { condition, targets, .. } => {
                // The side that comes next is written last, so that it needs no jump.
                let is_next = |to: BlockId| self.flow.loops.position(to) == self.flow.loops.position(block) + 1;
                let (negation, [taken, other]) =
                    if is_next(targets[0]) { ("!", [targets[1], targets[0]]) } else { ("", targets) };
                let condition = self.value(condition);
                self.out.line(format!("if ({negation}{condition}) {{"));
                self.edge(block, taken);
                self.out.line("}");
                self.edge(block, other);
            }
            Terminator::Return(_) if function[block].insts.last().is_some_and(|&last| self.leaves(last)) => {}
            Terminator::Return(_) => self.out.line("goto @@_done;"),
            Terminator::Unreachable => self.out.line("__builtin_unreachable();"),
        }
    }

    fn leaves(&self, value: ValueId) -> bool {
        matches!(self.nest.effect(&self.function[value]), Some(Effect::Return { .. } | Effect::Goto(_)))
    }

    fn pipeline_at(&self, header: BlockId) -> Option<usize> {
        self.pipelines.iter().position(|pipeline| pipeline.lowered.header == header)
    }

    fn instruction(&mut self, value: ValueId) {
        let inst = &self.function[value];
        if inst.op == Op::Alloca {
            return;
        }
        let args: Vec<Expr> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let result = |signed: &bool| args.first().map(|value| format!(" {}", value.to_c(*signed))).unwrap_or_default();
        match (&inst.op, self.nest.effect(inst)) {
            (Op::Pure(opcode), _) => self.set(value, &Expr::apply(*opcode, inst.ty, &args)),
            (Op::Load(_), _) => self.set(value, &args[0].load(inst.ty)),
            (_, Some(Effect::Assign { variable, signed })) => self.out.line(format!("{variable} ={};", result(signed))),
            (_, Some(Effect::Return { signed })) => self.out.line(format!("return{};", result(signed))),
            (_, Some(Effect::Goto(label))) => self.out.line(format!("goto {label};")),
            (Op::Call(Callee::External(name)), None) => {
                // A structure is copied by these three, whether or not the user has declared them.
                let prefix = if matches!(&**name, "memcpy" | "memmove" | "memset") { "__builtin_" } else { "" };
                let args: Vec<String> = args.iter().map(|arg| arg.to_c(arg.ty.is_int())).collect();
                let call = format!("{prefix}{name}({})", args.join(", "));
                match inst.ty {
                    Type::VOID => self.out.line(call + ";"),
                    ty => {
                        self.set(value, &Expr::from_c(&call, ty));
                        let result = self.value(value);
                        self.out.line(format!("(void){result};"));
                    }
                }
            }
            _ => self.out.line(args[0].store(&args[1])),
        }
    }

    fn edge(&mut self, from: BlockId, to: BlockId) {
        let function = self.function;
        let moves = function.phis(to).iter().filter_map(|&phi| Some((phi, function[phi].incoming_from(from)?)));
        let moves: Vec<_> = moves.filter(|(phi, value)| phi != value && self.live.contains(phi)).collect();
        let mut sources: Vec<Expr> = moves.iter().map(|&(_, value)| self.value(value)).collect();
        // Phis change together, so one that is read after it is set is saved first.
        for (index, &(_, value)) in moves.iter().enumerate() {
            if moves[..index].iter().any(|&(phi, _)| phi == value) {
                let saved = self.variables.get(&format!("old{}", value.index()), function[value].ty);
                self.out.line(format!("{saved} = {};", std::mem::replace(&mut sources[index], saved.clone())));
            }
        }
        moves.iter().zip(&sources).for_each(|(&(phi, _), source)| self.set(phi, source));
        match self.pipeline_at(to) {
            Some(_) if !self.flow.dom.dominates(to, from) => return self.out.line(format!("goto @@_{to}_pipeline;")),
            Some(index) if pipeline::may_reenter(&self.pipelines[index]) => {
                self.out.line(format!("if (@again_{to}) goto @@_{to}_pipeline;"))
            }
            _ => {}
        }
        self.out.line(format!("goto @@_{to};"));
    }
}
