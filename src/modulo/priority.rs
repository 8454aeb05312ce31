//! Static priorities, and the queue that hands out ops in their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::{IndexVec, index_vec};

use crate::problem::{Direction, Graph, OpId};

/// Which op a scheduler takes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// The longest path from the op to the end of the loop, greatest first.
    Height,
    /// The earliest start, least first.
    Depth,
    /// The room between the earliest and the latest start, least first.
    Slack,
    /// How many ops a delay of one cycle would push later, most first.
    Perturbation,
    /// The order of the ops in the problem.
    Source,
    /// A shuffle with this seed.
    Random(u64),
}

impl Priority {
    /// Every op, the most urgent first.
    pub(super) fn rank(self, graph: &Graph, ii: u32) -> Vec<OpId> {
        let mut ops = graph.order().to_vec();
        let depth = || graph.longest_paths(Direction::Forward, ii);
        let height = || graph.longest_paths(Direction::Backward, ii);
        match self {
            Self::Height => {
                let height = height();
                ops.sort_by_key(|&op| Reverse(height[op]));
            }
            Self::Depth => {
                let depth = depth();
                ops.sort_by_key(|&op| depth[op]);
            }
            Self::Slack => {
                let (depth, height) = (depth(), height());
                ops.sort_by_key(|&op| (Reverse(depth[op] + height[op]), depth[op]));
            }
            Self::Perturbation => {
                let pushed = perturbations(graph, ii);
                ops.sort_by_key(|&op| Reverse(pushed[op]));
            }
            Self::Source => ops.sort_unstable(),
            Self::Random(seed) => fastrand::Rng::with_seed(seed).shuffle(&mut ops),
        }
        ops
    }
}

/// For each op, how many ops it reaches over edges that are tight in the earliest schedule.
fn perturbations(graph: &Graph, ii: u32) -> IndexVec<OpId, u32> {
    let depth = graph.longest_paths(Direction::Forward, ii);
    let mut reached_from: IndexVec<OpId, Option<OpId>> = index_vec![None; graph.op_count()];
    let mut pending = Vec::new();
    let count_from = |start: OpId| {
        let mut count = 0;
        pending.push(start);
        while let Some(op) = pending.pop() {
            if reached_from[op].replace(start) != Some(start) {
                count += 1;
                let tight = graph.successors(op).iter().filter(|arc| depth[op] + arc.gap(ii) == depth[arc.op]);
                pending.extend(tight.map(|arc| arc.op));
            }
        }
        count
    };
    depth.indices().map(count_from).collect()
}

/// Ops waiting to be placed. It starts with all of them; one that was taken may be put back.
pub(super) struct Queue<'r> {
    ranked: &'r [OpId],
    rank_of: IndexVec<OpId, u32>,
    taken: usize,
    returned: BinaryHeap<Reverse<u32>>,
}

impl<'r> Queue<'r> {
    pub fn new(ranked: &'r [OpId], op_count: usize) -> Self {
        let mut rank_of = index_vec![0; op_count];
        (0..).zip(ranked).for_each(|(rank, &op)| rank_of[op] = rank);
        Self { ranked, rank_of, taken: 0, returned: BinaryHeap::new() }
    }

    pub fn pop(&mut self) -> Option<OpId> {
        if let Some(Reverse(rank)) = self.returned.pop() {
            return Some(self.ranked[rank as usize]);
        }
        self.taken += 1;
        self.ranked.get(self.taken - 1).copied()
    }

    pub fn put_back(&mut self, op: OpId) {
        self.returned.push(Reverse(self.rank_of[op]));
    }

    /// The ops that have been taken at some time, the least urgent first.
    pub fn taken(&self) -> impl Iterator<Item = OpId> + use<'r> {
        self.ranked[..self.taken].iter().rev().copied()
    }
}
