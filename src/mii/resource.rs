//! ResMII: the II that the busiest resource needs.

use index_vec::{IndexVec, index_vec};

use crate::problem::{ClassId, Problem};
use crate::resources::ResourceId;

/// The bound from resource totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResMii {
    /// The bound, at least 1.
    pub ii: u64,
    /// The resource with the most work for each unit, if any is used.
    pub bottleneck: Option<ResourceId>,
    /// The unit-cycles that one iteration needs of the bottleneck.
    pub demand: u64,
}

/// What one iteration asks of the machine.
#[derive(Clone, Debug)]
pub struct Demand {
    /// How many ops each class has.
    pub ops: IndexVec<ClassId, u32>,
    /// Units times cycles of each resource.
    pub totals: IndexVec<ResourceId, u64>,
}

impl Demand {
    /// Adds up the tables of a valid problem's ops.
    pub fn new(problem: &Problem) -> Self {
        let mut ops = index_vec![0; problem.classes.len()];
        problem.ops.iter().for_each(|op| ops[op.class] += 1);
        let mut totals: IndexVec<ResourceId, u64> = index_vec![0; problem.resources.len()];
        for (class, &count) in problem.classes.iter().zip(&ops) {
            for held in &class.table.uses {
                totals[held.resource] = totals[held.resource].saturating_add(held.total() * u64::from(count));
            }
        }
        Self { ops, totals }
    }

    /// Whether the ops together need more of a resource than it has in one cycle, so that they can be in each other's way.
    pub(crate) fn is_contended(&self, problem: &Problem, resource: ResourceId) -> bool {
        self.totals[resource] > problem.resources[resource].count.into()
    }

    /// The share of a resource's unit-cycles that the ops fill at this II.
    pub(crate) fn utilisation(&self, problem: &Problem, resource: ResourceId, ii: u32) -> f64 {
        self.totals[resource] as f64 / (f64::from(problem.resources[resource].count.max(1)) * f64::from(ii))
    }

    /// The bound that these totals give.
    pub fn res_mii(&self, problem: &Problem) -> ResMii {
        let (mut bottleneck, mut demand, mut count) = (None, 0, 1);
        for (resource, &total) in self.totals.iter_enumerated() {
            let units = u64::from(problem.resources[resource].count);
            if u128::from(total) * u128::from(count) > u128::from(demand) * u128::from(units) {
                (bottleneck, demand, count) = (Some(resource), total, units);
            }
        }
        ResMii { ii: demand.div_ceil(count).max(1), bottleneck, demand }
    }
}

/// The ResMII of a valid problem.
pub fn res_mii(problem: &Problem) -> ResMii {
    Demand::new(problem).res_mii(problem)
}
