//! What is worked out on entry to the fast path: its guard, its pass count, and where recurrences stand.

use std::cell::LazyCell;

use super::Recipe;
use super::graph::Graph;
use crate::ir::{IntPredicate, Opcode, Type, ValueId};
use crate::loops::body::InvariantId;
use crate::loops::certain::{last_certain_block, never_poison};
use crate::loops::survey::least;
use crate::loops::{Prepared, Skip, Survey};
use crate::scev::{Emit, Expander, Poly, Scev, Sign, View};

const WORD: Type = Type::I64;
/// In 64 bits, a counter with no longer a step takes decades to come round.
const SHORT_STEP: i128 = 16;

pub struct Entry {
    pub guard: Option<InvariantId>,
    /// The iterations that the loop has already done, if it may be entered again part of the way through.
    done: Option<InvariantId>,
    pub count: Option<Counted>,
}

#[derive(Clone, Copy)]
pub struct Counted {
    /// The iterations from here on that no counted exit cuts short.
    iterations: InvariantId,
    pub passes: InvariantId,
    /// The `i1` that tells whether the plain loop goes round again after the last pass.
    pub goes_on: InvariantId,
}

impl Entry {
    pub fn new(survey: &mut Survey, graph: &mut Graph, recipe: &Recipe) -> Result<Entry, Skip> {
        let done = match recipe.predictions.is_empty() {
            true => None,
            false => Some(iterations_done(survey, graph).ok_or(Skip::NoCounter)?),
        };
        let mut predicates = survey.dependences.predicates();
        predicates.extend_from_slice(&survey.exits.predicates);
        let mut entry = Entry { guard: Expander::new(&survey.scev, graph).all(&predicates), done, count: None };
        for &(condition, stays) in &survey.exits.invariant {
            let (condition, flip) = (graph.value(condition), graph.int(Type::BOOL, (!stays).into()));
            let holds = graph.apply(Opcode::Xor, Type::BOOL, &[condition, flip]);
            entry.guard = Some(entry.guarded(graph, holds));
        }
        entry.count_passes(survey, graph, recipe.unroll.into());
        Ok(entry)
    }

    pub fn reenters(&self) -> bool {
        self.done.is_some()
    }

    /// The guard and `condition`.
    fn guarded(&self, graph: &mut Graph, condition: InvariantId) -> InvariantId {
        self.guard.map_or(condition, |guard| graph.apply(Opcode::And, Type::BOOL, &[guard, condition]))
    }

    fn count_passes(&mut self, survey: &mut Survey, graph: &mut Graph, unroll: i128) {
        let trips = survey.exits.by_latch.clone().map(|last| last + 1);
        let bounds = trips.iter().chain(&survey.exits.by_other).cloned();
        let Some(total) = bounds.reduce(|a, b| least(&mut survey.scev, &a, &b)) else { return };
        let scev = &survey.scev;
        let iterations = self.at_entry(scev, graph, &total, &(-1).into(), WORD);
        let (factor, passes) = (graph.int(WORD, unroll), graph.divide(iterations, unroll));
        let is_whole = unroll == 1 || !self.reenters() && total.divisor() % unroll == 0;
        let goes_on = match &trips {
            Some(trips) if *trips == total && is_whole => graph.int(Type::BOOL, 0),
            Some(trips) => {
                let left = self.at_entry(scev, graph, trips, &(-1).into(), WORD);
                let covered = graph.apply(Opcode::Mul, WORD, &[passes, factor]);
                graph.apply(Opcode::ICmp(IntPredicate::Ne), Type::BOOL, &[covered, left])
            }
            None => graph.int(Type::BOOL, 1),
        };
        // A count of 2^64 wraps to 0, and so leaves the loop to the plain code.
        let may_wrap = trips.is_some_and(|trips| scev.range(&trips).hi > u64::MAX.into());
        if may_wrap || self.reenters() || !scev.is_at_most(&unroll.into(), &total) {
            let enough = graph.apply(Opcode::ICmp(IntPredicate::Uge), Type::BOOL, &[iterations, factor]);
            self.guard = Some(self.guarded(graph, enough));
        }
        self.count = Some(Counted { iterations, passes, goes_on });
    }

    /// The value of `{start,+,step}` in the first iteration of the fast path.
    pub fn at_entry(&self, scev: &Scev, graph: &mut Graph, start: &Poly, step: &Poly, ty: Type) -> InvariantId {
        let start = Expander::new(scev, graph).expand(start, ty);
        let Some(done) = self.done else { return start };
        let offset = Type::int(ty.bits());
        let done = if offset == WORD { done } else { graph.apply(Opcode::Trunc, offset, &[done]) };
        if step.as_constant() == Some(-1) && !ty.is_ptr() {
            return graph.apply(Opcode::Sub, ty, &[start, done]);
        }
        let step = Expander::new(scev, graph).expand(step, offset);
        let moved = graph.apply(Opcode::Mul, offset, &[done, step]);
        graph.apply(if ty.is_ptr() { Opcode::PtrAdd } else { Opcode::Add }, ty, &[start, moved])
    }

    /// The `i1` that tells whether the fast path is entered and the loop has more than `skipped` iterations left.
    pub fn reaches(&self, graph: &mut Graph, skipped: u32) -> InvariantId {
        let has_more = match self.count {
            Some(count) if skipped > 0 => {
                let skipped = graph.int(WORD, skipped.into());
                graph.apply(Opcode::ICmp(IntPredicate::Ugt), Type::BOOL, &[count.iterations, skipped])
            }
            _ => graph.int(Type::BOOL, 1),
        };
        self.guarded(graph, has_more)
    }
}

/// Reads the number of finished iterations off a counter that cannot come round to its start again.
fn iterations_done(survey: &mut Survey, graph: &mut Graph) -> Option<InvariantId> {
    let (Prepared { function, flow, .. }, scev) = (survey.prepared, &mut survey.scev);
    let at_start =
        LazyCell::new(|| never_poison(function, flow, survey.id, last_certain_block(function, flow, survey.id)));
    let at_end = LazyCell::new(|| never_poison(function, flow, survey.id, survey.latch));
    let counter = |&phi: &ValueId| {
        let ty = Some(function[phi].ty).filter(|&ty| Scev::models(ty))?;
        let residue = scev.view(phi, View::Residue);
        let step = scev.affine(&residue, 1)?.step.reduced(ty.bits()).as_constant().filter(|&step| step != 0)?;

        let is_short = ty.bits() == 64 && step.abs() <= SHORT_STEP;
        let is_bounded =
            scev.max_trip_count(1).is_some_and(|trips| i128::from(trips - 1) * step.abs() < 1 << ty.bits());
        let is_steady = [Sign::Signed, Sign::Unsigned].into_iter().any(|sign| {
            let exact = scev.view(phi, View::Exact(sign));
            scev.affine(&exact, 1).is_some_and(|exact| exact.step.as_constant() == Some(step))
        });
        let is_defined = || {
            at_start.contains(&phi)
                || function[phi].incoming_from(survey.latch).is_some_and(|next| at_end.contains(&next))
        };
        (is_short || is_bounded || is_steady && is_defined()).then_some((phi, step))
    };
    let counters = function.phis(survey.prepared.flow.loops[survey.id].header).iter().filter_map(counter);
    let (phi, step) = counters.min_by_key(|&(_, step)| step.abs())?;
    let ty = Type::int(function[phi].ty.bits());
    let mut ends = [phi, function[phi].incoming_from(survey.preheader)?].map(|end| {
        let end = graph.value(end);
        if function[phi].ty.is_ptr() { graph.apply(Opcode::Bitcast, ty, &[end]) } else { end }
    });
    ends.rotate_left(usize::from(step < 0));
    let distance = graph.apply(Opcode::Sub, ty, &ends);
    let distance = if ty == WORD { distance } else { graph.apply(Opcode::ZExt, WORD, &[distance]) };
    Some(graph.divide(distance, step.abs()))
}
