//! Schedulers by name, wherever they live.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::external::External;
use crate::modulo::{self, Options, SCHEDULERS, Scheduler};

/// Starts the name of a scheduler in another process.
const COMMAND: &str = "exec:";

/// The schedulers that can be named: the built-in ones, `exec:COMMAND`, and any that a program adds.
#[derive(Clone, Default)]
pub struct Schedulers {
    added: Vec<(String, Arc<dyn Scheduler>)>,
}

/// A scheduler with its options.
pub struct Solver {
    /// The name that results carry.
    pub label: String,
    /// The seed that it was given.
    pub seed: Option<u64>,
    /// What is asked of it.
    pub options: Options,
    engine: Engine,
}

enum Engine {
    Linked(Arc<dyn Scheduler>),
    External(External),
}

impl Schedulers {
    /// Adds a scheduler under a name.
    pub fn with(mut self, name: &str, scheduler: impl Scheduler + 'static) -> Self {
        self.added.push((name.into(), Arc::new(scheduler)));
        self
    }

    /// Splits a list on commas, but for those in a command, which runs to the end of the list.
    pub(crate) fn split(list: &str) -> impl Iterator<Item = &str> {
        let before_command = list.split(',').take_while(|spec| !split_label(spec).1.starts_with(COMMAND)).count();
        list.splitn(before_command + 1, ',')
    }

    /// The solver that `spec` names, after any `LABEL=`. `seed` reaches the schedulers that take one.
    pub fn solver(&self, spec: &str, seed: Option<u64>, options: Options) -> Result<Solver, String> {
        let (label, spec) = split_label(spec);
        let solver = self.unlabelled(spec, seed, options)?;
        Ok(Solver { label: label.map_or(solver.label, String::from), ..solver })
    }

    fn unlabelled(&self, spec: &str, seed: Option<u64>, options: Options) -> Result<Solver, String> {
        if let Some(command) = spec.strip_prefix(COMMAND) {
            return Solver::external(spec, command, Path::new(""), seed, options);
        }
        let solver = |label, engine| Solver { label, seed, options, engine };
        if let Some((name, scheduler)) = self.added.iter().find(|(name, _)| name.eq_ignore_ascii_case(spec)) {
            return Ok(solver(name.clone(), Engine::Linked(Arc::clone(scheduler))));
        }
        let label = spec.to_ascii_lowercase();
        let name = label.split(':').next().unwrap_or_default();
        let Some(info) = SCHEDULERS.iter().find(|info| info.name == name.trim()) else {
            let names = SCHEDULERS.iter().map(|info| info.name).chain(self.added.iter().map(|(name, _)| &**name));
            return Err(format!("unknown scheduler `{spec}`; choose from {}, or {COMMAND}COMMAND", names.format(", ")));
        };
        let takes_seed = info.parameters.contains(&"seed") && !label.contains(":seed=");
        let seeded = seed.filter(|_| takes_seed).map_or_else(|| label.clone(), |seed| format!("{label}:seed={seed}"));
        let scheduler = modulo::scheduler_named(&seeded).map_err(|error| error.to_string())?;
        Ok(solver(label, Engine::Linked(scheduler.into())))
    }
}

/// Parts `mine=ims:budget=2` into its label and the rest.
fn split_label(spec: &str) -> (Option<&str>, &str) {
    match spec.split_once('=').map(|(label, rest)| (label.trim(), rest.trim())) {
        Some((label, rest)) if !label.is_empty() && !label.contains(':') => (Some(label), rest),
        _ => (None, spec.trim()),
    }
}

impl Solver {
    /// Whether `name` is its label, or the part of that before the parameters.
    pub fn is_named(&self, name: &str) -> bool {
        self.label.split(':').take(1).chain([&*self.label]).any(|own| own.eq_ignore_ascii_case(name))
    }

    /// Lends the scheduler to `work`. Also gives the time that an external one reported, or else its fault.
    pub(super) fn lend<T>(&self, work: impl FnOnce(&dyn Scheduler) -> T) -> Result<(T, Option<Duration>), String> {
        match &self.engine {
            Engine::Linked(scheduler) => Ok((work(&**scheduler), None)),
            Engine::External(external) => external.lend(work),
        }
    }

    /// The files that an external scheduler's command names, such as its script.
    pub fn files(&self) -> Vec<PathBuf> {
        match &self.engine {
            Engine::Linked(_) => Vec::new(),
            Engine::External(external) => external.files(),
        }
    }

    /// A solver that runs `command` in `folder`.
    pub fn external(
        label: &str,
        command: &str,
        folder: &Path,
        seed: Option<u64>,
        options: Options,
    ) -> Result<Self, String> {
        Ok(Self { label: label.into(), seed, options, engine: Engine::External(External::new(command, folder, seed)?) })
    }
}
