//! Rewriting functions: moving edges, replacing values and cloning blocks.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{BlockId, Function, Op, Terminator, ValueId};

/// What each value and block becomes in a copy. Anything not listed stays itself.
#[derive(Clone, Debug, Default)]
pub struct CloneMap {
    /// The copy of each value.
    pub values: FxHashMap<ValueId, ValueId>,
    /// The copy of each block.
    pub blocks: FxHashMap<BlockId, BlockId>,
}

impl CloneMap {
    /// What `value` becomes.
    pub fn value(&self, value: ValueId) -> ValueId {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// What `block` becomes.
    pub fn block(&self, block: BlockId) -> BlockId {
        self.blocks.get(&block).copied().unwrap_or(block)
    }
}

impl Function {
    /// Calls `rename` on the phis of `block`, to change the predecessors that they name.
    pub(super) fn rename_predecessors(&mut self, block: BlockId, rename: impl Fn(BlockId) -> BlockId) {
        for &value in &self.blocks[block].insts {
            let Op::Phi(predecessors) = &mut self.values[value].op else { break };
            predecessors.iter_mut().for_each(|from| *from = rename(*from));
        }
    }

    /// Makes the phis of `block` take from `new` what they took from `old`.
    pub fn rename_predecessor(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        self.rename_predecessors(block, |from| if from == old { new } else { from });
    }

    /// Makes `from` go to `new` wherever it went to `old`. Phis are left to the caller.
    pub fn redirect_edge(&mut self, from: BlockId, old: BlockId, new: BlockId) {
        self[from].terminator.successors_mut().iter_mut().filter(|to| **to == old).for_each(|to| *to = new);
    }

    /// Puts a new, empty block on an edge.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let middle = self.add_block();
        self[middle].terminator = Terminator::Jump(to);
        self.redirect_edge(from, to, middle);
        self.rename_predecessor(to, from, middle);
        middle
    }

    /// Makes the edges from `predecessors` to `block` meet in a new block first.
    pub fn join_edges(&mut self, predecessors: &[BlockId], block: BlockId) -> BlockId {
        let join = self.add_block();
        self[join].terminator = Terminator::Jump(block);
        for &from in predecessors {
            self.redirect_edge(from, block, join);
        }
        let joined: FxHashSet<BlockId> = predecessors.iter().copied().collect();
        for phi in self.phis(block).to_vec() {
            let incoming: Vec<_> = self[phi].incoming().filter(|(from, _)| joined.contains(from)).collect();
            self[phi].retain_incoming(|from, _| !joined.contains(&from));
            let only = incoming.iter().map(|&(_, value)| value).all_equal_value();
            let merged = only.unwrap_or_else(|_| self.add_phi(join, self[phi].ty, &incoming));
            self[phi].set_incoming(join, merged);
        }
        join
    }

    /// Moves the instructions of `block` from position `index` on, and its terminator, to a new block after it.
    pub fn split_block(&mut self, block: BlockId, index: usize) -> BlockId {
        let tail = self.add_block();
        let moved = self[block].insts.split_off(index);
        self.adopt(tail, moved);
        self.move_terminator(block, tail);
        self[block].terminator = Terminator::Jump(tail);
        tail
    }

    /// Appends existing instructions, which no other block may still list, to `block`.
    pub fn adopt(&mut self, block: BlockId, insts: impl IntoIterator<Item = ValueId>) {
        for value in insts {
            self[value].block = Some(block);
            self[block].insts.push(value);
        }
    }

    /// Makes `to` end as `from` did, with the successors' phis to match. `from` is left unfinished.
    pub fn move_terminator(&mut self, from: BlockId, to: BlockId) {
        let terminator = std::mem::take(&mut self[from].terminator);
        for &successor in terminator.successors() {
            self.rename_predecessor(successor, from, to);
        }
        self[to].terminator = terminator;
    }

    /// Replaces each operand in `block` by `replace(operand)`.
    fn replace_uses_in(&mut self, block: BlockId, mut replace: impl FnMut(ValueId) -> ValueId) {
        let block = &mut self.blocks[block];
        for &value in &block.insts {
            self.values[value].args.iter_mut().for_each(|arg| *arg = replace(*arg));
        }
        block.terminator.map_operand(replace);
    }

    /// Replaces each operand of `user` by `replace(self, operand, the block in which it is read)`.
    pub(super) fn rewrite_operands(
        &mut self,
        user: ValueId,
        mut replace: impl FnMut(&mut Function, ValueId, BlockId) -> ValueId,
    ) {
        for index in 0..self[user].args.len() {
            if let Some(place) = self[user].use_block(index) {
                let operand = self[user].args[index];
                self[user].args[index] = replace(self, operand, place);
            }
        }
    }

    /// [`Function::rewrite_operands`] for each instruction of `block`, and for its terminator.
    pub(super) fn rewrite_uses(
        &mut self,
        block: BlockId,
        mut replace: impl FnMut(&mut Function, ValueId, BlockId) -> ValueId,
    ) {
        for user in self[block].insts.clone() {
            self.rewrite_operands(user, &mut replace);
        }
        if let Some(operand) = self[block].terminator.operand() {
            let replacement = replace(self, operand, block);
            self[block].terminator.map_operand(|_| replacement);
        }
    }

    /// Replaces each operand in the function by `replace(operand)`.
    pub fn replace_uses(&mut self, mut replace: impl FnMut(ValueId) -> ValueId) {
        for block in self.blocks.indices() {
            self.replace_uses_in(block, &mut replace);
        }
    }

    /// Lets every access alias every other, as far as types go.
    pub fn drop_type_tags(&mut self) {
        for inst in &mut self.values {
            if let Op::Load(access) | Op::Store(access) = &mut inst.op {
                access.tag = None;
            }
        }
    }

    /// Appends a copy of `value` to `block`, with operands renamed by `map`, and records it there.
    pub fn clone_inst(&mut self, value: ValueId, block: BlockId, map: &mut CloneMap) -> ValueId {
        let mut inst = self[value].clone();
        inst.args.iter_mut().for_each(|arg| *arg = map.value(*arg));
        let copy = self.append(block, inst);
        map.values.insert(value, copy);
        copy
    }

    /// Copies `blocks`, renaming by `map` and recording the copies there.
    ///
    /// An instruction that `map` already lists is not copied, which is how a phi is replaced by one of its
    /// values. Edges into the copy, and the phis of blocks that it leads out to, are left to the caller.
    pub fn clone_blocks(&mut self, blocks: &[BlockId], map: &mut CloneMap) {
        for &block in blocks {
            let copy = self.add_block();
            self[copy].terminator = self[block].terminator.clone();
            self[copy].source_loop = self[block].source_loop.clone();
            map.blocks.insert(block, copy);
            for value in self[block].insts.clone() {
                map.values.entry(value).or_insert_with(|| self.append(copy, self[value].clone()));
            }
        }
        for &block in blocks {
            let copy = map.block(block);
            self.replace_uses_in(copy, |value| map.value(value));
            self.rename_predecessors(copy, |from| map.block(from));
            self[copy].terminator.successors_mut().iter_mut().for_each(|to| *to = map.block(*to));
        }
    }

    /// Every operand in `block`, the terminator's included.
    pub fn operands_in(&self, block: BlockId) -> impl Iterator<Item = ValueId> + '_ {
        let args = self[block].insts.iter().flat_map(|&value| self[value].args.iter().copied());
        args.chain(self[block].terminator.operand())
    }
}
