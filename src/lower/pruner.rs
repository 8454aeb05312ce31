//! The invariants that a lowered loop turns out to need.

use index_vec::{IndexVec, index_vec};

use crate::loops::body::{Invariant, InvariantId};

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
            let missing = copy.kind.reads_mut().into_iter().find_map(|read| match self.copies[*read] {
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
