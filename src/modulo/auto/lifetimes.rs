//! Makes a schedule a good one: slides ops and whole recurrences to shorten lifetimes and length.
//!
//! A sweep moves everything as far one way as it can go without lengthening the sum of the lifetimes.
//! Moves that gain nothing are taken too, since they let the ops behind them gain.

use smallvec::SmallVec;

use crate::modulo::limits::Limits;
use crate::modulo::{Instance, ModuloTable};
use crate::problem::Direction::{self, Backward, Forward};
use crate::problem::{Cycle, Graph, OpId, Problem, Schedule, Times};

/// Sweeps for a schedule that a solver found.
const POLISHING_SWEEPS: usize = 5;
/// How many of the farthest places are tried for one move.
const MAX_TRIES: usize = 48;
/// An input with more successors than this lives about as long wherever one of them goes.
const MAX_READERS: usize = 128;

/// [`shorten`] for a schedule that comes without its table, and in no good shape.
pub fn polished(instance: &Instance, ii: u32, times: Times, limits: &Limits) -> Times {
    let mut table = ModuloTable::new(instance, ii);
    instance.problem.ops.iter().zip(&times).for_each(|(op, &time)| table.reserve(op.class, table.slot(time)));
    shorten(instance, table, times, limits, POLISHING_SWEEPS)
}

/// Improves `times`, whose resources `table` holds. A schedule that is within `limits` stays so.
pub fn shorten(instance: &Instance, table: ModuloTable, times: Times, limits: &Limits, sweeps: usize) -> Times {
    let (problem, graph, ii) = (instance.problem, &instance.graph, table.ii());
    let mut slider = Slider { problem, graph, table, schedule: Schedule { ii, times }, span: (0, 0) };
    // A shorter sum can still peak higher, so each step is kept until a later one proves to be within the limits.
    let mut steps = Vec::new();
    for (sweep, direction) in [Backward, Forward].into_iter().cycle().take(sweeps).enumerate() {
        steps.extend(limits.any().then(|| slider.schedule.clone()));
        if !slider.sweep(direction) && sweep > 0 {
            break;
        }
    }
    if limits.admit(problem, &slider.schedule) {
        return slider.schedule.times;
    }
    steps.into_iter().rfind(|step| limits.admit(problem, step)).unwrap_or(slider.schedule).times
}

struct Slider<'i> {
    problem: &'i Problem,
    graph: &'i Graph,
    table: ModuloTable<'i>,
    schedule: Schedule,
    /// The first issue and the last completion, which no move passes.
    span: (Cycle, Cycle),
}

impl Slider<'_> {
    #[inline]
    fn completion(&self, op: OpId) -> Cycle {
        self.schedule.times[op] + Cycle::from(self.problem.class_of(op).latency)
    }

    fn sweep(&mut self, direction: Direction) -> bool {
        let widen = |(first, end): (Cycle, Cycle), (op, &time)| (first.min(time), end.max(self.completion(op)));
        self.span = self.schedule.times.iter_enumerated().fold((Cycle::MAX, Cycle::MIN), widen);
        match direction {
            Forward => self.sweep_towards::<true>(),
            Backward => self.sweep_towards::<false>(),
        }
    }

    /// The direction is a constant, which halves the branches of this hot loop.
    fn sweep_towards<const LATER: bool>(&mut self) -> bool {
        let (graph, mut moved, order) = (self.graph, false, if LATER { Backward } else { Forward });
        for position in order.indices(graph.components().len()) {
            let ops = graph.component(position);
            if ops.len() > 1 {
                moved |= self.slide::<LATER>(ops, |other| graph.component_of(other) == position);
            }
            for op in order.over(ops) {
                moved |= self.slide::<LATER>(&[op], |other| other == op);
            }
        }
        moved
    }

    /// Moves `ops` together, as far as is best.
    #[inline(always)]
    fn slide<const LATER: bool>(&mut self, ops: &[OpId], is_moving: impl Fn(OpId) -> bool + Copy) -> bool {
        let (direction, Schedule { ii, times }) = (if LATER { Forward } else { Backward }, &self.schedule);
        let mut room = Cycle::MAX;
        for &op in ops {
            let time = times[op];
            room = room.min(if LATER { self.span.1 - self.completion(op) } else { time - self.span.0 });
            for arc in self.graph.arcs(op, direction).iter().filter(|arc| !is_moving(arc.op)) {
                room = room.min(direction.sign() * (times[arc.op] - time) - arc.gap(*ii));
            }
            if room <= 0 {
                return false;
            }
        }
        let room = self.useful_distance::<LATER>(ops, is_moving, room);
        room > 0 && self.shift(ops, direction.sign(), room)
    }

    /// How far, up to `room`, `ops` can go before the sum of the lifetimes starts to grow.
    #[inline(always)]
    fn useful_distance<const LATER: bool>(
        &self,
        ops: &[OpId],
        is_moving: impl Fn(OpId) -> bool + Copy,
        room: Cycle,
    ) -> Cycle {
        let Schedule { ii, times } = &self.schedule;
        // The sum is convex in the distance: it falls by `gain` a cycle at first, and by one less after each kink.
        let (mut gain, mut kinks) = (0_isize, SmallVec::<[Cycle; 8]>::new());
        for &op in ops {
            let inputs = self.graph.predecessors(op).iter().filter(|arc| arc.is_data && !is_moving(arc.op));
            for value in inputs.map(|arc| arc.op).chain([op]) {
                let (readers, is_own) = (self.graph.successors(value), value == op);
                if readers.len() > MAX_READERS && !is_own {
                    continue;
                }
                let (mut ends, mut counted_by) = ([Cycle::MIN / 4; 2], op);
                ends[usize::from(is_own)] = times[value];
                for arc in readers.iter().filter(|arc| arc.is_data) {
                    let end = &mut ends[usize::from(is_moving(arc.op))];
                    *end = (*end).max(times[arc.op] + arc.carry(*ii));
                    counted_by = if is_moving(arc.op) && !is_own { arc.op } else { counted_by };
                }
                if counted_by == op {
                    let kink = if LATER { ends[0] - ends[1] } else { ends[1] - ends[0] };
                    gain += isize::from(is_own == LATER) - isize::from(kink <= 0);
                    if (1..room).contains(&kink) {
                        kinks.push(kink);
                    }
                }
            }
        }
        match usize::try_from(gain) {
            Err(_) => 0,
            Ok(gain) if gain >= kinks.len() => room,
            Ok(gain) => *kinks.select_nth_unstable(gain).1,
        }
    }

    /// Moves `ops` by the greatest distance up to `room` at which they fit.
    #[inline(always)]
    fn shift(&mut self, ops: &[OpId], sign: Cycle, room: Cycle) -> bool {
        let (table, times) = (&mut self.table, &mut self.schedule.times);
        let mut held = SmallVec::<[_; 8]>::new();
        for &op in ops {
            let class = self.problem.ops[op].class;
            if table.constrains(class) {
                held.push((class, table.slot(times[op])));
            }
        }
        let distance = if held.is_empty() { room } else { table.rotate(&held, sign, room, MAX_TRIES) };
        ops.iter().for_each(|&op| times[op] += sign * distance);
        distance > 0
    }
}
