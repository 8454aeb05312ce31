//! The default scheduler: a proven optimum at a heuristic's speed.
//!
//! Most loops end at the first step, a greedy search at the MII. For the rest, lower bounds and a solver
//! close the gap.

mod budget;
pub(super) mod contest;
mod gap;
mod greedy;
pub(super) mod lifetimes;
mod repair;

use super::limits::Limits;
use super::{Scheduler, Search, Verdict};
use budget::Budget;
use greedy::Greedy;

/// Greedy passes at the first II, before any bound but the classic ones is tried.
const FIRST_TRIES: u32 = 3;
/// Sweeps of the lifetime pass after a greedy pass, which leaves little for more to gain.
const SWEEPS: usize = 2;

/// Finds the least II and proves it, budget allowing, and then shortens lifetimes and length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Auto;

impl Scheduler for Auto {
    fn is_portfolio(&self) -> bool {
        true
    }

    fn run(&self, search: &mut Search) {
        let (instance, ii) = (search.instance, search.first_ii());
        let limits = Limits::of(instance.problem);
        if search.wants(ii) && !search.skips(ii) {
            let mut greedy = Greedy::new(instance, ii);
            if let Some(times) = greedy.search(FIRST_TRIES, Budget::new(search, &limits).for_setting_up() / 4) {
                let times = lifetimes::shorten(instance, greedy.table, times, &limits, SWEEPS);
                search.record(ii, Verdict::Found(times));
            }
        }
        if search.best().is_none() {
            gap::close(search, &limits);
        }
    }
}
