//! Expansions of scalar opcodes into simpler ones, for machines that lack them or run them slowly.

use super::graph::{Graph, Value};
use super::operation_of;
use crate::ir::Opcode::{self, *};
use crate::ir::{IntPredicate, Type};
use crate::resources::machine::Operation;

/// The multiply latency from which two shifts and an add are the better choice.
const SLOW_MULTIPLY: u32 = 5;
/// The largest shift that a shift-add takes.
pub(super) const MAX_ADD_SHIFT: u32 = 4;

impl Graph<'_> {
    /// `None` leaves the op to its class, or to a library routine.
    pub(super) fn expand(&mut self, opcode: Opcode, ty: Type, args: &[Value]) -> Option<Value> {
        let native = match opcode {
            Mul => return self.multiply_by_constant(args[0], self.as_int(args[1])?),
            Select => self.machine.has(Operation::Select),
            _ => self.machine.has(operation_of(opcode, ty, args[0].ty)),
        };
        let whole_bytes = ty.bits().is_power_of_two() && ty.bits() >= 8;
        Some(match (opcode, args) {
            _ if native => return None,
            (Select, &[condition, a, b]) if ty.bits() > 0 => self.select_by_mask(condition, a, b),
            (FMulAdd, &[a, b, c]) => {
                let product = self.binary(FMul, a, b);
                self.binary(FAdd, product, c)
            }
            (SMin, &[a, b]) => self.pick(IntPredicate::Slt, a, b),
            (SMax, &[a, b]) => self.pick(IntPredicate::Sgt, a, b),
            (UMin, &[a, b]) => self.pick(IntPredicate::Ult, a, b),
            (UMax, &[a, b]) => self.pick(IntPredicate::Ugt, a, b),
            (Abs, &[a]) => {
                let sign = self.sign_of(a);
                let flipped = self.binary(Xor, a, sign);
                self.binary(Sub, flipped, sign)
            }
            (UAddSat | USubSat, &[a, b]) => {
                let room = if opcode == UAddSat { self.with_int(Xor, a, -1) } else { a };
                let change = self.binary(UMin, b, room);
                self.binary(if opcode == UAddSat { Add } else { Sub }, a, change)
            }
            (SAddSat, &[a, b]) => self.saturate(Add, a, b),
            (SSubSat, &[a, b]) => self.saturate(Sub, a, b),
            (FunnelLeft | FunnelRight, &[high, low, amount]) if whole_bytes => self.funnel(opcode, high, low, amount),
            (Clz, &[a]) if whole_bytes => self.leading_zeros(a),
            (Ctz, &[a]) if whole_bytes => {
                let (below, inverse) = (self.with_int(Add, a, -1), self.with_int(Xor, a, -1));
                let trailing = self.binary(And, below, inverse);
                self.pure(Popcount, ty, &[trailing])
            }
            (Popcount, &[a]) if whole_bytes => self.count_ones(a),
            (ByteSwap, &[a]) if whole_bytes => self.reverse(a, 8),
            (BitReverse, &[a]) if whole_bytes => self.reverse(a, 1),
            _ => return None,
        })
    }

    /// All ones if `a` is negative, and otherwise zero.
    pub(super) fn sign_of(&mut self, a: Value) -> Value {
        self.with_int(AShr, a, i128::from(a.ty.bits()) - 1)
    }

    fn multiply_by_constant(&mut self, a: Value, constant: i128) -> Option<Value> {
        let factor = a.ty.wrap(constant as u128);
        if factor == 0 {
            return None;
        }
        let low = factor.trailing_zeros();
        let rest = factor - (1 << low);
        let class = self.machine.class_of(operation_of(Mul, a.ty, a.ty))?;
        let slow = self.machine.classes[class].timing.result >= SLOW_MULTIPLY;
        let one_op = low == 0 && rest <= 1 << MAX_ADD_SHIFT && self.machine.has(Operation::ShiftAdd);
        let above = a.ty.wrap(factor.wrapping_add(1 << low));
        if rest == 0 {
            return Some(self.with_int(Shl, a, low.into()));
        }
        let sum = (rest.is_power_of_two() && (slow || one_op)).then_some((Add, rest));
        let (opcode, high) = sum.or((above.is_power_of_two() && slow).then_some((Sub, above)))?;
        let (high, low) = (self.with_int(Shl, a, high.ilog2().into()), self.with_int(Shl, a, low.into()));
        Some(self.binary(opcode, high, low))
    }

    fn pick(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        let first = self.pure(ICmp(predicate), Type::BOOL, &[a, b]);
        self.pure(Select, a.ty, &[first, a, b])
    }

    fn select_by_mask(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let (ty, bits) = (a.ty, Type::int(a.ty.bits()));
        let mask = if bits == Type::BOOL { condition } else { self.pure(SExt, bits, &[condition]) };
        let (a, b) = (self.pure(Bitcast, bits, &[a]), self.pure(Bitcast, bits, &[b]));
        let difference = self.binary(Xor, a, b);
        let change = self.binary(And, difference, mask);
        let chosen = self.binary(Xor, b, change);
        self.pure(Bitcast, ty, &[chosen])
    }

    /// The wrapped result is below `a` exactly when it should be, unless it has overflowed.
    fn saturate(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let (wrapped, zero) = (self.binary(opcode, a, b), self.int(a.ty, 0));
        let fell = self.pure(ICmp(IntPredicate::Slt), Type::BOOL, &[wrapped, a]);
        let lowers = if opcode == Add { IntPredicate::Slt } else { IntPredicate::Sgt };
        let should_fall = self.pure(ICmp(lowers), Type::BOOL, &[b, zero]);
        let overflowed = self.binary(Xor, fell, should_fall);
        let sign = self.sign_of(a);
        let limit = self.with_int(Xor, sign, (a.ty.wrap(u128::MAX) >> 1) as i128);
        self.pure(Select, a.ty, &[overflowed, limit, wrapped])
    }

    fn funnel(&mut self, opcode: Opcode, high: Value, low: Value, amount: Value) -> Value {
        let bits = i128::from(high.ty.bits());
        let ((kept, forth), (entering, back)) =
            if opcode == FunnelLeft { ((high, Shl), (low, LShr)) } else { ((low, LShr), (high, Shl)) };
        let entered = match self.as_int(amount).map(|amount| amount.rem_euclid(bits)) {
            Some(0) => return kept,
            Some(amount) => self.with_int(back, entering, bits - amount),
            None => {
                // Two steps, so that an amount of 0 shifts everything out.
                let (first, rest) = (self.with_int(back, entering, 1), self.with_int(Xor, amount, bits - 1));
                self.binary(back, first, rest)
            }
        };
        let kept = self.binary(forth, kept, amount);
        self.binary(Or, kept, entered)
    }

    fn leading_zeros(&mut self, mut a: Value) -> Value {
        for step in 0..a.ty.bits().ilog2() {
            let lower = self.with_int(LShr, a, 1 << step);
            a = self.binary(Or, a, lower);
        }
        let leading = self.with_int(Xor, a, -1);
        self.pure(Popcount, a.ty, &[leading])
    }

    /// The upper and the lower field of each pair of `width`-bit fields, both in the lower one's place.
    fn split_fields(&mut self, a: Value, width: u32) -> (Value, Value) {
        let mask = (u128::MAX / ((1 << width) + 1)) as i128;
        let upper = self.with_int(LShr, a, width.into());
        (self.with_int(And, upper, mask), self.with_int(And, a, mask))
    }

    fn count_ones(&mut self, mut a: Value) -> Value {
        for width in [1, 2, 4] {
            let (upper, lower) = self.split_fields(a, width);
            a = self.binary(Add, upper, lower);
        }
        let summed = self.with_int(Mul, a, (u128::MAX / 255) as i128);
        self.with_int(LShr, summed, i128::from(a.ty.bits()) - 8)
    }

    /// Reverses the order of the fields of `width` bits.
    fn reverse(&mut self, mut a: Value, mut width: u32) -> Value {
        while width < a.ty.bits() {
            let (upper, lower) = self.split_fields(a, width);
            let raised = self.with_int(Shl, lower, width.into());
            (a, width) = (self.binary(Or, raised, upper), width * 2);
        }
        a
    }
}
