//! How long each scheduler takes.

use std::collections::BTreeMap;

use super::{MAX_SERIES, Runs, at_best, cumulative, ratio_to_best, schedulers};
use crate::driver::Status;
use crate::report::chart::{Axis, Chart, Figure, Mark, Scale, Series};
use crate::report::samples::{Sample, Samples};
use crate::report::statistics::median;

fn time(row: &Sample) -> f64 {
    f64::from(row.time_us).max(0.001)
}

fn curves(schedulers: &[(&str, Runs)], mark: Mark, points: impl Fn(&Runs) -> Vec<(f64, f64)>) -> Vec<Series> {
    schedulers.iter().map(|(name, runs)| Series::new(*name, mark, points(runs))).collect()
}

pub fn solved_against_time(samples: &Samples) -> Option<Figure> {
    let caption =
        "The share of runs that reach the best II found within a time. A larger II or a failure never counts.";
    let (schedulers, caption) = schedulers(samples, MAX_SERIES, caption)?;
    let solved = |runs: &Runs| cumulative(runs.iter().copied().filter(at_best).map(|run| time(run.0)), runs.len());
    let (x, y) = (Axis::new("Time for a loop (µs)", Scale::Log), Axis::new("Runs at the best II (%)", Scale::Percent));
    let chart = Chart::Plane { x, y, series: curves(&schedulers, Mark::Steps, solved) };
    Some(Figure { title: "Solved against time", caption, chart })
}

pub fn performance_profile(samples: &Samples) -> Option<Figure> {
    let caption = "The share of runs that reach the best II found within a factor of the fastest scheduler that does, \
                   after Dolan and Moré. A larger II or a failure never counts.";
    let (schedulers, caption) = schedulers(samples, MAX_SERIES, caption).filter(|found| found.0.len() > 1)?;
    let (x, y) = (Axis::new("Time / least time", Scale::Log), Axis::new("Runs at the best II (%)", Scale::Percent));
    let chart = Chart::Plane { x, y, series: curves(&schedulers, Mark::Steps, ratio_to_best(samples, time)) };
    Some(Figure { title: "Performance profile", caption, chart })
}

pub fn time_against_size(samples: &Samples) -> Option<Figure> {
    let caption = "The median time for loops of about one size, with the runs that found no schedule.";
    let (schedulers, caption) = schedulers(samples, MAX_SERIES, caption)?;
    let medians = |runs: &Runs| {
        let mut by_size = BTreeMap::<u32, (Vec<f32>, Vec<f32>)>::new();
        for (row, case) in runs.iter().filter(|run| run.0.status != Status::Error) {
            let ops = case.ops.unwrap_or(1).max(1) as f32;
            by_size.entry((ops.log2() * 2.0) as u32).or_default().extend([(ops, time(row) as f32)]);
        }
        by_size.into_values().filter_map(|(sizes, times)| median(sizes).zip(median(times))).collect()
    };
    let (x, y) = (Axis::new("Ops in the loop", Scale::Log), Axis::new("Median time (µs)", Scale::Log));
    let chart = Chart::Plane { x, y, series: curves(&schedulers, Mark::Line, medians) };
    Some(Figure { title: "Time against size", caption, chart })
}
