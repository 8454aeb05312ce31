//! What each opcode computes. The interpreter, the constant folder and the simulator all call this.

use super::{Datum, Flags, FloatPredicate, IntPredicate, Opcode, Rounding, Scalar, Type};

impl Opcode {
    /// The result for `args`, where `operand` is the type of the first of them.
    ///
    /// This is total. Arithmetic wraps, and where [`Opcode::traps`] holds, a zero divisor gives 0.
    pub fn evaluate(self, result: Type, operand: Type, args: &[Datum]) -> Datum {
        let lane = |arg: usize, index: usize| args.get(arg).map_or(0, |datum| datum.lane(index));
        let index_in = |arg: usize, index: usize| usize::try_from(lane(arg, index)).unwrap_or(usize::MAX);
        match self {
            Opcode::Bitcast if result.lanes != operand.lanes => repack(result, operand, &args[0]),
            Opcode::ExtractLane => Datum::Scalar(lane(0, index_in(1, 0))),
            Opcode::InsertLane => {
                Datum::from_lanes(result, |i| if i == index_in(2, 0) { lane(1, 0) } else { lane(0, i) })
            }
            Opcode::Shuffle => Datum::from_lanes(result, |i| {
                let chosen = index_in(2, i);
                chosen.checked_sub(operand.lanes.into()).map_or(lane(0, chosen), |second| lane(1, second))
            }),
            Opcode::Reduce(reduction) => {
                let combine = |a, b| reduction.opcode().evaluate_lane(result, result, [a, b, 0]);
                Datum::Scalar(args[0].lanes().iter().copied().reduce(combine).unwrap_or(0))
            }
            _ => Datum::from_lanes(result, |i| self.evaluate_lane(result, operand, [0, 1, 2].map(|arg| lane(arg, i)))),
        }
    }

    /// [`Opcode::evaluate`] for one lane of an opcode that works lane by lane. Unused operands are ignored.
    pub fn evaluate_lane(self, result: Type, operand: Type, args: [u128; 3]) -> u128 {
        let [a, b, c] = args;
        result.wrap(match self {
            Opcode::Select if a != 0 => b,
            Opcode::Select => c,
            _ if self.is_conversion() => convert(self, result, operand, a),
            _ if operand.is_float() => float(self, operand, args),
            _ => integer(self, operand, args),
        })
    }

    /// Whether `args` make a division trap: a zero divisor, or a signed quotient that does not fit.
    pub fn traps(self, ty: Type, args: &[Datum]) -> bool {
        let signed = matches!(self, Opcode::SDiv | Opcode::SRem);
        let traps = |a: u128, b: u128| b == 0 || signed && ty.signed(b) == -1 && ty.signed(a) == signed_range(ty).0;
        self.may_trap() && (0..usize::from(ty.lanes)).any(|i| traps(args[0].lane(i), args[1].lane(i)))
    }

    /// Whether `args` break a promise in `flags` or shift by the width or more, so that the result is poison.
    pub fn breaks(self, flags: Flags, result: Type, operand: Type, args: &[Datum]) -> bool {
        (0..usize::from(result.lanes)).any(|i| {
            let (a, b) = (args[0].lane(i), args.get(1).map_or(0, |datum| datum.lane(i)));
            matches!(self, Opcode::Shl | Opcode::LShr | Opcode::AShr) && b >= result.bits().into()
                || !flags.is_empty() && flags.intersects(broken_promises(self, result, operand, a, b))
        })
    }
}

impl IntPredicate {
    /// Whether the comparison holds for two lanes of type `ty`.
    pub fn holds(self, ty: Type, a: u128, b: u128) -> bool {
        use IntPredicate::*;
        let order = if self.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
        match self {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Slt | Ult => order.is_lt(),
            Sle | Ule => order.is_le(),
            Sgt | Ugt => order.is_gt(),
            Sge | Uge => order.is_ge(),
        }
    }
}

fn signed_range(ty: Type) -> (i128, i128) {
    let max = (ty.wrap(u128::MAX) >> 1) as i128;
    (-max - 1, max)
}

fn integer(opcode: Opcode, ty: Type, [a, b, c]: [u128; 3]) -> u128 {
    use Opcode::*;
    let bits = ty.bits().max(1);
    let (sa, sb) = (ty.signed(a), ty.signed(b));
    let amount = |of: u128| (of % u128::from(bits)) as u32;
    let saturate = |value: i128| value.clamp(signed_range(ty).0, signed_range(ty).1) as u128;
    match opcode {
        Add | PtrAdd => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UMulHigh => high_product(bits, a, b),
        SMulHigh => {
            high_product(bits, a, b).wrapping_sub(if sa < 0 { b } else { 0 }).wrapping_sub(if sb < 0 { a } else { 0 })
        }
        UDiv | SDiv | URem | SRem if b == 0 => 0,
        UDiv => a / b,
        URem => a % b,
        SDiv => sa.wrapping_div(sb) as u128,
        SRem => sa.wrapping_rem(sb) as u128,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << amount(b),
        LShr => a >> amount(b),
        AShr => (sa >> amount(b)) as u128,
        FunnelLeft => a << amount(c) | b.unbounded_shr(bits - amount(c)),
        FunnelRight => a.unbounded_shl(bits - amount(c)) | b >> amount(c),
        SMin => sa.min(sb) as u128,
        SMax => sa.max(sb) as u128,
        UMin => a.min(b),
        UMax => a.max(b),
        Abs => sa.unsigned_abs(),
        SAddSat => saturate(sa.saturating_add(sb)),
        SSubSat => saturate(sa.saturating_sub(sb)),
        UAddSat => a.saturating_add(b).min(ty.wrap(u128::MAX)),
        USubSat => a.saturating_sub(b),
        Clz => (ty.wrap(a).leading_zeros() - (128 - bits)).into(),
        Ctz => a.trailing_zeros().min(bits).into(),
        Popcount => a.count_ones().into(),
        ByteSwap => a.swap_bytes() >> (128 - bits),
        BitReverse => a.reverse_bits() >> (128 - bits),
        ICmp(predicate) => predicate.holds(ty, a, b).into(),
        _ => unreachable!("`{opcode}` does not take integers"),
    }
}

fn high_product(bits: u32, a: u128, b: u128) -> u128 {
    let (low, high) = a.carrying_mul(b, 0);
    low.unbounded_shr(bits) | high << (128 - bits)
}

/// Works in `f64`, which has enough digits that rounding again to `f32` gives the correctly rounded result.
fn float(opcode: Opcode, ty: Type, args: [u128; 3]) -> u128 {
    use Opcode::*;
    let sign = 1 << (ty.bits() - 1);
    let [x, y, z] = args.map(|bits| ty.decode_float(bits));
    ty.encode_float(match opcode {
        FNeg => return args[0] ^ sign,
        FAbs => return args[0] & !sign,
        CopySign => return args[0] & !sign | args[1] & sign,
        FCmp(predicate) => return predicate.contains(outcome(x, y)).into(),
        FAdd => x + y,
        FSub => x - y,
        FMul => x * y,
        FDiv => x / y,
        Fma if ty.scalar == Scalar::F32 => (x as f32).mul_add(y as f32, z as f32).into(),
        Fma => x.mul_add(y, z),
        FMulAdd => ty.decode_float(ty.encode_float(x * y)) + z,
        FSqrt => x.sqrt(),
        FMin | FMax if x.is_nan() => y,
        FMin | FMax if y.is_nan() => x,
        FMin => std::cmp::min_by(x, y, f64::total_cmp),
        FMax => std::cmp::max_by(x, y, f64::total_cmp),
        FRound(Rounding::Down) => x.floor(),
        FRound(Rounding::Up) => x.ceil(),
        FRound(Rounding::ToZero) => x.trunc(),
        FRound(Rounding::HalfAway) => x.round(),
        FRound(Rounding::HalfEven) => x.round_ties_even(),
        _ => unreachable!("`{opcode}` does not take floating-point numbers"),
    })
}

fn outcome(x: f64, y: f64) -> FloatPredicate {
    match x.partial_cmp(&y) {
        Some(std::cmp::Ordering::Less) => FloatPredicate::LESS,
        Some(std::cmp::Ordering::Equal) => FloatPredicate::EQUAL,
        Some(std::cmp::Ordering::Greater) => FloatPredicate::GREATER,
        None => FloatPredicate::UNORDERED,
    }
}

fn convert(opcode: Opcode, to: Type, from: Type, a: u128) -> u128 {
    let single = to.scalar == Scalar::F32;
    match opcode {
        Opcode::SExt => from.signed(a) as u128,
        Opcode::FResize => to.encode_float(from.decode_float(a)),
        // Going through `f64` would round twice.
        Opcode::SIntToFloat if single => (from.signed(a) as f32).to_bits().into(),
        Opcode::UIntToFloat if single => (a as f32).to_bits().into(),
        Opcode::SIntToFloat => to.encode_float(from.signed(a) as f64),
        Opcode::UIntToFloat => to.encode_float(a as f64),
        Opcode::FloatToSInt => (from.decode_float(a) as i128).clamp(signed_range(to).0, signed_range(to).1) as u128,
        Opcode::FloatToUInt => (from.decode_float(a) as u128).min(to.wrap(u128::MAX)),
        Opcode::Trunc | Opcode::ZExt | Opcode::Bitcast => a,
        _ => unreachable!("`{opcode}` is not a conversion"),
    }
}

/// The same bits, cut into lanes of another width.
fn repack(to: Type, from: Type, datum: &Datum) -> Datum {
    let (from_bits, to_bits) = (from.bits() as usize, to.bits() as usize);
    let bit = |index: usize| datum.lane(index / from_bits) >> (index % from_bits) & 1;
    Datum::from_lanes(to, |lane| (0..to_bits).map(|i| bit(lane * to_bits + i) << i).sum())
}

fn broken_promises(opcode: Opcode, result: Type, operand: Type, a: u128, b: u128) -> Flags {
    use Opcode::*;
    let (sa, sb) = (operand.signed(a), operand.signed(b));
    let when = |condition: bool, flag: Flags| if condition { flag } else { Flags::empty() };
    let wraps = |signed: Option<i128>, unsigned: Option<u128>| {
        when(signed.is_none_or(|exact| result.signed(exact as u128) != exact), Flags::NSW)
            | when(unsigned.is_none_or(|exact| result.wrap(exact) != exact), Flags::NUW)
    };
    match opcode {
        Add => wraps(sa.checked_add(sb), a.checked_add(b)),
        Sub => wraps(sa.checked_sub(sb), a.checked_sub(b)),
        Mul => wraps(sa.checked_mul(sb), a.checked_mul(b)),
        Shl => wraps(Some(sa << b).filter(|r| r >> b == sa), Some(a << b).filter(|r| r >> b == a)),
        Trunc => wraps(Some(sa), Some(a)),
        PtrAdd => {
            let leaves = |sum: Option<u128>| sum.is_none_or(|sum| result.wrap(sum) != sum);
            when(leaves(a.checked_add_signed(sb)), Flags::INBOUNDS) | when(leaves(a.checked_add(b)), Flags::NUW)
        }
        UDiv => when(!a.is_multiple_of(b), Flags::EXACT),
        SDiv => when(!sa.unsigned_abs().is_multiple_of(sb.unsigned_abs()), Flags::EXACT),
        LShr | AShr => when(a >> b << b != a, Flags::EXACT),
        Or => when(a & b != 0, Flags::DISJOINT),
        ZExt | UIntToFloat => when(sa < 0, Flags::NON_NEGATIVE),
        _ => Flags::empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eight_bit_opcodes_agree_with_native_arithmetic() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (a, b) = (random.u8(..), random.u8(..));
            let (sa, sb) = (a as i8, b as i8);
            let expected = [
                (Opcode::UMulHigh, ((u16::from(a) * u16::from(b)) >> 8) as u8),
                (Opcode::SMulHigh, ((i16::from(sa) * i16::from(sb)) >> 8) as u8),
                (Opcode::SRem, if b == 0 { 0 } else { sa.wrapping_rem(sb) as u8 }),
                (Opcode::AShr, sa.wrapping_shr(b.into()) as u8),
                (Opcode::SSubSat, sa.saturating_sub(sb) as u8),
                (Opcode::UAddSat, a.saturating_add(b)),
                (Opcode::Clz, a.leading_zeros() as u8),
                (Opcode::BitReverse, a.reverse_bits()),
            ];
            for (opcode, value) in expected {
                assert_eq!(opcode.evaluate_lane(Type::I8, Type::I8, [a.into(), b.into(), 0]), value.into(), "{opcode}");
            }
            let rotated = Opcode::FunnelLeft.evaluate_lane(Type::I8, Type::I8, [a.into(), a.into(), b.into()]);
            assert_eq!(rotated, a.rotate_left(b.into()).into());
            let args = [Datum::Scalar(a.into()), Datum::Scalar(b.into())];
            assert_eq!(Opcode::Mul.breaks(Flags::NSW, Type::I8, Type::I8, &args), sa.checked_mul(sb).is_none());
            assert_eq!(Opcode::Sub.breaks(Flags::NUW, Type::I8, Type::I8, &args), a < b);
            assert_eq!(Opcode::SDiv.traps(Type::I8, &args), sa.checked_div(sb).is_none());
        }
    }

    #[test]
    fn a_bitcast_keeps_lane_zero_lowest() {
        let bytes = Type::I8.with_lanes(4);
        let vector = Datum::from_lanes(bytes, |i| i as u128 + 1);
        assert_eq!(Opcode::Bitcast.evaluate(Type::I32, bytes, &[vector]), Datum::Scalar(0x0403_0201));
    }
}
