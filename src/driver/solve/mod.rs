//! From a loop to its schedule, under a setting and with a scheduler.

mod external;
mod phases;
mod setting;
mod solver;

pub use phases::{Prepared, Solved};
pub use setting::{Setting, Target};
pub use solver::{Schedulers, Solver};
