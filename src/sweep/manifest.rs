//! What a sweep's results came from. Rows are added to a folder only while all of it is unchanged.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::grid::Grid;
use super::{Experiment, Folder, SweepError, journal};
use crate::driver::{Format, spell_hash};
use crate::frontend::graphml;
use crate::input::{InputError, read_text};

/// The version, the settings and a hash of each input.
#[derive(Debug, Deserialize, Serialize)]
pub struct Manifest {
    version: Option<u64>,
    /// The version of modsched.
    pub modsched: String,
    /// A hash of the program, which may hold a scheduler that is being worked on.
    build: String,
    /// The experiment, with the command line's flags applied.
    pub settings: toml::Table,
    /// A hash of each input file, machine and external scheduler.
    inputs: BTreeMap<String, String>,
}

impl Manifest {
    pub(super) fn new(experiment: &Experiment, grid: &Grid, files: &[Result<PathBuf, InputError>]) -> Self {
        let files = files.iter().flatten();
        let graphs = files.clone().filter(|file| Format::of(file) == Ok(Format::GraphMl));
        let models =
            graphs.flat_map(|graph| graphml::pairs(graph, &experiment.resources)).flatten().map(|pair| pair.model);
        let programs = grid.solvers.iter().flat_map(|solver| solver.files());
        let files =
            files.cloned().chain(models).chain(programs).map(|file| (file.display().to_string(), hash_file(&file)));
        let machines = grid.machines.iter().map(|(target, _)| {
            let machine = &target.machine;
            (format!("machine {}", machine.name), spell_hash(xxh3_64(format!("{machine:?}").as_bytes())))
        });
        Self {
            version: Some(1),
            modsched: env!("CARGO_PKG_VERSION").into(),
            build: hash_file(&std::env::current_exe().unwrap_or_default()),
            settings: toml::Table::try_from(experiment).unwrap_or_default(),
            inputs: files.chain(machines).collect(),
        }
    }

    /// The manifest of a sweep's folder.
    pub fn read(folder: &Folder) -> Result<Self, InputError> {
        let path = folder.manifest();
        super::experiment::parse_toml(&read_text(&path)?, &path, "sweep results")
    }

    /// The settings that were given, as TOML.
    pub fn given_settings(&self) -> String {
        let mut given = self.settings.clone();
        given.retain(|_, value| !["[]", "{}", "false"].contains(&&*value.to_string()));
        given.to_string()
    }

    /// The first way in which `old` differs.
    pub(super) fn difference(&self, old: &Self) -> Option<String> {
        let mut settings = self.settings.keys().chain(old.settings.keys());
        if let Some(key) = settings.find(|&key| self.settings.get(key) != old.settings.get(key)) {
            return Some(format!("it holds the results of an experiment with another `{key}`"));
        }
        let mut inputs = self.inputs.keys().chain(old.inputs.keys());
        if let Some(input) = inputs.find(|&input| self.inputs.get(input) != old.inputs.get(input)) {
            return Some(format!("{input} has changed since its results were made"));
        }
        (self.build != old.build).then(|| format!("its results come from another build of modsched {}", old.modsched))
    }

    /// Makes the folder this sweep's, unless it holds other results. Shards may do so at the same moment.
    pub(super) fn claim(&self, folder: &Folder) -> Result<(), SweepError> {
        let (path, outputs) = (folder.manifest(), folder.outputs());
        let occupied = |why| Err(SweepError::Occupied { folder: folder.0.clone(), why });
        if !path.exists() {
            if let Some(foreign) = outputs.first() {
                return occupied(format!("it holds results that are not this sweep's, such as {}", foreign.display()));
            }
            self.create(folder).map_err(SweepError::writing(&path))?;
        }
        match Self::read(folder) {
            Ok(old) => self.difference(&old).map_or(Ok(()), occupied),
            Err(error) => occupied(format!("the results here cannot be read ({error})")),
        }
    }

    /// Writes the manifest whole, unless there is one.
    fn create(&self, folder: &Folder) -> io::Result<()> {
        fs::create_dir_all(&folder.0)?;
        let mut file = tempfile::Builder::new().make_in(&folder.0, |path| File::create_new(path))?;
        file.write_all(toml::to_string(self).map_err(io::Error::other)?.as_bytes())?;
        match file.persist_noclobber(folder.manifest()) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        }
    }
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
