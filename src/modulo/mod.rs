//! Modulo scheduling: the search over IIs, the modulo reservation table, and the schedulers.
//!
//! [`schedule`] is the one entry point. It runs any [`Scheduler`] and passes the result through the
//! independent checker.

mod auto;
mod ims;
mod instance;
mod options;
mod outcome;
mod placement;
mod priority;
mod registry;
mod search;
mod swing;
mod table;

use std::time::Instant;

use thiserror::Error;

pub use auto::Auto;
pub use ims::Ims;
pub use instance::Instance;
pub use options::{Objective, Options};
pub use outcome::{Attempt, Failure, Outcome, Proof, Status};
pub use priority::Priority;
pub use registry::{SCHEDULERS, SchedulerInfo, UnknownScheduler, scheduler_named};
pub use search::{Search, Verdict};
pub use swing::{NodeOrder, Swing};
pub use table::ModuloTable;

use crate::problem::{Invalid, Problem, Violation, check};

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
    let findings = search.finish();
    let outcome = Outcome::new(instance, findings, started);
    if let Some(schedule) = &outcome.schedule {
        check(problem, schedule)?;
    }
    Ok(outcome)
}
