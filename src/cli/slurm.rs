//! `modsched slurm`.

use std::io::{self, Write};
use std::process;

use clap::{Args, Parser, value_parser};

use super::{CommandError, Ending, sweep};
use crate::driver::Schedulers;
use crate::sweep::{JobArray, Shard};

const EXAMPLES: &str = "\
Examples:
  modsched slurm --tasks 64 sweep reports/machines.toml --out machines
  modsched slurm --tasks 4 --submit --wait --sbatch=--time=30 sweep data/kernels --out results";

/// Write or submit a sweep as a Slurm job array, followed by its merge
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Command {
    /// The number of shards
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(Shard::MAX_COUNT)))]
    tasks: u32,
    /// The most tasks that may run at once
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_running: Option<u32>,
    /// Submit the jobs, besides writing their scripts
    #[arg(long)]
    submit: bool,
    /// Wait for the merge, and exit as it does
    #[arg(long, requires = "submit")]
    wait: bool,
    /// An option for sbatch; repeat for several
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// `sweep` and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "SWEEP")]
    arguments: Vec<String>,
}

/// What follows the word `sweep`.
#[derive(Parser)]
struct SweepArguments {
    #[command(flatten)]
    sweep: sweep::Command,
    /// Threads for each task [default: its processors]
    #[arg(long, short, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
}

impl Command {
    pub fn run(self, schedulers: &Schedulers) -> Result<Ending, CommandError> {
        let parsed = (self.arguments[0] == "sweep").then(|| SweepArguments::parse_from(&self.arguments).sweep);
        let sweep = parsed.filter(|sweep| sweep.shard.is_none());
        let sweep = sweep.ok_or(CommandError::Usage("`slurm` runs a `sweep` that has no --shard".into()))?;
        if self.sbatch.iter().any(|option| option.starts_with("--array") || option.starts_with("-a")) {
            return Err(CommandError::Usage("--tasks and --max-running set the array; --sbatch may not".into()));
        }
        // Opening it here finds mistakes before they are queued, and discards rows once, not in every task.
        sweep.open(schedulers)?;
        let array = JobArray {
            tasks: self.tasks,
            max_running: self.max_running,
            arguments: &for_resuming(&self.arguments[1..]),
            sbatch_options: &self.sbatch,
            folder: &sweep.folder(),
        };
        let script = array.write_scripts()?;
        if !self.submit {
            writeln!(
                io::stdout(),
                "Submit with: sh {}",
                shlex::try_quote(&script.to_string_lossy()).unwrap_or_default()
            )?;
            return Ok(Ending::Clean);
        }
        let status = process::Command::new("sh").arg(&script).args(self.wait.then_some("--wait")).status();
        if !status.map_err(|error| CommandError::Failure(format!("cannot run sh: {error}")))?.success() {
            return Err(CommandError::Failure(format!(
                "sbatch or a job failed; any logs are beside {}",
                script.display()
            )));
        }
        Ok(Ending::Clean)
    }
}

/// A sweep's arguments, without those that say what to do about earlier results.
fn for_resuming(arguments: &[String]) -> Vec<String> {
    let (mut words, mut kept) = (arguments.iter(), Vec::new());
    while let Some(word) = words.next() {
        match &**word {
            "--redo" => drop(words.next()),
            "--overwrite" | "--any-build" => {}
            _ if word.starts_with("--redo=") => {}
            _ => kept.push(word.clone()),
        }
    }
    kept
}
