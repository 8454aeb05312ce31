//! Making frozen values plain copies.
//!
//! A program may use a frozen value even where a promise was broken on the way to it. Analyses take each promise on
//! which a used value rests as kept, so those promises have to go.

use crate::ir::{Flags, Function, ValueId};

/// Returns whether any value was frozen.
pub(super) fn drop_frozen_promises(function: &mut Function) -> bool {
    let frozen: Vec<ValueId> =
        function.insts().filter(|&value| function[value].flags.contains(Flags::FROZEN)).collect();
    if frozen.is_empty() {
        return false;
    }
    let may_be_poison = function.sources(frozen, |inst| inst.is_phi() || inst.opcode().is_some());
    for (inst, _) in function.values.iter_mut().zip(may_be_poison).filter(|&(_, marked)| marked) {
        inst.flags &= Flags::REASSOCIATE | Flags::CONTRACT;
    }
    true
}
