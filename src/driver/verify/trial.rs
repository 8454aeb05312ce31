//! One input: runs the interpreter, then the simulator, and compares them.
//!
//! The input is made up by a run of the function that holds the pipelines, with its plain loops, since only there is
//! the loop's place known. The original is then run on the same input, and is the judge if it reaches its end.

use std::collections::{BTreeSet, VecDeque};

use index_vec::{IndexVec, index_vec};

use super::audit::Audit;
use super::describe::Names;
use super::recipe::InputRecipe;
use super::world::World;
use super::{Counterexample, Rounding};
use crate::codegen::{Fault, LoopRun, Pipeline, Program};
use crate::ir::interp::{Activation, Step, Trap};
use crate::ir::{BlockId, Datum, Flow, Function, Type, ValueId};

/// The instructions after which the first run is stopped the next time that it leaves the loop.
const ENOUGH: u64 = 6_000;

/// The instructions that the original gets to reach its end, beyond a multiple of those of the first run.
const TO_THE_END: u64 = 40_000;

/// The simulator may run the pipelines' whole code, and this much more, for each instruction of the original.
const SPARE_INSTRUCTIONS: u64 = 64;

const POISON: &str = "an overflow or a shift that the source leaves undefined";

/// A loop, and the code that is to stand for it.
pub(super) struct Comparison<'a> {
    original: &'a Function,
    pub program: &'a Program<'a>,
    header: BlockId,
    rounding: Rounding,
    in_loop: IndexVec<BlockId, bool>,
    /// The blocks just outside the loop, at which both runs can be stopped and compared.
    is_stop: IndexVec<BlockId, bool>,
    /// The fewest edges from each block to the header.
    distance: IndexVec<BlockId, u32>,
}

/// A run of the interpreter.
pub(super) struct Reference<'r> {
    pub world: World<'r>,
    args: Vec<Datum>,
    /// How it ended, or why the input is not valid.
    pub end: Result<End, String>,
    /// How often it left the loop while it was still valid.
    stops: u64,
    /// The fewest edges that it came from the header.
    pub nearest: u32,
    /// How many values had been made up by then.
    pub inventions_before: usize,
    /// How many instructions had run by then.
    pub work_before: u64,
    pub trip_counts: BTreeSet<u64>,
    pub work: u64,
}

/// An input on which the simulator agreed.
#[derive(Clone, Copy)]
pub(super) struct Compared {
    /// What the first pipeline did.
    pub run: LoopRun,
    /// Whether the judge was the original function, run to its end.
    pub whole: bool,
}

#[derive(PartialEq, Eq)]
pub(super) enum End {
    Returned(Option<Datum>),
    /// It was stopped on leaving the loop, with these values leaving too.
    Stopped(Vec<(ValueId, Datum)>),
}

impl<'a> Comparison<'a> {
    pub fn new(original: &'a Function, header: BlockId, program: &'a Program<'a>, rounding: Rounding) -> Self {
        let Flow { cfg, loops, .. } = Flow::new(program.function());
        let blocks = program.function().blocks.len();
        let (mut in_loop, mut is_stop) = (index_vec![false; blocks], index_vec![false; blocks]);
        if let Some(id) = loops.loop_of(header) {
            loops.blocks(id).iter().for_each(|&block| in_loop[block] = true);
            loops.exits(id, program.function()).for_each(|(_, outside)| is_stop[outside] = true);
        }
        let (mut distance, mut queue) = (index_vec![u32::MAX; blocks], VecDeque::from([(header, 0)]));
        while let Some((block, edges)) = queue.pop_front() {
            if distance[block] == u32::MAX {
                distance[block] = edges;
                queue.extend(cfg.predecessors(block).iter().map(|&before| (before, edges + 1)));
            }
        }
        Self { original, program, header, rounding, in_loop, is_stop, distance }
    }

    /// Runs the plain loops to the function's end or, if it goes wrong after leaving the loop, as far as it is valid.
    pub fn reference<'r>(&self, recipe: &'r InputRecipe) -> Reference<'r>
    where
        'a: 'r,
    {
        let whole = self.run_plain(recipe, None, None);
        if whole.end.is_err() && whole.stops > 0 { self.run_plain(recipe, Some(whole.stops), None) } else { whole }
    }

    fn run_plain<'r>(&self, recipe: &'r InputRecipe, stop: Option<u64>, audit: Option<Audit>) -> Reference<'r>
    where
        'a: 'r,
    {
        let mut run = Reference {
            world: World::new(self.program.module(), recipe, audit),
            args: Vec::new(),
            end: Err(String::new()),
            stops: 0,
            nearest: self.distance[Function::ENTRY],
            inventions_before: 0,
            work_before: 0,
            trip_counts: BTreeSet::new(),
            work: 0,
        };
        run.end = self.follow(&mut run, stop);
        run
    }

    fn follow(&self, run: &mut Reference, stop: Option<u64>) -> Result<End, String> {
        run.args = run.world.arguments(self.program.function()).map_err(|trap| trap.to_string())?;
        let mut activation = Activation::new(self.program.module(), self.program.function(), &run.args, &mut run.world);
        activation.fuel = run.world.recipe.fuel;
        let mut trips = 0;
        loop {
            let is_nearest = self.distance[activation.block()] == run.nearest;
            let step = activation.step(&mut run.world);
            run.work = run.world.recipe.fuel - activation.fuel;
            if is_nearest && run.nearest > 0 {
                run.inventions_before = run.world.inventions.len();
            }
            let (from, to) = match step.map_err(|trap| reason(&trap))? {
                _ if activation.used_poison() => {
                    return Err(POISON.into());
                }
                Step::Return(result) => return Ok(End::Returned(result)),
                Step::Edge { from, to } => (from, to),
            };
            if self.distance[to] < run.nearest {
                (run.nearest, run.work_before) = (self.distance[to], run.work);
            }
            run.world.in_loop = self.in_loop[to];
            if let Some(audit) = run.world.audit.as_mut().filter(|_| self.in_loop[from]) {
                audit.arithmetic(self.program.function(), from, &activation, self.rounding);
            }
            if to == self.header {
                trips += 1;
                run.world.audit.iter_mut().for_each(|audit| audit.begin_iteration(trips == 1));
            }
            if self.in_loop[from] && !self.in_loop[to] {
                run.trip_counts.insert(std::mem::take(&mut trips));
            }
            run.stops += u64::from(self.is_stop[to]);
            if self.is_stop[to] && stop.map_or(run.work > ENOUGH, |stop| run.stops == stop) {
                return Ok(self.stopped(&activation, to));
            }
        }
    }

    fn stopped(&self, activation: &Activation, block: BlockId) -> End {
        End::Stopped(
            self.program.function().phis(block).iter().map(|&phi| (phi, activation.get(phi).clone())).collect(),
        )
    }

    /// Runs the original function on the input of `first`, if it validly returns within `fuel` instructions.
    fn run_original<'r>(&self, first: &Reference<'r>, fuel: &mut u64, audit: Option<Audit>) -> Option<Reference<'r>> {
        let mut world = first.world.sibling(audit);
        let args = world.arguments(self.original).ok()?;
        let mut activation = Activation::new(self.program.module(), self.original, &args, &mut world);
        let given = (TO_THE_END + first.work * 4).min(*fuel);
        activation.fuel = given;
        let result = activation.run(&mut world).ok().filter(|_| !activation.used_poison());
        let work = given - activation.fuel;
        *fuel -= work;
        Some(Reference { world, args, end: Ok(End::Returned(result?)), work, trip_counts: BTreeSet::new(), ..*first })
    }

    /// Runs the simulator on the input of `first`. `Ok(None)` means that the input is not valid.
    ///
    /// Unless `first` returned, running the original to its end is charged to `spare_work`.
    pub fn compare(&self, first: &Reference, spare_work: &mut u64) -> Result<Option<Compared>, Counterexample> {
        let mut unlimited = u64::MAX;
        let fuel = if matches!(first.end, Ok(End::Returned(_))) { &mut unlimited } else { spare_work };
        let original = (*fuel > 0).then(|| self.run_original(first, fuel, None)).flatten();
        let stopped = matches!(first.end, Ok(End::Stopped(_)));
        let Some(judge) = original.as_ref().or(stopped.then_some(first)) else { return Ok(None) };
        let names = Names { module: self.program.module(), function: self.original, world: &judge.world };
        match self.simulate(judge, &names) {
            Ok(run) => Ok(Some(Compared { run, whole: original.is_some() })),
            Err(_) if self.breaks_promise(first, original.is_some()) => Ok(None),
            Err(fault) => Err(Counterexample { fault, input: names.input(&judge.args) }),
        }
    }

    fn breaks_promise(&self, first: &Reference, whole: bool) -> bool {
        let source = self.program.function()[self.header].source_loop.as_ref();
        let audit = Audit::new(source.is_some_and(|source| source.hints.ivdep));
        let stop = matches!(first.end, Ok(End::Stopped(_))).then_some(first.stops);
        let original = whole.then(|| self.run_original(first, &mut { u64::MAX }, Some(Audit::default()))).flatten();
        let mut runs = original.into_iter().chain([self.run_plain(first.world.recipe, stop, Some(audit))]);
        runs.any(|run| run.world.audit.is_some_and(|audit| audit.broken))
    }

    fn simulate(&self, reference: &Reference, names: &Names) -> Result<LoopRun, String> {
        let (mut replay, mut stops, mut stopped) = (reference.world.replay(), 0, None);
        let mut goes_on = |activation: &Activation| {
            let block = activation.block();
            if matches!(reference.end, Ok(End::Stopped(_))) && self.is_stop[block] {
                stops += 1;
                stopped = (stops == reference.stops).then(|| self.stopped(activation, block));
            }
            stopped.is_none()
        };
        // Spills, expansions and a pipeline that is refilled in every iteration all take more instructions.
        // Kernel-only code also goes round once for each stage.
        let run_length = |it: &Pipeline| it.cost.instructions + (it.lowered.ops.len() as u64 + 1) * it.shape.stages;
        let size: u64 = self.program.pipelines().map(run_length).sum();
        let fuel = (reference.work + 1).saturating_mul(size + SPARE_INSTRUCTIONS);
        let run = self
            .program
            .run_while(&reference.args, &mut replay, fuel, &mut goes_on)
            .map_err(|fault| explain(fault, names))?;
        if let Some((address, [wanted, found])) = reference.world.bytes.first_difference(&replay.bytes) {
            let byte = |byte: Option<u8>| byte.map_or("untouched".into(), |byte| format!("{byte:#04x}"));
            return Err(format!("{} is {}, and should be {}", names.place(address), byte(found), byte(wanted)));
        }
        let end = stopped.unwrap_or(End::Returned(run.result));
        match &reference.end {
            Ok(wanted) if *wanted != end => {
                Err(format!("{}, and should have {}", self.outcome(&end, names), self.outcome(wanted, names)))
            }
            _ if replay.calls != reference.world.calls.len() => Err("a call is missing".into()),
            _ => Ok(run.loops.first().copied().unwrap_or_default()),
        }
    }

    fn outcome(&self, end: &End, names: &Names) -> String {
        let value = |ty: Type, datum| names.value(ty, datum);
        match end {
            End::Returned(None) => "returned".into(),
            End::Returned(Some(datum)) => format!("returned {}", value(self.original.result, datum)),
            End::Stopped(values) => {
                let named = |(id, datum): &'_ (ValueId, Datum)| {
                    format!(" {id} = {}", names.value(self.program.function()[*id].ty, datum))
                };
                format!("left the loop with{}", values.iter().map(named).collect::<String>())
            }
        }
    }
}

/// Why a trap makes an input invalid, without the details that differ from one input to the next.
fn reason(trap: &Trap) -> String {
    match trap {
        Trap::OutOfBounds { .. } => "an access out of bounds".into(),
        other => other.to_string(),
    }
}

fn explain(fault: Fault, names: &Names) -> String {
    match fault {
        Fault::Trap(Trap::OutOfBounds { address, .. })
        | Fault::OpTrapped { trap: Trap::OutOfBounds { address, .. }, .. } => {
            format!("{fault}: {}", names.place(address))
        }
        Fault::Trap(Trap::Exhausted) => "the code does not end".into(),
        other => other.to_string(),
    }
}
