//! The energy bound: ops that lie between two others and share a resource push those two apart.
//!
//! It finds edges that every schedule obeys at every II, and the bound is the RecMII with those added.

mod barriers;
mod crowding;
mod witness;

pub use witness::{Barrier, EnergyStep, EnergyWitness};

use super::distances::{Distances, Link};
use super::{Demand, rec_mii};
use crate::problem::{Class, Cycle, Edge, EdgeKind, Graph, Groups, Op, OpId, Problem};
use crate::resources::{ReservationTable, Resource};
use crowding::Crowding;

/// The energy bound of a problem.
#[derive(Clone, Debug)]
pub struct EnergyBound {
    /// The bound and its argument.
    pub witness: EnergyWitness,
    /// The problem with an op for each barrier and with the implied edges. It has the same schedules, and no names.
    pub strengthened: Problem,
    /// The graph of the strengthened problem.
    pub graph: Graph,
    /// Elementary steps taken.
    pub work: u64,
}

/// The energy bound of a valid problem whose classic bound is `mii`; `None` if the argument adds nothing.
///
/// It takes about `budget` elementary steps at most, and is weaker if that cuts it short.
pub fn energy_bound(problem: &Problem, graph: &Graph, mii: u32, budget: u64) -> Option<EnergyBound> {
    let (mut barriers, mut steps, mut work) = (Vec::new(), Vec::new(), 0);
    let demand = Demand::new(problem);
    for ops in graph.components().filter(|ops| ops.len() > 1) {
        if work >= budget {
            break;
        }
        let Some(mut recurrence) = Recurrence::new(problem, graph, ops, mii) else { continue };
        recurrence.add_barriers(problem.ops.len() + 2 * barriers.len(), &mut barriers);
        work += Crowding::new(problem, &demand, recurrence).raise_all(budget.saturating_sub(work), &mut steps);
    }
    if barriers.is_empty() && steps.is_empty() {
        return None;
    }
    let strengthened = strengthen(problem, &barriers, &steps);
    let graph = Graph::new(&strengthened);
    let bound = rec_mii(&graph);
    work += 64 * strengthened.edges.len() as u64;
    Some(EnergyBound { witness: EnergyWitness { barriers, steps, bound }, strengthened, graph, work })
}

fn implied(from: OpId, to: OpId, latency: i32, distance: u32) -> Edge {
    Edge { from, to, latency, distance, kind: EdgeKind::Order }
}

fn strengthen(problem: &Problem, barriers: &[Barrier], steps: &[EnergyStep]) -> Problem {
    let name = String::new;
    let class =
        |class: &Class| Class { name: name(), table: class.table.clone(), bad_iis: class.bad_iis.clone(), ..*class };
    let mut strengthened = Problem {
        name: name(),
        resources: problem.resources.iter().map(|resource| Resource { name: name(), ..*resource }).collect(),
        register_files: problem.register_files.clone(),
        classes: problem.classes.iter().map(class).collect(),
        ops: problem.ops.iter().map(|op| Op { name: name(), ..*op }).collect(),
        edges: problem.edges.clone(),
        max_stages: problem.max_stages,
    };
    let class = strengthened.classes.push(Class::new("", 0, ReservationTable::default()));
    for barrier in barriers {
        let [end, start] = [(); 2].map(|()| strengthened.ops.push(Op { name: String::new(), class }));
        strengthened.edges.extend(barrier.edges(end, start));
    }
    strengthened.edges.extend(steps.iter().map(EnergyStep::edge));
    strengthened
}

/// The ops of one strongly connected component that use a resource or end a loop-carried edge.
struct Recurrence<'g> {
    graph: &'g Graph,
    /// The kept ops in the graph's order, and then two points for each barrier.
    points: Vec<OpId>,
    /// Distances at an II so large that they show how many iterations a path crosses.
    distances: Distances,
    huge_ii: i32,
    mii: i32,
}

impl<'g> Recurrence<'g> {
    fn new(problem: &Problem, graph: &'g Graph, ops: &[OpId], mii: u32) -> Option<Self> {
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
        let distances = Distances::new(&Groups::new(ops.len(), links), &nodes, huge_ii).ok()?;
        Some(Self { graph, points, distances, huge_ii: huge_ii as i32, mii: mii as i32 })
    }

    /// The least number of cycles from one point to the other in the next iteration, at any II from the MII up.
    fn latency_within_one_lap(&self, from: usize, to: usize) -> Option<i32> {
        let distance = self.distances.get(from, to);
        let laps = [(distance, self.mii), (distance + self.huge_ii, 0)];
        laps.into_iter().find(|lap| lap.0 > -self.huge_ii / 2).map(|(latency, lap)| latency + lap)
    }
}
