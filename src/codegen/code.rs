//! A pipelined loop spelt out: every instruction of the prologue, the kernel, the epilogues and the side exits.

use std::cmp::Reverse;

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::{Form, Pending, Pipeline, Register, units};
use crate::loops::body::InvariantId;
use crate::lower::{Action, Source};
use crate::problem::OpId;
use crate::resources::Machine;
use crate::resources::machine::UnitId;

/// Where an instruction finds an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the instruction itself.
    Immediate(InvariantId),
    /// In a register or a stack slot.
    Register(Register),
}

/// One appearance of an op.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// When it issues, from the start of its block.
    pub cycle: u32,
    /// What it is.
    pub op: OpId,
    /// How many passes before the current one its iteration began. In kernel-only code, it runs under the
    /// predicate of this stage.
    pub stage: u64,
    /// Where its result goes.
    pub result: Option<Register>,
    /// Where the op's inputs are.
    pub inputs: SmallVec<[Place; 3]>,
    /// For a check, what has to run when it fails. Registers do not rotate meanwhile.
    pub drain: Option<Box<Block>>,
}

/// A run of cycles. Unless it is a drain it is one pass, after which the registers rotate.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// How long it is.
    pub cycles: u32,
    /// Its instructions by cycle, and in slot order within one.
    pub instructions: Vec<Instruction>,
}

/// A register that is set on entry.
#[derive(Clone, Copy, Debug)]
pub struct Preload {
    /// The register.
    pub register: Register,
    /// What the first pass would read it as.
    pub source: Source,
    /// Its contents; `None` for the address of the scratch slot.
    pub value: Option<InvariantId>,
}

/// The code of a pipelined loop.
#[derive(Clone, Debug)]
pub struct Code {
    /// The registers to set on entry.
    pub preloads: Vec<Preload>,
    /// The passes that fill the pipeline.
    pub prologue: Vec<Block>,
    /// The copies of the kernel, which run in turn. A counted loop may end after any of them.
    pub kernel: Vec<Block>,
    /// For each copy of a counted loop, the passes that then empty the pipeline.
    pub epilogues: Vec<Vec<Block>>,
    /// For each copy of a counted loop, where the values that live on are after its epilogue.
    pub live_out: Vec<Vec<Place>>,
    /// For each op, the units that it holds, each with the cycle from its issue.
    pub units: IndexVec<OpId, Vec<(u32, UnitId)>>,
}

impl Code {
    /// Spells a pipeline out.
    pub fn new(pipeline: &Pipeline, machine: &Machine) -> Self {
        let Pipeline { lowered, shape, allocation, .. } = pipeline;
        let mut order: Vec<OpId> = lowered.ops.indices().collect();
        order.sort_by_key(|&op| (shape.cycle(op), lowered.ops[op].variant(machine).slot, Reverse(shape.stage(op))));
        let drains = lowered
            .ops
            .iter_enumerated()
            .map(|(id, op)| matches!(op.action, Action::Check { .. }).then(|| shape.drain(lowered, id)));
        let writer = Writer { pipeline, machine, order, drains: drains.collect() };

        let ramp = if shape.form == Form::Explicit { shape.stages - 1 } else { 0 };
        let kernel_passes = ramp..ramp + u64::from(allocation.kernel_unroll);
        let endings = kernel_passes.clone().filter(|_| lowered.finish.is_some());
        let epilogue = |last: u64| (1..=ramp).map(|step| writer.pass(last + step, Part::Epilogue { step })).collect();
        let live_out = |last: u64| {
            lowered
                .live_out()
                .iter()
                .map(|input| writer.place(input.source, last + shape.stages, shape.stages))
                .collect()
        };
        Self {
            preloads: writer.preloads(),
            prologue: (0..ramp).map(|pass| writer.pass(pass, Part::Prologue)).collect(),
            kernel: kernel_passes.map(|pass| writer.pass(pass, Part::Kernel)).collect(),
            epilogues: endings.clone().map(epilogue).collect(),
            live_out: endings.map(live_out).collect(),
            units: units::assign(lowered, shape, machine),
        }
    }

    /// Every register that an instruction or a preload names.
    pub(super) fn registers(&self) -> impl Iterator<Item = Register> {
        let blocks = self.prologue.iter().chain(&self.kernel).chain(self.epilogues.iter().flatten());
        let in_passes = blocks.flat_map(|block| &block.instructions);
        let in_drains = in_passes.clone().flat_map(|check| &check.drain).flat_map(|drain| &drain.instructions);
        let register = |place: &Place| if let Place::Register(register) = *place { Some(register) } else { None };
        let named =
            in_passes.chain(in_drains).flat_map(move |it| it.inputs.iter().filter_map(register).chain(it.result));
        named.chain(self.preloads.iter().map(|preload| preload.register))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Prologue,
    Kernel,
    /// The pass that is `step` after the kernel's last.
    Epilogue {
        step: u64,
    },
}

struct Writer<'a> {
    pipeline: &'a Pipeline,
    machine: &'a Machine,
    /// The ops as the kernel lists them.
    order: Vec<OpId>,
    drains: IndexVec<OpId, Option<Vec<Pending>>>,
}

impl Writer<'_> {
    fn preloads(&self) -> Vec<Preload> {
        let Pipeline { lowered, allocation, .. } = self.pipeline;
        let fixed = allocation.fixed().iter().map(|&(source, register)| {
            let value = match source {
                Source::Invariant(id) | Source::SpilledInvariant(id) => Some(id),
                Source::Pointer(pointer) => Some(lowered.pointers[pointer]),
                _ => None,
            };
            Preload { register, source, value }
        });
        let carried = lowered.ops.iter_enumerated().flat_map(|(op, instruction)| {
            (1..).zip(&instruction.initial).filter_map(move |(distance, &value): (u32, _)| {
                let register = allocation.result(lowered, op, 0, distance.into())?;
                Some(Preload { register, source: Source::Result { op, distance }, value: Some(value) })
            })
        });
        fixed.chain(carried).collect()
    }

    fn pass(&self, pass: u64, part: Part) -> Block {
        let Pipeline { lowered, shape, .. } = self.pipeline;
        let runs = |&op: &OpId| match (part, &lowered.ops[op].action) {
            (Part::Kernel, _) => true,
            (_, Action::Repeat { .. }) => false,
            (Part::Prologue, _) => shape.stage(op) <= pass,
            (Part::Epilogue { step }, _) => shape.stage(op) >= step,
        };
        let instruction = |op: OpId| Instruction {
            drain: self.drains[op].as_ref().map(|drain| Box::new(self.drain(drain, pass, shape.stage(op), part))),
            ..self.instruction(op, pass, shape.stage(op), shape.cycle(op))
        };
        Block { cycles: shape.ii, instructions: self.order.iter().copied().filter(runs).map(instruction).collect() }
    }

    fn drain(&self, pending: &[Pending], pass: u64, stage: u64, part: Part) -> Block {
        let begun = pending.iter().filter(|at| part != Part::Prologue || stage + at.older <= pass);
        let mut instructions: Vec<Instruction> = begun
            .map(|&Pending { op, older, cycle }| self.instruction(op, pass, stage + older, cycle as u32))
            .collect();
        instructions.sort_by_key(|at| (at.cycle, self.pipeline.lowered.ops[at.op].variant(self.machine).slot));
        Block { cycles: instructions.last().map_or(0, |last| last.cycle + 1), instructions }
    }

    fn instruction(&self, op: OpId, pass: u64, stage: u64, cycle: u32) -> Instruction {
        let Pipeline { lowered, allocation, .. } = self.pipeline;
        let inputs = lowered.ops[op].inputs.iter().map(|input| self.place(input.source, pass, stage)).collect();
        Instruction { cycle, op, stage, result: allocation.result(lowered, op, pass, stage), inputs, drain: None }
    }

    fn place(&self, source: Source, pass: u64, stage: u64) -> Place {
        let Pipeline { lowered, allocation, .. } = self.pipeline;
        let register = match source {
            Source::Immediate(id) => return Place::Immediate(id),
            Source::Result { op, distance } => allocation.result(lowered, op, pass, stage + u64::from(distance)),
            _ => allocation
                .fixed()
                .binary_search_by_key(&source, |fixed| fixed.0)
                .ok()
                .map(|at| allocation.fixed()[at].1),
        };
        Place::Register(register.expect("whatever is read has a register"))
    }
}
