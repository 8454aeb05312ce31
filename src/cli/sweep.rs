//! `modsched sweep`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::flags::Flags;
use super::{Stop, Verdict, results};
use crate::driver::Schedulers;
use crate::sweep::{Existing, Experiment, Folder, Shard, Sweep};

const EXAMPLES: &str = "\
--machine, --set, --registers, --scheduler, --seed, --jam, --unroll, --select and --mispredict-rate take
comma lists, and replace an experiment's own values. Run the same command again to resume.

Examples:
  modsched sweep data/kernels --out results --scheduler auto,ims,swing --machine vliw4,c674x
  modsched sweep data/kernels --out ports --set units.mem=1,2,3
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
    /// Run only part I of N, for `merge` to join
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    flags: Flags,
}

impl Command {
    pub fn run(self, schedulers: &Schedulers) -> Result<Verdict, Stop> {
        let kept = self.open(schedulers)?.run(self.shard.unwrap_or(Shard::WHOLE))?;
        if kept > 0 {
            let _ = writeln!(io::stderr(), "Resumed: {kept} rows were done already.");
        }
        match self.shard {
            None | Some(Shard::WHOLE) => results::draw(&self.folder().results(), &self.folder()),
            Some(shard) => {
                let _ = writeln!(io::stderr(), "Shard {shard} is done. `modsched merge` joins the shards.");
                Ok(Verdict::Clean)
            }
        }
    }

    pub fn folder(&self) -> Folder {
        Folder(self.out.clone())
    }

    pub fn open(&self, schedulers: &Schedulers) -> Result<Sweep, Stop> {
        let is_experiment = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
        // Rebuilding a path drops a trailing slash, which must not make this another experiment.
        let (files, inputs): (Vec<PathBuf>, _) =
            self.paths.iter().map(|path| path.components().collect()).partition(is_experiment);
        let mut experiment = match &files[..] {
            [] => Experiment::default(),
            [file] => Experiment::read(file)?,
            _ => return Err(Stop::Usage("a sweep takes one experiment file".into())),
        };
        if !inputs.is_empty() {
            experiment.inputs = inputs;
        }
        let existing = if self.overwrite { Existing::Overwrite } else { Existing::Resume };
        Ok(Sweep::open(&self.flags.apply(experiment), schedulers, self.folder(), existing)?)
    }
}
