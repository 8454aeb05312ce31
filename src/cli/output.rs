//! Printing: results to standard output in input order, and complaints to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anstyle::AnsiColor;
use rayon::prelude::*;

use super::flags::Inputs;
use super::{CommandError, Ending};
use crate::driver::{self, ReadOptions, SourceFile, Subject, Unsolved, catch_panic};

/// Prints an error, in colour on a terminal.
pub fn complain(message: &dyn Display) {
    let style = AnsiColor::Red.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{style}error:{style:#} {message}");
}

/// What a command has to say about one loop.
#[derive(Default)]
pub struct Printout {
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

impl From<String> for Printout {
    fn from(text: String) -> Self {
        Self { text, remark: None }
    }
}

impl Printout {
    /// Says on standard error why a loop has no result.
    pub fn unsolved(subject: &Subject, why: &Unsolved) -> Self {
        let place = format!("{}: {}", subject.file.display(), subject.name);
        let remark = match why {
            Unsolved::Skipped(reason) => Remark::Note(format!("note: {place}: skipped: {reason}")),
            Unsolved::BadInput(error) => Remark::Fault(error.to_string()),
            Unsolved::Error(error) => Remark::Fault(format!("{place}: {error}")),
        };
        Self::remark(remark)
    }

    pub fn remark(remark: Remark) -> Self {
        Self { text: String::new(), remark: Some(remark) }
    }

    /// Prints it. Gives [`Ending::Faulty`] for a fault.
    pub fn print(&self) -> io::Result<Ending> {
        io::stdout().write_all(self.text.as_bytes())?;
        match &self.remark {
            None => {}
            Some(Remark::Note(note)) => drop(writeln!(io::stderr(), "{note}")),
            Some(Remark::Fault(fault)) => {
                complain(fault);
                return Ok(Ending::Faulty);
            }
        }
        Ok(Ending::Clean)
    }
}

/// Works on every chosen loop in parallel, and prints in input order.
pub fn for_each_loop(
    inputs: &Inputs,
    options: &ReadOptions,
    work: impl Fn(&Subject) -> Printout + Sync,
) -> Result<Ending, CommandError> {
    for_each_piece(inputs, options, |_, _, subjects| in_parallel(subjects, &work))
}

/// Works on some loops at once. A panic is the fault of its loop alone.
pub fn in_parallel<'a>(subjects: &[&Subject<'a>], work: impl Fn(&Subject<'a>) -> Printout + Sync) -> Vec<Printout> {
    let guarded = |subject: &&Subject<'a>| {
        catch_panic(|| work(subject)).unwrap_or_else(|panic| Printout::unsolved(subject, &Unsolved::Error(panic)))
    };
    subjects.par_iter().map(guarded).collect()
}

/// Works on every source file as a whole. Any other input is a fault.
pub fn for_each_source(
    inputs: &Inputs,
    options: &ReadOptions,
    work: impl Fn(&Path, &SourceFile, &[&Subject]) -> Vec<Printout> + Sync,
) -> Result<Ending, CommandError> {
    for_each_piece(inputs, options, |path, source, subjects| {
        let (loops, others): (Vec<&Subject>, Vec<_>) = subjects.iter().partition(|subject| subject.source().is_some());
        let not_source = Unsolved::Error("this needs a .c or .ll file".into());
        let faults =
            others.iter().map(|other| Printout::unsolved(other, other.content.as_ref().err().unwrap_or(&not_source)));
        let whole = source.map(|source| catch_panic(|| work(path, source, &loops)));
        let crash = |panic| vec![Printout::remark(Remark::Fault(format!("{}: {panic}", path.display())))];
        faults.chain(whole.into_iter().flat_map(|printout| printout.unwrap_or_else(crash))).collect()
    })
}

/// Works on the chosen loops of each piece of input together, and prints in input order.
pub fn for_each_piece(
    inputs: &Inputs,
    options: &ReadOptions,
    work: impl Fn(&Path, Option<&SourceFile>, &[&Subject]) -> Vec<Printout> + Sync,
) -> Result<Ending, CommandError> {
    let files = driver::find_files(&inputs.paths);
    let (mut verdict, mut found) = (Ending::Clean, false);
    let work = |piece: driver::Piece| {
        let path = Arc::clone(piece.file());
        piece.read(|subjects, source| {
            let chosen: Vec<_> = subjects.iter().filter(|subject| inputs.chooses(subject)).collect();
            let notes = source
                .iter()
                .flat_map(|file| &file.source.notes)
                .map(|note| Printout::remark(Remark::Note(note.clone())));
            (!chosen.is_empty(), notes.chain(work(&path, source, &chosen)).collect::<Vec<_>>())
        })
    };
    driver::for_each_in_order(driver::pieces(&files, options), work, |(has_loops, all)| {
        found |= has_loops;
        for printout in all {
            if printout.print()? == Ending::Faulty {
                verdict = Ending::Faulty;
            }
        }
        io::Result::Ok(())
    })?;
    inputs.check_found(found)?;
    Ok(verdict)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn a_panic_costs_only_its_loop() {
        #[derive(clap::Parser)]
        struct Arguments {
            #[command(flatten)]
            inputs: Inputs,
        }
        let Arguments { inputs } = clap::Parser::parse_from(["", "examples/dot.json", "./examples/dot.json"]);
        let calls = AtomicUsize::new(0);
        let verdict = for_each_loop(&inputs, &ReadOptions::default(), |_| {
            assert!(calls.fetch_add(1, Ordering::Relaxed) > 0, "the first loop panics");
            Printout::default()
        });
        assert!(matches!(verdict, Ok(Ending::Faulty)) && calls.into_inner() == 2);
    }
}
