//! From inputs to results, in phases:
//!
//! 1. [`find_files`] lists the files under the user's paths.
//! 2. [`units`] splits them into pieces that can be read on any thread.
//! 3. [`Unit::read`] gives a [`Subject`] for each loop.
//! 4. [`Subject::prepare`] makes its problem under a [`Setting`].
//! 5. [`Prepared::solve`] schedules that with a [`Solver`].
//! 6. [`Row::solve`] does step 5 and records what came of it.

mod external;
mod files;
mod parallel;
mod phases;
mod row;
mod setting;
mod solver;
mod units;
pub mod verify;

pub use files::{Format, find_files};
pub use parallel::{for_each_in_order, thread_pool};
pub use phases::{Prepared, Solved, Unsolved};
pub use row::{Row, Status};
pub use setting::{RegisterLimit, Setting};
pub use solver::{Schedulers, Solver};
pub use units::{Content, ReadOptions, Subject, Unit, spell_hash, units};
