//! Runs every loop under every setting with every scheduler, and loses nothing on the way.
//!
//! Each row is appended to a journal as it finishes, under a key
//! that says where it belongs, so that threads, restarts and shards all end in the same `results.csv`.

mod collect;
mod folder;
mod journal;
mod manifest;
mod results;
mod run;
mod shard;
mod slurm;
mod view;

use std::io;
use std::path::{Path, PathBuf};

pub use collect::merge;
pub use folder::{Folder, write_whole};
pub use manifest::Manifest;
pub use results::read_results;
pub use run::{Existing, Sweep};
pub use shard::Shard;
pub use slurm::JobArray;
pub use view::{ROWS_IN_CHUNK, for_script};

use crate::input::InputError;

/// Why a sweep, or work on its folder, could not go on.
#[derive(Debug, thiserror::Error)]
pub enum SweepError {
    /// A setting is not understood.
    #[error("{0}")]
    Setting(String),
    /// A file that is needed as a whole is at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The folder holds results that cannot be continued.
    #[error("{}: {why}; {remedy}choose another --out, or pass --overwrite to discard them", folder.display())]
    Occupied {
        /// The output folder.
        folder: PathBuf,
        /// How its results differ.
        why: String,
        /// The start of a list of remedies, if there is one that keeps some results.
        remedy: String,
    },
    /// The disk is full, or some such.
    #[error("cannot write {}: {error}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
}

impl SweepError {
    fn occupied(folder: &Folder, why: String) -> Self {
        Self::Occupied { folder: folder.0.clone(), why, remedy: String::new() }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Write { path: path.into(), error }
    }
}
