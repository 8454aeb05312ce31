//! What the C and LLVM front ends share, and what they give.

mod builder;
mod fault;
mod images;
mod math;

pub(super) use builder::{Builder, Case, unreadable_function};
pub(super) use fault::{Fault, invalid, unsupported};
pub(super) use images::Images;
pub(super) use math::MathFunction;

use crate::input::InputError;
use crate::ir::Module;

/// A source file that was read.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Its IR. Every function that has a loop is clean, with canonical loops.
    pub module: Module,
    /// The faults of functions that were left out. The other functions are unaffected.
    pub errors: Vec<InputError>,
    /// Messages for standard error, each with a source snippet: why a loop cannot be read, or a pragma was ignored.
    pub notes: Vec<String>,
}
