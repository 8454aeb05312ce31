//! Turning a branch around a few cheap, pure instructions into selects, as `a < b ? a : b` needs.

use crate::ir::{BlockId, Cfg, Function, Inst, Opcode, Substitution, Terminator};

/// How many instructions, over both arms, are worth running needlessly.
const MAX_SPECULATED: usize = 2;

/// Returns whether any branch went away.
pub(super) fn form_selects(function: &mut Function, cfg: &Cfg) -> bool {
    let mut substitution = Substitution::default();
    let mut changed = false;
    for &block in cfg.reverse_postorder().iter().rev() {
        let Terminator::Branch { condition, targets, odds, line } = function[block].terminator else { continue };
        // For each side: the block that it enters the join from, and the join.
        let sides = targets.map(|to| arm_exit(function, cfg, to).map_or((block, to), |join| (to, join)));
        let [(if_true, join), (if_false, other)] = sides;
        let arms = || [if_true, if_false].into_iter().filter(|&arm| arm != block);
        if join != other
            || if_true == if_false
            || cfg.predecessors(join).len() != 2
            || function.phis(join).iter().any(|&phi| function[phi].ty.bits() == 0)
            || arms().map(|arm| function[arm].insts.len()).sum::<usize>() > MAX_SPECULATED
        {
            continue;
        }
        for arm in arms() {
            let arm = std::mem::take(&mut function[arm]);
            function.adopt(block, arm.insts);
        }
        for phi in function.phis(join).to_vec() {
            let [a, b] = [if_true, if_false].map(|from| function[phi].incoming_from(from).unwrap_or(phi));
            let select = Inst::pure(Opcode::Select, function[phi].ty, &[condition, a, b]);
            let name = function[phi].name.clone();
            substitution.set(phi, function.append(block, Inst { odds, line, name, ..select }));
        }
        function[block].terminator = Terminator::Jump(join);
        changed = true;
    }
    substitution.apply(function);
    changed
}

/// Where `block` jumps to, if it has one way in and is safe and cheap to run on any path.
fn arm_exit(function: &Function, cfg: &Cfg, block: BlockId) -> Option<BlockId> {
    let is_cheap = |opcode: Opcode| !opcode.may_trap() && !matches!(opcode, Opcode::FDiv | Opcode::FSqrt);
    let Terminator::Jump(next) = function[block].terminator else { return None };
    let speculable = function[block].insts.iter().all(|&value| function[value].opcode().is_some_and(is_cheap));
    (speculable && cfg.predecessors(block).len() == 1).then_some(next)
}
