//! The fast search: one pass over the components, placing each op at the near end of its exact window.
//!
//! It runs from the last op to the first, which keeps lifetimes short. Inside a recurrence the op with the
//! nearest deadline goes next. A recurrence or a class of ops that finds no room goes before the rest in the
//! next try.

use index_vec::IndexVec;
use smallvec::SmallVec;

use crate::modulo::full_slots::FullSlots;
use crate::modulo::windows::{Reach, UNBOUNDED, Windows};
use crate::modulo::{Instance, ModuloTable};
use crate::problem::Direction::{self, Backward, Forward};
use crate::problem::{ClassId, Cycle, OpId, Schedule, Times, whole_iis};

/// How many of a recurrence's waiting ops, in order, compete to go next.
const LOOKAHEAD: usize = 256;
/// In a recurrence of more ops, windows are kept exact only near the ops that compete.
pub const LARGE_RECURRENCE: usize = 2 * LOOKAHEAD;
/// There, fewer compete.
const SHORT_LOOKAHEAD: usize = 64;
/// How many places in the graph's order count as near.
const NEAR: usize = 64;
/// The first passes all go backward. Of the later ones, two in three go forward.
const BACKWARD_TRIES: u32 = 3;

/// The ops of a recurrence that are still to be placed, the first in the pass's direction last.
type Waiting = SmallVec<[OpId; 32]>;

/// Where in its window an op looks for room first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// At the near end.
    Near,
    /// Not ahead of its turn, with the ops spread over one II in the problem's own order. That saves registers
    /// and interleaves recurrences.
    Paced,
    /// At the start of the table, which leaves no holes between long uses.
    Packed,
}

/// List scheduling with restarts, at one II. All times are signed by the direction of the pass.
pub struct Greedy<'i> {
    instance: &'i Instance<'i>,
    pub table: ModuloTable<'i>,
    windows: Windows<'i>,
    /// How often each op has found no room; empty until one has.
    blame: IndexVec<OpId, u32>,
    /// The recurrences that go first, by component, the latest to fail at the end.
    promoted: Vec<usize>,
    /// The classes whose ops outside recurrences go next: from the end, the longest use and then the latest to fail.
    promoted_classes: Vec<ClassId>,
    /// Whether an op that finds no room is put at the near end of its window all the same.
    is_lenient: bool,
    full_slots: FullSlots,
    pub aim: Aim,
    is_clean: bool,
    /// Elementary steps taken.
    pub work: u64,
}

impl<'i> Greedy<'i> {
    pub fn new(instance: &'i Instance<'i>, ii: u32) -> Self {
        let (table, windows) = (ModuloTable::new(instance, ii), Windows::new(&instance.graph, ii, Reach::Component));
        let (blame, promoted, promoted_classes, full_slots, is_lenient) = Default::default();
        Self {
            instance,
            table,
            windows,
            blame,
            promoted,
            promoted_classes,
            full_slots,
            is_lenient,
            aim: Aim::Near,
            is_clean: true,
            work: 0,
        }
    }

    /// Times that meet every edge and overuse few resources, for local search to start from.
    pub fn near_miss(mut self) -> Schedule {
        self.is_lenient = true;
        Schedule { ii: self.table.ii(), times: self.search(1, 0).unwrap_or_default() }
    }

    /// Makes one pass, and up to `tries` while its work is within `budget`. On success the table holds the schedule.
    pub fn search(&mut self, tries: u32, budget: u64) -> Option<Times> {
        let is_backward = |round: u32| round < BACKWARD_TRIES || round % 3 == 2;
        // Each direction gets its own copy of the pass, with the signs folded away.
        for round in 0..tries {
            let times = if is_backward(round) { self.attempt(Backward) } else { self.attempt(Forward) };
            if times.is_some() || self.work > budget {
                return times;
            }
        }
        None
    }

    #[inline(always)]
    fn attempt(&mut self, direction: Direction) -> Option<Times> {
        let graph = &self.instance.graph;
        if !std::mem::take(&mut self.is_clean) {
            self.table.clear();
            self.windows.clear();
            self.full_slots.clear();
        }
        let Instance { problem, longest_span, .. } = self.instance;
        self.work += (40 + u64::from(*longest_span / 4)) * graph.op_count() as u64
            + 2 * problem.edges.len() as u64
            + u64::from(self.table.ii());
        let Err(op) = self.place_all(direction) else {
            return Some(
                self.instance.real_ops().map(|op| direction.sign() * self.windows.bound(op, direction)).collect(),
            );
        };
        self.promote(op);
        None
    }

    /// Learns from an op that found no room.
    fn promote(&mut self, op: OpId) {
        let Instance { problem, graph, .. } = self.instance;
        let (component, class) = (graph.component_of(op), problem.ops[op].class);
        let is_recurrence = |position: &usize| graph.component(*position).len() > 1;
        if !self.blame.is_empty() {
            // After a second failure, no recurrence is left to find its way among the other ops.
            let mut is_promoted = vec![false; graph.components().len()];
            self.promoted.iter().for_each(|&position| is_promoted[position] = true);
            self.promoted.splice(
                ..0,
                (0..is_promoted.len()).filter(|position| is_recurrence(position) && !is_promoted[*position]),
            );
        }
        self.blame.resize(graph.op_count(), 0);
        self.blame[op] += 1;
        if is_recurrence(&component) {
            move_to_end(&mut self.promoted, component);
        } else {
            move_to_end(&mut self.promoted_classes, class);
            self.promoted_classes
                .sort_by_key(|&class| problem.classes[class].table.uses.iter().map(|held| held.cycles).max());
        }
    }

    /// Places what goes first, near where the edges alone would put it.
    fn place_promoted(&mut self, direction: Direction) -> Result<(), OpId> {
        let Instance { problem, graph, .. } = self.instance;
        let mut ideal: Times = problem.ops.indices().map(|op| self.floor(op, direction)).collect();
        graph.stretch(direction, self.table.ii(), &mut ideal);
        for index in (0..self.promoted.len()).rev() {
            let ops = graph.component(self.promoted[index]);
            ops.iter().for_each(|&op| self.windows.set(op, direction, ideal[op]));
            self.place_component(ops, direction)?;
        }
        for index in (0..self.promoted_classes.len()).rev() {
            let class = self.promoted_classes[index];
            for ops in graph.components().filter(|ops| ops.len() == 1 && problem.ops[ops[0]].class == class) {
                let time = self.reserve(ops[0], ideal[ops[0]], -UNBOUNDED, direction)?;
                self.windows.set(ops[0], direction, time);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn place_all(&mut self, direction: Direction) -> Result<(), OpId> {
        let (graph, ii) = (&self.instance.graph, self.table.ii());
        if !self.blame.is_empty() {
            self.place_promoted(direction)?;
        }
        for ops in direction.indices(graph.components().len()).map(|position| graph.component(position)) {
            if self.windows.bound(ops[0], direction) != UNBOUNDED {
                // A component that is placed already moves by whole IIs, which keeps its slots.
                let behind =
                    ops.iter().map(|&op| self.outside_bound(op, direction) - self.windows.bound(op, direction));
                let delay = whole_iis(behind.fold(0, Cycle::max), ii);
                ops.iter().for_each(|&op| self.windows.set(op, direction, self.windows.bound(op, direction) + delay));
            } else if let &[op] = ops {
                let time = self.reserve(op, self.outside_bound(op, direction), -UNBOUNDED, direction)?;
                self.windows.set(op, direction, time);
            } else {
                self.open_windows(ops, direction);
                self.place_component(ops, direction)?;
            }
        }
        Ok(())
    }

    /// Gives a component's ops the bounds that follow from the components before it.
    #[inline(always)]
    fn open_windows(&mut self, ops: &[OpId], direction: Direction) {
        let (graph, ii) = (&self.instance.graph, self.table.ii());
        direction.over(ops).for_each(|op| self.windows.set(op, direction, self.outside_bound(op, direction)));
        // That pass missed only the edges that lead back, which seldom bind.
        for op in direction.over(ops) {
            let inside =
                graph.arcs(op, direction).iter().filter(|arc| graph.component_of(arc.op) == graph.component_of(op));
            for arc in inside {
                self.work += self.windows.raise(arc.op, direction, self.windows.bound(op, direction) + arc.gap(ii));
            }
        }
    }

    #[inline]
    fn floor(&self, op: OpId, direction: Direction) -> Cycle {
        let count = self.instance.real_ops().len();
        if self.aim != Aim::Paced || op >= count {
            return 0;
        }
        (direction.nth(op.index(), count) * self.table.ii() as usize / count) as Cycle
    }

    /// The bound on `op` from the ops that have one.
    #[inline(always)]
    fn outside_bound(&self, op: OpId, direction: Direction) -> Cycle {
        let arcs = self.instance.graph.arcs(op, direction.reversed()).iter();
        arcs.fold(self.floor(op, direction), |bound, arc| {
            bound.max(self.windows.bound(arc.op, direction) + arc.gap(self.table.ii()))
        })
    }

    /// Fixes the ops that hold resources. The others end at the near end of their windows.
    #[inline(always)]
    fn place_component(&mut self, ops: &[OpId], direction: Direction) -> Result<(), OpId> {
        let is_constrained = |&op: &OpId| self.table.constrains(self.instance.problem.ops[op].class);
        let mut waiting: Waiting = direction.reversed().over(ops).filter(is_constrained).collect();
        if ops.len() > LARGE_RECURRENCE {
            return self.place_large_recurrence(ops, waiting, direction);
        }
        while let Some(op) = self.take_most_urgent(&mut waiting, LOOKAHEAD, direction) {
            self.fix(op, direction, !waiting.is_empty())?;
        }
        Ok(())
    }

    /// One placement can move every window, so far ones catch up only as often as a third of the work pays for.
    /// An op may then take a time that a far path forbids, which shows in the end.
    fn place_large_recurrence(&mut self, ops: &[OpId], mut waiting: Waiting, direction: Direction) -> Result<(), OpId> {
        let (graph, mut catch_up_at) = (&self.instance.graph, 0);
        let everywhere = 0..graph.op_count();
        while let Some(&first) = waiting.last() {
            if self.work >= catch_up_at {
                let cost = 2 * self.windows.focus_on(everywhere.clone());
                self.work += cost;
                catch_up_at = self.work + 2 * cost;
            }
            let [a, b] = [first, waiting[waiting.len().saturating_sub(SHORT_LOOKAHEAD)]].map(|op| graph.position(op));
            self.work += 2 * self.windows.focus_on(a.min(b).saturating_sub(NEAR)..everywhere.end.min(a.max(b) + NEAR));
            self.take_most_urgent(&mut waiting, SHORT_LOOKAHEAD, direction)
                .map_or(Ok(()), |op| self.fix(op, direction, true))?;
        }
        self.work += 2 * self.windows.focus_on(everywhere);
        let is_squeezed = |&op: &OpId| self.windows.bound(op, Forward) + self.windows.bound(op, Backward) > 0;
        direction.over(ops).find(is_squeezed).filter(|_| !self.is_lenient).map_or(Ok(()), Err)
    }

    #[inline(always)]
    fn take_most_urgent(&mut self, waiting: &mut Waiting, lookahead: usize, direction: Direction) -> Option<OpId> {
        self.work += 2 * waiting.len().min(lookahead) as u64;
        let competing = (0..waiting.len()).rev().take(lookahead);
        competing.min_by_key(|&index| self.urgency(waiting[index], direction)).map(|index| waiting.remove(index))
    }

    /// Places an op of a recurrence, and narrows the near ends of the others' windows, and perhaps the far ends.
    #[inline(always)]
    fn fix(&mut self, op: OpId, direction: Direction, with_far_ends: bool) -> Result<(), OpId> {
        let (from, to) = (self.windows.bound(op, direction), -self.windows.bound(op, direction.reversed()));
        let time = self.reserve(op, from, to, direction)?;
        self.work += 2 * self.windows.raise(op, direction, time);
        if with_far_ends {
            self.work += 2 * self.windows.raise(op, direction.reversed(), -time);
        }
        Ok(())
    }

    /// Least first: the deadline, brought forward by blame, and then the near end of the window.
    #[inline]
    fn urgency(&self, op: OpId, direction: Direction) -> (Cycle, Cycle) {
        let blame = self.blame.get(op).map_or(0, |&blame| Cycle::from(blame));
        (-self.windows.bound(op, direction.reversed()) - 2 * blame, self.windows.bound(op, direction))
    }

    /// Takes the first time with room in `from..=to`.
    #[inline(always)]
    fn reserve(&mut self, op: OpId, from: Cycle, to: Cycle, direction: Direction) -> Result<Cycle, OpId> {
        let (class, sign) = (self.instance.problem.ops[op].class, direction.sign());
        if !self.table.constrains(class) {
            return Ok(from);
        }
        let packed = if self.aim == Aim::Packed { self.packed_fit(class, from, to, direction) } else { None };
        let time = packed.or_else(|| self.full_slots.first_fit(&self.table, class, sign * from, sign * to, direction));
        let Some(time) = time else { return if self.is_lenient { Ok(from) } else { Err(op) } };
        self.table.reserve(class, self.table.slot(time));
        Ok(sign * time)
    }

    /// The time in `from..=to` whose slot is the first in the table to have room, if there is one.
    fn packed_fit(&mut self, class: ClassId, from: Cycle, to: Cycle, direction: Direction) -> Option<Cycle> {
        let (sign, ii) = (direction.sign(), self.table.ii());
        let slot = sign * self.full_slots.first_fit(&self.table, class, 0, sign * Cycle::from(ii), direction)?;
        Some(slot + whole_iis(from - slot, ii)).filter(|&time| time <= to).map(|time| sign * time)
    }
}

fn move_to_end<T: PartialEq>(list: &mut Vec<T>, item: T) {
    list.retain(|other| *other != item);
    list.push(item);
}
