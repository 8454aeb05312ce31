//! Value numbering: one walk of the dominator tree that folds, and merges values that must be equal.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::fold;
use crate::ir::{BlockId, Cfg, DomTree, Function, Op, Opcode, Substitution, Terminator, Type, ValueId};

/// What makes two instructions equal.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Pure(Opcode, Type, [ValueId; 3]),
    /// The contents of an address in one state of memory.
    Contents(ValueId, Type, MemoryState),
}

/// A name for all of memory, which changes whenever anything may write to it.
type MemoryState = u32;

/// Returns whether another walk may find more, since a value flowing along a back edge changed.
/// It changes no edge.
pub(super) fn merge_values(function: &mut Function, cfg: &Cfg, dom: &DomTree) -> bool {
    let mut numbering = Numbering {
        dom,
        known: FxHashMap::with_capacity_and_hasher(function.values.len(), Default::default()),
        conditions: FxHashMap::default(),
        substitution: Substitution::default(),
        states: 0,
    };
    let mut final_states: IndexVec<BlockId, Option<MemoryState>> = index_vec![None; function.blocks.len()];
    for &block in dom.preorder() {
        let shared = cfg.predecessors(block).iter().map(|&from| final_states[from]).all_equal_value().ok().flatten();
        let mut state = shared.unwrap_or_else(|| numbering.new_state());
        for position in 0..function[block].insts.len() {
            numbering.visit(function, block, function[block].insts[position], &mut state);
        }
        final_states[block] = Some(state);
        numbering.visit_branch(function, cfg, block);
    }
    numbering.substitution.apply(function);
    let is_trivial = |&phi: &ValueId| only_operand(function, phi).is_some();
    dom.preorder().iter().any(|&block| function.phis(block).iter().any(is_trivial))
}

struct Numbering<'a> {
    dom: &'a DomTree,
    /// The latest value with each key, and the block from which it holds. Earlier ones cannot dominate what is left.
    known: FxHashMap<Key, (ValueId, BlockId)>,
    /// Conditions that were branched on: the block where each is true and the one where it is false, if there is one.
    conditions: FxHashMap<ValueId, [Option<BlockId>; 2]>,
    substitution: Substitution,
    states: MemoryState,
}

impl Numbering<'_> {
    fn new_state(&mut self) -> MemoryState {
        self.states += 1;
        self.states
    }

    fn visit(&mut self, function: &mut Function, block: BlockId, value: ValueId, state: &mut MemoryState) {
        function[value].args.iter_mut().for_each(|arg| *arg = self.substitution.get(*arg));
        let inst = &function[value];
        if inst.has_side_effects() {
            *state = self.new_state();
        }
        let replacement = match inst.op {
            Op::Phi(_) => only_operand(function, value),
            Op::Pure(_) => fold::fold(function, value).or_else(|| self.merge_pure(function, block, value)),
            Op::Load(access) if !access.volatile => {
                self.merge(Key::Contents(inst.args[0], inst.ty, *state), block, value)
            }
            Op::Store(access) if !access.volatile => {
                let stored = inst.args[1];
                self.known.insert(Key::Contents(inst.args[0], function[stored].ty, *state), (stored, block));
                None
            }
            _ => None,
        };
        if let Some(replacement) = replacement {
            self.substitution.set(value, replacement);
        }
    }

    fn merge_pure(&mut self, function: &mut Function, block: BlockId, value: ValueId) -> Option<ValueId> {
        let inst = &function[value];
        let (opcode, flags) = (inst.opcode()?, inst.flags);
        let mut args = [0, 1, 2].map(|index| *inst.args.get(index).unwrap_or(&inst.args[0]));
        if opcode.is_commutative() {
            args = [args[0].min(args[1]), args[0].max(args[1]), args[0].min(args[1])];
        }
        let earlier = self.merge(Key::Pure(opcode, inst.ty, args), block, value)?;
        function[earlier].flags &= flags;
        Some(earlier)
    }

    fn merge(&mut self, key: Key, block: BlockId, value: ValueId) -> Option<ValueId> {
        let entry = self.known.entry(key).or_insert((value, block));
        if !self.dom.dominates(entry.1, block) {
            *entry = (value, block);
        }
        (entry.0 != value).then_some(entry.0)
    }

    /// Drops a negation from a branch's condition, and settles one that an earlier branch has decided.
    fn visit_branch(&mut self, function: &mut Function, cfg: &Cfg, block: BlockId) {
        let Terminator::Branch { condition, mut targets, mut odds, line } = function[block].terminator else { return };
        let mut condition = self.substitution.get(condition);
        if let Some(positive) = function.negated(condition) {
            (condition, targets, odds) = (positive, [targets[1], targets[0]], odds.inverse());
        }
        let sides = self.conditions.entry(condition).or_default();
        match sides.iter().position(|side| side.is_some_and(|side| self.dom.dominates(side, block))) {
            Some(side) => condition = function.int(Type::BOOL, (side == 0).into()),
            None => {
                *sides = targets.map(|to| (cfg.predecessors(to).len() == 1 && targets[0] != targets[1]).then_some(to))
            }
        }
        function[block].terminator = Terminator::Branch { condition, targets, odds, line };
    }
}

/// The one value, other than itself, that a phi can take.
fn only_operand(function: &Function, phi: ValueId) -> Option<ValueId> {
    function[phi].args.iter().copied().filter(|&arg| arg != phi).all_equal_value().ok()
}
