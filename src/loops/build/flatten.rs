//! If-conversion: the blocks of each iteration of a pass, one after another, with selects for their phis.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::accesses::Accesses;
use super::entry::Entry;
use super::graph::Graph;
use super::paths::{Bet, Paths, StopId, Turn};
use super::reuse::Reuse;
use super::{Recipe, Splitting};
use crate::ir::{Op, Opcode, Type, ValueId};
use crate::loops::Survey;
use crate::loops::body::{Body, CarriedId, Check, Count, NodeId, NodeKind, Operand};
use crate::loops::reduction::{Reduction, identity};
use crate::scev::{Emit, Scev, View};

/// The state of the walk over one pass.
pub struct Flattener<'a, 's> {
    pub survey: &'a mut Survey<'s>,
    pub paths: &'a Paths,
    pub reuse: &'a Reuse,
    pub entry: Entry,
    pub graph: Graph<'s>,
    pub accesses: Accesses,
    pub unroll: u32,
    /// Which iteration of the pass is being walked.
    pub copy: u32,
    /// The loop's values in that iteration.
    values: FxHashMap<ValueId, Operand>,
    /// The condition under which each stop runs in that iteration, unless it always does.
    predicates: FxHashMap<StopId, Operand>,
    /// The conditions that are settled, each under its predicate: by which check, and the last iteration to ask.
    checked: FxHashMap<(Option<Operand>, Operand), (NodeId, u32)>,
}

pub fn flatten<'s>(
    survey: &mut Survey<'s>,
    paths: &Paths,
    reuse: &Reuse,
    entry: Entry,
    graph: Graph<'s>,
    recipe: &Recipe,
) -> Body {
    let (function, header) = (&survey.prepared.function, paths[Paths::HEADER].block);
    let (accesses, unroll) = (Accesses::new(survey), recipe.unroll);
    let (values, predicates, checked) = Default::default();
    let mut pass =
        Flattener { survey, paths, reuse, entry, graph, accesses, unroll, copy: 0, values, predicates, checked };
    let carried = pass.carry_phis(function.phis(header));
    let reductions = pass.split_reductions(recipe.splitting);
    for copy in 0..unroll {
        if copy > 0 {
            let nexts: Vec<_> = function.phis(header).iter().map(|&phi| (phi, pass.next_of(phi))).collect();
            pass.values.extend(nexts);
        }
        pass.copy = copy;
        paths.reached().for_each(|(id, _)| pass.walk(id));
    }
    for (reduction, accumulator) in reductions {
        pass.graph.origin = Some(reduction.next);
        let parts = [accumulator, pass.operand(reduction.next)];
        pass.values.insert(reduction.next, pass.graph.pure(reduction.opcode, function[reduction.phi].ty, &parts));
    }
    for (phi, id) in carried {
        pass.graph.carried[id].next = pass.next_of(phi);
    }
    let count = pass.entry.count.map(|count| Count { passes: count.passes, finish: pass.finish(count.goes_on) });
    let (streams, dependences) = pass.close_accesses();
    let Graph { invariants, ops, carried, .. } = pass.graph;
    Body { header, invariants, guard: pass.entry.guard, count, unroll, ops, carried, streams, dependences }
}

impl Flattener<'_, '_> {
    /// What `value` is in the iteration being walked.
    pub fn operand(&mut self, value: ValueId) -> Operand {
        self.values.get(&value).copied().unwrap_or_else(|| Operand::Invariant(self.graph.value(value)))
    }

    fn next_of(&mut self, phi: ValueId) -> Operand {
        let next = self.survey.prepared.function[phi].incoming_from(self.survey.latch);
        self.operand(next.expect("a header phi has an input from the latch"))
    }

    /// Makes each header phi a carried value. Counters that are always equal share one.
    fn carry_phis(&mut self, phis: &[ValueId]) -> Vec<(ValueId, CarriedId)> {
        let (function, mut counters, mut carried) = (&self.survey.prepared.function, FxHashMap::default(), Vec::new());
        for &phi in phis {
            let evolution =
                Scev::models(function[phi].ty).then(|| (function[phi].ty, self.survey.scev.view(phi, View::Residue)));
            let id = evolution.as_ref().and_then(|key| counters.get(key).copied()).unwrap_or_else(|| {
                let start = function[phi].incoming_from(self.survey.preheader).filter(|_| !self.entry.reenters());
                let initial = self.graph.value(start.unwrap_or(phi));
                carried.push((phi, self.graph.carry(initial)));
                carried[carried.len() - 1].1
            });
            counters.extend(evolution.map(|key| (key, id)));
            self.values.insert(phi, Operand::Carried(id));
        }
        carried
    }

    /// Starts each reduction from its identity, and returns it with its accumulator. A check would need true values.
    fn split_reductions(&mut self, splitting: Splitting) -> Vec<(Reduction, Operand)> {
        if self.paths.any_check {
            return Vec::new();
        }
        let reductions = self.survey.reductions(splitting);
        let split = |reduction: Reduction| {
            let phi = reduction.phi;
            let ty = self.survey.prepared.function[phi].ty;
            let neutral = self.graph.constant(identity(reduction.opcode, ty)?, ty);
            self.graph.folds_floats |= ty.is_float();
            Some((reduction, self.values.insert(phi, Operand::Invariant(neutral))?))
        };
        reductions.into_iter().filter_map(split).collect()
    }

    fn walk(&mut self, id: StopId) {
        let (function, stop) = (&self.survey.prepared.function, &self.paths[id]);
        self.graph.origin = None;
        let predicate = self.predicate_of(id);
        self.predicates.extend(predicate.map(|predicate| (id, predicate)));
        for &phi in function.phis(stop.block).iter().filter(|_| id != Paths::HEADER) {
            self.graph.origin = Some(phi);
            let inputs =
                stop.predecessors.iter().filter_map(|&from| function[phi].incoming_from(self.paths[from].block));
            let merged = self.merge(id, function[phi].ty, &inputs.collect::<Vec<_>>());
            self.values.insert(phi, merged);
        }
        self.store_sunk(id, predicate);
        // A side exit resumes after the last store, so that what only its own side needs is not in the kernel.
        let mut restart = function.phis(stop.block).len();
        for (position, &value) in function[stop.block].insts.iter().enumerate().skip(restart) {
            self.graph.origin = Some(value);
            let result = match (&function[value].op, self.paths.bet_on(self.survey, value)) {
                (_, Some(bet)) => {
                    self.check(id, restart, bet, predicate);
                    self.operand(function[value].args[2 - usize::from(bet.expected)])
                }
                (&Op::Pure(opcode), _) => self.apply(value, opcode, predicate),
                (Op::Load(_), _) => self.load(value, predicate),
                _ => {
                    self.store(value, predicate);
                    restart = position + 1;
                    continue;
                }
            };
            self.values.insert(value, result);
        }
        if let Some(bet) = stop.bet {
            self.graph.origin = Some(bet.condition);
            self.check(id, function[stop.block].insts.len(), bet, predicate);
        }
    }

    fn apply(&mut self, value: ValueId, opcode: Opcode, predicate: Option<Operand>) -> Operand {
        let inst = &self.survey.prepared.function[value];
        let args: SmallVec<[Operand; 3]> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        let is_harmless = |&lane: &u128| lane != 0 && inst.ty.signed(lane) != -1;
        match opcode.may_trap() && !self.graph.datum(args[1]).is_some_and(|by| by.lanes().iter().all(is_harmless)) {
            true => Operand::Node(self.graph.push(NodeKind::Pure(opcode, args), inst.ty, predicate, false)),
            false => self.graph.pure(opcode, inst.ty, &args),
        }
    }

    fn predicate_of(&mut self, id: StopId) -> Option<Operand> {
        if self.paths[id].is_certain || self.paths.runs_with_dominator(id) {
            return self.predicates.get(&self.paths[id].dominator).copied();
        }
        self.paths[id].predecessors.iter().fold(None, |any, &from| {
            let reached = self.predicates.get(&from).copied();
            let taken = match self.paths[from].turn {
                Turn::Fork(condition, targets) => {
                    let condition = self.operand(condition);
                    let side = self.graph.equals(condition, targets[0] == id);
                    self.graph.under(reached, side)
                }
                _ => reached.expect("a stop that is sure to run leads only to stops that are"),
            };
            Some(any.map_or(taken, |any| self.graph.pure(Opcode::Or, Type::BOOL, &[any, taken])))
        })
    }

    /// Selects among `inputs`, one for each predecessor of `join`, by the branches that lead there.
    pub fn merge(&mut self, join: StopId, ty: Type, inputs: &[ValueId]) -> Operand {
        let paths = self.paths;
        let inputs: FxHashMap<StopId, ValueId> =
            paths[join].predecessors.iter().copied().zip(inputs.iter().copied()).collect();
        // A stop whose ways all meet again before the join passes on whatever is chosen there.
        let onward = |id: StopId| match &paths[id] {
            stop if stop.post_dominator < join => std::slice::from_ref(&stop.post_dominator),
            stop => stop.turn.targets(),
        };
        let (mut pending, mut region) = (BTreeSet::from([paths[join].dominator]), Vec::new());
        while let Some(id) = pending.pop_first() {
            pending.extend(onward(id).iter().filter(|&&to| to < join));
            region.push(id);
        }
        let mut chosen = FxHashMap::default();
        for &id in region.iter().rev() {
            let arm =
                |&to: &StopId| if to == join { Some(self.operand(inputs[&id])) } else { chosen.get(&to).copied() };
            let arms: SmallVec<[Operand; 2]> = onward(id).iter().filter_map(arm).collect();
            let value = match (paths[id].turn, &arms[..]) {
                (Turn::Fork(condition, _), &[yes, no]) => {
                    let condition = self.operand(condition);
                    Some(self.graph.pure(Opcode::Select, ty, &[condition, yes, no]))
                }
                _ => arms.first().copied(),
            };
            chosen.extend(value.map(|value| (id, value)));
        }
        chosen[&paths[join].dominator]
    }

    /// Adds the check for `bet`, which resumes at `position` in the block of a stop.
    fn check(&mut self, id: StopId, position: usize, bet: Bet, predicate: Option<Operand>) {
        let tested = self.operand(bet.condition);
        let holds = self.graph.equals(tested, bet.expected);
        let failure_rate = bet.failure_rate.unwrap_or(0.0) * self.paths[id].frequency;
        let key = (predicate.filter(|_| !self.checked.contains_key(&(None, holds))), holds);
        if let Some((node, copy)) = self.checked.get_mut(&key) {
            // One check that stands for several iterations fails in a greater share of the passes: the odds add up.
            if std::mem::replace(copy, self.copy) != self.copy
                && let NodeKind::Check(check) = &mut self.graph.ops[*node].kind
            {
                let odds = |rate: f64| rate / (1.0 - rate).max(f64::EPSILON);
                check.failure_rate = 1.0 - 1.0 / (1.0 + odds(check.failure_rate) + odds(failure_rate));
            }
            return;
        }
        let (condition, expected) = match predicate {
            None => (tested, bet.expected),
            Some(_) => {
                let fails = self.graph.equals(tested, !bet.expected);
                (self.graph.under(predicate, fails), false)
            }
        };
        let resume = self.side_exit(self.paths[id].block, position, bet);
        let check = Box::new(Check { condition, expected, failure_rate, resume });
        let node = self.graph.push(NodeKind::Check(check), Type::VOID, None, false);
        self.checked.insert(key, (node, self.copy));
    }
}
