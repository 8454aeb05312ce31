//! Finds the input files, and tells their formats.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use crate::input::InputError;

/// The kinds of input file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    /// C source.
    C,
    /// LLVM IR as text.
    Llvm,
    /// Problems in JSON.
    Json,
    /// HatScheT's GraphML.
    GraphMl,
    /// CIRCT's `ssp`.
    Ssp,
}

const EXTENSIONS: [(&str, InputFormat); 6] = [
    ("c", InputFormat::C),
    ("ll", InputFormat::Llvm),
    ("json", InputFormat::Json),
    ("jsonl", InputFormat::Json),
    ("graphml", InputFormat::GraphMl),
    ("mlir", InputFormat::Ssp),
];

impl InputFormat {
    /// The format that a file's extension names, in any letter case.
    pub fn of(path: &Path) -> Result<Self, InputError> {
        let extension = path.extension().unwrap_or_default();
        let known = EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        known.map(|known| known.1).ok_or_else(|| InputError::in_file(path, format!("not a {} file", extensions())))
    }
}

fn extensions() -> String {
    let [rest @ .., last] = EXTENSIONS.map(|(extension, _)| format!(".{extension}"));
    format!("{} or {last}", rest.join(", "))
}

/// The files named, and those of a known format in the folders named, sorted within each folder.
/// Hidden entries are passed over, and a file that is reached twice counts once.
pub fn find_files(paths: &[PathBuf]) -> Vec<Result<PathBuf, InputError>> {
    let mut seen = FxHashSet::default();
    let found = paths.iter().flat_map(|path| match path.metadata() {
        Ok(metadata) if metadata.is_dir() => files_in(path),
        Ok(_) => vec![InputFormat::of(path).map(|_| path.clone())],
        Err(error) => vec![Err(InputError::in_file(path, error))],
    });
    found.filter(|file| file.as_ref().map_or(true, |file| seen.insert(file.clone()))).collect()
}

fn files_in(folder: &Path) -> Vec<Result<PathBuf, InputError>> {
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let visible = walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = visible.filter_map(|entry| match entry {
        Ok(entry) => {
            (entry.file_type().is_file() && InputFormat::of(entry.path()).is_ok()).then(|| Ok(entry.into_path()))
        }
        // A link back to a folder that is being searched leads to nothing new.
        Err(error) => Some(Err(InputError::in_file(error.path().unwrap_or(folder), error.io_error()?))),
    });
    let mut files: Vec<_> = files.collect();
    if files.is_empty() {
        files.push(Err(InputError::in_file(folder, format!("the folder has no {} file", extensions()))));
    }
    files
}
