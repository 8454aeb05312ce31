//! Printing: results to standard output in input order, and complaints to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::AnsiColor;
use rayon::prelude::*;

use super::flags::Inputs;
use super::{Stop, Verdict};
use crate::driver::{self, ReadOptions, Subject, Unsolved};

/// Prints an error, in colour on a terminal.
pub fn complain(message: &dyn Display) {
    let style = AnsiColor::Red.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{style}error:{style:#} {message}");
}

/// What a command has to say about one loop.
#[derive(Default)]
pub struct Said {
    /// For standard output.
    pub text: String,
    /// For standard error.
    pub remark: Option<Remark>,
}

pub enum Remark {
    Note(String),
    /// Makes the exit status 1.
    Fault(String),
}

impl From<String> for Said {
    fn from(text: String) -> Self {
        Self { text, remark: None }
    }
}

impl Said {
    /// Says on standard error why a loop has no result.
    pub fn unsolved(subject: &Subject, why: &Unsolved) -> Self {
        let place = format!("{}: {}", subject.file.display(), subject.name);
        let remark = match why {
            Unsolved::Skipped(reason) => Remark::Note(format!("{place}: skipped: {reason}")),
            Unsolved::BadInput(error) => Remark::Fault(error.to_string()),
            Unsolved::Error(error) => Remark::Fault(format!("{place}: {error}")),
        };
        Self { text: String::new(), remark: Some(remark) }
    }

    /// Prints it. Gives [`Verdict::Faulty`] for a fault.
    pub fn print(&self) -> io::Result<Verdict> {
        io::stdout().write_all(self.text.as_bytes())?;
        match &self.remark {
            None => {}
            Some(Remark::Note(note)) => drop(writeln!(io::stderr(), "note: {note}")),
            Some(Remark::Fault(fault)) => {
                complain(fault);
                return Ok(Verdict::Faulty);
            }
        }
        Ok(Verdict::Clean)
    }
}

/// Works on every chosen loop in parallel, and prints in input order.
pub fn for_each_loop(
    inputs: &Inputs,
    options: &ReadOptions,
    work: impl Fn(&Subject) -> Said + Sync,
) -> Result<Verdict, Stop> {
    let files = driver::find_files(&inputs.paths);
    let (mut verdict, mut found) = (Verdict::Clean, false);
    let work = |unit: driver::Unit| -> Vec<Said> {
        unit.read().par_iter().filter(|subject| inputs.chooses(subject)).map(&work).collect()
    };
    driver::for_each_in_order(driver::units(&files, options), work, |all| {
        for said in all {
            found = true;
            if said.print()? == Verdict::Faulty {
                verdict = Verdict::Faulty;
            }
        }
        io::Result::Ok(())
    })?;
    inputs.check_found(found)?;
    Ok(verdict)
}
