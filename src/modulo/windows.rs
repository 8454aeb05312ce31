//! Each op's earliest and latest time, kept exact under the edges as ops are placed.

use std::ops::Range;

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
    /// By direction, the ops whose bound has not been passed on yet, as bits by their position in that direction.
    pending: [SmallVec<[u64; 4]>; 2],
    /// The positions, in the graph's order, of the ops that pass their bounds on. The others' stay pending.
    focus: Range<usize>,
}

impl<'g> Windows<'g> {
    /// Unbounded windows. `ii` must be at least RecMII.
    pub fn new(graph: &'g Graph, ii: u32, reach: Reach) -> Self {
        let ops = graph.op_count();
        let bounds = [index_vec![UNBOUNDED; ops], index_vec![UNBOUNDED; ops]];
        let pending = [smallvec![0; ops.div_ceil(64)], smallvec![0; ops.div_ceil(64)]];
        Self { graph, ii, reach, bounds, pending, focus: 0..ops }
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
        self.pending.iter_mut().for_each(|pending| pending.fill(0));
        self.focus = 0..self.graph.op_count();
    }

    /// From now on draws consequences only from about these positions, at once for any that were left pending there.
    /// Returns the number of arcs looked at.
    pub fn focus_on(&mut self, positions: Range<usize>) -> u64 {
        self.focus = positions;
        let resume = |direction| self.pass_on(direction, self.focused_words(direction), |_| {});
        [Direction::Forward, Direction::Backward].map(resume).iter().sum::<u64>() + self.focus.len() as u64 / 32
    }

    /// Raises one bound and those that follow from it. Returns the number of arcs looked at.
    #[inline]
    pub fn raise(&mut self, op: OpId, direction: Direction, bound: Cycle) -> u64 {
        if bound > self.bound(op, direction) { self.raise_all(direction, [(op, bound)], |_| {}) } else { 0 }
    }

    /// Raises several bounds and those that follow from them. `on_raised` hears of each of those ops, once or more.
    /// Returns the number of arcs looked at.
    #[inline]
    pub fn raise_all(
        &mut self,
        direction: Direction,
        raised: impl IntoIterator<Item = (OpId, Cycle)>,
        on_raised: impl FnMut(OpId),
    ) -> u64 {
        let (mut first, mut last) = (usize::MAX, 0);
        for (op, bound) in raised {
            if bound > self.bound(op, direction) {
                self.set(op, direction, bound);
                let step = direction.nth(self.graph.position(op), self.graph.op_count());
                self.pending[direction as usize][step / 64] |= 1 << (step % 64);
                (first, last) = (first.min(step / 64), last.max(step / 64));
            }
        }
        self.pass_on(direction, (first, last), on_raised)
    }

    /// The first and the last word of `pending` that the focus touches.
    #[inline]
    fn focused_words(&self, direction: Direction) -> (usize, usize) {
        let [a, b] = [self.focus.start, self.focus.end - 1].map(|end| direction.nth(end, self.graph.op_count()) / 64);
        (a.min(b), a.max(b))
    }

    /// Draws the consequences of the pending bounds from the word `first` to the word `last`.
    fn pass_on(
        &mut self,
        direction: Direction,
        (mut first, mut last): (usize, usize),
        mut on_raised: impl FnMut(OpId),
    ) -> u64 {
        let (least, most) = self.focused_words(direction);
        let Self { graph, ii, reach, ref mut bounds, ref mut pending, .. } = *self;
        let (bounds, order, pending) =
            (&mut bounds[direction as usize], graph.order(), &mut pending[direction as usize][..]);
        let mut work = 0;
        // Each sweep runs in topological order; a back edge leaves its target for the next sweep.
        while first <= last {
            let (mut word, mut ahead) = (std::mem::replace(&mut first, usize::MAX).max(least), u64::MAX);
            let end = std::mem::take(&mut last);
            while word <= end.max(last).min(most) {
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
                on_raised(op);
                work += arcs.len() as u64;
                for arc in arcs {
                    let bound = from + arc.gap(ii);
                    if bound > bounds[arc.op] && (reach == Reach::Graph || graph.component_of(arc.op) == component) {
                        bounds[arc.op] = bound;
                        let step = direction.nth(graph.position(arc.op), order.len());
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
