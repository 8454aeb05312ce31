//! One problem's way from validation to a checked outcome.

use std::time::Instant;

use thiserror::Error;

use super::search::Findings;
use super::{Instance, Options, Outcome, Scheduler, Search, objective};
use crate::problem::{Invalid, Problem, Violation, check};

/// Why [`schedule`] has no outcome.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScheduleError {
    /// The problem is malformed or too large.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The scheduler's answer is wrong.
    #[error("the checker rejected the schedule: {0}")]
    Rejected(#[from] Violation),
    /// The scheduler found a schedule at an II that it had called impossible.
    #[error("the scheduler ruled out II {0}, and yet has a schedule there")]
    Contradicted(u32),
}

/// Schedules one problem, on the calling thread.
///
/// A search that finds nothing is not an error: its outcome has no schedule, and says why.
///
/// # Errors
///
/// If the problem is not valid, or the scheduler's answer is wrong.
pub fn schedule(problem: &Problem, scheduler: &dyn Scheduler, options: &Options) -> Result<Outcome, ScheduleError> {
    problem.validate()?;
    let started = Instant::now();
    let instance = Instance::new(problem)?;
    let mut search = Search::new(&instance, options, started);
    scheduler.run(&mut search);
    let objective = options.objective.filter(|_| search.best().is_some());
    let objective_proved = objective.map(|objective| objective::minimise(&mut search, objective));
    let Findings { lower_bound, schedule, attempts, timed_out } = search.finish()?;
    let ((res_mii, rec_mii), elapsed) = (instance.into_bounds(), started.elapsed());
    let outcome = Outcome { res_mii, rec_mii, lower_bound, schedule, attempts, objective_proved, timed_out, elapsed };
    if let Some(schedule) = &outcome.schedule {
        check(problem, schedule)?;
        if schedule.ii < lower_bound {
            return Err(ScheduleError::Contradicted(schedule.ii));
        }
    }
    Ok(outcome)
}
