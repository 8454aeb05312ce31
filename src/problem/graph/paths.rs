//! Longest paths at one II.

use index_vec::{IndexSlice, index_vec};

use super::{Direction, Graph};
use crate::problem::{Cycle, OpId, Times};

impl Graph {
    /// For each op, the longest path that ends at it (forward) or starts at it (backward), at least 0.
    ///
    /// # Panics
    ///
    /// It may, if `ii` is below RecMII, where paths have no greatest length.
    pub fn longest_paths(&self, direction: Direction, ii: u32) -> Times {
        let mut times = index_vec![0; self.op_count()];
        self.stretch(direction, ii, &mut times);
        times
    }

    /// Raises `times` as little as makes every edge hold.
    ///
    /// # Panics
    ///
    /// It may, if `ii` is below RecMII.
    pub fn stretch(&self, direction: Direction, ii: u32, times: &mut IndexSlice<OpId, [Cycle]>) {
        self.stretch_by(direction, ii, times, |short| short);
    }

    /// Like [`Self::stretch`], but an op that is some cycles too early moves by `delay` of that.
    #[inline]
    pub(crate) fn stretch_by(
        &self,
        direction: Direction,
        ii: u32,
        times: &mut IndexSlice<OpId, [Cycle]>,
        delay: impl Fn(Cycle) -> Cycle,
    ) {
        for ops in direction.indices(self.components().len()).map(|position| self.component(position)) {
            let mut raises_any = |pass| {
                direction.in_pass(pass).over(ops).fold(false, |has_raised, op| {
                    let arcs = self.arcs(op, direction.reversed()).iter();
                    let short = arcs.fold(times[op], |time, arc| time.max(times[arc.op] + arc.gap(ii))) - times[op];
                    times[op] += delay(short);
                    has_raised || short > 0
                })
            };
            let is_settled = (0..=ops.len()).any(|pass| !raises_any(pass) || ops.len() == 1);
            assert!(is_settled, "II {ii} is below RecMII");
        }
    }
}
