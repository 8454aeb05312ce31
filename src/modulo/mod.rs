//! Modulo scheduling: the search over IIs, the modulo reservation table, and the schedulers.
//!
//! [`schedule`] is the one entry point. It runs any [`Scheduler`] and passes the result through the
//! independent checker.

mod auto;
mod exact;
mod ims;
mod instance;
mod options;
mod outcome;
mod placement;
mod priority;
mod registry;
mod sdc;
mod search;
mod slack;
mod swing;
mod table;
#[cfg(test)]
mod tests;
mod windows;

use std::time::Instant;

use thiserror::Error;

pub use auto::Auto;
pub use exact::{Ilp, Sat};
pub use ims::Ims;
pub use instance::Instance;
pub use options::{Objective, Options};
pub use outcome::{Attempt, Failure, Outcome, Proof, Status};
pub use priority::Priority;
pub use registry::{SCHEDULERS, SchedulerInfo, UnknownScheduler, scheduler_named};
pub use sdc::Sdc;
pub use search::{Search, Verdict};
pub use slack::Slack;
pub use swing::{NodeOrder, Swing};
pub use table::ModuloTable;

use crate::problem::{Invalid, Problem, Violation, check};
use search::Findings;

/// A way to find modulo schedules.
pub trait Scheduler: Send + Sync {
    /// Looks for a schedule and tells `search` what it finds, most simply through [`Search::ascend`].
    fn run(&self, search: &mut Search);
}

/// Why [`schedule`] has no outcome.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum ScheduleError {
    /// The problem is malformed or too large.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The scheduler's answer is wrong.
    #[error("the checker rejected the schedule: {0}")]
    Rejected(#[from] Violation),
}

/// Schedules one problem, on the calling thread.
pub fn schedule(problem: &Problem, scheduler: &dyn Scheduler, options: &Options) -> Result<Outcome, ScheduleError> {
    problem.validate()?;
    let started = Instant::now();
    let instance = Instance::new(problem)?;
    let mut search = Search::new(&instance, options, started);
    scheduler.run(&mut search);
    let objective = options.objective.filter(|_| search.best().is_some());
    let objective_proved = objective.map(|objective| auto::objective::minimise(&mut search, objective));
    let Findings { lower_bound, schedule, attempts, timed_out } = search.finish();
    let ((res_mii, rec_mii), elapsed) = (instance.into_bounds(), started.elapsed());
    let outcome = Outcome { res_mii, rec_mii, lower_bound, schedule, attempts, objective_proved, timed_out, elapsed };
    if let Some(schedule) = &outcome.schedule {
        check(problem, schedule)?;
    }
    Ok(outcome)
}
