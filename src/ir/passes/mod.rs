//! The passes that turn what a front end read into clean SSA with canonical loops.
//!
//! A canonical loop has a preheader and one latch, and tests for its exit at the latch if it tested at the header.
//! Its exit blocks are entered only from inside it, and values leave it only through their phis.

mod arms;
mod branches;
mod canonical;
mod fold;
mod freeze;
mod hoist;
mod inline;
mod numbering;
mod promote;
mod rotate;
mod selects;

pub(crate) use fold::fold_constants;

use super::{Cfg, DomTree, Function, FunctionId, Module};

/// Simplifying usually settles in two or three rounds; this bounds the work on contrived input.
const MAX_ROUNDS: usize = 12;

/// Inlines helpers into every function that has a loop, promotes its variables and canonicalises it.
pub fn prepare(module: &mut Module) {
    prepare_from(module, FunctionId::new(0));
}

/// [`prepare`] for the functions from `first` on, which have been added since it last ran.
pub(crate) fn prepare_from(module: &mut Module, first: FunctionId) {
    for id in inline::inline_and_promote(module, first) {
        let function = &mut module.functions[id];
        if freeze::drop_frozen_promises(function) {
            simplify(function);
        }
        canonicalize_simplified(function);
    }
}

/// Simplifies `function` and puts its loops in canonical form, with pure invariants hoisted.
pub fn canonicalize(function: &mut Function) {
    simplify(function);
    canonicalize_simplified(function);
}

/// Folds, merges equal values, and removes dead code and needless branches. Loops lose their canonical form.
fn simplify(function: &mut Function) {
    branches::simplify_branches(function);
    for _ in 0..MAX_ROUNDS {
        let cfg = Cfg::new(function);
        let unsettled = numbering::merge_values(function, &cfg, &DomTree::new(&cfg));
        remove_dead_code(function);
        let merged = arms::merge_arms(function, &cfg) | selects::form_selects(function, &cfg);
        if !(branches::simplify_branches(function) | merged | unsettled) {
            break;
        }
    }
}

fn canonicalize_simplified(function: &mut Function) {
    let mut flow = canonical::add_loop_blocks(function);
    if rotate::rotate_loops(function, &flow) {
        simplify(function);
        flow = canonical::add_loop_blocks(function);
    }
    if hoist::hoist_invariants(function, &flow) {
        numbering::merge_values(function, &flow.cfg, &flow.dom);
        remove_dead_code(function);
    }
    canonical::add_exit_phis(function, &flow);
}

fn remove_dead_code(function: &mut Function) {
    let live = function.live_values([]);
    function.blocks.iter_mut().for_each(|block| block.insts.retain(|&value| live[value]));
}
