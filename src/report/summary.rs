//! The summary tables.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;

use super::Table;
use super::samples::{Case, Sample, Samples, Text};
use super::statistics::{Mean, cost, failure_note, means, median, percent, planned, relative_cost};
use crate::driver::Status;

/// How many reasons for skipping are listed.
const MAX_REASONS: usize = 8;
/// How many schedulers fit side by side.
const MAX_COLUMNS: usize = 8;

pub fn tables(samples: &Samples) -> Vec<Table> {
    let machines = by_setting(samples, "Machine", |case| case.machine);
    let policies = by_setting(samples, "Policy", |case| case.policy);
    [Some(schedulers(samples)), by_suite(samples), machines, policies, unscheduled(samples)]
        .into_iter()
        .flatten()
        .collect()
}

fn schedulers(samples: &Samples) -> Table {
    let ratio = |row: &Sample, case: &Case| Some(f64::from(row.ii?) / f64::from(case.lower_bound()));
    let ratios = means(samples.runs(), |row, _| row.scheduler, ratio);
    let rows = samples.by_scheduler().into_iter().zip(ratios.values()).map(|((name, runs), ratio)| {
        let count = |status| runs.iter().filter(|run| run.0.status == status).count();
        let at_optimum = runs.iter().filter(|(row, case)| row.is_at_bound(case)).count();
        let times: Vec<f32> =
            runs.iter().filter(|run| run.0.status != Status::Error).map(|run| run.0.time_us).collect();
        let total = times.iter().map(|&time| f64::from(time)).sum::<f64>() / 1e6;
        vec![
            name.into(),
            runs.len().to_string(),
            share(at_optimum, runs.len()),
            share(runs.iter().filter(|(row, case)| row.is_proved(case)).count(), runs.len()),
            count(Status::Failed).to_string(),
            count(Status::Error).to_string(),
            spell(ratio, Mean::value),
            median(times).map_or("-".into(), |time| format!("{time:.1}")),
            format!("{total:.3}"),
        ]
    });
    let header =
        ["Scheduler", "Runs", "At optimum", "Proved", "Failed", "Errors", "II / bound", "Median µs", "Total s"];
    let mut note = "At optimum: at the best bound that any scheduler proved. Proved: by this one.".to_owned();
    if ratios.values().any(|mean| mean.failures + mean.left_out > 0) {
        note = format!("{note} {}", failure_note(ratios.values()));
    }
    Table::new("Schedulers", &header, rows.collect(), note)
}

/// Each scheduler's runs at the optimum in each suite, if there are several of both.
fn by_suite(samples: &Samples) -> Option<Table> {
    let schedulers: Vec<_> = samples.runs().map(|(row, _)| row.scheduler).unique().take(MAX_COLUMNS).collect();
    let mut files = IndexMap::<Text, Vec<Tally>>::new();
    for (row, case) in samples.runs() {
        let Some(column) = schedulers.iter().position(|&scheduler| scheduler == row.scheduler) else { continue };
        let tally =
            &mut files.entry(case.subject.file).or_insert_with(|| vec![Tally::default(); schedulers.len()])[column];
        tally.add(Tally { at_optimum: row.is_at_bound(case).into(), runs: 1 });
    }
    let mut suites = IndexMap::<&str, Vec<Tally>>::new();
    for (file, tallies) in files {
        let sums = suites.entry(suite(samples.text(file))).or_insert_with(|| vec![Tally::default(); tallies.len()]);
        sums.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
    }
    let rows = suites.iter().map(|(&name, tallies)| {
        let shares =
            tallies.iter().map(|tally| if tally.runs > 0 { share(tally.at_optimum, tally.runs) } else { "-".into() });
        [name.into(), tallies[0].runs.to_string()].into_iter().chain(shares).collect()
    });
    let header: Vec<_> =
        ["Suite", "Runs"].into_iter().chain(schedulers.iter().map(|&name| samples.text(name))).collect();
    let note = "The share at the optimum. A suite is a .jsonl file, or a folder of other files.".into();
    (suites.len() > 1 && schedulers.len() > 1).then(|| Table::new("By suite", &header, rows.collect(), note))
}

#[derive(Clone, Copy, Default)]
struct Tally {
    at_optimum: usize,
    runs: usize,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.at_optimum += other.at_optimum;
        self.runs += other.runs;
    }
}

fn suite(file: &str) -> &str {
    let path = Path::new(file);
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl")) {
        return file;
    }
    path.parent().and_then(Path::to_str).filter(|folder| !folder.is_empty()).unwrap_or(".")
}

/// Cost and gain for each value of one axis, if it has several.
fn by_setting(samples: &Samples, axis: &str, of: impl Fn(&Case) -> Text) -> Option<Table> {
    let costs = means(planned(samples), |_, case| of(case), cost);
    let relative = means(planned(samples), |_, case| of(case), relative_cost);
    let rows = costs.iter().map(|(&value, mean)| {
        let gain = spell(&relative[&value], |mean| 1.0 / mean.value());
        vec![
            samples.text(value).into(),
            mean.rows.to_string(),
            mean.failures.to_string(),
            spell(mean, Mean::value),
            gain,
        ]
    });
    let header = [axis, "Runs", "Failed", "Cycles / iteration", "Gain"];
    let note = format!("Geometric means. Gain: over no transformation. {}", failure_note(costs.values()));
    (costs.len() > 1).then(|| Table::new(&format!("By {}", axis.to_lowercase()), &header, rows.collect(), note))
}

/// The loops that no scheduler saw.
fn unscheduled(samples: &Samples) -> Option<Table> {
    let rows = samples.rows.iter().filter(|row| samples.cases[row.case].ops.is_none());
    let mut counts = IndexMap::<&str, usize>::new();
    for row in rows.unique_by(|row| (samples.cases[row.case].subject, row.reason)) {
        let reason = if row.status == Status::Error { "error (see results.csv)" } else { samples.text(row.reason) };
        *counts.entry(reason).or_default() += 1;
    }
    counts.sort_by(|_, a, _, b| b.cmp(a));
    let mut rows: Vec<_> =
        counts.iter().take(MAX_REASONS).map(|(&why, count)| vec![why.into(), count.to_string()]).collect();
    if counts.len() > MAX_REASONS {
        rows.push(vec!["other reasons".into(), counts.values().skip(MAX_REASONS).sum::<usize>().to_string()]);
    }
    let note = "These reached no scheduler, and count for or against none.".into();
    (!rows.is_empty()).then(|| Table::new("Not scheduled", &["Reason", "Loops"], rows, note))
}

/// A share that rounds down, so that only all is 100%.
fn share(part: usize, whole: usize) -> String {
    format!("{:.1}%", (percent(part * 10, whole)).floor() / 10.0)
}

fn spell(mean: &Mean, value: impl Fn(&Mean) -> f64) -> String {
    if mean.rows == 0 { "-".into() } else { format!("{:.3}", value(mean)) }
}
