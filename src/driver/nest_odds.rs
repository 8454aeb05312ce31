//! Carries a profile from a C file's functions to the copies of their loops from which C is emitted.
//!
//! Conditions pair up by line, operation and order. One that finds no partner keeps its odds, which affect only speed.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::frontend::c::Outlined;
use crate::ir::{Function, Module, Odds, Op, Opcode, SourceLoop, Terminator, ValueId};

/// Gives each nest the odds that its function has in `profiled`.
pub(super) fn copy_to_nests(profiled: &Module, Outlined { source, loops, .. }: &mut Outlined) {
    for (name, inner) in &loops.iter().chunk_by(|inner| &inner.function) {
        let Some(measured) = profiled.function_named(name).map(Measured::new) else { continue };
        for nest in inner.flat_map(|inner| inner.nests.iter().flatten()) {
            measured.apply(&mut source.module.functions[nest.function]);
        }
    }
}

/// A function's conditions with their odds, by line and operation.
type Conditions = FxHashMap<(u32, Op), Vec<(ValueId, Odds)>>;

struct Measured {
    conditions: Conditions,
    /// By line.
    loops: FxHashMap<u32, SourceLoop>,
}

impl Measured {
    fn new(function: &Function) -> Self {
        let loops = function.blocks.iter().filter_map(|block| block.source_loop.as_ref());
        let loops = loops.filter(|found| !found.outcomes.is_empty()).map(|found| (found.line, found.clone()));
        Self { conditions: conditions(function), loops: loops.collect() }
    }

    fn apply(&self, nest: &mut Function) {
        let (mut odds, mut copies) = (FxHashMap::default(), FxHashMap::default());
        for (key, own) in conditions(nest) {
            let originals = self.conditions.get(&key).filter(|originals| originals.len() == own.len());
            for (&(original, measured), (copy, _)) in originals.into_iter().flatten().zip(own) {
                odds.insert(copy, measured);
                copies.insert(original, copy);
            }
        }
        for select in nest.values.iter_mut().filter(|inst| inst.opcode() == Some(Opcode::Select)) {
            select.odds = *odds.get(&select.args[0]).unwrap_or(&select.odds);
        }
        let copy = |&(condition, value): &(ValueId, bool)| Some((*copies.get(&condition)?, value));
        for block in &mut nest.blocks {
            if let Terminator::Branch { condition, odds: own, .. } = &mut block.terminator {
                *own = *odds.get(condition).unwrap_or(own);
            }
            if let Some(own) = &mut block.source_loop
                && let Some(original) = self.loops.get(&own.line)
            {
                let outcomes = original.outcomes.iter();
                own.outcomes =
                    outcomes.map(|(tested, count)| (tested.iter().filter_map(copy).collect(), *count)).collect();
            }
        }
    }
}

fn conditions(function: &Function) -> Conditions {
    let tested = function.blocks.iter().flat_map(|block| {
        let selects =
            block.insts.iter().map(|&value| &function[value]).filter(|inst| inst.opcode() == Some(Opcode::Select));
        let branch = match block.terminator {
            Terminator::Branch { condition, odds, .. } => Some((condition, odds)),
            _ => None,
        };
        selects.map(|select| (select.args[0], select.odds)).chain(branch)
    });
    let mut conditions = Conditions::default();
    for (condition, odds) in tested.unique_by(|&(condition, _)| condition) {
        conditions
            .entry((function[condition].line, function[condition].op.clone()))
            .or_default()
            .push((condition, odds));
    }
    conditions
}
