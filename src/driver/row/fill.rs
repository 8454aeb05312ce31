//! Fills a row from what the phases found.

use super::{Row, Select, Status};
use crate::codegen::Pipeline;
use crate::driver::{Prepared, Setting, Solved, Solver, Subject, Unsolved, catch_panic, spell_hash};
use crate::lower::RegisterLimit;
use crate::modulo;
use crate::plan::Plan;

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
            register_limit: match setting.policy.lowering.registers {
                RegisterLimit::Machine => String::new(),
                RegisterLimit::Each(count) => count.to_string(),
                RegisterLimit::Unlimited => "unlimited".into(),
            },
            seed: solver.seed,
            input_hash: subject.input_hash.map(spell_hash).unwrap_or_default(),
            ..Self::default()
        };
        if subject.source().is_some() {
            row.fill_setting(setting);
        }
        if let Ok(Prepared::Plan(plan, _)) = prepared {
            row.fill_plan(plan);
        }
        let solved = prepared.as_ref().map_err(Unsolved::clone).and_then(|prepared| prepared.solve(solver));
        let solved = solved.and_then(|solved| {
            catch_panic(|| row.fill_outcome(&solved, solver)).map(|()| solved).map_err(Unsolved::Error)
        });
        match &solved {
            Ok(_) => {}
            Err(Unsolved::Skipped(reason)) => (row.status, row.reason) = (Status::Skipped, reason.clone()),
            Err(error) => (row.status, row.reason) = (Status::Error, error.to_string()),
        }
        if let Ok(Prepared::Unrolled(_, factor)) = prepared {
            row.unroll = Some(*factor);
            row.cycles_per_iteration = row.ii.and_then(|ii| cycles(f64::from(ii) / f64::from(*factor)));
        }
        (row, solved)
    }

    fn fill_setting(&mut self, Setting { target, policy, .. }: &Setting) {
        self.machine = target.machine.name.clone();
        (self.jam_policy, self.unroll_policy) = (policy.jam.to_string(), policy.unroll.to_string());
        (self.select_policy, self.mispredict_rate) = (policy.select.to_string(), policy.mispredict_rate);
    }

    fn fill_plan(&mut self, plan: &Plan) {
        (self.jam, self.unroll) = (Some(plan.jam), Some(plan.unroll));
        let selects = plan.selects.iter().map(|select| Select { line: select.line, form: select.form.to_string() });
        let flips = plan.selects.iter().filter_map(|select| Some(format!("{}:{:.4}", select.line, select.flips_at?)));
        self.flips_at = flips.collect::<Vec<_>>().join(" ");
        self.selects = Some(selects.collect());
    }

    fn fill_code(&mut self, plan: &Plan, pipeline: &Pipeline) {
        let (estimate, Pipeline { lowered, allocation, cost, .. }) = (plan.estimate(pipeline), pipeline);
        (self.cycles_per_iteration, self.cost) = (cycles(estimate.steady), cycles(estimate.total()));
        self.untransformed_cost = plan.baseline(pipeline).and_then(|baseline| cycles(baseline.total()));
        (self.cost_kernel, self.cost_side_exits) = (cycles(estimate.kernel), cycles(estimate.side_exits));
        (self.cost_overhead, self.cost_remainder) = (cycles(estimate.overhead), cycles(estimate.remainder));
        self.registers_used = Some(lowered.files.iter().map(|file| allocation.usage(file).total()).sum());
        self.kernel_unroll = Some(allocation.kernel_unroll);
        let trips = |passes: u64| passes * u64::from(plan.unroll);
        (self.min_trip_count, self.break_even) = (Some(trips(cost.min_passes)), cost.break_even().map(trips));
        self.code_size = Some(cost.instructions);
    }

    fn fill_outcome(&mut self, solved: &Solved, solver: &Solver) {
        let (problem, outcome) = (solved.problem(), solved.outcome());
        self.status = match outcome.status() {
            modulo::Status::Optimal => Status::Optimal,
            modulo::Status::Feasible => Status::Feasible,
            modulo::Status::Failed => Status::Failed,
        };
        match solved {
            Solved::Problem(..) => self.reason = outcome.failure_reason(problem).unwrap_or_default(),
            Solved::Pipelined(plan, pipelines) => self.fill_code(plan, &pipelines[0]),
            Solved::Unfitted(_, unfitted) => self.reason = unfitted.reason.clone(),
        }
        self.ops = Some(problem.ops.len() as u64);
        self.spill_ops = solved.source().map(|(_, lowered)| lowered.spill_ops() as u64);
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

/// An estimate, to a millionth of a cycle.
fn cycles(estimate: f64) -> Option<f64> {
    estimate.is_finite().then(|| (estimate * 1e6).round() / 1e6)
}
