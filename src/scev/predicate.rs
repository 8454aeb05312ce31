//! What cannot be proved, stated as a test to run before the loop.

use super::poly::Factor;
use super::{Affine, Atom, Extreme, Interval, Level, Poly, Scev, Sign};

/// The magnitudes, in bits, to which a test may confine variables so that 64-bit arithmetic on them is exact.
const CONFINEMENTS: [u32; 4] = [48, 30, 19, 14];

/// `low <= high`, with both wrapped to 64 bits and read with `sign`. It implies the same of the exact integers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Predicate {
    /// The lesser side.
    pub low: Poly,
    /// The greater side.
    pub high: Poly,
    /// How to compare.
    pub sign: Sign,
}

/// A result that is right when all of some predicates hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conditional<T> {
    /// The result.
    pub value: T,
    /// Empty if it is proved.
    pub predicates: Vec<Predicate>,
}

/// A wrapped recurrence that was taken not to leave its bounds.
pub(super) struct Unwrapped {
    pub recurrence: Affine,
    pub bounds: Interval,
}

impl Scev<'_> {
    /// Adds to `predicates` what it takes for `low <= high` to hold: nothing if that is proved.
    /// Fails if it is known to be false, or is too large to test.
    pub fn require(&self, low: &Poly, high: &Poly, predicates: &mut Vec<Predicate>) -> Option<()> {
        if self.is_at_most(low, high) {
            return Some(());
        }
        if self.is_at_most(&(high.clone() + 1), low) {
            return None;
        }
        // A side that wraps the other way only makes the test stricter.
        let sign = if self.range(high).lo >= 0 && self.range(low).lo >= 0 { Sign::Unsigned } else { Sign::Signed };
        let sign =
            if self.range(high).lo >= 0 && self.range(high).hi > i64::MAX.into() { Sign::Unsigned } else { sign };
        let word = Interval::of(sign, 64);
        self.confine(low, Interval::new(Interval::ALL.lo, word.hi), predicates)?;
        self.confine(high, Interval::new(word.lo, Interval::ALL.hi), predicates)?;
        predicates.push(Predicate { low: low.clone(), high: high.clone(), sign });
        Some(())
    }

    /// Adds to `predicates` bounds on the variables of `poly` under which it stays within `bounds`.
    fn confine(&self, poly: &Poly, bounds: Interval, predicates: &mut Vec<Predicate>) -> Option<()> {
        if self.is_within(poly, bounds) {
            return Some(());
        }
        let fits = |&limit: &Interval| bounds.contains(Self::range_by(poly, |f| self.factor_range(f).meet(limit)));
        let limit = CONFINEMENTS.into_iter().map(|bits| Interval::new(-1 << bits, 1 << bits)).find(fits)?;
        for factor in poly.factors().filter(|&factor| !limit.contains(self.factor_range(factor))) {
            // One unsigned comparison tests both ends.
            let range = self.factor_range(factor);
            let least = if range.lo >= 0 { 0 } else { limit.lo };
            let low = Poly::from(factor) - least;
            predicates.push(Predicate { low, high: (limit.hi - least).into(), sign: Sign::Unsigned });
        }
        Some(())
    }

    /// The lesser or greater of any two integers, with what it takes to compute that in 64 bits.
    pub fn guarded_extreme(
        &mut self,
        which: Extreme,
        a: &Poly,
        b: &Poly,
        predicates: &mut Vec<Predicate>,
    ) -> Option<Poly> {
        if !self.is_at_most(a, b) && !self.is_at_most(b, a) {
            self.confine(a, Interval::of(Sign::Signed, 64), predicates)?;
            self.confine(b, Interval::of(Sign::Signed, 64), predicates)?;
        }
        Some(self.extreme(which, Sign::Signed, a, b))
    }

    /// `poly` as an affine recurrence over the iterations `0..=last` of a loop, given predicates that none of the
    /// narrower recurrences in it wraps. Without `last`, only what is proved counts.
    pub fn affine_if(&mut self, poly: &Poly, level: Level, last: Option<&Poly>) -> Option<Conditional<Affine>> {
        let (mut unwrapped, mut predicates) = (Vec::new(), Vec::new());
        let value = self.unwrap(poly, level, &mut unwrapped)?;
        for part in &unwrapped {
            self.require_within(part, last?, &mut predicates)?;
        }
        Some(Conditional { value, predicates })
    }

    pub(super) fn require_within(&self, part: &Unwrapped, last: &Poly, predicates: &mut Vec<Predicate>) -> Option<()> {
        let (end, step) = (part.recurrence.at(last)?, self.range(&part.recurrence.step));
        if step.lo < 0 {
            self.require(&part.bounds.lo.into(), &end, predicates)?;
        }
        if step.hi > 0 {
            self.require(&end, &part.bounds.hi.into(), predicates)?;
        }
        Some(())
    }

    /// `poly` as an affine recurrence, supposing that those which it lists in `unwrapped` stay within their bounds.
    pub(super) fn unwrap(&mut self, poly: &Poly, level: Level, unwrapped: &mut Vec<Unwrapped>) -> Option<Affine> {
        if let Some(affine) = self.affine(poly, level) {
            return Some(affine);
        }
        let opened = poly.substitute(|factor| {
            let Factor::Atom(atom) = factor else { return None };
            let Atom::Wrap(sign, bits, inner) = self.atom(atom).clone() else { return None };
            let inner = (self.atoms[atom].level == level).then(|| self.unwrap(&inner, level, unwrapped))??;
            let (start, step) = (self.wrap(sign, bits, &inner.start), self.wrap(Sign::Signed, bits, &inner.step));
            let recurrence = Affine { start, step };
            let opened = recurrence.at(&Poly::iteration(level));
            unwrapped.push(Unwrapped { recurrence, bounds: Interval::of(sign, bits) });
            opened
        })?;
        self.affine(&opened, level)
    }
}
