//! Edges as seen from one end, and the two directions in which they can be followed.

use crate::problem::{Cycle, OpId};

/// An edge as seen from one of its ends.
#[derive(Clone, Copy, Debug)]
pub struct Arc {
    /// The other end.
    pub op: OpId,
    /// The edge's latency.
    pub latency: i32,
    /// The edge's distance.
    pub distance: u32,
    /// Whether a value flows along it.
    pub is_data: bool,
}

impl Arc {
    /// The least `t[to] - t[from]` at this II.
    #[inline]
    pub fn gap(&self, ii: u32) -> Cycle {
        Cycle::from(self.latency) - self.carry(ii)
    }

    /// The cycles between the two ends' iterations.
    #[inline]
    pub fn carry(&self, ii: u32) -> Cycle {
        Cycle::from(self.distance) * Cycle::from(ii)
    }
}

/// With the edges or against them. Going backward, times are negated, so that one routine serves both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From an op to those that depend on it.
    Forward,
    /// From an op to those that it depends on.
    Backward,
}

impl Direction {
    /// The other direction.
    #[inline]
    pub fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    /// 1 forward, -1 backward.
    #[inline]
    pub fn sign(self) -> Cycle {
        match self {
            Self::Forward => 1,
            Self::Backward => -1,
        }
    }

    /// The index of the `step`th of `count` things, taken in this direction.
    #[inline]
    pub(crate) fn nth(self, step: usize, count: usize) -> usize {
        match self {
            Self::Forward => step,
            Self::Backward => count - 1 - step,
        }
    }

    /// The numbers below `count`, in this direction.
    #[inline]
    pub(crate) fn indices(self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map(move |step| self.nth(step, count))
    }

    /// The items, in this direction.
    #[inline]
    pub(crate) fn over<T: Copy>(self, items: &[T]) -> impl Iterator<Item = T> {
        self.indices(items.len()).map(|index| items[index])
    }

    /// The way that a relaxation in this direction goes in its `pass`th pass, from 0.
    ///
    /// Two passes settle nearly every graph. After those they alternate, or a chain of loop-carried edges would need
    /// a pass for each link.
    #[inline]
    pub(crate) fn in_pass(self, pass: usize) -> Self {
        if pass < 2 || pass % 2 == 1 { self } else { self.reversed() }
    }
}
