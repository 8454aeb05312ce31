//! Merges an op into its only reader where the machine does both at once.

use index_vec::IndexVec;
use smallvec::smallvec;

use super::expand::MAX_ADD_SHIFT;
use super::graph::{Kind, NodeId, Value, Values};
use super::import::Imported;
use super::{Action, operation_of};
use crate::ir::Opcode::{self, *};
use crate::resources::machine::Operation;

type Merged = (Kind, Values);

pub(super) fn combine(imported: &mut Imported) {
    let uses = imported.use_counts();
    for id in uses.indices().filter(|&id| uses[id] > 0) {
        let Some((opcode, args)) = imported.graph.as_computed(imported.graph.value(id)) else { continue };
        let matcher = Matcher { imported, uses: &uses, id };
        let merged = match (opcode, args) {
            (SExt, &[value]) => {
                fold_extension(imported, &uses, id, value);
                continue;
            }
            (FMulAdd, &[a, b, c]) => matcher.multiply_add([a, b, c], false, false),
            (Add | Sub | FAdd | FSub | PtrAdd, &[a, b]) => matcher.sum(opcode, a, b),
            _ => None,
        };
        if let Some((kind, args)) = merged {
            let node = &mut imported.graph.nodes[id];
            (node.kind, node.args) = (kind, args);
        }
    }
}

/// Makes a load extend its value with the sign, if its only other use is its own effect.
fn fold_extension(imported: &mut Imported, uses: &IndexVec<NodeId, u32>, extension: NodeId, value: Value) {
    let nodes = &mut imported.graph.nodes;
    if let Some(load) = value.as_node().filter(|&load| uses[load] == 2)
        && let Kind::Op(Action::Load { access, .. }, Operation::Load) = nodes[load].kind
        && access.ty == value.ty
        && value.ty.bits() >= 8
    {
        nodes[load].ty = nodes[extension].ty;
        nodes[extension].kind = Kind::Alias;
    }
}

struct Matcher<'a, 'm> {
    imported: &'a Imported<'m>,
    uses: &'a IndexVec<NodeId, u32>,
    id: NodeId,
}

impl Matcher<'_, '_> {
    /// The operands of `value`, if it is made by `opcode` for this reader alone.
    fn only(&self, opcode: Opcode, value: Value) -> Option<(Value, Value)> {
        let (found, &[a, b]) = self.imported.graph.as_computed(value)? else { return None };
        (found == opcode && self.uses[value.as_node()?] == 1).then_some((a, b))
    }

    fn contracts(&self, node: Option<NodeId>) -> bool {
        node.and_then(|node| self.imported.graph.nodes[node].origin).is_some_and(|op| self.imported.contracts[op])
    }

    fn sum(&self, opcode: Opcode, a: Value, b: Value) -> Option<Merged> {
        let (float, subtracts) = (a.ty.is_float(), matches!(opcode, Sub | FSub));
        let product = |value: Value| match float {
            true => self.only(FMul, value).filter(|_| self.contracts(Some(self.id)) && self.contracts(value.as_node())),
            false => self.only(Mul, value).filter(|_| opcode != PtrAdd),
        };
        let second = product(b).and_then(|(x, y)| self.multiply_add([x, y, a], subtracts, false));
        let first = || {
            product(a).filter(|_| float || !subtracts).and_then(|(x, y)| self.multiply_add([x, y, b], false, subtracts))
        };
        let shifted =
            || (!subtracts).then(|| self.shift_add(a, b).or_else(|| self.shift_add(b, a).filter(|_| opcode == Add)))?;
        second.or_else(first).or_else(shifted)
    }

    fn multiply_add(&self, args: [Value; 3], mut negate_product: bool, mut negate_addend: bool) -> Option<Merged> {
        let (graph, ty) = (&self.imported.graph, args[2].ty);
        let operation = if ty.is_float() { operation_of(FMulAdd, ty, ty) } else { Operation::MulAdd };
        // A machine's integer multiply-add is only as wide as the multiply whose class it shares.
        let wide_enough = ty.is_float()
            || ty.bits() <= 32
            || graph.machine.class_of(Operation::Mul64) == graph.machine.class_of(Operation::Mul);
        if ty.is_vector() || !graph.machine.has(operation) || !wide_enough {
            return None;
        }
        let positive = |value: Value, negated: &mut bool| match graph.as_computed(value) {
            Some((FNeg, &[inner])) => {
                *negated ^= true;
                inner
            }
            _ => value,
        };
        let (a, b) = (positive(args[0], &mut negate_product), positive(args[1], &mut negate_product));
        let c = positive(args[2], &mut negate_addend);
        Some((Kind::Op(Action::MulAdd { negate_product, negate_addend }, operation), smallvec![a, b, c]))
    }

    fn shift_add(&self, plain: Value, shifted: Value) -> Option<Merged> {
        let (graph, (value, amount)) = (&self.imported.graph, self.only(Shl, shifted)?);
        let amount = graph
            .as_int(amount)
            .filter(|&amount| (1..=MAX_ADD_SHIFT.min(value.ty.bits() - 1).into()).contains(&amount))?;
        let kind = Kind::Op(Action::ShiftAdd(amount as u8), Operation::ShiftAdd);
        graph.machine.has(Operation::ShiftAdd).then(|| (kind, smallvec![plain, value]))
    }
}
