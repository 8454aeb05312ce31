//! What the branches on the way to a loop prove, and which conditions that settles.

use super::poly::Factor;
use super::{Atom, Interval, Level, Poly, Scev, Sign, View};
use crate::ir::{BlockId, IntPredicate, Opcode, Terminator, Type, ValueId};

/// How far up the dominator tree to look, and how many comparisons to take from it.
const MAX_DOMINATORS: usize = 48;
const MAX_COMPARISONS: usize = 12;
/// How deep `and`, `or` and `not` are taken apart.
pub(super) const MAX_CONNECTIVES: u32 = 4;

/// `left predicate right`, on values that have views.
#[derive(Clone, Copy, Debug)]
pub(super) struct Comparison {
    pub predicate: IntPredicate,
    pub left: ValueId,
    pub right: ValueId,
}

/// What it takes for a condition to have a given value.
pub(super) enum Requirement {
    Compare(Comparison),
    /// Both of these conditions have that value.
    Both([ValueId; 2]),
    /// This condition has the opposite value.
    Not(ValueId),
    Other,
}

impl Comparison {
    /// The same comparison with the lesser operand on the left, and whether equality is excluded.
    pub fn ascending(self) -> Option<(ValueId, ValueId, bool)> {
        use IntPredicate::*;
        match self.predicate {
            Slt | Ult => Some((self.left, self.right, true)),
            Sle | Ule => Some((self.left, self.right, false)),
            Sgt | Ugt => Some((self.right, self.left, true)),
            Sge | Uge => Some((self.right, self.left, false)),
            Eq | Ne => None,
        }
    }
}

impl Scev<'_> {
    /// The value that an `i1` provably has in every iteration.
    pub fn settled(&mut self, condition: ValueId) -> Option<bool> {
        [true, false].into_iter().find(|&value| match self.requirement(condition, value) {
            Requirement::Compare(comparison) => self.always(comparison),
            _ => false,
        })
    }

    /// The same for a condition from outside the nest, which the way into the innermost loop may have tested.
    pub(super) fn settled_outside(&mut self, condition: ValueId) -> Option<bool> {
        (self.level_of_value(condition) == 0).then(|| self.settled(condition))?
    }

    /// Whether the nest never goes from one block to another, by a branch on such a condition in it or just before it.
    pub(super) fn never_takes(&mut self, from: BlockId, to: BlockId) -> bool {
        let (from, to) = match (self.function.successors(from), self.flow.cfg.predecessors(from)) {
            ([_], &[before]) => (before, from),
            _ => (from, to),
        };
        let Terminator::Branch { condition, targets, .. } = self.function[from].terminator else { return false };
        self.settled_outside(condition).is_some_and(|side| targets[usize::from(!side)] != to)
    }

    /// The value that an `i1` provably has whenever `block` of the innermost loop runs, by the branches before it.
    pub fn settled_at(&mut self, condition: ValueId, block: BlockId) -> Option<bool> {
        self.settled(condition).or_else(|| {
            [true, false].into_iter().find(|&value| {
                let Requirement::Compare(comparison) = self.requirement(condition, value) else { return false };
                let Some(slack) = self.slack(comparison) else { return false };
                self.dominating_conditions(block).into_iter().any(|known| {
                    let is_inside = self.level_of_value(known.left).max(self.level_of_value(known.right)) > 0;
                    is_inside && self.slack(known).is_some_and(|known| self.is_at_most(&known, &slack))
                })
            })
        })
    }

    fn always(&mut self, comparison: Comparison) -> bool {
        if let Some(slack) = self.slack(comparison) {
            return self.is_non_negative(&slack);
        }
        [Sign::Signed, Sign::Unsigned].into_iter().any(|sign| {
            let difference = self.difference(comparison.left, comparison.right, sign);
            match comparison.predicate {
                IntPredicate::Eq => difference.is_zero(),
                _ => self.is_non_negative(&(-&difference - 1)) || self.is_non_negative(&(difference - 1)),
            }
        })
    }

    /// A polynomial that is not negative exactly when an ordering holds.
    fn slack(&mut self, comparison: Comparison) -> Option<Poly> {
        let (low, high, strict) = comparison.ascending()?;
        Some(self.difference(high, low, Sign::of(comparison.predicate)) - i128::from(strict))
    }

    pub(super) fn difference(&mut self, a: ValueId, b: ValueId, sign: Sign) -> Poly {
        &self.view(a, View::Exact(sign)) - &self.view(b, View::Exact(sign))
    }

    pub(super) fn requirement(&self, condition: ValueId, value: bool) -> Requirement {
        let inst = &self.function[condition];
        let is = |arg: usize, value: bool| self.function.as_int(inst.args[arg]) == Some(-i128::from(value));
        match inst.opcode().filter(|_| inst.ty == Type::BOOL) {
            Some(Opcode::ICmp(predicate)) if Self::models(self.function[inst.args[0]].ty) => {
                let predicate = if value { predicate } else { predicate.inverse() };
                Requirement::Compare(Comparison { predicate, left: inst.args[0], right: inst.args[1] })
            }
            Some(Opcode::And) if value => Requirement::Both([inst.args[0], inst.args[1]]),
            Some(Opcode::Or) if !value => Requirement::Both([inst.args[0], inst.args[1]]),
            Some(Opcode::Select) if value && is(2, false) => Requirement::Both([inst.args[0], inst.args[1]]),
            Some(Opcode::Select) if !value && is(1, true) => Requirement::Both([inst.args[0], inst.args[2]]),
            Some(Opcode::Xor) if is(1, true) => Requirement::Not(inst.args[0]),
            _ => Requirement::Other,
        }
    }

    /// The comparisons that hold whenever `block` runs, outermost first.
    pub(super) fn dominating_conditions(&self, block: BlockId) -> Vec<Comparison> {
        let mut found = Vec::new();
        let dominators = std::iter::successors(Some(block), |&block| self.flow.dom.idom(block));
        for block in dominators.take(MAX_DOMINATORS) {
            if let [from] = *self.flow.cfg.predecessors(block)
                && let Terminator::Branch { condition, targets: [yes, no], .. } = self.function[from].terminator
                && yes != no
            {
                self.conjuncts(condition, block == yes, MAX_CONNECTIVES, &mut found);
            }
        }
        found.truncate(MAX_COMPARISONS);
        found.reverse();
        found
    }

    fn conjuncts(&self, condition: ValueId, value: bool, depth: u32, found: &mut Vec<Comparison>) {
        match self.requirement(condition, value) {
            Requirement::Compare(comparison) => found.push(comparison),
            Requirement::Both(parts) if depth > 0 => {
                parts.into_iter().for_each(|part| self.conjuncts(part, value, depth - 1, found));
            }
            Requirement::Not(inner) if depth > 0 => self.conjuncts(inner, !value, depth - 1, found),
            _ => {}
        }
    }

    /// Takes in the comparisons whose operands are defined in the loop at `level` and no deeper.
    pub(super) fn learn_conditions(&mut self, conditions: &[Comparison], level: Level) {
        let before = self.facts.len();
        // The first round narrows ranges, with which the operands fold further in the second.
        for _ in 0..2 {
            self.facts.truncate(before);
            for &comparison in conditions {
                if self.level_of_value(comparison.left).max(self.level_of_value(comparison.right)) == level {
                    self.learn_comparison(comparison);
                }
            }
            self.views.clear();
        }
    }

    fn learn_comparison(&mut self, comparison: Comparison) {
        if let Some(slack) = self.slack(comparison) {
            return self.learn(slack);
        }
        for sign in [Sign::Signed, Sign::Unsigned] {
            let difference = self.difference(comparison.left, comparison.right, sign);
            for side in [-&difference, difference] {
                match comparison.predicate {
                    IntPredicate::Eq => self.learn(side),
                    _ if self.is_non_negative(&side) => self.learn(side - 1),
                    _ => {}
                }
            }
        }
    }

    /// Takes in that `fact` is not negative.
    fn learn(&mut self, fact: Poly) {
        let [term] = fact.terms() else { return self.facts.push(fact) };
        let [Factor::Atom(atom)] = term.factors[..] else { return self.facts.push(fact) };
        let bound = fact.constant().div_euclid(term.coefficient.abs());
        let side = match term.coefficient > 0 {
            true => Interval::new(-bound, Interval::ALL.hi),
            false => Interval::new(Interval::ALL.lo, bound),
        };
        let range = self.atoms[atom].range.meet(side);
        self.atoms[atom].range = range;
        match self.atom(atom).clone() {
            // Bits that read as a small number read as the same number with either sign.
            Atom::Wrap(Sign::Unsigned, bits, inner)
                if Interval::of(Sign::Signed, bits).contains(range.hull(self.range(&inner))) =>
            {
                self.learn(inner.clone() - range.lo);
                self.learn(-&inner + range.hi);
            }
            Atom::Quotient(dividend, divisor) => {
                if let Some(least) = divisor.scaled(range.lo).filter(|_| range.lo > 0) {
                    self.learn(&dividend - &least);
                }
            }
            _ => {}
        }
    }
}
