//! The conditions that may be compiled either as selects or as a predicted branch.

use index_vec::{IndexVec, define_index_type};

use super::Survey;
use crate::ir::{BlockId, Function, Inst, Odds, Opcode, Terminator, Type, ValueId};

define_index_type! {
    /// Names a [`Choice`].
    pub struct ChoiceId = u32;
}

/// The selects and the branches within a loop that test one condition or its opposite. They are decided together.
#[derive(Clone, Debug)]
pub struct Choice {
    /// Each condition that is tested, and whether it is the opposite of the first.
    pub conditions: Vec<(ValueId, bool)>,
    /// The selects.
    pub selects: Vec<ValueId>,
    /// The blocks that end in such a branch.
    pub branches: Vec<BlockId>,
    /// The source line of the first of them.
    pub line: u32,
    /// What the input says of the first condition.
    pub odds: Odds,
    /// The value of the first condition for which less happens: the one to predict when nothing is known.
    pub quiet: bool,
}

/// A [`Choice`] in branch form: the likely side is the kernel, and the other a side exit that comes back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// Which.
    pub choice: ChoiceId,
    /// The likely value of its first condition.
    pub value: bool,
    /// How often the other occurs.
    pub failure_rate: f64,
}

impl Survey<'_> {
    pub(super) fn find_choices(&self) -> IndexVec<ChoiceId, Choice> {
        let function = &self.prepared.function;
        let mut groups = Groups { function, choices: IndexVec::new(), by_key: Default::default() };
        for &block in self.blocks() {
            for &value in function.non_phis(block) {
                let inst = &function[value];
                if inst.opcode() == Some(Opcode::Select) && self.is_choosable(inst.args[0]) && inst.ty != Type::BOOL {
                    groups.join(inst.args[0], inst.odds, inst.line, self.quiet_arm(inst)).selects.push(value);
                }
            }
            if let Terminator::Branch { condition, targets, odds, line } = function[block].terminator
                && targets.iter().all(|&target| self.contains(target))
                && self.is_choosable(condition)
                && !self.settled.contains_key(&block)
            {
                let [taken, other] = targets.map(|to| match self.prepared.flow.cfg.predecessors(to) {
                    [_] => function[to].insts.len(),
                    _ => 0,
                });
                groups.join(condition, odds, line, taken < other).branches.push(block);
            }
        }
        groups.choices
    }

    fn outcomes(&self) -> &[(Vec<(ValueId, bool)>, u64)] {
        self.prepared.function[self.blocks()[0]].source_loop.as_ref().map_or(&[], |source| &source.outcomes)
    }

    /// Whether a profile tells how the loop's conditions go together.
    pub fn is_profiled(&self) -> bool {
        !self.outcomes().is_empty()
    }

    /// `predictions`, which are in program order, with the rate of each among the iterations in which the earlier
    /// ones hold. Without a profile they are taken to be independent.
    pub fn with_conditional_rates(&self, mut predictions: Vec<Prediction>) -> Vec<Prediction> {
        let mut remaining: Vec<_> = self.outcomes().iter().collect();
        for prediction in &mut predictions {
            let conditions = &self.choices()[prediction.choice].conditions;
            let holds = |&(tested, value): &(ValueId, bool)| {
                conditions
                    .iter()
                    .find(|&&(own, _)| own == tested)
                    .map(|&(_, opposite)| (value != opposite) == prediction.value)
            };
            let mut counts = [0, 0];
            remaining.retain(|(outcome, count)| {
                let held = outcome.iter().find_map(holds);
                held.inspect(|&held| counts[usize::from(held)] += count) != Some(false)
            });
            if counts != [0, 0] {
                prediction.failure_rate = counts[0] as f64 / (counts[0] + counts[1]) as f64;
            }
        }
        predictions
    }

    fn is_choosable(&self, condition: ValueId) -> bool {
        self.prepared.function[condition].ty == Type::BOOL && !self.is_invariant(condition)
    }

    /// A select usually keeps what it carried, and seldom clamps to a limit.
    fn quiet_arm(&self, select: &Inst) -> bool {
        let rank = |arm: ValueId| (self.prepared.function[arm].is_phi(), !self.is_invariant(arm));
        rank(select.args[1]) > rank(select.args[2])
    }
}

/// What a condition and its opposite have in common.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Value(ValueId),
    Comparison(Opcode, [ValueId; 2]),
}

struct Groups<'a> {
    function: &'a Function,
    choices: IndexVec<ChoiceId, Choice>,
    /// Each group, and whether its first condition is the opposite of the key.
    by_key: rustc_hash::FxHashMap<Key, (ChoiceId, bool)>,
}

impl Groups<'_> {
    fn join(&mut self, condition: ValueId, odds: Odds, line: u32, quiet: bool) -> &mut Choice {
        let (key, inverted) = self.key(condition);
        let line = if line > 0 { line } else { self.function[condition].line };
        let &mut (id, first_inverted) = self.by_key.entry(key).or_insert_with(|| {
            let (conditions, selects, branches) = Default::default();
            (self.choices.push(Choice { conditions, selects, branches, line, odds, quiet }), inverted)
        });
        let (choice, opposite) = (&mut self.choices[id], inverted != first_inverted);
        if !choice.conditions.contains(&(condition, opposite)) {
            choice.conditions.push((condition, opposite));
        }
        if choice.odds == Odds::Unknown || odds == Odds::Unpredictable {
            choice.odds = if opposite { odds.inverse() } else { odds };
        }
        choice
    }

    fn key(&self, condition: ValueId) -> (Key, bool) {
        let inst = &self.function[condition];
        match (inst.opcode(), inst.opcode().and_then(Opcode::opposite)) {
            _ if let Some(positive) = self.function.negated(condition) => (Key::Value(positive), true),
            (Some(own), Some(other)) => (Key::Comparison(own.min(other), [inst.args[0], inst.args[1]]), other < own),
            _ => (Key::Value(condition), false),
        }
    }
}
