//! Removing instructions whose results nothing needs.

use index_vec::{IndexVec, index_vec};

use crate::ir::{Function, ValueId};

/// Keeps side effects, the operands of terminators, and all that they use.
pub(super) fn remove_dead_code(function: &mut Function) {
    let mut live: IndexVec<ValueId, bool> = index_vec![false; function.values.len()];
    let mut work = Vec::new();
    for block in &function.blocks {
        work.extend(block.insts.iter().filter(|&&value| function[value].has_side_effects()));
        work.extend(block.terminator.operand());
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut live[value], true) {
                work.extend_from_slice(&function[value].args);
            }
        }
    }
    function.blocks.iter_mut().for_each(|block| block.insts.retain(|&value| live[value]));
}
