//! The plain code of a nest: its blocks, joined by `goto`.

use rustc_hash::FxHashSet;

use super::expression::Expr;
use super::pipeline;
use super::writer::{Writer, label};
use crate::codegen::Pipeline;
use crate::frontend::c::{Effect, Nest};
use crate::ir::{BlockId, Callee, Function, Module, Op, Terminator, Type, ValueId};

/// The statements that replace `nest`.
pub(super) fn write(module: &Module, nest: &Nest, function: &Function, pipelines: &[Pipeline]) -> String {
    let mut writer = Writer::new(module, nest, function, pipelines);
    for block in writer.flow.loops.order().to_vec() {
        writer.block(block);
    }
    writer.out.label("@@_done");
    writer.finish()
}

impl Writer<'_> {
    fn block(&mut self, block: BlockId) {
        let function = self.function;
        if let Some(pipeline) = self.pipeline_at(block) {
            self.out.label(&format!("@@_{block}_pipeline"));
            pipeline::write(self, &self.pipelines[pipeline]);
        }
        for (position, &value) in function[block].insts.iter().enumerate().skip(function.phis(block).len()) {
            self.out.label(&label(function, block, position));
            if self.live[value] {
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
            (Op::Call(callee @ (Callee::External(_) | Callee::Bulk(_))), None) => {
                // A structure is copied by a built-in, whether or not the user has declared `memmove`.
                let prefix = if matches!(callee, Callee::Bulk(_)) { "__builtin_" } else { "" };
                let args: Vec<String> = args.iter().map(|arg| arg.to_c(arg.ty.is_int())).collect();
                let call = format!("{prefix}{callee}({})", args.join(", "));
                match inst.ty {
                    Type::VOID => self.out.line(call + ";"),
                    ty => {
                        self.set(value, &Expr::from_c(&call, ty));
                        let result = self.value(value);
                        self.out.line(format!("(void){result};"));
                    }
                }
            }
            (Op::Store(_), _) => self.out.line(args[0].store(&args[1])),
            (op, None) => unreachable!("a nest that holds {op:?} is left as written"),
        }
    }

    fn edge(&mut self, from: BlockId, to: BlockId) {
        let function = self.function;
        let moves = function.phis(to).iter().filter_map(|&phi| Some((phi, function[phi].incoming_from(from)?)));
        let moves: Vec<_> = moves.filter(|&(phi, value)| phi != value && self.live[phi]).collect();
        let mut sources: Vec<Expr> = moves.iter().map(|&(_, value)| self.value(value)).collect();
        // Phis change together, so one that is read after it is set is saved first.
        let mut set_earlier = FxHashSet::default();
        for (source, &(phi, value)) in sources.iter_mut().zip(&moves) {
            if set_earlier.contains(&value) {
                let saved = self.variables.get(&format!("old{}", value.index()), function[value].ty);
                self.out.line(format!("{saved} = {};", std::mem::replace(source, saved.clone())));
            }
            set_earlier.insert(phi);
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
