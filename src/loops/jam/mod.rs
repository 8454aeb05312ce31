//! Unroll-and-jam: several iterations of an outer loop share one run of the loops inside it.

mod appender;
mod exit_values;
mod legality;
mod rewrite;
mod scalars;
mod shape;

use super::build::MAX_INSTRUCTIONS;
use super::memory::{Dependences, Guarding};
use super::{Prepared, Skip};
use crate::ir::{BlockId, LoopId};
use crate::scev::{Level, Poly, Predicate, Scev};

/// Why a nest cannot be jammed, or not by some factor.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JamObstacle {
    /// There is no nest.
    #[error("there is no loop around it")]
    NoOuterLoop,
    /// Something in the nest cannot be copied or moved.
    #[error("the outer loop {0}")]
    Immovable(#[from] Skip),
    /// The nest is not a chain.
    #[error("the outer loop holds several loops")]
    SeveralLoops,
    /// A loop is left other than at its end.
    #[error("a loop of the nest has an early exit")]
    EarlyExit,
    /// A trip count is not computable.
    #[error("the trip count of the loop at line {0} is unknown")]
    Uncounted(u32),
    /// The copies would not run equally long.
    #[error("the bounds of the inner loop vary with the outer loop")]
    VaryingBounds,
    /// A value goes from the end of one outer iteration to the start of the next.
    #[error("`{0}` carries a result of the inner loop into the next outer iteration")]
    CarriedScalar(String),
    /// Jamming would make the second access of this dependence run first.
    #[error("it would reverse the {0}")]
    Dependence(String),
    /// Once jammed, the inner loop turned out to have nothing to do.
    #[error("the jammed loop is dead code")]
    Vanished,
}

/// A chain of loops whose outermost may be jammed.
#[derive(Debug)]
pub struct Nest<'a> {
    prepared: &'a Prepared<'a>,
    scev: Scev<'a>,
    shape: shape::NestShape,
    scalars: scalars::Scalars,
    /// The last iteration of each loop.
    lasts: Vec<Poly>,
    /// What must be tested before the jammed nest runs.
    predicates: Vec<Predicate>,
    limit: Option<(u32, JamObstacle)>,
}

/// A copy of a function in which one nest is jammed.
#[derive(Clone, Debug)]
pub struct Jammed<'m> {
    /// The copy.
    pub prepared: Prepared<'m>,
    /// The header of the jammed innermost loop. The original nest keeps its own blocks, for the iterations that
    /// are left over and for when a guard fails; it is gone if there can be neither.
    pub header: BlockId,
}

impl<'a> Nest<'a> {
    /// The nest of `depth` loops around and including `innermost`. With `reassociate`, a floating-point sum that
    /// runs through all the loops may be split between the copies.
    pub fn new(
        prepared: &'a Prepared<'a>,
        innermost: LoopId,
        depth: Level,
        reassociate: bool,
    ) -> Result<Nest<'a>, JamObstacle> {
        let mut loops: Vec<LoopId> = prepared.flow.loops.ancestors(innermost).take(depth.into()).collect();
        if loops.len() < usize::from(depth) {
            return Err(JamObstacle::NoOuterLoop);
        }
        loops.reverse();
        let shape = shape::NestShape::new(prepared, &loops)?;
        let mut scev = Scev::new(&prepared.function, &prepared.flow, innermost, depth);
        let (mut lasts, mut predicates) = (Vec::new(), Vec::new());
        for (&id, level) in loops.iter().zip(1..) {
            let count = scev.backedge_count(level).ok_or(JamObstacle::Uncounted(prepared.line(id)))?;
            let sides = count.predicates.iter().flat_map(|predicate| [&predicate.low, &predicate.high]);
            if sides.chain([&count.value]).any(|poly| scev.level_of(poly) > 0) {
                return Err(JamObstacle::VaryingBounds);
            }
            lasts.push(count.value);
            predicates.extend(count.predicates);
        }
        let scalars = scalars::Scalars::new(prepared, &loops, &shape, reassociate)?;
        let known: Vec<_> = lasts.iter().cloned().map(Some).collect();
        let dependences = Dependences::new(prepared, &mut scev, &known, Guarding::Freely)?;
        predicates.extend(dependences.predicates());
        let limit = legality::limit(prepared, &shape, &dependences);
        Ok(Nest { prepared, scev, shape, scalars, lasts, predicates, limit })
    }

    /// Checks that no dependence forbids jamming by `factor`, and that the result is not too large.
    pub fn allows(&self, factor: u32) -> Result<(), JamObstacle> {
        match &self.limit {
            Some((most, why)) if factor > *most => Err(why.clone()),
            _ if self.prepared.size(self.outer()) * factor as usize > MAX_INSTRUCTIONS => {
                Err(Skip::TooLarge(MAX_INSTRUCTIONS).into())
            }
            _ => Ok(()),
        }
    }

    /// The outermost loop.
    pub fn outer(&self) -> LoopId {
        self.scev.loop_at(1)
    }

    /// The innermost loop.
    pub fn innermost(&self) -> LoopId {
        self.scev.loop_at(self.depth())
    }

    /// The number of loops.
    pub fn depth(&self) -> Level {
        self.scev.depth()
    }

    /// The trip count of the outermost loop, if it is a constant.
    pub fn constant_trips(&self) -> Option<u64> {
        u64::try_from(self.lasts[0].as_constant()? + 1).ok()
    }

    /// The most iterations that the outermost loop can run, if there is a bound.
    pub fn max_trips(&self) -> Option<u64> {
        self.scev.max_trip_count(1)
    }
}
