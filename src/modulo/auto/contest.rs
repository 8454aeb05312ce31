//! One II under attack from both sides: the solver, which can also refute it, and local search, which cannot.

use super::repair::Repair;
use crate::modulo::learning::Solver;
use crate::modulo::model::{Answer, Model};
use crate::modulo::{Proof, Verdict};
use crate::problem::Schedule;

/// What a model without a solution means.
pub const REFUTED: Verdict = Verdict::Impossible(Proof::Exhausted("the solver"));

/// Searches that can be continued with more budget.
pub struct Contest<'i> {
    model: Model<'i>,
    /// Built at its first turn, if the model is not too large for it.
    solver: Option<Solver<'i>>,
    /// Where local search will start, until it has.
    start: Option<Schedule>,
    start_ii: u32,
    repair: Option<Repair>,
    /// The work of local searches that have been abandoned.
    earlier_repairs: u64,
}

impl<'i> Contest<'i> {
    pub fn new(model: Model<'i>, start: Schedule) -> Self {
        Self { model, solver: None, start_ii: start.ii, start: Some(start), repair: None, earlier_repairs: 0 }
    }

    /// Starts local search afresh from `best`, unless it has already started from a schedule at that II.
    pub fn suggest(&mut self, best: &Schedule) {
        if std::mem::replace(&mut self.start_ii, best.ii) != best.ii {
            self.start = Some(best.clone());
        }
    }

    /// The values that the windows hold, which its memory grows with.
    pub fn size(&self) -> usize {
        self.model.size()
    }

    /// Elementary steps taken so far.
    pub fn work(&self) -> u64 {
        self.solver.as_ref().map_or(0, Solver::work)
            + self.repair.as_ref().map_or(0, |repair| repair.work)
            + self.earlier_repairs
    }

    /// Gives each search about `budget` more steps.
    pub fn advance(&mut self, budget: u64) -> Verdict {
        let model = &self.model;
        let mut repair = |budget| {
            if let Some(start) = self.start.take() {
                self.earlier_repairs += self.repair.as_ref().map_or(0, |repair| repair.work);
                self.repair = Repair::new(model, model.guess(&start), start.ii.into());
            }
            self.repair.as_mut()?.run(budget).map(|solution| model.schedule(solution))
        };
        // Local search is quicker at a packing, and the solver at one large recurrence.
        let head_start = if model.is_mostly_one_recurrence() { 0 } else { budget / 2 };
        if head_start > 0
            && let Some(times) = repair(head_start)
        {
            return Verdict::Found(times);
        }
        self.solver = self.solver.take().or_else(|| Solver::new(model));
        match self.solver.as_mut().map(|solver| solver.solve(budget)) {
            Some(Answer::Solved(solution)) => Verdict::Found(model.schedule(&solution)),
            Some(Answer::Impossible) => REFUTED,
            Some(Answer::Unknown) | None => repair(budget - head_start).into(),
        }
    }
}
