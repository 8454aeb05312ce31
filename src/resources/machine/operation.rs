//! The vocabulary in which a machine file says what its classes run.

use std::fmt;

use serde::Deserialize;

/// What happens on a machine none of whose classes lists an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Otherwise {
    /// The description is refused.
    Required,
    /// It runs in the class of another.
    As(Operation),
    /// It is expanded into others.
    Expanded,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal $otherwise:expr;)*) => {
        /// A kind of work that an instruction class can do.
        #[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Hash)]
        pub enum Operation {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Operation {
            /// Every operation, each after the one whose class it borrows.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// Its name in machine files.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(super) fn otherwise(self) -> Otherwise {
                use {Operation::*, Otherwise::*};
                match self { $($variant => $otherwise,)* }
            }
        }
    };
}

operations! {
    /// Add, subtract, bitwise logic and moves.
    Alu "alu" Required;
    /// Shifts.
    Shift "shift" As(Alu);
    /// Integer comparisons.
    Compare "compare" As(Alu);
    /// A choice between two values, on a machine with conditional moves or predication.
    Select "select" As(Alu);
    /// Sign and zero extension.
    Extend "extend" As(Alu);
    /// Multiplication of up to 32 bits.
    Mul "mul" Required;
    /// Wider multiplication.
    Mul64 "mul64" As(Mul);
    /// A load into an integer register. Operands: base, index.
    Load "load" Required;
    /// A load into a floating-point register.
    FloatLoad "fload" As(Load);
    /// A store from an integer register. Operands: value, base, index.
    Store "store" Required;
    /// A store from a floating-point register.
    FloatStore "fstore" As(Store);
    /// A conditional branch.
    Branch "branch" Required;
    /// An inlined library routine, for whatever has neither a class nor a short expansion.
    Routine "routine" Required;
    /// Division of up to 32 bits.
    Div "div" As(Routine);
    /// Wider division.
    Div64 "div64" As(Div);
    /// Single-precision add and subtract.
    FloatAdd "fadd" As(Routine);
    /// Double-precision add and subtract.
    FloatAdd64 "fadd64" As(FloatAdd);
    /// Single-precision multiplication.
    FloatMul "fmul" As(Routine);
    /// Double-precision multiplication.
    FloatMul64 "fmul64" As(FloatMul);
    /// Single-precision division.
    FloatDiv "fdiv" As(Routine);
    /// Double-precision division.
    FloatDiv64 "fdiv64" As(FloatDiv);
    /// Single-precision square root.
    FloatSqrt "fsqrt" As(Routine);
    /// Double-precision square root.
    FloatSqrt64 "fsqrt64" As(FloatSqrt);
    /// Floating-point comparison, minimum and maximum.
    FloatCompare "fcompare" As(FloatAdd);
    /// Floating-point moves, selects and changes of sign.
    FloatMove "fmove" As(FloatAdd);
    /// Conversion to, from and between floating-point types, and rounding to a whole number.
    Convert "convert" As(FloatAdd);
    /// Single-precision fused multiply-add. The addend is the third operand.
    Fma "fma" Expanded;
    /// Double-precision fused multiply-add.
    Fma64 "fma64" As(Fma);
    /// Integer multiply-add. The addend is the third operand.
    MulAdd "mul-add" Expanded;
    /// An add whose second operand is shifted left by up to 4 bits.
    ShiftAdd "shift-add" Expanded;
    /// Integer minimum and maximum.
    MinMax "min-max" Expanded;
    /// Integer absolute value.
    Abs "abs" Expanded;
    /// Saturating add and subtract.
    Saturate "saturate" Expanded;
    /// Rotates and funnel shifts.
    Rotate "rotate" Expanded;
    /// Counting leading or trailing zeros.
    CountZeros "count-zeros" Expanded;
    /// Counting ones.
    CountOnes "count-ones" Expanded;
    /// Reversing bytes or bits.
    Reverse "reverse" Expanded;
    /// Integer arithmetic, and shuffles, on a whole vector.
    Vector "vector" Expanded;
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
