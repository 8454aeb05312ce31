//! A partial schedule, for the schedulers that place ops and take them out again.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::fuel::Fuel;
use crate::modulo::full_slots::FullSlots;
use crate::modulo::{Instance, ModuloTable};
use crate::problem::{ClassId, Cycle, Direction, OpId, Times};

/// A few ops.
pub type Ops = SmallVec<[OpId; 4]>;

/// The ops placed so far and the resources that they hold.
pub struct Placement<'i> {
    instance: &'i Instance<'i>,
    pub fuel: &'i Fuel,
    table: ModuloTable<'i>,
    placed: IndexVec<OpId, Option<(Cycle, u32)>>,
    last_time: IndexVec<OpId, Option<Cycle>>,
    full_slots: FullSlots,
    /// For each slot, the ops with resources that issue in it. Empty until room is first made.
    issued_in: Vec<Ops>,
}

impl<'i> Placement<'i> {
    pub fn new(instance: &'i Instance<'i>, ii: u32, fuel: &'i Fuel) -> Self {
        fuel.burn(u64::from(ii) * instance.layout.idle_cycle().len() as u64);
        let ops = instance.graph.op_count();
        let table = ModuloTable::new(instance, ii);
        Self {
            instance,
            fuel,
            table,
            placed: index_vec![None; ops],
            last_time: index_vec![None; ops],
            full_slots: FullSlots::default(),
            issued_in: Vec::new(),
        }
    }

    /// When `op` issues, if it is placed.
    pub fn time(&self, op: OpId) -> Option<Cycle> {
        self.placed[op].map(|(time, _)| time)
    }

    /// Whether `op` competes for any resource.
    pub fn is_constrained(&self, op: OpId) -> bool {
        self.table.constrains(self.class(op))
    }

    /// The first time from `from` to `to` at which the resources of `op` are free.
    pub fn first_fit(&mut self, op: OpId, from: Cycle, to: Cycle, direction: Direction) -> Option<Cycle> {
        self.full_slots.first_fit(&self.table, self.class(op), from, to, direction)
    }

    /// The earliest (forward) or latest (backward) time that the placed neighbours of `op` leave it.
    pub fn neighbour_bound(&self, op: OpId, direction: Direction) -> Option<Cycle> {
        let (sign, ii) = (direction.sign(), self.table.ii());
        let arcs = self.instance.graph.arcs(op, direction.reversed()).iter();
        arcs.filter_map(|arc| Some(sign * self.time(arc.op)? + arc.gap(ii))).max().map(|bound| sign * bound)
    }

    /// Where to force an op that fits nowhere: `earliest`, but always later than it was last time.
    pub fn forced_time(&self, op: OpId, earliest: Cycle) -> Cycle {
        self.last_time[op].map_or(earliest, |last| earliest.max(last + 1))
    }

    /// Places `op` where its resources are free.
    pub fn place(&mut self, op: OpId, time: Cycle) {
        let slot = self.table.slot(time);
        self.fuel.burn((8 * (1 + self.cell_count(op)) + self.instance.graph.successors(op).len()) as u64);
        self.table.reserve(self.class(op), slot);
        self.placed[op] = Some((time, slot));
        self.last_time[op] = Some(time);
        if !self.issued_in.is_empty() && self.is_constrained(op) {
            self.issued_in[slot as usize].push(op);
        }
    }

    /// Takes `op` out, if it is placed.
    pub fn remove(&mut self, op: OpId) {
        if let Some((_, slot)) = self.placed[op].take() {
            self.table.release(self.class(op), slot);
            self.full_slots.on_release(&self.table, self.class(op), slot);
            if let Some(ops) = self.issued_in.get_mut(slot as usize) {
                ops.retain(|other| *other != op);
            }
        }
    }

    /// Takes out ops that are in the way, in the order of `key`, until `op` fits at `time`. Returns those ops.
    pub fn make_room<K: Ord>(&mut self, op: OpId, time: Cycle, key: impl Fn(OpId) -> K) -> Ops {
        let wanted = (self.class(op), self.table.slot(time));
        if self.table.fits(wanted.0, wanted.1) {
            return Ops::new();
        }
        let mut candidates = self.issued_near(op, time);
        self.fuel.burn(candidates.iter().map(|&other| self.cell_count(other) as u64).sum());
        candidates.sort_unstable_by_key(|&other| key(other));
        let mut evicted = Ops::new();
        for other in candidates {
            if self.placed[other].is_some_and(|(_, slot)| self.table.blocks((self.class(other), slot), wanted)) {
                self.remove(other);
                evicted.push(other);
                if self.table.fits(wanted.0, wanted.1) {
                    break;
                }
            }
        }
        evicted
    }

    /// The ops whose tables could overlap that of `op` at `time`.
    fn issued_near(&mut self, op: OpId, time: Cycle) -> SmallVec<[OpId; 32]> {
        let ii = self.table.ii() as usize;
        if self.issued_in.is_empty() {
            self.issued_in = vec![Ops::new(); ii];
            for (other, placed) in self.placed.iter_enumerated() {
                if let Some((_, slot)) = placed.filter(|_| self.table.constrains(self.class(other))) {
                    self.issued_in[slot as usize].push(other);
                }
            }
        }
        let (before, own) = (self.instance.longest_span - 1, self.instance.problem.class_of(op).table.span());
        let first = self.table.slot(time - Cycle::from(before)) as usize;
        let slots = self.issued_in[first..].iter().chain(&self.issued_in[..first]);
        slots.take((before + own) as usize).flatten().copied().collect()
    }

    /// Every op's time, if all are placed.
    pub fn into_times(self) -> Option<Times> {
        self.placed.iter().map(|placed| placed.map(|(time, _)| time)).collect()
    }

    fn cell_count(&self, op: OpId) -> usize {
        self.table.requests(self.class(op)).len()
    }

    fn class(&self, op: OpId) -> ClassId {
        self.instance.problem.ops[op].class
    }
}
