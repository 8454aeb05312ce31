//! The uses of one resource as unit jobs, for counting arguments.
//!
//! An op that also holds a scarcer resource as it issues cannot issue more often than that one allows. Its
//! jobs run in a lane that admits only so many in a cycle.

use std::cmp::Reverse;

use super::Demand;
use crate::problem::{ClassId, Groups, Problem};
use crate::resources::{ResourceId, Use};

/// Uses of more units times cycles than this are left out, which only weakens the arguments.
const MAX_JOBS_PER_USE: u64 = 256;
/// The most lanes of one resource. Further jobs go in the open lane.
const MAX_LANES: usize = 16;

/// One unit of a resource, held for one cycle.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The caller's number for the op.
    pub owner: u32,
    /// Cycles after the op's issue.
    pub cycle: i32,
    /// Lane 0 is open to as many jobs as the resource has units.
    pub lane: u32,
}

/// The jobs that compete for one resource.
#[derive(Clone, Debug)]
pub struct Jobs {
    pub resource: ResourceId,
    /// The jobs, by owner.
    pub jobs: Vec<Job>,
    /// For each lane, the most jobs in one cycle.
    pub rates: Vec<u32>,
}

impl Jobs {
    /// The jobs of each resource that these ops can overuse and that `is_wanted`.
    pub fn of(
        problem: &Problem,
        demand: &Demand,
        owners: impl Iterator<Item = (u32, ClassId)> + Clone,
        is_wanted: impl Fn(ResourceId) -> bool,
    ) -> Vec<Self> {
        let uses = owners.flat_map(|(owner, class)| {
            let small = problem.classes[class].table.uses.iter().filter(|held| held.total() <= MAX_JOBS_PER_USE);
            small.map(move |&held| (held.resource.index(), (owner, class, held)))
        });
        let uses = Groups::new(problem.resources.len(), uses);
        let is_contested = |&resource: &ResourceId| {
            let total: u64 = uses[resource.index()].iter().map(|(.., held)| held.total()).sum();
            total > problem.resources[resource].count.into() && is_wanted(resource)
        };
        let jobs = |resource: ResourceId| Self::new(problem, demand, resource, &uses[resource.index()]);
        problem.resources.indices().filter(is_contested).map(jobs).collect()
    }

    fn new(problem: &Problem, demand: &Demand, resource: ResourceId, uses: &[(u32, ClassId, Use)]) -> Self {
        let count = |resource: ResourceId| problem.resources[resource].count;
        let (mut jobs, mut lanes) = (Vec::with_capacity(uses.len()), vec![(resource, 0)]);
        for &(owner, class, held) in uses {
            let gate = gate(problem, demand, class).filter(|&gate| count(gate) < count(resource));
            for cycle in held.unit_cycles() {
                let gate = gate.filter(|_| problem.classes[class].table.units_at(resource, cycle) == 1);
                let key = gate.map_or(lanes[0], |gate| (gate, cycle));
                let lane = lanes.iter().position(|&lane| lane == key).unwrap_or(lanes.len() % MAX_LANES);
                lanes.extend((lane == lanes.len()).then_some(key));
                jobs.push(Job { owner, cycle: cycle as i32, lane: lane as u32 });
            }
        }
        Self { resource, jobs, rates: lanes.iter().map(|&(gate, _)| count(gate)).collect() }
    }
}

/// The scarcest resource that an op holds as it issues; of those, the busiest.
pub fn gate(problem: &Problem, demand: &Demand, class: ClassId) -> Option<ResourceId> {
    let at_issue = problem.classes[class].table.uses.iter().filter(|held| held.start == 0 && held.total() > 0);
    at_issue.map(|held| held.resource).min_by_key(|&id| (problem.resources[id].count, Reverse(demand.totals[id])))
}
