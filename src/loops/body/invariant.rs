//! The values that a body computes before its first pass.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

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

impl InvariantKind {
    /// The invariants that it is computed from.
    pub fn reads(&self) -> SmallVec<[InvariantId; 3]> {
        match self {
            Self::Const(_) | Self::Value(_) => SmallVec::new(),
            Self::Pure(_, args) => args.clone(),
            Self::Load { address, when } => smallvec![*address, *when],
        }
    }

    /// The same, to be renamed.
    pub(crate) fn reads_mut(&mut self) -> SmallVec<[&mut InvariantId; 3]> {
        match self {
            Self::Const(_) | Self::Value(_) => SmallVec::new(),
            Self::Pure(_, args) => args.iter_mut().collect(),
            Self::Load { address, when } => smallvec![address, when],
        }
    }
}

/// Invariants, each stored once.
#[derive(Clone, Default)]
pub(crate) struct Invariants {
    pub table: IndexVec<InvariantId, Invariant>,
    known: FxHashMap<Invariant, InvariantId>,
}

impl Invariants {
    pub fn new(table: IndexVec<InvariantId, Invariant>) -> Self {
        let known = table.iter_enumerated().map(|(id, invariant)| (invariant.clone(), id)).collect();
        Self { table, known }
    }

    pub fn int(&mut self, ty: Type, value: i128) -> InvariantId {
        self.intern(InvariantKind::Const(Datum::int(ty, value)), ty)
    }

    /// `opcode` applied to `args`, folded if they are constants.
    pub fn pure(&mut self, opcode: Opcode, ty: Type, args: SmallVec<[InvariantId; 3]>) -> InvariantId {
        let constant = |&arg: &InvariantId| match &self.table[arg].kind {
            InvariantKind::Const(datum) => Some(datum.clone()),
            _ => None,
        };
        let kind = match args.iter().map(constant).collect::<Option<SmallVec<[Datum; 3]>>>() {
            Some(data) => InvariantKind::Const(opcode.evaluate(ty, self.table[args[0]].ty, &data)),
            None => InvariantKind::Pure(opcode, args),
        };
        self.intern(kind, ty)
    }

    pub fn intern(&mut self, kind: InvariantKind, ty: Type) -> InvariantId {
        *self.known.entry(Invariant { kind, ty }).or_insert_with_key(|invariant| self.table.push(invariant.clone()))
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
