//! Modulo scheduling on a system of difference constraints, with backtracking (Canis, Brown and Anderson, FPL 2014).
//!
//! The system's earliest solution is kept by longest paths, which is what the paper's linear program computes.
//! Where a forced op breaks a dependence, only the ops that it contradicts are unscheduled, not all of them.

use super::fuel::{Fuel, ascend};
use super::priority::{Priority, Queue};
use super::system::System;
use crate::modulo::{Instance, Scheduler, Search};
use crate::problem::Direction::Forward;
use crate::problem::Times;

/// Fixes the ops that use resources one by one, each as early as the system and the resources allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sdc {
    /// Placements allowed at one II, for each op that uses a resource.
    pub budget_ratio: f64,
    /// Which op goes next.
    pub priority: Priority,
}

impl Default for Sdc {
    fn default() -> Self {
        Self { budget_ratio: 6.0, priority: Priority::Perturbation }
    }
}

impl Scheduler for Sdc {
    fn run(&self, search: &mut Search) {
        let (instance, budget) =
            (search.instance, search.placements(self.budget_ratio, search.instance.resource_users()));
        ascend(search, 0.0, |ii, fuel| self.attempt(instance, ii, budget, fuel));
    }
}

impl Sdc {
    fn attempt(&self, instance: &Instance, ii: u32, budget: u64, fuel: &Fuel) -> Option<Times> {
        let Instance { problem, graph, .. } = instance;
        let (mut system, mut ranked) = (System::new(instance, ii, fuel), self.priority.rank(graph, ii));
        ranked.retain(|&op| system.placement.is_constrained(op));
        let mut queue = Queue::new(&ranked, graph.op_count());
        for _ in fuel.turns(budget.saturating_add(1)) {
            let Some(op) = queue.pop() else {
                return Some(problem.ops.indices().map(|op| system.windows.bound(op, Forward)).collect());
            };
            let (earliest, latest) = system.windows.window(op);
            if let Some(time) = system.placement.first_fit(op, earliest, latest, Forward) {
                system.place(op, time);
            } else {
                let evicted = system.force(op, |other| queue.least_urgent_first(other));
                evicted.into_iter().for_each(|other| queue.put_back(other));
            }
            system.changed.clear();
        }
        None
    }
}
