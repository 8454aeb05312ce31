//! A partial schedule, for the schedulers that place ops and take them out again.

use index_vec::{IndexVec, index_vec};

use super::windows::Windows;
use super::{Instance, ModuloTable};
use crate::problem::{ClassId, Cycle, Direction, OpId, Times};

/// The ops placed so far and the resources that they hold.
pub struct Placement<'i> {
    instance: &'i Instance<'i>,
    table: ModuloTable<'i>,
    placed: IndexVec<OpId, Option<(Cycle, u32)>>,
    last_time: IndexVec<OpId, Option<Cycle>>,
}

impl<'i> Placement<'i> {
    pub fn new(instance: &'i Instance<'i>, ii: u32) -> Self {
        let ops = instance.graph.op_count();
        let table = ModuloTable::new(instance, ii);
        Self { instance, table, placed: index_vec![None; ops], last_time: index_vec![None; ops] }
    }

    /// When `op` issues, if it is placed.
    pub fn time(&self, op: OpId) -> Option<Cycle> {
        self.placed[op].map(|(time, _)| time)
    }

    /// Whether `op` competes for any resource.
    pub fn is_constrained(&self, op: OpId) -> bool {
        !self.table.requests(self.class(op)).is_empty()
    }

    /// The first time from `from` to `to` at which the resources of `op` are free.
    pub fn first_fit(&self, op: OpId, from: Cycle, to: Cycle, direction: Direction) -> Option<Cycle> {
        self.table.first_fit(self.class(op), from, to, direction)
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
        self.table.reserve(self.class(op), slot);
        self.placed[op] = Some((time, slot));
        self.last_time[op] = Some(time);
    }

    /// Takes `op` out, if it is placed.
    pub fn remove(&mut self, op: OpId) {
        if let Some((_, slot)) = self.placed[op].take() {
            self.table.release(self.class(op), slot);
        }
    }

    /// Takes out the first of `candidates` that are in the way, until `op` fits at `time`.
    pub fn make_room(
        &mut self,
        op: OpId,
        time: Cycle,
        candidates: impl Iterator<Item = OpId>,
        mut on_evicted: impl FnMut(OpId),
    ) {
        let wanted = (self.class(op), self.table.slot(time));
        let mut fits = self.table.fits(wanted.0, wanted.1);
        for other in candidates {
            if fits {
                break;
            }
            if self.placed[other].is_some_and(|(_, slot)| self.table.blocks((self.class(other), slot), wanted)) {
                self.remove(other);
                on_evicted(other);
                fits = self.table.fits(wanted.0, wanted.1);
            }
        }
    }

    /// Takes out every op that `op` at `time` would come too late for, over any path. `windows` are left stale.
    pub fn make_way(&mut self, op: OpId, time: Cycle, windows: &mut Windows, mut on_evicted: impl FnMut(OpId)) {
        windows.raise(op, Direction::Forward, time);
        for other in self.placed.indices() {
            if self.time(other).is_some_and(|start| start < windows.bound(other, Direction::Forward)) {
                self.remove(other);
                on_evicted(other);
            }
        }
    }

    /// Every op's time, if all are placed.
    pub fn into_times(self) -> Option<Times> {
        self.placed.iter().map(|placed| placed.map(|(time, _)| time)).collect()
    }

    fn class(&self, op: OpId) -> ClassId {
        self.instance.problem.ops[op].class
    }
}
