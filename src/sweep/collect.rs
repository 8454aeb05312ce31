//! From the journals of all shards to `results.csv` and the report's views.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::value::RawValue;

use super::folder::write_whole;
use super::journal::{self, Entry, Index, Line, Span};
use super::{Folder, Manifest, ROWS_IN_CHUNK, Shard, SweepError, for_script};
use crate::driver::{Row, for_each_in_order};
use crate::input::InputError;

/// How many missing shards are named.
const MAX_NAMED: usize = 50;

/// Joins the shards in `folders`, which may be one folder, and writes their results to `out`.
pub fn merge(folders: &[Folder], out: &Folder) -> Result<(), SweepError> {
    let Some(first) = folders.first() else { return Err(SweepError::Setting("there is nothing to merge".into())) };
    let manifest = Manifest::read(first)?;
    let mut splits = BTreeMap::<u32, BTreeMap<u32, (PathBuf, Index)>>::new();
    for folder in folders {
        if let Some(why) = manifest.difference(&Manifest::read(folder)?) {
            return Err(InputError::in_file(&folder.0, format!("not a part of {}: {why}", first.0.display())).into());
        }
        for shard in folder.shards() {
            let (path, complete) = (folder.journal(shard), splits.entry(shard.count).or_default());
            let index = File::open(&path).and_then(|file| Index::read(&file));
            let index = index.map_err(|error| InputError::in_file(&path, error))?;
            if index.is_complete {
                complete.insert(shard.index, (path, index));
            }
        }
    }
    // A folder may have been split in several ways. Any complete way gives the same results.
    let nearest = splits.into_iter().min_by_key(|(count, complete)| *count as usize - complete.len());
    let (count, complete) = nearest.ok_or_else(|| InputError::in_file(&first.0, "no shard has started"))?;
    let mut missing = (1..=count).filter(|index| !complete.contains_key(index)).map(|index| Shard { count, index });
    let named = missing.by_ref().take(MAX_NAMED).join(", ");
    if !named.is_empty() {
        let more = Some(missing.count()).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
        let more = more.unwrap_or_default();
        let message = format!("these shards are missing or unfinished: {named}{more}; run each again with --shard");
        return Err(InputError::in_file(&first.0, message).into());
    }
    manifest.claim(out, &[])?;
    write_results(complete.into_values().collect(), out)
}

/// Writes the rows of complete journals in the order of their keys.
pub(super) fn write_results(journals: Vec<(PathBuf, Index)>, out: &Folder) -> Result<(), SweepError> {
    let (paths, indices): (Vec<_>, Vec<_>) = journals.into_iter().unzip();
    let numbered =
        indices.into_iter().enumerate().map(|(journal, index)| index.entries.into_iter().map(move |e| (journal, e)));
    let rows: Vec<(usize, Entry)> = numbered.kmerge_by(|a, b| a.1.key < b.1.key).collect();
    let disagree = |(a, b): &(&(usize, Entry), &(usize, Entry))| a.1.key.unit == b.1.key.unit && a.1.input != b.1.input;
    if let Some((a, b)) = rows.iter().tuple_windows().find(disagree) {
        let message = format!("an input changed between this shard and {}", paths[b.0].display());
        return Err(InputError::in_file(&paths[a.0], message).into());
    }
    write_whole(&out.results(), |csv| {
        writeln!(csv, "{}", Row::COLUMNS.join(","))?;
        let chunks = rows.chunks(ROWS_IN_CHUNK).enumerate();
        let work = |(number, rows)| write_chunk(number, rows, &paths, out);
        for_each_in_order(chunks, work, |records| csv.write_all(records?.as_bytes()))
    })
}

/// Writes the views of some consecutive rows, and gives their CSV records.
fn write_chunk(number: usize, rows: &[(usize, Entry)], paths: &[PathBuf], out: &Folder) -> io::Result<String> {
    let lines = read_lines(rows.iter().map(|&(journal, entry)| (journal, entry.span)), paths)?;
    let (mut records, mut schedules, mut graphs) = (String::new(), Vec::new(), IndexSet::<(usize, Span)>::new());
    for (position, (&(journal, _), text)) in rows.iter().zip(&lines).enumerate() {
        let Line::<Row, &RawValue>::Row { mut row, view, .. } = serde_json::from_slice(text)? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        row.view = view.map(|_| (number * ROWS_IN_CHUNK + position) as u64);
        records += &row.to_csv();
        schedules.push(view.map_or("null".into(), |(graph, schedule)| {
            format!("[{},{schedule}]", graphs.insert_full((journal, graph)).0)
        }));
    }
    let graphs = read_lines(graphs.into_iter(), paths)?.join(&b',');
    let (graphs, schedules) = (String::from_utf8_lossy(&graphs), schedules.join(","));
    let script = for_script(&format!("addViews({number},[{graphs}],[{schedules}]);\n"));
    write_whole(&out.views(number), |file| file.write_all(script.as_bytes())).map_err(io::Error::other)?;
    Ok(records)
}

/// The lines at some spans of numbered journals. One file is open at a time, as there may be more than a process can hold.
fn read_lines(places: impl Iterator<Item = (usize, Span)>, paths: &[PathBuf]) -> io::Result<Vec<Vec<u8>>> {
    let places: Vec<_> = places.collect();
    let mut lines = vec![Vec::new(); places.len()];
    for (journal, positions) in (0..places.len()).into_group_map_by(|&position| places[position].0) {
        let file = File::open(&paths[journal])?;
        for position in positions {
            lines[position] = journal::read_line(&file, places[position].1)?;
        }
    }
    Ok(lines)
}
