//! HatScheT's format: a GraphML file of ops and edges, and an XML resource model beside it.

mod graph;
mod model;
mod pairing;
#[cfg(test)]
mod tests;
mod write;
mod xml;

use std::path::Path;

pub use pairing::{Pair, pairs};
pub use write::{Files, to_files};

use crate::input::{InputError, read_text};
use crate::problem::Problem;

impl Pair {
    /// Reads and validates the problem.
    pub fn read(&self) -> Result<Problem, InputError> {
        parse(&self.name, (&read_text(&self.graph)?, &self.graph), (&read_text(&self.model)?, &self.model))
    }
}

/// Reads a problem from the text and path of a graph and of a model.
pub fn parse(name: &str, graph: (&str, &Path), model: (&str, &Path)) -> Result<Problem, InputError> {
    let mut problem = Problem::new(name);
    let classes = xml::read(model.0, model.1, |cursor| model::read(cursor, &mut problem))?;
    xml::read(graph::without_stray_end(graph.0), graph.1, |cursor| graph::read(cursor, &classes, problem))
}
