//! What a search found and proved.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::mii::{EnergyWitness, PackingWitness, RecMii, ResMii};
use crate::problem::{ClassId, Problem, Schedule, Violation};
use crate::resources::ResourceId;
use std::sync::Arc;

/// The result of scheduling one problem.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The resource bound and its bottleneck.
    pub res_mii: ResMii,
    /// The recurrence bound and its critical cycle.
    pub rec_mii: RecMii,
    /// Every smaller II is proved impossible.
    pub lower_bound: u32,
    /// The best schedule found. It has passed the checker and starts at cycle 0.
    pub schedule: Option<Schedule>,
    /// The IIs from the MII up that have no schedule, ascending, and why.
    pub attempts: Vec<Attempt>,
    /// If an objective was set and a schedule found, whether its value is proved least at this II.
    pub objective_proved: Option<bool>,
    /// Whether the time limit cut the search short.
    pub timed_out: bool,
    /// All work from the valid problem to the final schedule; the checker is not included.
    pub elapsed: Duration,
}

/// How good an [`Outcome`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Every smaller II is proved impossible.
    Optimal,
    /// There is a schedule, and a smaller II may exist.
    Feasible,
    /// No schedule was found.
    Failed,
}

/// A run of IIs that failed for one reason.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// The IIs.
    pub iis: RangeInclusive<u32>,
    /// The reason.
    pub failure: Failure,
}

/// Why an II has no schedule.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// None exists.
    Impossible(Proof),
    /// The scheduler found none within its budget.
    GaveUp,
    /// The scheduler's answer needed too many registers or stages.
    OverLimit(Violation),
}

/// Why no schedule exists.
#[derive(Clone, Debug, PartialEq)]
pub enum Proof {
    /// The class declares the II bad.
    DeclaredBadIi(ClassId),
    /// An op of the class would overuse the resource against its own later iterations.
    SelfCollision(ClassId, ResourceId),
    /// Ops that queue for a resource make a recurrence too long.
    Energy(Arc<EnergyWitness>),
    /// The reservation tables alone do not fit.
    Packing(PackingWitness),
    /// This larger II is impossible, and in this problem any schedule can be stretched to the next II.
    BelowRefuted(u32),
    /// The named exact solver ruled out every placement.
    Exhausted(&'static str),
}

impl Outcome {
    /// Optimal, feasible or failed.
    pub fn status(&self) -> Status {
        match &self.schedule {
            Some(schedule) if schedule.ii == self.lower_bound => Status::Optimal,
            Some(_) => Status::Feasible,
            None => Status::Failed,
        }
    }

    /// Why there is no schedule, in a sentence; `None` if there is one.
    pub fn failure_reason(&self, problem: &Problem) -> Option<String> {
        if self.schedule.is_some() {
            return None;
        }
        let Some(last) = self.attempts.last() else {
            let reason = format!("no II below {} is possible, and none from there is allowed", self.lower_bound);
            return Some(if self.timed_out { "the time limit ran out".into() } else { reason });
        };
        let stop = if self.timed_out { " before the time limit" } else { "" };
        Some(format!("no schedule up to II {}{stop}: {}", last.iis.end(), last.failure.describe(problem)))
    }
}

impl Failure {
    /// The reason in words, with the problem's own names.
    pub fn describe(&self, problem: &Problem) -> String {
        match self {
            Self::Impossible(proof) => format!("impossible: {}", proof.describe(problem)),
            Self::GaveUp => "none found within the budget".into(),
            Self::OverLimit(violation) => format!("rejected: {violation}"),
        }
    }
}

impl Proof {
    /// The argument in words, with the problem's own names.
    pub fn describe(&self, problem: &Problem) -> String {
        match self {
            Self::DeclaredBadIi(class) => format!("class `{}` declares it a bad II", problem.classes[*class].name),
            Self::SelfCollision(class, resource) => format!(
                "an op of class `{}` collides with its own later iterations on `{}`",
                problem.classes[*class].name, problem.resources[*resource].name
            ),
            Self::Energy(witness) => witness.describe(problem),
            Self::Packing(witness) => witness.describe(problem),
            Self::BelowRefuted(ii) => format!("any schedule would stretch to one at II {ii}, where there is none"),
            Self::Exhausted(solver) => {
                let within = match (problem.register_files.iter().any(|file| file.limit.is_some()), problem.max_stages)
                {
                    (false, None) => "",
                    (true, None) => " within the register limit",
                    (false, Some(_)) => " within the stage limit",
                    (true, Some(_)) => " within the register and stage limits",
                };
                format!("{solver} ruled out every placement{within}")
            }
        }
    }
}
