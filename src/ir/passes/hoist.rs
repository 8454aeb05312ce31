//! Moving pure instructions that cannot trap out of the loops in which they do not vary.

use crate::ir::{BlockId, Flow, Function, LoopId, Opcode, ValueId};

/// Returns whether anything moved.
pub(super) fn hoist_invariants(function: &mut Function, flow: &Flow) -> bool {
    let mut changed = false;
    for &block in flow.loops.order() {
        let Some(id) = flow.loops.loop_of(block) else { continue };
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| {
            let target = outermost_home(function, flow, id, value);
            if let Some(preheader) = target {
                function.adopt(preheader, [value]);
                changed = true;
            }
            target.is_none()
        });
        function[block].insts = insts;
    }
    changed
}

fn outermost_home(function: &Function, flow: &Flow, id: LoopId, value: ValueId) -> Option<BlockId> {
    let inst = &function[value];
    let opcode: Opcode = inst.opcode()?;
    if opcode.may_trap() && matches!(function.as_int(inst.args[1]), None | Some(0 | -1)) {
        return None;
    }
    let invariant = |&id: &LoopId| inst.args.iter().all(|&arg| flow.loops.is_invariant(id, function, arg));
    flow.loops[flow.loops.ancestors(id).take_while(invariant).last()?].preheader
}
