//! One pipeline as C: its guard, prologue, kernel, epilogue and side exits.
//!
//! No edge has a negative latency, so running each op whole, in order of issue with ties in program order, keeps
//! every dependence. An op's results are a queue of variables, newest first, which it shifts when it runs; a value
//! that lives no longer than one pass needs just one.

use index_vec::{IndexVec, index_vec};

use super::expression::Expr;
use super::machine_op::{address, compute};
use super::variables::stem;
use super::writer::{Writer, label};
use crate::codegen::Pipeline;
use crate::ir::{Opcode, Type};
use crate::loops::body::{InvariantId, InvariantKind};
use crate::lower::{Access, Action, AddressForm, Exit, Input, Lowered, MachineOp, Output, Source};
use crate::problem::OpId;

/// The most ops to which the C compiler is asked to expand a kernel.
const MAX_EXPANDED_OPS: usize = 400;

pub(super) fn may_reenter(pipeline: &Pipeline) -> bool {
    let lowered = &pipeline.lowered;
    lowered
        .checks()
        .map(|(_, exit)| exit)
        .chain(lowered.finish.iter().map(|finish| &finish.exit))
        .any(|exit| exit.reenter)
}

/// Writes a pipeline, which falls through to the plain loop if its guard fails.
pub(super) fn write(writer: &mut Writer, pipeline: &Pipeline) {
    let lowered = &pipeline.lowered;
    let live = live_ops(lowered);
    let mut order: Vec<OpId> = lowered.ops.indices().filter(|&op| live[op]).collect();
    order.sort_by_key(|&op| (pipeline.shape.cycle(op), std::cmp::Reverse(pipeline.shape.stage(op)), op));
    let mut code = PipelineWriter {
        writer,
        pipeline,
        lowered,
        live,
        order,
        newest: IndexVec::new(),
        depths: index_vec![0; lowered.ops.len()],
        needed: index_vec![false; lowered.invariants.len()],
    };
    // A first run finds how long each queue is and which invariants are read.
    let out = std::mem::take(&mut code.writer.out);
    while code.write_and_learn() {}
    code.writer.out = out;
    code.write();
}

/// The ops on which a store, a check or a result of the loop depends.
fn live_ops(lowered: &Lowered) -> IndexVec<OpId, bool> {
    let producer = |input: &Input| if let Source::Result { op, .. } = input.source { Some(op) } else { None };
    let effects =
        lowered.ops.indices().filter(|&op| matches!(lowered.ops[op].action, Action::Store(_) | Action::Check { .. }));
    let mut work: Vec<OpId> = effects.chain(lowered.live_out().iter().filter_map(producer)).collect();
    let mut live: IndexVec<OpId, bool> = index_vec![false; lowered.ops.len()];
    while let Some(op) = work.pop() {
        if !std::mem::replace(&mut live[op], true) {
            work.extend(lowered.ops[op].inputs.iter().filter_map(producer));
        }
    }
    live
}

struct PipelineWriter<'w, 'a> {
    writer: &'w mut Writer<'a>,
    pipeline: &'w Pipeline,
    lowered: &'w Lowered,
    live: IndexVec<OpId, bool>,
    /// The live ops in the order in which a pass runs them.
    order: Vec<OpId>,
    /// The iteration of each op's newest result. Iterations are numbered as if the kernel ran once.
    newest: IndexVec<OpId, i64>,
    /// How many results of each op are kept.
    depths: IndexVec<OpId, usize>,
    needed: IndexVec<InvariantId, bool>,
}

impl PipelineWriter<'_, '_> {
    /// Returns whether the code that it wrote is already out of date.
    fn write_and_learn(&mut self) -> bool {
        let before = (self.depths.clone(), self.needed.clone());
        self.write();
        for (id, invariant) in self.lowered.invariants.iter_enumerated().rev() {
            let operands = match &invariant.kind {
                InvariantKind::Pure(_, args) if self.needed[id] => args.to_vec(),
                InvariantKind::Load { address, when } if self.needed[id] => vec![*address, *when],
                _ => Vec::new(),
            };
            operands.into_iter().for_each(|operand| self.needed[operand] = true);
        }
        before != (self.depths.clone(), self.needed.clone())
    }

    /// The passes of the prologue, and of the epilogue.
    fn ramp(&self) -> i64 {
        self.pipeline.shape.stages as i64 - 1
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.writer.out.line(text);
    }

    /// A variable of this pipeline.
    fn variable(&mut self, name: &str, ty: Type) -> Expr {
        self.writer.variables.get(&format!("{name}_{}", self.lowered.header), ty)
    }

    fn assign(&mut self, variable: &Expr, value: &Expr) {
        self.line(format!("{variable} = {};", value.text));
    }

    fn write(&mut self) {
        let (ramp, finish) = (self.ramp(), self.lowered.finish.as_ref());
        self.newest = index_vec![-1; self.lowered.ops.len()];
        self.enter();
        for pass in 0..ramp {
            self.line(format!("/* Prologue, pass {} of {ramp}. */", pass + 1));
            self.pass(pass);
        }
        self.kernel(ramp);
        if let Some(finish) = finish {
            for step in 1..=ramp {
                self.line(format!("/* Epilogue, pass {step} of {ramp}. */"));
                self.pass(ramp + step);
            }
            let inputs: Vec<Expr> = finish.live_out.iter().map(|input| self.input(input, ramp)).collect();
            let last = self.invariant(finish.passes).with_int(Opcode::Sub, 1);
            self.hand_over(&finish.exit, &inputs, Some(last));
            self.resume(&finish.exit);
        }
        self.line("}");
        self.line("/* The plain loop. */");
    }

    /// Where it can, this asks the C compiler to repeat the kernel until every queue has turned over. The shifts then
    /// vanish, as in modulo variable expansion. A second copy runs the passes that are left.
    fn kernel(&mut self, ramp: i64) {
        let Some(finish) = &self.lowered.finish else {
            self.line("/* Kernel. */");
            return self.repeat("for (;;) {".into(), ramp);
        };
        let (pass, passes) = (self.variable("pass", Type::I64), self.invariant(finish.passes));
        let longest = self.depths.iter().copied().max().filter(|_| self.lowered.checks().next().is_none());
        let copies = longest.unwrap_or(1).min(MAX_EXPANDED_OPS / self.order.len().max(1));
        self.line(format!("{pass} = {ramp};"));
        if copies > 1 {
            let newest = self.newest.clone();
            self.line(format!("/* Kernel, {copies} passes at a time. */"));
            self.line(format!("for (; {passes} - {pass} >= {copies}; {pass} += {copies}) {{"));
            self.line(format!("#pragma GCC unroll {copies}"));
            self.repeat(format!("for (int @copy = 0; @copy < {copies}; @copy++) {{"), ramp);
            self.line("}");
            self.newest = newest;
        }
        self.line("/* Kernel. */");
        self.repeat(format!("for (; {pass} != {passes}; {pass}++) {{"), ramp);
    }

    fn repeat(&mut self, head: String, ramp: i64) {
        self.line(head);
        self.line("MODSCHED_KERNEL_PASS();");
        self.pass(ramp);
        self.line("}");
    }

    /// Computes the invariants, opens the guard's block, and sets what the first pass reads.
    fn enter(&mut self) {
        let (lowered, shape) = (self.lowered, &self.pipeline.shape);
        self.line(format!(
            "/* Pipeline: II = {}, stages = {}, iterations in a pass = {}. */",
            shape.ii, shape.stages, lowered.unroll
        ));
        if may_reenter(self.pipeline) {
            let again = self.variable("again", Type::BOOL);
            self.line(format!("{again} = 0;"));
        }
        for id in lowered.invariants.indices() {
            if let Some(value) = self.needed[id].then(|| self.definition(id)).flatten() {
                let variable = self.invariant(id);
                self.assign(&variable, &value);
            }
        }
        let mut conditions: Vec<String> =
            lowered.guard.map(|guard| self.invariant(guard).to_string()).into_iter().collect();
        conditions.extend(
            lowered.finish.as_ref().map(|finish| format!("{} >= {}", self.invariant(finish.passes), shape.stages)),
        );
        self.line(if conditions.is_empty() { "{".into() } else { format!("if ({}) {{", conditions.join(" && ")) });
        for op in self.order.clone() {
            for input in &lowered.ops[op].inputs {
                let Source::Pointer(pointer) = input.source else { continue };
                let (variable, start) = (self.input(input, 0), self.invariant(lowered.pointers[pointer]));
                self.assign(&variable, &start);
            }
            for (age, &initial) in lowered.ops[op].initial.iter().take(self.depths[op]).enumerate() {
                let (variable, value) = (self.result(op, age), self.invariant(initial));
                self.assign(&variable, &value.resized(variable.ty));
            }
        }
    }

    /// How an invariant is computed, if it needs a variable.
    fn definition(&mut self, id: InvariantId) -> Option<Expr> {
        let invariant = &self.lowered.invariants[id];
        match &invariant.kind {
            InvariantKind::Const(_) => None,
            &InvariantKind::Value(value) => {
                (self.writer.function[value].block == Some(self.lowered.header)).then(|| self.writer.value(value))
            }
            InvariantKind::Pure(opcode, args) => Some(Expr::apply(
                *opcode,
                invariant.ty,
                &args.iter().map(|&arg| self.invariant(arg)).collect::<Vec<_>>(),
            )),
            &InvariantKind::Load { address, when } => {
                let args =
                    [self.invariant(when), self.invariant(address).load(invariant.ty), Expr::int(invariant.ty, 0)];
                Some(Expr::apply(Opcode::Select, invariant.ty, &args))
            }
        }
    }

    fn invariant(&mut self, id: InvariantId) -> Expr {
        self.needed[id] = true;
        let invariant = &self.lowered.invariants[id];
        match invariant.kind {
            InvariantKind::Const(ref datum) => Expr::constant(datum, invariant.ty),
            InvariantKind::Value(value) if self.writer.function[value].block != Some(self.lowered.header) => {
                self.writer.value(value)
            }
            _ => self.variable(&id.to_string(), invariant.ty),
        }
    }

    /// The variable that holds what `op` gave `age` runs ago.
    fn result(&mut self, op: OpId, age: usize) -> Expr {
        let MachineOp { name, ty, .. } = &self.lowered.ops[op];
        let older = if age == 0 { String::new() } else { format!("_old{age}") };
        self.variable(&format!("{}_{}{older}", stem(name.as_deref()), op.index()), *ty)
    }

    fn input(&mut self, input: &Input, iteration: i64) -> Expr {
        let value = match input.source {
            Source::Immediate(id) | Source::Invariant(id) | Source::SpilledInvariant(id) => self.invariant(id),
            Source::Scratch => self.writer.scratch(),
            Source::Pointer(pointer) => self.variable(&pointer.to_string(), input.ty),
            Source::Result { op, distance } => {
                let age = usize::try_from(self.newest[op] - iteration + i64::from(distance))
                    .expect("the schedule keeps every edge");
                self.depths[op] = self.depths[op].max(age + 1);
                self.result(op, age)
            }
        };
        value.resized(input.ty)
    }

    /// Writes the ops of one pass that belong to iterations which exist.
    fn pass(&mut self, pass: i64) {
        let shape = &self.pipeline.shape;
        let mut cycle = None;
        for op in self.order.clone() {
            let stage = shape.stage(op) as i64;
            if !(0..=self.ramp()).contains(&(pass - stage)) {
                continue;
            }
            if cycle.replace(shape.cycle(op)) != Some(shape.cycle(op)) {
                self.line(format!("/* cycle {} */", shape.cycle(op)));
            }
            match &self.lowered.ops[op].action {
                Action::Check { expected, exit } => self.check(op, *expected, exit, pass),
                _ => self.operation(op, pass - stage),
            }
        }
    }

    fn operation(&mut self, id: OpId, iteration: i64) {
        let op = &self.lowered.ops[id];
        let inputs: Vec<Expr> = op.inputs.iter().map(|input| self.input(input, iteration)).collect();
        let (operands, predicate) = inputs.split_at(op.operands().len());
        let guard = op
            .runs_if
            .map(|sense| format!("if ({}{}) ", if sense { "" } else { "!" }, predicate[0]))
            .unwrap_or_default();
        let note = format!(
            "/* stage {}{} */",
            self.pipeline.shape.stage(id),
            if op.line == 0 { String::new() } else { format!(", line {}", op.line) }
        );
        let addressing = match op.action {
            Action::Store(access) => {
                self.line(format!(
                    "{guard}{} {note}",
                    address(access, &operands[1..]).store(&operands[0].clone().resized(access.ty))
                ));
                Some((access, &operands[1..]))
            }
            _ => {
                self.push_result(id, &guard, &compute(op, operands), &note);
                if let Action::Load { access, .. } = op.action { Some((access, operands)) } else { None }
            }
        };
        if let Some((Access { form: AddressForm::PostIncrement, .. }, [pointer, step])) = addressing {
            self.assign(pointer, &pointer.with(Opcode::Add, step));
        }
        self.newest[id] = iteration;
    }

    /// Puts `value` at the front of an op's queue.
    fn push_result(&mut self, op: OpId, guard: &str, value: &Expr, note: &str) {
        let (depth, newest) = (self.depths[op], self.result(op, 0));
        // An op that reads its own older results must do so before they move.
        let reads_itself = self.lowered.ops[op].producers().any(|(_, producer, _)| producer == op);
        let staged = (depth > 1 && reads_itself).then(|| self.variable(&format!("next_{}", op.index()), newest.ty));
        if let Some(staged) = &staged {
            self.line(format!("{guard}{staged} = {}; {note}", value.text));
        }
        for age in (1..depth).rev() {
            let (older, newer) = (self.result(op, age), self.result(op, age - 1));
            self.assign(&older, &newer);
        }
        match staged {
            Some(staged) => self.assign(&newest, &staged),
            None => self.line(format!("{guard}{newest} = {}; {note}", value.text)),
        }
    }

    fn check(&mut self, op: OpId, expected: bool, exit: &Exit, pass: i64) {
        let (shape, lowered) = (&self.pipeline.shape, self.lowered);
        let (stage, ramp) = (shape.stage(op) as i64, self.ramp());
        let inputs: Vec<Expr> = lowered.ops[op].inputs.iter().map(|input| self.input(input, pass - stage)).collect();
        self.line(format!("if (__builtin_expect({}{}, 0)) {{", if expected { "!" } else { "" }, inputs[0]));
        self.line(format!(
            "/* Side exit from stage {stage}, line {}: finish older iterations, then go on in plain code. */",
            lowered.ops[op].line
        ));
        // After the kernel, its counter stands one past its last pass.
        let iteration = lowered.finish.as_ref().map(|_| match pass - ramp {
            ..0 => Expr::int(Type::I64, (pass - stage).into()),
            after => self.variable("pass", Type::I64).with_int(Opcode::Add, ((after - 1).max(0) - stage).into()),
        });
        self.hand_over(exit, &inputs, iteration);
        let newest = self.newest.clone();
        for crate::codegen::Pending { op: pending, older, .. } in shape.drain(lowered, op) {
            if pass - stage >= older as i64 && self.live[pending] {
                self.operation(pending, pass - stage - older as i64);
            }
        }
        self.newest = newest;
        self.resume(exit);
        self.line("}");
    }

    /// Sets the values that the plain code needs. `iteration` is that of a counted loop.
    fn hand_over(&mut self, exit: &Exit, inputs: &[Expr], iteration: Option<Expr>) {
        for &(value, output) in &exit.bindings {
            let source = match output {
                Output::Invariant(id) => self.invariant(id),
                Output::Input(index) => inputs[index].clone(),
                Output::Linear { start, step } => {
                    let (start, step) = (self.invariant(start), self.invariant(step));
                    let iteration = iteration.clone().expect("only a counted loop has linear values").resized(step.ty);
                    start.with(Opcode::Add, &iteration.with(Opcode::Mul, &step))
                }
            };
            self.writer.set(value, &source.resized(self.writer.function[value].ty));
        }
    }

    fn resume(&mut self, exit: &Exit) {
        if exit.reenter {
            let again = self.variable("again", Type::BOOL);
            self.line(format!("{again} = 1;"));
        }
        self.line(format!("goto {};", label(self.writer.function, exit.block, exit.position)));
    }
}
