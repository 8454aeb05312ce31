//! Runs a function with pipelined code in place of its loops, on the machine's terms.
//!
//! The simulator takes its times from the machine and its registers from the code. It knows nothing of edges,
//! lifetimes or the schedule, and so judges them all. Code that is not pipelined runs in the interpreter.

mod execute;
mod processor;
mod registers;
mod timings;

use std::sync::OnceLock;

use index_vec::IndexVec;
use thiserror::Error;

use self::processor::{Ending, Processor};
use self::timings::Timings;
use super::{Code, Pipeline, block_cycles};
use crate::ir::interp::{Activation, Environment, Step, Trap};
use crate::ir::{BlockId, Cfg, Datum, DomTree, Function, Module};
use crate::loops::body::{InvariantId, evaluate};
use crate::lower::{Action, Exit, Lowered, Output};
use crate::resources::Machine;

/// The most instructions in a [`Program::run`].
const FUEL: u64 = 1 << 32;

/// Why a simulation stopped.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Fault {
    #[error("{0}")]
    Trap(#[from] Trap),
    #[error("`{op}` of iteration {iteration} trapped: {trap}")]
    OpTrapped { op: String, iteration: i64, trap: Trap },
    #[error("{reader} reads {register} in cycle {cycle}, too early for {wanted}")]
    ReadTooEarly { reader: String, register: String, cycle: u64, wanted: String },
    #[error("{reader} reads {register} in cycle {cycle} for {wanted}, but it has been overwritten by {found}")]
    Overwritten { reader: String, register: String, cycle: u64, wanted: String, found: String },
    #[error("`{op}` needs unit `{unit}` in cycle {cycle}, when it is busy")]
    UnitBusy { op: String, unit: String, cycle: u64 },
    #[error("`{op}` is not given the units that its class needs")]
    WrongUnits { op: String },
    #[error("the code uses {used} {file} registers, and the machine has {available}")]
    TooManyRegisters { file: String, used: u32, available: u32 },
    #[error("the code names {register}, which was not set aside for it")]
    NoSuchRegister { register: String },
    #[error("{passes} passes took {simulated} cycles, but the formula gives {formula}")]
    Formula { passes: u64, simulated: u64, formula: u64 },
}

/// What one pipelined loop did during a [`Run`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoopRun {
    /// How often the pipeline was entered.
    pub entries: u64,
    /// The passes that it ran, over all entries.
    pub passes: u64,

    /// How often a check failed.
    pub side_exits: u64,
    /// The cycles spent in it, set-up included.
    pub cycles: u64,
}

/// A call that has returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// What it returned.
    pub result: Option<Datum>,
    /// Its cycles: simulated in the pipelines, and by [`block_cycles`] elsewhere.
    pub cycles: u64,
    /// What each pipeline did, in the order in which they were given.
    pub loops: Vec<LoopRun>,
}

/// A function, with code for some of its loops.
pub struct Program<'a> {
    module: &'a Module,
    function: &'a Function,
    machine: &'a Machine,
    loops: Vec<(&'a Pipeline, Code)>,
    /// Worked out in the first run, since the code may be changed until then.
    timings: OnceLock<Result<Vec<Timings>, Fault>>,
    dominators: DomTree,
    plain_cycles: IndexVec<BlockId, u64>,
}

impl<'a> Program<'a> {
    /// `function` is in `module` or is a rewritten copy of one that is. The pipelines are for loops of it.
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        pipelines: impl IntoIterator<Item = &'a Pipeline>,
        machine: &'a Machine,
    ) -> Self {
        Self {
            module,
            function,
            machine,
            loops: pipelines.into_iter().map(|pipeline| (pipeline, Code::new(pipeline, machine))).collect(),
            timings: OnceLock::new(),
            dominators: DomTree::new(&Cfg::new(function)),
            plain_cycles: function.blocks.indices().map(|block| block_cycles(function, block, machine)).collect(),
        }
    }

    /// The module.
    pub fn module(&self) -> &'a Module {
        self.module
    }

    /// The function.
    pub fn function(&self) -> &'a Function {
        self.function
    }

    /// The pipelines, in the order in which they were given.
    pub fn pipelines(&self) -> impl Iterator<Item = &'a Pipeline> {
        self.loops.iter().map(|(pipeline, _)| *pipeline)
    }

    /// The code of each pipeline, to try a change to it.
    pub fn code_mut(&mut self) -> impl Iterator<Item = &mut Code> {
        self.timings.take();
        self.loops.iter_mut().map(|(_, code)| code)
    }

    /// Calls the function.
    pub fn run(&self, args: &[Datum], env: &mut dyn Environment) -> Result<Run, Fault> {
        self.run_while(args, env, FUEL, &mut |_| true)
    }

    /// Like [`Self::run`], but for at most `fuel` instructions. It stops with no result if `goes_on`, which is asked
    /// after each edge of plain code, says no.
    pub fn run_while(
        &self,
        args: &[Datum],
        env: &mut dyn Environment,
        fuel: u64,
        goes_on: &mut dyn FnMut(&Activation) -> bool,
    ) -> Result<Run, Fault> {
        let prepare = |(pipeline, code): &'_ (&'a Pipeline, Code)| Timings::new(pipeline, code, self.machine);
        let timings =
            self.timings.get_or_init(|| self.loops.iter().map(prepare).collect()).as_ref().map_err(Fault::clone)?;
        let mut activation = Activation::new(self.module, self.function, args, env);
        activation.fuel = fuel;
        let mut run = Run { result: None, cycles: 0, loops: vec![LoopRun::default(); self.loops.len()] };
        let (mut may_reenter, mut position) = (vec![false; self.loops.len()], 0);
        loop {
            run.cycles += self.rest_of(activation.block(), std::mem::take(&mut position));
            let (from, to) = match activation.step(env)? {
                Step::Return(result) => return Ok(Run { result, ..run }),
                Step::Edge { .. } if !goes_on(&activation) => return Ok(run),
                Step::Edge { from, to } => (from, to),
            };
            let Some(index) = self.loops.iter().position(|(pipeline, _)| pipeline.lowered.header == to) else {
                continue;
            };
            let (arrives, tally) = (!self.dominators.dominates(to, from), &mut run.loops[index]);
            if std::mem::take(&mut may_reenter[index]) || arrives {
                let before = tally.cycles;

                if let Some(exit) = self.enter(index, &timings[index], &mut activation, env, tally)? {
                    (may_reenter[index], position) = (exit.reenter, exit.position);
                }
                run.cycles += tally.cycles - before;
            }
        }
    }

    /// The share of a block's cycles from `position` on.
    fn rest_of(&self, block: BlockId, position: usize) -> u64 {
        let (phis, end) = (self.function.phis(block).len(), self.function[block].insts.len() + 1);
        self.plain_cycles[block] * (end - position.max(phis)) as u64 / (end - phis) as u64
    }

    /// Runs a pipeline, unless its guard says no, and leaves the activation where the plain code goes on.
    fn enter(
        &self,
        index: usize,
        timings: &Timings,
        activation: &mut Activation,
        env: &mut dyn Environment,
        tally: &mut LoopRun,
    ) -> Result<Option<&'a Exit>, Fault> {
        let (pipeline, code) = &self.loops[index];
        let Pipeline { lowered, cost, shape, .. } = *pipeline;
        let load = |address, ty| env.load(address, ty, Default::default());
        let invariants = evaluate(&lowered.invariants, |value| activation.get(value).clone(), load)?;
        let count = lowered.finish.as_ref().map(|finish| invariants[finish.passes].bits() as u64);
        tally.cycles += cost.setup;
        if lowered.guard.is_some_and(|guard| !invariants[guard].is_true())
            || count.is_some_and(|count| count < cost.min_passes)
        {
            return Ok(None);
        }
        let processor = Processor::new(pipeline, timings, self.machine, &invariants, env, &mut activation.fuel);
        let Ending { check, pass, saved, cycles } = processor.run(code, count)?;
        let (exit, formula) = match (check.map(|check| &lowered.ops[check].action), &lowered.finish) {
            (Some(Action::Check { exit, .. }), _) => {
                let from_entry = cost.exits[lowered.checks().take_while(|&(op, _)| Some(op) != check).count()];
                (&**exit, (pass >= shape.stages).then(|| from_entry + pass * u64::from(cost.ii)))
            }
            (_, Some(finish)) => (&finish.exit, Some(cost.cycles(pass + 1))),
            (_, None) => unreachable!("only a check ends a loop that is not counted"),
        };
        if let Some(formula) = formula.filter(|&formula| formula != cost.setup + cycles) {
            return Err(Fault::Formula { passes: pass + 1, simulated: cost.setup + cycles, formula });
        }
        tally.entries += 1;
        tally.passes += pass + 1;

        tally.side_exits += u64::from(check.is_some());
        tally.cycles += cycles;
        for &(value, output) in &exit.bindings {
            activation.set(value, hand_over(output, lowered, &invariants, &saved, pass));
        }
        activation.resume_at(exit.block, exit.position);
        Ok(Some(exit))
    }
}

fn hand_over(
    output: Output,
    lowered: &Lowered,
    invariants: &IndexVec<InvariantId, Datum>,
    saved: &[Datum],
    pass: u64,
) -> Datum {
    match output {
        Output::Invariant(id) => invariants[id].clone(),
        Output::Input(index) => saved[index].clone(),
        Output::Linear { start, step } => {
            let moved = invariants[step].bits().wrapping_mul(pass.into());
            Datum::Scalar(lowered.invariants[start].ty.wrap(invariants[start].bits().wrapping_add(moved)))
        }
    }
}
