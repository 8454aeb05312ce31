//! A bound on all the work of one search. The papers' budgets count placements, which in a huge loop are dear.

use std::cell::Cell;

use crate::modulo::Search;
use crate::problem::Times;

/// Elementary steps for one problem: a few seconds, which only loops of thousands of ops or cycles use up.
const STEPS: f64 = 3e8;

/// Elementary steps left.
pub struct Fuel(Cell<u64>);

impl Fuel {
    pub fn new(steps: u64) -> Self {
        Self(Cell::new(steps))
    }

    #[inline]
    pub fn burn(&self, steps: u64) {
        self.0.set(self.0.get().saturating_sub(steps));
    }

    /// Yields `count` times, or until the fuel is gone.
    pub fn turns(&self, count: u64) -> impl Iterator<Item = u64> {
        (0..count).take_while(|_| self.0.get() > 0)
    }
}

/// [`Search::ascend_by`], until the fuel is gone.
pub fn ascend(search: &mut Search, least_step: f64, attempt: impl Fn(u32, &Fuel) -> Option<Times>) {
    let fuel = Fuel::new(search.budget(STEPS).max(STEPS as u64));
    search.ascend_by(least_step, |ii| fuel.turns(1).next().map(|_| attempt(ii, &fuel).into()));
}
