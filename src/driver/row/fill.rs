//! Fills a row from what the phases found.

use super::{Row, Status};
use crate::driver::{Prepared, Setting, Solved, Solver, Subject, Unsolved, spell_hash};
use crate::modulo;

impl Row {
    /// Solves a prepared loop, and records that or why it could not be done.
    pub fn solve<'a>(
        subject: &Subject,
        setting: &Setting,
        prepared: &'a Result<Prepared, Unsolved>,
        solver: &Solver,
    ) -> (Self, Result<Solved<'a>, Unsolved>) {
        let mut row = Self {
            name: subject.name.clone(),
            file: subject.file.display().to_string(),
            line: subject.line,
            scheduler: solver.label.clone(),
            ops: prepared.as_ref().ok().map(|prepared| prepared.problem().ops.len() as u64),
            register_limit: setting.registers.map(|limit| limit.to_string()).unwrap_or_default(),
            seed: solver.seed,
            input_hash: subject.input_hash.map(spell_hash).unwrap_or_default(),
            ..Self::default()
        };
        let solved = prepared.as_ref().map_err(Unsolved::clone).and_then(|prepared| prepared.solve(solver));
        match &solved {
            Ok(solved) => row.fill_outcome(solved, solver),
            Err(Unsolved::Skipped(reason)) => (row.status, row.reason) = (Status::Skipped, reason.clone()),
            Err(error) => (row.status, row.reason) = (Status::Error, error.to_string()),
        }
        (row, solved)
    }

    fn fill_outcome(&mut self, solved: &Solved, solver: &Solver) {
        let (problem, outcome) = (solved.problem(), solved.outcome());
        self.status = match outcome.status() {
            modulo::Status::Optimal => Status::Optimal,
            modulo::Status::Feasible => Status::Feasible,
            modulo::Status::Failed => Status::Failed,
        };
        self.reason = outcome.failure_reason(problem).unwrap_or_default();
        (self.res_mii, self.rec_mii) = (Some(outcome.res_mii.ii), Some(outcome.rec_mii.ii));
        self.lower_bound = Some(outcome.lower_bound);
        self.time_us = Some(outcome.elapsed.as_nanos().max(1) as f64 / 1e3);
        self.bottleneck = match outcome.res_mii.bottleneck {
            Some(resource) if outcome.res_mii.ii >= outcome.rec_mii.ii => problem.resources[resource].name.clone(),
            _ if outcome.rec_mii.critical.is_some() => "recurrence".into(),
            _ => String::new(),
        };
        self.objective_proved = outcome.objective_proved;
        self.timed_out = solver.options.time_limit.map(|_| outcome.timed_out);
        if let Some(schedule) = &outcome.schedule {
            (self.ii, self.stages) = (Some(schedule.ii), Some(schedule.stages()));
            (self.length, self.max_live) = (Some(schedule.length(problem)), Some(schedule.max_live(problem)));
        }
    }
}
