//! Lifetime-sensitive slack scheduling (Huff, PLDI 1993).

use index_vec::IndexVec;

use super::placement::Placement;
use super::windows::{Reach, Windows};
use super::{Instance, Scheduler, Search};
use crate::problem::Direction::{self, Backward, Forward};
use crate::problem::{Arc, Cycle, OpId, Times};
use crate::resources::ResourceId;

/// Takes the op with the least slack, places it early or late to keep lifetimes short, and ejects what is in the way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slack {
    /// Placements allowed at one II, for each op that uses a resource.
    pub budget_ratio: f64,
}

impl Default for Slack {
    fn default() -> Self {
        Self { budget_ratio: 6.0 }
    }
}

impl Scheduler for Slack {
    fn run(&self, search: &mut Search) {
        let (instance, users) = (search.instance, search.instance.resource_users());
        let budget = search.placements(self.budget_ratio, users) + (instance.graph.op_count() - users) as u64;
        let mut ii = search.first_ii();
        while search.wants(ii) && !search.is_out_of_time() {
            if search.skips(ii) {
                ii += 1;
                continue;
            }
            search.record(ii, Attempt::new(instance, ii).run(budget).into());
            // The paper's step of 4%, but never over the last II.
            ii = (ii + ii / 25).min(search.last_ii()).max(ii + 1);
        }
    }
}

struct Attempt<'i> {
    instance: &'i Instance<'i>,
    ii: u32,
    placement: Placement<'i>,
    windows: Windows<'i>,
    /// The latest time of the pseudo-op that follows all others.
    stop: Cycle,
    /// How many times each op's slack is halved.
    halvings: IndexVec<OpId, u32>,
}

impl<'i> Attempt<'i> {
    fn new(instance: &'i Instance<'i>, ii: u32) -> Self {
        let Instance { problem, graph, demand, .. } = instance;
        let is_critical = |resource: ResourceId| {
            10 * demand.totals[resource] >= 9 * u64::from(problem.resources[resource].count) * u64::from(ii)
        };
        let halvings = problem.ops.indices().map(|op| {
            let mut uses = problem.class_of(op).table.uses.iter();
            u32::from(uses.clone().any(|held| is_critical(held.resource))) + u32::from(uses.any(|held| held.cycles > 1))
        });
        let (placement, windows) = (Placement::new(instance, ii), Windows::new(graph, ii, Reach::Graph));
        let mut attempt = Self { instance, ii, placement, windows, stop: 0, halvings: halvings.collect() };
        attempt.recompute_windows();
        attempt
    }

    fn run(mut self, budget: u64) -> Option<Times> {
        for _ in 0..budget {
            let waiting = self.halvings.indices().filter(|&op| self.placement.time(op).is_none());
            let urgency = |&op: &OpId| {
                let (earliest, latest) = self.windows.window(op);
                // The paper's machine has no op without resources. Such an op always fits, so it waits for the others.
                (!self.placement.is_constrained(op), (4 * (latest - earliest)) >> self.halvings[op], latest)
            };
            let Some(op) = waiting.min_by_key(urgency) else { break };
            let (earliest, latest) = self.windows.window(op);
            let fit = match self.preferred_end(op) {
                Forward => self.placement.first_fit(op, earliest, latest, Forward),
                Backward => self.placement.first_fit(op, latest, earliest, Backward),
            };
            if let Some(time) = fit {
                self.placement.place(op, time);
                self.windows.fix(op, time);
            } else {
                self.force(op, self.placement.forced_time(op, earliest));
            }
        }
        self.placement.into_times()
    }

    /// Places `op`, ejecting the ops that hold its resources and all that it would come too late for.
    fn force(&mut self, op: OpId, time: Cycle) {
        self.placement.make_room(op, time, self.halvings.indices(), |_| {});
        self.placement.make_way(op, time, &mut self.windows, |_| {});
        self.placement.place(op, time);
        self.recompute_windows();
    }

    fn recompute_windows(&mut self) {
        let Self { instance: Instance { problem, demand, .. }, placement, windows, .. } = self;
        let latency = |op| Cycle::from(problem.class_of(op).latency);
        windows.clear();
        windows.raise_all(Forward, problem.ops.indices().map(|op| (op, placement.time(op).unwrap_or(0))));
        let end = problem.ops.indices().map(|op| windows.bound(op, Forward) + latency(op)).max().unwrap_or(0);
        if end >= self.stop {
            // With contention for resources, the end is rounded up to whole stages to leave some slack.
            let is_contended = problem.resources.iter().zip(&demand.totals).any(|(r, &total)| total > r.count.into());
            self.stop = if is_contended { (end as u64).next_multiple_of(self.ii.into()) as Cycle } else { end };
        }
        let latest = |op| placement.time(op).unwrap_or(self.stop - latency(op));
        windows.raise_all(Backward, problem.ops.indices().map(|op| (op, -latest(op))));
    }

    /// Early if more of the op's inputs than outputs could be stretched; in a tie, towards its placed neighbours.
    fn preferred_end(&self, op: OpId) -> Direction {
        let graph = &self.instance.graph;
        let is_value = |arc: &&Arc| arc.is_data && arc.op != op;
        let can_stretch = |arc: &&Arc| {
            let readers = graph.successors(arc.op).iter().filter(|reader| reader.is_data);
            let least_lifetime = readers.map(|reader| Cycle::from(reader.latency)).max().unwrap_or(0);
            self.windows.bound(arc.op, Forward) + least_lifetime < self.windows.window(op).1 + arc.carry(self.ii)
        };
        let mut inputs: Vec<OpId> =
            graph.predecessors(op).iter().filter(is_value).filter(can_stretch).map(|arc| arc.op).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let outputs = usize::from(graph.successors(op).iter().any(|arc| is_value(&arc)));
        let [after, before] = [Forward, Backward].map(|direction| {
            let arcs = graph.arcs(op, direction);
            (arcs.iter().filter(|arc| self.placement.time(arc.op).is_some()).count(), arcs.len().max(1))
        });
        let is_early = match inputs.len().cmp(&outputs) {
            std::cmp::Ordering::Equal if outputs == 0 || before.0 + after.0 == 0 => true,
            std::cmp::Ordering::Equal => before.0 * after.1 > after.0 * before.1,
            more_inputs => more_inputs.is_gt(),
        };
        if is_early { Forward } else { Backward }
    }
}
