//! Why a loop has no fast path.

use std::sync::Arc;

use super::Prepared;
use crate::ir::{Inst, LoopId, Op, Scalar};

/// Why a loop cannot become a [`Body`](super::Body).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Skip {
    /// A call that was not inlined.
    #[error("calls `{0}`")]
    Call(Arc<str>),
    /// A construct that is not modelled.
    #[error("uses {0}, which is not supported")]
    Unsupported(Arc<str>),
    /// A volatile access, which may be neither moved nor merged.
    #[error("has a volatile access")]
    Volatile,
    /// A variable-length array or the like.
    #[error("allocates on the stack")]
    Allocation,
    /// A cycle inside the loop that is entered at several places.
    #[error("has irreducible control flow")]
    Irreducible,
    /// No way out, or none that depends on the iteration.
    #[error("never ends once it has gone round")]
    Endless,
    /// Past the limit on dependences.
    #[error("has more than {0} memory dependences")]
    TooManyDependences(usize),
    /// Past the limit on the size of a pass.
    #[error("would have more than {0} instructions")]
    TooLarge(usize),
    /// Coming back from a side exit needs a counter that tells which iteration is next.
    #[error("has no counter from which to restart the pipeline")]
    NoCounter,
}

impl Prepared<'_> {
    /// Checks that everything in a loop and the loops inside it can be moved and copied.
    pub(super) fn check_movable(&self, id: LoopId) -> Result<(), Skip> {
        let (loops, function) = (&self.flow.loops, &self.function);
        let mut insts = loops.blocks(id).iter().flat_map(|&block| &function[block].insts);
        if let Some(obstacle) = insts.clone().find_map(|&value| self.obstacle(&function[value])) {
            return Err(obstacle);
        }
        if insts.any(|&value| function[value].ty.scalar == Scalar::Opaque) {
            return Err(Skip::Unsupported("a value of an aggregate or other unmodelled type".into()));
        }
        if loops[id].irreducible || loops[id].preheader.is_none() || loops[id].latch.is_none() {
            return Err(Skip::Irreducible);
        }
        loops.exits(id, function).next().map(drop).ok_or(Skip::Endless)
    }

    fn obstacle(&self, inst: &Inst) -> Option<Skip> {
        match &inst.op {
            Op::Call(callee) => Some(Skip::Call(self.module.callee_name(callee).into())),
            Op::Unsupported(what) => Some(Skip::Unsupported(what.clone())),
            Op::Load(access) | Op::Store(access) if access.volatile => Some(Skip::Volatile),
            Op::Store(_) if self.function[inst.args[1]].ty.scalar == Scalar::Opaque => {
                Some(Skip::Unsupported("a store of an aggregate or other unmodelled type".into()))
            }
            Op::Alloca => Some(Skip::Allocation),
            _ => None,
        }
    }
}
