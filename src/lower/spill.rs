//! Moves values to the stack: each is stored once, and loaded again before the ops that read it.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::{Action, File, Input, Lowered, MachineOp, Source, memory_operation};
use crate::loops::body::InvariantId;
use crate::problem::OpId;
use crate::resources::Machine;

impl Lowered {
    /// The same loop with some invariants, and the results of some ops, on the stack.
    ///
    /// `stays(writer, reader)` names the reads of those results that still come from a register.
    /// Reads from an earlier pass never do.
    pub fn spilled(
        &self,
        invariants: &[InvariantId],
        results: &[OpId],
        stays: impl Fn(OpId, OpId) -> bool,
        machine: &Machine,
    ) -> Self {
        let invariants: FxHashSet<InvariantId> = invariants.iter().copied().collect();
        let mut spills: IndexVec<OpId, Option<OpId>> = index_vec![None; self.ops.len()];
        // New ops go at the end, and are then moved into program order.
        let (mut next, mut order) = (self.clone(), Vec::new());
        for &id in results {
            let value = Input { source: Source::Result { op: id, distance: 0 }, ty: self.ops[id].ty };
            let initial = std::mem::take(&mut next.ops[id].initial);
            spills[id] = Some(next.ops.push(MachineOp { initial, ..self.stack_op(Action::Spill, value, id, machine) }));
        }
        let slot_of = |source, reader: Option<OpId>| match source {
            Source::Invariant(id) if invariants.contains(&id) => {
                Some(Input { source: Source::SpilledInvariant(id), ty: self.invariants[id].ty })
            }
            Source::Result { op, distance } if distance > 0 || reader.is_none_or(|reader| !stays(op, reader)) => {
                Some(Input { source: Source::Result { op: spills[op]?, distance }, ty: self.ops[op].ty })
            }
            _ => None,
        };
        for (id, op) in self.ops.iter_enumerated() {
            let mut reloads = FxHashMap::default();
            for (index, input) in op.inputs.iter().enumerate() {
                let Some(slot) = slot_of(input.source, Some(id)) else { continue };
                let only_saved = index > 0 && matches!(op.action, Action::Check { .. });
                let reload = || {
                    order.push(next.ops.push(self.stack_op(Action::Reload, slot, id, machine)));
                    Source::Result { op: next.ops.last_idx(), distance: 0 }
                };
                let source = if only_saved { slot.source } else { *reloads.entry(slot).or_insert_with(reload) };
                next.ops[id].inputs[index].source = source;
            }
            order.push(id);
            order.extend(spills[id]);
        }
        for input in next.finish.iter_mut().flat_map(|finish| &mut finish.live_out) {
            input.source = slot_of(input.source, None).map_or(input.source, |slot| slot.source);
        }
        next.reorder(&order);
        next.derive_problem(machine);
        next
    }

    /// A spill or a reload on behalf of the op `owner`.
    fn stack_op(&self, action: Action, input: Input, owner: OpId, machine: &Machine) -> MachineOp {
        let (ty, reloads) = (input.ty, action == Action::Reload);
        MachineOp {
            action,
            inputs: smallvec![input],
            runs_if: None,
            ty,
            file: Some(if reloads { self.files.holding(ty) } else { File::Stack }),
            initial: Vec::new(),
            anchored: false,
            class: machine.class_of(memory_operation(ty, reloads)).expect("every machine loads and stores"),
            variant: 0,
            line: self.ops[owner].line,
            name: None,
        }
    }

    fn reorder(&mut self, order: &[OpId]) {
        let mut ids = index_vec![OpId::new(0); order.len()];
        for (index, &old) in order.iter().enumerate() {
            ids[old] = OpId::new(index);
        }
        self.ops = order.iter().map(|&old| self.ops[old].clone()).collect();
        let live_out = self.finish.iter_mut().flat_map(|finish| &mut finish.live_out);
        for input in self.ops.iter_mut().flat_map(|op| &mut op.inputs).chain(live_out) {
            if let Source::Result { op, .. } = &mut input.source {
                *op = ids[*op];
            }
        }
        for order in &mut self.memory_order {
            (order.from, order.to) = (ids[order.from], ids[order.to]);
        }
    }
}
