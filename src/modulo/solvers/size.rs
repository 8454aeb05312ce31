//! Measures from which an encoding's size is foretold, so that one too large is never built.

use crate::modulo::model::Model;
use crate::resources::Use;

/// How many slots a variable can fall in.
pub fn slot_count(model: &Model, variable: u32) -> usize {
    model.variables[variable as usize].width().min(model.ii() as usize)
}

/// The terms that these uses put in the constraints of all slots together.
pub fn term_count(model: &Model, uses: &[(u32, Use)]) -> usize {
    uses.iter().map(|&(variable, held)| slot_count(model, variable) * held.cycles as usize).sum()
}
