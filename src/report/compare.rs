//! Which loops got better or worse between two sweeps.

use std::cmp::Ordering;
use std::fmt;
use std::path::Path;

use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};

use super::samples::policy;
use crate::driver::{Row, Status};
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

/// The file's name without its folder, which may differ between checkouts; the loop; and the parts of its setting.
type Key = (Box<str>, Box<str>, [u32; AXES]);
const AXES: usize = 5;

/// What is compared of a row.
struct Outcome {
    status: Status,
    ii: Option<u32>,
    cycles: Option<f64>,
}

/// Compares two results files. Rows pair up by file name, loop and setting. An axis on which each sweep has
/// one value is left out, so that one scheduler or machine can be held against another.
pub fn compare(old: &Path, new: &Path) -> Result<Comparison, InputError> {
    let mut values: [IndexMap<String, [bool; 2]>; AXES] = Default::default();
    let mut rows = Vec::new();
    for (side, path) in [old, new].into_iter().enumerate() {
        read_results(path, |row| {
            let mut settings = settings(&row).into_iter();
            let setting = values.each_mut().map(|known| {
                let entry = known.entry(settings.next().unwrap_or_default());
                let number = entry.index() as u32;
                entry.or_default()[side] = true;
                number
            });
            let file = Path::new(&row.file).file_name().unwrap_or_default().to_string_lossy().into();
            let outcome = Outcome { status: row.status, ii: row.ii, cycles: row.cycles() };
            rows.push((side, (file, row.name.into(), setting), outcome));
        })?;
    }
    let varies = values.each_ref().map(|known| (0..2).any(|side| known.values().filter(|seen| seen[side]).count() > 1));
    for (_, (_, _, setting), _) in &mut rows {
        *setting = std::array::from_fn(|axis| if varies[axis] { setting[axis] } else { 0 });
    }
    rows.sort_by(|a: &(usize, Key, Outcome), b| a.1.cmp(&b.1));

    let mut comparison = Comparison::default();
    for same_key in rows.chunk_by(|a, b| a.1 == b.1) {
        let (file, name, setting) = &same_key[0].1;
        let label = || {
            let parts = (0..AXES)
                .filter(|&axis| varies[axis])
                .filter_map(|axis| values[axis].get_index(setting[axis] as usize));
            let parts = [&**file].into_iter().chain(parts.map(|(value, _)| &**value)).filter(|part| !part.is_empty());
            format!("{name} ({})", parts.format(", "))
        };
        let side = |side| same_key.iter().filter(move |row| row.0 == side).map(|row| &row.2);
        side(0).zip_longest(side(1)).for_each(|pair| comparison.add(pair, label));
    }
    Ok(comparison)
}

fn settings(row: &Row) -> [String; AXES] {
    let rate = row.mispredict_rate.map(|rate| format!("mispredict rate {rate}")).unwrap_or_default();
    let seed = row.seed.map(|seed| format!("seed {seed}")).unwrap_or_default();
    [row.machine.clone(), row.scheduler.clone(), policy(row), rate, seed]
}

impl Comparison {
    fn add(&mut self, pair: EitherOrBoth<&Outcome>, label: impl Fn() -> String) {
        match pair {
            EitherOrBoth::Both(old, new) => match new.rank().partial_cmp(&old.rank()) {
                Some(Ordering::Greater) => self.worse.push(format!("{}: {old} -> {new}", label())),
                Some(Ordering::Less) => self.better.push(format!("{}: {old} -> {new}", label())),
                _ => self.same += 1,
            },
            EitherOrBoth::Left(old) if old.ii.is_some() => self.missing.push(format!("{}: was {old}", label())),
            EitherOrBoth::Left(_) => {}
            EitherOrBoth::Right(_) => self.added += 1,
        }
    }

    /// Whether anything got worse or went missing.
    pub fn is_regression(&self) -> bool {
        !(self.worse.is_empty() && self.missing.is_empty())
    }
}

impl Outcome {
    /// Less is better, and an error is worst.
    fn rank(&self) -> (bool, f64) {
        (self.status == Status::Error, self.cycles.unwrap_or(f64::INFINITY))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ii.zip(self.cycles) {
            Some((ii, cycles)) if f64::from(ii) == cycles => write!(f, "II {ii}"),
            Some((ii, cycles)) => write!(f, "{cycles} cycles (II {ii})"),
            None => self.status.fmt(f),
        }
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
