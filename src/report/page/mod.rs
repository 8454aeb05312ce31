//! The report as one HTML page that needs no server and no network.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use askama::Template;
use indexmap::IndexSet;
use itertools::Itertools;

use super::Table;
use super::samples::{Samples, Text};
use crate::sweep::{Folder, Manifest, ROWS_IN_CHUNK, for_script};

/// The table holds this many rows. The plots and the CSV hold all.
const MAX_ROWS: usize = 250_000;
/// Loops' views are part of the page up to this size. It fetches the rest from its folder when asked.
const MAX_INLINE_BYTES: u64 = 8 << 20;

/// A figure that has been drawn.
pub struct Plot {
    pub name: &'static str,
    pub title: &'static str,
    pub caption: String,
    pub svg: String,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: &'a str,
    version: &'a str,
    settings: String,
    loops: usize,
    rows: usize,
    tables: &'a [Table],
    plots: &'a [Plot],
    /// Scripts and styles that are ours, or JSON without a `<`.
    style: &'a str,
    scripts: [&'a str; 4],
    data: String,
    views: Vec<String>,
}

/// Whether a file is a report's page, going by its title.
pub fn is_ours(page: &Path) -> bool {
    let lines = File::open(page).into_iter().flat_map(|file| BufReader::new(file.take(1 << 16)).lines());
    lines.map_while(Result::ok).any(|line| line.ends_with("· modsched</title>"))
}

pub fn write(
    file: &mut dyn Write,
    folder: &Folder,
    samples: &Samples,
    tables: &[Table],
    plots: &[Plot],
) -> io::Result<()> {
    let manifest = Manifest::read(folder).ok();
    let page = Page {
        title: manifest
            .as_ref()
            .and_then(|manifest| manifest.settings.get("name")?.as_str())
            .unwrap_or("Sweep results"),
        version: manifest.as_ref().map_or("", |manifest| &manifest.modsched),
        settings: manifest.as_ref().map(Manifest::given_settings).unwrap_or_default(),
        loops: samples.cases.iter().map(|case| case.subject).unique().count(),
        rows: samples.rows.len(),
        tables,
        plots,
        style: include_str!("page.css"),
        scripts: [
            include_str!("dom.js"),
            include_str!("diagrams.js"),
            include_str!("loop.js"),
            include_str!("table.js"),
        ],
        data: data(samples),
        views: inline_views(folder),
    };
    page.write_into(file)
}

/// The table's rows, as `table.js` unpacks them, with positions in a list in place of texts.
fn data(samples: &Samples) -> String {
    let mut texts = IndexSet::<Text>::new();
    let rows = samples.rows.iter().take(MAX_ROWS).map(|row| {
        let case = &samples.cases[row.case];
        let named = [
            case.subject.name,
            case.subject.file,
            case.machine,
            case.policy,
            row.scheduler,
            row.reason,
            case.bottleneck,
        ];
        let (named, found) = (named.map(|text| texts.insert_full(text).0), |value| row.ii.map(|_| value));
        let (bound, time) = (case.ops.map(|_| case.lower_bound()), case.ops.map(|_| row.time_us));
        let figures =
            (case.mispredict_rate, case.seed, case.ops, bound, row.ii, found(row.stages), found(row.max_live));
        (named, row.status, figures, (row.cost, time, row.view))
    });
    let rows: Vec<_> = rows.collect();
    let texts: Vec<_> = texts.iter().map(|&text| samples.text(text)).collect();
    let json = serde_json::to_string(&(ROWS_IN_CHUNK, samples.rows.len(), texts, rows)).expect("it has no maps");
    for_script(&json)
}

fn inline_views(folder: &Folder) -> Vec<String> {
    let mut room = MAX_INLINE_BYTES;
    let read = |chunk| {
        let path = folder.views(chunk);
        room = room.checked_sub(path.metadata().ok()?.len())?;
        std::fs::read_to_string(path).ok()
    };
    (0..).map_while(read).collect()
}
