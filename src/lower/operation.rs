//! Which machine operation runs each opcode.

use crate::ir::{Opcode, Scalar, Type};
use crate::resources::machine::Operation;

/// The operation that runs `opcode` as one op, where `operand` is the type of its first operand.
pub fn operation_of(opcode: Opcode, result: Type, operand: Type) -> Operation {
    use Opcode::*;
    let wide = result.bits() > 32;
    let sized = |narrow, double| if wide { double } else { narrow };
    let float = result.is_float() || operand.is_float();
    let lane_wise = !matches!(opcode, ExtractLane | InsertLane | Shuffle | Bitcast);
    if (result.is_vector() || operand.is_vector()) && !(float && lane_wise) {
        return if opcode.may_trap() { Operation::Routine } else { Operation::Vector };
    }
    match opcode {
        Add | Sub | And | Or | Xor | PtrAdd => Operation::Alu,
        Mul | UMulHigh | SMulHigh => sized(Operation::Mul, Operation::Mul64),
        UDiv | SDiv | URem | SRem => sized(Operation::Div, Operation::Div64),
        Shl | LShr | AShr => Operation::Shift,
        FunnelLeft | FunnelRight => Operation::Rotate,
        SMin | SMax | UMin | UMax => Operation::MinMax,
        Abs => Operation::Abs,
        SAddSat | SSubSat | UAddSat | USubSat => Operation::Saturate,
        Clz | Ctz => Operation::CountZeros,
        Popcount => Operation::CountOnes,
        ByteSwap | BitReverse => Operation::Reverse,
        ICmp(_) => Operation::Compare,
        FAdd | FSub => sized(Operation::FloatAdd, Operation::FloatAdd64),
        FMul => sized(Operation::FloatMul, Operation::FloatMul64),
        FDiv => sized(Operation::FloatDiv, Operation::FloatDiv64),
        FSqrt => sized(Operation::FloatSqrt, Operation::FloatSqrt64),
        Fma | FMulAdd => sized(Operation::Fma, Operation::Fma64),
        FNeg | FAbs | CopySign => Operation::FloatMove,
        FMin | FMax | FCmp(_) => Operation::FloatCompare,
        FRound(_) | FResize | SIntToFloat | UIntToFloat | FloatToSInt | FloatToUInt => Operation::Convert,
        Bitcast | Select if float => Operation::FloatMove,
        Select => Operation::Select,
        Trunc | ZExt | SExt | Bitcast => Operation::Extend,
        ExtractLane | InsertLane | Shuffle | Reduce(_) => Operation::Vector,
    }
}

/// The operation that loads a value of a type.
pub fn load_operation(ty: Type) -> Operation {
    if goes_by_float_unit(ty) { Operation::FloatLoad } else { Operation::Load }
}

/// The operation that stores a value of a type.
pub fn store_operation(ty: Type) -> Operation {
    if goes_by_float_unit(ty) { Operation::FloatStore } else { Operation::Store }
}

fn goes_by_float_unit(ty: Type) -> bool {
    matches!(ty.scalar, Scalar::F32 | Scalar::F64) || ty.is_vector()
}
