//! `modsched slurm`.

use std::io::{self, Write};
use std::process;

use clap::{Args, Parser, value_parser};

use super::{Arguments, Stop, Verdict};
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

impl Command {
    pub fn run(mut self, schedulers: &Schedulers) -> Result<Verdict, Stop> {
        let words = ["modsched"].into_iter().chain(self.arguments.iter().map(String::as_str));
        let sweep = match Arguments::parse_from(words).command {
            super::Command::Sweep(sweep) if sweep.shard.is_none() => sweep,
            _ => return Err(Stop::Usage("`slurm` runs a `sweep` that has no --shard".into())),
        };
        // Opening it here finds mistakes before they are queued, and overwrites once, not in every task.
        sweep.open(schedulers)?;
        self.arguments.retain(|argument| argument != "--overwrite");
        let array = JobArray {
            tasks: self.tasks,
            arguments: &self.arguments,
            sbatch_options: &self.sbatch,
            folder: &sweep.folder(),
        };
        let script = array.write_scripts()?;
        if !self.submit {
            writeln!(io::stdout(), "Submit with: sh {}", script.display())?;
            return Ok(Verdict::Clean);
        }
        let status = process::Command::new("sh").arg(&script).args(self.wait.then_some("--wait")).status();
        if !status.map_err(|error| Stop::Failure(format!("cannot run sh: {error}")))?.success() {
            return Err(Stop::Failure(format!("sbatch or a job failed; any logs are beside {}", script.display())));
        }
        Ok(Verdict::Clean)
    }
}
