//! The commands that work on finished results: `report`, `compare` and `merge`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use itertools::Itertools;

use super::output::complain;
use super::{CommandError, Ending};
use crate::report;
use crate::sweep::{self, Folder};

/// How many of a sweep's distinct errors are printed. All are in the CSV.
const MAX_ERRORS: usize = 20;

/// Draws the report, and prints its summary and the errors in its rows.
pub fn draw(results: &Path, folder: &Folder) -> Result<Ending, CommandError> {
    let digest = report::write(results, folder)?;
    digest.errors.iter().take(MAX_ERRORS).for_each(|error| complain(error));
    if digest.errors.len() > MAX_ERRORS {
        complain(&format!("{} more are in {}", digest.errors.len() - MAX_ERRORS, results.display()));
    }
    write!(io::stdout(), "{}", digest.tables.iter().format("\n"))?;
    let _ = writeln!(io::stderr(), "\nThe report is {}", folder.page().display());
    Ok(if digest.errors.is_empty() { Ending::Clean } else { Ending::Faulty })
}

/// The results file that a path means: itself, or the one in that folder.
fn results_file(path: &Path) -> PathBuf {
    if path.is_dir() { Folder(path.into()).results() } else { path.into() }
}

/// Redraw a sweep's plots, summaries and page from its CSV
#[derive(Args)]
#[command(after_help = "Examples:\n  modsched report results\n  modsched report filtered.csv --out figures")]
pub struct Report {
    /// A sweep's folder, or a CSV of results
    #[arg(value_name = "DIR|CSV")]
    results: PathBuf,
    /// Where to write [default: beside the CSV]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Report {
    pub fn run(self) -> Result<Ending, CommandError> {
        let results = results_file(&self.results);
        let folder = Folder(self.out.unwrap_or_else(|| results.with_file_name("")));
        let home = |folder: &Path| Path::new(".").join(folder).canonicalize().ok();
        if folder.manifest().exists() && home(&folder.0) != home(&results.with_file_name("")) {
            return Err(CommandError::Failure(format!(
                "{} holds another sweep; choose another --out",
                folder.0.display()
            )));
        }
        report::check_folder(&folder)?;
        // Error rows are the sweep's fault, not this command's.
        draw(&results, &folder).map(|_| Ending::Clean)
    }
}

/// List the loops that got better or worse; exit with 1 on a regression
#[derive(Args)]
#[command(after_help = "Example:\n  modsched compare before after")]
pub struct Compare {
    /// The earlier sweep's folder or CSV
    old: PathBuf,
    /// The later one's
    new: PathBuf,
}

impl Compare {
    pub fn run(self) -> Result<Ending, CommandError> {
        let comparison = report::compare(&results_file(&self.old), &results_file(&self.new))?;
        let printed = io::stdout().write_all(comparison.to_string().as_bytes());
        // A closed pipe must not hide a regression.
        if comparison.is_regression() { Ok(Ending::Faulty) } else { Ok(printed.map(|()| Ending::Clean)?) }
    }
}

/// Join a sweep's shards into its results and report, or name those that are missing
#[derive(Args)]
#[command(after_help = "Examples:\n  modsched merge results\n  modsched merge from-a from-b --out results")]
pub struct Merge {
    /// The folders that the shards wrote to
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Where to write [default: the first folder]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Merge {
    pub fn run(self) -> Result<Ending, CommandError> {
        let out = Folder(self.out.unwrap_or_else(|| self.folders[0].clone()));
        report::check_folder(&out)?;
        sweep::merge(&self.folders.into_iter().map(Folder).collect::<Vec<_>>(), &out)?;
        draw(&out.results(), &out)
    }
}
