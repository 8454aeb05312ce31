//! The ways through one iteration that the fast path follows, and the checks that keep it on them.

use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{BlockId, Odds, Opcode, Terminator, ValueId};
use crate::loops::{Prediction, Survey};

define_index_type! {
    /// A block of the loop, by its place in program order.
    pub struct StopId = u32;
}

/// A condition that the fast path takes to have one value.
#[derive(Clone, Copy, Debug)]
pub struct Bet {
    pub condition: ValueId,
    pub expected: bool,
    /// How often it fails, for a bet after which the loop goes on.
    pub failure_rate: Option<f64>,
}

/// Where the fast path goes from a block.
#[derive(Clone, Copy, Debug)]
pub enum Turn {
    /// To the next iteration.
    Round,
    To(StopId),
    /// To the first if the condition holds, or else to the second.
    Fork(ValueId, [StopId; 2]),
}

/// A block as the fast path sees it.
#[derive(Clone, Debug)]
pub struct Stop {
    pub block: BlockId,
    pub turn: Turn,
    /// The check that stands for its branch.
    pub bet: Option<Bet>,
    pub predecessors: SmallVec<[StopId; 2]>,
    pub dominator: StopId,
    pub post_dominator: StopId,
    /// Whether every pass that gets this far runs it.
    pub is_certain: bool,
    /// The share of iterations that run it.
    pub frequency: f64,
}

#[derive(Debug)]
pub struct Paths {
    stops: IndexVec<StopId, Stop>,
    stop_of: FxHashMap<BlockId, StopId>,
    /// The conditions in branch form.
    bets: FxHashMap<ValueId, Bet>,
    /// Whether there is a check of any kind.
    pub any_check: bool,
}

impl Paths {
    pub const HEADER: StopId = StopId::from_raw_unchecked(0);

    pub fn new(survey: &Survey, predictions: &[Prediction]) -> Paths {
        let bets = predictions.iter().flat_map(|prediction| {
            survey.choices()[prediction.choice].conditions.iter().map(|&(condition, opposite)| {
                let failure_rate = Some(prediction.failure_rate);
                (condition, Bet { condition, expected: prediction.value != opposite, failure_rate })
            })
        });
        let stop_of = survey.blocks().iter().copied().zip((0..).map(StopId::new)).collect();
        let any_check = survey.exits.any_checked || !predictions.is_empty();
        let mut paths = Paths { stops: IndexVec::new(), stop_of, bets: bets.collect(), any_check };
        paths.stops = survey.blocks().iter().map(|&block| paths.stop_at(survey, block)).collect();
        paths.connect(survey);
        paths
    }

    fn stop_at(&self, survey: &Survey, block: BlockId) -> Stop {
        let to = |target: BlockId| if block == survey.latch { Turn::Round } else { Turn::To(self.stop_of[&target]) };
        let (turn, bet) = match survey.prepared.function[block].terminator {
            Terminator::Branch { condition, targets, .. } => {
                let side = |value: bool| to(targets[usize::from(!value)]);
                let exit = targets.iter().position(|&target| !survey.holds(target));
                let leaves = exit.map(|index| Bet { condition, expected: index == 1, failure_rate: None });
                match (survey.settled.get(&block), leaves.or(self.bets.get(&condition).copied())) {
                    (Some(&value), _) => (side(value), None),
                    (None, Some(bet)) => (side(bet.expected), Some(bet)),
                    _ if targets[0] == targets[1] => (side(true), None),
                    _ => (Turn::Fork(condition, targets.map(|target| self.stop_of[&target])), None),
                }
            }
            ref jump => (to(jump.successors()[0]), None),
        };
        let (dominator, post_dominator) = (Self::HEADER, self.stop_of[&survey.latch]);
        Stop {
            block,
            turn,
            bet,
            predecessors: SmallVec::new(),
            dominator,
            post_dominator,
            is_certain: false,
            frequency: 0.0,
        }
    }

    /// Finds predecessors, frequencies and both kinds of dominator. Program order is a topological order.
    fn connect(&mut self, survey: &Survey) {
        (self.stops[Self::HEADER].is_certain, self.stops[Self::HEADER].frequency) = (true, 1.0);
        for id in self.stops.indices() {
            if !self.is_reached(id) {
                continue;
            }
            let turn = self.stops[id].turn;
            let first = match survey.prepared.function[self.stops[id].block].terminator {
                _ if !matches!(turn, Turn::Fork(..)) => 1.0,
                Terminator::Branch { odds: Odds::Probability(probability), .. } => probability.into(),
                _ => 0.5,
            };
            for (&to, share) in turn.targets().iter().zip([first, 1.0 - first]) {
                let known = self.is_reached(to).then(|| self.meet(id, self.stops[to].dominator, |stop| stop.dominator));
                self.stops[to].dominator = known.unwrap_or(id);
                self.stops[to].frequency += share * self.stops[id].frequency;
                self.stops[to].predecessors.push(id);
            }
        }
        for id in self.stops.indices().rev() {
            let targets = self.stops[id].turn.targets().iter().copied();
            let joined = targets.reduce(|a, b| self.meet(a, b, |stop| stop.post_dominator));
            self.stops[id].post_dominator = joined.unwrap_or(id);
        }
        for id in self.stops.indices().skip(1) {
            self.stops[id].is_certain = self.runs_with_dominator(id) && self.stops[self.stops[id].dominator].is_certain;
        }
    }

    /// The nearest common ancestor in a tree whose parents all come earlier, or all later, in program order.
    fn meet(&self, mut a: StopId, mut b: StopId, parent: impl Fn(&Stop) -> StopId) -> StopId {
        let leads_back = parent(&self[a.max(b)]) < a.max(b);
        while a != b {
            let deeper = if (a > b) == leads_back { &mut a } else { &mut b };
            *deeper = parent(&self[*deeper]);
        }
        a
    }

    /// Whether a stop runs exactly when its dominator does.
    pub fn runs_with_dominator(&self, id: StopId) -> bool {
        self.is_reached(id) && self[self[id].dominator].post_dominator == id
    }

    fn is_reached(&self, id: StopId) -> bool {
        id == Self::HEADER || !self[id].predecessors.is_empty()
    }

    /// The stops on the fast path, in program order.
    pub fn reached(&self) -> impl Iterator<Item = (StopId, &Stop)> {
        self.stops.iter_enumerated().filter(|&(id, _)| self.is_reached(id))
    }

    pub fn stop_of(&self, block: BlockId) -> StopId {
        self.stop_of[&block]
    }

    /// The check that stands for an instruction, if it is a select in branch form.
    pub fn bet_on(&self, survey: &Survey, value: ValueId) -> Option<Bet> {
        let inst = Some(&survey.prepared.function[value]).filter(|inst| inst.opcode() == Some(Opcode::Select))?;
        self.bets.get(&inst.args[0]).copied()
    }

    /// Whether every way through an iteration passes one of `stops`.
    pub fn is_cut_by(&self, stops: impl Iterator<Item = StopId>) -> bool {
        let mut is_cut: IndexVec<StopId, bool> = index_vec![false; self.stops.len()];
        stops.for_each(|id| is_cut[id] = true);
        for (id, stop) in self.stops.iter_enumerated().rev() {
            is_cut[id] |= !matches!(stop.turn, Turn::Round) && stop.turn.targets().iter().all(|&to| is_cut[to]);
        }
        is_cut[Self::HEADER]
    }
}

impl Turn {
    pub fn targets(&self) -> &[StopId] {
        match self {
            Turn::Round => &[],
            Turn::To(target) => std::slice::from_ref(target),
            Turn::Fork(_, targets) => targets,
        }
    }
}

impl std::ops::Index<StopId> for Paths {
    type Output = Stop;

    fn index(&self, id: StopId) -> &Stop {
        &self.stops[id]
    }
}
