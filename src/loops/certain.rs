//! What is sure to happen in an iteration once it has begun.

use rustc_hash::FxHashSet;

use crate::ir::{BlockId, Flow, Function, LoopId, Op, Opcode, Type, ValueId};

/// The last block that runs in every iteration of a loop, even in one that leaves. So do those that dominate it.
pub(super) fn last_certain_block(function: &Function, flow: &Flow, id: LoopId) -> BlockId {
    let header = flow.loops[id].header;
    flow.loops.exits(id, function).fold(flow.loops[id].latch.unwrap_or(header), |last, (exit, _)| {
        let mut dominators = std::iter::successors(Some(last), |&block| flow.dom.idom(block));
        dominators.find(|&block| flow.dom.dominates(block, exit)).unwrap_or(header)
    })
}

/// Values that are not poison when `last` has run, since a branch or an address on the way would have been undefined.
/// A broken `nsw`, `nuw` or `inbounds` does no harm until then, so only of these do such flags hold for sure.
pub(super) fn never_poison(function: &Function, flow: &Flow, id: LoopId, last: BlockId) -> FxHashSet<ValueId> {
    let (mut pending, mut found) = (Vec::new(), FxHashSet::default());
    for &block in flow.loops.blocks(id).iter().filter(|&&block| flow.dom.dominates(block, last)) {
        let insts = function[block].insts.iter().map(|&value| &function[value]);
        pending.extend(insts.filter(|inst| matches!(inst.op, Op::Load(_) | Op::Store(_))).map(|inst| inst.args[0]));
        pending.extend(function[block].terminator.operand());
    }
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        match inst.opcode() {
            _ if flow.loops.is_invariant(id, function, value) || !found.insert(value) => {}
            Some(Opcode::Select) => pending.push(inst.args[0]),
            // One operand of these can hide poison in the other.
            Some(Opcode::And | Opcode::Or) if inst.ty == Type::BOOL => {}
            Some(_) if !inst.ty.is_vector() => pending.extend(&inst.args),
            _ => {}
        }
    }
    found
}
