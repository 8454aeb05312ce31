//! Division by constants as multiplication, after Granlund and Montgomery.

use super::graph::{Graph, Value};
use crate::ir::Opcode::{self, *};

impl Graph<'_> {
    /// A quotient or remainder by a constant, where that cannot trap.
    pub(super) fn divide_by_constant(&mut self, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
        let divisor = self.as_int(b).filter(|&divisor| divisor != 0 && (2..=64).contains(&a.ty.bits()))?;
        let unsigned = a.ty.wrap(divisor as u128);
        let quotient = match opcode {
            URem if unsigned.is_power_of_two() => return Some(self.with_int(And, a, unsigned as i128 - 1)),
            UDiv | URem => self.unsigned_quotient(a, unsigned),
            _ if divisor < 0 => {
                let (zero, positive) = (self.int(a.ty, 0), self.signed_quotient(a, divisor.unsigned_abs()));
                self.binary(Sub, zero, positive)
            }
            _ => self.signed_quotient(a, divisor.unsigned_abs()),
        };
        Some(if matches!(opcode, URem | SRem) { self.remainder(a, b, quotient) } else { quotient })
    }

    pub(super) fn remainder(&mut self, a: Value, b: Value, quotient: Value) -> Value {
        let multiple = self.binary(Mul, quotient, b);
        self.binary(Sub, a, multiple)
    }

    fn unsigned_quotient(&mut self, a: Value, divisor: u128) -> Value {
        let (bits, log) = (a.ty.bits(), divisor.ilog2());
        if divisor.is_power_of_two() {
            return self.with_int(LShr, a, log.into());
        }
        if let Some((factor, shift)) =
            (0..=log).find_map(|shift| Some((reciprocal(divisor, bits, bits, shift)?, shift)))
        {
            let high = self.with_int(UMulHigh, a, factor as i128);
            return self.with_int(LShr, high, shift.into());
        }
        // The factor needs one bit more than the type has; `a` is added for that bit, halved to avoid a carry.
        let factor = (((2 << log) - divisor) << bits) / divisor + 1;
        let high = self.with_int(UMulHigh, a, factor as i128);
        let rest = self.binary(Sub, a, high);
        let half = self.with_int(LShr, rest, 1);
        let sum = self.binary(Add, high, half);
        self.with_int(LShr, sum, log.into())
    }

    fn signed_quotient(&mut self, a: Value, divisor: u128) -> Value {
        let (bits, log, sign) = (a.ty.bits(), divisor.ilog2(), self.sign_of(a));
        if divisor == 1 {
            return a;
        }
        if divisor.is_power_of_two() {
            let bias = self.with_int(LShr, if log == 1 { a } else { sign }, (bits - log).into());
            let biased = self.binary(Add, a, bias);
            return self.with_int(AShr, biased, log.into());
        }
        let exact = (0..log).find_map(|shift| Some((reciprocal(divisor, bits, bits - 1, shift)?, shift)));
        let (factor, shift) = exact.unwrap_or(((1u128 << (bits + log)).div_ceil(divisor), log));
        let mut high = self.with_int(SMulHigh, a, factor as i128);
        if factor >> (bits - 1) != 0 {
            high = self.binary(Add, high, a);
        }
        let floor = self.with_int(AShr, high, shift.into());
        self.binary(Sub, floor, sign)
    }
}

/// `2^(bits + shift) / divisor`, rounded up, if that is close enough for every dividend of `precision` bits.
fn reciprocal(divisor: u128, bits: u32, precision: u32, shift: u32) -> Option<u128> {
    let power = 1u128 << (bits + shift);
    let factor = power.div_ceil(divisor);
    (factor * divisor - power <= power >> precision).then_some(factor)
}
