//! Runs one shard of a sweep, or all of it.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::grid::Grid;
use super::journal::{Index, Journal, Key, Line, Span};
use super::view::{GraphView, ScheduleView};
use super::{Experiment, Folder, Manifest, Shard, SweepError, collect, manifest};
use crate::driver::{self, ReadOptions, Row, Schedulers, Solved, Subject};
use crate::input::InputError;

/// What to do about results that are already in the folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Continue them if they are this sweep's, and refuse otherwise.
    Resume,
    /// Discard them.
    Overwrite,
}

/// An experiment whose settings are understood, and whose output folder is its own.
pub struct Sweep {
    grid: Grid,
    files: Vec<Result<PathBuf, InputError>>,
    read: ReadOptions,
    folder: Folder,
}

/// The progress bar's steps for one unit, whose rows are not known until it is read.
const UNIT_STEPS: u64 = 1 << 24;

impl Sweep {
    /// Checks the settings, finds the inputs and claims the folder.
    pub fn open(
        experiment: &Experiment,
        schedulers: &Schedulers,
        folder: Folder,
        existing: Existing,
    ) -> Result<Self, SweepError> {
        let grid = Grid::new(experiment, schedulers)?;
        let files = experiment.files();
        // A mistyped path must not claim the folder, or empty it.
        if files.iter().all(Result::is_err) {
            let error = files.into_iter().find_map(Result::err);
            return Err(error.map_or(SweepError::Setting("the experiment has no `inputs`".into()), SweepError::from));
        }
        if existing == Existing::Overwrite {
            manifest::discard(&folder)?;
        }
        Manifest::new(experiment, &grid, &files).claim(&folder)?;
        Ok(Self { grid, files, read: experiment.read_options(), folder })
    }

    /// Does the shard's rows that are not yet in its journal, in the current thread pool, and gives the
    /// number that were. For the whole sweep it then writes `results.csv`.
    pub fn run(&self, shard: Shard) -> Result<usize, SweepError> {
        let path = self.folder.journal(shard);
        let (journal, done) = Journal::open(path.clone())?;
        let run = Run { sweep: self, shard, journal, done, kept: AtomicUsize::new(0), bar: self.progress_bar() };
        let units = (0..).zip(driver::units(&self.files, &self.read));
        let outcome =
            units.par_bridge().try_for_each(|(number, unit)| unit.read(|subjects, _| run.unit(number, subjects)));
        run.bar.finish_and_clear();
        outcome?;
        let kept = run.kept.into_inner();
        if kept != run.done.entries.len() {
            return Err(self.changed("an input"));
        }
        if !run.done.is_complete {
            run.journal.end()?;
        }
        if shard == Shard::WHOLE {
            collect::write_results(vec![(path, run.journal.index(run.done))], &self.folder)?;
        }
        Ok(kept)
    }

    fn progress_bar(&self) -> ProgressBar {
        let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left").expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style);
        if !bar.is_hidden() {
            bar.set_length(driver::units(&self.files, &self.read).count() as u64 * UNIT_STEPS);
        }
        bar
    }

    fn changed(&self, what: &str) -> SweepError {
        SweepError::Occupied {
            folder: self.folder.0.clone(),
            why: format!("{what} has changed since its results were made"),
        }
    }
}

struct Run<'a> {
    sweep: &'a Sweep,
    shard: Shard,
    journal: Journal,
    done: Index,
    /// How many rows of `done` have been met.
    kept: AtomicUsize,
    bar: ProgressBar,
}

/// One loop under one setting: planned once, then given to each scheduler.
struct Job<'a> {
    subject: &'a Subject<'a>,
    key: Key,
    input: u64,
}

impl Run<'_> {
    fn unit(&self, unit: u32, subjects: &[Subject]) -> Result<(), SweepError> {
        let hashes: Vec<u8> =
            subjects.iter().flat_map(|subject| subject.input_hash.unwrap_or(0).to_le_bytes()).collect();
        let input = xxh3_64(&hashes);
        let jobs = (0..).zip(subjects).flat_map(|(number, subject)| {
            let settings = 0..self.sweep.grid.settings(subject).len() as u32;
            let owned = settings.filter(move |&setting| self.shard.owns(unit, number, setting));
            owned.map(move |setting| Job { subject, key: Key { unit, subject: number, setting, solver: 0 }, input })
        });
        let jobs: Vec<_> = jobs.collect();
        let steps = UNIT_STEPS / jobs.len().max(1) as u64;
        self.bar.inc(UNIT_STEPS - steps * jobs.len() as u64);
        jobs.par_iter().try_for_each(|job| self.job(job).map(|()| self.bar.inc(steps)))
    }

    fn job(&self, &Job { subject, key, input }: &Job) -> Result<(), SweepError> {
        let (grid, mut pending) = (&self.sweep.grid, Vec::new());
        for (solver, number) in grid.solvers.iter().zip(0..) {
            let key = Key { solver: number, ..key };
            match self.done.find(key) {
                Some(entry) if entry.input == input => drop(self.kept.fetch_add(1, Ordering::Relaxed)),
                None if !self.done.is_complete => pending.push((key, solver)),
                _ => return Err(self.sweep.changed(&format!("{}, or a file that it needs,", subject.file.display()))),
            }
        }
        if pending.is_empty() {
            return Ok(());
        }
        // A scheduler runs faster after one that has warmed the caches, so none may always come first.
        fastrand::Rng::with_seed(u64::from(key.unit) << 32 | u64::from(key.subject) << 20 | u64::from(key.setting))
            .shuffle(&mut pending);
        let (setting, price) = &grid.settings(subject)[key.setting as usize];
        let (prepared, shared_graph) = (subject.prepare(setting), Mutex::new(None));
        pending.into_par_iter().try_for_each(|(key, solver)| {
            let (row, solved) = Row::solve(subject, setting, &prepared, solver);
            let view = match &solved {
                Ok(solved) => Some((self.save_graph(subject, solved, &shared_graph)?, ScheduleView::new(solved))),
                Err(_) => None,
            };
            self.journal
                .append(&Line::Row {
                    key,
                    input,
                    row: Row { machine_cost: subject.source().map(|_| *price), ..row },
                    view,
                })
                .map(drop)
        })
    }

    /// Saves a job's graph the first time that a row needs it. A graph with spills is one scheduler's own.
    fn save_graph(&self, subject: &Subject, solved: &Solved, shared: &Mutex<Option<Span>>) -> Result<Span, SweepError> {
        let save = || self.journal.append(&Line::<(), _>::Graph(GraphView::new(subject, solved)));
        if solved.source().is_some_and(|(plan, lowered)| plan.lowered.problem.edges != lowered.problem.edges) {
            return save();
        }
        let mut shared = shared.lock().expect("nothing panics under this lock");
        let span = shared.map_or_else(save, Ok)?;
        Ok(*shared.insert(span))
    }
}
