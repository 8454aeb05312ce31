//! The values that a body computes before its first pass.

use index_vec::IndexVec;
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

/// The value of each invariant on entry, given the function's values and a way to read memory.
pub fn evaluate<E>(
    invariants: &IndexVec<InvariantId, Invariant>,
    value_of: impl Fn(ValueId) -> Datum,
    mut load: impl FnMut(u64, Type) -> Result<Datum, E>,
) -> Result<IndexVec<InvariantId, Datum>, E> {
    let mut data: IndexVec<InvariantId, Datum> = IndexVec::with_capacity(invariants.len());
    for Invariant { kind, ty } in invariants {
        data.push(match kind {
            InvariantKind::Const(datum) => datum.clone(),
            InvariantKind::Value(value) => value_of(*value),
            InvariantKind::Pure(opcode, args) => {
                let operands: SmallVec<[Datum; 3]> = args.iter().map(|&arg| data[arg].clone()).collect();
                opcode.evaluate(*ty, invariants[args[0]].ty, &operands)
            }
            InvariantKind::Load { address, when } if data[*when].is_true() => load(data[*address].bits() as u64, *ty)?,
            InvariantKind::Load { .. } => Datum::int(*ty, 0),
        });
    }
    Ok(data)
}
