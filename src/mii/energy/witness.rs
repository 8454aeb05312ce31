//! The record of an energy argument, and a plain second reading of it by other means than the first.

use crate::mii::jobs::gate;
use crate::mii::{Demand, RecMii, rec_mii, res_mii};
use crate::problem::{Cycle, Edge, Graph, OpId, Problem};
use crate::resources::ResourceId;

/// Ops of one iteration that all precede some ops of the next.
///
/// A barrier adds two points, numbered after the problem's ops: its end, which follows the ops `before`, and
/// its start, which comes an iteration later and precedes the ops `after`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// Ops with their latencies to the end.
    pub before: Vec<(OpId, i32)>,
    /// Ops with their latencies from the start.
    pub after: Vec<(OpId, i32)>,
}

/// What a number stands for in a problem that barriers have been added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    Op,
    BarrierEnd,
    BarrierStart,
}

impl Point {
    /// The kind of point `number`, where the barriers follow `op_count` ops.
    pub fn of(number: usize, op_count: usize) -> Self {
        match number.checked_sub(op_count) {
            None => Self::Op,
            Some(past) if past.is_multiple_of(2) => Self::BarrierEnd,
            Some(_) => Self::BarrierStart,
        }
    }
}

impl Barrier {
    /// The end and the start of the barrier at `index`, where the barriers follow `op_count` ops.
    pub(super) fn points(index: usize, op_count: usize) -> [OpId; 2] {
        [0, 1].map(|side| OpId::new(op_count + 2 * index + side))
    }

    pub(super) fn edges(&self, [end, start]: [OpId; 2]) -> impl Iterator<Item = Edge> {
        let before = self.before.iter().map(move |&(op, latency)| Edge::order(op, end, latency));
        let after = self.after.iter().map(move |&(op, latency)| Edge::order(start, op, latency));
        before.chain([Edge::order(end, start, 0).carried(1)]).chain(after)
    }
}

/// Contention for `resource` keeps `to` at least `gap` cycles after `from`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnergyStep {
    /// The earlier op, or the start of a barrier.
    pub from: OpId,
    /// The later op, or the end of a barrier.
    pub to: OpId,
    /// What the ops between them compete for.
    pub resource: ResourceId,
    /// The distance that was known before.
    pub was: i32,
    /// The distance that follows.
    pub gap: i32,
}

impl EnergyStep {
    pub(super) fn edge(&self) -> Edge {
        Edge::order(self.from, self.to, self.gap)
    }
}

/// Barriers and steps that each follow from the edges and the steps before, and the cycle that they make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnergyWitness {
    /// The barriers.
    pub barriers: Vec<Barrier>,
    /// The steps, in order.
    pub steps: Vec<EnergyStep>,
    /// The bound, with its cycle of edges, barrier edges and steps.
    pub bound: RecMii,
}

/// By point and then by distance, 0 or 1, the latency of the longest path.
type Paths = Vec<[Option<Cycle>; 2]>;

impl EnergyWitness {
    /// The cycle and its steps, in words.
    pub fn describe(&self, problem: &Problem) -> String {
        const SHOWN: usize = 3;
        let cycle = self.bound.critical.iter().flat_map(|circuit| &circuit.edges);
        let steps: Vec<_> = cycle.filter_map(|edge| self.steps.iter().find(|step| step.edge() == *edge)).collect();
        let name = |point: OpId| match Point::of(point.index(), problem.ops.len()) {
            Point::Op => format!("`{}`", problem.ops[point].name),
            Point::BarrierEnd => "the iteration's end".into(),
            Point::BarrierStart => "the iteration's start".into(),
        };
        let need = if self.bound.ii == u64::MAX { "fits no II".into() } else { format!("needs II {}", self.bound.ii) };
        let mut parts = vec![format!("with queueing for resources a recurrence {need}")];
        parts.extend(steps.iter().take(SHOWN).map(|step| {
            let (from, to, resource) = (name(step.from), name(step.to), &problem.resources[step.resource].name);
            format!("from {from} to {to}, `{resource}` takes {} cycles, not {}", step.gap, step.was)
        }));
        parts.extend((steps.len() > SHOWN).then(|| format!("and {} more", steps.len() - SHOWN)));
        parts.join("; ")
    }

    /// Whether every barrier and step follows from the problem, and the cycle gives the bound.
    pub fn holds(&self, problem: &Problem) -> bool {
        let (points, mut edges) = (problem.ops.len() + 2 * self.barriers.len(), problem.edges.raw.clone());
        let mii = res_mii(problem).ii.max(rec_mii(&Graph::new(problem)).ii) as Cycle;
        for (index, barrier) in self.barriers.iter().enumerate() {
            let precedes_all = |&(op, tail): &(OpId, i32)| {
                let paths = longest_paths(points, op, problem.edges.iter().copied());
                let reaches = |other: OpId, latency: i32| {
                    let [same_lap, next_lap] = paths[other.index()];
                    same_lap.map(|path| path + mii).max(next_lap) >= Some(latency.into())
                };
                barrier.after.iter().all(|&(other, head)| reaches(other, tail + head))
            };
            if !barrier.before.iter().all(precedes_all) {
                return false;
            }
            edges.extend(barrier.edges(Barrier::points(index, problem.ops.len())));
        }
        for step in &self.steps {
            let heads = longest_paths(points, step.from, edges.iter().copied());
            let reversed = edges.iter().rev().map(|&edge| Edge { from: edge.to, to: edge.from, ..edge });
            if crowded_distance(problem, step.resource, &heads, &longest_paths(points, step.to, reversed))
                < Some(step.gap.into())
            {
                return false;
            }
            edges.push(step.edge());
        }
        self.bound.critical.as_ref().map_or(self.bound.ii <= 1, |circuit| {
            let mut pairs = circuit.edges.iter().zip(circuit.edges.iter().cycle().skip(1));
            pairs.all(|(edge, next)| edge.to == next.from && edges.contains(edge))
                && i128::from(circuit.latency()) > (i128::from(self.bound.ii) - 1) * i128::from(circuit.distance())
        })
    }
}

fn longest_paths(points: usize, source: OpId, edges: impl Iterator<Item = Edge> + Clone) -> Paths {
    let mut paths: Paths = vec![[None; 2]; points];
    paths[source.index()][0] = Some(0);
    for _ in 0..2 * points {
        let before = paths.clone();
        for edge in edges.clone() {
            for (from, to) in (0..2).zip(edge.distance as usize..2) {
                let extended = paths[edge.from.index()][from].map(|latency| latency + Cycle::from(edge.latency));
                paths[edge.to.index()][to] = paths[edge.to.index()][to].max(extended);
            }
        }
        if paths == before {
            break;
        }
    }
    paths
}

/// One unit held for one cycle: its head and tail, and the scarcer resource and the cycle that set its lane.
struct Job {
    ends: [Cycle; 2],
    lane: Option<(ResourceId, u32)>,
}

/// The greatest head plus tail plus the cycles needed by the jobs that can be neither nearer the start nor the end.
fn crowded_distance(problem: &Problem, resource: ResourceId, heads: &Paths, tails: &Paths) -> Option<Cycle> {
    let (mut jobs, demand) = (Vec::new(), Demand::new(problem));
    for op in problem.ops.indices() {
        let (Some(head), Some(tail)) = (heads[op.index()][0], tails[op.index()][0]) else { continue };
        let table = &problem.class_of(op).table;
        for cycle in table.uses.iter().filter(|held| held.resource == resource).flat_map(|held| held.unit_cycles()) {
            let lane = gate(problem, &demand, problem.ops[op].class)
                .filter(|_| table.units_at(resource, cycle) == 1)
                .map(|gate| (gate, cycle));
            jobs.push(Job { ends: [head + Cycle::from(cycle), tail - Cycle::from(cycle)], lane });
        }
    }
    let count = problem.resources[resource].count as usize;
    let bound = |head, inside: usize, tail| (inside > 0).then(|| head + inside.div_ceil(count) as Cycle - 1 + tail);
    let by_windows = jobs.iter().flat_map(|first| jobs.iter().map(|last| [first.ends[0], last.ends[1]])).map(|ends| {
        bound(ends[0], jobs.iter().filter(|job| job.ends[0] >= ends[0] && job.ends[1] >= ends[1]).count(), ends[1])
    });
    let [starts, ends] = [0, 1].map(|side| soonest(problem, &jobs, side));
    let by_lanes = starts.iter().enumerate().flat_map(|(before, &head)| {
        ends[..jobs.len() - before]
            .iter()
            .zip((1..=jobs.len() - before).rev())
            .map(move |(&tail, inside)| bound(head, inside, tail))
    });
    by_windows.chain(by_lanes).max().flatten()
}

/// The soonest cycle of the first job, of the second and so on, from one side, when only lanes hold them back.
fn soonest(problem: &Problem, jobs: &[Job], side: usize) -> Vec<Cycle> {
    let mut taken = Vec::new();
    for job in jobs {
        let rate = job.lane.map_or(usize::MAX, |(gate, _)| problem.resources[gate].count as usize);
        let has_room = |cycle: &Cycle| taken.iter().filter(|&&other| other == (*cycle, job.lane)).count() < rate;
        taken.extend((job.ends[side]..).find(has_room).map(|cycle| (cycle, job.lane)));
    }
    taken.sort_unstable();
    taken.into_iter().map(|(cycle, _)| cycle).collect()
}
