//! Minimises registers or length at the best II, by asking for one less until that is refuted.

use super::auto::contest::Contest;
use super::auto::lifetimes;
use super::limits::{Limits, RegisterLimit};
use super::model::Model;
use super::{Objective, Search, Verdict};
use crate::mii::NoDistances;
use crate::problem::{Problem, Schedule};

/// Elementary steps for the whole descent.
const BUDGET: f64 = 2e8;
/// Elementary steps in the first and in the longest turn of each search.
const FIRST_TURN: u64 = 1 << 16;
const LONGEST_TURN: u64 = 1 << 24;

/// Improves the search's best schedule, and returns whether no better one exists at its II.
pub fn minimise(search: &mut Search, objective: Objective) -> bool {
    let (instance, mut budget) = (search.instance, search.budget(BUDGET).max(FIRST_TURN));
    let Some(mut best) = search.best().cloned() else { return false };
    loop {
        let Some(limits) = tighter(instance.problem, &best, objective) else { return true };
        let (mut contest, mut turn) = match Model::new(instance, best.ii, &limits, &mut budget) {
            Ok(model) => (Contest::new(model, best.clone()), FIRST_TURN),
            Err(why) => return why == NoDistances::PositiveCycle,
        };
        best.times = loop {
            if contest.work() >= budget || search.is_out_of_time() {
                return false;
            }
            let before = contest.work();
            match contest.advance(turn) {
                Verdict::Found(times) => break lifetimes::polished(instance, best.ii, times, &limits),
                Verdict::Impossible(_) => return true,
                Verdict::GaveUp if contest.work() == before => return false,
                Verdict::GaveUp => turn = LONGEST_TURN.min(2 * turn),
            }
        };
        budget = budget.saturating_sub(contest.work());
        search.record(best.ii, Verdict::Found(best.times.clone()));
    }
}

/// The problem's limits with the objective one below its value in `best`; `None` if that value is 0.
fn tighter(problem: &Problem, best: &Schedule, objective: Objective) -> Option<Limits> {
    let mut limits = Limits::of(problem);
    match objective {
        Objective::Registers => {
            let fewer = best.max_live(problem).checked_sub(1)?;
            limits.registers.push(RegisterLimit { file: None, most: fewer.try_into().unwrap_or(u32::MAX) });
        }
        Objective::Length => limits.length = Some(best.length(problem).checked_sub(1)?),
    }
    Some(limits)
}
