//! The ways through one iteration that the fast path follows, and the checks that keep it on them.

use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{BlockId, Odds, Opcode, Terminator, ValueId};
use crate::loops::{Prediction, Survey};

define_index_type! {
    /// A block of the loop, by its place in program order.
    pub struct PathBlockId = u32;
}

/// A condition that the fast path takes to have one value.
#[derive(Clone, Copy, Debug)]
pub struct Assumption {
    pub condition: ValueId,
    pub expected: bool,
    /// How often it fails, for an assumption after which the loop goes on.
    pub failure_rate: Option<f64>,
}

/// Where the fast path goes from a block.
#[derive(Clone, Copy, Debug)]
pub enum Successors {
    /// To the next iteration.
    NextIteration,
    To(PathBlockId),
    /// To the first if the condition holds, or else to the second.
    Fork(ValueId, [PathBlockId; 2]),
}

/// A block as the fast path sees it.
#[derive(Clone, Debug)]
pub struct PathBlock {
    pub block: BlockId,
    pub successors: Successors,
    /// The check that stands for its branch.
    pub assumption: Option<Assumption>,
    pub predecessors: SmallVec<[PathBlockId; 2]>,
    pub dominator: PathBlockId,
    pub post_dominator: PathBlockId,
    /// Whether every pass that gets this far runs it.
    pub is_certain: bool,
    /// The share of iterations that run it.
    pub frequency: f64,
}

#[derive(Debug)]
pub struct Paths {
    blocks: IndexVec<PathBlockId, PathBlock>,
    id_of: FxHashMap<BlockId, PathBlockId>,
    /// The conditions in branch form.
    assumptions: FxHashMap<ValueId, Assumption>,
    /// Whether there is a check of any kind.
    pub any_check: bool,
}

impl Paths {
    pub const HEADER: PathBlockId = PathBlockId::from_raw_unchecked(0);

    pub fn new(survey: &Survey, predictions: &[Prediction]) -> Paths {
        let assumptions = predictions.iter().flat_map(|prediction| {
            survey.choices()[prediction.choice].conditions.iter().map(|&(condition, opposite)| {
                let failure_rate = Some(prediction.failure_rate);
                (condition, Assumption { condition, expected: prediction.value != opposite, failure_rate })
            })
        });
        let id_of = survey.blocks().iter().copied().zip((0..).map(PathBlockId::new)).collect();
        let any_check = survey.exits.any_checked || !predictions.is_empty();
        let mut paths = Paths { blocks: IndexVec::new(), id_of, assumptions: assumptions.collect(), any_check };
        paths.blocks = survey.blocks().iter().map(|&block| paths.follow(survey, block)).collect();
        paths.connect(survey);
        paths
    }

    fn follow(&self, survey: &Survey, block: BlockId) -> PathBlock {
        let to = |target: BlockId| {
            if block == survey.latch { Successors::NextIteration } else { Successors::To(self.id_of[&target]) }
        };
        let (successors, assumption) = match survey.prepared.function[block].terminator {
            Terminator::Branch { condition, targets, .. } => {
                let side = |value: bool| to(targets[usize::from(!value)]);
                let exit = targets.iter().position(|&target| !survey.contains(target));
                let leaves = exit.map(|index| Assumption { condition, expected: index == 1, failure_rate: None });
                match (survey.settled.get(&block), leaves.or(self.assumptions.get(&condition).copied())) {
                    (Some(&value), _) => (side(value), None),
                    (None, Some(assumption)) => (side(assumption.expected), Some(assumption)),
                    _ if targets[0] == targets[1] => (side(true), None),
                    _ => (Successors::Fork(condition, targets.map(|target| self.id_of[&target])), None),
                }
            }
            ref jump => (to(jump.successors()[0]), None),
        };
        let (dominator, post_dominator) = (Self::HEADER, self.id_of[&survey.latch]);
        PathBlock {
            block,
            successors,
            assumption,
            predecessors: SmallVec::new(),
            dominator,
            post_dominator,
            is_certain: false,
            frequency: 0.0,
        }
    }

    /// Finds predecessors, frequencies and both kinds of dominator. Program order is a topological order.
    fn connect(&mut self, survey: &Survey) {
        (self.blocks[Self::HEADER].is_certain, self.blocks[Self::HEADER].frequency) = (true, 1.0);
        for id in self.blocks.indices() {
            if !self.is_reached(id) {
                continue;
            }
            let successors = self.blocks[id].successors;
            let first = match survey.prepared.function[self.blocks[id].block].terminator {
                _ if !matches!(successors, Successors::Fork(..)) => 1.0,
                Terminator::Branch { odds: Odds::Probability(probability), .. } => probability.into(),
                _ => 0.5,
            };
            for (&to, share) in successors.targets().iter().zip([first, 1.0 - first]) {
                let known =
                    self.is_reached(to).then(|| self.meet(id, self.blocks[to].dominator, |here| here.dominator));
                self.blocks[to].dominator = known.unwrap_or(id);
                self.blocks[to].frequency += share * self.blocks[id].frequency;
                self.blocks[to].predecessors.push(id);
            }
        }
        for id in self.blocks.indices().rev() {
            let targets = self.blocks[id].successors.targets().iter().copied();
            let joined = targets.reduce(|a, b| self.meet(a, b, |here| here.post_dominator));
            self.blocks[id].post_dominator = joined.unwrap_or(id);
        }
        for id in self.blocks.indices().skip(1) {
            self.blocks[id].is_certain =
                self.runs_with_dominator(id) && self.blocks[self.blocks[id].dominator].is_certain;
        }
    }

    /// The nearest common ancestor in a tree whose parents all come earlier, or all later, in program order.
    fn meet(&self, mut a: PathBlockId, mut b: PathBlockId, parent: impl Fn(&PathBlock) -> PathBlockId) -> PathBlockId {
        let leads_back = parent(&self[a.max(b)]) < a.max(b);
        while a != b {
            let deeper = if (a > b) == leads_back { &mut a } else { &mut b };
            *deeper = parent(&self[*deeper]);
        }
        a
    }

    /// Whether a block runs exactly when its dominator does.
    pub fn runs_with_dominator(&self, id: PathBlockId) -> bool {
        self.is_reached(id) && self[self[id].dominator].post_dominator == id
    }

    fn is_reached(&self, id: PathBlockId) -> bool {
        id == Self::HEADER || !self[id].predecessors.is_empty()
    }

    /// The blocks on the fast path, in program order.
    pub fn reached(&self) -> impl Iterator<Item = (PathBlockId, &PathBlock)> {
        self.blocks.iter_enumerated().filter(|&(id, _)| self.is_reached(id))
    }

    pub fn id_of(&self, block: BlockId) -> PathBlockId {
        self.id_of[&block]
    }

    /// The check that stands for an instruction, if it is a select in branch form.
    pub fn assumption_on(&self, survey: &Survey, value: ValueId) -> Option<Assumption> {
        let inst = Some(&survey.prepared.function[value]).filter(|inst| inst.opcode() == Some(Opcode::Select))?;
        self.assumptions.get(&inst.args[0]).copied()
    }

    /// Whether every way through an iteration passes one of `blocks`.
    pub fn is_cut_by(&self, blocks: impl Iterator<Item = PathBlockId>) -> bool {
        let mut is_cut: IndexVec<PathBlockId, bool> = index_vec![false; self.blocks.len()];
        blocks.for_each(|id| is_cut[id] = true);
        for (id, here) in self.blocks.iter_enumerated().rev() {
            is_cut[id] |= !matches!(here.successors, Successors::NextIteration)
                && here.successors.targets().iter().all(|&to| is_cut[to]);
        }
        is_cut[Self::HEADER]
    }
}

impl Successors {
    pub fn targets(&self) -> &[PathBlockId] {
        match self {
            Successors::NextIteration => &[],
            Successors::To(target) => std::slice::from_ref(target),
            Successors::Fork(_, targets) => targets,
        }
    }
}

impl std::ops::Index<PathBlockId> for Paths {
    type Output = PathBlock;

    fn index(&self, id: PathBlockId) -> &PathBlock {
        &self.blocks[id]
    }
}
