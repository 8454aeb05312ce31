//! What each plot shows. A figure that the results cannot fill is `None`.

mod design;
mod quality;
mod speed;

use super::chart::Figure;
use super::samples::{Case, Sample, Samples};
use super::statistics::percent;

type Build = fn(&Samples) -> Option<Figure>;

/// Every figure with its file name, in the page's order.
pub const ALL: [(&str, Build); 12] = [
    ("optimum", quality::optimum),
    ("gap", quality::gap),
    ("ii-against-bound", quality::ii_against_bound),
    ("wins", quality::wins),
    ("solved-against-time", speed::solved_against_time),
    ("performance-profile", speed::performance_profile),
    ("time-against-size", speed::time_against_size),
    ("registers", quality::registers),
    ("bottlenecks", design::bottlenecks),
    ("gains", design::gains),
    ("mispredict-rate", design::mispredict_rate),
    ("pareto", design::pareto),
];

/// The most curves that can be told apart, and the most bars that fit a page.
const MAX_SERIES: usize = 14;
const MAX_BARS: usize = 40;
/// The most corners of one cumulative curve.
const MAX_STEPS: usize = 300;

type Runs<'a> = Vec<(&'a Sample, &'a Case)>;

/// The first `limit` schedulers with their runs, and `caption` with a word on any others. `None` if none ran.
fn schedulers<'a>(samples: &'a Samples, limit: usize, caption: &str) -> Option<(Vec<(&'a str, Runs<'a>)>, String)> {
    let mut all = samples.by_scheduler();
    let caption = format!("{caption}{}", shorten(&mut all, limit));
    (!all.is_empty()).then_some((all, caption))
}

/// Keeps the first `limit` items, and gives a sentence that says so if there were more.
fn shorten<T>(items: &mut Vec<T>, limit: usize) -> String {
    let note =
        if items.len() > limit { format!(" The first {limit} of {} are shown.", items.len()) } else { String::new() };
    items.truncate(limit);
    note
}

/// The share of `whole` whose value is at most x. What has no value never arrives.
fn cumulative(values: impl Iterator<Item = f64>, whole: usize) -> Vec<(f64, f64)> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    let Some((&least, &most)) = values.first().zip(values.last()) else { return Vec::new() };
    let corner = |step: usize| {
        let limit = if step == MAX_STEPS { most } else { least * (most / least).powf(step as f64 / MAX_STEPS as f64) };
        let within = values.partition_point(|&value| value <= limit).max(1);
        (values[within - 1], percent(within, whole))
    };
    let mut corners: Vec<_> = (0..=MAX_STEPS).map(corner).collect();
    corners.dedup();
    corners
}

/// The curve of `measure` over the least of any scheduler, among the runs that reach the best II found.
fn ratio_to_best(samples: &Samples, measure: fn(&Sample) -> f64) -> impl Fn(&Runs) -> Vec<(f64, f64)> {
    let mut least = index_vec::index_vec![f64::INFINITY; samples.cases.len()];
    for (row, _) in samples.runs().filter(at_best) {
        least[row.case] = measure(row).min(least[row.case]);
    }
    move |runs| {
        cumulative(runs.iter().copied().filter(at_best).map(|(row, _)| measure(row) / least[row.case]), runs.len())
    }
}

fn at_best((row, case): &(&Sample, &Case)) -> bool {
    row.ii.is_some() && row.ii == case.best_ii
}
