//! The cost model: expected cycles for one iteration of the source loop.

use std::ops::{Add, Mul};

use rustc_hash::FxHashMap;

use crate::codegen::{Cost, block_cycles};
use crate::ir::{BlockId, LoopId, Odds, Terminator, ValueId};
use crate::loops::body::{Binding, Body, Operand, Resume};
use crate::loops::{Prediction, Prepared, Survey};
use crate::resources::Machine;

/// Past this many iterations, a loop with side exits is in its steady state.
const LONGEST_WALK: u64 = 512;

/// Expected cycles for one iteration of the original innermost loop, by where they are spent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The cycles once the pipeline is full, side exits included: what a very long loop would cost.
    pub steady: f64,
    /// In passes of the kernel.
    pub kernel: f64,
    /// Leaving the pipeline on a wrong prediction, running the plain code and filling it again.
    pub side_exits: f64,
    /// Guards, prologues, epilogues and the code of the outer loops, spread over the trip counts.
    pub overhead: f64,
    /// Iterations that unrolling or jamming leaves over, or that are too few to fill the pipeline.
    pub remainder: f64,
}

impl Estimate {
    /// The cost at the known or assumed trip counts.
    pub fn total(&self) -> f64 {
        self.kernel + self.side_exits + self.overhead + self.remainder
    }
}

impl Add for Estimate {
    type Output = Estimate;

    fn add(self, other: Estimate) -> Estimate {
        Estimate {
            steady: self.steady + other.steady,
            kernel: self.kernel + other.kernel,
            side_exits: self.side_exits + other.side_exits,
            overhead: self.overhead + other.overhead,
            remainder: self.remainder + other.remainder,
        }
    }
}

impl Mul<f64> for Estimate {
    type Output = Estimate;

    fn mul(self, by: f64) -> Estimate {
        let [steady, kernel, side_exits, overhead, remainder] =
            [self.steady, self.kernel, self.side_exits, self.overhead, self.remainder].map(|part| part * by);
        Estimate { steady, kernel, side_exits, overhead, remainder }
    }
}

const FREE: Estimate = Estimate { steady: 0.0, kernel: 0.0, side_exits: 0.0, overhead: 0.0, remainder: 0.0 };

/// Where a loop sits in its nest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Setting {
    /// The iterations of each run of the loop.
    pub trips: u64,
    /// The source iterations in one of its own.
    pub jam: u32,
    /// The share of the source iterations that it does; remainder nests do the others.
    pub share: f64,
    /// The cycles of the outer loops for each of its runs.
    pub around: f64,
    /// The cycles of the remainder nests for each source iteration of the whole.
    pub left_over: f64,
}

/// All that the cost of a body depends on besides its schedule.
#[derive(Clone, Debug)]
pub(super) struct Model {
    setting: Setting,
    unroll: u64,
    is_counted: bool,
    /// The cycles of an iteration of the plain loop.
    plain: f64,
    /// One for each check.
    detours: Vec<Detour>,
}

/// What happens when a check fails.
#[derive(Clone, Copy, Debug)]
struct Detour {
    rate: f64,
    /// The cycles of plain code from there to the next iteration.
    cycles: f64,
}

/// A way for a pass to end at a check.
struct Ending {
    chance: f64,
    /// The iterations that are then done.
    done: u64,
    /// Its cycles, apart from the set-up.
    cycles: f64,
}

impl Model {
    pub fn new(plain: &PlainCode, body: &Body, setting: Setting) -> Model {
        let detours = body
            .checks()
            .map(|(_, check)| Detour { rate: check.failure_rate, cycles: plain.cycles_from(body, &check.resume) })
            .collect();
        Model {
            setting,
            unroll: body.unroll.into(),
            is_counted: body.count.is_some(),
            plain: plain.iteration(),
            detours,
        }
    }

    /// The same with every failure rate multiplied.
    pub fn with_rates_times(&self, factor: f64) -> Model {
        Model {
            detours: self.detours.iter().map(|&it| Detour { rate: (it.rate * factor).min(1.0), ..it }).collect(),
            ..self.clone()
        }
    }

    /// The same loop with passes of `unroll` iterations.
    pub fn unrolled(&self, unroll: u32) -> Model {
        Model { unroll: unroll.into(), detours: self.detours.repeat(unroll as usize), ..self.clone() }
    }

    /// Whether the loop runs long enough to fill its pipeline.
    pub fn enters(&self, cost: &Cost) -> bool {
        self.passes(self.setting.trips) >= cost.min_passes
    }

    fn passes(&self, iterations: u64) -> u64 {
        if self.is_counted { iterations / self.unroll } else { iterations.div_ceil(self.unroll) }
    }

    pub fn estimate(&self, cost: &Cost) -> Estimate {
        let Setting { trips, jam, share, around, left_over } = self.setting;
        let walked = trips.min(LONGEST_WALK);
        let (pass, iterations) = self.pass(cost);
        let run = self.run(cost, walked)
            + pass * ((trips - walked) as f64 / iterations)
            + Estimate { overhead: around, ..FREE };
        let own = run * (share / (trips as f64 * f64::from(jam)));
        Estimate { steady: pass.total() / iterations / f64::from(jam), remainder: own.remainder + left_over, ..own }
    }

    /// The ending at each check that may fail, and the chance that a pass goes through.
    fn endings(&self, cost: &Cost) -> (Vec<Ending>, f64) {
        let (mut endings, mut through) = (Vec::new(), 1.0);
        for (index, (&Detour { rate, cycles }, &exit)) in self.detours.iter().zip(&cost.exits).enumerate() {
            let done = index as u64 * self.unroll / self.detours.len() as u64 + 1;
            endings.extend((rate > 0.0).then_some(Ending {
                chance: through * rate,
                done,
                cycles: (exit - cost.setup) as f64 + cycles,
            }));
            through *= 1.0 - rate;
        }
        (endings, through)
    }

    /// The expected cycles of one pass in the steady state, and the iterations that it does.
    fn pass(&self, cost: &Cost) -> (Estimate, f64) {
        let (endings, through) = self.endings(cost);
        let side_exits =
            endings.iter().map(|&Ending { chance, cycles, .. }| chance * (cycles + cost.setup as f64)).sum();
        let iterations = endings.iter().map(|&Ending { chance, done, .. }| chance * done as f64).sum::<f64>();
        (
            Estimate { kernel: through * f64::from(cost.ii), side_exits, ..FREE },
            iterations + through * self.unroll as f64,
        )
    }

    /// The expected cycles of one run of the loop.
    fn run(&self, cost: &Cost, trips: u64) -> Estimate {
        let (endings, through) = self.endings(cost);
        let plain = |iterations: u64| Estimate { remainder: iterations as f64 * self.plain, ..FREE };
        let kernel = Estimate { kernel: cost.ii.into(), ..FREE };
        // From the start of a pass that is the last.
        let last_pass = |left: u64| match (self.is_counted, cost.exits.last()) {
            (false, Some(&exit)) => Estimate { overhead: (exit - cost.setup) as f64, ..FREE },
            _ => kernel + Estimate { overhead: cost.ramp as f64, ..FREE } + plain(left % self.unroll),
        };
        let passes = |left: u64| self.passes(left);
        let setup = Estimate { overhead: cost.setup as f64, ..FREE };
        if passes(trips) < cost.min_passes {
            return setup + plain(trips);
        }
        if endings.is_empty() {
            return setup + kernel * (passes(trips) - 1) as f64 + last_pass(trips);
        }
        // By the iterations that are left: the cycles from the start of a pass, and from a return to the header.
        let (mut inside, mut returned) = (vec![FREE], vec![FREE]);
        for left in 1..=trips {
            let at = |table: &[Estimate], done: u64| table[left.saturating_sub(done) as usize];
            let on = if passes(left) > 1 { kernel + at(&inside, self.unroll) } else { last_pass(left) };
            let exit = |&Ending { chance, done, cycles }| {
                (Estimate { side_exits: cycles, ..FREE } + at(&returned, done)) * chance
            };
            inside.push(endings.iter().map(exit).fold(on * through, Add::add));
            let rest = if passes(left) < cost.min_passes { plain(left) } else { inside[left as usize] };
            returned.push(Estimate { side_exits: cost.setup as f64, ..FREE } + rest);
        }
        setup + inside[trips as usize]
    }
}

/// The expected cycles of a loop's own code when it is not pipelined, from each block to the end of the iteration.
pub(super) struct PlainCode<'a> {
    prepared: &'a Prepared<'a>,
    header: BlockId,
    /// For each block, its own cycles and those that follow.
    cycles: FxHashMap<BlockId, (f64, f64)>,
}

impl<'a> PlainCode<'a> {
    /// For the innermost loop of `survey`, whose branches go as `predictions` expect.
    pub fn of_survey(survey: &Survey<'a>, predictions: &[Prediction], machine: &Machine) -> Self {
        let mut chances = FxHashMap::default();
        for prediction in predictions {
            for &(condition, opposite) in &survey.choices()[prediction.choice].conditions {
                let is_likely = prediction.value != opposite;
                chances
                    .insert(condition, if is_likely { 1.0 - prediction.failure_rate } else { prediction.failure_rate });
            }
        }
        PlainCode::new(survey.prepared(), survey.id(), &chances, machine)
    }

    /// For any loop. The loops inside it cost nothing, and are taken to run.
    pub fn new(prepared: &'a Prepared<'a>, id: LoopId, chances: &FxHashMap<ValueId, f64>, machine: &Machine) -> Self {
        let (function, loops) = (&prepared.function, &prepared.flow.loops);
        let mut cycles: FxHashMap<BlockId, (f64, f64)> = FxHashMap::default();
        let child = loops[id].children.first().map(|&child| loops[child].header);
        for &block in loops.blocks(id).iter().rev() {
            let from = |target: &BlockId| cycles.get(target).map(|(own, rest)| own + rest);
            let rest = match function[block].terminator {
                Terminator::Branch { condition, targets, odds, .. } => {
                    let leads_in =
                        |&target: &BlockId| child.is_some_and(|child| prepared.flow.dom.dominates(target, child));
                    let hinted = if let Odds::Probability(chance) = odds { chance.into() } else { 0.5 };
                    let chance = chances.get(&condition).copied().unwrap_or(hinted);
                    match (targets.iter().find(|target| leads_in(target)).and_then(from), targets.each_ref().map(from))
                    {
                        (Some(inward), _) => inward,
                        (None, [Some(yes), Some(no)]) => chance * yes + (1.0 - chance) * no,
                        (None, [yes, no]) => yes.or(no).unwrap_or(0.0),
                    }
                }
                ref other => other.successors().first().and_then(from).unwrap_or(0.0),
            };
            let own = if loops.loop_of(block) == Some(id) { block_cycles(function, block, machine) } else { 0 };
            cycles.insert(block, (own as f64, rest));
        }
        PlainCode { prepared, header: loops[id].header, cycles }
    }

    pub fn iteration(&self) -> f64 {
        self.whole(self.header)
    }

    fn whole(&self, block: BlockId) -> f64 {
        self.cycles.get(&block).map_or(0.0, |(own, rest)| own + rest)
    }

    fn cycles_from(&self, body: &Body, resume: &Resume) -> f64 {
        let (function, (own, rest)) = (&self.prepared.function, self.cycles[&resume.block]);
        let (phis, end) = (function.phis(resume.block).len(), function[resume.block].insts.len() + 1);
        let decided = resume.bindings.iter().find_map(|&(value, binding)| match binding {
            Binding::Operand(Operand::Invariant(id)) if Some(value) == function[resume.block].terminator.operand() => {
                Some(function.successors(resume.block)[usize::from(body.invariants[id].as_int()? == 0)])
            }
            _ => None,
        });
        own * (end - resume.position) as f64 / (end - phis) as f64 + decided.map_or(rest, |target| self.whole(target))
    }
}
