//! The points of one recurrence between which the energy bound raises distances.

use crate::mii::{Distances, Link};
use crate::problem::{Cycle, Graph, Groups, OpId, Problem};

/// The ops of one strongly connected component that use a resource or end a loop-carried edge.
pub struct Points<'g> {
    pub graph: &'g Graph,
    /// The kept ops in the graph's order, and then two points for each barrier.
    pub points: Vec<OpId>,
    /// Distances at an II so large that they show how many iterations a path crosses.
    pub distances: Distances,
    pub huge_ii: i32,
    mii: i32,
}

impl<'g> Points<'g> {
    pub fn new(problem: &Problem, graph: &'g Graph, ops: &[OpId], mii: u32, budget: &mut u64) -> Option<Self> {
        let (component, first) = (graph.component_of(ops[0]), graph.position(ops[0]));
        let inside = move |arcs: &'g [_]| {
            arcs.iter().filter(move |arc: &&crate::problem::Arc| graph.component_of(arc.op) == component)
        };
        let uses_resources = |op: OpId| !problem.class_of(op).table.uses.is_empty();
        if ops.iter().filter(|&&op| uses_resources(op)).count() < 2 {
            return None;
        }
        let is_carried =
            |op| inside(graph.successors(op)).chain(inside(graph.predecessors(op))).any(|arc| arc.distance > 0);
        let points: Vec<OpId> = ops.iter().copied().filter(|&op| uses_resources(op) || is_carried(op)).collect();
        let own_cycles = |&op: &OpId| {
            let latencies = inside(graph.successors(op)).map(|arc| arc.latency.unsigned_abs());
            Cycle::from(latencies.max().unwrap_or(0) + problem.class_of(op).table.span())
        };
        let huge_ii = u32::try_from(4 * ops.iter().map(own_cycles).sum::<Cycle>() + 4).ok()?;
        let node = |op| (graph.position(op) - first) as u32;
        let links = ops.iter().flat_map(|&op| {
            let near = inside(graph.successors(op)).filter(|arc| arc.distance <= 1);
            near.map(move |arc| (node(op) as usize, Link { from: node(op), to: node(arc.op), gap: arc.gap(huge_ii) }))
        });
        let nodes: Vec<u32> = points.iter().map(|&op| node(op)).collect();
        let distances = Distances::new(&Groups::new(ops.len(), links), &nodes, huge_ii, budget).ok()?;
        Some(Self { graph, points, distances, huge_ii: huge_ii as i32, mii: mii as i32 })
    }

    /// The least number of cycles from one point to the other in the next iteration, at any II from the MII up.
    pub fn latency_within_one_lap(&self, from: usize, to: usize) -> Option<i32> {
        let distance = self.distances.get(from, to);
        let laps = [(distance, self.mii), (distance + self.huge_ii, 0)];
        laps.into_iter().find(|lap| lap.0 > -self.huge_ii / 2).map(|(latency, lap)| latency + lap)
    }
}
