//! Each op's earliest and latest time, kept exact under the edges as ops are placed.

use index_vec::index_vec;
use smallvec::{SmallVec, smallvec};

use crate::problem::{Cycle, Direction, Graph, OpId, Times};

/// Below every real bound, and still so after any path is added to it.
pub const UNBOUNDED: Cycle = Cycle::MIN / 4;

/// Which edges a bound travels along.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Only those inside the op's strongly connected component.
    Component,
    /// All.
    Graph,
}

/// Lower bounds on times (forward) and on negated times (backward).
pub struct Windows<'g> {
    graph: &'g Graph,
    ii: u32,
    reach: Reach,
    bounds: [Times; 2],
    /// The ops whose bound has not been passed on yet, as bits by their position in the direction of travel.
    pending: SmallVec<[u64; 4]>,
}

impl<'g> Windows<'g> {
    /// Unbounded windows. `ii` must be at least RecMII.
    pub fn new(graph: &'g Graph, ii: u32, reach: Reach) -> Self {
        let ops = graph.op_count();
        let bounds = [index_vec![UNBOUNDED; ops], index_vec![UNBOUNDED; ops]];
        Self { graph, ii, reach, bounds, pending: smallvec![0; ops.div_ceil(64)] }
    }

    /// The earliest time (forward), or the latest time negated (backward).
    #[inline]
    pub fn bound(&self, op: OpId, direction: Direction) -> Cycle {
        self.bounds[direction as usize][op]
    }

    /// The earliest and the latest time.
    pub fn window(&self, op: OpId) -> (Cycle, Cycle) {
        (self.bound(op, Direction::Forward), -self.bound(op, Direction::Backward))
    }

    /// Overwrites one bound and draws no consequences.
    #[inline]
    pub fn set(&mut self, op: OpId, direction: Direction, bound: Cycle) {
        self.bounds[direction as usize][op] = bound;
    }

    /// Makes every window unbounded.
    pub fn clear(&mut self) {
        self.bounds.iter_mut().for_each(|bounds| bounds.raw.fill(UNBOUNDED));
    }

    /// Narrows the window of `op` to `time`.
    pub fn fix(&mut self, op: OpId, time: Cycle) {
        self.raise(op, Direction::Forward, time);
        self.raise(op, Direction::Backward, -time);
    }

    /// Raises one bound and those that follow from it. Returns the number of arcs looked at.
    #[inline]
    pub fn raise(&mut self, op: OpId, direction: Direction, bound: Cycle) -> u64 {
        if bound > self.bound(op, direction) { self.raise_all(direction, [(op, bound)].into_iter()) } else { 0 }
    }

    /// Raises several bounds and those that follow from them. Returns the number of arcs looked at.
    pub fn raise_all(&mut self, direction: Direction, raised: impl Iterator<Item = (OpId, Cycle)>) -> u64 {
        let Self { graph, ii, reach, ref mut bounds, ref mut pending } = *self;
        let (bounds, order, pending) = (&mut bounds[direction as usize], graph.order(), &mut pending[..]);
        let step_of = |op| direction.nth(graph.position(op), order.len());
        let (mut first, mut last, mut work) = (usize::MAX, 0, 0);
        for (op, bound) in raised {
            if bound > bounds[op] {
                bounds[op] = bound;
                let step = step_of(op);
                pending[step / 64] |= 1 << (step % 64);
                (first, last) = (first.min(step / 64), last.max(step / 64));
            }
        }
        // Each sweep runs in topological order; a back edge leaves its target for the next sweep.
        while first <= last {
            let mut word = std::mem::replace(&mut first, usize::MAX);
            let mut ahead = u64::MAX;
            while word <= last {
                let ready = pending[word] & ahead;
                if ready == 0 {
                    (word, ahead) = (word + 1, u64::MAX);
                    continue;
                }
                let bit = ready.trailing_zeros() as usize;
                pending[word] ^= 1 << bit;
                ahead = u64::MAX << bit;
                let op = order[direction.nth(word * 64 + bit, order.len())];
                let (from, component, arcs) = (bounds[op], graph.component_of(op), graph.arcs(op, direction));
                work += arcs.len() as u64;
                for arc in arcs {
                    let bound = from + arc.gap(ii);
                    if bound > bounds[arc.op] && (reach == Reach::Graph || graph.component_of(arc.op) == component) {
                        bounds[arc.op] = bound;
                        let step = step_of(arc.op);
                        pending[step / 64] |= 1 << (step % 64);
                        last = last.max(step / 64);
                        first = if step < word * 64 + bit { first.min(step / 64) } else { first };
                    }
                }
            }
        }
        work
    }
}
