//! If-conversion: the blocks of each iteration of a pass, one after another, with selects for their phis.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Recipe;
use super::accesses::Accesses;
use super::entry::Entry;
use super::graph::Graph;
use super::paths::{Assumption, PathBlockId, Paths, Successors};
use super::reuse::Reuse;
use crate::ir::{BlockId, Op, Opcode, Type, ValueId};
use crate::loops::body::{Body, CarriedId, Check, Count, Invariants, NodeId, NodeKind, Operand};
use crate::loops::reduction::{Reduction, identity};
use crate::loops::{Skip, Splitting, Survey};
use crate::scev::Emit;

/// A block, a position in it, and those of its successors that may follow.
type ResumePlace = (BlockId, usize, SmallVec<[BlockId; 2]>);

/// The state of the walk over one pass.
pub struct Converter<'a, 's> {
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
    /// The condition under which each block runs in that iteration, unless it always does.
    predicates: FxHashMap<PathBlockId, Operand>,
    /// The conditions that are settled, each under its predicate: by which check, and the last iteration to ask.
    checked: FxHashMap<(Option<Operand>, Operand), (NodeId, u32)>,
    /// The values that the plain code needs from each place on.
    pub live: FxHashMap<ResumePlace, Vec<ValueId>>,
}

pub fn if_convert<'s>(
    survey: &mut Survey<'s>,
    paths: &Paths,
    reuse: &Reuse,
    entry: Entry,
    graph: Graph<'s>,
    recipe: &Recipe,
) -> Result<Body, Skip> {
    let (function, header) = (&survey.prepared.function, paths[Paths::HEADER].block);
    let (accesses, unroll) = (Accesses::new(survey), recipe.unroll);
    let (values, predicates, checked, live) = Default::default();
    let mut pass =
        Converter { survey, paths, reuse, entry, graph, accesses, unroll, copy: 0, values, predicates, checked, live };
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
    let (streams, dependences) = pass.close_accesses()?;
    let Graph { invariants: Invariants { table: invariants, .. }, ops, carried, .. } = pass.graph;
    Ok(Body { header, invariants, guard: pass.entry.guard, count, unroll, ops, carried, streams, dependences })
}

impl Converter<'_, '_> {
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
            let evolution = self.counter(phi);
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

    /// The start and the step of a phi that only adds an invariant. Equal recurrences would not do: one may be poison.
    fn counter(&self, phi: ValueId) -> Option<[ValueId; 2]> {
        let function = &self.survey.prepared.function;
        let next = &function[function[phi].incoming_from(self.survey.latch)?];
        let (Some(Opcode::Add | Opcode::PtrAdd), &[own, step]) = (next.opcode(), &next.args[..]) else { return None };
        (own == phi && self.survey.is_invariant(step))
            .then_some([function[phi].incoming_from(self.survey.preheader)?, step])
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

    fn walk(&mut self, id: PathBlockId) {
        let (function, here) = (&self.survey.prepared.function, &self.paths[id]);
        self.graph.origin = None;
        let predicate = self.predicate_of(id);
        self.predicates.extend(predicate.map(|predicate| (id, predicate)));
        for &phi in function.phis(here.block).iter().filter(|_| id != Paths::HEADER) {
            self.graph.origin = Some(phi);
            let inputs =
                here.predecessors.iter().filter_map(|&from| function[phi].incoming_from(self.paths[from].block));
            let merged = self.merge(id, function[phi].ty, &inputs.collect::<Vec<_>>());
            self.values.insert(phi, merged);
        }
        self.store_sunk(id, predicate);
        // A side exit resumes after the last store, so that what only its own side needs is not in the kernel.
        let mut restart = function.phis(here.block).len();
        for (position, &value) in function[here.block].insts.iter().enumerate().skip(restart) {
            self.graph.origin = Some(value);
            let result = match (&function[value].op, self.paths.assumption_on(self.survey, value)) {
                (_, Some(assumption)) => {
                    self.check(id, restart, assumption, predicate);
                    self.operand(function[value].args[2 - usize::from(assumption.expected)])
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
        if let Some(assumption) = here.assumption {
            self.graph.origin = Some(assumption.condition);
            self.check(id, function[here.block].insts.len(), assumption, predicate);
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

    fn predicate_of(&mut self, id: PathBlockId) -> Option<Operand> {
        if self.paths[id].is_certain || self.paths.runs_with_dominator(id) {
            return self.predicates.get(&self.paths[id].dominator).copied();
        }
        self.paths[id].predecessors.iter().fold(None, |any, &from| {
            let reached = self.predicates.get(&from).copied();
            let taken = match self.paths[from].successors {
                Successors::Fork(condition, targets) => {
                    let condition = self.operand(condition);
                    let side = self.graph.equals(condition, targets[0] == id);
                    self.graph.under(reached, side)
                }
                _ => reached.expect("a block that is sure to run leads only to blocks that are"),
            };
            Some(any.map_or(taken, |any| self.graph.pure(Opcode::Or, Type::BOOL, &[any, taken])))
        })
    }

    /// Selects among `inputs`, one for each predecessor of `join`, by the branches that lead there.
    pub fn merge(&mut self, join: PathBlockId, ty: Type, inputs: &[ValueId]) -> Operand {
        let paths = self.paths;
        let inputs: FxHashMap<PathBlockId, ValueId> =
            paths[join].predecessors.iter().copied().zip(inputs.iter().copied()).collect();
        // A block whose ways all meet again before the join passes on whatever is chosen there.
        let onward = |id: PathBlockId| match &paths[id] {
            here if here.post_dominator < join => std::slice::from_ref(&here.post_dominator),
            here => here.successors.targets(),
        };
        let (mut pending, mut region) = (BTreeSet::from([paths[join].dominator]), Vec::new());
        while let Some(id) = pending.pop_first() {
            pending.extend(onward(id).iter().filter(|&&to| to < join));
            region.push(id);
        }
        let mut chosen = FxHashMap::default();
        for &id in region.iter().rev() {
            let arm =
                |&to: &PathBlockId| if to == join { Some(self.operand(inputs[&id])) } else { chosen.get(&to).copied() };
            let arms: SmallVec<[Operand; 2]> = onward(id).iter().filter_map(arm).collect();
            let value = match (paths[id].successors, &arms[..]) {
                (Successors::Fork(condition, _), &[yes, no]) => {
                    let condition = self.operand(condition);
                    Some(self.graph.pure(Opcode::Select, ty, &[condition, yes, no]))
                }
                _ => arms.first().copied(),
            };
            chosen.extend(value.map(|value| (id, value)));
        }
        chosen[&paths[join].dominator]
    }

    /// Adds the check for `assumption`, which resumes at `position` in a block.
    fn check(&mut self, id: PathBlockId, position: usize, assumption: Assumption, predicate: Option<Operand>) {
        let tested = self.operand(assumption.condition);
        let holds = self.graph.equals(tested, assumption.expected);
        let failure_rate = assumption.failure_rate.unwrap_or(0.0) * self.paths[id].frequency;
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
            None => (tested, assumption.expected),
            Some(_) => {
                let fails = self.graph.equals(tested, !assumption.expected);
                (self.graph.under(predicate, fails), false)
            }
        };
        let resume = self.side_exit(self.paths[id].block, position, assumption);
        let check = Box::new(Check { condition, expected, failure_rate, resume });
        let node = self.graph.push(NodeKind::Check(check), Type::VOID, None, false);
        self.checked.insert(key, (node, self.copy));
    }
}
