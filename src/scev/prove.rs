//! Ranges of polynomials, and proofs of inequalities from ranges, trip counts and dominating conditions.

use super::poly::{Factor, Term, factorial};
use super::{Atom, Extreme, Interval, Poly, Scev, Sign};

/// How many rewritings one proof may try, and how many may follow one another.
const FUEL: u32 = 40;
const DEPTH: u32 = 5;

impl Scev<'_> {
    /// Bounds on `poly` anywhere in the innermost loop.
    pub fn range(&self, poly: &Poly) -> Interval {
        Self::range_by(poly, |factor| self.factor_range(factor))
    }

    pub(super) fn range_by(poly: &Poly, range_of: impl Fn(Factor) -> Interval) -> Interval {
        let of_term = |term: &Term| {
            term.factors.iter().fold(Interval::point(term.coefficient), |product, &factor| product * range_of(factor))
        };
        poly.terms().iter().fold(Interval::point(poly.constant()), |sum, term| sum + of_term(term))
    }

    pub(super) fn factor_range(&self, factor: Factor) -> Interval {
        match factor {
            Factor::Atom(atom) => self.atoms[atom].range,
            Factor::Iteration { level, order } => {
                let last = self.level(level).max_iteration;
                let falling =
                    (0..i128::from(order)).try_fold(1i128, |product, k| product.checked_mul((last - k).max(0)));
                Interval::new(0, falling.map_or(i128::MAX, |product| product / factorial(order)))
            }
        }
    }

    /// Whether every variable of `poly` fits in about half of `bits` bits.
    pub fn has_narrow_variables(&self, poly: &Poly, bits: u32) -> bool {
        poly.factors().all(|factor| Interval::of(Sign::Signed, bits / 2 + 2).contains(self.factor_range(factor)))
    }

    /// Whether `poly` provably stays within `bounds`.
    pub fn is_within(&self, poly: &Poly, bounds: Interval) -> bool {
        let range = self.range(poly);
        (range.lo >= bounds.lo || self.is_non_negative(&(poly.clone() - bounds.lo)))
            && (range.hi <= bounds.hi || self.is_non_negative(&(-poly + bounds.hi)))
    }

    /// Whether `low <= high` provably holds.
    pub fn is_at_most(&self, low: &Poly, high: &Poly) -> bool {
        self.is_non_negative(&(high - low))
    }

    /// Whether `poly >= 0` provably holds.
    pub fn is_non_negative(&self, poly: &Poly) -> bool {
        Proof { scev: self, fuel: FUEL }.holds(poly, DEPTH)
    }
}

/// A bounded search that replaces one variable at a time by a bound on it.
struct Proof<'a> {
    scev: &'a Scev<'a>,
    fuel: u32,
}

impl Proof<'_> {
    fn holds(&mut self, goal: &Poly, depth: u32) -> bool {
        let range = self.scev.range(goal);
        if range.lo >= 0 || range.hi < 0 || depth == 0 || self.fuel == 0 {
            return range.lo >= 0;
        }
        self.fuel -= 1;
        let content = goal.content();
        let tightened = (content > 1).then(|| goal.map_coefficients(|coefficient| coefficient.div_euclid(content)));
        let goal = tightened.as_ref().unwrap_or(goal);
        self.at_ends_of_loop(goal, depth - 1)
            || goal.terms().iter().any(|term| self.by_definition(goal, term, depth - 1))
            || self.scev.facts.iter().any(|fact| self.by_fact(goal, fact, depth - 1))
    }

    /// An expression that is monotonic in a loop is least in its first or its last iteration.
    fn at_ends_of_loop(&mut self, goal: &Poly, depth: u32) -> bool {
        let Some(level) = goal.innermost_iteration() else { return false };
        let [start, step] = &goal.operands(level)[..] else { return false };
        if !self.holds(start, depth) {
            return false;
        }
        let at_limit = |limit| step.times(limit).map(|moved| start + &moved);
        let limits = &self.scev.level(level).limits;
        self.holds(step, depth) || limits.iter().filter_map(at_limit).any(|last| self.holds(&last, depth))
    }

    fn by_definition(&mut self, goal: &Poly, term: &Term, depth: u32) -> bool {
        let [factor @ Factor::Atom(atom)] = term.factors[..] else { return false };
        let alone = Poly::from(factor);
        let with = |operand: &Poly| (operand - &alone).scaled(term.coefficient).map(|change| goal + &change);
        match self.scev.atom(atom) {
            Atom::Extreme(which, _, operands) => {
                let holds_with = |operand| with(operand).is_some_and(|goal| self.holds(&goal, depth));
                match (*which == Extreme::Max) == (term.coefficient > 0) {
                    true => operands.iter().any(holds_with),
                    false => operands.iter().all(holds_with),
                }
            }
            Atom::Quotient(dividend, divisor) => {
                let Some(divisor) = divisor.as_constant() else {
                    return self.by_fact(goal, &(dividend - &alone), depth);
                };
                let Some(remainder) = alone.scaled(divisor).map(|whole| dividend - &whole) else { return false };
                self.by_fact(goal, &remainder, depth) || self.by_fact(goal, &(-&remainder + (divisor - 1)), depth)
            }
            // Wrapping never raises an integer that is not negative, nor lowers one that is not too large.
            Atom::Wrap(Sign::Unsigned, bits, inner) => {
                let range = self.scev.range(inner);
                let is_bound = if term.coefficient < 0 { range.lo >= 0 } else { range.hi < 1 << bits };
                is_bound && with(inner).is_some_and(|goal| self.holds(&goal, depth))
            }
            Atom::Wrap(Sign::Signed, ..) | Atom::Value(_) => false,
        }
    }

    /// Subtracts the multiple of `fact`, which is not negative, that cancels a term.
    fn by_fact(&mut self, goal: &Poly, fact: &Poly, depth: u32) -> bool {
        let shared = fact.terms().iter().map(|term| (term.coefficient, goal.coefficient(&term.factors)));
        let Some((in_fact, in_goal)) = shared.rev().find(|(a, b)| a.signum() == b.signum()) else { return false };
        let (Some(scaled), Some(fact)) = (goal.scaled(in_fact.abs()), fact.scaled(in_goal.abs())) else { return false };
        // The goal is whole, so a multiple of it need only be shown to exceed minus that multiple.
        self.holds(&(&scaled - &fact + (in_fact.abs() - 1)), depth)
    }
}
