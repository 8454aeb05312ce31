//! When loops end.

use super::facts::{Comparison, MAX_CONNECTIVES, Requirement};

use super::{Affine, Conditional, Extreme, Interval, Level, Poly, Predicate, Scev, Sign, View};
use crate::ir::{BlockId, IntPredicate, Terminator, ValueId};

/// A branch that may leave a loop.
#[derive(Clone, Debug)]
pub struct ExitBranch {
    /// The block that it ends.
    pub block: BlockId,
    /// The first iteration, counted from 0, in which it leaves if the loop is still running. It fits in 64
    /// unsigned bits. Only a branch that runs in every iteration has one.
    pub count: Option<Conditional<Poly>>,
}

impl Scev<'_> {
    /// The exits of a loop, that of the latch first.
    pub fn exits(&self, level: Level) -> &[ExitBranch] {
        &self.level(level).exits
    }

    /// Exactly how many times a loop goes round again: one less than its trip count.
    pub fn backedge_count(&mut self, level: Level) -> Option<Conditional<Poly>> {
        let counts: Option<Vec<_>> = self.exits(level).iter().map(|exit| exit.count.clone()).collect();
        counts?.into_iter().reduce(|a, b| self.earlier(a, b))
    }

    /// The most iterations that a loop can run, if there is a bound.
    pub fn max_trip_count(&self, level: Level) -> Option<u64> {
        let last = self.level(level).max_iteration;
        (last < super::ITERATION_CEILING).then(|| last as u64 + 1)
    }

    /// A constant that provably divides the trip count.
    pub fn trip_multiple(&mut self, level: Level) -> u64 {
        let count = self.backedge_count(level).filter(|count| count.predicates.is_empty());
        count.and_then(|count| u64::try_from((count.value + 1).divisor()).ok()).unwrap_or(1)
    }

    /// The lesser of two counts.
    pub fn earlier(&mut self, mut a: Conditional<Poly>, b: Conditional<Poly>) -> Conditional<Poly> {
        a.predicates.extend(b.predicates);
        Conditional { value: self.extreme(Extreme::Min, Sign::Unsigned, &a.value, &b.value), predicates: a.predicates }
    }

    pub(super) fn count_exits(&mut self, level: Level) {
        let (function, flow, id) = (self.function, self.flow, self.loop_at(level));
        let mut exits: Vec<BlockId> = flow.loops.exits(id, function).map(|(block, _)| block).collect();
        exits.sort_by_key(|&block| Some(block) != flow.loops[id].latch);
        for block in exits {
            let always_runs = flow.loops.loop_of(block) == Some(id)
                && flow.loops[id].latch.is_some_and(|latch| flow.dom.dominates(block, latch));
            let count = match function[block].terminator {
                Terminator::Branch { condition, targets, .. } if always_runs => {
                    self.count_while(condition, flow.loops.contains(id, targets[0]), level, MAX_CONNECTIVES)
                }
                _ => None,
            };
            self.levels[usize::from(level) - 1].exits.push(ExitBranch { block, count });
        }
    }

    /// Takes in that a loop does not go on past iteration `last`.
    fn limit(&mut self, level: Level, last: &Poly) {
        let most = self.range(last).hi.max(0);
        let info = &mut self.levels[usize::from(level) - 1];
        info.max_iteration = info.max_iteration.min(most);
        if last.as_constant().is_none() {
            info.limits.push(last.clone());
        }
        self.views.clear();
    }

    /// The first iteration in which `condition`, which must be `value` for the loop to go on, is not.
    fn count_while(&mut self, condition: ValueId, value: bool, level: Level, depth: u32) -> Option<Conditional<Poly>> {
        match self.requirement(condition, value) {
            Requirement::Compare(comparison) => {
                let count = match comparison.predicate {
                    IntPredicate::Eq => None,
                    IntPredicate::Ne => self.count_until_equal(comparison, level),
                    _ => self.count_while_ordered(comparison, level),
                };
                if let Some(count) = count.as_ref().filter(|count| count.predicates.is_empty()) {
                    self.limit(level, &count.value);
                }
                count
            }
            Requirement::Both(parts) if depth > 0 => {
                let [a, b] = parts.map(|part| self.count_while(part, value, level, depth - 1));
                Some(self.earlier(a?, b?))
            }
            Requirement::Not(inner) if depth > 0 => self.count_while(inner, !value, level, depth - 1),
            _ => None,
        }
    }

    /// Solves `step * n = -start` modulo a power of two.
    fn count_until_equal(&mut self, comparison: Comparison, level: Level) -> Option<Conditional<Poly>> {
        let Comparison { left, right, .. } = comparison;
        if self.function.as_int(right) == Some(0)
            && let Some(last) = self.iterations_until_zero(left, level)
        {
            self.limit(level, &last.into());
        }
        let (gap, bits) = self.gap_modulo(left, right, level)?;
        let step = gap.step.as_constant().filter(|&step| step != 0)?;
        let distance = self.wrap(Sign::Unsigned, bits, &gap.start.scaled(-step.signum())?);
        let (even, mut predicates) = (step.trailing_zeros(), Vec::new());
        if even > 0 {
            let misalignment = self.wrap(Sign::Unsigned, even, &distance);
            self.require(&misalignment, &0.into(), &mut predicates)?;
        }
        let strides = self.quotient(&distance, &(1 << even).into());
        let value = match step.abs() >> even {
            1 => strides,
            odd => self.wrap(Sign::Unsigned, bits - even, &strides.scaled(inverse(odd as u64, bits - even))?),
        };
        Some(Conditional { value, predicates })
    }

    /// `left - right` as a recurrence modulo `2^bits`, for a width at which congruent operands are equal.
    fn gap_modulo(&mut self, left: ValueId, right: ValueId, level: Level) -> Option<(Affine, u32)> {
        let gap = &self.view(left, View::Residue) - &self.view(right, View::Residue);
        let mut bits = self.function[left].ty.bits();
        if !self.is_recurrence(&self.residue(&gap, bits), level) {
            let both = self.range_of(left, Sign::Signed).hull(self.range_of(right, Sign::Signed));
            bits = (128 - (both.hi - both.lo).leading_zeros()).max(1);
        }
        Some((self.affine(&self.residue(&gap, bits), level)?, bits))
    }

    /// Counts while `low < high` or `low <= high`, where either side or both move towards the other.
    fn count_while_ordered(&mut self, comparison: Comparison, level: Level) -> Option<Conditional<Poly>> {
        let ((low, high, strict), sign) = (comparison.ascending()?, Sign::of(comparison.predicate));
        let (mut unwrapped, mut predicates) = (Vec::new(), Vec::new());
        let [low, high] = [low, high].map(|side| {
            let exact = self.view(side, View::Exact(sign));
            self.open_wraps(&exact, level, &mut unwrapped)
        });
        let (low, high) = (low?, high?);
        let speed = self.require_positive(&(&low.steps[0] - &high.steps[0]), &mut predicates)?;
        // The gap that is left to close, which a bound that includes its end makes one larger.
        let mut end = high.start.clone();
        if !strict {
            self.require(&end, &(Interval::of(sign, 64).hi - 1).into(), &mut predicates)?;
            end = end + 1;
        }
        let gap = &self.extreme(Extreme::Max, sign, &end, &low.start) - &low.start;
        let value = self.ceiling_quotient(&gap, &speed);
        for part in &unwrapped {
            // A side that starts short of a fixed bound stops less than one step beyond it.
            let overshoot = speed.clone() - i128::from(strict);
            if part.linear == low && high.steps[0].is_zero() {
                self.require(&high.start, &(-&overshoot + part.bounds().hi), &mut predicates)?;
            } else if part.linear == high && low.steps[0].is_zero() {
                self.require(&(overshoot + part.bounds().lo), &low.start, &mut predicates)?;
            } else {
                self.require_within(part, &[Some(value.clone())], &mut predicates)?;
            }
        }
        Some(Conditional { value, predicates })
    }

    /// A divisor that is never 0, and equals `speed` under the predicates.
    fn require_positive(&mut self, speed: &Poly, predicates: &mut Vec<Predicate>) -> Option<Poly> {
        self.require(&1.into(), speed, predicates)?;
        self.guarded_extreme(Extreme::Max, speed, &1.into(), predicates)
    }

    fn ceiling_quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Poly {
        let padded = dividend + divisor - 1;
        if divisor.as_constant() == Some(1) || self.range(&padded).hi <= Interval::of(Sign::Unsigned, 64).hi {
            return self.quotient(&padded, divisor);
        }
        let any = self.extreme(Extreme::Min, Sign::Unsigned, dividend, &1.into());
        &self.quotient(&(dividend - &any), divisor) + &any
    }
}

/// The inverse of an odd number modulo `2^bits`, by Newton's method.
fn inverse(odd: u64, bits: u32) -> i128 {
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
    Interval::of(Sign::Unsigned, bits).wrap(inverse.into())
}
