//! Schedules a loop until it fits the machine's registers: under a limit, with spills, or both.

use thiserror::Error;

use super::in_order::InOrder;
use super::{Allocation, Cost, Pipeline, Shape};
use crate::lower::{File, Lowered};
use crate::modulo::{self, Attempt, Failure, Options, Outcome, ScheduleError, Scheduler, Status};
use crate::resources::Machine;

/// For each version of a loop that is tried, the eighths of a register file that spilling keeps free. That is the
/// schedulers' room to overlap the ops.
const SPARE_EIGHTHS: [u32; 3] = [1, 2, 4];
/// The most effort that goes into each schedule while the versions are compared.
const QUICK: f64 = 0.01;
/// A throttled loop of more ops is scheduled in program order.
const LONG: usize = 256;
/// For a loop of more ops that has to spill, no search gains enough on program order to be worth its time.
const HUGE: usize = 2_048;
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
/// If the best schedule needs too many, versions with more and more spills are compared by quick schedules, and the
/// winner is then searched with the whole effort. The lower II wins, and on a tie the fewer spills.
pub fn pipeline(
    lowered: Lowered,
    machine: &Machine,
    scheduler: &dyn Scheduler,
    options: &Options,
) -> Result<Pipeline, PipelineError> {
    let thorough = Fitter { machine, scheduler, options: options.clone() };
    let quick = Fitter { options: Options { effort: options.effort.min(QUICK), ..options.clone() }, ..thorough };
    // Where not even program order fits, a proof that ignores the limits is unlikely to be of use.
    let is_cramped = !lowered.fits_in_order();
    if is_cramped && lowered.ops.len() > HUGE {
        let fitted = Fitter { scheduler: &InOrder, ..quick }.compare_versions(lowered, is_cramped)?;
        return refuse_huge(fitted.map_err(PipelineError::Unfitted)?);
    }
    let fitted = match if is_cramped { &quick } else { &thorough }.without_limits(lowered)? {
        Tried::Fits(pipeline) if !is_cramped || pipeline.outcome.status() == Status::Optimal => {
            return refuse_huge(pipeline);
        }
        Tried::Fails(unfitted) if !is_cramped => return Err(PipelineError::Unfitted(unfitted)),
        Tried::Fits(pipeline) => Ok(pipeline),
        Tried::Fails(unfitted) => Err(unfitted),
        Tried::Overflows(pipeline) => quick.compare_versions(pipeline.lowered, is_cramped)?,
    };
    let fitted = match fitted {
        _ if options.effort <= QUICK => fitted,
        Ok(best) if best.outcome.status() == Status::Optimal && options.objective.is_none() => Ok(best),
        Ok(best) => thorough.under_limits(best.lowered.clone(), Some(best))?,
        Err(unfitted) => thorough.under_limits(unfitted.lowered, None)?,
    };
    refuse_huge(fitted.map_err(PipelineError::Unfitted)?)
}

fn refuse_huge(pipeline: Box<Pipeline>) -> Result<Pipeline, PipelineError> {
    let size = pipeline.cost.instructions;
    if size <= MAX_INSTRUCTIONS {
        return Ok(*pipeline);
    }
    let reason = format!("the code would have {size} instructions; the limit is {MAX_INSTRUCTIONS}");
    let (lowered, outcome) = (pipeline.lowered, Outcome { schedule: None, ..pipeline.outcome });
    Err(PipelineError::Unfitted(Box::new(Unfitted { lowered, outcome, reason })))
}

/// The bounds of `proved`, with the schedule that `found` has for a stricter form of its problem.
fn with_schedule(mut proved: Outcome, found: Outcome) -> Outcome {
    let Some(schedule) = found.schedule.filter(|schedule| Some(schedule) != proved.schedule.as_ref()) else {
        return proved;
    };
    if let Some(unallocated) = &proved.schedule {
        proved.attempts.push(Attempt { iis: unallocated.ii..=schedule.ii, failure: Failure::GaveUp });
    }
    proved.attempts.retain_mut(|attempt| {
        attempt.iis = *attempt.iis.start()..=(schedule.ii - 1).min(*attempt.iis.end());
        !attempt.iis.is_empty()
    });
    let (objective_proved, elapsed) = (found.objective_proved.map(|_| false), proved.elapsed + found.elapsed);
    Outcome { schedule: Some(schedule), objective_proved, elapsed, ..proved }
}

enum Tried {
    Fits(Box<Pipeline>),
    /// It needs more registers than there are.
    Overflows(Box<Pipeline>),
    Fails(Box<Unfitted>),
}

type Fitted = Result<Box<Pipeline>, Box<Unfitted>>;

struct Fitter<'a> {
    machine: &'a Machine,
    scheduler: &'a dyn Scheduler,
    options: Options,
}

impl Fitter<'_> {
    /// A schedule that ignores the limits and then fits them is as good as any that was sought under them.
    fn without_limits(&self, mut lowered: Lowered) -> Result<Tried, ScheduleError> {
        let files = lowered.problem.register_files.clone();
        lowered.problem.limit_registers(None);
        let outcome = self.schedule(&lowered)?;
        lowered.problem.register_files = files;
        Ok(self.allocate(lowered, outcome))
    }

    /// Schedules each version throttled, and then the best of them, and the one with no spills, under the limits alone.
    fn compare_versions(&self, unspilled: Lowered, is_cramped: bool) -> Result<Fitted, ScheduleError> {
        let relieved = |eighths: &u32| unspilled.relieved(|size| (size * eighths).div_ceil(8), self.machine);
        let mut versions: Vec<Lowered> = SPARE_EIGHTHS.iter().filter_map(relieved).collect();
        versions.insert(0, unspilled);
        versions.dedup_by_key(|version| version.ops.len());
        let (mut best, mut winner) = (None::<Box<Pipeline>>, versions.len() - 1);
        for (index, version) in versions.iter().enumerate() {
            if let Some(pipeline) = self.up_to(best.as_ref().map(|best| best.shape.ii - 1)).throttled(version)? {
                (best, winner) = (Some(pipeline), index);
            }
        }
        let fitted = self.under_limits(versions.swap_remove(winner), best)?;
        if winner == 0 || is_cramped && fitted.is_ok() {
            return Ok(fitted);
        }
        let rival = self.up_to(fitted.as_ref().ok().map(|best| best.shape.ii));
        Ok(rival.under_limits(versions.swap_remove(0), None)?.or(fitted))
    }

    /// Schedules under edges that keep the values alive within the limits, less what allocation turns out to waste.
    fn throttled(&self, lowered: &Lowered) -> Result<Option<Box<Pipeline>>, ScheduleError> {
        let scheduler = if lowered.ops.len() > LONG { &InOrder } else { self.scheduler };
        let (fitter, mut margins) = (Fitter { scheduler, ..self.up_to(None) }, [0; File::ALL.len()]);
        for _ in 0..=TIGHTENINGS {
            let Some(throttled) = lowered.throttled(|file| margins[file as usize]) else { break };
            match fitter.without_limits(throttled)? {
                Tried::Fits(pipeline) => return Ok(Some(pipeline)),
                Tried::Fails(_) => break,
                Tried::Overflows(over) => over
                    .overfull()
                    .for_each(|file| margins[file as usize] += over.allocation.excess(lowered, file).div_ceil(2)),
            }
        }
        Ok(None)
    }

    /// Searches under the limits, lowering them while allocation needs too many, for a schedule better than `known`.
    /// Whichever is kept, it comes with the problem as given, and with the bounds proved for that.
    fn under_limits(&self, lowered: Lowered, known: Option<Box<Pipeline>>) -> Result<Fitted, ScheduleError> {
        let fitter =
            self.up_to(known.as_ref().map(|known| known.shape.ii - u32::from(self.options.objective.is_none())));
        let first = fitter.schedule(&lowered)?;
        let mut tried = self.allocate(lowered.clone(), first.clone());
        for _ in 0..TIGHTENINGS {
            let Tried::Overflows(over) = tried else { break };
            let tightened = over.tightened();
            let outcome = fitter.schedule(&tightened)?;
            tried = self.allocate(tightened, outcome);
        }
        let reason = match (tried, known) {
            (Tried::Fits(best), _) | (_, Some(best)) => {
                return Ok(Ok(Box::new(Pipeline { lowered, outcome: with_schedule(first, best.outcome), ..*best })));
            }
            (Tried::Fails(unfitted), None) if first.schedule.is_none() => unfitted.reason,
            (_, None) => "no schedule was found whose values can be given registers".into(),
        };
        Ok(Err(Box::new(Unfitted { lowered, outcome: Outcome { schedule: None, ..first }, reason })))
    }

    fn up_to(&self, ii: Option<u32>) -> Self {
        Self {
            options: Options { max_ii: self.options.max_ii.into_iter().chain(ii).min(), ..self.options.clone() },
            ..*self
        }
    }

    fn schedule(&self, lowered: &Lowered) -> Result<Outcome, ScheduleError> {
        modulo::schedule(&lowered.problem, self.scheduler, &self.options)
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
                lowered.problem.register_files[index].limit = Some((live as u32).saturating_sub(excess.div_ceil(2)));
            }
        }
        lowered
    }
}
