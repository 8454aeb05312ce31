//! The expressions that are not polynomials, uniqued, and the folding that avoids them where it can.

use super::poly::{AtomId, Factor, Level, Term};
use super::{Interval, Poly, Scev, Sign};
use crate::ir::ValueId;

/// An integer that polynomials treat as a variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// A value of the function, read as signed.
    Value(ValueId),
    /// The low bits of an integer, read with a sign: a truncation and then an extension.
    Wrap(Sign, u32, Poly),
    /// The quotient, rounded down. Both operands fit in 64 unsigned bits, and the divisor is not 0.
    Quotient(Poly, Poly),
    /// The lesser or greater operand. Both fit in 64 bits of this sign.
    Extreme(Extreme, Sign, [Poly; 2]),
}

/// Which of two integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    /// The lesser.
    Min,
    /// The greater.
    Max,
}

/// An atom with what is known of it.
#[derive(Clone, Debug)]
pub(super) struct AtomInfo {
    pub atom: Atom,
    pub range: Interval,
    /// The innermost loop in which it may change.
    pub level: Level,
}

impl Scev<'_> {
    /// What an atom stands for.
    pub fn atom(&self, id: AtomId) -> &Atom {
        &self.atoms[id].atom
    }

    /// The innermost loop in which `poly` may change; 0 if it changes in none.
    pub fn level_of(&self, poly: &Poly) -> Level {
        let level = |factor| match factor {
            Factor::Atom(atom) => self.atoms[atom].level,
            Factor::Iteration { level, .. } => level,
        };
        poly.factors().map(level).max().unwrap_or(0)
    }

    pub(super) fn intern(&mut self, atom: Atom, range: Interval, level: Level) -> Poly {
        let atoms = &mut self.atoms;
        let id = *self.atom_ids.entry(atom).or_insert_with_key(|atom| {
            let info = AtomInfo { atom: atom.clone(), range, level };
            atoms.push(info)
        });
        self.atoms[id].range = self.atoms[id].range.meet(range);
        Factor::Atom(id).into()
    }

    /// The simplest polynomial that is congruent to `poly` modulo `2^bits`.
    pub fn residue(&self, poly: &Poly, bits: u32) -> Poly {
        let reduced = poly.reduced(bits);
        let unwrapped = |factor, needed: u32| match factor {
            Factor::Atom(id) => match self.atom(id) {
                Atom::Wrap(_, kept, inner) if *kept >= needed => Some(self.residue(inner, needed)),
                _ => None,
            },
            Factor::Iteration { .. } => None,
        };
        if !reduced.factors().any(|f| matches!(f, Factor::Atom(id) if matches!(self.atom(id), Atom::Wrap(..)))) {
            return reduced;
        }
        let simplified = |term: &Term| {
            let alone = Poly::collect(0, vec![term.clone()]);
            let needed = bits - term.coefficient.trailing_zeros();
            alone.substitute(|factor| unwrapped(factor, needed)).unwrap_or(alone)
        };
        let sum = reduced.terms().iter().fold(Poly::from(reduced.constant()), |sum, term| &sum + &simplified(term));
        sum.reduced(bits)
    }

    /// The low `bits` bits of `poly`, read with `sign`. It is `poly` itself where that provably fits.
    pub fn wrap(&mut self, sign: Sign, bits: u32, poly: &Poly) -> Poly {
        let bounds = Interval::of(sign, bits);
        if let Some(constant) = poly.as_constant() {
            return bounds.wrap(constant).into();
        }
        if let Some(fitting) = self.shifted_into(poly, bounds) {
            return fitting;
        }
        let residue = self.residue(poly, bits);
        if let Some(constant) = residue.as_constant() {
            return bounds.wrap(constant).into();
        }
        // Facts about a variable may be in terms of either reading of it.
        let reread = |factor: Factor| self.atom_ids.get(&Atom::Wrap(sign, bits, factor.into())).copied();
        let lifted = residue.substitute(|factor| reread(factor).map(|atom| Factor::Atom(atom).into()));
        let forms = [Some(&residue), lifted.as_ref().filter(|&lifted| *lifted != residue)].into_iter().flatten();
        if let Some(fitting) = forms.filter(|&form| form != poly).find_map(|form| self.shifted_into(form, bounds)) {
            return fitting;
        }
        // Low bits that no variable reaches stay outside, where they show alignment.
        let fixed = residue.content().trailing_zeros();
        if fixed > 0 {
            let high = self.wrap(sign, bits - fixed, &residue.map_coefficients(|c| c >> fixed));
            if let Some(high) = high.scaled(1 << fixed) {
                return high + (residue.constant() & ((1 << fixed) - 1));
            }
        }
        let level = self.level_of(&residue);
        self.intern(Atom::Wrap(sign, bits, residue), bounds, level)
    }

    /// `poly` plus the multiple of the size of `bounds` that provably brings it within them.
    fn shifted_into(&self, poly: &Poly, bounds: Interval) -> Option<Poly> {
        let range = self.range(poly);
        let shift = match range.hi < bounds.lo || range.lo > bounds.hi {
            true => bounds.wrap(range.lo) - range.lo,
            false => 0,
        };
        Some(poly.clone() + shift).filter(|shifted| shifted.is_modest() && self.is_within(shifted, bounds))
    }

    /// `dividend / divisor`, rounded down. Both must fit in 64 unsigned bits, and the divisor must not be 0.
    pub fn quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Poly {
        if let Some(divisor) = divisor.as_constant().filter(|divisor| dividend.content() % divisor == 0) {
            return dividend.map_coefficients(|coefficient| coefficient.div_euclid(divisor));
        }
        let word = Interval::of(Sign::Unsigned, 64);
        let (above, below) = (word.meet(self.range(dividend)), word.meet(self.range(divisor)));
        let range = Interval::new(above.lo / below.hi.max(1), above.hi / below.lo.max(1));
        if range.lo == range.hi {
            return range.lo.into();
        }
        let level = self.level_of(dividend).max(self.level_of(divisor));
        self.intern(Atom::Quotient(dividend.clone(), divisor.clone()), range, level)
    }

    /// The lesser or greater of two integers that both fit in 64 bits of `sign`.
    pub fn extreme(&mut self, which: Extreme, sign: Sign, a: &Poly, b: &Poly) -> Poly {
        for (low, high) in [(a, b), (b, a)] {
            if self.is_at_most(low, high) {
                return if which == Extreme::Min { low } else { high }.clone();
            }
        }
        let (first, second) = (self.range(a), self.range(b));
        let range = match which {
            Extreme::Min => Interval::new(first.lo.min(second.lo), first.hi.min(second.hi)),
            Extreme::Max => Interval::new(first.lo.max(second.lo), first.hi.max(second.hi)),
        };
        let sign = if Interval::of(Sign::Signed, 64).contains(first.hull(second)) { Sign::Signed } else { sign };
        let level = self.level_of(a).max(self.level_of(b));
        let operands = [a.min(b).clone(), a.max(b).clone()];
        self.intern(Atom::Extreme(which, sign, operands), range, level)
    }
}
