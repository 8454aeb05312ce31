//! Loads that cannot trap wherever they are moved. No promise of the input and no branch is relied on, since neither
//! need hold where a load runs speculatively.

use crate::ir::{Function, Module, Op, Opcode, ValueId};
use crate::scev::{Interval, Scev, Sign};

const MAX_DEPTH: u32 = 6;

/// Whether `load` stays within an object that is always there, whatever the values of its operands.
pub fn is_always_readable(module: &Module, function: &Function, load: ValueId) -> bool {
    let (mut base, mut offset) = (function[load].args[0], Interval::new(0, i128::from(function[load].ty.bytes()) - 1));
    for _ in 0..MAX_DEPTH {
        if function[base].opcode() == Some(Opcode::PtrAdd) {
            offset = offset + bounds(function, function[base].args[1], MAX_DEPTH);
            base = function[base].args[0];
        }
    }
    let size = match function[base].op {
        Op::Global(global) => module.globals[global].size.unwrap_or(0),
        Op::Param(index) => function.params[index as usize].dereferenceable,
        Op::Alloca => function.as_int(function[base].args[0]).map_or(0, |bytes| bytes.max(0) as u64),
        _ => 0,
    };
    offset.lo >= 0 && offset.hi < size.into()
}

/// Bounds on an integer read as signed.
fn bounds(function: &Function, value: ValueId, depth: u32) -> Interval {
    let inst = &function[value];
    if !Scev::models(inst.ty) {
        return Interval::ALL;
    }
    let whole = Interval::of(Sign::Signed, inst.ty.bits());
    let signed = |arg: usize| bounds(function, inst.args[arg], depth - 1);
    let unsigned = |arg: usize| match signed(arg) {
        range if range.lo >= 0 => range,
        _ => Interval::of(Sign::Unsigned, function[inst.args[arg]].ty.bits().min(65)),
    };
    let amount = || function.as_int(inst.args[1]).filter(|amount| (0..inst.ty.bits().into()).contains(amount));
    let range = match inst.opcode().filter(|_| depth > 0) {
        Some(Opcode::Add) => Some(signed(0) + signed(1)),
        Some(Opcode::Mul) => Some(signed(0) * signed(1)),
        Some(Opcode::Shl) => amount().map(|amount| signed(0) * Interval::point(1 << amount)),
        Some(Opcode::LShr) => amount().map(|amount| Interval::new(0, unsigned(0).hi >> amount)),
        Some(Opcode::And | Opcode::UMin) => Some(Interval::new(0, unsigned(0).hi.min(unsigned(1).hi))),
        Some(Opcode::ZExt) => Some(unsigned(0)),
        Some(Opcode::SExt | Opcode::Trunc) => Some(signed(0)),
        _ => function.as_int(value).map(Interval::point),
    };
    range.filter(|&range| whole.contains(range)).unwrap_or(whole)
}
