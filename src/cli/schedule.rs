//! `modsched schedule`.

use std::io::{self, Write};

use clap::{Args, ValueEnum};

use super::flags::{Flags, Inputs, Setup};
use super::output::{Printout, for_each_loop};
use super::{CommandError, Ending, text};
use crate::driver::{Row, Schedulers, Unsolved};

const EXAMPLES: &str = "\
Examples:
  modsched schedule data/kernels/fir.c --machine c674x
  modsched schedule data/kernels --scheduler ims:budget=3 --format csv > ims.csv
  modsched schedule data/kernels/fir.c --registers 16 --objective length";

/// Schedule every loop in the files or folders
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Command {
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    /// The bounds, each II tried, and the kernel
    #[default]
    Text,
    /// One object a line
    Json,
    /// One row for each loop
    Csv,
}

impl Command {
    pub fn run(self, schedulers: &Schedulers) -> Result<Ending, CommandError> {
        let Setup { setting, solver, read } = self.flags.setup(schedulers)?;
        if self.format == Format::Csv {
            writeln!(io::stdout(), "{}", Row::COLUMNS.join(","))?;
        }
        for_each_loop(&self.inputs, &read, |subject| {
            let prepared = subject.prepare(&setting);
            let (row, solved) = Row::solve(subject, &setting, &prepared, &solver);
            let text = match self.format {
                Format::Text => text::result(&row, solved.as_ref().ok()),
                Format::Json => row.to_json(solved.as_ref().ok()) + "\n",
                Format::Csv => row.to_csv(),
            };
            match solved {
                Ok(_) | Err(Unsolved::Skipped(_)) => text.into(),
                Err(why) => Printout { text, ..Printout::unsolved(subject, &why) },
            }
        })
    }
}
