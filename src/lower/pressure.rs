//! Register pressure with the ops in program order: what to spill, and edges that keep any schedule within a limit.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Action, AddressForm, File, Lowered, MachineOp, Source};
use crate::problem::{Edge, EdgeKind, OpId};
use crate::resources::Machine;

/// A read of a value. Time counts ops, from the start of the pass that made the value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Read {
    time: usize,
    reader: OpId,
    source: Source,
    /// Whether a stack slot would do as well as a register.
    takes_slot: bool,
}

/// The time before a read in which a value only waits.
struct Wait {
    span: Range<usize>,
    read: Read,
    /// Whether the value is carried from one pass into the next meanwhile.
    crosses: bool,
}

/// How many registers are taken at each op.
struct Profile(Vec<i64>);

impl Profile {
    fn add(&mut self, span: &Range<usize>, change: i64) {
        let ops = self.0.len();
        span.clone().for_each(|time| self.0[time % ops] += change);
    }

    fn exceeds(&self, span: &Range<usize>, limit: i64) -> bool {
        span.clone().take(self.0.len()).any(|time| self.0[time % self.0.len()] > limit)
    }
}

impl Lowered {
    /// The loop with so much spilled that, in program order, `spare(size)` registers of each file stay free, as far
    /// as spilling can do that. `None` if nothing is spilled.
    pub fn relieved(&self, spare: impl Fn(u32) -> u32, machine: &Machine) -> Option<Self> {
        let (fixed, mut reloads) = (self.fixed_values(), FxHashSet::default());
        for file in self.files.iter() {
            let held = fixed.iter().filter(|(_, home)| *home == file).count() as u32;
            if let Some((count, room)) = self.files.count(file).zip(self.files.room(file, held)) {
                let size = count.min(held + room);
                reloads.extend(self.reloads(file, held, i64::from(size) - i64::from(spare(size))));
            }
        }
        (!reloads.is_empty()).then(|| self.spilled(&reloads, machine))
    }

    /// The same loop with edges under which no schedule keeps more results alive in a file than its limit less
    /// `margin(file)`: each result waits for the readers of an earlier one. `None` if program order keeps more.
    pub fn throttled(&self, margin: impl Fn(File) -> u32) -> Option<Self> {
        let mut next = self.clone();
        for (file, limit) in self.files.iter().zip(&self.problem.register_files) {
            if let Some(limit) = limit.limit {
                next.problem.edges.extend(self.reuse_edges(file, limit.saturating_sub(margin(file)))?);
            }
        }
        Some(next)
    }

    /// Whether the values alive would fit the limits if the ops ran in program order.
    pub fn fits_in_order(&self) -> bool {
        let mut files = self.files.iter().zip(&self.problem.register_files);
        files.all(|(file, size)| size.limit.is_none_or(|limit| self.reuse_edges(file, limit).is_some()))
    }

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

    /// The reads to take from the stack: those after the longest waits that span an op with over `limit` taken.
    fn reloads(&self, file: File, fixed: u32, limit: i64) -> Vec<(OpId, Source)> {
        let (ops, steps) = (self.ops.len(), self.ops.iter().filter_map(MachineOp::step).collect::<FxHashSet<_>>());
        let (mut profile, mut values) = (Profile(vec![fixed.into(); ops]), Vec::new());
        for (value, reads) in self.reads(file) {
            let last = reads[reads.len() - 1].time;
            let (mut since, wrap) = if let Source::Result { op, .. } = value { (op.index(), 0) } else { (last, ops) };
            if wrap == 0 {
                profile.add(&(since..last), 1);
                // The value is stored just after the op that makes it.
                since += 1;
            }
            let mut pass = 0;
            let wait = |&read: &Read| {
                let (start, time) = (std::mem::replace(&mut since, read.time + wrap), read.time + wrap);
                let span = start..(time - usize::from(!read.takes_slot)).max(start);
                Wait { span, read, crosses: std::mem::replace(&mut pass, time / ops) != time / ops }
            };
            if !steps.contains(&value) {
                values.push(reads.iter().map(wait).map(Some).collect::<Vec<_>>());
            }
        }
        let indexed =
            values.iter().enumerate().flat_map(|(value, waits)| (0..waits.len()).map(move |wait| (value, wait)));
        let mut order: Vec<(usize, usize)> = indexed.collect();
        order.sort_by_key(|&(value, wait)| Reverse(values[value][wait].as_ref().map(|wait| wait.span.len())));
        let mut reloads = Vec::new();
        for (value, chosen) in order {
            if values[value][chosen].as_ref().is_some_and(|wait| profile.exceeds(&wait.span, limit)) {
                // A reloaded value is not carried into the next pass.
                let waits = values[value].iter_mut().enumerate();
                for wait in waits.filter_map(|(index, wait)| wait.take_if(|wait| index == chosen || wait.crosses)) {
                    profile.add(&wait.span, -1);
                    reloads.push((wait.read.reader, wait.read.source));
                }
            }
        }
        reloads
    }

    /// With `registers` handed on first in, first out, each result takes the one that the result so many deaths
    /// earlier has left.
    fn reuse_edges(&self, file: File, registers: u32) -> Option<Vec<Edge>> {
        let ops = self.ops.len();
        let results = self.reads(file).into_iter().filter_map(|(value, reads)| match value {
            Source::Result { op, .. } => Some((op, reads[reads.len() - 1].time, reads)),
            _ => None,
        });
        let births: Vec<(OpId, usize, Vec<Read>)> = results.collect();
        let mut deaths: Vec<_> = births.iter().collect();
        deaths.sort_by_key(|(_, end, _)| end % ops);
        let carried_in: usize = births.iter().map(|(_, end, _)| end / ops).sum();
        let mut edges = Vec::new();
        for (rank, &(to, ..)) in births.iter().enumerate() {
            let (death, values) = ((rank + carried_in) as i64 - i64::from(registers), births.len() as i64);
            let (_, end, reads) = deaths[death.rem_euclid(values) as usize];
            let made_before = (end / ops) as i64 - death.div_euclid(values);
            for read in reads {
                let distance = u32::try_from(made_before - (read.time / ops) as i64).ok()?;
                match (distance, read.reader.cmp(&to)) {
                    (0, Ordering::Greater) => return None,
                    (_, Ordering::Equal) => {}
                    _ => edges.push(Edge { from: read.reader, to, latency: 0, distance, kind: EdgeKind::Order }),
                }
            }
        }
        Some(edges)
    }
}

impl MachineOp {
    /// Whether the input at `index` is only handed to the plain code.
    pub(super) fn only_saves(&self, index: usize) -> bool {
        index > 0 && matches!(self.action, Action::Check { .. })
    }

    /// What a post-increment adds.
    fn step(&self) -> Option<Source> {
        let (Action::Load { access, .. } | Action::Store(access)) = self.action else { return None };
        self.operands().last().map(|input| input.source).filter(|_| access.form == AddressForm::PostIncrement)
    }
}
