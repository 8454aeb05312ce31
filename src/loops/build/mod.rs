//! From a surveyed loop to a [`Body`]: if-conversion, unrolling, scalar replacement and reduction splitting.

mod accesses;
mod entry;
mod graph;
mod if_convert;
mod paths;
mod resume;
mod reuse;

use super::{Body, Prediction, Skip, Splitting, Survey};

/// The most IR instructions in one pass. Most of those that form addresses become no op.
pub(super) const MAX_INSTRUCTIONS: usize = 600_000;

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

impl Default for Recipe {
    fn default() -> Recipe {
        Recipe { predictions: Vec::new(), unroll: 1, reuse_distance: 8, splitting: Splitting::Off }
    }
}

impl Survey<'_> {
    /// Builds the fast path that `recipe` describes.
    pub fn body(&mut self, recipe: &Recipe) -> Result<Body, Skip> {
        if self.size().saturating_mul(recipe.unroll as usize) > MAX_INSTRUCTIONS {
            return Err(Skip::TooLarge(MAX_INSTRUCTIONS));
        }
        let paths = paths::Paths::new(self, &recipe.predictions);
        let reuse = reuse::Reuse::new(self, &paths, recipe.reuse_distance);
        let mut graph = graph::Graph::new(&self.prepared.function);
        let entry = entry::Entry::new(self, &mut graph, recipe)?;
        let mut body = if_convert::if_convert(self, &paths, &reuse, entry, graph, recipe)?;
        body.prune();
        if recipe.reuse_distance > 0 && body.recall_results() {
            body.prune();
        }
        body.drop_implied_dependences();
        Ok(body)
    }
}
