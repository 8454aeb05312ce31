//! `modsched machine`.

use std::io::{self, Write};

use clap::{Args, Subcommand};

use super::{Stop, Verdict};
use crate::resources::{Machine, Override};

/// List the built-in machines, or show one
#[derive(Args)]
#[command(after_help = "Examples:\n  modsched machine list\n  modsched machine show skewed")]
pub struct Command {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List the built-in machines
    List,
    /// Show a machine's units, reservation tables and bad IIs
    Show {
        /// A built-in machine or a file
        #[arg(value_name = "NAME|FILE")]
        machine: String,
        /// Change a parameter, as in units.mem=3
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<Override>,
    },
}

impl Command {
    pub fn run(self) -> Result<Verdict, Stop> {
        let text = match self.action {
            Action::List => Machine::list_text()?,
            Action::Show { machine, set } => Machine::load_with(&machine, &set)?.to_string(),
        };
        io::stdout().write_all(text.as_bytes())?;
        Ok(Verdict::Clean)
    }
}
