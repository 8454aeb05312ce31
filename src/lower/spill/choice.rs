//! What to spill: the values that wait longest, until the ops fit the registers in program order.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Read;
use crate::lower::{File, Lowered, Source};
use crate::problem::OpId;
use crate::resources::Machine;

/// The time before a read in which a value only waits.
struct Wait {
    span: Range<usize>,
    read: Read,
    /// Whether the value is carried from one pass into the next meanwhile.
    crosses: bool,
}

/// How many registers are taken at each op.
struct Occupancy {
    /// Those that are taken at every op.
    throughout: i64,
    others: Vec<i32>,
}

impl Occupancy {
    fn add(&mut self, span: &Range<usize>, change: i32) {
        self.throughout += (span.len() / self.others.len()) as i64 * i64::from(change);
        for part in self.wrapped(span.start, span.len() % self.others.len()) {
            self.others[part].iter_mut().for_each(|taken| *taken += change);
        }
    }

    fn exceeds(&self, span: &Range<usize>, limit: i64) -> bool {
        let parts = self.wrapped(span.start, span.len().min(self.others.len()));
        let most = |ops: &[i32]| i64::from(ops.iter().copied().fold(i32::MIN, i32::max));
        // A chunk at a time, which is both vectorised and stops early.
        parts.into_iter().flat_map(|part| self.others[part].chunks(64)).any(|ops| self.throughout + most(ops) > limit)
    }

    /// The ops of at most one pass from `time` on.
    fn wrapped(&self, time: usize, length: usize) -> [Range<usize>; 2] {
        let (ops, start) = (self.others.len(), time % self.others.len());
        [start..(start + length).min(ops), 0..(start + length).saturating_sub(ops)]
    }
}

impl Lowered {
    /// The loop with so much spilled that, in program order, `spare(size)` registers of each file stay free, as far
    /// as spilling can do that. `None` if nothing is spilled.
    pub fn with_spills(&self, spare: impl Fn(u32) -> u32, machine: &Machine) -> Option<Self> {
        let (fixed, mut reloads) = (self.fixed_counts(), FxHashSet::default());
        for file in self.files.iter() {
            let held = fixed[file as usize];
            if let Some((count, room)) = self.files.count(file).zip(self.files.room(file, held)) {
                let size = count.min(held + room);
                reloads.extend(self.reloads(file, held, i64::from(size) - i64::from(spare(size))));
            }
        }
        (!reloads.is_empty()).then(|| self.spilled(&reloads, machine))
    }

    /// The reads to take from the stack: those after the longest waits that span an op with over `limit` taken.
    fn reloads(&self, file: File, fixed: u32, limit: i64) -> Vec<(OpId, Source)> {
        let steps: FxHashSet<Source> =
            self.ops.iter().filter_map(|op| Some(op.inputs[op.step_input()?].source)).collect();
        let mut occupancy = Occupancy { throughout: fixed.into(), others: vec![0; self.ops.len()] };
        // The waits of each value that are still spent in a register.
        let mut values: Vec<Vec<Option<Wait>>> = Vec::new();
        for (value, reads) in self.reads(file) {
            if let Source::Result { op, .. } = value {
                occupancy.add(&(op.index()..reads[reads.len() - 1].time), 1);
            }
            if !steps.contains(&value) {
                values.push(self.waits(value, &reads).into_iter().map(Some).collect());
            }
        }
        let indexed =
            values.iter().enumerate().flat_map(|(value, waits)| (0..waits.len()).map(move |wait| (value, wait)));
        let mut order: Vec<(usize, usize)> = indexed.collect();
        order.sort_by_key(|&(value, wait)| Reverse(values[value][wait].as_ref().map(|wait| wait.span.len())));
        let mut reloads = Vec::new();
        for (value, chosen) in order {
            if values[value][chosen].as_ref().is_some_and(|wait| occupancy.exceeds(&wait.span, limit)) {
                // A reloaded value is not carried into the next pass.
                let waits = values[value].iter_mut().enumerate();
                for wait in waits.filter_map(|(index, wait)| wait.take_if(|wait| index == chosen || wait.crosses)) {
                    occupancy.add(&wait.span, -1);
                    reloads.push((wait.read.reader, wait.read.source));
                }
            }
        }
        reloads
    }

    /// The wait before each read of a value.
    fn waits(&self, value: Source, reads: &[Read]) -> Vec<Wait> {
        let ops = self.ops.len();
        // A result waits from just after its op, where it would be stored; an invariant from its last read of the pass
        // before.
        let (mut since, delay) = match value {
            Source::Result { op, .. } => (op.index() + 1, 0),
            _ => (reads[reads.len() - 1].time, ops),
        };
        let (mut waits, mut pass) = (Vec::new(), 0);
        for &read in reads {
            let time = read.time + delay;
            let span = since..(time - usize::from(!read.takes_slot)).max(since);
            waits.push(Wait { span, read, crosses: pass != time / ops });
            (since, pass) = (time, time / ops);
        }
        waits
    }
}
