//! The values that a body computes before its first pass.

use smallvec::SmallVec;

use super::InvariantId;
use crate::ir::{Datum, Opcode, Type, ValueId};

/// A value that is the same in every pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Invariant {
    /// How it is computed.
    pub kind: InvariantKind,
    /// Its type.
    pub ty: Type,
}

/// How an [`Invariant`] is computed. All are evaluated whether or not the guard holds, and none traps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum InvariantKind {
    /// A constant.
    Const(Datum),
    /// What a value of the function is on entry: one defined before the loop, or a phi of its header.
    Value(ValueId),
    /// An opcode applied to earlier invariants, wrapping. A division is unsigned, and its divisor is never 0.
    Pure(Opcode, SmallVec<[InvariantId; 3]>),
    /// The contents of memory on entry.
    Load {
        /// A pointer.
        address: InvariantId,
        /// An `i1`. Where it is false, memory is not read and the result is zero.
        when: InvariantId,
    },
}

impl Invariant {
    /// The signed value of a scalar integer or pointer constant.
    pub fn as_int(&self) -> Option<i128> {
        match self.kind {
            InvariantKind::Const(Datum::Scalar(bits)) if !self.ty.is_float() => Some(self.ty.signed(bits)),
            _ => None,
        }
    }
}
