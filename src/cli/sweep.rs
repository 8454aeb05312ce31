//! `modsched sweep`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::flags::Flags;
use super::{CommandError, Ending, results};
use crate::driver::Schedulers;
use crate::experiment::{Experiment, Grid};
use crate::report;
use crate::sweep::{Existing, Folder, Shard, Sweep, SweepError};

const EXAMPLES: &str = "\
--machine, --set, --registers, --scheduler, --seed, --jam, --unroll, --select and --mispredict-rate take
comma lists, and replace an experiment's own values. Run the same command again to resume.

Examples:
  modsched sweep data/kernels --out results --scheduler auto,ims,swing --machine vliw4,c674x
  modsched sweep data/kernels --out ports --set units.mem=1,2,3
  modsched sweep examples/dot.json --out race -s 'auto,mine=exec:python3 examples/list_scheduler.py' --redo mine
  modsched sweep reports/heuristics.toml --out heuristics";

/// Run every loop on every machine with every scheduler; write a CSV, plots and a page
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Command {
    /// Files or folders of loops, and at most one experiment (.toml), whose inputs they replace
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder for the results
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Discard the results that are in the folder
    #[arg(long, conflicts_with = "shard")]
    overwrite: bool,
    /// Do this scheduler's rows again and keep the others, though its script or the program has changed
    #[arg(long, value_name = "SCHEDULER", conflicts_with_all = ["shard", "overwrite"])]
    redo: Vec<String>,
    /// Keep the rows that another build of the program made
    #[arg(long, conflicts_with_all = ["shard", "overwrite"])]
    any_build: bool,
    /// Run only part I of N, for `merge` to join
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    flags: Flags,
}

impl Command {
    pub fn run(self, schedulers: &Schedulers) -> Result<Ending, CommandError> {
        let sweep = self.open(schedulers)?;
        let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left").expect("the template is valid");
        let bar = ProgressBar::new(sweep.steps()).with_style(style);
        let ran = sweep.run(self.shard.unwrap_or(Shard::WHOLE), &|steps| bar.inc(steps));
        bar.finish_and_clear();
        let kept = ran.map_err(|error| match error {
            SweepError::Write { .. } => {
                CommandError::Failure(format!("{error}; finished rows are kept, and the same command resumes"))
            }
            _ => error.into(),
        })?;
        if kept > 0 {
            let _ = writeln!(io::stderr(), "Resumed: {kept} rows were done already.");
        }
        match self.shard {
            None | Some(Shard::WHOLE) => results::draw(&self.folder().results(), &self.folder()),
            Some(shard) => {
                let _ = writeln!(io::stderr(), "Shard {shard} is done. `modsched merge` joins the shards.");
                Ok(Ending::Clean)
            }
        }
    }

    pub fn folder(&self) -> Folder {
        Folder(self.out.clone())
    }

    pub fn open(&self, schedulers: &Schedulers) -> Result<Sweep, CommandError> {
        let is_experiment = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
        // Rebuilding a path drops a trailing slash, which must not make this another experiment.
        let (files, inputs): (Vec<PathBuf>, _) =
            self.paths.iter().map(|path| path.components().collect()).partition(is_experiment);
        let mut experiment = match &files[..] {
            [] => Experiment::default(),
            [file] => Experiment::read(file)?,
            _ => return Err(CommandError::Usage("a sweep takes one experiment file".into())),
        };
        if !inputs.is_empty() {
            experiment.inputs = inputs;
        }
        let experiment = self.flags.apply(experiment);
        let grid = Grid::new(&experiment, schedulers)?;
        let existing = match (self.overwrite, self.any_build || !self.redo.is_empty()) {
            (true, _) => Existing::Overwrite,
            (false, true) => Existing::Redo(self.redo.clone()),
            (false, false) => Existing::Resume,
        };
        if !self.overwrite {
            report::check_folder(&self.folder())?;
        }
        Ok(Sweep::open(&experiment, grid, self.folder(), existing)?)
    }
}
