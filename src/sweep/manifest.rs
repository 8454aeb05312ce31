//! What a sweep's results came from. Rows are added to a folder only while all of it is unchanged.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::folder::{draft, write_whole};
use super::journal::{self, Journal};
use super::{Folder, Shard, SweepError};
use crate::driver::{InputFormat, Solver, spell_hash};
use crate::experiment::{Experiment, Grid};
use crate::frontend::graphml;
use crate::input::{InputError, parse_toml, read_text};

/// A way in which a folder's results are not those of this run.
#[derive(thiserror::Error, Debug)]
pub(super) enum Difference {
    #[error("it holds the results of an experiment with another `{0}`")]
    Setting(String),
    #[error("{0} has changed since its results were made")]
    Input(String),
    #[error("its results come from another build of modsched {0}")]
    Build(String),
}

/// The version, the settings and a hash of each input.
#[derive(Debug, Deserialize, Serialize)]
pub struct Manifest {
    version: Option<u64>,
    /// The version of modsched.
    pub modsched: String,
    /// A hash of the program, which may hold a scheduler that is being worked on.
    build: String,
    /// The other builds from which rows were kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier_builds: Vec<String>,
    /// The experiment, with the command line's flags applied.
    pub settings: toml::Table,
    /// A hash of each input file, machine and external scheduler.
    inputs: BTreeMap<String, String>,
}

impl Manifest {
    pub(super) fn new(experiment: &Experiment, grid: &Grid, files: &[Result<PathBuf, InputError>]) -> Self {
        let files = files.iter().flatten();
        let graphs = files.clone().filter(|file| InputFormat::of(file) == Ok(InputFormat::GraphMl));
        let models =
            graphs.flat_map(|graph| graphml::pairs(graph, &experiment.resources)).flatten().map(|pair| pair.model);
        let programs = grid.solvers.iter().flat_map(|solver| solver.files());
        let files = files
            .cloned()
            .chain(models)
            .chain(programs)
            .unique()
            .map(|file| (file.display().to_string(), hash_file(&file)));
        let machines = grid.machines().map(|machine| {
            (format!("machine {}", machine.name), spell_hash(xxh3_64(format!("{machine:?}").as_bytes())))
        });
        Self {
            version: Some(1),
            modsched: env!("CARGO_PKG_VERSION").into(),
            build: hash_file(&std::env::current_exe().unwrap_or_default()),
            earlier_builds: Vec::new(),
            settings: toml::Table::try_from(experiment).unwrap_or_default(),
            inputs: files.chain(machines).collect(),
        }
    }

    /// The manifest of a sweep's folder.
    pub fn read(folder: &Folder) -> Result<Self, InputError> {
        let path = folder.manifest();
        parse_toml(&read_text(&path)?, &path, "sweep results")
    }

    /// The settings that were given, as TOML.
    pub fn given_settings(&self) -> String {
        let mut given = self.settings.clone();
        given.retain(|_, value| !["[]", "{}", "false"].contains(&&*value.to_string()));
        given.to_string()
    }

    /// The first way in which `old` differs.
    pub(super) fn difference(&self, old: &Self) -> Option<Difference> {
        let mut settings = self.settings.keys().chain(old.settings.keys());
        if let Some(key) = settings.find(|&key| self.settings.get(key) != old.settings.get(key)) {
            return Some(Difference::Setting(key.clone()));
        }
        let mut inputs = self.inputs.keys().chain(old.inputs.keys());
        if let Some(input) = inputs.find(|&input| self.inputs.get(input) != old.inputs.get(input)) {
            return Some(Difference::Input(input.clone()));
        }
        (self.build != old.build).then(|| Difference::Build(old.modsched.clone()))
    }

    /// Makes the folder this sweep's, unless it holds other results. Shards may do so at the same moment.
    pub(super) fn claim(&self, folder: &Folder, solvers: &[Solver]) -> Result<(), SweepError> {
        let (path, outputs) = (folder.manifest(), folder.outputs());
        let occupied = |why| SweepError::occupied(folder, why);
        if !path.exists() {
            if let Some(foreign) = outputs.first() {
                return Err(occupied(format!(
                    "it holds results that are not this sweep's, such as {}",
                    foreign.display()
                )));
            }
            self.create(&path).map_err(SweepError::writing(&path))?;
        }
        let old = Self::read(folder).map_err(|error| occupied(format!("the results here cannot be read ({error})")))?;
        self.difference(&old).map_or(Ok(()), |difference| Err(difference.refusal(folder, solvers)))
    }

    /// Takes over a folder whose program, or the scripts of the `redone` solvers, may have changed. Their rows are
    /// dropped, and all others kept. Nothing changes unless `last_check` passes too.
    pub(super) fn amend(
        &mut self,
        folder: &Folder,
        solvers: &[Solver],
        redone: &[u32],
        last_check: impl FnOnce() -> Result<(), SweepError>,
    ) -> Result<(), SweepError> {
        let mut old = Self::read(folder)?;
        let (dropped, kept): (Vec<_>, Vec<_>) = (0..).zip(solvers).partition(|(number, _)| redone.contains(number));
        let needed: Vec<_> = kept.iter().flat_map(|(_, solver)| solver.files()).collect();
        for script in dropped.iter().flat_map(|(_, solver)| solver.files()).filter(|script| !needed.contains(script)) {
            let name = script.display().to_string();
            old.inputs.extend(self.inputs.get(&name).map(|hash| (name.clone(), hash.clone())));
        }
        self.earlier_builds = std::mem::take(&mut old.earlier_builds);
        if old.build != self.build && !is_split(folder) {
            self.earlier_builds.push(std::mem::replace(&mut old.build, self.build.clone()));
        }
        if let Some(difference) = self.difference(&old) {
            return Err(difference.refusal(folder, solvers));
        }
        last_check()?;
        for shard in folder.shards().into_iter().filter(|_| !redone.is_empty()) {
            Journal::open(folder.journal(shard))?.0.forget(redone)?;
        }
        write_whole(&folder.manifest(), |file| self.write(file))
    }

    /// Writes the manifest whole, unless there is one.
    fn create(&self, path: &Path) -> io::Result<()> {
        match draft(path, |file| self.write(file))?.persist_noclobber(path) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        }
    }

    fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        file.write_all(toml::to_string(self).map_err(io::Error::other)?.as_bytes())
    }
}

impl Difference {
    fn refusal(self, folder: &Folder, solvers: &[Solver]) -> SweepError {
        let remedy = match &self {
            Self::Build(_) if !solvers.is_empty() && !is_split(folder) => {
                "pass --any-build to keep them, or --redo SCHEDULER to keep all but that one's, or ".into()
            }
            Self::Input(input) => {
                let users = solvers.iter().filter(|solver| solver.files().contains(&input.into()));
                let labels = users.map(|solver| shlex::try_quote(&solver.label).unwrap_or_default()).unique();
                match labels.map(|label| format!("--redo {label} ")).join("") {
                    flags if flags.is_empty() => flags,
                    flags => format!("pass {flags}to keep the other rows, or "),
                }
            }
            _ => String::new(),
        };
        SweepError::Occupied { folder: folder.0.clone(), why: self.to_string(), remedy }
    }
}

/// Whether a folder holds shards. Those must come from one build, since another may divide the rows otherwise.
fn is_split(folder: &Folder) -> bool {
    folder.shards().iter().any(|&shard| shard != Shard::WHOLE)
}

/// Removes a sweep's files from a folder, and no others.
pub(super) fn discard(folder: &Folder) -> Result<(), SweepError> {
    for path in folder.shards().into_iter().map(|shard| folder.journal(shard)) {
        File::open(&path).map_or(Ok(()), |file| journal::lock(&file, &path))?;
    }
    folder.outputs().iter().try_for_each(|path| fs::remove_file(path).map_err(SweepError::writing(path)))
}

fn hash_file(path: &Path) -> String {
    let mut hasher = Xxh3::new();
    // Reading a pipe would leave nothing for the sweep.
    let copied =
        path.is_file().then(|| io::copy(&mut io::BufReader::with_capacity(1 << 16, File::open(path)?), &mut hasher));
    if matches!(copied, Some(Ok(_))) { spell_hash(hasher.digest()) } else { "unreadable".into() }
}
