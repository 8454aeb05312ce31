//! What is left for a solver to decide at one II.
//!
//! Only nodes that hold a resource or a register become variables. Only links inside a component are kept,
//! and only those that others do not imply. Rotations and exchanges of like ops are ruled out.

mod build;
mod network;
mod reduce;

pub use network::{Limits, Pressure, Span};

use crate::mii::Link;
use crate::modulo::{Instance, ModuloTable};
use crate::problem::{ClassId, Cycle, Groups, Schedule, Times};
use crate::resources::Use;
use network::Network;

/// A time to decide.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    node: u32,
    /// The resources held from that time, if any.
    pub class: Option<ClassId>,
    pub earliest: i32,
    pub latest: i32,
}

/// Variables with windows, difference constraints, resources and register limits.
pub struct Model<'i> {
    pub instance: &'i Instance<'i>,
    /// An empty table at the model's II.
    pub table: ModuloTable<'i>,
    /// The variables, component by component.
    pub variables: Vec<Variable>,
    /// Constraints between variables.
    pub links: Vec<Link>,
    /// Further constraints that some solution meets if any exists: they order ops that could change places.
    pub orderings: Vec<Link>,
    /// Register limits on variables.
    pub pressures: Vec<Pressure>,
    /// Elementary steps taken to build it.
    pub work: u64,
    network: Network,
    components: Groups<u32>,
    component_of: Vec<u32>,
}

impl Model<'_> {
    pub fn ii(&self) -> u32 {
        self.table.ii()
    }

    /// The values that all the windows hold together.
    pub fn size(&self) -> usize {
        self.variables.iter().map(|variable| (variable.latest - variable.earliest + 1) as usize).sum()
    }

    /// Whether the first component, which is the largest, has most of the variables.
    pub fn is_mostly_one_recurrence(&self) -> bool {
        let component =
            |index: usize| self.variables.get(index).map(|variable| self.component_of[variable.node as usize]);
        component(0) == component(self.variables.len() / 2)
    }

    /// The variables that hold resources, with their classes.
    pub fn classes(&self) -> impl Iterator<Item = (u32, ClassId)> + Clone {
        (0..).zip(&self.variables).filter_map(|(index, variable)| Some((index, variable.class?)))
    }

    /// How many slots a variable can fall in.
    pub fn slot_count(&self, variable: u32) -> usize {
        let Variable { earliest, latest, .. } = self.variables[variable as usize];
        ((latest - earliest + 1) as usize).min(self.ii() as usize)
    }

    /// The terms that these uses put in the constraints of all slots together.
    pub fn term_count(&self, uses: &[(u32, Use)]) -> usize {
        uses.iter().map(|&(variable, held)| self.slot_count(variable) * held.cycles as usize).sum()
    }

    /// For each resource, the variables that use it and how.
    pub fn uses_by_resource(&self) -> Groups<(u32, Use)> {
        let problem = self.instance.problem;
        let uses = self.classes().flat_map(|(index, class)| {
            problem.classes[class].table.uses.iter().map(move |&held| (held.resource.index(), (index, held)))
        });
        Groups::new(problem.resources.len(), uses)
    }

    /// Completes a solution with the ops that were left out and the edges between components.
    pub fn schedule(&self, solution: &[i32]) -> Times {
        let (ii, incoming) = (Cycle::from(self.ii()), self.incoming_links());
        let mut times = vec![None; self.network.nodes];
        for (variable, &time) in self.variables.iter().zip(solution) {
            times[variable.node as usize] = Some(Cycle::from(time));
        }
        for (id, members) in (0..).zip(self.components.iter()) {
            let bound = |times: &[Option<Cycle>], node: u32, inside: bool| {
                let links = incoming[node as usize].iter();
                earliest(times, links.filter(|link| (self.component_of[link.from as usize] == id) == inside))
            };
            let is_free = members.iter().all(|&node| times[node as usize].is_none());
            if is_free {
                times[members[0] as usize] = Some(0);
            }
            let mut is_settled = false;
            while !std::mem::replace(&mut is_settled, true) {
                for &node in members {
                    let time = times[node as usize].max(bound(&times, node, true));
                    is_settled &= std::mem::replace(&mut times[node as usize], time) == time;
                }
            }
            let behind = |&node: &u32| Some(bound(&times, node, false).unwrap_or(0).max(0) - times[node as usize]?);
            let behind = members.iter().filter_map(behind).max().unwrap_or(0);
            let shift = if is_free { behind } else { (behind + ii - 1).div_euclid(ii) * ii };
            members.iter().for_each(|&node| times[node as usize] = times[node as usize].map(|time| time + shift));
        }
        let graph = &self.instance.graph;
        self.instance.real_ops().map(|op| times[graph.position(op)].unwrap_or(0)).collect()
    }

    /// A time for each variable, from a schedule at another II that is squeezed to this one.
    pub fn guess(&self, schedule: &Schedule) -> Vec<i32> {
        let (ii, old_ii, incoming) = (Cycle::from(self.ii()), Cycle::from(schedule.ii), self.incoming_links());
        let mut times = vec![None; self.network.nodes];
        for (op, time) in schedule.times.iter_enumerated() {
            times[self.instance.graph.position(op)] =
                Some(time.div_euclid(old_ii) * ii + time.rem_euclid(old_ii) * ii / old_ii);
        }
        // The second pass reaches the starts of barriers, which follow only their ends.
        for node in (0..times.len()).chain(0..times.len()) {
            times[node] = times[node].or_else(|| earliest(&times, incoming[node].iter()));
        }
        let time = |variable: &Variable| times[variable.node as usize].unwrap_or(0);
        let component = |variable: &Variable| self.component_of[variable.node as usize];
        let groups = self.variables.chunk_by(|a, b| component(a) == component(b));
        let near_zero = |group: &[Variable], variable| time(variable) - time(&group[0]).div_euclid(ii) * ii;
        let clamped = |time: Cycle| time.clamp(-(1 << 27), 1 << 27) as i32;
        groups.flat_map(|group| group.iter().map(move |variable| clamped(near_zero(group, variable)))).collect()
    }

    fn incoming_links(&self) -> Groups<Link> {
        Groups::new(self.network.nodes, self.network.links.iter().map(|link| (link.to as usize, *link)))
    }
}

/// The bound that these links put on their common target, from the sources that have a time.
fn earliest<'l>(times: &[Option<Cycle>], links: impl Iterator<Item = &'l Link>) -> Option<Cycle> {
    links.filter_map(|link| Some(times[link.from as usize]? + link.gap)).max()
}
