//! Polynomials as numbers, and a guess from made-up inputs at whether a guard can hold in a loop worth pipelining.

use super::poly::{Factor, Term};
use super::{Atom, Extreme, Interval, Poly, Predicate, Scev};
use crate::ir::ValueId;

/// How many inputs are made up, and the integers that they are made of.
const SAMPLES: u64 = 96;
const SIZES: [i128; 8] = [2, 4, 8, 16, 100, 1024, 50_000, -16];
/// A guard that holds only for loops that end by this iteration is of no use.
const SHORT_LOOP: i128 = 2;

/// Made-up inputs on which the nest runs for a while. They prove nothing: they only choose among sound guards.
#[derive(Debug)]
pub struct Samples(Vec<u64>);

impl Scev<'_> {
    /// What `poly` is for the given values, read as signed, when every loop is in the given iteration.
    pub fn evaluate(
        &self,
        poly: &Poly,
        value_of: &impl Fn(ValueId, Interval) -> i128,
        iteration: i128,
    ) -> Option<i128> {
        let of = |poly| self.evaluate(poly, value_of, iteration);
        let factor = |factor: Factor| match factor {
            Factor::Iteration { order, .. } => {
                (0..i128::from(order)).try_fold(1i128, |c, k| Some(c.checked_mul(iteration - k)? / (k + 1)))
            }
            Factor::Atom(atom) => match self.atom(atom) {
                Atom::Value(value) => Some(value_of(*value, self.atoms[atom].range)),
                Atom::Wrap(sign, bits, inner) => Some(Interval::of(*sign, *bits).wrap(of(inner)?)),
                Atom::Quotient(dividend, divisor) => of(dividend)?.checked_div_euclid(of(divisor)?),
                Atom::Extreme(Extreme::Min, _, [a, b]) => Some(of(a)?.min(of(b)?)),
                Atom::Extreme(Extreme::Max, _, [a, b]) => Some(of(a)?.max(of(b)?)),
            },
        };
        let term = |term: &Term| {
            term.factors.iter().try_fold(term.coefficient, |product, &it| product.checked_mul(factor(it)?))
        };
        let sum = poly.terms().iter().try_fold(poly.constant(), |sum, it| sum.checked_add(term(it)?))?;
        (sum.unsigned_abs() < 1 << 120).then_some(sum)
    }

    fn on_sample(&self, poly: &Poly, sample: u64) -> Option<i128> {
        let value_of = |value: ValueId, range: Interval| match self.function[value].ty.is_ptr() {
            true => (value.index() as i128 + 1) << (self.function[value].ty.bits() * 5 / 8),
            false => SIZES[fastrand::Rng::with_seed(sample << 32 | value.index() as u64).usize(..SIZES.len())]
                .clamp(range.lo, range.hi),
        };
        self.evaluate(poly, &value_of, 0)
    }

    /// Inputs that agree with the known facts, and on which no loop with an entry in `lasts` is needlessly short.
    pub fn samples(&self, lasts: &[Option<Poly>]) -> Samples {
        let reaches = |poly, least, sample| self.on_sample(poly, sample).is_some_and(|value| value >= least);
        let is_fit = |&sample: &u64| {
            lasts.iter().flatten().all(|last| reaches(last, self.range(last).hi.min(SHORT_LOOP + 1), sample))
                && self.facts.iter().all(|fact| reaches(fact, 0, sample))
        };
        Samples((0..SAMPLES).filter(is_fit).collect())
    }

    /// Whether `predicates` all hold on one of `samples`, or there is no sample to go by.
    pub fn is_plausible(&self, predicates: &[Predicate], samples: &Samples) -> bool {
        let slacks: Vec<Poly> = predicates.iter().map(|it| &it.high - &it.low).collect();
        let holds = |slack: &Poly, sample| self.on_sample(slack, sample).is_some_and(|slack| slack >= 0);
        samples.0.is_empty() || samples.0.iter().any(|&sample| slacks.iter().all(|slack| holds(slack, sample)))
    }
}
