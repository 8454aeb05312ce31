//! Closes the gap between the lower bound and the best schedule, when the greedy search fails at the MII.

use std::collections::BTreeMap;

use super::contest::Contest;
use super::greedy::Greedy;
use super::lifetimes;
use crate::mii::{energy_bound, packing_refutes};
use crate::modulo::limits::Limits;
use crate::modulo::{Failure, Instance, Proof, Search, Verdict};
use crate::problem::{Schedule, check};

/// Elementary steps for one problem, each about a nanosecond.
const BUDGET: f64 = 3e8;
/// The same under a register limit, where more budget seldom settles more.
const BUDGET_UNDER_REGISTER_LIMIT: f64 = 5e7;
/// Steps in the first turn of each search, for each pair of ops.
const FIRST_TURN: u64 = 100;
/// How many IIs are looked at in turn before the search goes for any schedule at all.
const SHORT_LOOKS: u32 = 3;
/// Greedy passes at an II before the solver gets it.
const GREEDY_TRIES: u32 = 5;
/// Further passes that keep to the source order.
const PACED_TRIES: u32 = 2;
/// The most steps in one turn of one search.
const LONGEST_TURN: u64 = 1 << 24;
/// The most searches kept for later rounds.
const MAX_CONTESTS: usize = 8;

/// Runs the search to a proven optimum, or to the end of its budget.
pub fn close(search: &mut Search, limits: &Limits) {
    let (original, first) = (search.instance, search.first_ii());
    if !search.wants(first) {
        return;
    }
    let ops = original.graph.op_count() as u64;
    let budget = search.budget(if limits.registers.is_empty() { BUDGET } else { BUDGET_UNDER_REGISTER_LIMIT });
    let turn = (FIRST_TURN * ops * ops).min(budget / 16).clamp(1, LONGEST_TURN);
    let (problem, instance_with_edges);
    let (mut instance, mut spent) = (original, 0);
    if let Some(energy) = energy_bound(original.problem, &original.graph, original.mii(), budget / 2) {
        let last_refuted = (energy.witness.bound.ii - 1).min(original.largest_ii().into()) as u32;
        search.fail(original.mii()..=last_refuted, Failure::Impossible(Proof::Energy(energy.witness.into())));
        problem = energy.strengthened;
        instance_with_edges = original.strengthened(&problem, energy.graph);
        (instance, spent) = (&instance_with_edges, energy.work);
    }
    let (is_monotone, contests) = (is_monotone(original), BTreeMap::new());
    let mut gap = Gap { search, instance, limits, is_monotone, contests, turn, budget, spent };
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
    budget: u64,
    spent: u64,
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
        while self.is_open() && self.spent < self.budget {
            let (mut low, mut high, before) = (self.search.first_ii(), self.search.last_ii(), self.spent);
            while low <= high && self.spent < self.budget && !self.search.is_out_of_time() {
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
            if self.spent == before && self.turn == LONGEST_TURN {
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
        self.spent += 2_000 + 8 * u64::from(ii) + 100 * self.instance.problem.edges.len() as u64;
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
        self.spent += contest.work() - before;
        if matches!(verdict, Verdict::GaveUp) && self.contests.len() < MAX_CONTESTS {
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
        let mut contest = Contest::new(self.instance, ii, self.limits, greedy.near_miss());
        self.search.best().filter(|_| self.limits.any()).into_iter().for_each(|best| contest.suggest(best));
        Ok(contest)
    }

    /// Tries the packing bound, with more budget in each round.
    fn refutes_by_packing(&mut self, ii: u32) -> bool {
        let (original, mut left) = (self.search.instance, self.turn / 2);
        let witness = packing_refutes(original.problem, &original.demand, ii, &mut left);
        self.spent += self.turn / 2 - left;
        witness.map(|witness| self.settle(ii, Verdict::Impossible(Proof::Packing(witness)))).is_some()
    }

    fn try_greedy(&mut self, greedy: &mut Greedy) -> Look {
        let ii = greedy.table.ii();
        let mut look = self.settle(ii, greedy.search(GREEDY_TRIES).into());
        if look != Look::Scheduled {
            greedy.pace();
            look = self.settle(ii, greedy.search(PACED_TRIES).into());
        }
        self.spent += greedy.work;
        look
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
