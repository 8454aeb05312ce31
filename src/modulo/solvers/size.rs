//! Measures from which an encoding's size is foretold, so that one too large is never built.

use crate::modulo::Instance;
use crate::modulo::model::Model;
use crate::problem::Groups;
use crate::resources::Use;

/// How many slots a variable can fall in.
pub fn slot_count(model: &Model, variable: u32) -> usize {
    model.variables[variable as usize].width().min(model.ii() as usize)
}

/// The terms that these uses of one resource put in the constraints of all slots together, and one for each constraint.
pub fn term_count(model: &Model, uses: &[(u32, Use)]) -> usize {
    uses.iter().map(|&(variable, held)| slot_count(model, variable) * held.cycles as usize).sum::<usize>()
        + model.ii() as usize
}

/// For each resource that the ops can overuse, its units and its uses.
pub fn contended<'u>(model: &Model, uses: &'u Groups<(u32, Use)>) -> Vec<(u32, &'u [(u32, Use)])> {
    let Instance { problem, demand, .. } = model.instance;
    let contended = problem.resources.iter_enumerated().filter(|&(id, _)| demand.is_contended(problem, id));
    contended.map(|(id, resource)| (resource.count, &uses[id.index()])).collect()
}
