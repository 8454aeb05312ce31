//! How good each scheduler's schedules are.

use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};

use super::{MAX_BARS, MAX_SERIES, ratio_to_best, schedulers};
use crate::report::chart::{Axis, Bar, Chart, Color, Figure, Mark, PALETTE, Scale, Series};
use crate::report::samples::{Case, CaseId, Sample, Samples};
use crate::report::statistics::percent;

const NO_SCHEDULE: Color = (70, 70, 70);

pub fn optimum(samples: &Samples) -> Option<Figure> {
    let caption = "The share of runs whose II equals the best lower bound that any scheduler proved.";
    let layers = [
        ("optimal, proved", PALETTE[0]),
        ("optimal", PALETTE[5]),
        ("above the bound", PALETTE[4]),
        ("no schedule", NO_SCHEDULE),
    ];
    let layer = |row: &Sample, case: &Case| match row.ii {
        _ if row.is_proved(case) => Some(0),
        Some(_) => Some(if row.is_at_bound(case) { 1 } else { 2 }),
        None => Some(3),
    };
    let (chart, caption) = shares(samples, caption, Scale::Percent, &layers, layer, 2)?;
    Some(Figure { title: "Share at the optimum", caption, chart })
}

pub fn gap(samples: &Samples) -> Option<Figure> {
    let caption = "The runs that miss the best lower bound, by how many cycles they miss it.";
    let layers = [
        ("+1", (254, 217, 142)),
        ("+2", (254, 153, 41)),
        ("+3 to 5", (217, 95, 14)),
        ("+6 or more", (153, 52, 4)),
        ("no schedule", NO_SCHEDULE),
    ];
    let layer = |row: &Sample, case: &Case| match row.ii.map(|ii| ii.saturating_sub(case.lower_bound())) {
        Some(0) => None,
        Some(1) => Some(0),
        Some(2) => Some(1),
        Some(3..=5) => Some(2),
        Some(_) => Some(3),
        None => Some(4),
    };
    let (chart, caption) = shares(samples, caption, Scale::Linear, &layers, layer, layers.len())?;
    Some(Figure { title: "Distribution of the gap", caption, chart })
}

/// A bar for each scheduler, with each run in at most one layer. The remark adds up the first `summed` layers.
fn shares(
    samples: &Samples,
    caption: &str,
    scale: Scale,
    layers: &[(&str, Color)],
    layer: impl Fn(&Sample, &Case) -> Option<usize>,
    summed: usize,
) -> Option<(Chart, String)> {
    let (schedulers, caption) = schedulers(samples, MAX_BARS, caption)?;
    let bars = schedulers.iter().map(|(name, runs)| {
        let mut counts = vec![0; layers.len()];
        runs.iter().filter_map(|(row, case)| layer(row, case)).for_each(|layer| counts[layer] += 1);
        let remark = format!("{} of {}", counts[..summed].iter().sum::<usize>(), runs.len());
        Bar { name: (*name).into(), values: counts.iter().map(|&count| percent(count, runs.len())).collect(), remark }
    });
    let layers = layers.iter().map(|&(name, color)| (name.into(), color)).collect();
    Some((Chart::Bars { x: Axis::new("Share of runs (%)", scale), layers, bars: bars.collect() }, caption))
}

pub fn ii_against_bound(samples: &Samples) -> Option<Figure> {
    let caption = "Each distinct pair of II and best lower bound. Points on the line are optimal.";
    let (schedulers, caption) = schedulers(samples, MAX_SERIES, caption)?;
    let mut series: Vec<_> = (schedulers.iter())
        .map(|(name, runs)| {
            let pairs: BTreeSet<_> =
                runs.iter().filter_map(|(row, case)| Some((case.lower_bound(), row.ii?))).collect();
            let points = pairs.into_iter().map(|(bound, ii)| (bound.into(), ii.into())).collect();
            let name = match runs.iter().filter(|run| run.0.ii.is_none()).count() {
                0 => name.to_string(),
                failures => format!("{name} ({failures} failed)"),
            };
            Series::new(name, Mark::Dots, points)
        })
        .collect();
    let largest = samples.runs().filter_map(|(row, _)| row.ii).max()?.into();
    series.push(Series::new("", Mark::Guide, vec![(1.0, 1.0), (largest, largest)]));
    let (x, y) = (Axis::new("Lower bound (cycles)", Scale::Log), Axis::new("II (cycles)", Scale::Log));
    Some(Figure { title: "II against its lower bound", caption, chart: Chart::Plane { x, y, series } })
}

pub fn wins(samples: &Samples) -> Option<Figure> {
    let caption = "The share of problems on which the row's scheduler finds a smaller II than the column's. \
                   Any schedule beats none. The mirrored cell holds the losses.";
    let (schedulers, caption) = schedulers(samples, MAX_SERIES, caption).filter(|found| found.0.len() > 1)?;
    let mut cells = vec![vec![None; schedulers.len()]; schedulers.len()];
    for (column, (_, theirs)) in schedulers.iter().enumerate() {
        let mut to_beat: IndexVec<CaseId, u32> = index_vec![0; samples.cases.len()];
        theirs.iter().for_each(|(row, _)| to_beat[row.case] = row.ii.unwrap_or(u32::MAX));
        for (line, (_, ours)) in schedulers.iter().enumerate().filter(|&(line, _)| line != column) {
            let wins = ours.iter().filter(|(row, _)| row.ii.is_some_and(|ii| ii < to_beat[row.case])).count();
            cells[line][column] = Some(percent(wins, ours.len()));
        }
    }
    let names = schedulers.iter().map(|scheduler| scheduler.0.into()).collect();
    Some(Figure { title: "Wins and losses by pair", caption, chart: Chart::Matrix { names, cells } })
}

pub fn registers(samples: &Samples) -> Option<Figure> {
    let caption = "The share of runs that reach the best II found with a MaxLive within a factor of the least at \
                   that II. A larger II, which needs fewer registers, or a failure never counts.";
    let (schedulers, caption) = schedulers(samples, MAX_SERIES, caption)?;
    let curve = ratio_to_best(samples, |row| row.max_live.max(1).into());
    let series = schedulers.iter().map(|(name, runs)| Series::new(*name, Mark::Steps, curve(runs)));
    let (x, y) = (Axis::new("MaxLive / least MaxLive", Scale::Log), Axis::new("Share of runs (%)", Scale::Percent));
    Some(Figure { title: "Registers", caption, chart: Chart::Plane { x, y, series: series.collect() } })
}
