//! One loop of the input.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use super::source::SourceLoop;
use crate::frontend::{BadProblem, json};
use crate::input::InputError;
use crate::problem::Problem;

/// One loop, or whatever stood in its place.
pub struct Subject<'a> {
    /// The name that results carry.
    pub name: String,
    /// The file that it came from.
    pub file: Arc<Path>,
    /// The line of that file on which it starts, if that is known.
    pub line: Option<u32>,
    /// A hash of its input, if that was read.
    pub input_hash: Option<u64>,
    /// What there is to schedule, or why there is nothing.
    pub content: Result<Content<'a>, Unsolved>,
}

/// A loop that can be scheduled.
#[derive(Clone)]
pub enum Content<'a> {
    /// A problem, which carries its own machine.
    Problem(Problem),
    /// A loop in C or LLVM IR.
    Source(SourceLoop<'a>),
}

/// Why a loop has no outcome.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsolved {
    /// It is not something that can be pipelined.
    #[error("{0}")]
    Skipped(String),
    /// Its input is at fault.
    #[error(transparent)]
    BadInput(InputError),
    /// A scheduler crashed or gave a wrong answer.
    #[error("{0}")]
    Error(String),
}

/// A hash as text. The prefix keeps spreadsheets from reading it as a number.
pub fn spell_hash(hash: u64) -> String {
    format!("x{hash:016x}")
}

impl<'a> Subject<'a> {
    /// The source loop, if it is one: only those take a machine and transformations.
    pub fn source(&self) -> Option<&SourceLoop<'a>> {
        match &self.content {
            Ok(Content::Source(source)) => Some(source),
            _ => None,
        }
    }

    pub(in crate::driver) fn new(name: String, file: &Arc<Path>, content: Result<Content<'a>, Unsolved>) -> Self {
        Self { name, file: Arc::clone(file), line: None, input_hash: None, content }
    }

    pub(super) fn of_problem(file: &Arc<Path>, problem: Problem, hash: u64) -> Self {
        Self { input_hash: Some(hash), ..Self::new(problem.name.clone(), file, Ok(Content::Problem(problem))) }
    }

    /// A problem from another format, hashed as JSON because its text may lie in several places.
    pub(super) fn of_converted(file: &Arc<Path>, problem: Problem) -> Self {
        let mut hasher = BufWriter::new(Xxh3Default::new());
        json::write(&problem, &mut hasher).and_then(|()| hasher.flush()).expect("a hasher takes all");
        let hash = hasher.get_ref().digest();
        Self::of_problem(file, problem, hash)
    }

    pub(super) fn bad(file: &Arc<Path>, BadProblem { name, error }: BadProblem) -> Self {
        let line = error.line.filter(|_| error.path == **file);
        Self { line, ..Self::new(name, file, Err(Unsolved::BadInput(error))) }
    }
}
