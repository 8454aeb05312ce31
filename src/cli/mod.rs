//! The command line: parses arguments, calls the layers below, and prints.

mod emit;
mod explain;
mod flags;
mod generate;
mod machine;
mod output;
mod results;
mod schedule;
mod slurm;
mod sweep;
mod text;
mod unpack;
mod verify;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::driver::{Schedulers, thread_pool};
use crate::experiment::BadSetting;
use crate::input::InputError;
use crate::sweep::SweepError;

const EXAMPLES: &str = "\
Examples:
  modsched unpack .                                     get the bundled kernels
  modsched schedule data/kernels/fir.c --machine c674x  schedule each innermost loop
  modsched emit data/kernels/fir.c --as c > fast.c      write the pipelined loops as C
  modsched sweep data/kernels --out results             write a CSV, plots and a page

Exit status: 0 if all input was read, 1 if some was bad or a check failed, 2 for bad usage.";

/// A software-pipelining modulo scheduler and research workbench.
#[derive(Parser)]
#[command(name = "modsched", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    Schedule(schedule::Command),
    Explain(explain::Command),
    Emit(emit::Command),
    Verify(verify::Command),
    Sweep(sweep::Command),
    Report(results::Report),
    Compare(results::Compare),
    Merge(results::Merge),
    Slurm(slurm::Command),
    Generate(generate::Command),
    Machine(machine::Command),
    Unpack(unpack::Command),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(modsched completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// How a command that ran to its end went.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Clean,
    /// Some input was bad or a check failed, and the user has been told.
    Faulty,
}

/// Why a command stopped early.
#[derive(Debug, thiserror::Error)]
enum CommandError {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Failure(String),
}

impl From<BadSetting> for CommandError {
    fn from(error: BadSetting) -> Self {
        match error {
            BadSetting::Flag(message) => Self::Usage(message),
            BadSetting::File(error) => Self::Input(error),
        }
    }
}

impl From<SweepError> for CommandError {
    fn from(error: SweepError) -> Self {
        match error {
            SweepError::Setting(message) => Self::Usage(message),
            other => Self::Failure(other.to_string()),
        }
    }
}

/// Runs the `modsched` command on the process's arguments.
pub fn main() -> ExitCode {
    main_with(&Schedulers::default())
}

/// As [`main`], for a program that adds schedulers of its own.
pub fn main_with(schedulers: &Schedulers) -> ExitCode {
    let Arguments { command, jobs } = Arguments::parse();
    // Starting a thread for each of many cores would take longer than a small problem does.
    let is_one_task = matches!(&command, Command::Schedule(schedule) if schedule.inputs.is_one_small_problem());
    let jobs = if is_one_task { Some(NonZeroUsize::MIN) } else { jobs };
    let pool = thread_pool(jobs).map_err(|error| CommandError::Usage(format!("cannot start the threads: {error}")));
    match pool.and_then(|pool| pool.install(|| command.run(schedulers))) {
        Ok(Ending::Clean) => ExitCode::SUCCESS,
        Ok(Ending::Faulty) => ExitCode::FAILURE,
        Err(CommandError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(&error);
            ExitCode::from(if matches!(error, CommandError::Usage(_)) { 2 } else { 1 })
        }
    }
}

impl Command {
    fn run(self, schedulers: &Schedulers) -> Result<Ending, CommandError> {
        match self {
            Self::Schedule(command) => command.run(schedulers),
            Self::Explain(command) => command.run(schedulers),
            Self::Emit(command) => command.run(schedulers),
            Self::Verify(command) => command.run(schedulers),
            Self::Sweep(command) => command.run(schedulers),
            Self::Report(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Merge(command) => command.run(),
            Self::Slurm(command) => command.run(schedulers),
            Self::Generate(command) => command.run(),
            Self::Machine(command) => command.run(),
            Self::Unpack(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "modsched", &mut script);
                io::stdout().write_all(&script)?;
                Ok(Ending::Clean)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_of_every_command_has_an_example() {
        let mut commands = vec![Arguments::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains("Example") && help.contains("modsched "), "{}", command.get_name());
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
