//! What the user asks of a search.

use std::time::Duration;

/// Settings that every scheduler honours. Register and stage limits belong to the problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The first II to try, if above the MII. Setting both ends to one value tries only that II.
    pub min_ii: Option<u32>,
    /// The last II to try, if below the search's own ceiling.
    pub max_ii: Option<u32>,
    /// What to minimise at the best II.
    pub objective: Option<Objective>,
    /// Scales every budget. Budgets count work, so results repeat exactly.
    pub effort: f64,
    /// Stops the search after this long, at the price of repeatability. It is read between IIs and between turns.
    pub time_limit: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self { min_ii: None, max_ii: None, objective: None, effort: 1.0, time_limit: None }
    }
}

/// A second goal, after the II.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Objective {
    /// The least MaxLive, over all register files together.
    Registers,
    /// The fewest cycles from the first issue to the last completion.
    Length,
}
