//! One II under attack from both sides: the solver, which can also refute it, and local search, which cannot.

use super::repair::Repair;
use crate::mii::NoDistances;
use crate::modulo::exact::learning::Solver;
use crate::modulo::exact::{Answer, Limits, Model};
use crate::modulo::{Instance, Proof, Verdict};
use crate::problem::Schedule;

const REFUTED: Verdict = Verdict::Impossible(Proof::Exhausted("the solver"));

/// Searches that can be continued with more budget.
pub struct Contest<'i> {
    model: Result<Model<'i>, NoDistances>,
    solver: Option<Solver<'i>>,
    repair: Option<Repair>,
}

impl<'i> Contest<'i> {
    pub fn new(instance: &'i Instance<'i>, ii: u32, limits: &Limits) -> Self {
        let model = Model::new(instance, ii, limits);
        Self { solver: model.as_ref().ok().and_then(Solver::new), model, repair: None }
    }

    /// Elementary steps taken so far.
    pub fn work(&self) -> u64 {
        self.model.as_ref().map_or(0, |model| model.work)
            + self.solver.as_ref().map_or(0, Solver::work)
            + self.repair.as_ref().map_or(0, |repair| repair.work)
    }

    /// Gives each search about `budget` more steps. Local search starts from `near`, once there is such a schedule.
    pub fn advance(&mut self, budget: u64, near: Option<&Schedule>) -> Verdict {
        let model = match &self.model {
            Ok(model) => model,
            Err(NoDistances::PositiveCycle) => return REFUTED,
            Err(NoDistances::TooLarge) => return Verdict::GaveUp,
        };
        match self.solver.as_mut().map(|solver| solver.solve(budget)) {
            Some(Answer::Solved(solution)) => return Verdict::Found(model.schedule(&solution)),
            Some(Answer::Impossible) => return REFUTED,
            Some(Answer::Unknown) | None => {}
        }
        if self.repair.is_none() {
            self.repair = near.and_then(|near| Repair::new(model, model.guess(near)));
        }
        self.repair.as_mut().and_then(|repair| repair.run(budget)).map(|solution| model.schedule(solution)).into()
    }
}
