//! CIRCT's `ssp` dialect of MLIR, for its `CyclicProblem` and `ModuloProblem`.

mod resolve;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;
mod write;

use std::cell::LazyCell;
use std::path::Path;

pub use write::to_string;

use super::{BadProblem, UniqueNames, check_tree_size, place_name};
use crate::input::InputError;
use crate::problem::Problem;

/// One `ssp.instance`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Instance {
    /// A loop.
    Cyclic(Problem),
    /// Some other kind of scheduling problem.
    Other {
        /// The instance's name.
        name: String,
        /// The kind, as CIRCT names it.
        kind: String,
    },
}

/// What is wrong, and at which byte.
struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

/// Reads every instance in a file. A bad one does not stop the others.
pub fn parse(text: &str, path: &Path) -> Vec<Result<Instance, BadProblem>> {
    if let Err(error) = check_tree_size(text, path) {
        return vec![Err(error.into())];
    }
    let file = syntax::parse(text);
    let mut names = UniqueNames::default();
    let line_ends = LazyCell::new(|| text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>());
    let line = |offset| line_ends.partition_point(|&end| end < offset) as u32 + 1;
    let locate = |fault: Fault| InputError::at_line(path, line(fault.offset), fault.message);
    let read = |instance: Result<syntax::Instance, Fault>| {
        let instance = instance.map_err(locate)?;
        let name = names.claim(&instance.name.clone().unwrap_or_else(|| place_name(path, None)));
        resolve::instance(instance, &file.types, &name).map_err(|fault| BadProblem { name, error: locate(fault) })
    };
    file.instances.into_iter().map(read).collect()
}
