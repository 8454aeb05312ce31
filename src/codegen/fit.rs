//! Schedules a loop until it fits the machine's registers: under a limit, with spills, or both.

use thiserror::Error;

use super::pressure::relieve;
use super::{Allocation, Cost, Pipeline, Shape};
use crate::lower::{File, Lowered};
use crate::modulo::{self, Options, Outcome, ScheduleError, Scheduler};
use crate::resources::Machine;

/// How often more is spilled before giving up.
const SPILL_ROUNDS: u32 = 8;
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
    let first = match fitter.without_limits(lowered)? {
        Tried::Fits(pipeline) => return refuse_huge(pipeline),
        Tried::Fails(unfitted) => return Err(PipelineError::Unfitted(unfitted)),
        Tried::Overflows(pipeline) => pipeline,
    };
    let (overflowing, mut best) = fitter.spill(first)?;
    let mut failure = None;
    for version in overflowing {
        let cap =
            best.as_ref().map(|best| best.shape.ii - u32::from(best.lowered.spill_ops() < version.lowered.spill_ops()));
        if cap.is_none_or(|cap| version.outcome.lower_bound <= cap) {
            match fitter.under_limits(version.lowered, cap)? {
                Ok(pipeline) => best = Some(pipeline),
                Err(unfitted) => failure = failure.or(Some(unfitted)),
            }
        }
    }
    match (best, failure) {
        (Some(best), _) => refuse_huge(best),
        (None, failure) => Err(PipelineError::Unfitted(failure.expect("the unspilled loop was tried"))),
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

struct Fitter<'a> {
    machine: &'a Machine,
    scheduler: &'a dyn Scheduler,
    options: &'a Options,
}

impl Fitter<'_> {
    /// A schedule that ignores the limits and then fits them is as good as any that was sought under them.
    fn without_limits(&self, mut lowered: Lowered) -> Result<Tried, ScheduleError> {
        let files = lowered.problem.register_files.clone();
        lowered.problem.limit_registers(None);
        let outcome = modulo::schedule(&lowered.problem, self.scheduler, self.options)?;
        lowered.problem.register_files = files;
        Ok(self.allocate(lowered, outcome))
    }

    /// Spills more and more. Returns the versions that are worth a search under the limits, and the one that fits.
    fn spill(&self, first: Box<Pipeline>) -> Result<(Vec<Pipeline>, Option<Box<Pipeline>>), ScheduleError> {
        let (mut versions, mut fitting) = (vec![*first], None);
        for round in 0..SPILL_ROUNDS {
            let last = &versions[versions.len() - 1];
            let Some(spilled) = relieve(&last.lowered, &last.shape, &last.allocation, round, self.machine) else {
                break;
            };
            match self.without_limits(spilled)? {
                Tried::Overflows(pipeline) => versions.push(*pipeline),
                Tried::Fits(pipeline) => fitting = Some(pipeline),
                Tried::Fails(_) => break,
            }
            if fitting.is_some() {
                break;
            }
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
