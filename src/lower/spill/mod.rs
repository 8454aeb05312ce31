//! Register pressure with the ops in program order, and the two ways to lower it: spills, and extra edges.

mod choice;
mod rewrite;
mod throttle;

use std::collections::BTreeMap;

use super::{Action, File, Lowered, MachineOp, Source};
use crate::problem::OpId;

/// A read of a value. Time counts ops, from the start of the pass that made the value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Read {
    time: usize,
    reader: OpId,
    source: Source,
    /// Whether a stack slot would do as well as a register.
    takes_slot: bool,
}

impl Lowered {
    /// The reads of each invariant and result in a file, in order. A result goes by its source at distance 0.
    fn reads(&self, file: File) -> BTreeMap<Source, Vec<Read>> {
        let mut all: BTreeMap<Source, Vec<Read>> = BTreeMap::new();
        for (reader, op) in self.ops.iter_enumerated() {
            for (index, input) in op.inputs.iter().enumerate() {
                let (value, passes) = match input.source {
                    Source::Result { op, distance } if self.ops[op].file == Some(file) => {
                        (Source::Result { op, distance: 0 }, distance)
                    }
                    Source::Invariant(_) if self.files.holding(input.ty) == file => (input.source, 0),
                    _ => continue,
                };
                let time = reader.index() + passes as usize * self.ops.len();
                all.entry(value).or_default().push(Read {
                    time,
                    reader,
                    source: input.source,
                    takes_slot: op.only_saves(index),
                });
            }
        }
        for reads in all.values_mut() {
            reads.sort_unstable();
            reads.dedup_by_key(|read| read.time);
        }
        all
    }
}

impl MachineOp {
    /// Whether the input at `index` is only handed to the plain code.
    fn only_saves(&self, index: usize) -> bool {
        index > 0 && matches!(self.action, Action::Check { .. })
    }
}
