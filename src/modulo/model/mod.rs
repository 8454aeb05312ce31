//! What is left for a solver to decide at one II.
//!
//! Only nodes that hold a resource or a register become variables. Only links inside a component are kept,
//! and only those that others do not imply. Rotations and exchanges of like ops are ruled out.

mod build;
mod network;
mod reduce;
mod times;

pub use network::Pressure;
#[cfg(feature = "solvers")]
pub use network::Span;

use crate::mii::Link;
use crate::modulo::{Instance, ModuloTable};
use crate::problem::{ClassId, Groups};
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

impl Variable {
    /// How many times its window holds.
    pub fn width(&self) -> usize {
        (self.latest - self.earliest + 1) as usize
    }
}

/// What a solver says of a [`Model`].
pub enum Answer {
    /// A time for each variable.
    Solved(Vec<i32>),
    /// There is no solution.
    Impossible,
    /// The budget ran out.
    Unknown,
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
        self.variables.iter().map(Variable::width).sum()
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

    /// For each resource, the variables that use it and how.
    pub fn uses_by_resource(&self) -> Groups<(u32, Use)> {
        let problem = self.instance.problem;
        let uses = self.classes().flat_map(|(index, class)| {
            problem.classes[class].table.uses.iter().map(move |&held| (held.resource.index(), (index, held)))
        });
        Groups::new(problem.resources.len(), uses)
    }
}
