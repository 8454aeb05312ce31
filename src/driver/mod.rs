//! From inputs to results. Of this, only the list of schedulers that the command knows is public interface.

// The phases:
// 1. `find_files` lists the files under the user's paths.
// 2. `pieces` splits them into parts that can be read on any thread.
// 3. `Piece::read` gives a `Subject` for each loop.
// 4. `Subject::prepare` makes its problem under a `Setting`.
// 5. `Prepared::solve` schedules that with a `Solver`.
// 6. `Row::solve` does step 5 and records what came of it.

mod emit_c;
mod explain;
mod nest_odds;
mod parallel;
mod read;
mod row;
mod solve;
#[doc(hidden)]
pub mod verify;

#[doc(hidden)]
pub use emit_c::{EmittedC, emit_c};
#[doc(hidden)]
pub use explain::{Advice, Promised, WhatIf, what_ifs};
pub(crate) use parallel::catch_panic;
#[doc(hidden)]
pub use parallel::{for_each_in_order, thread_pool};
#[doc(hidden)]
pub use read::{
    Content, InputFormat, Piece, ReadOptions, SourceFile, SourceLoop, Subject, Unsolved, find_files, pieces, spell_hash,
};
#[doc(hidden)]
pub use row::{Row, Select, Status};
pub use solve::Schedulers;
#[doc(hidden)]
pub use solve::{Prepared, Setting, Solved, Solver, Target};
