//! Schedules a loop until it fits the machine's registers: under a limit, with spills, or both.

mod fitter;
mod in_order;

use thiserror::Error;

use self::fitter::{Fitted, Fitter, Unlimited};
use super::Pipeline;
use crate::lower::Lowered;
use crate::modulo::{Options, Outcome, ScheduleError, Scheduler, Status};
use crate::resources::Machine;

/// For each version of a loop that is tried, the eighths of a register file that spilling keeps free. That is the
/// schedulers' room to overlap the ops.
const SPARE_EIGHTHS: [u32; 3] = [1, 2, 4];
/// The most effort that goes into each schedule while the versions are compared.
const COMPARING_EFFORT: f64 = 0.01;
/// For a loop of more ops that has to spill, no search gains enough on program order to be worth its time.
const MAX_SEARCHED_OPS: usize = 2_048;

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

/// Schedules a loop and allocates its registers. Unless `scheduler` [is a portfolio](Scheduler::is_portfolio), the
/// schedule is always its own.
///
/// If the best schedule needs too many, versions with more and more spills are compared by quick schedules, and the
/// winner is then searched with the whole effort. The lower II wins, and on a tie the fewer spills.
pub fn pipeline(
    lowered: Lowered,
    machine: &Machine,
    scheduler: &dyn Scheduler,
    options: &Options,
) -> Result<Pipeline, PipelineError> {
    let fitted = fit(lowered, &Fitter { machine, scheduler, options: options.clone() })?;
    fitted.map(|pipeline| *pipeline).map_err(PipelineError::Unfitted)
}

/// How likely a search under the limits is to fit a loop with no spills.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Chance {
    /// Program order fits.
    Fair,
    /// It does not, so the search is a last resort.
    Slight,
    /// Nor is there the effort, or any II to spare.
    Hopeless,
}

fn fit(lowered: Lowered, thorough: &Fitter) -> Result<Fitted, ScheduleError> {
    let (quick, must_spill) = (thorough.with_effort_up_to(COMPARING_EFFORT), !lowered.fits_in_order());
    let is_quick = thorough.options.effort <= COMPARING_EFFORT;
    let unspilled_chance = match must_spill {
        false => Chance::Fair,
        true if is_quick && thorough.options.max_ii.is_some() => Chance::Hopeless,
        true => Chance::Slight,
    };
    let is_huge = lowered.ops.len() > MAX_SEARCHED_OPS;
    let comparing = if is_huge { &quick.in_order_if_allowed() } else { &quick };
    if is_huge && must_spill {
        return compare_versions(lowered, unspilled_chance, comparing);
    }
    // Where not even program order fits, a proof that ignores the limits is unlikely to be of use.
    let fitted = match if must_spill { &quick } else { thorough }.ignoring_limits(lowered)? {
        Unlimited::Settled(fitted) if !must_spill => return Ok(fitted),
        Unlimited::Settled(fitted) => fitted,
        Unlimited::Overflows(lowered) => compare_versions(*lowered, unspilled_chance, comparing)?,
    };
    match fitted {
        _ if is_quick => Ok(fitted),
        Ok(best) if best.outcome.status() == Status::Optimal && thorough.options.objective.is_none() => Ok(Ok(best)),
        Ok(best) => thorough.under_limits(best.lowered.clone(), Some(best)),
        Err(unfitted) => thorough.under_limits(unfitted.lowered, None),
    }
}

/// Schedules each version throttled, and then the best of them, and the one with no spills, under the limits alone.
fn compare_versions(unspilled: Lowered, unspilled_chance: Chance, fitter: &Fitter) -> Result<Fitted, ScheduleError> {
    let spilled = |eighths: &u32| unspilled.with_spills(|size| (size * eighths).div_ceil(8), fitter.machine);
    let mut versions: Vec<Lowered> = SPARE_EIGHTHS.iter().filter_map(spilled).collect();
    versions.insert(0, unspilled);
    versions.dedup_by_key(|version| version.ops.len());
    let (mut best, mut winner) = (None::<Box<Pipeline>>, versions.len() - 1);
    for (index, version) in versions.iter().enumerate() {
        if let Some(pipeline) = fitter.up_to(best.as_ref().map(|best| best.shape.ii - 1)).throttled(version)? {
            (best, winner) = (Some(pipeline), index);
        }
    }

    let fitted = fitter.under_limits(versions.swap_remove(winner), best)?;
    if winner == 0 || unspilled_chance == Chance::Hopeless || unspilled_chance == Chance::Slight && fitted.is_ok() {
        return Ok(fitted);
    }
    let rival = fitter.up_to(fitted.as_ref().ok().map(|best| best.shape.ii));
    Ok(rival.under_limits(versions.swap_remove(0), None)?.or(fitted))
}
