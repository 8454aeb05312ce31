//! A partial schedule with the exact window that it leaves each op, as ops are placed and evicted.

use super::fuel::Fuel;
use super::placement::{Ops, Placement};
use crate::modulo::Instance;
use crate::modulo::windows::{Reach, UNBOUNDED, Windows};
use crate::problem::Direction::{self, Backward, Forward};
use crate::problem::{Cycle, OpId};

/// The system of difference constraints, with each placed op fixed and no op before cycle 0.
pub struct System<'i> {
    instance: &'i Instance<'i>,
    ii: u32,
    pub placement: Placement<'i>,
    pub windows: Windows<'i>,
    /// The cycle by which every op must have completed, if any.
    deadline: Option<Cycle>,
    /// The ops whose window or placement has changed since the caller last emptied this list.
    pub changed: Vec<OpId>,
}

impl<'i> System<'i> {
    pub fn new(instance: &'i Instance<'i>, ii: u32, fuel: &'i Fuel) -> Self {
        let (placement, mut windows) =
            (Placement::new(instance, ii, fuel), Windows::new(&instance.graph, ii, Reach::Graph));
        windows.raise_all(Forward, instance.graph.longest_paths(Forward, ii).into_iter_enumerated(), |_| {});
        Self { instance, ii, placement, windows, deadline: None, changed: Vec::new() }
    }

    /// Sets a deadline that every window allows, and works out all the latest times afresh.
    pub fn set_deadline(&mut self, deadline: Cycle) {
        self.deadline = Some(deadline);
        self.recompute(Backward, self.instance.problem.ops.indices().collect());
    }

    /// Places `op` at a time in its window at which its resources are free.
    pub fn place(&mut self, op: OpId, time: Cycle) {
        self.placement.place(op, time);
        self.changed.push(op);
        for direction in [Forward, Backward] {
            self.raise(direction, [(op, direction.sign() * time)]);
        }
    }

    /// Places `op` at its [forced time](Placement::forced_time), and returns the ops that it evicts: those that hold
    /// its resources, in the order of `key`, and all that it would come too late for, over any path.
    pub fn force<K: Ord>(&mut self, op: OpId, key: impl Fn(OpId) -> K) -> Ops {
        let time = self.placement.forced_time(op, self.windows.bound(op, Forward));
        let mut evicted = self.placement.make_room(op, time, key);
        let arcs = self.windows.raise_all(Forward, [(op, time)], |delayed| {
            self.changed.push(delayed);
            if self.placement.time(delayed).is_some() {
                self.placement.remove(delayed);
                evicted.push(delayed);
            }
        });
        self.placement.fuel.burn(2 * arcs);
        self.placement.place(op, time);
        self.loosen(Forward, evicted.to_vec());
        self.loosen(Backward, evicted.iter().copied().chain([op]).collect());
        evicted
    }

    fn raise(&mut self, direction: Direction, bounds: impl IntoIterator<Item = (OpId, Cycle)>) {
        let arcs = self.windows.raise_all(direction, bounds, |raised| self.changed.push(raised));
        self.placement.fuel.burn(2 * arcs);
    }

    /// Works out afresh the bounds of `ops`, and those that rest on them.
    fn loosen(&mut self, direction: Direction, mut ops: Vec<OpId>) {
        let take = |windows: &mut Windows, op| {
            let bound = windows.bound(op, direction);
            windows.set(op, direction, UNBOUNDED);
            bound
        };
        let mut pending: Vec<_> = ops.iter().map(|&op| (op, take(&mut self.windows, op))).collect();
        while let Some((op, bound)) = pending.pop() {
            for arc in self.instance.graph.arcs(op, direction).iter().filter(|_| bound != UNBOUNDED) {
                let is_tight = self.windows.bound(arc.op, direction) == bound + arc.gap(self.ii);
                if is_tight && self.placement.time(arc.op).is_none() {
                    pending.push((arc.op, take(&mut self.windows, arc.op)));
                    ops.push(arc.op);
                }
            }
        }
        self.recompute(direction, ops);
    }

    /// Works out the bounds of `ops` from those of all other ops.
    fn recompute(&mut self, direction: Direction, ops: Vec<OpId>) {
        ops.iter().for_each(|&op| self.windows.set(op, direction, UNBOUNDED));
        let bound = |op: OpId| {
            let arcs = self.instance.graph.arcs(op, direction.reversed()).iter();
            let bounds = arcs.filter(|arc| self.windows.bound(arc.op, direction) != UNBOUNDED);
            bounds
                .map(|arc| self.windows.bound(arc.op, direction) + arc.gap(self.ii))
                .fold(self.own_bound(op, direction), Cycle::max)
        };
        let bounds: Vec<_> = ops.iter().map(|&op| (op, bound(op))).collect();
        self.raise(direction, bounds);
        self.changed.extend(ops);
    }

    /// The bound that `op` would have without any edge.
    fn own_bound(&self, op: OpId, direction: Direction) -> Cycle {
        let latency = Cycle::from(self.instance.problem.class_of(op).latency);
        match (self.placement.time(op), direction) {
            (Some(time), _) => direction.sign() * time,
            (None, Forward) => 0,
            (None, Backward) => self.deadline.map_or(UNBOUNDED, |deadline| latency - deadline),
        }
    }
}
