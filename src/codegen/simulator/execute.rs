//! What each machine op computes, once its inputs are read.

use crate::ir::interp::{Environment, Trap};
use crate::ir::{Datum, Opcode};
use crate::lower::{Access, Action, AddressForm, Input, MachineOp};

/// The address of the scratch slot, which no object has.
pub(super) const SCRATCH: u64 = 0x5c0;

/// The result of an op, or what a store writes.
pub(super) fn execute(op: &MachineOp, values: &[Datum], env: &mut dyn Environment) -> Result<Datum, Trap> {
    let (ty, values) = (op.ty, &values[..op.operands().len()]);
    let apply = |opcode: Opcode, args: &[Datum]| opcode.evaluate(ty, ty, args);
    Ok(match op.action {
        Action::Compute(opcode) if opcode.traps(ty, values) => return Err(Trap::Division),
        Action::Compute(opcode) => opcode.evaluate(ty, op.inputs[0].ty, values),
        Action::Copy | Action::Spill | Action::Reload | Action::Store(_) => values[0].clone(),
        Action::MulAdd { negate_product, negate_addend } => {
            let negate = |value: Datum, negated| match (negated, ty.is_float()) {
                (false, _) => value,
                (true, true) => apply(Opcode::FNeg, &[value]),
                (true, false) => apply(Opcode::Sub, &[Datum::default(), value]),
            };
            let (multiply, add) = if ty.is_float() { (Opcode::FMul, Opcode::FAdd) } else { (Opcode::Mul, Opcode::Add) };
            apply(
                add,
                &[negate(apply(multiply, &values[..2]), negate_product), negate(values[2].clone(), negate_addend)],
            )
        }
        Action::ShiftAdd(amount) => Datum::Scalar(ty.wrap(values[0].bits().wrapping_add(values[1].bits() << amount))),
        Action::Load { access, non_faulting } => {
            let loaded = match address(access, &op.inputs, values) {
                SCRATCH => Ok(rubbish(op)),
                address => env.load(address, access.ty, Default::default()),
            };
            match loaded {
                Ok(datum) if access.ty == ty => datum,
                Ok(datum) => Opcode::SExt.evaluate(ty, access.ty, &[datum]),
                Err(Trap::OutOfBounds { .. }) if non_faulting => rubbish(op),
                Err(trap) => return Err(trap),
            }
        }
        Action::Check { .. } | Action::Repeat { .. } => Datum::default(),
    })
}

/// A result that nothing should depend on.
pub(super) fn rubbish(op: &MachineOp) -> Datum {
    Datum::int(op.ty, 0x5a5a_5a5a_5a5a_5a5b)
}

/// The address that `inputs`, with these values, give.
pub(super) fn address(access: Access, inputs: &[Input], values: &[Datum]) -> u64 {
    let index = match access.form {
        AddressForm::Base | AddressForm::PostIncrement => 0,
        AddressForm::Indexed { scale, signed } => {
            let bits = values[1].bits();
            if signed { inputs[1].ty.signed(bits) as u128 } else { bits }.wrapping_mul(scale.into())
        }
    };
    inputs[0].ty.wrap(values[0].bits().wrapping_add(index).wrapping_add_signed(access.offset.into())) as u64
}
