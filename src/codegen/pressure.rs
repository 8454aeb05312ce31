//! Chooses what to spill: the values that free the most cycles of a register for the fewest added ops.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::{Allocation, Shape};
use crate::ir::Type;
use crate::loops::body::InvariantId;
use crate::lower::{Action, AddressForm, File, Lowered, Source, memory_operation};
use crate::problem::OpId;
use crate::resources::Machine;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Victim {
    Invariant(InvariantId),
    Result(OpId),
}

struct Candidate {
    victim: Victim,
    /// The times in which it would no longer need a register.
    freed: Vec<(u64, u64)>,
    added_ops: u64,
}

impl Candidate {
    fn worth(&self) -> u64 {
        self.freed.iter().map(|(start, end)| end - start).sum::<u64>() * 16 / self.added_ops
    }
}

/// How many of the times in `start..end` fall in `slot`.
fn laps((start, end): (u64, u64), slot: u64, ii: u64) -> i64 {
    ((end + ii - 1 - slot) / ii - (start + ii - 1 - slot) / ii) as i64
}

/// What spilling can do for a schedule.
pub(super) struct Relief {
    /// The loop with spills, unless none would help.
    pub spilled: Option<Lowered>,
    /// Whether they should make up every file's excess.
    pub is_enough: bool,
}

/// Spills as much as makes up each file's excess, and `margin` more.
pub(super) fn relieve(
    lowered: &Lowered,
    shape: &Shape,
    allocation: &Allocation,
    margin: u32,
    machine: &Machine,
) -> Relief {
    let pressure = Pressure::new(lowered, shape, machine);
    let (mut invariants, mut results, mut is_enough) = (Vec::new(), Vec::new(), true);
    for (file, excess) in
        lowered.files.iter().map(|file| (file, allocation.excess(lowered, file))).filter(|over| over.1 > 0)
    {
        let (victims, gain) = pressure.choose(file, excess + margin);
        is_enough &= gain >= excess.into();
        for victim in victims {
            match victim {
                Victim::Invariant(id) => invariants.push(id),
                Victim::Result(op) => results.push(op),
            }
        }
    }
    let stays = |writer, reader| pressure.stays(writer, reader);
    let spilled =
        (invariants.len() + results.len() > 0).then(|| lowered.spilled(&invariants, &results, stays, machine));
    Relief { spilled, is_enough }
}

struct Pressure<'a> {
    lowered: &'a Lowered,
    shape: &'a Shape,
    machine: &'a Machine,
    /// For each op: when, in terms of its own iteration, each reader issues, and whether that read would stay.
    reads: IndexVec<OpId, Vec<(u64, bool)>>,
}

impl<'a> Pressure<'a> {
    fn new(lowered: &'a Lowered, shape: &'a Shape, machine: &'a Machine) -> Self {
        let mut pressure = Self { lowered, shape, machine, reads: index_vec![Vec::new(); lowered.ops.len()] };
        for (reader, op) in lowered.ops.iter_enumerated() {
            for (_, writer, distance) in op.producers() {
                let time = shape.times[reader] + u64::from(distance) * u64::from(shape.ii);
                let stays = distance == 0 && pressure.stays(writer, reader);
                pressure.reads[writer].push((time, stays));
            }
        }
        pressure.reads.iter_mut().for_each(|reads| reads.sort_unstable());
        pressure
    }

    fn reload_latency(&self, ty: Type) -> u64 {
        let class = self.machine.class_of(memory_operation(ty, true));
        class.map_or(1, |class| self.machine.classes[class].timing.result.into())
    }

    fn written(&self, op: OpId) -> u64 {
        self.shape.times[op] + u64::from(self.lowered.ops[op].done_at(self.machine))
    }

    /// A reader that comes before a store and a load could be done keeps the register.
    fn stays(&self, writer: OpId, reader: OpId) -> bool {
        let round_trip = self.reload_latency(self.lowered.ops[writer].ty) + 2;
        self.lowered.ops[reader].action == Action::Spill
            || self.shape.times[reader] <= self.written(writer) + round_trip
    }

    /// The stretches from `start` up to each of the `reloads`, less the time that those take.
    fn candidate(victim: Victim, mut start: u64, reloads: &[u64], latency: u64, stores: u64) -> Candidate {
        let mut freed = Vec::new();
        for &time in reloads {
            freed.extend((start + latency < time).then(|| (start, time - latency)));
            start = start.max(time);
        }
        Candidate { victim, freed, added_ops: stores + reloads.len() as u64 }
    }

    fn result_candidates(&self, file: File) -> impl Iterator<Item = Candidate> {
        let ops = self.lowered.ops.iter_enumerated();
        ops.filter(move |(_, op)| op.file == Some(file) && op.action != Action::Reload).map(|(id, op)| {
            let reads = |staying| self.reads[id].iter().filter(move |read| read.1 == staying).map(|read| read.0);
            let start = reads(true).fold(self.written(id), u64::max);
            Self::candidate(Victim::Result(id), start, &reads(false).collect::<Vec<_>>(), self.reload_latency(op.ty), 1)
        })
    }

    fn invariant_candidates(&self, file: File) -> Vec<Candidate> {
        let mut slots: FxHashMap<InvariantId, Vec<u64>> = FxHashMap::default();
        let mut steps = Vec::new();
        for (id, op) in self.lowered.ops.iter_enumerated() {
            let advances = matches!(op.action, Action::Load { access, .. } | Action::Store(access) if access.form == AddressForm::PostIncrement);
            for input in op.inputs.iter().filter(|input| self.lowered.files.holding(input.ty) == file) {
                if let Source::Invariant(invariant) = input.source {
                    slots.entry(invariant).or_default().push(self.shape.cycle(id).into());
                    steps.extend((advances && op.operands().last() == Some(input)).then_some(invariant));
                }
            }
        }
        let candidate = |(id, mut slots): (InvariantId, Vec<u64>)| {
            slots.sort_unstable();
            let reloads: Vec<u64> = slots.iter().map(|slot| slot + u64::from(self.shape.ii)).collect();
            let latency = self.reload_latency(self.lowered.invariants[id].ty);
            Self::candidate(Victim::Invariant(id), slots[slots.len() - 1], &reloads, latency, 0)
        };
        slots.into_iter().filter(|(id, _)| !steps.contains(id)).map(candidate).collect()
    }

    /// Lowers the peak of a file by `wanted`, as far as spilling can. Also tells by how much.
    fn choose(&self, file: File, wanted: u32) -> (Vec<Victim>, i64) {
        let ii = u64::from(self.shape.ii);
        let mut live = vec![0; ii as usize];
        let add = |live: &mut [i64], span: (u64, u64), sign: i64| {
            for slot in (span.0..span.1.min(span.0 + ii)).map(|time| time % ii) {
                live[slot as usize] += sign * laps(span, slot, ii);
            }
        };
        for (id, reads) in self.reads.iter_enumerated().filter(|(id, _)| self.lowered.ops[*id].file == Some(file)) {
            reads.last().into_iter().for_each(|last| add(&mut live, (self.shape.times[id], last.0), 1));
        }
        let peak = |live: &[i64]| live.iter().copied().max().unwrap_or(0);
        let before = peak(&live);
        let target = before - i64::from(wanted);
        let mut candidates = self.invariant_candidates(file);
        candidates.extend(self.result_candidates(file));
        candidates.retain(|candidate| !candidate.freed.is_empty());
        candidates.sort_by_cached_key(|candidate| (std::cmp::Reverse(candidate.worth()), candidate.victim));
        let helps = |live: &[i64], &(start, end): &(u64, u64)| {
            (start..end.min(start + ii)).any(|time| live[(time % ii) as usize] > target)
        };
        candidates.retain(|candidate| {
            let chosen = candidate.freed.iter().any(|span| helps(&live, span));
            candidate.freed.iter().filter(|_| chosen).for_each(|&span| add(&mut live, span, -1));
            chosen
        });
        (candidates.into_iter().map(|candidate| candidate.victim).collect(), before - peak(&live))
    }
}
