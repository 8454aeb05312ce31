//! Makes a schedule a good one: slides ops and whole recurrences to shorten lifetimes and length.
//!
//! A sweep moves everything as far one way as it can go without lengthening the sum of the lifetimes.
//! Moves that gain nothing are taken too, since they let the ops behind them gain.

use smallvec::{SmallVec, smallvec};

use crate::modulo::exact::Limits;
use crate::modulo::{Instance, ModuloTable};
use crate::problem::Direction::{self, Backward, Forward};
use crate::problem::{Cycle, Graph, OpId, Problem, RegisterFileId, Times};

/// How many of the farthest places are tried for one move.
const MAX_TRIES: usize = 48;

/// [`shorten`] for a schedule that comes without its table.
pub fn polished(instance: &Instance, ii: u32, mut times: Times, limits: &Limits) -> Times {
    let mut table = ModuloTable::new(instance, ii);
    instance.problem.ops.iter().zip(&times).for_each(|(op, &time)| table.reserve(op.class, table.slot(time)));
    slide_all(instance, &mut table, &mut times, limits, 6);
    times
}

/// Improves `times`, whose resources `table` holds. It never takes them further over `limits`.
pub fn shorten<'i>(instance: &'i Instance<'i>, table: &mut ModuloTable<'i>, times: &mut Times, limits: &Limits) {
    slide_all(instance, table, times, limits, 3);
}

fn slide_all<'i>(
    instance: &'i Instance<'i>,
    table: &mut ModuloTable<'i>,
    times: &mut Times,
    limits: &Limits,
    sweeps: usize,
) {
    let (problem, graph, ii) = (instance.problem, &instance.graph, table.ii());
    let mut slider = Slider { problem, graph, table, times, ii, span: (0, 0) };
    let mut best: (Score, SmallVec<[Cycle; 64]>) = (slider.score(limits), SmallVec::from_slice(&slider.times.raw));
    for (sweep, direction) in [Backward, Forward].into_iter().cycle().take(sweeps).enumerate() {
        if slider.sweep(direction) {
            let score = slider.score(limits);
            if score < best.0 {
                best.0 = score;
                best.1.copy_from_slice(&slider.times.raw);
            }
        } else if sweep > 0 {
            break;
        }
    }
    times.raw.copy_from_slice(&best.1);
}

/// Less is better, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    over_limits: Cycle,
    max_live: Cycle,
    length: Cycle,
}

struct Slider<'a, 'i> {
    problem: &'i Problem,
    graph: &'i Graph,
    table: &'a mut ModuloTable<'i>,
    times: &'a mut Times,
    ii: u32,
    /// The first issue and the last completion, which no move passes.
    span: (Cycle, Cycle),
}

impl Slider<'_, '_> {
    /// Also narrows the span to the ops' present times.
    fn score(&mut self, limits: &Limits) -> Score {
        let (mut first, mut last, mut end) = (Cycle::MAX, Cycle::MIN, Cycle::MIN);
        for (op, &time) in self.times.iter_enumerated() {
            (first, last, end) = (first.min(time), last.max(time), end.max(time + self.latency(op)));
        }
        self.span = (first, end);
        let by_files = limits.registers.iter().map(|&(file, limit)| self.max_live(file) - Cycle::from(limit));
        let by_stages = limits.stages.map(|limit| last - first + 1 - Cycle::from(limit) * Cycle::from(self.ii));
        let over_limits = by_files.chain(by_stages).map(|excess| excess.max(0)).sum();
        Score { over_limits, max_live: self.max_live(None), length: end - first }
    }

    fn max_live(&self, file: Option<RegisterFileId>) -> Cycle {
        let ii = Cycle::from(self.ii);
        let (mut live, mut changes): (Cycle, SmallVec<[i32; 64]>) = (0, smallvec![0; self.ii as usize]);
        for (op, &start) in self.times.iter_enumerated() {
            if file.is_none_or(|file| file == self.problem.class_of(op).register_file) {
                let reads = self.graph.successors(op).iter().filter(|arc| arc.is_data);
                let end = reads.fold(start, |end, arc| end.max(self.times[arc.op] + arc.carry(self.ii)));
                live += end.div_euclid(ii) - start.div_euclid(ii);
                changes[start.rem_euclid(ii) as usize] += 1;
                changes[end.rem_euclid(ii) as usize] -= 1;
            }
        }
        changes.iter().fold(0, |peak, &change| {
            live += Cycle::from(change);
            peak.max(live)
        })
    }

    fn latency(&self, op: OpId) -> Cycle {
        self.problem.class_of(op).latency.into()
    }

    fn sweep(&mut self, direction: Direction) -> bool {
        let (graph, mut moved) = (self.graph, false);
        let count = graph.components().len();
        for position in (0..count).map(|step| direction.reversed().nth(step, count)) {
            let ops = graph.component(position);
            if ops.len() > 1 {
                moved |= self.slide(ops, direction, |other| graph.component_of(other) == position);
            }
            for op in (0..ops.len()).map(|step| ops[direction.reversed().nth(step, ops.len())]) {
                moved |= self.slide(&[op], direction, |other| other == op);
            }
        }
        moved
    }

    /// Moves `ops` together, as far as is best.
    #[inline]
    fn slide(&mut self, ops: &[OpId], direction: Direction, is_moving: impl Fn(OpId) -> bool + Copy) -> bool {
        let (sign, mut room) = (direction.sign(), Cycle::MAX);
        for &op in ops {
            let time = self.times[op];
            room =
                room.min(if direction == Forward { self.span.1 - time - self.latency(op) } else { time - self.span.0 });
            for arc in self.graph.arcs(op, direction).iter().filter(|arc| !is_moving(arc.op)) {
                room = room.min(sign * (self.times[arc.op] - time) - arc.gap(self.ii));
            }
            if room <= 0 {
                return false;
            }
        }
        let room = room.min(self.useful_distance(ops, direction, is_moving));
        room > 0 && self.shift(ops, sign, room)
    }

    /// How far `ops` can go before the sum of the lifetimes starts to grow.
    fn useful_distance(&self, ops: &[OpId], direction: Direction, is_moving: impl Fn(OpId) -> bool + Copy) -> Cycle {
        let mut values = SmallVec::<[OpId; 16]>::new();
        for &op in ops {
            let inputs = self.graph.predecessors(op).iter().filter(|arc| arc.is_data && !is_moving(arc.op));
            values.extend(inputs.map(|arc| arc.op));
        }
        values.sort_unstable();
        values.dedup();
        // The sum is convex in the distance: its slope starts at `slope` and rises by one at each kink.
        let (mut slope, mut kinks) = (0, SmallVec::<[Cycle; 16]>::new());
        for &value in values.iter().chain(ops) {
            let mut ends = [Cycle::MIN / 4; 2];
            ends[usize::from(is_moving(value))] = self.times[value];
            for arc in self.graph.successors(value).iter().filter(|arc| arc.is_data) {
                let end = &mut ends[usize::from(is_moving(arc.op))];
                *end = (*end).max(self.times[arc.op] + arc.carry(self.ii));
            }
            let [still, moving] = ends;
            slope -= direction.sign() * Cycle::from(is_moving(value)) + Cycle::from(direction == Backward);
            kinks.push((direction.sign() * (still - moving)).max(0));
        }
        kinks.sort_unstable();
        usize::try_from(-slope).map_or(0, |flat| kinks.get(flat).copied().unwrap_or(Cycle::MAX))
    }

    /// Moves `ops` by the greatest distance up to `room` at which they fit.
    fn shift(&mut self, ops: &[OpId], sign: Cycle, room: Cycle) -> bool {
        let table = &mut *self.table;
        let classes = ops.iter().map(|&op| (self.problem.ops[op].class, op));
        let constrained = classes.filter(|&(class, _)| !table.requests(class).is_empty());
        let held: SmallVec<[_; 8]> = constrained.map(|(class, op)| (class, table.slot(self.times[op]))).collect();
        held.iter().for_each(|&(class, slot)| table.release(class, slot));
        // A multiple of the II, the last resort, always fits.
        let whole = room - room % Cycle::from(self.ii);
        let mut distances = (whole + 1..room + 1).rev().take(MAX_TRIES).chain([whole]);
        let distance = distances.find(|distance| table.reserve_turned(&held, table.slot(sign * distance))).unwrap_or(0);
        ops.iter().for_each(|&op| self.times[op] += sign * distance);
        distance > 0
    }
}
