//! Schedules a loop until it fits the machine's registers: under a limit, with spills, or both.

use thiserror::Error;

use super::pressure::{Relief, relieve};
use super::{Allocation, Cost, Pipeline, Shape};
use crate::lower::{File, Lowered};
use crate::modulo::{self, Options, Outcome, ScheduleError, Scheduler};
use crate::resources::Machine;

/// How often more is spilled, or the II raised, before giving up.
const ROUNDS: u32 = 20;
/// How often a limit is lowered because allocation needed more registers than there were values alive.
const TIGHTENINGS: u32 = 4;
/// The most instructions in one loop's code.
const MAX_INSTRUCTIONS: u64 = 2_000_000;

/// Why a loop has no [`Pipeline`].
#[derive(Clone, Debug, Error)]
pub enum PipelineError {
    /// The problem is too large, or the scheduler's answer is wrong.
    #[error(transparent)]
    Schedule(#[from] ScheduleError),
    /// No schedule that fits was found.
    #[error("{}", .0.reason)]
    Unfitted(Box<Unfitted>),
}

/// The last try at a loop for which no schedule fits.
#[derive(Clone, Debug)]
pub struct Unfitted {
    /// What was scheduled.
    pub lowered: Lowered,
    /// Its bounds, and why each II failed. It has no schedule.
    pub outcome: Outcome,
    /// Why, in a sentence.
    pub reason: String,
}

/// Schedules a loop and allocates its registers.
///
/// If the best schedule needs too many, this spills until one fits, and also searches under the limits without
/// those spills. The lower II wins, and on a tie the fewer spills.
pub fn pipeline(
    lowered: Lowered,
    machine: &Machine,
    scheduler: &dyn Scheduler,
    options: &Options,
) -> Result<Pipeline, PipelineError> {
    let fitter = Fitter { machine, scheduler, options };
    let first = match fitter.without_limits(lowered, options.min_ii)? {
        Tried::Fits(pipeline) => return refuse_huge(pipeline),
        Tried::Fails(unfitted) => return Err(PipelineError::Unfitted(unfitted)),
        Tried::Overflows(pipeline) => pipeline,
    };
    let (versions, mut best) = fitter.descend(first)?;
    let mut failure = None;
    for Version { lowered, lower_bound } in versions {
        let cap = best.as_ref().map(|best| best.shape.ii - u32::from(best.lowered.spill_ops() < lowered.spill_ops()));
        if cap.is_none_or(|cap| lower_bound <= cap) {
            match fitter.under_limits(lowered, cap)? {
                Ok(pipeline) => best = Some(pipeline),
                Err(unfitted) => failure = Some(unfitted),
            }
        }
    }
    match (best, failure) {
        (Some(best), _) => refuse_huge(best),
        (None, failure) => Err(PipelineError::Unfitted(failure.expect("with no cap, every version is tried"))),
    }
}

fn refuse_huge(pipeline: Box<Pipeline>) -> Result<Pipeline, PipelineError> {
    let size = pipeline.cost.instructions;
    if size <= MAX_INSTRUCTIONS {
        return Ok(*pipeline);
    }
    let reason = format!("the code would have {size} instructions; the limit is {MAX_INSTRUCTIONS}");
    Err(PipelineError::Unfitted(pipeline.unfitted(reason)))
}

enum Tried {
    Fits(Box<Pipeline>),
    /// It needs more registers than there are.
    Overflows(Box<Pipeline>),
    Fails(Box<Unfitted>),
}

/// The loop with some amount of spilling.
struct Version {
    lowered: Lowered,
    /// On its II, whatever the registers.
    lower_bound: u32,
}

struct Fitter<'a> {
    machine: &'a Machine,
    scheduler: &'a dyn Scheduler,
    options: &'a Options,
}

impl Fitter<'_> {
    /// A schedule that ignores the limits and then fits them is as good as any that was sought under them.
    fn without_limits(&self, mut lowered: Lowered, min_ii: Option<u32>) -> Result<Tried, ScheduleError> {
        let files = lowered.problem.register_files.clone();
        lowered.problem.limit_registers(None);
        let outcome = modulo::schedule(&lowered.problem, self.scheduler, &Options { min_ii, ..self.options.clone() })?;
        lowered.problem.register_files = files;
        Ok(self.allocate(lowered, outcome))
    }

    /// Spills, or raises the II where that no longer helps, until the loop fits. Returns the versions on the way that
    /// are worth a search under the limits, and the pipeline that fits.
    fn descend(&self, first: Box<Pipeline>) -> Result<(Vec<Version>, Option<Box<Pipeline>>), ScheduleError> {
        let version = |of: &Pipeline| Version { lowered: of.lowered.clone(), lower_bound: of.outcome.lower_bound };
        let (mut versions, mut last, mut min_ii) = (vec![version(&first)], first, self.options.min_ii);
        let mut fitting = None;
        for round in 0..ROUNDS {
            let Relief { spilled, is_enough } =
                relieve(&last.lowered, &last.shape, &last.allocation, round / 2, self.machine);
            if !is_enough {
                let raised = last.shape.ii + last.shape.ii.div_ceil(4);
                min_ii = Some(self.options.max_ii.map_or(raised, |most| most.min(raised)));
            }
            let is_new = spilled.is_some();
            last = match self.without_limits(spilled.unwrap_or(last.lowered), min_ii)? {
                Tried::Overflows(pipeline) => pipeline,
                Tried::Fits(pipeline) => {
                    versions.extend((is_new && min_ii != self.options.min_ii).then(|| version(&pipeline)));
                    fitting = Some(pipeline);
                    break;
                }
                Tried::Fails(_) => break,
            };
            versions.extend(is_new.then(|| version(&last)));
        }
        if versions.len() > 3 {
            versions.drain(2..versions.len() - 1);
        }
        Ok((versions, fitting))
    }

    fn under_limits(
        &self,
        mut lowered: Lowered,
        cap: Option<u32>,
    ) -> Result<Result<Box<Pipeline>, Box<Unfitted>>, ScheduleError> {
        let options = Options { max_ii: self.options.max_ii.into_iter().chain(cap).min(), ..self.options.clone() };
        let mut round = 0;
        loop {
            let outcome = modulo::schedule(&lowered.problem, self.scheduler, &options)?;
            let over = match self.allocate(lowered, outcome) {
                Tried::Fits(pipeline) => return Ok(Ok(pipeline)),
                Tried::Fails(unfitted) => return Ok(Err(unfitted)),
                Tried::Overflows(pipeline) => pipeline,
            };
            if round == TIGHTENINGS {
                let reason = over.shortage();
                return Ok(Err(over.unfitted(reason)));
            }
            (lowered, round) = (over.tightened(), round + 1);
        }
    }

    fn allocate(&self, lowered: Lowered, outcome: Outcome) -> Tried {
        let Some(schedule) = &outcome.schedule else {
            let reason = outcome.failure_reason(&lowered.problem).unwrap_or_default();
            return Tried::Fails(Box::new(Unfitted { lowered, outcome, reason }));
        };
        let mut shape = Shape::new(&lowered, schedule, self.machine);
        let allocation = Allocation::new(&lowered, &mut shape, self.machine);
        let cost = Cost::new(&lowered, &shape, &allocation, outcome.res_mii.ii, self.machine);
        let pipeline = Box::new(Pipeline { lowered, outcome, shape, allocation, cost });
        if pipeline.overfull().next().is_none() { Tried::Fits(pipeline) } else { Tried::Overflows(pipeline) }
    }
}

impl Pipeline {
    /// The most results alive at once in each file of [`Lowered::files`].
    pub fn max_live(&self) -> Vec<(File, u64)> {
        let live = self.outcome.schedule.iter().flat_map(|schedule| schedule.max_live_by_file(&self.lowered.problem));
        self.lowered.files.iter().zip(live).collect()
    }

    fn overfull(&self) -> impl Iterator<Item = File> {
        self.lowered.files.iter().filter(|&file| self.allocation.excess(&self.lowered, file) > 0)
    }

    /// The loop with each limit that did not suffice lowered to what should.
    fn tightened(self) -> Lowered {
        let (live, mut lowered) = (self.max_live(), self.lowered);
        for (index, (file, live)) in live.into_iter().enumerate() {
            let excess = self.allocation.excess(&lowered, file);
            if excess > 0 {
                lowered.problem.register_files[index].limit = Some((live as u32).saturating_sub(excess));
            }
        }
        lowered
    }

    fn shortage(&self) -> String {
        let need = |file| format!("{} {file} registers", self.allocation.usage(file).total());
        format!("the best schedule found needs {}", self.overfull().map(need).collect::<Vec<_>>().join(" and "))
    }

    fn unfitted(self, reason: String) -> Box<Unfitted> {
        Box::new(Unfitted { lowered: self.lowered, outcome: Outcome { schedule: None, ..self.outcome }, reason })
    }
}
