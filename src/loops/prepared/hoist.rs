//! Moving accesses whose address does not change out of loops: loads before, and stores after.

use rustc_hash::FxHashMap;

use super::origins::Origins;
use super::readable::is_always_readable;
use crate::ir::{BlockId, Flow, Function, Inst, LoopId, Module, Op, Opcode, Type, ValueId};
use crate::loops::certain::last_certain_block;

/// Loops with more accesses than this are left alone, since each candidate is compared with all of them.
const MAX_ACCESSES: usize = 2048;
/// Only this many levels of a nest are treated, from the innermost out.
const MAX_HEIGHT: u32 = 4;

/// Returns whether anything moved, in which case the loops need to be made canonical again.
pub fn hoist_memory(module: &Module, function: &mut Function, flow: &Flow, origins: &Origins) -> bool {
    let mut heights = vec![1; flow.loops.ids().count()];
    let mut replacements = FxHashMap::default();
    let mut changed = false;
    for id in flow.loops.ids().rev() {
        if let Some(parent) = flow.loops[id].parent {
            heights[parent.index()] = heights[parent.index()].max(heights[id.index()] + 1);
        }
        let (Some(preheader), Some(latch)) = (flow.loops[id].preheader, flow.loops[id].latch) else { continue };
        let Some(accesses) = (heights[id.index()] <= MAX_HEIGHT).then(|| accesses(function, flow, id)).flatten() else {
            continue;
        };
        let (exits, last_certain) = (flow.loops.exits(id, function).collect(), last_certain_block(function, flow, id));
        let replacements = &mut replacements;
        let mut mover = Mover {
            module,
            function,
            flow,
            origins,
            id,
            preheader,
            latch,
            exits,
            last_certain,
            accesses,
            replacements,
        };
        changed |= mover.hoist() | mover.promote();
    }
    if !replacements.is_empty() {
        function.replace_uses(|value| resolve(&replacements, value));
    }
    changed
}

fn resolve(replacements: &FxHashMap<ValueId, ValueId>, value: ValueId) -> ValueId {
    std::iter::successors(Some(value), |value| replacements.get(value).copied()).last().unwrap_or(value)
}

/// The loads and stores of a loop, unless something else in it touches memory.
fn accesses(function: &Function, flow: &Flow, id: LoopId) -> Option<Vec<ValueId>> {
    let mut accesses = Vec::new();
    for &value in flow.loops.blocks(id).iter().flat_map(|&block| &function[block].insts) {
        match function[value].op {
            Op::Load(access) | Op::Store(access) if !access.volatile => accesses.push(value),
            Op::Pure(_) | Op::Phi(_) => {}
            _ => return None,
        }
    }
    (accesses.len() <= MAX_ACCESSES).then_some(accesses)
}

struct Mover<'a> {
    module: &'a Module,
    function: &'a mut Function,
    flow: &'a Flow,
    origins: &'a Origins,
    id: LoopId,
    preheader: BlockId,
    latch: BlockId,
    exits: Vec<(BlockId, BlockId)>,
    last_certain: BlockId,
    accesses: Vec<ValueId>,
    /// Loads that were removed, with the value that each would have read.
    replacements: &'a mut FxHashMap<ValueId, ValueId>,
}

impl Mover<'_> {
    fn is_invariant(&self, value: ValueId) -> bool {
        self.flow.loops.is_invariant(self.id, self.function, resolve(self.replacements, value))
    }

    /// Whether `block` runs whenever the loop is entered.
    fn is_certain(&self, block: BlockId) -> bool {
        self.flow.dom.dominates(block, self.last_certain)
    }

    fn is_store(&self, access: ValueId) -> bool {
        matches!(self.function[access].op, Op::Store(_))
    }

    fn accessed_type(&self, access: ValueId) -> Type {
        self.function[if self.is_store(access) { self.function[access].args[1] } else { access }].ty
    }

    fn may_alias(&self, a: ValueId, b: ValueId) -> bool {
        !self.are_fields(a, b) && self.origins.may_alias(self.module, self.function, a, b)
    }

    /// Fields of one object are apart if that object is the same in every iteration.
    fn are_fields(&self, a: ValueId, b: ValueId) -> bool {
        let [(base, at, bytes), (other_base, other_at, other_bytes)] = [a, b].map(|access| {
            let (address, bytes) = (self.function[access].args[0], i128::from(self.accessed_type(access).bytes()));
            let sum = Some(&self.function[address]).filter(|sum| sum.opcode() == Some(Opcode::PtrAdd));
            sum.and_then(|sum| Some((sum.args[0], self.function.as_int(sum.args[1])?, bytes)))
                .unwrap_or((address, 0, bytes))
        });
        base == other_base && (at + bytes <= other_at || other_at + other_bytes <= at)
    }

    /// Hoists the loads that nothing in the loop overwrites, the divisions that are sure to run, and what they feed.
    fn hoist(&mut self) -> bool {
        let (mut loaded, mut changed) = (FxHashMap::default(), false);
        let (loops, id) = (&self.flow.loops, self.id);
        for &block in loops.blocks(id).iter().filter(|&&block| loops.loop_of(block) == Some(id)) {
            let mut insts = std::mem::take(&mut self.function[block].insts);
            insts.retain(|&value| {
                if !self.can_hoist(value, block) {
                    return true;
                }
                self.function.adopt(self.preheader, [value]);
                changed = true;
                let inst = &self.function[value];
                let args: Vec<ValueId> = inst.args.iter().map(|&arg| resolve(self.replacements, arg)).collect();
                let first = *loaded.entry((inst.op.clone(), inst.ty, inst.flags, args)).or_insert(value);
                self.replacements.extend((first != value).then_some((value, first)));
                false
            });
            self.function[block].insts = insts;
        }
        self.accesses.retain(|&access| !self.flow.loops.is_invariant(self.id, self.function, access));
        changed
    }

    fn can_hoist(&self, value: ValueId, block: BlockId) -> bool {
        let inst = &self.function[value];
        inst.args.iter().all(|&arg| self.is_invariant(arg))
            && match inst.op {
                Op::Pure(opcode) => !opcode.may_trap() || self.is_certain(block),
                Op::Load(_) => {
                    !self.accesses.iter().any(|&other| self.is_store(other) && self.may_alias(value, other))
                        && (self.is_certain(block) || is_always_readable(self.module, self.function, value))
                }
                _ => false,
            }
    }

    /// Keeps in a register each cell that is written in every iteration and that no other access may touch.
    fn promote(&mut self) -> bool {
        let [(from, exit)] = self.exits[..] else { return false };
        let mut changed = false;
        for store in self.accesses.clone() {
            let address = self.function[store].args[0];
            if from != self.latch
                || !self.is_store(store)
                || !self.is_invariant(address)
                || !self.accesses.contains(&store)
            {
                continue;
            }
            let is_of_cell = |&access: &ValueId| {
                self.function[access].args[0] == address
                    && self.accessed_type(access) == self.accessed_type(store)
                    && self.function[access]
                        .block
                        .is_some_and(|block| self.flow.loops.loop_of(block) == Some(self.id) && self.is_certain(block))
            };
            let (cell, others): (Vec<ValueId>, Vec<ValueId>) = self.accesses.iter().copied().partition(is_of_cell);
            // A store may give memory a new type, so types tell nothing of a cell unless the loop reads it first.
            let is_typed = cell.first().is_some_and(|&first| !self.is_store(first));
            let clashes = |own: ValueId, other: ValueId| match is_typed {
                true => self.may_alias(own, other),
                false => {
                    !self.are_fields(own, other)
                        && self.origins.may_share_object(self.module, self.function, own, other)
                }
            };
            if cell.contains(&store) && !others.iter().any(|&other| cell.iter().any(|&own| clashes(own, other))) {
                self.keep_in_register(&cell, store, exit);
                self.accesses = others;
                changed = true;
            }
        }
        changed
    }

    fn keep_in_register(&mut self, cell: &[ValueId], store: ValueId, exit: BlockId) {
        let (ty, mut sunk) = (self.accessed_type(store), self.function[store].clone());
        let Op::Store(access) = sunk.op else { return };
        let initial =
            self.function.append(self.preheader, Inst::new(Op::Load(access), ty, &sunk.args[..1]).at_line(sunk.line));
        let phi = self.function.add_phi(self.flow.loops[self.id].header, ty, &[(self.preheader, initial)]);
        let mut current = phi;
        for &access in cell {
            match self.is_store(access) {
                true => current = self.function[access].args[1],
                false => _ = self.replacements.insert(access, current),
            }
            if let Some(block) = self.function[access].block {
                self.function[block].insts.retain(|&value| value != access);
            }
        }
        self.function[phi].set_incoming(self.latch, current);
        sunk.args[1] = current;
        self.function.insert(exit, self.function.phis(exit).len(), sunk);
    }
}
