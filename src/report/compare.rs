//! Which loops got better or worse between two sweeps.

use std::cmp::Ordering;
use std::fmt;
use std::path::Path;

use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};

use super::samples::policy;
use crate::driver::{Row, Select, Status};
use crate::input::InputError;
use crate::sweep::read_results;

/// The differences between two sets of results, each as a line of text.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// Rows that take more cycles or lost their schedule.
    pub worse: Vec<String>,
    /// Rows that had a schedule and are gone.
    pub missing: Vec<String>,
    /// Rows that take fewer cycles or gained a schedule.
    pub better: Vec<String>,
    /// How many rows are only in the new results.
    pub added: usize,
    /// How many rows are unchanged.
    pub same: usize,
}

/// Compares two results files.
///
/// Rows pair up by file name, loop and setting. A source loop goes by its function and its place among that
/// function's loops, as an edit moves its line. An axis on which each sweep has one value is left out, so that
/// one scheduler or machine can be held against another.
pub fn compare(old: &Path, new: &Path) -> Result<Comparison, InputError> {
    let mut axes = Axes::default();
    let mut entries = Vec::new();
    for (side, path) in [(Side::Old, old), (Side::New, new)] {
        read_results(path, |row| entries.push(Entry::new(side, axes.place(side, &row), row)))?;
    }
    let varies = axes.varies();
    for entry in &mut entries {
        entry.place = std::array::from_fn(|axis| entry.place[axis].filter(|_| varies[axis]));
    }
    entries.sort_by(|a, b| a.key().cmp(&b.key()));

    let mut comparison = Comparison::default();
    for alike in entries.chunk_by(|a, b| a.key() == b.key()) {
        let side = |side| alike.iter().filter(move |entry| entry.side == side);
        side(Side::Old).zip_longest(side(Side::New)).for_each(|pair| comparison.add(pair, &axes));
    }
    Ok(comparison)
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Old,
    New,
}

const AXES: usize = 6;

/// A row's value on each axis, as a position in [`Axes`].
type Place = [Option<u32>; AXES];

/// The values met on each axis, and on which sides.
#[derive(Default)]
struct Axes([IndexMap<String, [bool; 2]>; AXES]);

impl Axes {
    fn place(&mut self, side: Side, row: &Row) -> Place {
        let file = Path::new(&row.file).file_name().unwrap_or_default().display().to_string();
        let rate = row.mispredict_rate.map(|rate| format!("mispredict rate {rate}")).unwrap_or_default();
        let seed = row.seed.map(|seed| format!("seed {seed}")).unwrap_or_default();
        let mut values = [file, row.machine.clone(), row.scheduler.clone(), policy(row), rate, seed].into_iter();
        self.0.each_mut().map(|known| {
            let entry = known.entry(values.next().filter(|value| !value.is_empty())?);
            let position = entry.index() as u32;
            entry.or_default()[side as usize] = true;
            Some(position)
        })
    }

    fn varies(&self) -> [bool; AXES] {
        self.0.each_ref().map(|known| (0..2).any(|side| known.values().filter(|seen| seen[side]).count() > 1))
    }

    fn label(&self, entry: &Entry) -> String {
        let values = self.0.iter().zip(entry.place).filter_map(|(known, at)| Some(known.get_index(at? as usize)?.0));
        match values.format(", ").to_string() {
            values if values.is_empty() => entry.name.to_string(),
            values => format!("{} ({values})", entry.name),
        }
    }
}

/// What is kept of a row.
struct Entry {
    side: Side,
    place: Place,
    name: Box<str>,
    /// The length of the name without a source loop's line.
    stem: usize,
    status: Status,
    ii: Option<u32>,
    /// The transformations, and the cycles for an iteration with them.
    plan: (Option<u32>, Option<u32>, Option<Vec<Select>>),
    cycles: Option<f64>,
}

impl Entry {
    fn new(side: Side, place: Place, row: Row) -> Self {
        let stem = row.name.rfind(':').filter(|_| !row.machine.is_empty()).unwrap_or(row.name.len());
        let (cycles, plan) = (row.cost.or(row.cycles_per_iteration), (row.jam, row.unroll, row.selects));
        Self { side, place, stem, status: row.status, ii: row.ii, plan, cycles, name: row.name.into() }
    }

    fn key(&self) -> (&str, &Place) {
        (&self.name[..self.stem], &self.place)
    }

    /// Where the entry stands against `other`: less is better, and an error is worst. IIs compare only under one plan.
    fn rank(&self, other: &Self) -> (bool, f64) {
        (self.status == Status::Error, self.cycles_against(other).or(self.ii.map(f64::from)).unwrap_or(f64::INFINITY))
    }

    fn cycles_against(&self, other: &Self) -> Option<f64> {
        self.cycles.filter(|_| self.plan != other.plan)
    }

    fn describe(&self, other: &Self) -> String {
        match (self.ii, self.cycles_against(other)) {
            (Some(ii), Some(cycles)) => format!("{cycles} cycles (II {ii})"),
            (Some(ii), None) => format!("II {ii}"),
            (None, _) => self.status.to_string(),
        }
    }
}

impl Comparison {
    fn add(&mut self, pair: EitherOrBoth<&Entry>, axes: &Axes) {
        match pair {
            EitherOrBoth::Both(old, new) => {
                let change = || format!("{}: {} -> {}", axes.label(new), old.describe(new), new.describe(old));
                match new.rank(old).partial_cmp(&old.rank(new)) {
                    Some(Ordering::Greater) => self.worse.push(change()),
                    Some(Ordering::Less) => self.better.push(change()),
                    _ => self.same += 1,
                }
            }
            EitherOrBoth::Left(old) if old.ii.is_some() => {
                self.missing.push(format!("{}: was {}", axes.label(old), old.describe(old)));
            }
            EitherOrBoth::Left(_) => {}
            EitherOrBoth::Right(_) => self.added += 1,
        }
    }

    /// Whether anything got worse or went missing.
    pub fn is_regression(&self) -> bool {
        !(self.worse.is_empty() && self.missing.is_empty())
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [("worse", &self.worse), ("missing", &self.missing), ("better", &self.better)];
        for (verdict, lines) in lists {
            lines.iter().try_for_each(|line| writeln!(f, "{verdict:8}{line}"))?;
        }
        let counts = lists.iter().map(|(verdict, lines)| format!("{} {verdict}", lines.len())).join(", ");
        writeln!(f, "{counts}, {} new, {} the same", self.added, self.same)
    }
}
