//! From `results.csv` to plots, summary tables and a page; and the comparison of two sweeps.
//!
//! `samples` holds the rows compactly, `figures` and `summary` decide what to show, and `draw`,
//! `table` and `page` decide how.

mod chart;
mod compare;
mod draw;
mod figures;
mod page;
mod samples;
mod statistics;
mod summary;
mod table;

use std::path::Path;

use rayon::prelude::*;

pub use compare::{Comparison, compare};
pub use table::Table;

use crate::input::InputError;
use crate::sweep::{Folder, SweepError, write_whole};
use samples::Samples;

/// What a report has to tell the terminal.
pub struct Digest {
    /// The summary.
    pub tables: Vec<Table>,
    /// Each distinct message of the rows whose status is `error`.
    pub errors: Vec<String>,
}

/// Refuses a folder in which a report would replace or remove a file that no sweep or report made.
pub fn check_folder(folder: &Folder) -> Result<(), InputError> {
    let plots = figures::ALL.iter().flat_map(|(name, _)| ["svg", "png"].map(|extension| folder.plot(name, extension)));
    let mut files = [folder.page(), folder.summary("md"), folder.summary("tex")].into_iter().chain(plots);
    match files.find(|file| file.exists()) {
        Some(file) if !folder.manifest().exists() && !page::is_ours(&folder.page()) => {
            Err(InputError::in_file(file, "a report would replace this file; move it, or choose another --out"))
        }
        _ => Ok(()),
    }
}

/// Draws the report of `results` into `folder`. The title and the schedules come from the folder that holds `results`.
pub fn write(results: &Path, folder: &Folder) -> Result<Digest, SweepError> {
    let samples = Samples::read(results)?;
    let drawn = figures::ALL.par_iter().map(|&(name, build)| {
        let path = |extension| folder.plot(name, extension);
        let Some(figure) = build(&samples) else {
            // A plot of earlier results must not pass for one of these.
            let _ = ["svg", "png"].map(|extension| std::fs::remove_file(path(extension)));
            return Ok(None);
        };
        let svg = draw::svg(&figure.chart).map_err(SweepError::writing(&path("svg")))?;
        write_whole(&path("svg"), |file| file.write_all(svg.as_bytes()))?;
        write_whole(&path("png"), |file| draw::png(&figure.chart, file))?;
        Ok(Some(page::Plot { name, title: figure.title, caption: figure.caption, svg }))
    });
    let plots: Vec<_> = drawn.filter_map(Result::transpose).collect::<Result<_, SweepError>>()?;
    let tables = summary::tables(&samples);
    for (extension, spell) in [("md", Table::markdown as fn(&Table) -> String), ("tex", Table::latex)] {
        let text = tables.iter().map(spell).collect::<Vec<_>>().join("\n");
        write_whole(&folder.summary(extension), |file| file.write_all(text.as_bytes()))?;
    }
    write_whole(&folder.page(), |file| {
        page::write(file, &Folder(results.with_file_name("")), &samples, &tables, &plots)
    })?;
    Ok(Digest { errors: samples.errors(), tables })
}
