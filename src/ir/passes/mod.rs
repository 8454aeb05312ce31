//! The passes that turn what a front end read into clean SSA with canonical loops.
//!
//! A canonical loop has a preheader and one latch, and tests for its exit at the latch if it tested at the header.
//! Its exit blocks are entered only from inside it, and values leave it only through their phis.

mod arms;
mod branches;
mod canonical;
mod dead;
mod fold;
mod hoist;
mod inline;
mod numbering;
mod promote;
mod rotate;
mod selects;

pub(crate) use fold::fold_constants;

use super::{Cfg, DomTree, Flow, Function, FunctionId, Module, ValueId};

/// Simplifying usually settles in two or three rounds; this bounds the work on contrived input.
const MAX_ROUNDS: usize = 12;

/// Inlines helpers into every function that has a loop, promotes its variables and canonicalises it.
pub fn prepare(module: &mut Module) {
    prepare_from(module, FunctionId::new(0));
}

/// [`prepare`] for the functions from `first` on, which have been added since it last ran.
pub(crate) fn prepare_from(module: &mut Module, first: FunctionId) {
    for id in inline::inline_and_promote(module, first) {
        canonicalize_simplified(&mut module.functions[id]);
    }
}

/// Simplifies `function` and puts its loops in canonical form, with pure invariants hoisted.
pub fn canonicalize(function: &mut Function) {
    simplify(function);
    canonicalize_simplified(function);
}

/// Puts the loops of `function` in canonical form, without rotating or simplifying them.
pub fn close_loops(function: &mut Function) -> Flow {
    let flow = canonical::add_loop_blocks(function);
    canonical::add_exit_phis(function, &flow);
    flow
}

/// Folds, merges equal values, and removes dead code and needless branches. Loops lose their canonical form.
pub fn simplify(function: &mut Function) {
    branches::simplify_branches(function);
    for _ in 0..MAX_ROUNDS {
        let cfg = Cfg::new(function);
        let unsettled = numbering::merge_values(function, &cfg, &DomTree::new(&cfg));
        dead::remove_dead_code(function);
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
        dead::remove_dead_code(function);
    }
    canonical::add_exit_phis(function, &flow);
}

/// Values that are to be replaced by others.
#[derive(Default)]
struct Substitution(Vec<Option<ValueId>>);

impl Substitution {
    fn set(&mut self, old: ValueId, new: ValueId) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, None);
        }
        self.0[old.index()] = Some(new);
    }

    /// What `value` finally becomes.
    fn get(&mut self, value: ValueId) -> ValueId {
        let mut last = value;
        while let Some(&Some(next)) = self.0.get(last.index()) {
            last = next;
        }
        let mut step = value;
        while step != last {
            step = self.0[step.index()].replace(last).unwrap_or(last);
        }
        last
    }

    /// Rewrites every use, and drops the replaced instructions.
    fn apply(mut self, function: &mut Function) {
        if !self.0.is_empty() {
            function.blocks.iter_mut().for_each(|block| block.insts.retain(|&value| self.get(value) == value));
            function.replace_uses(|value| self.get(value));
        }
    }
}
