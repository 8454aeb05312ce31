//! Shows that pipelined code is right by running it beside the original, on inputs that it makes up.
//!
//! The original runs first, in a `world` that invents each argument and byte as it is first read, following a
//! `recipe`. The simulator then gets exactly that memory, with each object cut to what the original touched.
//! `search` looks for recipes that reach the loop with every small trip count, and `shrink` simplifies one that fails.

mod answers;
mod audit;
mod describe;
mod memory;
mod recipe;
mod search;
mod shrink;
mod trial;
mod world;

use std::collections::BTreeSet;
use std::fmt;

pub use answers::Answers;

use crate::codegen::Program;
use crate::ir::Function;

/// What came of verifying one loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The pipeline ran, and every valid input gave the same memory, the same result and the formula's cycles.
    Passed(Coverage),
    /// No valid input that enters the pipeline was found, for this reason.
    Unverified(String),
    /// The code is wrong.
    Failed(Counterexample),
}

/// What the inputs for one loop exercised.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The valid inputs that were compared.
    pub inputs: u32,
    /// Those on which the pipeline ran.
    pub pipelined: u32,
    /// Those that ran to the end of the original function. The others stopped on leaving the loop, and were
    /// compared with the plain loop in the rewritten function.
    pub whole: u32,
    /// Those in which two pointers overlapped.
    pub overlapping: u32,
    /// How often a side exit was taken.
    pub side_exits: u64,
    /// The trip counts that the original loop had.
    pub trip_counts: BTreeSet<u64>,
}

/// The smallest input found on which the code is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// What went wrong.
    pub fault: String,
    /// The arguments and the memory, one to a line.
    pub input: Vec<String>,
}

/// Whether the code must round floating point as the original does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// Yes, but for operations that the input allows to be reassociated.
    AsWritten,
    /// No. Only inputs on which the loop's arithmetic is exact can show the code wrong.
    Reassociated,
}

/// Verifies `program` against `original`, aiming the inputs at its first pipeline.
///
/// The same loop always gets the same inputs.
pub fn verify(original: &Function, program: &Program, rounding: Rounding) -> Verdict {
    match program.pipelines().next() {
        Some(first) => search::search(&trial::Comparison::new(original, first.lowered.header, program, rounding)),
        None => Verdict::Unverified("no loop is pipelined".into()),
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed(coverage) => write!(f, "passed: {coverage}"),
            Self::Unverified(reason) => write!(f, "not verified: {reason}"),
            Self::Failed(counterexample) => write!(f, "failed: {counterexample}"),
        }
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  smallest failing input:", self.fault)?;
        self.input.iter().try_for_each(|line| write!(f, "\n    {line}"))
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} inputs, {} through the pipeline", self.inputs, self.pipelined)?;
        if self.whole < self.inputs {
            write!(f, ", {} only up to the loop's exit", self.inputs - self.whole)?;
        }
        if self.overlapping > 0 {
            write!(f, ", {} with overlap", self.overlapping)?;
        }
        if self.side_exits > 0 {
            write!(f, ", {} side exits", self.side_exits)?;
        }
        match (self.trip_counts.first(), self.trip_counts.last()) {
            (Some(only), Some(last)) if only == last => write!(f, "; trip count {only}"),
            (Some(first), Some(last)) => write!(f, "; {} trip counts from {first} to {last}", self.trip_counts.len()),
            _ => Ok(()),
        }
    }
}
