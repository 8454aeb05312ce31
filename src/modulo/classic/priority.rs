//! Static priorities, and the queue that hands out ops in their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::{IndexVec, index_vec};

use crate::problem::{Direction, Graph, Groups, OpId, strong_components};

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
    let (depth, ops) = (&depth, graph.op_count());
    let tight = depth.indices().flat_map(|op| {
        let tight = graph.successors(op).iter().filter(move |arc| depth[op] + arc.gap(ii) == depth[arc.op]);
        tight.map(move |arc| (op.index(), arc.op.index()))
    });
    let tight = Groups::new(ops, tight);
    let (count, component_of) = strong_components(&tight, |&op| Some(op));
    let members = Groups::new(count, (0..ops).map(|op| (component_of[op] as usize, op)));
    // Each pass counts 128 of the ops, a bit each. Only the components up to their last can reach them.
    let (mut counts, mut reached) = (vec![0; count], vec![0_u128; count]);
    for targets in members.items().chunks(u128::BITS as usize) {
        let end = component_of[targets[targets.len() - 1]] as usize + 1;
        reached[..end].fill(0);
        (0..).zip(targets).for_each(|(bit, &op)| reached[component_of[op] as usize] |= 1 << bit);
        for component in (0..end).rev() {
            let successors = members[component].iter().flat_map(|&op| &tight[op]);
            reached[component] =
                successors.fold(reached[component], |bits, &op| bits | reached[component_of[op] as usize]);
            counts[component] += reached[component].count_ones();
        }
    }
    component_of.iter().map(|&component| counts[component as usize]).collect()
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

    /// A key that sorts ops in that order.
    pub fn least_urgent_first(&self, op: OpId) -> Reverse<u32> {
        Reverse(self.rank_of[op])
    }
}
