//! How much work one problem may take.

use crate::modulo::Search;
use crate::modulo::limits::Limits;

/// Elementary steps for one problem, each about a nanosecond.
const BUDGET: f64 = 3e8;
/// The same under a register limit, where more budget seldom settles more.
const BUDGET_UNDER_REGISTER_LIMIT: f64 = 5e7;
/// Greedy passes and models may take this many steps more, since no search can start without them.
const ALLOWANCE: u64 = 3_000_000;

/// Elementary steps, allowed and spent.
pub struct Budget {
    pub total: u64,
    pub spent: u64,
}

impl Budget {
    pub fn new(search: &Search, limits: &Limits) -> Self {
        let total = search.budget(if limits.registers.is_empty() { BUDGET } else { BUDGET_UNDER_REGISTER_LIMIT });
        Self { total, spent: 0 }
    }

    pub fn is_spent(&self) -> bool {
        self.spent >= self.total
    }

    /// Calls `build` with what is left for setting up, and counts what it takes of that.
    pub fn set_up<T>(&mut self, build: impl FnOnce(&mut u64) -> T) -> T {
        let mut left = self.for_setting_up();
        let built = build(&mut left);
        self.spent += self.for_setting_up() - left;
        built
    }

    /// What is left for greedy passes and for building models.
    pub fn for_setting_up(&self) -> u64 {
        self.total.saturating_add(ALLOWANCE).saturating_sub(self.spent)
    }
}
