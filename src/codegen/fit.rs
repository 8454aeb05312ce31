//! Schedules a loop until it fits the machine's registers: under a limit, with spills, or both.

use thiserror::Error;

use super::{Allocation, Cost, Pipeline, Shape};
use crate::lower::{File, Lowered};
use crate::modulo::{self, Options, Outcome, ScheduleError, Scheduler};
use crate::resources::Machine;

/// For each version of a loop that is tried, the eighths of a register file that spilling keeps free. That is the
/// schedulers' room to overlap the ops.
const SPARE_EIGHTHS: [u32; 3] = [1, 2, 4];
/// The share of the effort for a schedule that only has to fit.
const QUICK: f64 = 0.01;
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
/// If the best schedule needs too many, versions with more and more spills are scheduled under edges that make them
/// fit. The best version, and the one with no spills, are then searched for a better schedule under the limits alone.
/// The lower II wins, and on a tie the fewer spills.
pub fn pipeline(
    lowered: Lowered,
    machine: &Machine,
    scheduler: &dyn Scheduler,
    options: &Options,
) -> Result<Pipeline, PipelineError> {
    let fitter = Fitter { machine, scheduler, options };
    let first = match fitter.without_limits(lowered, options)? {
        Tried::Fits(pipeline) => return refuse_huge(pipeline),
        Tried::Fails(unfitted) => return Err(PipelineError::Unfitted(unfitted)),
        Tried::Overflows(pipeline) => pipeline,
    };
    let mut versions = vec![first.lowered.clone()];
    versions.extend(
        SPARE_EIGHTHS.iter().filter_map(|eighths| first.lowered.relieved(|size| (size * eighths).div_ceil(8), machine)),
    );
    versions.dedup_by_key(|version| version.ops.len());
    let (mut best, mut best_version) = (None::<Box<Pipeline>>, versions.len() - 1);
    for (index, version) in versions.iter().enumerate() {
        if let Some(pipeline) = fitter.throttled(version, best.as_ref().map(|best| best.shape.ii - 1))? {
            (best, best_version) = (Some(pipeline), index);
        }
    }
    let searched = fitter.search(&versions[best_version], best)?;
    // If not even program order fits without spills, a search is unlikely to do more than use up its budget.
    let try_unspilled = best_version > 0 && (searched.is_err() || versions[0].throttled(|_| 0).is_some());
    let unspilled = try_unspilled
        .then(|| fitter.under_limits(versions[0].clone(), searched.as_ref().ok().map(|best| best.shape.ii)))
        .transpose()?;
    unspilled
        .and_then(|found| found.fitted.ok())
        .map_or(searched, Ok)
        .map_err(PipelineError::Unfitted)
        .and_then(refuse_huge)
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

type Fitted = Result<Box<Pipeline>, Box<Unfitted>>;

/// A search under the limits.
struct Search {
    fitted: Fitted,
    /// The outcome before any limit was lowered.
    first: Outcome,
}

struct Fitter<'a> {
    machine: &'a Machine,
    scheduler: &'a dyn Scheduler,
    options: &'a Options,
}

impl Fitter<'_> {
    /// A schedule that ignores the limits and then fits them is as good as any that was sought under them.
    fn without_limits(&self, mut lowered: Lowered, options: &Options) -> Result<Tried, ScheduleError> {
        let files = lowered.problem.register_files.clone();
        lowered.problem.limit_registers(None);
        let outcome = modulo::schedule(&lowered.problem, self.scheduler, options)?;
        lowered.problem.register_files = files;
        Ok(self.allocate(lowered, outcome))
    }

    /// Schedules under edges that keep the values alive within the limits, less what allocation turns out to waste.
    fn throttled(&self, lowered: &Lowered, cap: Option<u32>) -> Result<Option<Box<Pipeline>>, ScheduleError> {
        let (options, mut margins) =
            (Options { effort: self.options.effort * QUICK, ..self.capped(cap) }, [0; File::ALL.len()]);
        for _ in 0..=TIGHTENINGS {
            let Some(throttled) = lowered.throttled(|file| margins[file as usize]).filter(|_| cap != Some(0)) else {
                break;
            };
            match self.without_limits(throttled, &options)? {
                Tried::Fits(pipeline) => return Ok(Some(pipeline)),
                Tried::Fails(_) => break,
                Tried::Overflows(over) => over
                    .overfull()
                    .for_each(|file| margins[file as usize] += over.allocation.excess(lowered, file).div_ceil(2)),
            }
        }
        Ok(None)
    }

    fn capped(&self, cap: Option<u32>) -> Options {
        Options { max_ii: self.options.max_ii.into_iter().chain(cap).min(), ..self.options.clone() }
    }

    /// Searches under the limits for a schedule at least as good as a throttled one. If there is none, that one is kept,
    /// without its extra edges and with only the bounds that hold without them.
    fn search(&self, lowered: &Lowered, throttled: Option<Box<Pipeline>>) -> Result<Fitted, ScheduleError> {
        let Search { fitted, mut first } =
            self.under_limits(lowered.clone(), throttled.as_ref().map(|best| best.shape.ii))?;
        let (Err(_), Some(mut best)) = (&fitted, throttled) else { return Ok(fitted) };
        first.attempts.retain_mut(|attempt| {
            attempt.iis = *attempt.iis.start()..=(best.shape.ii - 1).min(*attempt.iis.end());
            !attempt.iis.is_empty()
        });
        let elapsed = first.elapsed + best.outcome.elapsed;
        best.outcome = Outcome {
            schedule: best.outcome.schedule,
            objective_proved: first.objective_proved.map(|_| false),
            elapsed,
            ..first
        };
        best.lowered = lowered.clone();
        Ok(Ok(best))
    }

    fn under_limits(&self, lowered: Lowered, cap: Option<u32>) -> Result<Search, ScheduleError> {
        let options = self.capped(cap);
        let first = modulo::schedule(&lowered.problem, self.scheduler, &options)?;
        let (mut tried, mut rounds) = (self.allocate(lowered, first.clone()), 0..TIGHTENINGS);
        let fitted = loop {
            tried = match tried {
                Tried::Fits(pipeline) => break Ok(pipeline),
                Tried::Fails(unfitted) => break Err(unfitted),
                Tried::Overflows(over) if rounds.next().is_none() => {
                    let reason = over.shortage();
                    break Err(over.unfitted(reason));
                }
                Tried::Overflows(over) => {
                    let lowered = over.tightened();
                    let outcome = modulo::schedule(&lowered.problem, self.scheduler, &options)?;
                    self.allocate(lowered, outcome)
                }
            };
        };
        Ok(Search { fitted, first })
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

    fn shortage(&self) -> String {
        let need = |file| format!("{} {file} registers", self.allocation.usage(file).total());
        format!("the best schedule found needs {}", self.overfull().map(need).collect::<Vec<_>>().join(" and "))
    }

    fn unfitted(self, reason: String) -> Box<Unfitted> {
        Box::new(Unfitted { lowered: self.lowered, outcome: Outcome { schedule: None, ..self.outcome }, reason })
    }
}
