//! Finds out whether a made-up input excuses a mismatch: by breaking a promise of the source about memory, or by
//! making arithmetic that may be reordered inexact.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Rounding;
use crate::ir::interp::Activation;
use crate::ir::{Access, BlockId, Flags, Function, Module, Opcode, TypeTag};

/// Hundreds of multiples of `1 / GRAIN` below `LARGEST` add up exactly in any order, even in single precision.
const GRAIN: f64 = 8.0;
const LARGEST: f64 = 4096.0;

/// The accesses to one byte so far.
#[derive(Default)]
struct History {
    /// Each type through which it was accessed, and whether that wrote it.
    tags: Vec<(Option<TypeTag>, bool)>,
    /// The first iteration of the loop's latest run that touched it.
    first_touch: Option<u64>,
    /// The latest iteration that wrote it.
    last_write: Option<u64>,
}

/// Watches every access of a run of the original.
#[derive(Default)]
pub(super) struct Audit {
    /// Whether the loop is declared free of dependences between iterations.
    independent: bool,
    bytes: FxHashMap<u64, History>,
    /// Iterations are numbered through all runs of the loop.
    iteration: u64,
    run_start: u64,
    pub broken: bool,
}

impl Audit {
    pub fn new(independent: bool) -> Self {
        Self { independent, ..Self::default() }
    }

    pub fn begin_iteration(&mut self, is_first: bool) {
        self.iteration += 1;
        if is_first {
            self.run_start = self.iteration;
        }
    }

    /// Looks at the floating-point sums and products of a block that has just run.
    pub fn arithmetic(&mut self, function: &Function, block: BlockId, activation: &Activation, rounding: Rounding) {
        for (value, inst) in function.non_phis(block).iter().map(|value| (value, &function[*value])) {
            let movable = rounding == Rounding::Reassociated || inst.flags.contains(Flags::REASSOCIATE);
            if movable
                && matches!(
                    inst.opcode(),
                    Some(Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FMulAdd | Opcode::Fma)
                )
            {
                let mut lanes = inst.args.iter().chain([value]).flat_map(|&value| activation.get(value).lanes());
                let is_exact = |number: f64| number.abs() < LARGEST && (number * GRAIN).fract() == 0.0;
                self.broken |= !lanes.all(|&bits| is_exact(inst.ty.decode_float(bits)));
            }
        }
    }

    pub fn access(&mut self, module: &Module, bytes: Range<u64>, access: Access, writes: bool, in_loop: bool) {
        for address in bytes {
            let history = self.bytes.entry(address).or_default();
            let clashes = |&(tag, wrote): &(_, bool)| (writes || wrote) && !module.tags_may_alias(tag, access.tag);
            self.broken |= history.tags.iter().any(clashes);
            if !history.tags.contains(&(access.tag, writes)) {
                history.tags.push((access.tag, writes));
            }
            if in_loop && self.independent {
                let earlier = |iteration: &u64| (self.run_start..self.iteration).contains(iteration);
                let first_touch = history.first_touch.filter(earlier);
                self.broken |= history.last_write.filter(earlier).is_some() || writes && first_touch.is_some();
                history.first_touch = first_touch.or(Some(self.iteration));
                history.last_write = writes.then_some(self.iteration).or(history.last_write);
            }
        }
    }
}
