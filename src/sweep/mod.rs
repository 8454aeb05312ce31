//! Runs every loop under every setting with every scheduler, and loses nothing on the way.
//!
//! An [`Experiment`] expands to a grid. Each row is appended to a journal as it finishes, under a key
//! that says where it belongs, so that threads, restarts and shards all end in the same `results.csv`.

mod collect;
mod experiment;
mod folder;
mod generate;
mod grid;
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
pub use experiment::{Experiment, ExternalEntry, Scalar, SchedulerEntry};
pub use folder::Folder;
pub use generate::{Shape, Tables};
pub use grid::Grid;
pub use manifest::Manifest;
pub use results::read_results;
pub use run::{Existing, Sweep};
pub use shard::Shard;
pub use slurm::JobArray;
pub use view::ROWS_IN_CHUNK;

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
    #[error("{}: {why}; choose another --out, or pass --overwrite to discard them", folder.display())]
    Occupied {
        /// The output folder.
        folder: PathBuf,
        /// How its results differ.
        why: String,
    },
    /// The disk is full, or some such.
    #[error("cannot write {}: {error}; finished rows are kept, and the same command resumes", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
}

impl SweepError {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Write { path: path.into(), error }
    }
}
