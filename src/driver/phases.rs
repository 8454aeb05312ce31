//! From a loop to its problem, and from that to its schedule.

use std::borrow::Cow;

use super::parallel::catch_panic;
use super::{Content, Setting, Solver, Subject};
use crate::input::InputError;
use crate::modulo::Outcome;
use crate::problem::Problem;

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

/// A loop that is ready for any scheduler.
pub struct Prepared<'a> {
    problem: Cow<'a, Problem>,
}

/// A loop and what one scheduler made of it.
pub struct Solved<'a> {
    problem: &'a Problem,
    outcome: Outcome,
}

impl Subject {
    /// Makes the loop's problem.
    pub fn prepare<'a>(&'a self, setting: &'a Setting) -> Result<Prepared<'a>, Unsolved> {
        let Content::Problem(problem) = self.content.as_ref().map_err(Unsolved::clone)?;
        let mut problem = Cow::Borrowed(problem);
        if let Some(limit) = setting.registers {
            problem.to_mut().limit_registers(limit.count());
        }
        if setting.max_stages.is_some() {
            problem.to_mut().max_stages = setting.max_stages;
        }
        Ok(Prepared { problem })
    }
}

impl Prepared<'_> {
    /// The problem that every scheduler is given.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// Schedules the problem.
    pub fn solve(&self, solver: &Solver) -> Result<Solved<'_>, Unsolved> {
        let outcome = catch_panic(|| solver.solve(&self.problem)).flatten().map_err(Unsolved::Error)?;
        Ok(Solved { problem: &self.problem, outcome })
    }
}

impl Solved<'_> {
    /// The problem that the outcome is for.
    pub fn problem(&self) -> &Problem {
        self.problem
    }

    /// The bounds and the schedule.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}
