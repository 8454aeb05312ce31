//! Seeded random problems of a given size and shape.

use std::ops::RangeInclusive;

use fastrand::Rng;
use indexmap::IndexSet;

use crate::problem::{Class, Edge, EdgeKind, Op, OpId, Problem};
use crate::resources::{Resource, Use};

/// The kinds of reservation table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tables {
    /// Every unit is fully pipelined.
    Simple,
    /// The slower ops hold their unit for several cycles.
    Long,
    /// Every op also needs a result bus as it ends.
    Gapped,
}

/// What random problems look like.
#[derive(Clone, Debug)]
pub struct Shape {
    /// The number of ops.
    pub ops: RangeInclusive<usize>,
    /// The mean number of inputs drawn for an op; one drawn twice counts once.
    pub fan_in: f64,
    /// How far back an op's inputs lie: small for deep graphs, large for wide ones.
    pub reach: usize,
    /// The share of ops that close a recurrence.
    pub recurrences: f64,
    /// The most ops on the cycle that each of those closes.
    pub cycle_ops: usize,
    /// The greatest distance of a recurrence.
    pub max_distance: u32,
    /// The kind of reservation table.
    pub tables: Tables,
}

/// The machine: each unit's name and count.
const UNITS: [(&str, u32); 6] = [("issue", 4), ("alu", 2), ("mem", 2), ("mul", 1), ("fpu", 1), ("bus", 3)];
const ISSUE: usize = 0;
const BUS: usize = 5;

struct Kind {
    name: &'static str,
    /// A position in [`UNITS`].
    unit: usize,
    latency: u32,
    /// For how long it holds its unit, unless the tables are simple.
    cycles: u32,
    /// Its share of the ops.
    weight: usize,
}

const KINDS: [Kind; 5] = [
    Kind { name: "add", unit: 1, latency: 1, cycles: 1, weight: 8 },
    Kind { name: "load", unit: 2, latency: 3, cycles: 1, weight: 6 },
    Kind { name: "mul", unit: 3, latency: 3, cycles: 2, weight: 2 },
    Kind { name: "fadd", unit: 4, latency: 4, cycles: 1, weight: 3 },
    Kind { name: "fdiv", unit: 4, latency: 9, cycles: 4, weight: 1 },
];

impl Shape {
    /// Problem `number` of the series that `seed` names. It does not depend on how many are made.
    pub fn problem(&self, seed: u32, number: u32) -> Problem {
        let mut rng = Rng::with_seed(u64::from(seed) << 32 | u64::from(number));
        let mut problem = Problem::new(format!("random/{seed}/{number}"));
        self.add_machine(&mut problem);
        let mix: Vec<_> = KINDS.iter().enumerate().flat_map(|(class, kind)| [class].repeat(kind.weight)).collect();
        for number in 0..rng.usize(self.ops.clone()) {
            problem.ops.push(Op { name: format!("n{number}"), class: mix[rng.usize(..mix.len())].into() });
        }
        self.add_edges(&mut problem, &mut rng);
        problem
    }

    fn add_machine(&self, problem: &mut Problem) {
        let units = if self.tables == Tables::Gapped { &UNITS[..] } else { &UNITS[..BUS] };
        problem.resources = units.iter().map(|&(name, count)| Resource { name: name.into(), count }).collect();
        for Kind { name, unit, latency, cycles, .. } in KINDS {
            let cycles = if self.tables == Tables::Simple { 1 } else { cycles };
            let bus = (self.tables == Tables::Gapped).then(|| Use { start: latency - 1, ..Use::at_issue(BUS.into()) });
            let uses = [Use::at_issue(ISSUE.into()), Use { cycles, ..Use::at_issue(unit.into()) }];
            problem.classes.push(Class::new(name, latency, uses.into_iter().chain(bus).collect()));
        }
    }

    fn add_edges(&self, problem: &mut Problem, rng: &mut Rng) {
        let ops = problem.ops.len();
        let mut connect = |from: usize, to: usize, distance| {
            let (from, to) = (OpId::new(from), OpId::new(to));
            let latency = problem.class_of(from).latency as i32;
            problem.edges.push(Edge { from, to, latency, distance, kind: EdgeKind::Data });
        };
        let mut chains = Chains::default();
        for op in 0..ops {
            let count = self.fan_in as usize + usize::from(rng.f64() < self.fan_in.fract());
            let inputs: IndexSet<_, rustc_hash::FxBuildHasher> =
                (0..count.min(op)).map(|_| rng.usize(op.saturating_sub(self.reach)..op)).collect();
            inputs.iter().for_each(|&input| connect(input, op, 0));
            chains.push(inputs.first().copied());
            if rng.f64() < self.recurrences {
                let start = chains.ancestor(op, rng.usize(1..=self.cycle_ops) - 1);
                connect(op, start, rng.u32(1..=self.max_distance));
            }
        }
    }
}

/// The ops as a forest, each under its first input.
#[derive(Default)]
struct Chains(Vec<Link>);

#[derive(Clone, Copy)]
struct Link {
    depth: usize,
    parent: usize,
    /// A further ancestor. Skips double in length, so any ancestor is a logarithmic number of moves away.
    skip: usize,
}

impl Chains {
    fn push(&mut self, parent: Option<usize>) {
        let Self(links) = self;
        let root = Link { depth: 0, parent: links.len(), skip: links.len() };
        links.push(parent.map_or(root, |parent| {
            let (near, far) = (links[parent], links[links[parent].skip]);
            let can_join = near.depth - far.depth == far.depth - links[far.skip].depth;
            Link { depth: near.depth + 1, parent, skip: if can_join { far.skip } else { parent } }
        }));
    }

    /// The op that is `steps` above `op`, or else its root.
    fn ancestor(&self, mut op: usize, steps: usize) -> usize {
        let depth = self.0[op].depth.saturating_sub(steps);
        while self.0[op].depth > depth {
            let Link { parent, skip, .. } = self.0[op];
            op = if self.0[skip].depth >= depth { skip } else { parent };
        }
        op
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_reach_the_same_ancestor_as_steps() {
        let (mut rng, mut chains) = (Rng::with_seed(1), Chains::default());
        for op in 0..500 {
            chains.push((op % 200 > 0).then(|| op - rng.usize(1..=op.min(3))));
            let steps = rng.usize(..150);
            assert_eq!(chains.ancestor(op, steps), (0..steps).fold(op, |op, _| chains.0[op].parent));
        }
    }
}
