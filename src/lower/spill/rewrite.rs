//! Moves values to the stack: each is stored once, and loaded again before the ops that read it.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use crate::lower::{Action, File, Input, Lowered, MachineOp, Source, load_operation, store_operation};

use crate::problem::OpId;
use crate::resources::Machine;

impl Lowered {
    /// The same loop in which each of `reloads`, a reader and what it reads, comes from the stack. Later readers in
    /// the pass share that load. A value's first read in any later pass must be among them.
    pub(super) fn spilled(&self, reloads: &FxHashSet<(OpId, Source)>, machine: &Machine) -> Self {
        // New ops go at the end, and are then moved into program order.
        let (mut next, mut order) = (self.clone(), Vec::new());
        let spills = self.add_spills(&mut next, reloads, machine);
        let slot_of = |source| match source {
            Source::Invariant(id) => Some(Input { source: Source::SpilledInvariant(id), ty: self.invariants[id].ty }),
            Source::Result { op, distance } => {
                Some(Input { source: Source::Result { op: spills[op]?, distance }, ty: self.ops[op].ty })
            }
            _ => None,
        };
        // For each value that has left its register: where it has been reloaded to, if it has.
        let mut moved: FxHashMap<Source, Option<Source>> = FxHashMap::default();
        for (id, op) in self.ops.iter_enumerated() {
            moved.extend(
                op.inputs
                    .iter()
                    .filter(|input| reloads.contains(&(id, input.source)))
                    .map(|input| (input.source, None)),
            );
            for (index, input) in op.inputs.iter().enumerate() {
                let Some((register, slot)) = moved.get_mut(&input.source).zip(slot_of(input.source)) else { continue };
                if register.is_none() && !op.only_saves(index) {
                    order.push(next.ops.push(self.stack_op(Action::Reload, slot, id, machine)));
                    *register = Some(Source::Result { op: next.ops.last_idx(), distance: 0 });
                }
                next.ops[id].inputs[index].source = register.unwrap_or(slot.source);
            }
            order.push(id);
            order.extend(spills[id]);
        }
        for input in next.finish.iter_mut().flat_map(|finish| &mut finish.live_out) {
            input.source = slot_of(input.source).map_or(input.source, |slot| slot.source);
        }
        next.reorder(&order);
        next.derive_problem(machine);
        next
    }

    /// Adds to `next` a store of each result that is reloaded, which takes over its initial values.
    fn add_spills(
        &self,
        next: &mut Self,
        reloads: &FxHashSet<(OpId, Source)>,
        machine: &Machine,
    ) -> IndexVec<OpId, Option<OpId>> {
        let mut spills = index_vec![None; self.ops.len()];
        for (reader, op) in self.ops.iter_enumerated() {
            for (index, id, _) in op.producers() {
                if spills[id].is_none() && reloads.contains(&(reader, op.inputs[index].source)) {
                    let value = Input { source: Source::Result { op: id, distance: 0 }, ty: self.ops[id].ty };
                    let initial = std::mem::take(&mut next.ops[id].initial);
                    spills[id] =
                        Some(next.ops.push(MachineOp { initial, ..self.stack_op(Action::Spill, value, id, machine) }));
                }
            }
        }
        spills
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
            class: machine
                .class_of(if reloads { load_operation(ty) } else { store_operation(ty) })
                .expect("every machine loads and stores"),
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
