//! Phis: recurrences, what is known of their wrapping, and the ranges of those that are no polynomial.

use super::poly::{Factor, factorial};
use super::values::{SIGNED, UNSIGNED};
use super::{Interval, Level, Poly, Scev, Sign, View};
use crate::ir::{Flags, Opcode, ValueId};

/// How many recurrences may each be the step of the next.
const MAX_ROUNDS: u32 = 4;

/// A header phi that is its start plus the sum of its steps.
#[derive(Clone, Debug)]
pub(super) struct Recurrence {
    start: ValueId,
    /// The sum of the steps so far, modulo the width.
    drift: Poly,
    /// That sum for the signed and for the unsigned view, where no step wraps.
    exact_drift: [Option<Poly>; 2],
}

/// `{start,+,step}`, where neither part changes in the loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Affine {
    /// The value in the first iteration.
    pub start: Poly,
    /// What each iteration adds.
    pub step: Poly,
}

impl Scev<'_> {
    /// `poly` as an affine recurrence of one loop. An invariant has the step 0.
    pub fn affine(&self, poly: &Poly, level: Level) -> Option<Affine> {
        let mut operands = poly.operands(level).into_iter();
        let affine = Affine { start: operands.next()?, step: operands.next().unwrap_or_default() };
        (operands.next().is_none() && self.level_of(&affine.start).max(self.level_of(&affine.step)) < level)
            .then_some(affine)
    }

    /// Whether `poly` depends on one loop only through its iteration, and on no loop further in.
    pub fn is_recurrence(&self, poly: &Poly, level: Level) -> bool {
        poly.factors().all(|factor| match factor {
            Factor::Atom(atom) => self.atoms[atom].level < level,
            Factor::Iteration { level: own, .. } => own <= level,
        })
    }

    /// Whether `value` is a recurrence of its own loop that never wraps when read with `sign`.
    pub fn never_wraps(&mut self, value: ValueId, sign: Sign) -> bool {
        let exact = self.view(value, View::Exact(sign));
        self.is_recurrence(&exact, self.level_of_value(value))
    }

    /// A polynomial congruent to what `value` is in the last iteration of its loop.
    pub fn value_at_exit(&mut self, value: ValueId) -> Option<Poly> {
        let level = Some(self.level_of_value(value)).filter(|&level| level > 0)?;
        let last = self.backedge_count(level).filter(|count| count.predicates.is_empty())?.value;
        let poly = Some(self.view(value, View::Residue)).filter(|poly| self.is_recurrence(poly, level))?;
        let (mut sum, mut falling) = (Poly::default(), Poly::from(1));
        for (operand, order) in poly.operands(level).iter().zip(0u8..) {
            // A product of consecutive integers that starts at or above 0 is never negative.
            if order > 1 && self.range(&falling).hi > Interval::of(Sign::Unsigned, 64).hi {
                return None;
            }
            sum = &sum + &operand.times(&self.quotient(&falling, &factorial(order).into()))?;
            falling = falling.times(&(last.clone() - order.into()))?;
        }
        Some(sum)
    }

    /// Finds the recurrences among the phis of a loop's header. One may be the step of another.
    pub(super) fn solve_phis(&mut self, level: Level) {
        let header = self.flow.loops[self.loop_at(level)].header;
        let mut unsolved = self.function.phis(header).to_vec();
        unsolved.retain(|&phi| Self::models(self.function[phi].ty));
        for _ in 0..MAX_ROUNDS {
            let solved: Vec<_> = unsolved.iter().filter_map(|&phi| Some((phi, self.solve(phi, level)?))).collect();
            if solved.is_empty() {
                break;
            }
            self.recurrences.extend(solved);
            self.views.clear();
            unsolved.retain(|phi| !self.recurrences.contains_key(phi));
        }
    }

    /// The start of a header phi, and its value in the next iteration.
    fn start_and_next(&self, phi: ValueId) -> Option<(ValueId, ValueId)> {
        let (inst, loops) = (&self.function[phi], &self.flow.loops);
        let owner = Some(&loops[loops.loop_of(inst.block?)?]).filter(|owner| Some(owner.header) == inst.block)?;
        Some((inst.incoming_from(owner.preheader?)?, inst.incoming_from(owner.latch?)?))
    }

    fn solve(&mut self, phi: ValueId, level: Level) -> Option<Recurrence> {
        let (start, next) = self.start_and_next(phi).filter(|&(_, next)| self.may_evolve(next))?;
        let bits = self.function[phi].ty.bits();
        let mut drift_in = |view| {
            let step = &self.view(next, view) - &self.view(phi, view);
            let step = if view == View::Residue { self.residue(&step, bits) } else { step };
            self.is_recurrence(&step, level).then(|| step.summed(level))?
        };
        if let Some(drift) = drift_in(View::Residue) {
            return Some(Recurrence { start, drift, exact_drift: [SIGNED, UNSIGNED].map(drift_in) });
        }
        // A phi may also trail another recurrence by one iteration.
        let (first, ahead) = (self.view(start, View::Residue), self.view(next, View::Residue));
        let ahead = self.affine(&ahead, level)?;
        let drift = ahead.step.summed(level)?;
        let trails = self.residue(&(&(&first + &ahead.step) - &ahead.start), bits).is_zero();
        trails.then_some(Recurrence { start, drift, exact_drift: [None, None] })
    }

    pub(super) fn phi_view(&mut self, phi: ValueId, view: View) -> Option<Poly> {
        let Some(recurrence) = self.recurrences.get(&phi).cloned() else { return self.merged_view(phi, view) };
        let View::Exact(sign) = view else { return Some(&self.view(recurrence.start, view) + &recurrence.drift) };
        if let Some(drift) = &recurrence.exact_drift[sign as usize] {
            return Some(&self.view(recurrence.start, view) + drift);
        }
        let congruent = match &recurrence.exact_drift[sign.other() as usize] {
            Some(_) => self.view(phi, View::Exact(sign.other())),
            None => &self.view(recurrence.start, view) + &recurrence.drift,
        };
        Some(self.congruent(congruent, self.function[phi].ty.bits(), view))
    }

    /// The view of a phi whose inputs, all from within its own loop of the nest, agree.
    fn merged_view(&mut self, phi: ValueId, view: View) -> Option<Poly> {
        let (inst, loops) = (&self.function[phi], &self.flow.loops);
        let level = Some(self.level_of_value(phi)).filter(|&level| level > 0)?;
        let (id, block) = (self.loop_at(level), inst.block?);
        let is_own = |&(from, _): &(_, ValueId)| loops.loop_of(from) == Some(id);
        if loops[id].irreducible || loops.loop_of(block) != Some(id) || !inst.incoming().all(|edge| is_own(&edge)) {
            return None;
        }
        let taken: Vec<_> = inst.incoming().filter(|&(from, _)| !self.never_takes(from, block)).collect();
        let first = self.view(taken.first()?.1, view);
        taken[1..].iter().all(|&(_, input)| self.view(input, view) == first).then_some(first)
    }

    /// The signed range of a header phi that is shifted, or moved one way without wrapping, in each iteration.
    pub(super) fn phi_range(&mut self, phi: ValueId) -> Option<Interval> {
        let (start, next) = self.start_and_next(phi)?;
        let step = Some(&self.function[next]).filter(|step| step.args.len() == 2 && step.args[0] == phi)?;
        let whole = Interval::of(Sign::Signed, step.ty.bits());
        let level = self.level_of_value(phi);
        let is_in_nest = level > 0 && self.function[phi].block == Some(self.flow.loops[self.loop_at(level)].header);
        let iterations = if is_in_nest { self.level(level).max_iteration } else { super::ITERATION_CEILING };
        let total_shift = self.shift_amount(step).map_or(64, |amount| (i128::from(amount) * iterations).min(64));
        match step.opcode()? {
            Opcode::LShr => {
                let start = self.range_of(start, Sign::Unsigned);
                Some(Interval::new(start.lo >> total_shift, start.hi))
            }
            Opcode::AShr => {
                let start = self.range_of(start, Sign::Signed);
                Some(start.hull(Interval::new(start.lo >> total_shift, start.hi >> total_shift)))
            }
            Opcode::Shl => Some(self.range_of(start, Sign::Signed) * Interval::new(1, 1 << total_shift)),
            Opcode::Add if step.flags.contains(Flags::NSW) => {
                let (by, start) = (self.function.as_int(step.args[1])?, self.range_of(start, Sign::Signed));
                Some(if by > 0 { Interval::new(start.lo, whole.hi) } else { Interval::new(whole.lo, start.hi) })
            }
            _ => None,
        }
    }

    /// How many iterations a value that is shifted right in each can stay above zero.
    pub(super) fn iterations_until_zero(&self, value: ValueId, level: Level) -> Option<i128> {
        let inst = &self.function[value];
        let phi = if inst.is_phi() { value } else { *inst.args.first()? };
        let (_, next) = self.start_and_next(phi).filter(|&(_, next)| value == phi || value == next)?;
        let step = &self.function[next];
        let is_own = self.function[phi].block == Some(self.flow.loops[self.loop_at(level)].header);
        if !is_own || step.opcode() != Some(Opcode::LShr) || step.args[0] != phi {
            return None;
        }
        Some(step.ty.bits().div_ceil(self.shift_amount(step).filter(|&amount| amount > 0)?).into())
    }
}
