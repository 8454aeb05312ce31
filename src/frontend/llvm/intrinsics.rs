//! LLVM's intrinsics, as opcodes or short sequences of them.

use super::reader::Reader;
use super::types::Ty;
use super::{Parsed, invalid, unsupported};
use crate::frontend::source::MathFunction;
use crate::ir::Opcode::*;
use crate::ir::{BulkOp, Callee, Datum, Flags, FloatPredicate, IntPredicate, Opcode, Reduction, Type, ValueId};

/// The intrinsics that are calls into the C library.
const LIBRARY: [&str; 12] =
    ["sin", "cos", "tan", "atan", "atan2", "tanh", "exp", "exp2", "log", "log2", "log10", "pow"];

/// The longest vector whose floating-point reduction is spelt out, lane by lane.
const MAX_REDUCED_LANES: u16 = 64;

/// A name without the suffixes that give its types, as `.v4i32` or `.p0`.
fn family(mut name: &str) -> &str {
    while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, last)| last.contains(|c: char| c.is_ascii_digit())) {
        name = stem;
    }
    name
}

/// The opcode that takes the first operands of an intrinsic. Any others only say when the result is poison.
fn opcode(family: &str) -> Option<Opcode> {
    Some(match family {
        "fmuladd" => FMulAdd,
        "minnum" | "minimumnum" => FMin,
        "maxnum" | "maximumnum" => FMax,
        "fshl" => FunnelLeft,
        "fshr" => FunnelRight,
        "smin" => SMin,
        "smax" => SMax,
        "umin" => UMin,
        "umax" => UMax,
        "abs" => Abs,
        "sadd.sat" => SAddSat,
        "ssub.sat" => SSubSat,
        "uadd.sat" => UAddSat,
        "usub.sat" => USubSat,
        "ctlz" => Clz,
        "cttz" => Ctz,
        "ctpop" => Popcount,
        "bswap" => ByteSwap,
        "bitreverse" => BitReverse,
        "fptosi.sat" => FloatToSInt,
        "fptoui.sat" => FloatToUInt,
        "expect" | "expect.with.probability" | "threadlocal.address" => Bitcast,
        "vector.reduce.add" => Reduce(Reduction::Add),
        "vector.reduce.mul" => Reduce(Reduction::Mul),
        "vector.reduce.and" => Reduce(Reduction::And),
        "vector.reduce.or" => Reduce(Reduction::Or),
        "vector.reduce.xor" => Reduce(Reduction::Xor),
        "vector.reduce.smin" => Reduce(Reduction::SMin),
        "vector.reduce.smax" => Reduce(Reduction::SMax),
        "vector.reduce.umin" => Reduce(Reduction::UMin),
        "vector.reduce.umax" => Reduce(Reduction::UMax),
        _ => return None,
    })
}

impl Reader<'_, '_> {
    /// A call to the intrinsic `llvm.NAME`.
    pub fn intrinsic(&mut self, name: &str, ty: &Ty, args: &[ValueId], flags: Flags) -> Parsed<Option<ValueId>> {
        let family = family(name);
        let unknown = || unsupported(format!("the intrinsic `llvm.{name}`"));
        if ty.ir == Type::OPAQUE || args.iter().any(|&arg| self.code.type_of(arg).bits() == 0) {
            return unknown();
        }
        if let Some(opcode) = opcode(family) {
            return self.checked(opcode, ty.ir, &args[..opcode.arity().min(args.len())], flags).map(Some);
        }

        Ok(Some(match (family.trim_end_matches(".inline"), args) {
            (name, &[target, source, count, volatile]) if let Some(op) = BulkOp::named(name) => {
                if self.code.function.as_int(volatile) != Some(0) {
                    return unsupported(format!("a volatile `{name}`"));
                }
                return self.bulk_memory(op, [target, source, count]).map(|()| None);
            }
            ("minimum", &[a, b]) => self.propagating_nan(FMin, ty.ir, [a, b])?,
            ("maximum", &[a, b]) => self.propagating_nan(FMax, ty.ir, [a, b])?,
            ("scmp" | "ucmp", &[a, b]) => self.three_way(family == "scmp", ty.ir, [a, b])?,
            ("vector.reduce.fadd", &[start, vector]) => self.in_order(FAdd, start, vector, flags)?,
            ("vector.reduce.fmul", &[start, vector]) => self.in_order(FMul, start, vector, flags)?,
            (name, &[a, b]) if name.ends_with(".with.overflow") && self.code.type_of(a).is_scalar_int() => {
                let parts = self.with_overflow(name, [a, b])?;
                self.pack(ty, parts.into())?
            }
            (name, _) if LIBRARY.contains(&name) && !ty.ir.is_vector() => {
                let suffix = if ty.ir == Type::F32 { "f" } else { "" };
                self.code.call(Callee::External(format!("{name}{suffix}").into()), ty.ir, args)
            }
            (name, _) => return self.math(name, ty.ir, args, flags).map_or_else(unknown, |value| Ok(Some(value))),
        }))
    }

    /// A function of `math.h`, or its intrinsic, that is one operation.
    pub fn math(&mut self, name: &str, ty: Type, args: &[ValueId], flags: Flags) -> Option<ValueId> {
        let MathFunction { opcode, integer_bits, .. } = MathFunction::named(name)?;
        let value = self.checked(opcode, self.code.type_of(*args.first()?), args, flags).ok()?;
        if integer_bits.is_some() {
            return self.checked(FloatToSInt, ty, &[value], Flags::empty()).ok();
        }
        (self.code.type_of(value) == ty).then_some(value)
    }

    /// `memcpy`, `memmove` or `memset`, if the types suit it.
    pub fn bulk_memory(&mut self, op: BulkOp, args: [ValueId; 3]) -> Parsed<()> {
        let ([target, source, count], pointer) = (args.map(|arg| self.code.type_of(arg)), self.code.layout.pointer());
        let source_suits = if op == BulkOp::Set { source.is_scalar_int() } else { source == pointer };
        if target != pointer || !source_suits || !count.is_scalar_int() {
            return invalid(format!("the types of these operands do not suit `{}`", op.name()));
        }
        self.code.bulk_memory(op, args);
        Ok(())
    }

    /// A minimum or maximum that is a NaN if either operand is.
    fn propagating_nan(&mut self, opcode: Opcode, ty: Type, args: [ValueId; 2]) -> Parsed<ValueId> {
        let number = self.checked(opcode, ty, &args, Flags::empty())?;
        let has_nan = self.code.pure(FCmp(FloatPredicate::UNORDERED), Type::BOOL.with_lanes(ty.lanes), &args);
        let nan = self.code.function.constant(ty, Datum::float(ty, f64::NAN));
        Ok(self.code.pure(Select, ty, &[has_nan, nan, number]))
    }

    fn three_way(&mut self, signed: bool, ty: Type, args: [ValueId; 2]) -> Parsed<ValueId> {
        let greater = if signed { IntPredicate::Sgt } else { IntPredicate::Ugt };
        let mut side = |predicate| {
            let holds = self.checked(ICmp(predicate), Type::BOOL.with_lanes(ty.lanes), &args, Flags::empty())?;
            self.checked(ZExt, ty, &[holds], Flags::empty())
        };
        let sides = [side(greater)?, side(greater.swapped())?];
        Ok(self.code.pure(Sub, ty, &sides))
    }

    /// Combines `start` with each lane in turn.
    fn in_order(&mut self, opcode: Opcode, start: ValueId, vector: ValueId, flags: Flags) -> Parsed<ValueId> {
        let ty = self.code.type_of(vector);
        if ty.lanes > MAX_REDUCED_LANES {
            return unsupported("a reduction of so long a vector");
        }
        (0..ty.lanes).try_fold(start, |total, lane| {
            let lane = self.code.function.int(Type::I32, lane.into());
            let element = self.code.pure(ExtractLane, ty.with_lanes(1), &[vector, lane]);
            self.checked(opcode, ty.with_lanes(1), &[total, element], flags)
        })
    }

    /// The wrapped result of an operation, and whether it overflowed.
    fn with_overflow(&mut self, name: &str, args: [ValueId; 2]) -> Parsed<[ValueId; 2]> {
        let ty = self.code.type_of(args[0]);
        let (wrapping, other) = match name.trim_end_matches(".with.overflow") {
            "sadd" => (Add, SAddSat),
            "ssub" => (Sub, SSubSat),
            "uadd" => (Add, Add),
            "usub" => (Sub, Sub),
            "smul" => (Mul, SMulHigh),
            "umul" => (Mul, UMulHigh),
            _ => return unsupported(format!("the intrinsic `llvm.{name}`")),
        };
        let result = self.checked(wrapping, ty, &args, Flags::empty())?;
        let code = &mut self.code;
        let (predicate, compared) = match other {
            Add => (IntPredicate::Ult, [result, args[0]]),
            Sub => (IntPredicate::Ult, args),
            UMulHigh => (IntPredicate::Ne, [code.pure(other, ty, &args), code.function.int(ty, 0)]),
            SMulHigh => {
                (IntPredicate::Ne, [code.pure(other, ty, &args), code.with_int(AShr, result, (ty.bits() - 1).into())])
            }
            _ => (IntPredicate::Ne, [code.pure(other, ty, &args), result]),
        };
        Ok([result, code.pure(ICmp(predicate), Type::BOOL, &compared)])
    }
}
