//! Iterative modulo scheduling (Rau, MICRO 1994).

use super::fuel::{Fuel, ascend};
use super::placement::Placement;
use super::priority::{Priority, Queue};
use crate::modulo::{Instance, Scheduler, Search};
use crate::problem::Direction::Forward;
use crate::problem::{Cycle, Times};

/// Places ops by priority at their earliest free slot, and evicts whatever is in the way of one that has none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ims {
    /// Placements allowed at one II, for each op.
    pub budget_ratio: f64,
    /// Which op goes next.
    pub priority: Priority,
}

impl Default for Ims {
    fn default() -> Self {
        Self { budget_ratio: 16.0, priority: Priority::Height }
    }
}

impl Scheduler for Ims {
    fn run(&self, search: &mut Search) {
        let instance = search.instance;
        let budget = search.placements(self.budget_ratio, instance.graph.op_count());
        ascend(search, 0.0, |ii, fuel| self.attempt(instance, ii, budget, fuel));
    }
}

impl Ims {
    /// Tries one II with `budget` placements.
    pub(in crate::modulo) fn attempt(&self, instance: &Instance, ii: u32, budget: u64, fuel: &Fuel) -> Option<Times> {
        let graph = &instance.graph;
        let ranked = self.priority.rank(graph, ii);
        let mut queue = Queue::new(&ranked, graph.op_count());
        let mut placement = Placement::new(instance, ii, fuel);
        for _ in fuel.turns(budget) {
            let Some(op) = queue.pop() else { break };
            let earliest = placement.neighbour_bound(op, Forward).map_or(0, |bound| bound.max(0));
            let time = placement.first_fit(op, earliest, Cycle::MAX, Forward).unwrap_or_else(|| {
                let time = placement.forced_time(op, earliest);
                let evicted = placement.make_room(op, time, |other| queue.least_urgent_first(other));
                evicted.into_iter().for_each(|other| queue.put_back(other));
                time
            });
            for arc in graph.successors(op) {
                if placement.time(arc.op).is_some_and(|start| start < time + arc.gap(ii)) {
                    placement.remove(arc.op);
                    queue.put_back(arc.op);
                }
            }
            placement.place(op, time);
        }
        placement.into_times()
    }
}
