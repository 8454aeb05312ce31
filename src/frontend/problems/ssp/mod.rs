//! CIRCT's `ssp` dialect of MLIR, for its `CyclicProblem` and `ModuloProblem`.

mod resolve;
mod symbols;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;
mod write;

use std::path::Path;

pub use write::to_string;

use super::reading::{BadProblem, parse_within_limits, place_name};
use crate::frontend::UniqueNames;
use crate::input::{Fault, InputError, LineCounter};
use crate::problem::Problem;

/// The most memory that the parsed file needs for each byte of its text.
const BYTES_FOR_EACH: usize = 7;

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

/// Parses a file, and builds each instance's problem as it is asked for. A bad one does not stop the others.
pub fn parse(text: &str, path: &Path) -> impl Iterator<Item = Result<Instance, BadProblem>> + Send + use<> {
    let parsed = parse_within_limits(text, path, BYTES_FOR_EACH, || (syntax::parse(text), text.to_owned()));
    let refusal = parsed.as_ref().err().map(|error| Err(error.clone().into()));
    let ((instances, tables), text) = parsed.unwrap_or_default();
    let (path, mut names, mut lines) = (path.to_owned(), UniqueNames::default(), LineCounter::default());
    refusal.into_iter().chain(instances.into_iter().map(move |instance| {
        let mut locate = |fault: Fault| InputError::at_line(&path, lines.line_at(&text, fault.offset), fault.message);
        let instance = instance.map_err(&mut locate)?;
        let name = instance.name.map_or_else(|| place_name(&path, None), |name| tables.symbols.text(name).into());
        let name = names.claim(&name);
        resolve::instance(&instance, &tables, &name).map_err(|fault| BadProblem { name, error: locate(fault) })
    }))
}
