//! Local simplifications of one pure instruction. None changes a bit of a defined result.

use smallvec::SmallVec;

use crate::ir::Opcode::*;
use crate::ir::{Args, Datum, Flags, Function, IntPredicate, Op, Opcode, Type, ValueId};

/// What a rule makes of an instruction.
enum Folded {
    /// It equals a value that already exists.
    Value(ValueId),
    /// It equals this integer.
    Int(i128),
    /// It is better written so.
    Inst(Opcode, Args, Flags),
}

fn inst(opcode: Opcode, args: &[ValueId], flags: Flags) -> Option<Folded> {
    Some(Folded::Inst(opcode, args.into(), flags))
}

fn plain(opcode: Opcode, args: &[ValueId]) -> Option<Folded> {
    inst(opcode, args, Flags::empty())
}

/// The constant that `opcode` gives, if every operand is constant and it does not trap.
pub(crate) fn fold_constants(function: &mut Function, opcode: Opcode, ty: Type, args: &[ValueId]) -> Option<ValueId> {
    function.as_constant(*args.first()?)?;
    let data: SmallVec<[Datum; 3]> =
        args.iter().map(|&arg| function.as_constant(arg).cloned()).collect::<Option<_>>()?;
    if opcode.traps(ty, &data) {
        return None;
    }
    let datum = opcode.evaluate(ty, function[args[0]].ty, &data);
    Some(function.constant(ty, datum))
}

/// Improves `value` in place, or returns another value to use instead.
pub(super) fn fold(function: &mut Function, value: ValueId) -> Option<ValueId> {
    loop {
        let inst = &function[value];
        let (opcode, ty, flags) = (inst.opcode()?, inst.ty, inst.flags);
        let args = Args::from_slice(&inst.args);
        if let Some(constant) = fold_constants(function, opcode, ty, &args) {
            return Some(constant);
        }
        if flags.contains(Flags::FROZEN) || ty.is_vector() || function[args[0]].ty.is_vector() {
            return None;
        }
        let mut rules = Rules { function, ty, flags };
        let folded = match (opcode, &args[..]) {
            (Select, &[condition, a, b]) => {
                if let Some(positive) = rules.function.negated(condition) {
                    rules.function[value].odds = rules.function[value].odds.inverse();
                    plain(Select, &[positive, b, a])
                } else {
                    rules.select(condition, a, b)
                }
            }
            (ICmp(predicate), &[a, b]) => rules.compare(predicate, a, b),
            (_, &[a, b]) => rules.binary(opcode, a, b),
            (_, &[a]) => rules.conversion(opcode, a),
            _ => None,
        };
        match folded? {
            Folded::Value(other) => return Some(other),
            Folded::Int(constant) => return Some(function.int(ty, constant)),
            Folded::Inst(opcode, args, flags) => {
                let inst = &mut function[value];
                (inst.op, inst.args, inst.flags) = (Op::Pure(opcode), args, flags);
            }
        }
    }
}

/// The rules for a scalar instruction of type `ty`.
struct Rules<'a> {
    function: &'a mut Function,
    ty: Type,
    flags: Flags,
}

impl Rules<'_> {
    /// The opcode of `value`, with its first and last operand.
    fn parts(&self, value: ValueId) -> Option<(Opcode, ValueId, ValueId)> {
        let inst = Some(&self.function[value]).filter(|inst| !inst.flags.contains(Flags::FROZEN))?;
        Some((inst.opcode()?, inst.args[0], *inst.args.last()?))
    }

    fn binary(&mut self, opcode: Opcode, a: ValueId, b: ValueId) -> Option<Folded> {
        if opcode.is_commutative() && self.function.as_constant(a).is_some() {
            return inst(opcode, &[b, a], self.flags);
        }
        if let Some(constant) = self.function.as_int(b) {
            return self.with_constant(opcode, a, constant).or_else(|| self.reassociate(opcode, a, constant));
        }
        match opcode {
            Sub | Xor if a == b => Some(Folded::Int(0)),
            And | Or | SMin | SMax | UMin | UMax if a == b => Some(Folded::Value(a)),
            Or | Xor | Add => self.rotation(a, b).or_else(|| self.rotation(b, a)),
            FDiv => self.exact_reciprocal(b).and_then(|reciprocal| inst(FMul, &[a, reciprocal], self.flags)),
            _ => None,
        }
    }

    fn with_constant(&mut self, opcode: Opcode, a: ValueId, constant: i128) -> Option<Folded> {
        let (ty, flags) = (self.ty, self.flags);
        let unsigned = ty.wrap(constant as u128);
        let log = unsigned.trailing_zeros().into();
        match (opcode, constant) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr | PtrAdd, 0) | (And, -1) | (Mul | UDiv | SDiv, 1) => {
                Some(Folded::Value(a))
            }
            (Mul | And, 0) | (URem | SRem, 1) => Some(Folded::Int(0)),
            (Or, -1) => Some(Folded::Int(-1)),
            (Sub, _) if ty.signed(unsigned.wrapping_neg()) != constant => {
                inst(Add, &[a, self.function.int(ty, -constant)], flags & Flags::NSW)
            }
            (Mul, 2..) if unsigned.is_power_of_two() => inst(Shl, &[a, self.function.int(ty, log)], flags),
            (UDiv, _) if unsigned.is_power_of_two() => inst(LShr, &[a, self.function.int(ty, log)], flags),
            (SDiv, 2..) if unsigned.is_power_of_two() && flags.contains(Flags::EXACT) => {
                inst(AShr, &[a, self.function.int(ty, log)], flags)
            }
            (URem, _) if unsigned.is_power_of_two() => plain(And, &[a, self.function.int(ty, (unsigned - 1) as i128)]),
            (Xor, -1) if ty == Type::BOOL => match self.parts(a)? {
                (ICmp(predicate), x, y) => plain(ICmp(predicate.inverse()), &[x, y]),
                (FCmp(predicate), x, y) => plain(FCmp(predicate.complement()), &[x, y]),
                _ => None,
            },
            (And, _) => match self.parts(a)? {
                (ZExt, x, _) if self.function[x].ty.wrap(!unsigned) == 0 => Some(Folded::Value(a)),
                _ => None,
            },
            (AShr, _) if matches!(self.parts(a)?, (ZExt, ..)) => {
                inst(LShr, &[a, self.function.int(ty, constant)], flags)
            }
            _ => None,
        }
    }

    /// `(x op c) op d` as `x op (c op d)`.
    fn reassociate(&mut self, opcode: Opcode, a: ValueId, outer: i128) -> Option<Folded> {
        let (inner_opcode, x, c) = self.parts(a)?;
        if inner_opcode != opcode || !matches!(opcode, Add | PtrAdd | And | Or | Xor) {
            return None;
        }
        let (inner, ty) = (self.function.as_int(c)?, self.function[c].ty);
        let combined = ty.signed(opcode.evaluate_lane(ty, ty, [inner as u128, outer as u128, 0]));
        let fits = inner.checked_add(outer) == Some(combined);
        let kept = if fits { Flags::NSW | Flags::INBOUNDS } else { Flags::empty() };
        inst(opcode, &[x, self.function.int(ty, combined)], self.flags & self.function[a].flags & kept)
    }

    /// `x << c | y >> (width - c)`.
    fn rotation(&self, left: ValueId, right: ValueId) -> Option<Folded> {
        let ((Shl, x, up), (LShr, y, down)) = (self.parts(left)?, self.parts(right)?) else { return None };
        let amounts = [self.function.as_int(up)?, self.function.as_int(down)?];
        let complementary =
            amounts.iter().all(|amount| (1..128).contains(amount)) && amounts[0] + amounts[1] == self.ty.bits().into();
        (x == y && complementary).then(|| plain(FunnelLeft, &[x, y, up]))?
    }

    /// The reciprocal of a power of two, by which one can multiply instead of dividing.
    fn exact_reciprocal(&mut self, divisor: ValueId) -> Option<ValueId> {
        let divisor = self.ty.decode_float(self.function.as_constant(divisor)?.bits());
        let is_power_of_two = divisor.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        let exact = is_power_of_two && (divisor as f32).is_normal() && (divisor.recip() as f32).is_normal();
        exact.then(|| self.function.constant(self.ty, Datum::float(self.ty, divisor.recip())))
    }

    fn compare(&mut self, predicate: IntPredicate, a: ValueId, b: ValueId) -> Option<Folded> {
        use IntPredicate::{Eq, Ne};
        if a == b {
            return Some(Folded::Int(predicate.holds(Type::BOOL, 0, 0).into()));
        }
        if self.function.as_constant(a).is_some() {
            return plain(ICmp(predicate.swapped()), &[b, a]);
        }
        let (Eq | Ne, (extension @ (ZExt | SExt), x, _)) = (predicate, self.parts(a)?) else { return None };
        let narrow = self.function[x].ty;
        if narrow == Type::BOOL && self.function.as_int(b) == Some(0) {
            return plain(Xor, &[x, self.function.int(narrow, (predicate == Eq).into())]);
        }
        let y = match self.parts(b) {
            Some((other, y, _)) if other == extension && self.function[y].ty == narrow => y,
            _ if self.function.as_int(b)? == 0 => self.function.int(narrow, 0),
            _ => return None,
        };
        plain(ICmp(predicate), &[x, y])
    }

    fn select(&mut self, condition: ValueId, a: ValueId, b: ValueId) -> Option<Folded> {
        use IntPredicate::*;
        if let Some(known) = self.function.as_constant(condition) {
            return Some(Folded::Value(if known.is_true() { a } else { b }));
        }
        match (self.function.as_int(a), self.function.as_int(b)) {
            _ if a == b => return Some(Folded::Value(a)),
            (Some(-1), _) if self.ty == Type::BOOL => return plain(Or, &[condition, b]),
            (_, Some(0)) if self.ty == Type::BOOL => return plain(And, &[condition, a]),
            (Some(1), Some(0)) if self.ty.is_int() => return plain(ZExt, &[condition]),
            _ => {}
        }
        let (ICmp(predicate), x, y) = self.parts(condition).filter(|_| self.ty.is_int())? else { return None };
        let is_zero = |value| self.function.as_int(value) == Some(0);
        let negates = |value| matches!(self.parts(value), Some((Sub, zero, of)) if is_zero(zero) && of == x);
        match predicate {
            Slt | Sle if is_zero(y) && b == x && negates(a) => return plain(Abs, &[x]),
            Sgt | Sge if is_zero(y) && a == x && negates(b) => return plain(Abs, &[x]),
            _ => {}
        }
        let predicate = if (a, b) == (x, y) { predicate } else { ((b, a) == (x, y)).then(|| predicate.swapped())? };
        match predicate {
            Slt | Sle => plain(SMin, &[x, y]),
            Sgt | Sge => plain(SMax, &[x, y]),
            Ult | Ule => plain(UMin, &[x, y]),
            Ugt | Uge => plain(UMax, &[x, y]),
            Eq | Ne => None,
        }
    }

    fn conversion(&mut self, opcode: Opcode, a: ValueId) -> Option<Folded> {
        if opcode == Bitcast && self.function[a].ty == self.ty {
            return Some(Folded::Value(a));
        }
        let (inner, x, y) = self.parts(a)?;
        let from = self.function[x].ty;
        match (opcode, inner) {
            (Trunc, ZExt | SExt) if from == self.ty => Some(Folded::Value(x)),
            (Trunc, ZExt | SExt) if from.bits() < self.ty.bits() => plain(inner, &[x]),
            (Trunc, ZExt | SExt | Trunc) | (Bitcast, Bitcast) | (SExt, SExt) => plain(opcode, &[x]),
            (ZExt | SExt, ZExt) => plain(ZExt, &[x]),
            // C widens small integers to compute with them; the low bits come out the same without that.
            (Trunc, Add | Sub | Mul | And | Or | Xor) => plain(inner, &[self.narrowed(x)?, self.narrowed(y)?]),
            _ => None,
        }
    }

    /// A value that is already there and holds the low bits of `value`.
    fn narrowed(&mut self, value: ValueId) -> Option<ValueId> {
        match self.parts(value) {
            Some((ZExt | SExt, x, _)) if self.function[x].ty == self.ty => Some(x),
            _ => self.function.as_int(value).map(|constant| self.function.int(self.ty, constant)),
        }
    }
}
