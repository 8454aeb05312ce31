//! Scalar evolution: integer values as functions of the iteration, with ranges, trip counts and run-time predicates.
//!
//! Every expression is a [`Poly`], an exact integer. A machine value has three [`View`]s: a polynomial that is
//! congruent to it, and the two that equal it when read as signed and as unsigned. Truncation therefore costs
//! nothing, and an extension is the exact view of its operand. That view is a recurrence only where flags or
//! ranges prove that nothing wraps; otherwise it is an opaque [`Atom::Wrap`], which a [`Predicate`] can open.

mod atom;
mod display;
mod expand;
mod facts;
mod interval;
mod poly;
mod predicate;
mod prove;
mod recurrence;
mod sample;
#[cfg(test)]
mod tests;
mod trips;
mod values;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

pub use atom::{Atom, Extreme};
pub use expand::{Emit, Expander};
pub use interval::{Interval, Sign};
pub use poly::{AtomId, Factor, Level, Poly, gcd};
pub use predicate::{Conditional, Linear, Predicate};
pub use recurrence::Affine;
pub use sample::Samples;
pub use trips::ExitBranch;
pub use values::View;

use crate::ir::{Flow, Function, LoopId, ValueId};

/// No loop runs this long: at one iteration a nanosecond it would take a century.
const ITERATION_CEILING: i128 = 1 << 62;

/// The evolution of values in one nest. What it says holds wherever the nest's innermost loop runs, for
/// values that are not poison.
#[derive(Debug)]
pub struct Scev<'a> {
    function: &'a Function,
    flow: &'a Flow,
    /// The loops, from the outermost in.
    levels: Vec<LevelInfo>,
    atoms: IndexVec<AtomId, atom::AtomInfo>,
    atom_ids: FxHashMap<Atom, AtomId>,
    /// Polynomials that dominating branches show not to be negative.
    facts: Vec<Poly>,
    recurrences: FxHashMap<ValueId, recurrence::Recurrence>,
    /// The values in the nest that [`Scev::may_evolve`].
    evolving: FxHashSet<ValueId>,
    /// Views found so far. They stay true as more is learnt, but may then fold further.
    views: FxHashMap<(ValueId, View), Poly>,
    /// How deep the evaluations in progress go.
    nesting: u32,
}

#[derive(Debug)]
struct LevelInfo {
    id: LoopId,
    exits: Vec<ExitBranch>,
    /// Upper bounds on the number of finished iterations.
    limits: Vec<Poly>,
    max_iteration: i128,
}

impl<'a> Scev<'a> {
    /// Analyses `innermost` and the loops around it, `depth` in all or as many as have a preheader and one latch.
    /// Values that change only further out are opaque invariants.
    pub fn new(function: &'a Function, flow: &'a Flow, innermost: LoopId, depth: Level) -> Scev<'a> {
        let is_canonical = |&id: &LoopId| flow.loops[id].preheader.is_some() && flow.loops[id].latch.is_some();
        let nest = flow.loops.ancestors(innermost).take(depth.into()).take_while(is_canonical);
        let level = |id| LevelInfo { id, exits: Vec::new(), limits: Vec::new(), max_iteration: ITERATION_CEILING };
        let mut scev = Scev {
            function,
            flow,
            levels: nest.map(level).collect(),
            atoms: IndexVec::new(),
            atom_ids: FxHashMap::default(),
            facts: Vec::new(),
            recurrences: FxHashMap::default(),
            evolving: FxHashSet::default(),
            views: FxHashMap::default(),
            nesting: 0,
        };
        scev.levels.reverse();
        scev.find_evolving();
        // From the outside in: what holds only in some iterations of a loop must not shape that loop's recurrences.
        let conditions = scev.dominating_conditions(flow.loops[innermost].header);
        for level in 1..=scev.depth() {
            scev.learn_conditions(&conditions, level - 1);
            scev.solve_phis(level);
            scev.count_exits(level);
        }
        scev
    }

    /// The function.
    pub fn function(&self) -> &'a Function {
        self.function
    }

    /// The number of loops in the nest, which is the level of the innermost.
    pub fn depth(&self) -> Level {
        self.levels.len() as Level
    }

    /// The loop at a level from 1 to [`Scev::depth`].
    pub fn loop_at(&self, level: Level) -> LoopId {
        self.level(level).id
    }

    /// The number of the nest's loops that hold the definition of `value`.
    pub fn level_of_value(&self, value: ValueId) -> Level {
        self.levels.partition_point(|level| !self.flow.loops.is_invariant(level.id, self.function, value)) as Level
    }

    fn level(&self, level: Level) -> &LevelInfo {
        &self.levels[usize::from(level) - 1]
    }
}
