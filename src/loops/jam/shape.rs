//! A nest as a sequence of stretches: the code before each inner loop, the innermost loop, and the code after each.

use rustc_hash::{FxHashMap, FxHashSet};

use super::JamObstacle;
use crate::ir::{BlockId, LoopId, Terminator, ValueId};
use crate::loops::Prepared;

/// A branch by which the code before an inner loop may go round that loop.
#[derive(Clone, Copy, Debug)]
pub struct Bypass {
    pub block: BlockId,
    /// Invariant in the whole nest, so that it can be tested once.
    pub condition: ValueId,
    /// The value for which the inner loop runs.
    pub enters: bool,
}

#[derive(Debug)]
pub struct NestShape {
    /// The blocks of each stretch in program order. It is entered at the first and left from the last.
    pub stretches: Vec<Vec<BlockId>>,
    /// Blocks that only a bypass leads to are in no stretch.
    pub stretch_of: FxHashMap<BlockId, usize>,
    pub bypasses: Vec<Bypass>,
    pub preheader: BlockId,
    pub exit: BlockId,
}

impl NestShape {
    /// `loops` is the nest from the outermost in.
    pub fn new(prepared: &Prepared, loops: &[LoopId]) -> Result<NestShape, JamObstacle> {
        let (function, forest) = (&prepared.function, &prepared.flow.loops);
        if loops.iter().any(|&id| forest[id].children.len() > 1) {
            return Err(JamObstacle::SeveralLoops);
        }
        let mut ends = Vec::new();
        for &id in loops {
            prepared.check_movable(id)?;
            match (forest[id].preheader, &forest.exits(id, function).collect::<Vec<_>>()[..]) {
                (Some(preheader), &[(from, exit)]) if Some(from) == forest[id].latch => ends.push((preheader, exit)),
                _ => return Err(JamObstacle::EarlyExit),
            }
        }
        let (mut before, mut after, mut bypasses) = (Vec::new(), Vec::new(), Vec::new());
        for (&id, &(preheader, exit)) in loops.iter().zip(&ends[1..]) {
            let leading = reachable(prepared, id, preheader, |block| match block == forest[id].header {
                true => &[],
                false => prepared.flow.cfg.predecessors(block),
            });
            for &block in &leading {
                let Terminator::Branch { condition, targets, .. } = function[block].terminator else { continue };
                if targets.iter().all(|target| leading.contains(target)) {
                    continue;
                }
                // A test that only some iterations make may be poison, and so must not move ahead of the nest.
                if !forest.is_invariant(loops[0], function, condition) || !prepared.flow.dom.dominates(block, preheader)
                {
                    return Err(JamObstacle::VaryingBounds);
                }
                bypasses.push(Bypass { block, condition, enters: leading.contains(&targets[0]) });
            }
            before.push(leading);
            after.push(reachable(prepared, id, exit, |block| {
                if Some(block) == forest[id].latch { &[] } else { function.successors(block) }
            }));
        }
        let innermost = forest.blocks(loops[loops.len() - 1]).to_vec();
        let stretches: Vec<_> = before.into_iter().chain([innermost]).chain(after.into_iter().rev()).collect();
        let stretch_of =
            stretches.iter().zip(0..).flat_map(|(blocks, index)| blocks.iter().map(move |&block| (block, index)));
        Ok(NestShape { stretch_of: stretch_of.collect(), stretches, bypasses, preheader: ends[0].0, exit: ends[0].1 })
    }

    /// How many loops of the nest are around a stretch.
    pub fn depth_of(&self, stretch: usize) -> usize {
        (stretch + 1).min(self.stretches.len() - stretch)
    }

    /// The header of the outermost loop.
    pub fn header(&self) -> BlockId {
        self.stretches[0][0]
    }

    /// The block from which a stretch is left.
    pub fn end_of(&self, stretch: usize) -> BlockId {
        self.stretches[stretch][self.stretches[stretch].len() - 1]
    }

    /// The latch of the outermost loop.
    pub fn latch(&self) -> BlockId {
        self.end_of(self.stretches.len() - 1)
    }

    /// Whether an edge between two blocks of the nest is taken when no inner loop is bypassed.
    pub fn keeps_edge(&self, from: BlockId, to: BlockId) -> bool {
        match (self.stretch_of.get(&from), self.stretch_of.get(&to)) {
            (Some(&a), Some(&b)) => a == b || from == self.end_of(a),
            _ => false,
        }
    }
}

/// The blocks of a loop that `start` leads to, in program order.
fn reachable<'a>(
    prepared: &Prepared,
    id: LoopId,
    start: BlockId,
    next: impl Fn(BlockId) -> &'a [BlockId],
) -> Vec<BlockId> {
    let (mut seen, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
    while let Some(block) = pending.pop() {
        pending.extend(next(block).iter().filter(|&&block| seen.insert(block)));
    }
    prepared.flow.loops.blocks(id).iter().copied().filter(|block| seen.contains(block)).collect()
}
