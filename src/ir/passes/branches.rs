//! Removing branches that decide nothing, and blocks that are unreachable, empty or could be one.

use index_vec::IndexVec;

use crate::ir::{Block, BlockId, Cfg, Function, Substitution, Terminator};

/// Returns whether an edge went away or blocks were merged, which may let more values fold.
pub(super) fn simplify_branches(function: &mut Function) -> bool {
    let mut changed = settle_branches(function);
    let mut cfg = Cfg::new(function);
    changed |= remove_unreachable(function, &cfg);
    if bypass_empty_blocks(function, &cfg) {
        changed |= settle_branches(function);
        cfg = Cfg::new(function);
        remove_unreachable(function, &cfg);
    }
    merge_chains(function, &cfg) | changed
}

/// Phis are left to [`remove_unreachable`].
fn settle_branches(function: &mut Function) -> bool {
    let mut changed = false;
    for block in function.blocks.indices() {
        let Terminator::Branch { condition, targets, .. } = function[block].terminator else { continue };
        let kept = match function.as_constant(condition) {
            Some(datum) if !datum.is_true() => targets[1],
            None if targets[0] != targets[1] => continue,
            _ => targets[0],
        };
        function[block].terminator = Terminator::Jump(kept);
        changed = true;
    }
    changed
}

/// Empties unreachable blocks, and drops what phis take along edges that are gone. Returns whether a phi changed.
fn remove_unreachable(function: &mut Function, cfg: &Cfg) -> bool {
    let mut changed = false;
    for block in function.blocks.indices() {
        if !cfg.is_reachable(block) {
            function[block] = Block::default();
        }
        for index in 0..function.phis(block).len() {
            let Function { blocks, values, .. } = function;
            values[blocks[block].insts[index]].retain_incoming(|from, _| {
                let is_edge = cfg.is_reachable(from) && blocks[from].terminator.successors().contains(&block);
                changed |= !is_edge;
                is_edge
            });
        }
    }
    changed
}

/// Sends edges past blocks that only jump on, where no phi needs to tell the paths apart.
fn bypass_empty_blocks(function: &mut Function, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &block in cfg.reverse_postorder()[1..].iter().rev() {
        let Terminator::Jump(target) = function[block].terminator else { continue };
        let is_empty = function[block].insts.is_empty() && function[block].source_loop.is_none();
        if is_empty && target != block && function.phis(target).is_empty() {
            cfg.predecessors(block).iter().for_each(|&from| function.redirect_edge(from, block, target));
            changed = true;
        }
    }
    changed
}

/// Joins each block to its only predecessor, if that leads nowhere else.
fn merge_chains(function: &mut Function, cfg: &Cfg) -> bool {
    let mut substitution = Substitution::default();
    let mut changed = false;
    let mut absorbed_by: IndexVec<BlockId, BlockId> = function.blocks.indices().collect();
    for &block in cfg.reverse_postorder() {
        while let Some(next) = sole_successor(function, cfg, block) {
            let insts = std::mem::take(&mut function[next].insts);
            for &phi in insts.iter().take_while(|&&value| function[value].is_phi()) {
                substitution.set(phi, function[phi].args[0]);
            }
            function.adopt(block, insts);
            function[block].terminator = std::mem::take(&mut function[next].terminator);
            absorbed_by[next] = block;
            changed = true;
        }
    }
    substitution.apply(function);
    if changed {
        cfg.reverse_postorder().iter().for_each(|&block| function.rename_predecessors(block, |from| absorbed_by[from]));
    }
    changed
}

fn sole_successor(function: &Function, cfg: &Cfg, block: BlockId) -> Option<BlockId> {
    match function[block].terminator {
        Terminator::Jump(next) if cfg.predecessors(next).len() == 1 => Some(next),
        _ => None,
    }
}
