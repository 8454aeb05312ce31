//! Schedulers by name, wherever they live.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::external::External;
use crate::modulo::{self, Options, SCHEDULERS, Scheduler};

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

    /// The solver that `spec` names. `seed` reaches the schedulers that take one.
    pub fn solver(&self, spec: &str, seed: Option<u64>, options: Options) -> Result<Solver, String> {
        let spec = spec.trim();
        if let Some(command) = spec.strip_prefix("exec:") {
            return Solver::external(spec, command, Path::new(""), seed, options);
        }
        let solver = |label, engine| Solver { label, seed, options, engine };
        if let Some((name, scheduler)) = self.added.iter().find(|(name, _)| name.eq_ignore_ascii_case(spec)) {
            return Ok(solver(name.clone(), Engine::Linked(Arc::clone(scheduler))));
        }
        let label = spec.to_ascii_lowercase();
        let name = label.split(':').next().unwrap_or_default();
        let takes_seed = SCHEDULERS.iter().any(|info| info.name == name && info.parameters.contains(&"seed"));
        let seeded = seed.filter(|_| takes_seed).map_or_else(|| label.clone(), |seed| format!("{label}:seed={seed}"));
        let scheduler = modulo::scheduler_named(&seeded).map_err(|error| error.to_string())?;
        Ok(solver(label, Engine::Linked(scheduler.into())))
    }
}

impl Solver {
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
