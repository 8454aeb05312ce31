//! Loop analysis and transformation: from a loop in SSA form to a straight-line [`Body`].
//!
//! A function is [`Prepared`] once. Each innermost loop is then analysed by a [`Survey`], which builds a body for
//! any [`Recipe`]. A [`Nest`] is jammed in a copy of the function, whose loops are then surveyed like any other.

pub mod body;
mod build;
mod certain;
mod choice;
mod findings;
mod jam;
mod memory;
mod prepared;
mod reduction;
mod skip;
mod survey;
#[cfg(test)]
mod tests;

pub use body::Body;
pub use build::Recipe;
pub use choice::{Choice, ChoiceId, Prediction};
pub use findings::Findings;
pub use jam::{JamObstacle, Jammed, Nest};
pub use memory::Guarding;
pub use prepared::Prepared;
pub use reduction::Splitting;
pub use skip::Skip;
pub use survey::Survey;
