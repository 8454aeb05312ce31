//! Closed intervals of integers.

use std::ops::{Add, Mul, Neg};

/// How the bits of a value are read as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sign {
    /// Two's complement.
    Signed,
    /// Plain binary.
    Unsigned,
}

/// The integers `lo..=hi`. An end whose magnitude reaches `INFINITE` is unbounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The least member.
    pub lo: i128,
    /// The greatest member.
    pub hi: i128,
}

impl Interval {
    const INFINITE: i128 = 1 << 120;
    /// Every integer.
    pub const ALL: Interval = Interval { lo: -Self::INFINITE, hi: Self::INFINITE };

    /// The integers `lo..=hi`.
    pub fn new(lo: i128, hi: i128) -> Interval {
        // A huge end may only move outwards, and a finite one stays far from the infinite ones.
        let finite = Self::INFINITE >> 4;
        Interval {
            lo: if lo < -finite { -Self::INFINITE } else { lo.min(finite) },
            hi: if hi > finite { Self::INFINITE } else { hi.max(-finite) },
        }
    }

    /// The one integer `value`.
    pub fn point(value: i128) -> Interval {
        Interval::new(value, value)
    }

    /// What `bits` bits can hold.
    pub fn of(sign: Sign, bits: u32) -> Interval {
        match sign {
            Sign::Signed => Interval { lo: -(1 << (bits - 1)), hi: (1 << (bits - 1)) - 1 },
            Sign::Unsigned => Interval { lo: 0, hi: (1 << bits) - 1 },
        }
    }

    /// Whether every member of `other` is one of these.
    pub fn contains(self, other: Interval) -> bool {
        self.lo <= other.lo && other.hi <= self.hi
    }

    /// The least interval that holds both.
    pub fn hull(self, other: Interval) -> Interval {
        Interval { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The common members. Only unreachable code has none, and there `self` is as true as anything.
    pub fn meet(self, other: Interval) -> Interval {
        let met = Interval { lo: self.lo.max(other.lo), hi: self.hi.min(other.hi) };
        if met.lo <= met.hi { met } else { self }
    }

    /// The member of this interval that is congruent to `value` modulo its size.
    pub fn wrap(self, value: i128) -> i128 {
        self.lo + (value - self.lo).rem_euclid(self.hi - self.lo + 1)
    }
}

impl Add for Interval {
    type Output = Interval;

    fn add(self, other: Interval) -> Interval {
        Interval::new(self.lo + other.lo, self.hi + other.hi)
    }
}

impl Neg for Interval {
    type Output = Interval;

    fn neg(self) -> Interval {
        Interval { lo: -self.hi, hi: -self.lo }
    }
}

impl Mul for Interval {
    type Output = Interval;

    fn mul(self, other: Interval) -> Interval {
        let ends = [(self.lo, other.lo), (self.lo, other.hi), (self.hi, other.lo), (self.hi, other.hi)];
        let [a, b, c, d] = ends.map(|(x, y)| x.saturating_mul(y));
        Interval::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }
}
