//! The functions of `math.h` that are single operations.

use crate::ir::{Opcode, Rounding};

/// A function of `math.h`, or the LLVM intrinsic of the same name.
#[derive(Clone, Copy)]
pub(in crate::frontend) struct MathFunction {
    pub opcode: Opcode,
    /// Whether the name ends in the `f` of single precision.
    pub is_single: bool,
    /// The width on the host of the integer to which the result is converted, as by `lrint`.
    pub integer_bits: Option<u32>,
}

impl MathFunction {
    pub fn named(name: &str) -> Option<MathFunction> {
        let (stem, is_single) = name.strip_suffix('f').map_or((name, false), |stem| (stem, true));
        let (stem, integer_bits) = match stem {
            "lrint" | "lround" => (&stem[1..], Some(std::ffi::c_long::BITS)),
            "llrint" | "llround" => (&stem[2..], Some(std::ffi::c_longlong::BITS)),
            _ => (stem, None),
        };
        let opcode = match stem {
            "fabs" => Opcode::FAbs,
            "sqrt" => Opcode::FSqrt,
            "copysign" => Opcode::CopySign,
            "fma" => Opcode::Fma,
            "fmin" => Opcode::FMin,
            "fmax" => Opcode::FMax,
            "floor" => Opcode::FRound(Rounding::Down),
            "ceil" => Opcode::FRound(Rounding::Up),
            "trunc" => Opcode::FRound(Rounding::ToZero),
            "round" => Opcode::FRound(Rounding::HalfAway),
            "rint" | "nearbyint" | "roundeven" => Opcode::FRound(Rounding::HalfEven),
            _ => return None,
        };
        Some(MathFunction { opcode, is_single, integer_bits })
    }
}
