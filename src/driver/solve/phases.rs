//! From a loop to its problem, and from that to its schedule.

use std::borrow::Cow;

use super::setting::Setting;
use super::solver::Solver;
use crate::codegen::{Pipeline, PipelineError, Unfitted};
use crate::driver::parallel::catch_panic;
use crate::driver::read::{Content, Subject, Unsolved};
use crate::lower::{Lowered, RegisterLimit};
use crate::modulo::{self, Outcome};
use crate::plan::{self, Plan};
use crate::problem::{Edge, Problem};
use crate::resources::Machine;

/// A loop that is ready for any scheduler.
pub enum Prepared<'a> {
    /// A problem from a file, under the setting's limits.
    Problem(Cow<'a, Problem>),
    /// This many iterations of such a problem as one.
    Unrolled(Problem, u32),
    /// A source loop, with its transformations chosen for the machine.
    Plan(Box<Plan<'a>>, &'a Machine),
}

/// A loop and what one scheduler made of it.
pub enum Solved<'a> {
    /// A problem from a file.
    Problem(&'a Problem, Box<Outcome>),
    /// A source loop's pipeline, followed by those of any remainder loops.
    Pipelined(&'a Plan<'a>, Vec<Pipeline>),
    /// A source loop for which no schedule was found that fits the machine.
    Unfitted(&'a Plan<'a>, Box<Unfitted>),
}

impl Subject<'_> {
    /// Makes the loop's problem.
    pub fn prepare<'a>(&'a self, setting: &'a Setting) -> Result<Prepared<'a>, Unsolved> {
        let (machine, policy) = (&setting.target.machine, &setting.policy);
        match self.content.as_ref().map_err(Unsolved::clone)? {
            Content::Problem(problem) if setting.rational => {
                let (unrolled, factor) =
                    catch_panic(|| modulo::rational(&limit(problem, policy))).map_err(Unsolved::Error)?;
                Ok(Prepared::Unrolled(unrolled, factor))
            }
            Content::Problem(problem) => Ok(Prepared::Problem(limit(problem, policy))),
            Content::Source(source) => {
                let planned = catch_panic(|| plan::plan(&source.function, source.id, &self.name, machine, policy));
                let plan = planned.map_err(Unsolved::Error)?.map_err(|why| Unsolved::Skipped(why.to_string()))?;
                Ok(Prepared::Plan(Box::new(plan), machine))
            }
        }
    }
}

fn limit<'a>(problem: &'a Problem, policy: &plan::Policy) -> Cow<'a, Problem> {
    let mut problem = Cow::Borrowed(problem);
    match policy.lowering.registers {
        RegisterLimit::Machine => {}
        RegisterLimit::Each(count) => problem.to_mut().limit_registers(Some(count)),
        RegisterLimit::Unlimited => problem.to_mut().limit_registers(None),
    }
    if policy.max_stages.is_some() {
        problem.to_mut().max_stages = policy.max_stages;
    }
    problem
}

impl Prepared<'_> {
    /// The problem that every scheduler is given.
    pub fn problem(&self) -> &Problem {
        match self {
            Self::Problem(problem) => problem,
            Self::Unrolled(problem, _) => problem,
            Self::Plan(plan, _) => &plan.lowered.problem,
        }
    }

    /// Schedules the problem. For a source loop, it also allocates registers.
    pub fn solve(&self, solver: &Solver) -> Result<Solved<'_>, Unsolved> {
        let solve = |scheduler: &dyn modulo::Scheduler| match self {
            Self::Problem(_) | Self::Unrolled(..) => modulo::schedule(self.problem(), scheduler, &solver.options)
                .map(|outcome| Solved::Problem(self.problem(), outcome.into())),
            Self::Plan(plan, machine) => match plan.pipelines(machine, scheduler, &solver.options) {
                Ok(pipelines) => Ok(Solved::Pipelined(plan, pipelines)),
                Err(PipelineError::Unfitted(unfitted)) => Ok(Solved::Unfitted(plan, unfitted)),
                Err(PipelineError::Schedule(error)) => Err(error),
            },
        };
        let (solved, own_time) = catch_panic(|| solver.lend(solve)).flatten().map_err(Unsolved::Error)?;
        let mut solved = solved.map_err(|error| Unsolved::Error(error.to_string()))?;
        if let Some(time) = own_time {
            solved.outcome_mut().elapsed = time;
        }
        Ok(solved)
    }
}

impl Solved<'_> {
    /// The problem that the outcome is for: the prepared one, with any spills.
    pub fn problem(&self) -> &Problem {
        match self {
            Self::Problem(problem, _) => problem,
            Self::Pipelined(_, pipelines) => &pipelines[0].lowered.problem,
            Self::Unfitted(_, unfitted) => &unfitted.lowered.problem,
        }
    }

    /// The bounds and the schedule.
    pub fn outcome(&self) -> &Outcome {
        match self {
            Self::Problem(_, outcome) => outcome,
            Self::Pipelined(_, pipelines) => &pipelines[0].outcome,
            Self::Unfitted(_, unfitted) => &unfitted.outcome,
        }
    }

    /// The edges of the recurrence that sets RecMII.
    pub fn critical_edges(&self) -> impl Iterator<Item = &Edge> {
        self.outcome().rec_mii.critical.iter().flat_map(|cycle| &cycle.edges)
    }

    fn outcome_mut(&mut self) -> &mut Outcome {
        match self {
            Self::Problem(_, outcome) => outcome,
            Self::Pipelined(_, pipelines) => &mut pipelines[0].outcome,
            Self::Unfitted(_, unfitted) => &mut unfitted.outcome,
        }
    }

    /// A source loop's plan, and the machine ops of [`Self::problem`].
    pub fn source(&self) -> Option<(&Plan<'_>, &Lowered)> {
        match self {
            Self::Problem(..) => None,
            Self::Pipelined(plan, pipelines) => Some((plan, &pipelines[0].lowered)),
            Self::Unfitted(plan, unfitted) => Some((plan, &unfitted.lowered)),
        }
    }
}
