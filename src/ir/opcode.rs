//! The pure operations, and the promises that may be attached to them.

/// A pure operation. Unless noted, operands and result share one type, and vectors work lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Opcode {
    /// Wrapping sum.
    Add,
    /// Wrapping difference.
    Sub,
    /// Wrapping product.
    Mul,
    /// The high half of the unsigned product.
    UMulHigh,
    /// The high half of the signed product.
    SMulHigh,
    /// Unsigned quotient.
    UDiv,
    /// Signed quotient, towards zero.
    SDiv,
    /// Unsigned remainder.
    URem,
    /// Signed remainder, with the sign of the dividend.
    SRem,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Shift left. Every shift takes its amount modulo the width.
    Shl,
    /// Shift right, filling with zeros.
    LShr,
    /// Shift right, filling with the sign.
    AShr,
    /// `(high, low, amount)`: the high half of the pair shifted left.
    FunnelLeft,
    /// `(high, low, amount)`: the low half of the pair shifted right.
    FunnelRight,
    /// Signed minimum.
    SMin,
    /// Signed maximum.
    SMax,
    /// Unsigned minimum.
    UMin,
    /// Unsigned maximum.
    UMax,
    /// Wrapping absolute value.
    Abs,
    /// Signed saturating sum.
    SAddSat,
    /// Signed saturating difference.
    SSubSat,
    /// Unsigned saturating sum.
    UAddSat,
    /// Unsigned saturating difference.
    USubSat,
    /// Leading zeros; the width for zero.
    Clz,
    /// Trailing zeros; the width for zero.
    Ctz,
    /// The number of set bits.
    Popcount,
    /// The bytes in reverse order.
    ByteSwap,
    /// The bits in reverse order.
    BitReverse,
    /// Compares integers or pointers, giving `i1`.
    ICmp(IntPredicate),
    /// Floating-point sum.
    FAdd,
    /// Floating-point difference.
    FSub,
    /// Floating-point product.
    FMul,
    /// Floating-point quotient.
    FDiv,
    /// `a * b + c` with one rounding.
    Fma,
    /// `a * b + c` where the input allows fusing. It evaluates with two roundings.
    FMulAdd,
    /// Flips the sign.
    FNeg,
    /// Clears the sign.
    FAbs,
    /// The first operand with the sign of the second.
    CopySign,
    /// Square root.
    FSqrt,
    /// The smaller number, ignoring a NaN. A negative zero is less than a positive one.
    FMin,
    /// The larger number, likewise.
    FMax,
    /// Rounds to a whole number.
    FRound(Rounding),
    /// Compares numbers, giving `i1`.
    FCmp(FloatPredicate),
    /// Narrows an integer.
    Trunc,
    /// Widens an integer with zeros.
    ZExt,
    /// Widens an integer with its sign.
    SExt,
    /// Converts between `f32` and `f64`.
    FResize,
    /// Signed integer to floating point.
    SIntToFloat,
    /// Unsigned integer to floating point.
    UIntToFloat,
    /// Floating point to signed integer, towards zero and saturating; zero for a NaN.
    FloatToSInt,
    /// Floating point to unsigned integer, towards zero and saturating; zero for a NaN.
    FloatToUInt,
    /// The same bits as another type of the same size, pointers included. Lane 0 is the low end.
    Bitcast,
    /// `(pointer, offset)`: adds a number of bytes, given as an integer of the pointer's width.
    PtrAdd,
    /// `(condition, if_true, if_false)`.
    Select,
    /// `(vector, index)`: one lane.
    ExtractLane,
    /// `(vector, scalar, index)`: the vector with one lane replaced.
    InsertLane,
    /// `(a, b, mask)`: lane `i` is lane `mask[i]` of `a` followed by `b`.
    Shuffle,
    /// Combines the lanes of an integer vector into a scalar.
    Reduce(Reduction),
}

/// How [`Opcode::FRound`] rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rounding {
    /// As `floor`.
    Down,
    /// As `ceil`.
    Up,
    /// As `trunc`.
    ToZero,
    /// As `round`.
    HalfAway,
    /// As `rint`.
    HalfEven,
}

/// How [`Opcode::Reduce`] combines lanes: by the opcode of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Reduction {
    Add,
    Mul,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
}

impl Reduction {
    /// The operation on two lanes.
    pub fn opcode(self) -> Opcode {
        match self {
            Reduction::Add => Opcode::Add,
            Reduction::Mul => Opcode::Mul,
            Reduction::And => Opcode::And,
            Reduction::Or => Opcode::Or,
            Reduction::Xor => Opcode::Xor,
            Reduction::SMin => Opcode::SMin,
            Reduction::SMax => Opcode::SMax,
            Reduction::UMin => Opcode::UMin,
            Reduction::UMax => Opcode::UMax,
        }
    }
}

/// A comparison of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IntPredicate {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// Signed `<`.
    Slt,
    /// Signed `<=`.
    Sle,
    /// Signed `>`.
    Sgt,
    /// Signed `>=`.
    Sge,
    /// Unsigned `<`.
    Ult,
    /// Unsigned `<=`.
    Ule,
    /// Unsigned `>`.
    Ugt,
    /// Unsigned `>=`.
    Uge,
}

impl IntPredicate {
    /// Each predicate, with its name in LLVM and its operator in C.
    pub const SPELLINGS: [(IntPredicate, &str, &str); 10] = [
        (Self::Eq, "eq", "=="),
        (Self::Ne, "ne", "!="),
        (Self::Slt, "slt", "<"),
        (Self::Sle, "sle", "<="),
        (Self::Sgt, "sgt", ">"),
        (Self::Sge, "sge", ">="),
        (Self::Ult, "ult", "<"),
        (Self::Ule, "ule", "<="),
        (Self::Ugt, "ugt", ">"),
        (Self::Uge, "uge", ">="),
    ];

    /// Its operator in C.
    pub fn symbol(self) -> &'static str {
        Self::SPELLINGS.iter().find(|(own, ..)| *own == self).expect("every predicate is listed").2
    }

    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Slt => Sge,
            Sle => Sgt,
            Sgt => Sle,
            Sge => Slt,
            Ult => Uge,
            Ule => Ugt,
            Ugt => Ule,
            Uge => Ult,
        }
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        match self {
            Eq | Ne => self,
            Slt => Sgt,
            Sle => Sge,
            Sgt => Slt,
            Sge => Sle,
            Ult => Ugt,
            Ule => Uge,
            Ugt => Ult,
            Uge => Ule,
        }
    }

    /// Whether the operands are read as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, IntPredicate::Slt | IntPredicate::Sle | IntPredicate::Sgt | IntPredicate::Sge)
    }
}

bitflags::bitflags! {
    /// A comparison of numbers, as the set of outcomes for which it holds.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct FloatPredicate: u8 {
        /// The operands are equal.
        const EQUAL = 1;
        /// The first is greater.
        const GREATER = 2;
        /// The first is less.
        const LESS = 4;
        /// One is a NaN.
        const UNORDERED = 8;
    }

    /// What the input promises or allows about one operation. A broken promise makes the result poison.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// No signed wrap.
        const NSW = 1;
        /// No unsigned wrap.
        const NUW = 1 << 1;
        /// A division or right shift loses no set bit.
        const EXACT = 1 << 2;
        /// A pointer addition stays within its object, so it does not wrap.
        const INBOUNDS = 1 << 3;
        /// The operands of an `or` share no set bit, so it is also a sum.
        const DISJOINT = 1 << 4;
        /// The operand of a zero extension is not negative, so it is also a sign extension.
        const NON_NEGATIVE = 1 << 5;
        /// Floating point may be reassociated.
        const REASSOCIATE = 1 << 6;
        /// Floating point may be fused.
        const CONTRACT = 1 << 7;
        /// A bitcast whose result is never poison, whatever its operand promised. Canonical functions have none.
        const FROZEN = 1 << 8;
    }
}

impl FloatPredicate {
    /// The names of the sixteen predicates, indexed by their bits.
    pub const NAMES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];
}

impl Opcode {
    /// The comparison that holds exactly when this one does not.
    pub fn opposite(self) -> Option<Opcode> {
        match self {
            Opcode::ICmp(predicate) => Some(Opcode::ICmp(predicate.inverse())),
            Opcode::FCmp(predicate) => Some(Opcode::FCmp(predicate.complement())),
            _ => None,
        }
    }

    /// The number of operands.
    pub fn arity(self) -> usize {
        use Opcode::*;
        match self {
            FunnelLeft | FunnelRight | Fma | FMulAdd | Select | InsertLane | Shuffle => 3,
            Abs | Clz | Ctz | Popcount | ByteSwap | BitReverse | FNeg | FAbs | FSqrt | FRound(_) | Reduce(_) => 1,
            _ if self.is_conversion() => 1,
            _ => 2,
        }
    }

    /// Whether this changes its one operand to another type.
    pub fn is_conversion(self) -> bool {
        use Opcode::*;
        matches!(self, Trunc | ZExt | SExt | FResize | SIntToFloat | UIntToFloat | FloatToSInt | FloatToUInt | Bitcast)
    }

    /// Whether the two operands may be exchanged without changing a bit of the result.
    pub fn is_commutative(self) -> bool {
        use Opcode::*;
        matches!(self, Add | Mul | UMulHigh | SMulHigh | And | Or | Xor | SMin | SMax | UMin | UMax)
            || matches!(self, SAddSat | UAddSat | FAdd | FMul | ICmp(IntPredicate::Eq | IntPredicate::Ne))
    }

    /// Whether some operands make this trap, so that it may not be run speculatively.
    pub fn may_trap(self) -> bool {
        matches!(self, Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem)
    }
}

impl std::fmt::Display for Opcode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Opcode::FCmp(predicate) => write!(f, "fcmp.{}", FloatPredicate::NAMES[usize::from(predicate.bits())]),
            _ => f.write_str(&format!("{self:?}").to_lowercase().replace('(', ".").replace(')', "")),
        }
    }
}
