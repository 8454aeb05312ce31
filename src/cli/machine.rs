//! `modsched machine`.

use std::io::{self, Write};

use clap::{Args, Subcommand};

use super::{CommandError, Ending};
use crate::input::InputError;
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
    #[command(after_help = "Example:\n  modsched machine list")]
    List,
    /// Show a machine's units, reservation tables and bad IIs
    #[command(after_help = "Examples:\n  modsched machine show c674x\n  modsched machine show vliw4 --set units.mem=3")]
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
    pub fn run(self) -> Result<Ending, CommandError> {
        let text = match self.action {
            Action::List => Machine::built_in_names().map(summary).collect::<Result<_, _>>()?,
            Action::Show { machine, set } => Machine::load_with(&machine, &set)?.to_string(),
        };
        io::stdout().write_all(text.as_bytes())?;
        Ok(Ending::Clean)
    }
}

fn summary(name: &str) -> Result<String, InputError> {
    let machine = Machine::load(name)?;
    Ok(format!("{name:<11} {}-issue  {}\n", machine.issue_width, machine.description))
}
