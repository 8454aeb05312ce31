//! The invariants of a loop that is being lowered: the body's own, and those hoisted out of its ops.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Datum, Opcode, Type};
use crate::loops::body::{Invariant, InvariantId, InvariantKind};

/// Invariants, each stored once.
pub(super) struct Invariants {
    pub table: IndexVec<InvariantId, Invariant>,
    known: FxHashMap<Invariant, InvariantId>,
}

impl Invariants {
    pub fn new(table: IndexVec<InvariantId, Invariant>) -> Self {
        let known = table.iter_enumerated().map(|(id, invariant)| (invariant.clone(), id)).collect();
        Self { table, known }
    }

    pub fn int(&mut self, ty: Type, value: i128) -> InvariantId {
        self.intern(Invariant { kind: InvariantKind::Const(Datum::int(ty, value)), ty })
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
        self.intern(Invariant { kind, ty })
    }

    fn intern(&mut self, invariant: Invariant) -> InvariantId {
        *self.known.entry(invariant).or_insert_with_key(|invariant| self.table.push(invariant.clone()))
    }
}

/// Copies the invariants that are asked for, and those that they read, into a table with nothing dead.
pub(super) struct Pruner {
    all: IndexVec<InvariantId, Invariant>,
    copies: IndexVec<InvariantId, Option<InvariantId>>,
    pub kept: IndexVec<InvariantId, Invariant>,
}

impl Pruner {
    pub fn new(all: IndexVec<InvariantId, Invariant>) -> Self {
        Self { copies: index_vec![None; all.len()], all, kept: IndexVec::new() }
    }

    /// The id of `wanted` among those kept.
    pub fn keep(&mut self, wanted: InvariantId) -> InvariantId {
        let mut stack = Vec::new();
        loop {
            if let Some(copy) = self.copies[wanted] {
                return copy;
            }
            let id = stack.pop().unwrap_or(wanted);
            let mut copy = self.all[id].clone();
            let reads: SmallVec<[&mut InvariantId; 3]> = match &mut copy.kind {
                InvariantKind::Const(_) | InvariantKind::Value(_) => SmallVec::new(),
                InvariantKind::Pure(_, args) => args.iter_mut().collect(),
                InvariantKind::Load { address, when } => [address, when].into_iter().collect(),
            };
            let missing = reads.into_iter().find_map(|read| match self.copies[*read] {
                Some(kept) => {
                    *read = kept;
                    None
                }
                None => Some(*read),
            });
            match missing {
                Some(read) => stack.extend([id, read]),
                None => self.copies[id] = Some(self.kept.push(copy)),
            }
        }
    }
}
