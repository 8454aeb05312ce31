//! From inputs to results, in phases:
//!
//! 1. [`find_files`] lists the files under the user's paths.
//! 2. [`units`] splits them into pieces that can be read on any thread.
//! 3. [`Unit::read`] gives a [`Subject`] for each loop.
//! 4. [`Subject::prepare`] makes its problem under a [`Setting`].
//! 5. [`Prepared::solve`] schedules that with a [`Solver`].
//! 6. [`Row::solve`] does step 5 and records what came of it.

mod emit_c;
mod explain;
mod external;
mod files;
mod parallel;
mod phases;
mod row;
mod setting;
mod solver;
mod source;
mod subject;
mod units;
pub mod verify;

pub use emit_c::{EmittedC, emit_c};
pub use explain::{WhatIf, what_ifs};
pub use files::{Format, find_files};
pub(crate) use parallel::catch_panic;
pub use parallel::{for_each_in_order, thread_pool};
pub use phases::{Prepared, Solved, Unsolved};
pub use row::{Row, Select, Status};
pub use setting::{Setting, Target};
pub use solver::{Schedulers, Solver};
pub use source::{SourceFile, SourceLoop};
pub use subject::{Content, Subject, spell_hash};
pub use units::{ReadOptions, Unit, units};
