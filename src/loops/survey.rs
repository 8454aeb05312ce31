//! What is known of an innermost loop before any choice is made about it.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::memory::{Dependences, Guarding};
use super::reduction::{Reduction, Reductions};
use super::{Choice, ChoiceId, Prepared, Skip, Splitting};
use crate::ir::{BlockId, LoopId, Terminator, ValueId};
use crate::scev::{Extreme, Poly, Predicate, Scev, Sign, View};

/// The analysis of one innermost loop, from which any number of bodies can be built.
#[derive(Debug)]
pub struct Survey<'a> {
    pub(super) prepared: &'a Prepared<'a>,
    pub(super) id: LoopId,
    pub(super) preheader: BlockId,
    pub(super) latch: BlockId,
    pub(super) scev: Scev<'a>,
    pub(super) dependences: Dependences,
    pub(super) exits: Exits,
    choices: IndexVec<ChoiceId, Choice>,
    /// The side that each branch takes whenever the fast path runs it.
    pub(super) settled: FxHashMap<BlockId, bool>,
}

/// How the ways out of a loop are dealt with.
#[derive(Debug, Default)]
pub(super) struct Exits {
    /// The iteration at whose end the latch leaves.
    pub by_latch: Option<Poly>,
    /// The first iteration in which another counted exit, such as a bounds check, leaves. The plain loop runs it.
    pub by_other: Option<Poly>,
    /// What those counts assume.
    pub predicates: Vec<Predicate>,
    /// Invariant conditions, each with the value for which the loop stays.
    pub invariant: Vec<(ValueId, bool)>,
    /// Whether some exit has to be checked in every iteration.
    pub any_checked: bool,
}

impl<'a> Survey<'a> {
    /// Analyses the innermost loop `id`.
    pub fn new(prepared: &'a Prepared<'a>, id: LoopId, guarding: Guarding) -> Result<Survey<'a>, Skip> {
        prepared.check_movable(id)?;
        let (function, loops) = (&prepared.function, &prepared.flow.loops);
        let (preheader, latch) = loops[id].preheader.zip(loops[id].latch).ok_or(Skip::Irreducible)?;
        let mut scev = Scev::new(function, &prepared.flow, id, 1);
        let mut settled = FxHashMap::default();
        for &block in loops.blocks(id).iter().filter(|&&block| block != latch) {
            let condition = function[block].terminator.operand();
            let stays = |&side: &bool| loops.contains(id, function.successors(block)[usize::from(!side)]);
            settled.extend(condition.and_then(|it| scev.settled_at(it, block)).filter(stays).map(|side| (block, side)));
        }
        let exits = Exits::classify(prepared, &mut scev, guarding, &mut settled);
        let last = exits.by_latch.iter().chain(&exits.by_other).cloned().reduce(|a, b| least(&mut scev, &a, &b));
        if last.is_none() && !exits.any_checked {
            return Err(Skip::Endless);
        }
        let dependences = Dependences::new(prepared, &mut scev, &[last], guarding)?;
        let mut survey =
            Survey { prepared, id, preheader, latch, scev, dependences, exits, settled, choices: IndexVec::new() };
        survey.choices = survey.find_choices();
        Ok(survey)
    }

    /// The function.
    pub fn prepared(&self) -> &'a Prepared<'a> {
        self.prepared
    }

    /// The loop.
    pub fn id(&self) -> LoopId {
        self.id
    }

    /// The conditions that may take either form, in program order.
    pub fn choices(&self) -> &IndexVec<ChoiceId, Choice> {
        &self.choices
    }

    /// Whether `splitting` would find a reduction other than a counter.
    pub fn has_reduction(&mut self, splitting: Splitting) -> bool {
        !self.reductions(splitting).is_empty()
    }

    pub(super) fn reductions(&mut self, splitting: Splitting) -> Vec<Reduction> {
        if splitting == Splitting::Off {
            return Vec::new();
        }
        let (function, finder) =
            (&self.prepared.function, Reductions::new(self.prepared, self.id, splitting == Splitting::All));
        let mut found: Vec<Reduction> =
            function.phis(self.blocks()[0]).iter().filter_map(|&phi| finder.of(phi)).collect();
        found.retain(|it| {
            !Scev::models(function[it.phi].ty) || {
                let evolution = self.scev.view(it.phi, View::Residue);
                !self.scev.is_recurrence(&evolution, 1)
            }
        });
        found
    }

    /// Whether anything is assumed that [`Guarding::Never`] would not assume.
    pub fn is_guarded(&self) -> bool {
        !self.exits.predicates.is_empty() || self.dependences.is_guarded()
    }

    /// How many pairs of accesses depend on one another or are kept apart by a guard.
    pub fn pair_count(&self) -> usize {
        self.dependences.pairs.len()
    }

    /// Whether some load may get its value from another access in an earlier iteration.
    pub fn may_reuse(&self) -> bool {
        let sites = &self.dependences.sites;
        let mut loaded: Vec<_> = sites
            .iter()
            .filter(|site| site.exact().is_some())
            .map(|site| (site.address.terms(), site.address.constant()))
            .collect();
        loaded.sort_unstable();
        loaded.windows(2).any(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1)
    }

    /// Whether some way out is not counted, and so is checked in every iteration.
    pub fn has_checked_exit(&self) -> bool {
        self.exits.any_checked
    }

    /// The trip count, if it is a constant.
    pub fn constant_trips(&self) -> Option<u64> {
        let last = self.exits.by_latch.as_ref()?.as_constant()?;
        u64::try_from(last + 1).ok().filter(|_| self.exits.by_other.is_none() && !self.exits.any_checked)
    }

    /// The most iterations that the loop can run, if there is a bound.
    pub fn max_trips(&self) -> Option<u64> {
        self.scev.max_trip_count(1)
    }

    /// The number of IR instructions.
    pub(super) fn size(&self) -> usize {
        self.prepared.size(self.id)
    }

    pub(super) fn blocks(&self) -> &'a [BlockId] {
        self.prepared.flow.loops.blocks(self.id)
    }

    pub(super) fn contains(&self, block: BlockId) -> bool {
        self.prepared.flow.loops.contains(self.id, block)
    }

    pub(super) fn is_invariant(&self, value: ValueId) -> bool {
        self.prepared.flow.loops.is_invariant(self.id, &self.prepared.function, value)
    }
}

pub(super) fn least(scev: &mut Scev, a: &Poly, b: &Poly) -> Poly {
    scev.extreme(Extreme::Min, Sign::Unsigned, a, b)
}

impl Exits {
    /// Settles each exit that is counted or invariant: the fast path stops, or never starts, before it is taken.
    fn classify(
        prepared: &Prepared,
        scev: &mut Scev,
        guarding: Guarding,
        settled: &mut FxHashMap<BlockId, bool>,
    ) -> Exits {
        let (id, loops) = (scev.loop_at(1), &prepared.flow.loops);
        let mut exits = Exits::default();
        for exit in scev.exits(1).to_vec() {
            let Terminator::Branch { condition, targets, .. } = prepared.function[exit.block].terminator else {
                continue;
            };
            if settled.contains_key(&exit.block) {
                continue;
            }
            let stays = loops.contains(id, targets[0]);
            if let Some(count) = exit.count.filter(|count| guarding.allows(&count.predicates)) {
                let slot = if loops[id].latch == Some(exit.block) { &mut exits.by_latch } else { &mut exits.by_other };
                *slot = Some(slot.as_ref().map_or(count.value.clone(), |earlier| least(scev, earlier, &count.value)));
                exits.predicates.extend(count.predicates);
            } else if loops.is_invariant(id, &prepared.function, condition) && prepared.always_runs(id, exit.block) {
                exits.invariant.push((condition, stays));
            } else {
                exits.any_checked = true;
                continue;
            }
            settled.insert(exit.block, stays);
        }
        exits
    }
}
