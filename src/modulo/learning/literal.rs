//! Literals: statements about one side of one variable's window.

use std::ops::Not;

/// A variable's time, or its time negated. Every bound is then a lower bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Side(u32);

impl Side {
    #[inline]
    pub fn lower(variable: u32) -> Self {
        Self(2 * variable)
    }

    #[inline]
    pub fn upper(variable: u32) -> Self {
        Self::lower(variable).opposite()
    }

    /// Both sides of each of so many variables, in the order of their indices.
    pub fn all(variables: usize) -> impl Iterator<Item = Self> {
        (0..2 * variables as u32).map(Self)
    }

    #[inline]
    pub fn opposite(self) -> Self {
        Self(self.0 ^ 1)
    }

    #[inline]
    pub fn is_lower(self) -> bool {
        self.0.is_multiple_of(2)
    }

    #[inline]
    pub fn variable(self) -> u32 {
        self.0 / 2
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The statement that a side is at least `bound`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Literal {
    pub side: Side,
    pub bound: i32,
}

impl Literal {
    pub fn at_least(variable: u32, time: i32) -> Self {
        Self { side: Side::lower(variable), bound: time }
    }

    pub fn at_most(variable: u32, time: i32) -> Self {
        Self { side: Side::upper(variable), bound: -time }
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self { side: self.side.opposite(), bound: 1 - self.bound }
    }
}
