//! Runs one shard of a sweep, or all of it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::journal::{Index, Journal, Key, Line, Span};
use super::view::{GraphView, ScheduleView};
use super::{Folder, Manifest, Shard, SweepError, collect, manifest};
use crate::driver::{self, Piece, ReadOptions, Row, Solved, Subject, catch_panic};
use crate::experiment::{Experiment, Grid, Point};
use crate::input::InputError;

/// What to do about results that are already in the folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Continue them if they are this sweep's, and refuse otherwise.
    Resume,
    /// Continue them even if the program has changed, but do the rows of these schedulers again.
    Redo(Vec<String>),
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

/// The steps of progress for a byte of input, which the jobs in it share.
const BYTE_STEPS: u64 = 1 << 16;

impl Sweep {
    /// Finds the inputs and claims the folder.
    pub(crate) fn open(
        experiment: &Experiment,
        grid: Grid,
        folder: Folder,
        existing: Existing,
    ) -> Result<Self, SweepError> {
        let files = experiment.files();
        // A mistyped path must not claim the folder, or empty it.
        if files.iter().all(Result::is_err) {
            let error = files.into_iter().find_map(Result::err);
            return Err(error.map_or(SweepError::Setting("the experiment has no `inputs`".into()), SweepError::from));
        }
        let (mut manifest, read) = (Manifest::new(experiment, &grid, &files), experiment.read_options());
        match existing {
            Existing::Resume => {}
            Existing::Overwrite => manifest::discard(&folder)?,
            Existing::Redo(names) => {
                let redone = solvers_named(&grid, &names)?;
                if folder.manifest().exists() {
                    let check = || check_readings(&folder, &files, &read);
                    manifest.amend(&folder, &grid.solvers, &redone, check)?;
                }
            }
        }
        manifest.claim(&folder, &grid.solvers)?;
        Ok(Self { grid, files, read, folder })
    }

    /// About how many steps of progress a run makes.
    pub fn steps(&self) -> u64 {
        let sizes = self.files.iter().flatten().filter_map(|file| Some(file.metadata().ok()?.len()));
        sizes.sum::<u64>().saturating_mul(BYTE_STEPS)
    }

    /// Does the shard's rows that are not yet in its journal, in the current thread pool, and gives the
    /// number that were. For the whole sweep it then writes `results.csv`.
    pub fn run(&self, shard: Shard, advance: &(dyn Fn(u64) + Sync)) -> Result<usize, SweepError> {
        let path = self.folder.journal(shard);
        let (journal, done) = Journal::open(path.clone())?;
        let run = Run { sweep: self, shard, journal, done, kept: AtomicUsize::new(0), advance };
        let pieces = (0..).zip(driver::pieces(&self.files, &self.read));
        pieces.par_bridge().try_for_each(|(number, piece)| run.piece(number, piece))?;
        let kept = run.kept.into_inner();
        if kept != run.done.entries.len() {
            return Err(changed(&self.folder, "an input"));
        }
        if !run.done.is_complete {
            run.journal.end()?;
        }
        if shard == Shard::WHOLE {
            collect::write_results(vec![(path, run.journal.index(run.done))], &self.folder)?;
        }
        Ok(kept)
    }
}

fn changed(folder: &Folder, what: &str) -> SweepError {
    SweepError::occupied(folder, format!("{what} has changed since its results were made"))
}

/// A hash of all that was read for one piece.
fn input_hash(subjects: &[Subject]) -> u64 {
    xxh3_64(&subjects.iter().flat_map(|subject| subject.input_hash.unwrap_or(0).to_le_bytes()).collect::<Vec<_>>())
}

/// Reads every input, to see that it gives what the folder's rows were made from. Only that shows a changed header.
fn check_readings(
    folder: &Folder,
    files: &[Result<PathBuf, InputError>],
    read: &ReadOptions,
) -> Result<(), SweepError> {
    let mut recorded = FxHashMap::default();
    for shard in folder.shards() {
        recorded
            .extend(Journal::open(folder.journal(shard))?.1.entries.iter().map(|entry| (entry.key.unit, entry.input)));
    }
    (0..).zip(driver::pieces(files, read)).try_for_each(|(unit, piece)| {
        let file = piece.file().clone();
        let now = piece.read(|subjects, _| input_hash(subjects));
        if recorded.get(&unit).is_none_or(|&then| then == now) {
            return Ok(());
        }
        Err(changed(folder, &format!("{}, a file that it needs, or the way that it is read", file.display())))
    })
}

/// The numbers of the solvers that some names mean.
fn solvers_named(grid: &Grid, names: &[String]) -> Result<Vec<u32>, SweepError> {
    if let Some(name) = names.iter().find(|name| !grid.solvers.iter().any(|solver| solver.is_named(name))) {
        return Err(SweepError::Setting(format!("the sweep has no scheduler `{name}` to redo")));
    }
    let named = (0..).zip(&grid.solvers).filter(|(_, solver)| names.iter().any(|name| solver.is_named(name)));
    Ok(named.map(|(number, _)| number).collect())
}

struct Run<'a> {
    sweep: &'a Sweep,
    shard: Shard,
    journal: Journal,
    done: Index,
    /// How many rows of `done` have been met.
    kept: AtomicUsize,
    advance: &'a (dyn Fn(u64) + Sync),
}

/// One loop under one setting: planned once, then given to each scheduler.
struct Job<'a> {
    subject: &'a Subject<'a>,
    key: Key,
    input: u64,
}

impl Run<'_> {
    fn piece(&self, number: u32, piece: Piece) -> Result<(), SweepError> {
        let steps = piece.bytes().saturating_mul(BYTE_STEPS);
        // A problem that is another shard's need not be parsed.
        if !piece.is_source() && self.own_settings(number, 0, false).next().is_none() {
            (self.advance)(steps);
            return Ok(());
        }
        piece.read(|subjects, _| self.subjects(number, subjects, steps))
    }

    fn own_settings(&self, piece: u32, subject: u32, is_source: bool) -> impl Iterator<Item = u32> {
        let settings = self.sweep.grid.points(is_source).len() as u32;
        (0..settings).filter(move |&setting| self.shard.owns(piece, subject, setting, settings))
    }

    fn subjects(&self, unit: u32, subjects: &[Subject], steps: u64) -> Result<(), SweepError> {
        let input = input_hash(subjects);
        let jobs = (0..).zip(subjects).flat_map(|(number, subject)| {
            let owned = self.own_settings(unit, number, subject.source().is_some());
            owned.map(move |setting| Job { subject, key: Key { unit, subject: number, setting, solver: 0 }, input })
        });
        let jobs: Vec<_> = jobs.collect();
        let each = steps / jobs.len().max(1) as u64;
        (self.advance)(steps - each * jobs.len() as u64);
        jobs.par_iter().try_for_each(|job| self.job(job).map(|()| (self.advance)(each)))
    }

    fn job(&self, &Job { subject, key, input }: &Job) -> Result<(), SweepError> {
        let (grid, mut pending) = (&self.sweep.grid, Vec::new());
        for (solver, number) in grid.solvers.iter().zip(0..) {
            let key = Key { solver: number, ..key };
            match self.done.find(key) {
                Some(entry) if entry.input == input => drop(self.kept.fetch_add(1, Ordering::Relaxed)),
                None if !self.done.is_complete => pending.push((key, solver)),
                _ => {
                    return Err(changed(
                        &self.sweep.folder,
                        &format!("{}, or a file that it needs,", subject.file.display()),
                    ));
                }
            }
        }
        if pending.is_empty() {
            return Ok(());
        }
        // A scheduler runs faster after one that has warmed the caches, so none may always come first.
        fastrand::Rng::with_seed(u64::from(key.unit) << 32 | u64::from(key.subject) << 20 | u64::from(key.setting))
            .shuffle(&mut pending);
        let Point { setting, price } = &grid.points(subject.source().is_some())[key.setting as usize];
        let (prepared, shared_graph) = (subject.prepare(setting), Mutex::new(None));
        pending.into_par_iter().try_for_each(|(key, solver)| {
            let (row, solved) = Row::solve(subject, setting, &prepared, solver);
            let row = Row { machine_cost: subject.source().map(|_| *price), ..row };
            // A row is worth keeping even if its picture cannot be made.
            let view = solved.as_ref().ok().and_then(|solved| {
                let save = || self.save_graph(subject, solved, &shared_graph);
                catch_panic(|| save().map(|graph| (graph, ScheduleView::new(solved)))).ok()
            });
            self.journal.append(&Line::Row { key, input, row, view: view.transpose()? }).map(drop)
        })
    }

    /// Saves a job's graph the first time that a row needs it. A graph with spills is one scheduler's own.
    fn save_graph(&self, subject: &Subject, solved: &Solved, shared: &Mutex<Option<Span>>) -> Result<Span, SweepError> {
        let save = || self.journal.append(&Line::<(), _>::Graph(GraphView::new(subject, solved)));
        if solved.source().is_some_and(|(plan, lowered)| plan.lowered.problem.edges != lowered.problem.edges) {
            return save();
        }
        let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
        let span = shared.map_or_else(save, Ok)?;
        Ok(*shared.insert(span))
    }
}
