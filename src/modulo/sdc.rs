//! Modulo scheduling on a system of difference constraints, with backtracking (Canis, Brown and Anderson, FPL 2014).
//!
//! The system's earliest solution is kept by longest paths, which is what the paper's linear program computes.
//! Where a forced op breaks a dependence, only the ops that it contradicts are unscheduled, not all of them.

use super::placement::Placement;
use super::priority::Queue;
use super::windows::{Reach, Windows};
use super::{Instance, Priority, Scheduler, Search};
use crate::problem::Direction::{Backward, Forward};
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
        search.ascend(|ii| self.attempt(instance, ii, budget).into());
    }
}

impl Sdc {
    fn attempt(&self, instance: &Instance, ii: u32, budget: u64) -> Option<Times> {
        let Instance { problem, graph, .. } = instance;
        let mut placement = Placement::new(instance, ii);
        let mut ranked = self.priority.rank(graph, ii);
        ranked.retain(|&op| placement.is_constrained(op));
        let (mut queue, asap) = (Queue::new(&ranked, graph.op_count()), graph.longest_paths(Forward, ii));
        let mut system = Windows::new(graph, ii, Reach::Graph);
        solve(&mut system, &placement, &asap);
        for _ in 0..=budget {
            let Some(op) = queue.pop() else {
                return Some(problem.ops.indices().map(|op| system.bound(op, Forward)).collect());
            };
            let (earliest, latest) = system.window(op);
            let time = placement.first_fit(op, earliest, latest, Forward).unwrap_or_else(|| {
                let time = placement.forced_time(op, earliest);
                placement.make_room(op, time, queue.taken(), |evicted| queue.put_back(evicted));
                placement.make_way(op, time, &mut system, |evicted| queue.put_back(evicted));
                solve(&mut system, &placement, &asap);
                time
            });
            placement.place(op, time);
            system.fix(op, time);
        }
        None
    }
}

/// Solves the system afresh, with the placed ops fixed.
fn solve(system: &mut Windows, placement: &Placement, asap: &Times) {
    system.clear();
    system.raise_all(Forward, asap.iter_enumerated().map(|(op, &time)| (op, placement.time(op).unwrap_or(time))));
    system.raise_all(Backward, asap.indices().filter_map(|op| Some((op, -placement.time(op)?))));
}
