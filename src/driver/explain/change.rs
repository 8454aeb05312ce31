//! What the kinds of change share.

use itertools::Itertools;

use crate::driver::Content;
use crate::mii::Demand;
use crate::problem::Problem;
use crate::resources::ResourceId;

/// How many changes of each kind are tried.
pub const MAX_OF_A_KIND: usize = 8;

/// A change in the user's terms, and how to make the loop with it. Each is made only when its turn comes.
pub type Edit<'a> = (String, Box<dyn FnOnce() -> Option<Content<'a>> + Send + 'a>);

/// The resources that have at least three quarters of the busiest one's work for each unit.
pub fn busy_resources(problem: &Problem) -> Vec<ResourceId> {
    let totals = Demand::new(problem).totals;
    let load = |id: ResourceId| totals[id] as f64 / f64::from(problem.resources[id].count.max(1));
    let ranked: Vec<_> =
        totals.indices().filter(|&id| totals[id] > 0).sorted_by(|&a, &b| load(b).total_cmp(&load(a))).collect();
    ranked.iter().copied().take(MAX_OF_A_KIND).take_while(|&id| load(id) >= 0.75 * load(ranked[0])).collect()
}
