//! Closes the gap between the lower bound and the best schedule, when the greedy search fails at the MII.

use std::collections::BTreeMap;

use super::budget::Budget;
use super::contest::{Contest, REFUTED};
use super::greedy::{Aim, Greedy, LARGE_RECURRENCE};
use super::lifetimes;
use crate::mii::{NoDistances, energy_bound_within, packing_refutes};
use crate::modulo::classic::{Fuel, Ims};
use crate::modulo::limits::Limits;
use crate::modulo::model::Model;
use crate::modulo::{Failure, Instance, Proof, Search, Verdict};
use crate::problem::{Schedule, check};

/// Steps in the first turn of each search, for each pair of ops.
const FIRST_TURN: u64 = 100;
/// How many IIs are looked at in turn before the search goes for any schedule at all.
const SHORT_LOOKS: u32 = 3;
/// Greedy passes at an II before the solver gets it.
const GREEDY_TRIES: u32 = 5;
/// Further passes that keep to the source order.
const PACED_TRIES: u32 = 2;
/// Placements for each op, where ops may evict each other.
const EVICTING_TRIES: u64 = 6;
/// The most steps in one turn of one search.
const LONGEST_TURN: u64 = 1 << 24;
/// The most searches kept for later rounds, and the most values that their windows may hold together.
const MAX_CONTESTS: usize = 8;
const MAX_KEPT_SIZE: usize = 1 << 20;
/// Once the budget is spent, a step of the II is at least the II over this.
const HURRIED_STEP_DIVISOR: u32 = 32;
/// From a table of this many cycles up, the searches are slow to close the holes between uses.
const LONG_TABLE: u32 = 100;

/// Runs the search to a proven optimum, or to the end of its budget.
pub fn close(search: &mut Search, limits: &Limits) {
    let (original, first) = (search.instance, search.first_ii());
    if !search.wants(first) {
        return;
    }
    let ops = original.graph.op_count() as u64;
    let mut budget = Budget::new(search, limits);
    let turn = (FIRST_TURN * ops * ops).min(budget.total / 16).clamp(1, LONGEST_TURN);
    let (problem, instance_with_edges);
    let mut instance = original;
    let mut left = budget.for_setting_up() / 2;
    let energy = energy_bound_within(original.problem, &original.graph, original.mii(), &mut left);
    budget.spent = budget.for_setting_up() / 2 - left;
    if let Some(energy) = energy {
        let last_refuted = (energy.witness.bound.ii - 1).min(original.largest_ii().into()) as u32;
        search.fail(original.mii()..=last_refuted, Failure::Impossible(Proof::Energy(energy.witness.into())));
        problem = energy.strengthened;
        instance_with_edges = original.strengthened(&problem, energy.graph);
        (instance, budget.spent) = (&instance_with_edges, energy.work);
    }
    let (is_monotone, contests) = (is_monotone(original), BTreeMap::new());
    let mut gap = Gap { search, instance, limits, is_monotone, contests, turn, budget };
    gap.climb();
    gap.find_any();
    gap.narrow();
}

/// Whether a schedule at one II always gives one at the next, by the insertion of an idle slot.
///
/// That can break a negative latency or a use that starts after its op's issue, and nothing else.
fn is_monotone(instance: &Instance) -> bool {
    instance.problem.edges.iter().all(|edge| edge.latency >= 0)
        && instance.classes().all(|(_, class)| class.table.uses.iter().all(|held| held.start == 0))
}

struct Gap<'s, 'o, 'i> {
    search: &'s mut Search<'o>,
    /// The problem with the edges that the energy bound implies.
    instance: &'i Instance<'i>,
    limits: &'s Limits,
    is_monotone: bool,
    contests: BTreeMap<u32, Contest<'i>>,
    /// The steps that each search gets in this round.
    turn: u64,
    budget: Budget,
}

/// What a look at one II came to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Scheduled,
    Refuted,
    Undecided,
}

impl<'i> Gap<'_, '_, 'i> {
    fn is_open(&mut self) -> bool {
        self.search.wants(self.search.first_ii()) && !self.search.is_out_of_time()
    }

    /// The lower bound is usually the answer or just below it, so the first few IIs get a short look each.
    fn climb(&mut self) {
        for _ in 0..SHORT_LOOKS {
            let ii = self.search.first_ii();
            if !self.is_open() || self.look(ii) != Look::Refuted || self.search.first_ii() == ii {
                return;
            }
        }
    }

    /// Gets some schedule: greedily, at steps of the II that grow by half each time, or else with the ops one after another.
    fn find_any(&mut self) {
        let (mut ii, mut step) = (self.search.first_ii() + 1, 1);
        while self.search.best().is_none() && self.search.wants(ii) {
            if !self.search.skips(ii) && self.try_greedy(&mut Greedy::new(self.instance, ii)) == Look::Scheduled {
                return;
            }
            if self.budget.for_setting_up() == 0 {
                step = step.max(ii / HURRIED_STEP_DIVISOR);
            }
            ii = (ii + step).min(self.search.last_ii()).max(ii + 1);
            step += 1 + step / 2;
        }
        if self.search.best().is_none() && self.search.wants(self.search.first_ii()) {
            let serial = Schedule { ii: self.search.last_ii(), times: self.search.instance.serial_times() };
            if check(self.search.instance.problem, &serial).is_ok() {
                self.settle(serial.ii, Verdict::Found(serial.times));
            }
        }
    }

    /// Looks at the open IIs in rounds, each with more budget than the last.
    fn narrow(&mut self) {
        while self.is_open() && !self.budget.is_spent() {
            let (mut low, mut high, before) = (self.search.first_ii(), self.search.last_ii(), self.budget.spent);
            while low <= high && !self.budget.is_spent() && !self.search.is_out_of_time() {
                // With no schedule yet, the last II is the likeliest to have one, and its refutation ends the search.
                let is_probe = self.search.best().is_none() && high == self.search.last_ii();
                let aim = if is_probe {
                    high
                } else if self.is_monotone {
                    low.midpoint(high)
                } else {
                    low
                };
                // A bad II says nothing about those below it, so it may not steer the bisection.
                let Some(ii) = (aim..=high).chain((low..aim).rev()).find(|&ii| !self.is_ruled_out(ii)) else { break };
                if self.look(ii) == Look::Scheduled || (is_probe && !self.is_monotone) {
                    high = ii - 1;
                } else {
                    low = ii + 1;
                }
            }
            if self.budget.spent == before && self.turn == LONGEST_TURN {
                return;
            }
            self.turn = (3 * self.turn).min(LONGEST_TURN);
        }
    }

    fn is_ruled_out(&mut self, ii: u32) -> bool {
        self.search.is_refuted(ii) || self.search.skips(ii)
    }

    fn look(&mut self, ii: u32) -> Look {
        if self.is_ruled_out(ii) {
            return Look::Refuted;
        }
        // Setting up costs this much even where the answer comes at once.
        self.budget.spent += 2_000 + 8 * u64::from(ii) + 100 * self.instance.problem.edges.len() as u64;
        let (mut contest, before) = match self.contests.remove(&ii) {
            Some(_) if self.refutes_by_packing(ii) => return Look::Refuted,
            Some(mut contest) => {
                self.search.best().into_iter().for_each(|best| contest.suggest(best));
                let work = contest.work();
                (contest, work)
            }
            None => match self.open_contest(ii) {
                Ok(contest) => (contest, 0),
                Err(look) => return look,
            },
        };
        let verdict = contest.advance(self.turn);
        self.budget.spent += contest.work() - before;
        let kept_size = self.contests.values().map(Contest::size).sum::<usize>() + contest.size();
        let has_room = self.contests.is_empty() || self.contests.len() < MAX_CONTESTS && kept_size <= MAX_KEPT_SIZE;
        if matches!(verdict, Verdict::GaveUp) && has_room {
            self.contests.insert(ii, contest);
        }
        self.settle(ii, verdict)
    }

    /// The searches for an II that is new, unless something cheaper settles it.
    fn open_contest(&mut self, ii: u32) -> Result<Contest<'i>, Look> {
        let mut greedy = Greedy::new(self.instance, ii);
        if self.try_greedy(&mut greedy) == Look::Scheduled {
            return Err(Look::Scheduled);
        }
        if self.refutes_by_packing(ii) {
            return Err(Look::Refuted);
        }
        let model = match self.budget.set_up(|left| Model::new(self.instance, ii, self.limits, left)) {
            Ok(model) => model,
            Err(NoDistances::PositiveCycle) => return Err(self.settle(ii, REFUTED)),
            Err(NoDistances::TooLarge) => return Err(Look::Undecided),
        };
        let mut contest = Contest::new(model, greedy.near_miss());
        self.search.best().filter(|_| self.limits.any()).into_iter().for_each(|best| contest.suggest(best));
        Ok(contest)
    }

    /// Tries the packing bound, with more budget in each round.
    fn refutes_by_packing(&mut self, ii: u32) -> bool {
        let (original, mut left) = (self.search.instance, self.turn / 2);
        let witness = packing_refutes(original.problem, &original.demand, ii, &mut left);
        self.budget.spent += self.turn / 2 - left;
        witness.map(|witness| self.settle(ii, Verdict::Impossible(Proof::Packing(witness)))).is_some()
    }

    fn try_greedy(&mut self, greedy: &mut Greedy) -> Look {
        let (ii, budget) = (greedy.table.ii(), self.budget.for_setting_up() / 8);
        let packed = (self.instance.longest_span >= LONG_TABLE).then_some((Aim::Packed, GREEDY_TRIES));
        let mut look = self.try_evicting(ii);
        for (aim, tries) in [(Aim::Near, GREEDY_TRIES)].into_iter().chain(packed).chain([(Aim::Paced, PACED_TRIES)]) {
            if look != Look::Scheduled {
                greedy.aim = aim;
                look = self.settle(ii, greedy.search(tries, greedy.work + budget).into());
            }
        }
        self.budget.spent += greedy.work;
        look
    }

    /// In a large recurrence, where windows cannot be kept exact, mending conflicts is cheaper than foreseeing them.
    fn try_evicting(&mut self, ii: u32) -> Look {
        let original = self.search.instance;
        if original.graph.components().all(|ops| ops.len() <= LARGE_RECURRENCE) {
            return Look::Undecided;
        }
        let placements = EVICTING_TRIES * original.graph.op_count() as u64;
        let steps = (100 + 8 * u64::from(original.longest_span)) * placements
            + 2 * EVICTING_TRIES * original.problem.edges.len() as u64;
        self.budget.spent += steps;
        self.settle(ii, Ims::default().attempt(original, ii, placements, &Fuel::new(steps)).into())
    }

    /// Records a verdict with all that follows from it.
    fn settle(&mut self, ii: u32, verdict: Verdict) -> Look {
        let original = self.search.instance;
        let verdict = match verdict {
            Verdict::Found(times) => Verdict::Found(lifetimes::polished(original, ii, times, self.limits)),
            Verdict::Impossible(_) if self.is_monotone => {
                self.search.fail(original.mii()..=ii - 1, Failure::Impossible(Proof::BelowRefuted(ii)));
                verdict
            }
            _ => verdict,
        };
        self.search.record(ii, verdict);
        let (low, best) = (self.search.first_ii(), self.search.best().map_or(u32::MAX, |best| best.ii));
        self.contests.retain(|open, _| (low..best).contains(open));
        match best == ii {
            true => Look::Scheduled,
            false if self.search.is_refuted(ii) => Look::Refuted,
            false => Look::Undecided,
        }
    }
}
