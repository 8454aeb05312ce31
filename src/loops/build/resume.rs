//! Where the plain code takes over from the fast path, and the values that it needs there.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::if_convert::Converter;
use super::paths::Assumption;
use crate::ir::{BlockId, Opcode, Terminator, Type, ValueId};
use crate::loops::Survey;
use crate::loops::body::{Binding, InvariantId, Operand, Resume};
use crate::scev::{Emit, Expander, Scev, View};

impl Converter<'_, '_> {
    /// How to go on from `position` in `block` when `assumption` has failed.
    pub fn side_exit(&mut self, block: BlockId, position: usize, assumption: Assumption) -> Resume {
        let own = &self.survey.prepared.function[block];
        let at_branch = position == own.insts.len();
        let targets = own.terminator.successors();
        let targets = if at_branch { &targets[usize::from(assumption.expected)..][..1] } else { targets };
        let failed = self.graph.int(Type::BOOL, (!assumption.expected).into());
        let bindings = self.bindings(block, position, targets, Some((assumption.condition, failed)));
        Resume { block, position, bindings, reenter: assumption.failure_rate.is_some() }
    }

    /// How to go on from the latch after the last pass, where `goes_on` tells whether it goes round again.
    pub fn finish(&mut self, goes_on: InvariantId) -> Resume {
        let (block, function) = (self.survey.latch, &self.survey.prepared.function);
        let known = self.graph.datum(Operand::Invariant(goes_on)).map(|datum| datum.is_true());
        let mut targets = function.successors(block).to_vec();
        targets.retain(|&target| known.is_none_or(|stays| stays == self.survey.contains(target)));
        let condition = match function[block].terminator {
            Terminator::Branch { condition, targets: [_, otherwise], .. } => {
                let flip = self.graph.int(Type::BOOL, self.survey.contains(otherwise).into());
                Some((condition, self.graph.apply(Opcode::Xor, Type::BOOL, &[goes_on, flip])))
            }
            _ => None,
        };
        let position = function[block].insts.len();
        Resume { block, position, bindings: self.bindings(block, position, &targets, condition), reenter: false }
    }

    fn bindings(
        &mut self,
        block: BlockId,
        position: usize,
        targets: &[BlockId],
        known: Option<(ValueId, InvariantId)>,
    ) -> Vec<(ValueId, Binding)> {
        let live = self
            .live
            .entry((block, position, targets.into()))
            .or_insert_with(|| live_at(self.survey, block, position, targets))
            .clone();
        let bind = |value| match known {
            Some((condition, datum)) if condition == value => (value, Binding::Operand(Operand::Invariant(datum))),
            _ => (value, self.linear(value).unwrap_or_else(|| Binding::Operand(self.operand(value)))),
        };
        live.into_iter().map(bind).collect()
    }

    /// A value that follows from the number of passes, so that no op has to keep it.
    fn linear(&mut self, value: ValueId) -> Option<Binding> {
        let ty = Some(self.survey.prepared.function[value].ty)
            .filter(|&ty| Scev::models(ty) && self.entry.count.is_some())?;
        let residue = self.survey.scev.may_evolve(value).then(|| self.survey.scev.view(value, View::Residue))?;
        let scev = &self.survey.scev;
        let affine = scev.affine(&scev.residue(&residue, ty.bits()), 1).filter(|affine| !affine.step.is_zero())?;
        let start = &affine.start + &affine.step.scaled(self.copy.into())?;
        let step =
            Expander::new(scev, &mut self.graph).expand(&affine.step.scaled(self.unroll.into())?, Type::int(ty.bits()));
        Some(Binding::Linear { start: self.entry.at_entry(scev, &mut self.graph, &start, &affine.step, ty), step })
    }
}

/// The loop's values that are defined before `position` in `block` and used from there on, by way of `targets`.
fn live_at(survey: &Survey, block: BlockId, position: usize, targets: &[BlockId]) -> Vec<ValueId> {
    let (function, header) = (&survey.prepared.function, survey.blocks()[0]);
    let (mut used, own) = (Vec::new(), &function[block].insts[position..]);
    let (mut seen, mut pending) = (FxHashSet::default(), vec![(block, position, targets)]);
    while let Some((from, position, targets)) = pending.pop() {
        let rest = &function[from].insts[position..];

        let args = rest.iter().map(|&value| &function[value]).filter(|inst| !inst.is_phi()).flat_map(|inst| &inst.args);
        let is_foreign = |&value: &ValueId| function[value].block.is_some_and(|home| from == block || home != from);
        used.extend(args.copied().chain(function[from].terminator.operand()).filter(is_foreign));
        for &to in targets {
            used.extend(function.phis(to).iter().filter_map(|&phi| function[phi].incoming_from(from)));
            if to != header && survey.contains(to) && seen.insert(to) {
                pending.push((to, 0, function.successors(to)));
            }
        }
    }
    used.retain(|&value| {
        !survey.is_invariant(value) && function[value].block.is_some_and(|home| !seen.contains(&home))
    });
    let own: FxHashSet<&ValueId> = own.iter().collect();
    used.into_iter().filter(|value| !own.contains(value)).sorted_unstable().dedup().collect()
}
