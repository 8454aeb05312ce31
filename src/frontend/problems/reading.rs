//! What the readers of problem files share.

use std::path::Path;

use crate::input::{Fault, InputError, with_room};

/// A problem that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{error}")]
pub struct BadProblem {
    /// Its own name if that much could be read, or else its place.
    pub name: String,
    /// What is wrong, and where.
    pub error: InputError,
}

impl From<InputError> for BadProblem {
    fn from(error: InputError) -> Self {
        Self { name: place_name(&error.path, error.line), error }
    }
}

/// The name of a problem that gives none: its file's stem, and its line if that is not the first.
pub(super) fn place_name(path: &Path, line: Option<u32>) -> String {
    let stem = path.file_stem().unwrap_or(path.as_os_str()).display();
    match line {
        Some(line @ 2..) => format!("{stem}:{line}"),
        _ => stem.to_string(),
    }
}

/// Parses XML or MLIR text, which takes `bytes_for_each` times its size in memory, unless it is too large.
pub(super) fn parse_within_limits<T>(
    text: &str,
    path: &Path,
    bytes_for_each: usize,
    parse: impl FnOnce() -> T,
) -> Result<T, InputError> {
    const MAX_MIB: usize = 64;
    if text.len() > MAX_MIB << 20 {
        return Err(InputError::in_file(path, format!("a file in this format can have at most {MAX_MIB} MiB")));
    }
    with_room(text.len() * bytes_for_each, parse).map_err(|why| InputError::in_file(path, why))
}

/// Refuses one more of what there are `count` of, if that is the limit.
pub(super) fn check_count(count: usize, limit: usize, what: &str, offset: usize) -> Result<(), Fault> {
    if count < limit {
        Ok(())
    } else {
        Err(Fault::new(offset, format!("there are more than the limit of {limit} {what}")))
    }
}
