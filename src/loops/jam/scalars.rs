//! The values that one outer iteration hands to the next, and when each copy needs them.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::JamObstacle;
use super::shape::NestShape;
use crate::ir::{Function, LoopId, ValueId};
use crate::loops::Prepared;
use crate::loops::reduction::{Reduction, Reductions};

#[derive(Debug, Default)]
pub struct Scalars {
    /// The outer phis that a copy needs before the earlier copies' inner loops have run. The others are needed only
    /// after the inner loop, where the copies run in turn.
    pub early: FxHashSet<ValueId>,
    /// The instructions after the inner loop that compute the early phis' next values, in program order.
    pub ahead: Vec<ValueId>,
    /// The outer phis that only start a reduction of the inner loop, which each copy can start afresh.
    pub reductions: Vec<(ValueId, Reduction)>,
}

impl Scalars {
    pub fn new(
        prepared: &Prepared,
        loops: &[LoopId],
        shape: &NestShape,
        reassociate: bool,
    ) -> Result<Scalars, JamObstacle> {
        let (function, last) = (&prepared.function, shape.stretches.len() - 1);
        let phis = function.phis(shape.header());
        let blocks = || shape.stretches[..last].iter().flatten().copied();
        let tests = blocks().filter_map(|block| function[block].terminator.operand());
        let readers = || blocks().flat_map(|block| &function[block].insts).filter(|value| !phis.contains(value));
        let read: FxHashSet<ValueId> =
            readers().flat_map(|&value| function[value].args.iter().copied()).chain(tests).collect();
        let reductions = LazyCell::new(|| Reductions::new(prepared, loops[1], reassociate));
        let (mut scalars, mut needed) = (Scalars::default(), FxHashSet::default());
        for &phi in phis.iter().filter(|phi| read.contains(phi)) {
            let own = slice(function, shape, phi);
            let reduction = || {
                let inner = *readers().filter(|&&value| function[value].args.contains(&phi)).exactly_one().ok()?;
                (loops.len() == 2 && function.phis(shape.stretches[1][0]).contains(&inner))
                    .then(|| reductions.of(inner))?
            };
            let reduction = if own.is_none() { reduction() } else { None };
            match (own, reduction) {
                (Some(own), _) => needed.extend(own),
                (None, Some(reduction)) if function[reduction.phi].incoming_from(shape.end_of(1)) != Some(phi) => {
                    scalars.reductions.push((phi, reduction));
                }
                _ => return Err(JamObstacle::CarriedScalar(name_of(function, phi))),
            }
        }
        scalars.early = phis.iter().copied().filter(|phi| needed.contains(phi)).collect();
        let after = shape.stretches[last].iter().flat_map(|&block| &function[block].insts);
        scalars.ahead = after.copied().filter(|value| needed.contains(value)).collect();
        Ok(scalars)
    }
}

fn name_of(function: &Function, value: ValueId) -> String {
    function[value].name.as_ref().map_or_else(|| value.to_string(), ToString::to_string)
}

/// The one input that a phi after an inner loop has when that loop is not bypassed.
pub fn sole_input(function: &Function, shape: &NestShape, phi: ValueId) -> Option<ValueId> {
    let block = function[phi].block?;
    let mut inputs =
        function[phi].incoming().filter(|&(from, _)| shape.keeps_edge(from, block)).map(|(_, input)| input);
    inputs.next().filter(|&first| inputs.all(|input| input == first))
}

/// What the future values of an outer phi depend on, if all of it can be computed before the inner loop.
fn slice(function: &Function, shape: &NestShape, phi: ValueId) -> Option<FxHashSet<ValueId>> {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![phi]);
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        let Some(&stretch) = inst.block.and_then(|block| shape.stretch_of.get(&block)) else { continue };
        match stretch {
            _ if !seen.insert(value) => {}
            0 if inst.is_phi() && inst.block == Some(shape.header()) => {
                pending.push(inst.incoming_from(shape.latch())?)
            }
            0 => {}
            _ if stretch + 1 < shape.stretches.len() => return None,
            _ if inst.is_phi() => pending.push(sole_input(function, shape, value)?),
            _ if inst.opcode()?.may_trap() => return None,
            _ => pending.extend(&inst.args),
        }
    }
    Some(seen)
}
