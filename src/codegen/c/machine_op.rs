//! What a machine op computes, as a C expression.

use super::expression::Expr;
use crate::ir::Opcode;
use crate::lower::{Access, Action, AddressForm, MachineOp};

/// The result of an op that has one.
pub(super) fn compute(op: &MachineOp, operands: &[Expr]) -> Expr {
    match op.action {
        Action::Compute(opcode) => Expr::apply(opcode, op.ty, operands),
        Action::MulAdd { negate_product, negate_addend } => {
            let is_float = op.ty.is_float();
            let negate = |value: Expr, is_negated: bool| match (is_negated, is_float) {
                (false, _) => value,
                (true, true) => Expr::apply(Opcode::FNeg, op.ty, &[value]),
                (true, false) => Expr::int(op.ty, 0).with(Opcode::Sub, &value),
            };
            let (multiply, add) = if is_float { (Opcode::FMul, Opcode::FAdd) } else { (Opcode::Mul, Opcode::Add) };
            negate(operands[0].with(multiply, &operands[1]), negate_product)
                .with(add, &negate(operands[2].clone(), negate_addend))
        }
        Action::ShiftAdd(amount) => {
            let [a, b] = [0, 1].map(|index| operands[index].clone().resized(op.ty));
            a.with(Opcode::Add, &b.with_int(Opcode::Shl, amount.into()))
        }
        Action::Load { access, .. } if access.ty == op.ty => address(access, operands).load(op.ty),
        Action::Load { access, .. } => Expr::apply(Opcode::SExt, op.ty, &[address(access, operands).load(access.ty)]),
        _ => operands[0].clone().resized(op.ty),
    }
}

/// The address of a load or store.
pub(super) fn address(access: Access, operands: &[Expr]) -> Expr {
    let mut address = operands[0].clone();
    if let AddressForm::Indexed { scale, signed } = access.form {
        let extension = if signed && operands[1].ty.bits() < address.ty.bits() { Opcode::SExt } else { Opcode::ZExt };
        let index = Expr::apply(extension, address.ty, &operands[1..2]);
        address = address.with(Opcode::Add, &index.with_int(Opcode::Mul, scale.into()));
    }
    address.with_int(Opcode::Add, access.offset.into())
}
