//! The swing node order: as far as possible, an op meets only predecessors or only successors.
//!
//! As in the paper, the order sees the graph without its back edges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::{IndexVec, index_vec};

use crate::mii::component_rec_miis;
use crate::problem::Direction::{self, Backward, Forward};
use crate::problem::{Arc, Cycle, Graph, Groups, OpId, Times};

/// The graph without the edges that close its cycles.
struct Acyclic<'g> {
    graph: &'g Graph,
}

impl Acyclic<'_> {
    fn arcs(&self, op: OpId, direction: Direction) -> impl Iterator<Item = &Arc> {
        self.graph.arcs(op, direction).iter().filter(move |arc| {
            let is_ahead = (self.graph.position(arc.op) > self.graph.position(op)) == (direction == Forward);
            is_ahead
                && arc.op != op
                && (arc.distance == 0 || self.graph.component_of(arc.op) != self.graph.component_of(op))
        })
    }

    /// Depths (forward) or heights (backward).
    fn longest_paths(&self, direction: Direction) -> Times {
        let mut lengths = index_vec![0; self.graph.op_count()];
        for op in direction.over(self.graph.order()) {
            let arcs = self.arcs(op, direction.reversed());
            lengths[op] = arcs.fold(0, |length, arc| Cycle::max(length, lengths[arc.op] + Cycle::from(arc.latency)));
        }
        lengths
    }
}

/// The order in which to place the ops.
pub fn swing_order(graph: &Graph) -> Vec<OpId> {
    let acyclic = Acyclic { graph };
    let (set_count, set_of) = node_sets(graph);
    let sets = Groups::new(set_count, graph.order().iter().map(|&op| (set_of[op], op)));
    let mut sweeper = Sweeper {
        depth: acyclic.longest_paths(Forward),
        height: acyclic.longest_paths(Backward),
        touched: [index_vec![false; graph.op_count()], index_vec![false; graph.op_count()]],
        is_ordered: index_vec![false; graph.op_count()],
        order: Vec::with_capacity(graph.op_count()),
        acyclic,
        set_of,
    };
    sets.iter().for_each(|set| sweeper.order_set(set));
    sweeper.order
}

/// Each op's set: recurrences by falling RecMII, each with the ops on paths between it and the earlier
/// sets, and then all the rest.
fn node_sets(graph: &Graph) -> (usize, IndexVec<OpId, usize>) {
    let bounds = component_rec_miis(graph);
    let mut recurrences: Vec<usize> = (0..bounds.len()).filter(|&index| bounds[index].critical.is_some()).collect();
    recurrences.sort_by_key(|&index| Reverse(bounds[index].ii));
    // An op is on a path between chosen recurrences from the first set by which it is both reached and left.
    let first_set_by = |direction| {
        let mut first: IndexVec<OpId, usize> = index_vec![recurrences.len(); graph.op_count()];
        for (set, &component) in recurrences.iter().enumerate() {
            let mut pending = vec![graph.component(component)[0]];
            while let Some(op) = pending.pop() {
                if first[op] > set {
                    first[op] = set;
                    pending.extend(graph.arcs(op, direction).iter().map(|arc| arc.op));
                }
            }
        }
        first
    };
    let (reached, left) = (first_set_by(Forward), first_set_by(Backward));
    (recurrences.len() + 1, reached.iter().zip(&left).map(|(&a, &b)| a.max(b)).collect())
}

struct Sweeper<'g> {
    acyclic: Acyclic<'g>,
    set_of: IndexVec<OpId, usize>,
    depth: Times,
    height: Times,
    /// By direction, whether an op is a neighbour of an ordered op.
    touched: [IndexVec<OpId, bool>; 2],
    is_ordered: IndexVec<OpId, bool>,
    order: Vec<OpId>,
}

/// Ops ready in one direction: the longest path ahead first, then the least mobile.
type Ready = BinaryHeap<(Cycle, Cycle, Reverse<OpId>)>;

impl Sweeper<'_> {
    fn order_set(&mut self, set: &[OpId]) {
        let mut ready = [Forward, Backward].map(|direction| {
            let touched = set.iter().filter(|&&op| self.touched[direction as usize][op]);
            touched.map(|&op| self.entry(op, direction)).collect::<Ready>()
        });
        let mut deepest_last = set.to_vec();
        deepest_last.sort_by_key(|&op| self.depth[op]);
        loop {
            while ready.iter().any(|ops| !ops.is_empty()) {
                self.sweep(Backward, &mut ready);
                self.sweep(Forward, &mut ready);
            }
            let Some(start) = deepest_last.pop() else { return };
            ready[Backward as usize].push(self.entry(start, Backward));
        }
    }

    fn sweep(&mut self, direction: Direction, ready: &mut [Ready; 2]) {
        while let Some((.., Reverse(op))) = ready[direction as usize].pop() {
            if std::mem::replace(&mut self.is_ordered[op], true) {
                continue;
            }
            self.order.push(op);
            for side in [Forward, Backward] {
                for arc in self.acyclic.arcs(op, side) {
                    let is_new = !std::mem::replace(&mut self.touched[side as usize][arc.op], true);
                    if is_new && self.set_of[arc.op] == self.set_of[op] {
                        ready[side as usize].push(self.entry(arc.op, side));
                    }
                }
            }
        }
    }

    fn entry(&self, op: OpId, direction: Direction) -> (Cycle, Cycle, Reverse<OpId>) {
        let ahead = if direction == Forward { self.height[op] } else { self.depth[op] };
        (ahead, self.depth[op] + self.height[op], Reverse(op))
    }
}
