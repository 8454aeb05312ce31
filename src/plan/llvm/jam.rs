//! The factor that LLVM's unroll-and-jam pass takes from code size.

use crate::ir::{LoopId, Op, Opcode};
use crate::loops::{Nest, Prepared};
use crate::scev::{Scev, View};

/// LLVM's generic defaults: the count for a run-time trip count, and the most that a loop may grow to.
const DEFAULT_COUNT: u64 = 8;
const UNROLL_THRESHOLD: u64 = 150;
/// The compare and the branch, which are not copied.
const BACK_EDGE_OPS: u64 = 2;
/// The size that the jammed inner loop must stay under, without and with an enabling pragma.
const INNER_THRESHOLD: u64 = 60;
const PRAGMA_THRESHOLD: u64 = 1024;

/// The factor for the nest around `inner`, or why LLVM would leave it alone.
pub fn jam_factor(prepared: &Prepared, nest: &Nest, inner: LoopId, is_enabled: bool) -> Result<u32, String> {
    let (inner_size, outer_size) = (size(prepared, inner), size(prepared, nest.outer()));
    let jammed = |size: u64, count: u64| (size - BACK_EDGE_OPS) * count + BACK_EDGE_OPS;
    let mut count = DEFAULT_COUNT;
    while count > 1 && jammed(outer_size, count) > UNROLL_THRESHOLD {
        count /= 2;
    }
    count = count.min(nest.max_trips().unwrap_or(u64::MAX));
    let threshold = if is_enabled { PRAGMA_THRESHOLD } else { INNER_THRESHOLD };
    while count > 1 && jammed(inner_size, count) >= threshold {
        count -= 1;
    }
    if count < 2 {
        return Err(format!("the nest is too large, with {inner_size} inner ops of {outer_size}"));
    }
    if !is_enabled {
        check_profit(prepared, inner, inner_size)?;
    }
    Ok(count as u32)
}

fn check_profit(prepared: &Prepared, inner: LoopId, size: u64) -> Result<(), &'static str> {
    let (function, blocks) = (&prepared.function, prepared.flow.loops.blocks(inner));
    let mut scev = Scev::new(function, &prepared.flow, inner, 2);
    let trips = scev.backedge_count(2).and_then(|last| last.value.as_constant()).map(|last| last + 1);
    if trips.is_some_and(|trips| trips * i128::from(size) < UNROLL_THRESHOLD.into()) {
        return Err("the inner loop is small enough to unroll fully");
    }
    let [block] = *blocks else { return Err("the inner loop has several blocks") };
    let mut loads = function[block].insts.iter().filter(|&&value| matches!(function[value].op, Op::Load(_)));
    let is_shared = loads.any(|&load| {
        let address = scev.view(function[load].args[0], View::Residue);
        address.operands(2).iter().all(|operand| scev.level_of(operand) == 0)
    });
    is_shared.then_some(()).ok_or("no load's address is invariant in the outer loop")
}

/// The instructions of a loop, less those that LLVM's cost model counts as free.
fn size(prepared: &Prepared, id: LoopId) -> u64 {
    let function = &prepared.function;
    let is_free = |value| {
        let inst: &crate::ir::Inst = &function[value];
        let is_scale = matches!(inst.opcode(), Some(Opcode::Shl | Opcode::Mul))
            && inst.ty == prepared.module.layout.offset()
            && function.as_int(inst.args[1]).is_some_and(|by| by <= 8);
        inst.is_phi()
            || is_scale
            || matches!(inst.opcode(), Some(Opcode::Trunc | Opcode::Bitcast | Opcode::SExt | Opcode::ZExt))
    };
    let of_block = |&block| {
        let own: &crate::ir::Block = &function[block];
        own.insts.iter().filter(|&&value| !is_free(value)).count() + usize::from(own.terminator.operand().is_some())
    };
    (prepared.flow.loops.blocks(id).iter().map(of_block).sum::<usize>() as u64).max(BACK_EDGE_OPS + 1)
}
