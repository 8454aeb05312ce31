//! Merging what both arms of an `if` do: equal computations and loads move above it, and stores to one address below.

use rustc_hash::FxHashMap;

use crate::ir::{Args, BlockId, Cfg, Function, Op, Substitution, Terminator, Type, ValueId};

/// Returns whether anything was merged. It changes no edge.
pub(super) fn merge_arms(function: &mut Function, cfg: &Cfg) -> bool {
    let mut substitution = Substitution::default();
    let mut changed = false;
    for &block in cfg.reverse_postorder().iter().rev() {
        if let Terminator::Branch { targets: arms, .. } = function[block].terminator
            && arms[0] != arms[1]
            && arms.iter().all(|&arm| cfg.predecessors(arm).len() == 1 && !function[arm].insts.is_empty())
        {
            changed |= hoist(function, block, arms, &mut substitution);
            while sink_store(function, cfg, arms, &mut substitution).is_some() {
                changed = true;
            }
        }
    }
    substitution.apply(function);
    changed
}

/// The instructions of `arm` that could run before it if their operands did: those before any side effect.
fn leading(function: &Function, arm: BlockId) -> Vec<ValueId> {
    let insts = function[arm].insts.iter().copied().take_while(|&value| !function[value].has_side_effects());
    insts.filter(|&value| matches!(function[value].op, Op::Pure(_) | Op::Load(_))).collect()
}

fn hoist(
    function: &mut Function,
    block: BlockId,
    [first, second]: [BlockId; 2],
    substitution: &mut Substitution,
) -> bool {
    let key = |function: &Function, substitution: &mut Substitution, value: ValueId| -> (Op, Type, Args) {
        let inst = &function[value];
        (inst.op.clone(), inst.ty, inst.args.iter().map(|&arg| substitution.get(arg)).collect())
    };
    let mut candidates: FxHashMap<_, _> =
        leading(function, first).into_iter().map(|value| (key(function, substitution, value), value)).collect();
    let mut changed = false;
    // An instruction of one arm can equal one of the other only if its operands are above both, or have moved there.
    for twin in leading(function, second) {
        if let Some(value) = candidates.remove(&key(function, substitution, twin)) {
            function[value].flags = function[value].flags & function[twin].flags;
            function.adopt(block, [value]);
            substitution.set(twin, value);
            changed = true;
        }
    }
    let Function { blocks, values, .. } = function;
    blocks[first].insts.retain(|&value| values[value].block == Some(first));
    blocks[second].insts.retain(|&value| substitution.get(value) == value);
    changed
}

/// Replaces the stores that end both arms by one store of a phi, where the arms meet.
fn sink_store(function: &mut Function, cfg: &Cfg, arms: [BlockId; 2], substitution: &mut Substitution) -> Option<()> {
    let Terminator::Jump(join) = function[arms[0]].terminator else { return None };
    let stores = [*function[arms[0]].insts.last()?, *function[arms[1]].insts.last()?];
    let [a, b] = stores.map(|store| &function[store]);
    let is_same = matches!(a.op, Op::Store(_))
        && a.op == b.op
        && substitution.get(a.args[0]) == substitution.get(b.args[0])
        && function[a.args[1]].ty == function[b.args[1]].ty
        && function[arms[1]].terminator == Terminator::Jump(join)
        && cfg.predecessors(join).len() == 2;
    let (ty, incoming) = is_same.then(|| (function[a.args[1]].ty, [(arms[0], a.args[1]), (arms[1], b.args[1])]))?;
    arms.into_iter().for_each(|arm| _ = function[arm].insts.pop());
    function[stores[0]].args[1] = function.add_phi(join, ty, &incoming);
    function[stores[0]].block = Some(join);
    let position = function.phis(join).len();
    function[join].insts.insert(position, stores[0]);
    Some(())
}
