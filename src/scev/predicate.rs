//! What cannot be proved, stated as a test to run before the loop.

use super::poly::Factor;
use super::{Atom, Extreme, Interval, Level, Poly, Scev, Sign};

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

/// A start, plus a step for each iteration of each of several nested loops.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linear {
    /// The value when every loop is in its first iteration.
    pub start: Poly,
    /// For each loop, from the outermost in.
    pub steps: Vec<Poly>,
}

impl Linear {
    /// The polynomial, if the first step is that of the loop at level `first`.
    pub fn to_poly(&self, first: Level) -> Option<Poly> {
        let mut steps = self.steps.iter().zip(first..);
        steps.try_fold(self.start.clone(), |sum, (step, level)| Some(&sum + &step.times(&Poly::iteration(level))?))
    }
}

/// A narrow recurrence that was taken not to wrap.
pub(super) struct Unwrapped {
    pub linear: Linear,
    sign: Sign,
    bits: u32,
}

impl Unwrapped {
    pub fn bounds(&self) -> Interval {
        Interval::of(self.sign, self.bits)
    }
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
        let is_huge = |side| self.range(side).lo >= 0 && self.range(side).hi > i64::MAX.into();
        let is_unsigned = is_huge(high) || is_huge(low) && self.range(high).lo >= 0;
        let sign = if is_unsigned { Sign::Unsigned } else { Sign::Signed };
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
            let (range, variable) = (self.factor_range(factor), Poly::from(factor));
            if range.lo < limit.lo {
                predicates.push(Predicate { low: limit.lo.into(), high: variable.clone(), sign: Sign::Signed });
            }
            if range.hi > limit.hi {
                let sign = if range.lo < 0 { Sign::Signed } else { Sign::Unsigned };
                predicates.push(Predicate { low: variable, high: limit.hi.into(), sign });
            }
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

    /// The magnitude of any integer, with what it takes to compute that in 64 bits.
    pub fn magnitude(&mut self, poly: &Poly, predicates: &mut Vec<Predicate>) -> Option<Poly> {
        self.guarded_extreme(Extreme::Max, poly, &-poly, predicates)
    }

    /// `poly` as a linear function of the loops from `first` inwards, whose parts change in none of them.
    pub fn linear(&self, poly: &Poly, first: Level) -> Option<Linear> {
        let (mut start, mut steps) = (poly.clone(), Vec::new());
        for level in (first..=self.depth()).rev() {
            let affine = self.affine(&start, level).filter(|affine| self.level_of(&affine.step) < first)?;
            start = affine.start;
            steps.push(affine.step);
        }
        steps.reverse();
        Some(Linear { start, steps })
    }

    /// `poly` as a linear function of the whole nest, given predicates that no recurrence in it wraps. `lasts` bounds
    /// each loop's iterations. Recurrences narrower than `least_bits` are taken to wrap on purpose.
    pub fn linear_if(&mut self, poly: &Poly, lasts: &[Option<Poly>], least_bits: u32) -> Option<Conditional<Linear>> {
        let (mut unwrapped, mut predicates) = (Vec::new(), Vec::new());
        let value = self.open_wraps(poly, 1, &mut unwrapped)?;
        for part in &unwrapped {
            (part.bits >= least_bits).then(|| self.require_within(part, lasts, &mut predicates))??;
        }
        Some(Conditional { value, predicates })
    }

    /// The least and the greatest value of `linear` when each loop runs up to its entry in `lasts`.
    pub fn extent(
        &mut self,
        linear: &Linear,
        lasts: &[Option<Poly>],
        predicates: &mut Vec<Predicate>,
    ) -> Option<[Poly; 2]> {
        let mut ends = [linear.start.clone(), linear.start.clone()];
        for (index, step) in linear.steps.iter().enumerate().filter(|(_, step)| !step.is_zero()) {
            for (end, which) in ends.iter_mut().zip([Extreme::Min, Extreme::Max]) {
                let toward = self.guarded_extreme(which, step, &0.into(), predicates)?;
                *end = &*end + &toward.times(lasts.get(index)?.as_ref()?)?;
            }
        }
        Some(ends)
    }

    pub(super) fn require_within(
        &mut self,
        part: &Unwrapped,
        lasts: &[Option<Poly>],
        predicates: &mut Vec<Predicate>,
    ) -> Option<()> {
        let ([least, greatest], bounds) = (self.extent(&part.linear, lasts, predicates)?, part.bounds());
        self.require(&bounds.lo.into(), &least, predicates)?;
        self.require(&greatest, &bounds.hi.into(), predicates)
    }

    /// [`Scev::linear`], supposing that the recurrences which it lists in `unwrapped` stay within their bounds.
    pub(super) fn open_wraps(&mut self, poly: &Poly, first: Level, unwrapped: &mut Vec<Unwrapped>) -> Option<Linear> {
        if let Some(linear) = self.linear(poly, first) {
            return Some(linear);
        }
        let opened = poly.substitute(|factor| {
            let Factor::Atom(atom) = factor else { return None };
            let Atom::Wrap(sign, bits, inner) = self.atom(atom).clone() else { return None };
            let inner = (self.atoms[atom].level >= first).then(|| self.open_wraps(&inner, first, unwrapped))??;
            let steps = inner.steps.iter().map(|step| self.wrap(Sign::Signed, bits, step)).collect();
            let linear = Linear { start: self.wrap(sign, bits, &inner.start), steps };
            let opened = linear.to_poly(first);
            unwrapped.push(Unwrapped { linear, sign, bits });
            opened
        })?;
        self.linear(&opened, first)
    }
}

/// The predicates that none of the others implies by differing only in a constant, in a fixed order.
pub(super) fn strongest(predicates: &[Predicate]) -> Vec<&Predicate> {
    let mut by_slack: Vec<(Poly, &Predicate)> = predicates.iter().map(|it| (&it.high - &it.low, it)).collect();
    by_slack.sort_unstable();
    by_slack.dedup_by(|(looser, _), (kept, _)| looser.terms() == kept.terms());
    by_slack.into_iter().map(|(_, predicate)| predicate).collect()
}
