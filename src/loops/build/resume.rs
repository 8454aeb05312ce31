//! Where the plain code takes over from the fast path, and the values that it needs there.

use std::collections::BTreeSet;

use super::flatten::Flattener;
use super::paths::Bet;
use crate::ir::{BlockId, Opcode, Terminator, Type, ValueId};
use crate::loops::Survey;
use crate::loops::body::{Binding, InvariantId, Operand, Resume};
use crate::scev::{Emit, Expander, Scev, View};

impl Flattener<'_, '_> {
    /// How to go on from `position` in `block` when `bet` has failed.
    pub fn side_exit(&mut self, block: BlockId, position: usize, bet: Bet) -> Resume {
        let own = &self.survey.prepared.function[block];
        let at_branch = position == own.insts.len();
        let targets = own.terminator.successors();
        let targets = if at_branch { &targets[usize::from(bet.expected)..][..1] } else { targets };
        let failed = self.graph.int(Type::BOOL, (!bet.expected).into());
        let bindings = self.bindings(block, position, targets, Some((bet.condition, failed)));
        Resume { block, position, bindings, reenter: bet.failure_rate.is_some() }
    }

    /// How to go on from the latch after the last pass, where `goes_on` tells whether it goes round again.
    pub fn finish(&mut self, goes_on: InvariantId) -> Resume {
        let (block, function) = (self.survey.latch, &self.survey.prepared.function);
        let known = self.graph.datum(Operand::Invariant(goes_on)).map(|datum| datum.is_true());
        let mut targets = function.successors(block).to_vec();
        targets.retain(|&target| known.is_none_or(|stays| stays == self.survey.holds(target)));
        let condition = match function[block].terminator {
            Terminator::Branch { condition, targets: [_, otherwise], .. } => {
                let flip = self.graph.int(Type::BOOL, self.survey.holds(otherwise).into());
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
        let live = live_at(self.survey, block, position, targets);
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
fn live_at(survey: &Survey, block: BlockId, position: usize, targets: &[BlockId]) -> BTreeSet<ValueId> {
    let (function, header) = (&survey.prepared.function, survey.blocks()[0]);
    let (mut used, mut defined) = (BTreeSet::new(), Vec::new());
    let (mut seen, mut pending) = (BTreeSet::new(), vec![(block, position, targets)]);
    while let Some((from, position, targets)) = pending.pop() {
        let rest = &function[from].insts[position..];
        defined.extend(rest);
        let args = rest.iter().map(|&value| &function[value]).filter(|inst| !inst.is_phi()).flat_map(|inst| &inst.args);
        used.extend(args.copied().chain(function[from].terminator.operand()));
        for &to in targets {
            used.extend(function.phis(to).iter().filter_map(|&phi| function[phi].incoming_from(from)));
            if to != header && survey.holds(to) && seen.insert(to) {
                pending.push((to, 0, function.successors(to)));
            }
        }
    }
    defined.into_iter().for_each(|value: ValueId| _ = used.remove(&value));
    used.retain(|&value| !survey.is_invariant(value));
    used
}
