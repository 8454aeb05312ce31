//! The energy bound: ops that lie between two others and share a resource push those two apart.
//!
//! It finds edges that every schedule obeys at every II, and the bound is the RecMII with those added.

mod barriers;
mod crowding;
mod points;
mod queue;
mod witness;

pub(crate) use witness::Point;
pub use witness::{Barrier, EnergyStep, EnergyWitness};

use super::{Demand, rec_mii};
use crate::problem::{Class, Graph, Op, Problem};
use crate::resources::Resource;
use crowding::Crowding;
use points::Points;

/// The energy bound of a problem.
#[derive(Clone, Debug)]
pub struct EnergyBound {
    /// The bound and its argument.
    pub witness: EnergyWitness,
    /// The problem with an op for each barrier and with the implied edges. It has the same schedules, and no names.
    pub strengthened: Problem,
    /// The graph of the strengthened problem.
    pub graph: Graph,
    /// Elementary steps taken.
    pub work: u64,
}

/// The energy bound of a valid problem whose classic bound is `mii`; `None` if the argument adds nothing.
///
/// It takes about `budget` elementary steps at most, and is weaker if that cuts it short.
pub fn energy_bound(problem: &Problem, graph: &Graph, mii: u32, budget: u64) -> Option<EnergyBound> {
    energy_bound_within(problem, graph, mii, &mut { budget })
}

/// [`energy_bound`], with the steps taken from `left` whatever the result.
pub(crate) fn energy_bound_within(problem: &Problem, graph: &Graph, mii: u32, left: &mut u64) -> Option<EnergyBound> {
    let (mut barriers, mut steps, budget) = (Vec::new(), Vec::new(), *left);
    let demand = Demand::new(problem);
    for ops in graph.components().filter(|ops| ops.len() > 1) {
        if *left == 0 {
            break;
        }
        let Some(mut recurrence) = Points::new(problem, graph, ops, mii, left) else { continue };
        recurrence.add_barriers(problem.ops.len(), &mut barriers);
        *left = left.saturating_sub(Crowding::new(problem, &demand, recurrence).raise_all(*left, &mut steps));
    }
    if barriers.is_empty() && steps.is_empty() {
        return None;
    }
    let strengthened = strengthen(problem, &barriers, &steps);
    let graph = Graph::new(&strengthened);
    let bound = rec_mii(&graph);
    let work = budget - *left + 64 * strengthened.edges.len() as u64;
    Some(EnergyBound { witness: EnergyWitness { barriers, steps, bound }, strengthened, graph, work })
}

fn strengthen(problem: &Problem, barriers: &[Barrier], steps: &[EnergyStep]) -> Problem {
    let name = String::new;
    let class =
        |class: &Class| Class { name: name(), table: class.table.clone(), bad_iis: class.bad_iis.clone(), ..*class };
    let mut strengthened = Problem {
        name: name(),
        resources: problem.resources.iter().map(|resource| Resource { name: name(), ..*resource }).collect(),
        register_files: problem.register_files.clone(),
        classes: problem.classes.iter().map(class).collect(),
        ops: problem.ops.iter().map(|op| Op { name: name(), ..*op }).collect(),
        edges: problem.edges.clone(),
        max_stages: problem.max_stages,
    };
    let class = strengthened.add_class("", 0, []);
    for barrier in barriers {
        let points = [(); 2].map(|()| strengthened.add_op("", class));
        strengthened.edges.extend(barrier.edges(points));
    }
    strengthened.edges.extend(steps.iter().map(EnergyStep::edge));
    strengthened
}
