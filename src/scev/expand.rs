//! From polynomials back to instructions.

use rustc_hash::FxHashMap;

use super::poly::{AtomId, Factor, Term};
use super::predicate::strongest;
use super::{Atom, Extreme, Poly, Predicate, Scev, Sign};
use crate::ir::{IntPredicate, Opcode, Type, ValueId};

/// Somewhere to put instructions.
pub trait Emit {
    /// Names a result there.
    type Value: Copy;

    /// A value of the function.
    fn value(&mut self, value: ValueId) -> Self::Value;

    /// An integer constant, wrapped to `ty`.
    fn int(&mut self, ty: Type, value: i128) -> Self::Value;

    /// A wrapping operation with a result of type `ty`.
    fn apply(&mut self, opcode: Opcode, ty: Type, args: &[Self::Value]) -> Self::Value;

    /// An unsigned `i64` divided by a positive constant.
    fn divide(&mut self, dividend: Self::Value, divisor: i128) -> Self::Value {
        let (opcode, by) =
            if divisor.count_ones() == 1 { (Opcode::LShr, divisor.ilog2().into()) } else { (Opcode::UDiv, divisor) };
        let by = self.int(Type::I64, by);
        self.apply(opcode, Type::I64, &[dividend, by])
    }
}

/// Emits code for polynomials that change in no loop of the nest. The code cannot trap.
pub struct Expander<'a, E: Emit> {
    scev: &'a Scev<'a>,
    out: &'a mut E,
    atoms: FxHashMap<AtomId, E::Value>,
}

impl<'a, E: Emit> Expander<'a, E> {
    /// An expander that writes to `out`.
    pub fn new(scev: &'a Scev<'a>, out: &'a mut E) -> Self {
        Expander { scev, out, atoms: FxHashMap::default() }
    }

    /// `poly` wrapped to an integer or pointer type.
    pub fn expand(&mut self, poly: &Poly, ty: Type) -> E::Value {
        let poly = self.scev.residue(poly, ty.bits());
        let offset_type = Type::int(ty.bits());
        if !ty.is_ptr() {
            return self.sum(&poly, ty);
        }
        // An address is kept as an offset from the pointer that it came from, where there is one.
        let Some((factor, base)) = self.scev.base_pointer(&poly) else {
            let address = self.sum(&poly, offset_type);
            return self.out.apply(Opcode::Bitcast, ty, &[address]);
        };
        let (base, offset) = (self.out.value(base), &poly - &factor.into());
        if offset.is_zero() {
            return base;
        }
        let offset = self.sum(&offset, offset_type);
        self.out.apply(Opcode::PtrAdd, ty, &[base, offset])
    }

    /// The `i1` that holds when all of `predicates` do; `None` if there are none.
    pub fn all(&mut self, predicates: &[Predicate]) -> Option<E::Value> {
        strongest(predicates).into_iter().fold(None, |all, predicate| {
            let sides = [&predicate.low, &predicate.high].map(|side| self.expand(side, Type::I64));
            let at_most = if predicate.sign == Sign::Signed { IntPredicate::Sle } else { IntPredicate::Ule };
            let holds = self.out.apply(Opcode::ICmp(at_most), Type::BOOL, &sides);
            Some(all.map_or(holds, |all| self.out.apply(Opcode::And, Type::BOOL, &[all, holds])))
        })
    }

    fn sum(&mut self, poly: &Poly, ty: Type) -> E::Value {
        let mut terms: Vec<&Term> = poly.terms().iter().collect();
        terms.sort_by_key(|term| term.coefficient < 0);
        let starts_with_constant = terms.first().is_none_or(|term| term.coefficient < 0);
        let mut sum = starts_with_constant.then(|| self.out.int(ty, poly.constant()));
        for term in terms {
            let magnitude = self.magnitude(term, ty);
            let opcode = if term.coefficient < 0 { Opcode::Sub } else { Opcode::Add };
            sum = Some(sum.map_or(magnitude, |sum| self.out.apply(opcode, ty, &[sum, magnitude])));
        }
        let sum = sum.expect("a term or the constant comes first");
        if starts_with_constant || poly.constant() == 0 {
            sum
        } else {
            self.with_constant(Opcode::Add, ty, sum, poly.constant())
        }
    }

    fn magnitude(&mut self, term: &Term, ty: Type) -> E::Value {
        let first = self.factor(term.factors[0], ty);
        let product = term.factors[1..].iter().fold(first, |product, &factor| {
            let factor = self.factor(factor, ty);
            self.out.apply(Opcode::Mul, ty, &[product, factor])
        });
        match term.coefficient.unsigned_abs() {
            1 => product,
            scale if scale.is_power_of_two() => self.with_constant(Opcode::Shl, ty, product, scale.ilog2().into()),
            scale => self.with_constant(Opcode::Mul, ty, product, scale as i128),
        }
    }

    fn factor(&mut self, factor: Factor, ty: Type) -> E::Value {
        let Factor::Atom(atom) = factor else { unreachable!("only invariants are expanded") };
        if let Atom::Value(value) = *self.scev.atom(atom) {
            let (own, mut result) = (self.scev.function[value].ty, self.out.value(value));
            if own.is_ptr() {
                result = self.out.apply(Opcode::Bitcast, Type::int(own.bits()), &[result]);
            }
            return self.resize(result, own.bits(), ty, Sign::Signed);
        }
        let word = self.atoms.get(&atom).copied().unwrap_or_else(|| self.compound(atom));
        self.atoms.insert(atom, word);
        self.resize(word, 64, ty, Sign::Signed)
    }

    /// An atom other than a value, in 64 bits.
    fn compound(&mut self, atom: AtomId) -> E::Value {
        let word = Type::I64;
        match self.scev.atom(atom) {
            &Atom::Wrap(sign, bits @ (8 | 16 | 32 | 64), ref inner) => {
                let narrow = self.expand(inner, Type::int(bits));
                self.resize(narrow, bits, word, sign)
            }
            &Atom::Wrap(sign, bits, ref inner) => {
                let whole = self.expand(inner, word);
                if sign == Sign::Unsigned {
                    return self.with_constant(Opcode::And, word, whole, (1 << bits) - 1);
                }
                let raised = self.with_constant(Opcode::Shl, word, whole, (64 - bits).into());
                self.with_constant(Opcode::AShr, word, raised, (64 - bits).into())
            }
            Atom::Quotient(dividend, divisor) => {
                let dividend = self.expand(dividend, word);
                if let Some(divisor) = divisor.as_constant() {
                    return self.out.divide(dividend, divisor);
                }
                let divisor = self.expand(divisor, word);
                self.out.apply(Opcode::UDiv, word, &[dividend, divisor])
            }
            Atom::Extreme(which, sign, operands) => {
                let opcodes = [[Opcode::SMin, Opcode::UMin], [Opcode::SMax, Opcode::UMax]];
                let operands = operands.each_ref().map(|operand| self.expand(operand, word));
                self.out.apply(opcodes[usize::from(*which == Extreme::Max)][*sign as usize], word, &operands)
            }
            Atom::Value(_) => unreachable!("values are not compound"),
        }
    }

    fn resize(&mut self, value: E::Value, bits: u32, ty: Type, sign: Sign) -> E::Value {
        match (bits.cmp(&ty.bits()), sign) {
            (std::cmp::Ordering::Equal, _) => value,
            (std::cmp::Ordering::Greater, _) => self.out.apply(Opcode::Trunc, ty, &[value]),
            (_, Sign::Signed) => self.out.apply(Opcode::SExt, ty, &[value]),
            (_, Sign::Unsigned) => self.out.apply(Opcode::ZExt, ty, &[value]),
        }
    }

    fn with_constant(&mut self, opcode: Opcode, ty: Type, value: E::Value, constant: i128) -> E::Value {
        let constant = self.out.int(ty, constant);
        self.out.apply(opcode, ty, &[value, constant])
    }
}

impl Scev<'_> {
    /// The first pointer that `address` adds once, as a factor and as a value.
    pub fn base_pointer(&self, address: &Poly) -> Option<(Factor, ValueId)> {
        address.terms().iter().filter(|term| term.coefficient == 1).find_map(|term| match term.factors[..] {
            [factor @ Factor::Atom(atom)] => match *self.atom(atom) {
                Atom::Value(value) if self.function[value].ty.is_ptr() => Some((factor, value)),
                _ => None,
            },
            _ => None,
        })
    }
}
