//! An experiment: what a sweep runs, as a TOML file or the command line gives it.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::driver::{ReadOptions, find_files};
use crate::frontend::c;
use crate::input::{InputError, parse_toml, read_text};
use crate::resources::Machine;

/// The axes of a sweep, each a list that is empty for the default, and the settings common to all its rows.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Experiment {
    /// The format's version.
    #[serde(skip_serializing)]
    pub version: Option<u64>,
    /// The report's title.
    pub name: Option<String>,
    /// Files, folders and glob patterns.
    pub inputs: Vec<PathBuf>,
    /// Resource models for GraphML files.
    pub resources: Vec<PathBuf>,
    /// Macros for C files, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Folders of C headers.
    pub include_dirs: Vec<PathBuf>,
    /// Built-in machines and machine files.
    pub machines: Vec<String>,
    /// Machine parameters, such as `units.mem`, and the values to try for each.
    pub vary: IndexMap<String, Vec<Scalar>>,
    /// The price of one of each varied parameter. Without any, a machine costs its number of units.
    pub cost: IndexMap<String, f64>,
    /// The schedulers.
    pub schedulers: Vec<SchedulerEntry>,
    /// Every scheduler is run once for each seed.
    pub seeds: Vec<u32>,
    /// Values of `--jam`.
    pub jam: Vec<Scalar>,
    /// Values of `--unroll`.
    pub unroll: Vec<Scalar>,
    /// Values of `--select`.
    pub select: Vec<Scalar>,
    /// Values of `--mispredict-rate`.
    pub mispredict_rates: Vec<f64>,
    /// Values of `--registers`.
    pub registers: Vec<Scalar>,
    /// As `--profile`.
    pub profile: Option<String>,
    /// As `--trip-count`.
    pub trip_count: Option<u32>,
    /// As `--max-code-size`.
    pub max_code_size: Option<u32>,
    /// As `--fp-contract`.
    pub fp_contract: bool,
    /// As `--reassociate`.
    pub reassociate: bool,
    /// As `--rational`.
    pub rational: bool,
    /// As `--max-stages`.
    pub max_stages: Option<u32>,
    /// As `--ii`.
    pub ii: Option<u32>,
    /// As `--max-ii`.
    pub max_ii: Option<u32>,
    /// As `--objective`.
    pub objective: Option<String>,
    /// As `--effort`.
    pub effort: Option<f64>,
    /// As `--time-limit`, in seconds.
    pub time_limit: Option<f64>,
    /// The file that it was read from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

/// A value that may be written as a number, a truth value or a word.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(untagged, expecting = "expected a number, a string, true or false")]
#[allow(missing_docs, reason = "the variants are TOML's types")]
pub enum Scalar {
    Integer(i64),
    Float(f64),
    Boolean(bool),
    Text(String),
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Boolean(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// One scheduler, or a grid of them.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged, expecting = "expected a string, a table of `name` and `command`, or a table of `name` and lists")]
pub enum SchedulerEntry {
    /// As `--scheduler` takes it.
    Spec(String),
    /// A program, which runs in the experiment file's folder.
    External(ExternalEntry),
    /// A built-in scheduler with every combination of some parameters.
    Grid {
        /// The scheduler.
        name: String,
        /// The values to try for each parameter.
        #[serde(flatten)]
        parameters: IndexMap<String, Vec<Scalar>>,
    },
}

/// A scheduler in another process.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ExternalEntry {
    /// The name that results carry.
    pub name: String,
    /// The command, split as a shell would split it.
    pub command: String,
}

impl Experiment {
    /// Reads an experiment file. Paths in it count from its folder.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::parse(&read_text(path)?, path)
    }

    /// Reads the text of the experiment file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, InputError> {
        let mut experiment: Self = parse_toml(text, path, "experiment")?;
        let folder = path.parent().unwrap_or(path);
        let Self { inputs, resources, include_dirs, machines, .. } = &mut experiment;
        for relative in inputs.iter_mut().chain(resources).chain(include_dirs) {
            *relative = join(folder, relative);
        }
        for file in machines.iter_mut().filter(|name| !Machine::is_built_in(name)) {
            *file = join(folder, file.as_ref()).display().to_string();
        }
        experiment.path = Some(path.into());
        Ok(experiment)
    }

    /// What the readers need to know.
    pub fn read_options(&self) -> ReadOptions {
        let c = c::Options { defines: self.defines.clone(), include_dirs: self.include_dirs.clone() };
        ReadOptions { resources: self.resources.clone(), c, profile: self.profile.clone() }
    }

    /// The input files, with patterns expanded and folders searched.
    pub fn files(&self) -> Vec<Result<PathBuf, InputError>> {
        let expand = |input: &PathBuf| {
            let pattern = input.to_str().filter(|_| !input.exists()).and_then(|pattern| glob::glob(pattern).ok());
            let matches: Vec<_> =
                pattern.into_iter().flatten().map(|found| found.unwrap_or_else(|e| e.path().into())).collect();
            if matches.is_empty() { vec![input.clone()] } else { matches }
        };
        find_files(&self.inputs.iter().flat_map(expand).collect::<Vec<_>>())
    }
}

/// Joins paths, cancelling each leading `..` against a folder that is not a link.
fn join(folder: &Path, relative: &Path) -> PathBuf {
    let mut joined = folder.to_owned();
    for part in relative.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if joined.file_name().is_some() && !joined.is_symlink() => drop(joined.pop()),
            part => joined.push(part),
        }
    }
    if joined.as_os_str().is_empty() { ".".into() } else { joined }
}
