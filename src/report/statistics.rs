//! Means in which a failure counts, and other arithmetic that figures and tables share.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::samples::{Case, Sample, Samples};

/// How the means treat failures, for captions.
const FAILURE_RULE: &str = "In a mean, a failure counts as twice the worst result for that loop.";

/// A geometric mean over one group of rows.
#[derive(Clone, Copy, Default)]
pub struct Mean {
    log_sum: f64,
    /// The rows in the mean, failures included.
    pub rows: usize,
    pub failures: usize,
    /// The rows of loops that have no result in any group.
    pub left_out: usize,
}

impl Mean {
    pub fn value(&self) -> f64 {
        (self.log_sum / self.rows as f64).exp()
    }
}

/// The mean of `value`, where less is better, for each `group` in order of appearance. See [`FAILURE_RULE`].
pub fn means<'a, Group: Hash + Eq>(
    rows: impl Iterator<Item = (&'a Sample, &'a Case)> + Clone,
    group: impl Fn(&Sample, &Case) -> Group,
    value: impl Fn(&Sample, &Case) -> Option<f64>,
) -> IndexMap<Group, Mean> {
    let failed = rows.clone().filter(|&(row, case)| value(row, case).is_none());
    let mut worst: FxHashMap<_, Option<f64>> = failed.map(|(_, case)| (case.subject, None)).collect();
    for (row, case) in rows.clone() {
        if let Some((worst, value)) = worst.get_mut(&case.subject).zip(value(row, case)) {
            *worst = Some(worst.map_or(value, |worst| worst.max(value)));
        }
    }
    let mut means = IndexMap::<Group, Mean>::new();
    for (row, case) in rows {
        let (mean, own) = (means.entry(group(row, case)).or_default(), value(row, case));
        match own.or_else(|| worst[&case.subject].map(|worst| 2.0 * worst)) {
            Some(value) => {
                mean.log_sum += value.ln();
                mean.rows += 1;
                mean.failures += usize::from(own.is_none());
            }
            None => mean.left_out += 1,
        }
    }
    means
}

/// [`FAILURE_RULE`], and how often it applied.
pub fn failure_note<'a>(means: impl Iterator<Item = &'a Mean>) -> String {
    match means.fold((0, 0), |(failures, left_out), mean| (failures + mean.failures, left_out + mean.left_out)) {
        (0, 0) => "No row failed.".into(),
        (failures, 0) => format!("{FAILURE_RULE} Failures: {failures}."),
        (failures, left_out) => {
            format!("{FAILURE_RULE} Failures: {failures}, and {left_out} left out as their loop has no result at all.")
        }
    }
}

/// The first scheduler's rows for source loops: those by which machines and transformations are judged.
pub fn planned(samples: &Samples) -> impl Iterator<Item = (&Sample, &Case)> + Clone {
    let first = samples.rows.first().map(|row| row.scheduler);
    let rows = samples.rows.iter().filter(move |row| Some(row.scheduler) == first);
    rows.map(|row| (row, &samples.cases[row.case])).filter(|(_, case)| !samples.text(case.machine).is_empty())
}

/// Expected cycles for an iteration.
pub fn cost(row: &Sample, _: &Case) -> Option<f64> {
    row.cost.map(f64::from)
}

/// The cost as a share of the cost with no transformation.
pub fn relative_cost(row: &Sample, case: &Case) -> Option<f64> {
    Some(f64::from(row.cost? / case.untransformed_cost?))
}

pub fn median(mut values: Vec<f32>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some((*values.select_nth_unstable_by(middle, f32::total_cmp).1).into())
}

pub fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
