//! Lifetime-sensitive slack scheduling (Huff, PLDI 1993).

use index_vec::IndexVec;

use super::fuel::{Fuel, ascend};
use super::system::System;
use crate::modulo::{Instance, Scheduler, Search};
use crate::problem::Direction::{self, Backward, Forward};
use crate::problem::{Arc, Cycle, OpId, Times, whole_iis};

/// The paper's step from an II that fails to the next.
const II_STEP: f64 = 0.04;
/// From this utilisation up, a resource is critical.
const CRITICAL: f64 = 0.9;
/// The most urgent op is remembered for each block of this many.
const BLOCK: usize = 32;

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
        let budget =
            search.placements(self.budget_ratio, users).saturating_add((instance.graph.op_count() - users) as u64);
        ascend(search, II_STEP, |ii, fuel| Run::new(instance, ii, fuel).finish(budget));
    }
}

/// Less is more urgent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Urgency {
    /// The paper's machine has no op without resources. Such an op always fits, so it waits for the others.
    is_unconstrained: bool,
    /// In quarters of a cycle.
    slack: Cycle,
    latest: Cycle,
    op: OpId,
}

/// The search at one II.
struct Run<'i> {
    instance: &'i Instance<'i>,
    ii: u32,
    system: System<'i>,
    /// The latest time of the pseudo-op that follows all others.
    stop: Cycle,
    /// How many times each op's slack is halved.
    halvings: IndexVec<OpId, u32>,
    /// For each op, the latency to its slowest reader.
    least_lifetimes: Times,
    /// For each block of ops, its most urgent one that waits, and whether that is out of date.
    blocks: Vec<(Option<Urgency>, bool)>,
}

impl<'i> Run<'i> {
    fn new(instance: &'i Instance<'i>, ii: u32, fuel: &'i Fuel) -> Self {
        let Instance { problem, demand, .. } = instance;
        let halvings = problem.ops.indices().map(|op| {
            let mut uses = problem.class_of(op).table.uses.iter();
            let is_critical = uses.clone().any(|held| demand.utilisation(problem, held.resource, ii) >= CRITICAL);
            u32::from(is_critical) + u32::from(uses.any(|held| held.cycles > 1))
        });
        let least_lifetimes = problem
            .ops
            .indices()
            .map(|op| {
                let readers = instance.graph.successors(op).iter().filter(|reader| reader.is_data);
                readers.map(|reader| Cycle::from(reader.latency)).max().unwrap_or(0)
            })
            .collect();
        let mut system = System::new(instance, ii, fuel);
        system.changed.extend(problem.ops.indices());
        let blocks = vec![(None, true); problem.ops.len().div_ceil(BLOCK)];
        let mut run =
            Self { instance, ii, system, stop: Cycle::MIN, halvings: halvings.collect(), least_lifetimes, blocks };
        run.extend_stop();
        run
    }

    fn finish(mut self, budget: u64) -> Option<Times> {
        for _ in self.system.placement.fuel.turns(budget) {
            let Some(op) = self.most_urgent() else { break };
            let (earliest, latest) = self.system.windows.window(op);
            let fit = match self.preferred_end(op) {
                Forward => self.system.placement.first_fit(op, earliest, latest, Forward),
                Backward => self.system.placement.first_fit(op, latest, earliest, Backward),
            };
            if let Some(time) = fit {
                self.system.place(op, time);
            } else {
                self.system.force(op, |other| other);
                self.extend_stop();
            }
        }
        self.system.placement.into_times()
    }

    fn most_urgent(&mut self) -> Option<OpId> {
        let Self { system, halvings, blocks, .. } = self;
        system.placement.fuel.burn((system.changed.len() + blocks.len()) as u64);
        system.changed.drain(..).for_each(|op| blocks[op.index() / BLOCK].1 = true);
        let urgency = |op: OpId| {
            let (earliest, latest) = system.windows.window(op);
            let slack = (4 * (latest - earliest)) >> halvings[op];
            Urgency { is_unconstrained: !system.placement.is_constrained(op), slack, latest, op }
        };
        for (index, (most_urgent, is_stale)) in blocks.iter_mut().enumerate() {
            if std::mem::take(is_stale) {
                let ops = (index * BLOCK..halvings.len()).take(BLOCK).map(OpId::new);
                *most_urgent = ops.filter(|&op| system.placement.time(op).is_none()).map(urgency).min();
            }
        }
        blocks.iter().filter_map(|(most_urgent, _)| most_urgent.as_ref()).min().map(|urgency| urgency.op)
    }

    /// Moves the stop if an op whose window has changed can no longer complete by it.
    fn extend_stop(&mut self) {
        let Instance { problem, demand, .. } = self.instance;
        let completion =
            |&op: &OpId| self.system.windows.bound(op, Forward) + Cycle::from(problem.class_of(op).latency);
        if let Some(end) = self.system.changed.iter().map(completion).max().filter(|&end| end > self.stop) {
            // With contention for resources, the end is rounded up to whole stages to leave some slack.
            let is_contended = problem.resources.indices().any(|resource| demand.is_contended(problem, resource));
            self.stop = if is_contended { whole_iis(end, self.ii) } else { end };
            self.system.set_deadline(self.stop);
        }
    }

    /// Early if more of the op's inputs than outputs could be stretched; in a tie, towards its placed neighbours.
    fn preferred_end(&self, op: OpId) -> Direction {
        let graph = &self.instance.graph;
        let is_value = |arc: &&Arc| arc.is_data && arc.op != op;
        let can_stretch = |arc: &&Arc| {
            self.system.windows.bound(arc.op, Forward) + self.least_lifetimes[arc.op]
                < self.system.windows.window(op).1 + arc.carry(self.ii)
        };
        let mut inputs: Vec<OpId> =
            graph.predecessors(op).iter().filter(is_value).filter(can_stretch).map(|arc| arc.op).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let outputs = usize::from(graph.successors(op).iter().any(|arc| is_value(&arc)));
        let placed_share = |direction| {
            let arcs = graph.arcs(op, direction);
            arcs.iter().filter(|arc| self.system.placement.time(arc.op).is_some()).count() as f64
                / arcs.len().max(1) as f64
        };
        let [after, before] = [Forward, Backward].map(placed_share);
        let is_early = match inputs.len().cmp(&outputs) {
            std::cmp::Ordering::Equal if outputs == 0 || before + after == 0.0 => true,
            std::cmp::Ordering::Equal => before > after,
            more_inputs => more_inputs.is_gt(),
        };
        if is_early { Forward } else { Backward }
    }
}
