//! What the readers of problem files share.

use std::path::Path;

use crate::input::InputError;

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

/// Refuses XML or MLIR text whose tree, at several times its size, would near a gigabyte.
pub(super) fn check_tree_size(text: &str, path: &Path) -> Result<(), InputError> {
    const MAX_MIB: usize = 64;
    let refusal = || InputError::in_file(path, format!("a file in this format can have at most {MAX_MIB} MiB"));
    if text.len() <= MAX_MIB << 20 { Ok(()) } else { Err(refusal()) }
}
