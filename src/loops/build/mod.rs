//! From a surveyed loop to a [`Body`]: if-conversion, unrolling, scalar replacement and reduction splitting.

mod accesses;
mod entry;
mod flatten;
mod graph;
mod paths;
mod resume;
mod reuse;

use super::{Body, Prediction, Skip, Survey};

/// The choices that go into one [`Body`].
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// The choices that take branch form. The others are if-converted.
    pub predictions: Vec<Prediction>,
    /// The iterations in one pass.
    pub unroll: u32,
    /// For how many iterations a value stays in registers to spare a load.
    pub reuse_distance: u32,
    /// Which reductions are taken off the critical path.
    pub splitting: Splitting,
}

/// Which reductions may be reordered, so that a pass adds to each accumulator only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// None.
    Off,
    /// Those on integers, and those on floating point that the input allows to be reassociated.
    Allowed,
    /// All, although that changes how floating point rounds.
    All,
}

impl Default for Recipe {
    fn default() -> Recipe {
        Recipe { predictions: Vec::new(), unroll: 1, reuse_distance: 8, splitting: Splitting::Off }
    }
}

impl Survey<'_> {
    /// Builds the fast path that `recipe` describes.
    pub fn body(&mut self, recipe: &Recipe) -> Result<Body, Skip> {
        let paths = paths::Paths::new(self, &recipe.predictions);
        let reuse = reuse::Reuse::new(self, &paths, recipe.reuse_distance);
        let mut graph = graph::Graph::new(&self.prepared.function);
        let entry = entry::Entry::new(self, &mut graph, recipe)?;
        let mut body = flatten::flatten(self, &paths, &reuse, entry, graph, recipe);
        body.prune();
        if recipe.reuse_distance > 0 && body.recall_results() {
            body.prune();
        }
        Ok(body)
    }
}
