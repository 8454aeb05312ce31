//! From instructions to polynomials.

use super::{Atom, Extreme, Interval, Poly, Scev, Sign};
use crate::ir::{Flags, Inst, IntPredicate, Opcode, Type, ValueId};

/// Operands further than this from the value asked for are opaque, which bounds the stack and the work. A step counts
/// for more through an invariant, and for most through data, whose long computations are of no interest.
const MAX_NESTING: u32 = 128;
const INVARIANT_STEP: u32 = 6;
const DATA_STEP: u32 = 24;

/// How a polynomial relates to a machine value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// It is congruent to the value modulo `2^width`.
    Residue,
    /// It equals the value read with this sign.
    Exact(Sign),
}

pub(super) const SIGNED: View = View::Exact(Sign::Signed);
pub(super) const UNSIGNED: View = View::Exact(Sign::Unsigned);

impl Sign {
    /// How a comparison reads its operands. Equality may read them either way.
    pub(super) fn of(predicate: IntPredicate) -> Sign {
        if predicate.is_signed() { Sign::Signed } else { Sign::Unsigned }
    }

    pub(super) fn other(self) -> Sign {
        if self == Sign::Signed { Sign::Unsigned } else { Sign::Signed }
    }
}

impl Scev<'_> {
    /// Whether values of this type have views.
    pub fn models(ty: Type) -> bool {
        (ty.is_int() || ty.is_ptr()) && !ty.is_vector() && ty.bits() <= 64
    }

    /// Whether `value` is invariant or is made from phis and invariants alone, by ops that recurrences survive.
    pub fn may_evolve(&self, value: ValueId) -> bool {
        self.evolving.contains(&value) || self.level_of_value(value) == 0
    }

    pub(super) fn find_evolving(&mut self) {
        use Opcode::*;
        let (function, loops) = (self.function, &self.flow.loops);
        for &block in self.levels.first().map_or(&[][..], |outermost| loops.blocks(outermost.id)) {
            let is_header = self.levels.iter().any(|level| loops[level.id].header == block);
            for &value in &function[block].insts {
                let inst = &function[value];
                let keeps_form = match inst.opcode() {
                    Some(Add | Sub | Mul | Shl | PtrAdd | Or | And | Trunc | ZExt | SExt | Bitcast) => true,
                    Some(AShr) => function[inst.args[0]].opcode() == Some(Shl),
                    _ => inst.is_phi(),
                };
                // What an outer loop computes is invariant in the loops inside it.
                let is_outer = self.level_of_value(value) < self.depth();
                if is_outer
                    || keeps_form && (is_header && inst.is_phi() || inst.args.iter().all(|&arg| self.may_evolve(arg)))
                {
                    self.evolving.insert(value);
                }
            }
        }
    }

    /// A view of `value`, whose type must be one that [`Scev::models`].
    pub fn view(&mut self, value: ValueId, view: View) -> Poly {
        if let Some(constant) = self.function.as_int(value) {
            return if view == UNSIGNED { self.function[value].ty.wrap(constant as u128) as i128 } else { constant }
                .into();
        }
        if let Some(known) = self.views.get(&(value, view)) {
            return known.clone();
        }
        let step = match self.level_of_value(value) {
            0 => INVARIANT_STEP,
            _ if self.evolving.contains(&value) => 1,
            _ => DATA_STEP,
        };
        self.nesting += step;
        let derived = if self.nesting <= MAX_NESTING { self.derive(value, view) } else { None };
        let poly = derived.filter(Poly::is_modest).unwrap_or_else(|| self.opaque(value, view));
        self.nesting -= step;
        self.views.insert((value, view), poly.clone());
        poly
    }

    /// Bounds on `value` read with `sign`.
    pub fn range_of(&mut self, value: ValueId, sign: Sign) -> Interval {
        let poly = self.view(value, View::Exact(sign));
        Interval::of(sign, self.function[value].ty.bits()).meet(self.range(&poly))
    }

    pub(super) fn opaque(&mut self, value: ValueId, view: View) -> Poly {
        let bits = self.function[value].ty.bits();
        let whole = Interval::of(Sign::Signed, bits);
        let known = if self.nesting <= MAX_NESTING { self.opaque_range(value) } else { None };
        let range = known.filter(|&range| whole.contains(range)).unwrap_or(whole);
        let atom = self.intern(Atom::Value(value), range, self.level_of_value(value));
        if view == UNSIGNED { self.wrap(Sign::Unsigned, bits, &atom) } else { atom }
    }

    /// The `view` of a value of `bits` bits that is congruent to `poly`.
    pub(super) fn congruent(&mut self, poly: Poly, bits: u32, view: View) -> Poly {
        match view {
            View::Residue => poly,
            View::Exact(sign) => self.wrap(sign, bits, &poly),
        }
    }

    /// The `view` of a value of `bits` bits that is `poly` when read with `sign`.
    fn exactly(&mut self, poly: Poly, sign: Sign, bits: u32, view: View) -> Poly {
        if view == View::Exact(sign) { poly } else { self.congruent(poly, bits, view) }
    }

    fn derive(&mut self, value: ValueId, view: View) -> Option<Poly> {
        let inst = &self.function[value];
        if inst.is_phi() {
            return self.phi_view(value, view);
        }
        let opcode = inst.opcode().filter(|_| inst.args.iter().all(|&arg| Self::models(self.function[arg].ty)))?;
        let (bits, first) = (inst.ty.bits(), inst.args[0]);
        match opcode {
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl | Opcode::PtrAdd => self.ring_view(value, view),
            Opcode::Or if inst.flags.contains(Flags::DISJOINT) => self.ring_view(value, view),
            Opcode::Bitcast => Some(self.view(first, view)),
            Opcode::Select if let Some(side) = self.settled_outside(first) => {
                Some(self.view(inst.args[2 - usize::from(side)], view))
            }
            Opcode::Trunc => {
                let whole = self.view(first, view);
                Some(if view == View::Residue { whole.reduced(bits) } else { self.congruent(whole, bits, view) })
            }
            Opcode::ZExt if !inst.flags.contains(Flags::NON_NEGATIVE) => Some(self.view(first, UNSIGNED)),
            Opcode::ZExt => Some(self.view(first, SIGNED)),
            _ => {
                let (poly, sign) = self.exact_result(inst, opcode)?;
                Some(self.exactly(poly, sign, bits, view))
            }
        }
    }

    /// Sums and products, which commute with wrapping.
    fn ring_view(&mut self, value: ValueId, view: View) -> Option<Poly> {
        let inst = &self.function[value];
        let (opcode, bits) = (inst.opcode()?, inst.ty.bits());
        let promises = |sign| match sign {
            Sign::Signed => opcode != Opcode::PtrAdd && inst.flags.intersects(Flags::NSW | Flags::DISJOINT),
            Sign::Unsigned => inst.flags.intersects(Flags::NUW | Flags::DISJOINT | Flags::INBOUNDS),
        };
        let promised = matches!(view, View::Exact(sign) if promises(sign));
        if let View::Exact(sign) = view
            && !promised
            && promises(sign.other())
        {
            let exact = self.view(value, View::Exact(sign.other()));
            return Some(self.wrap(sign, bits, &exact));
        }
        let is_offset =
            inst.flags.contains(Flags::INBOUNDS) || !promised && self.function.as_int(inst.args[1]).is_some();
        let a = self.view(inst.args[0], view);
        let b = self.view(inst.args[1], if is_offset && view == UNSIGNED { SIGNED } else { view });
        let result = match opcode {
            Opcode::Sub => &a - &b,
            Opcode::Mul => a.times(&b)?,
            Opcode::Shl => a.scaled(1 << self.shift_amount(inst)?)?,
            _ => &a + &b,
        };
        Some(match view {
            View::Residue => result.reduced(bits),
            View::Exact(_) if promised => result,
            View::Exact(sign) => self.wrap(sign, bits, &result),
        })
    }

    /// The result of an op that does not commute with wrapping, and the sign with which it is exact.
    fn exact_result(&mut self, inst: &Inst, opcode: Opcode) -> Option<(Poly, Sign)> {
        let first = inst.args[0];
        let constant = inst.args.get(1).and_then(|&arg| self.function.as_int(arg));
        let mut extreme = |which, sign, a, b| {
            let (a, b) = (self.view(a, View::Exact(sign)), self.view(b, View::Exact(sign)));
            Some((self.extreme(which, sign, &a, &b), sign))
        };
        match opcode {
            Opcode::SMin => extreme(Extreme::Min, Sign::Signed, first, inst.args[1]),
            Opcode::SMax => extreme(Extreme::Max, Sign::Signed, first, inst.args[1]),
            Opcode::UMin => extreme(Extreme::Min, Sign::Unsigned, first, inst.args[1]),
            Opcode::UMax => extreme(Extreme::Max, Sign::Unsigned, first, inst.args[1]),
            Opcode::SExt => Some((self.view(first, SIGNED), Sign::Signed)),
            Opcode::Select => self.select_as_extreme(inst),
            Opcode::Xor if constant == Some(-1) => Some((-&self.view(first, SIGNED) - 1, Sign::Signed)),
            Opcode::And => Some((self.masked(first, inst.ty.wrap(constant? as u128) as i128)?, Sign::Unsigned)),
            Opcode::LShr => Some((self.divided(first, 1 << self.shift_amount(inst)?), Sign::Unsigned)),
            Opcode::UDiv => Some((self.divided(first, constant.filter(|&divisor| divisor > 0)?), Sign::Unsigned)),
            Opcode::AShr => Some((self.divided_signed(first, 1 << self.shift_amount(inst)?)?, Sign::Signed)),
            Opcode::SDiv => {
                let divisor = constant.filter(|&divisor| divisor > 0)?;
                (self.range_of(first, Sign::Signed).lo >= 0).then(|| (self.divided(first, divisor), Sign::Signed))
            }
            _ => None,
        }
    }

    pub(super) fn shift_amount(&self, inst: &Inst) -> Option<u32> {
        u32::try_from(self.function.as_int(inst.args[1])?).ok().filter(|&amount| amount < inst.ty.bits())
    }

    fn divided(&mut self, value: ValueId, divisor: i128) -> Poly {
        let dividend = self.view(value, UNSIGNED);
        self.quotient(&dividend, &divisor.into())
    }

    /// The quotient rounded down, where the variables divide evenly or the dividend is not negative.
    fn divided_signed(&mut self, value: ValueId, divisor: i128) -> Option<Poly> {
        let dividend = self.view(value, SIGNED);
        (dividend.content() % divisor == 0 || self.is_non_negative(&dividend))
            .then(|| self.quotient(&dividend, &divisor.into()))
    }

    /// `value & mask` for a mask of one run of ones.
    fn masked(&mut self, value: ValueId, mask: i128) -> Option<Poly> {
        let (low, ones) = (mask.trailing_zeros(), mask.count_ones());
        if mask == 0 || mask >> low != (1 << ones) - 1 {
            return None;
        }
        let whole = self.view(value, UNSIGNED);
        let kept = self.wrap(Sign::Unsigned, low + ones, &whole);
        self.quotient(&kept, &(1 << low).into()).scaled(1 << low)
    }

    fn select_as_extreme(&mut self, inst: &Inst) -> Option<(Poly, Sign)> {
        let compare = &self.function[inst.args[0]];
        let Some(Opcode::ICmp(predicate)) = compare.opcode() else { return None };
        let predicate = match (&compare.args[..], &inst.args[1..]) {
            (compared, arms) if compared == arms => predicate,
            ([a, b], [c, d]) if (a, b) == (d, c) => predicate.swapped(),
            _ => return None,
        };
        let which = match predicate {
            IntPredicate::Slt | IntPredicate::Sle | IntPredicate::Ult | IntPredicate::Ule => Extreme::Min,
            IntPredicate::Sgt | IntPredicate::Sge | IntPredicate::Ugt | IntPredicate::Uge => Extreme::Max,
            IntPredicate::Eq | IntPredicate::Ne => return None,
        };
        let sign = Sign::of(predicate);
        let (a, b) = (self.view(inst.args[1], View::Exact(sign)), self.view(inst.args[2], View::Exact(sign)));
        Some((self.extreme(which, sign, &a, &b), sign))
    }

    /// Bounds on a value that is no polynomial, read as signed. They count only if they fit its type.
    fn opaque_range(&mut self, value: ValueId) -> Option<Interval> {
        let inst = &self.function[value];
        if inst.is_phi() {
            return self.phi_range(value);
        }
        let opcode = inst.opcode().filter(|_| inst.args.iter().all(|&arg| Self::models(self.function[arg].ty)))?;
        let amount = if inst.args.len() == 2 { self.shift_amount(inst) } else { None };
        let mut of = |arg: usize, sign| self.range_of(inst.args[arg], sign);
        let up_to = |hi: i128| Interval::new(0, hi.max(0));
        Some(match opcode {
            Opcode::And => up_to(of(0, Sign::Unsigned).hi.min(of(1, Sign::Unsigned).hi)),
            Opcode::Or | Opcode::Xor => {
                let largest = of(0, Sign::Unsigned).hi.max(of(1, Sign::Unsigned).hi);
                up_to((largest as u128 + 1).next_power_of_two() as i128 - 1)
            }
            Opcode::LShr | Opcode::UDiv | Opcode::USubSat => up_to(of(0, Sign::Unsigned).hi),
            Opcode::URem => up_to(of(1, Sign::Unsigned).hi - 1),
            Opcode::SRem => {
                let (dividend, divisor) = (of(0, Sign::Signed), of(1, Sign::Signed));
                let limit = (divisor.hi.max(-divisor.lo) - 1).max(0);
                Interval::new(dividend.lo.clamp(-limit, 0), dividend.hi.clamp(0, limit))
            }
            Opcode::AShr => match (of(0, Sign::Signed), amount) {
                (range, Some(amount)) => Interval::new(range.lo >> amount, range.hi >> amount),
                (range, None) => range.hull(Interval::point(0)),
            },
            Opcode::Select => of(1, Sign::Signed).hull(of(2, Sign::Signed)),
            Opcode::Clz | Opcode::Ctz | Opcode::Popcount => up_to(inst.ty.bits().into()),
            _ => return None,
        })
    }
}
