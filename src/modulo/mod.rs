//! Modulo scheduling: the search over IIs, the modulo reservation table, and the schedulers.
//!
//! [`schedule`] is the one entry point. It runs any [`Scheduler`] and passes the result through the
//! independent checker.

// The framework.
mod instance;
mod limits;
mod options;
mod outcome;
mod search;

// What schedulers are made of.
mod full_slots;
mod learning;
mod model;
mod table;
mod windows;

// The schedulers.
mod auto;
mod classic;
#[cfg(feature = "solvers")]
mod solvers;

// What runs around any of them.
mod objective;
mod rational;
mod registry;
mod run;

#[cfg(all(test, feature = "solvers"))]
mod tests;

pub use auto::Auto;
pub use classic::{Ims, NodeOrder, Priority, Sdc, Slack, Swing};
#[cfg(feature = "source")]
pub(crate) use full_slots::FullSlots;
pub use instance::Instance;
pub use options::{Objective, Options};
pub use outcome::{Attempt, Failure, Outcome, Proof, Status};
pub use rational::rational;
pub use registry::{SCHEDULERS, SchedulerInfo, UnknownScheduler, scheduler_named};
pub use run::{ScheduleError, schedule};
pub use search::{Scheduler, Search, Verdict};
#[cfg(feature = "solvers")]
pub use solvers::{Ilp, Sat};
pub use table::ModuloTable;
