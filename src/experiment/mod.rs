//! The settings of a run, from flags or from an experiment file. A command other than `sweep` has a grid of one point.

mod blame;
mod file;
mod grid;

pub use blame::BadSetting;
pub use file::{Experiment, ExternalEntry, Scalar, SchedulerEntry};
pub use grid::{Grid, Point};
