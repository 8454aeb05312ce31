//! What limits the loops, and what transformations and machines gain.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{MAX_SERIES, shorten};
use crate::report::chart::{Axis, Bar, Chart, Figure, Mark, PALETTE, Scale, Series};
use crate::report::samples::{Case, Samples};
use crate::report::statistics::{cost, failure_note, means, percent, planned, relative_cost};

const MAX_BOTTLENECKS: usize = 12;
/// The most gains that can be taken in at a glance.
const MAX_GAINS: usize = 12;
/// Dominated machines are named if there are no more than this.
const MAX_LABELLED: usize = 8;

pub fn bottlenecks(samples: &Samples) -> Option<Figure> {
    let counts =
        samples.cases.iter().filter(|case| case.ops.is_some()).map(|case| samples.text(case.bottleneck)).counts();
    let whole = counts.values().sum();
    let mut ranked: Vec<_> = counts.into_iter().sorted_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0))).collect();
    let caption = "What sets the MII: a recurrence, or the resource with the most work for each unit. A tie goes to the resource.";
    let caption = caption.to_owned() + &shorten(&mut ranked, MAX_BOTTLENECKS);
    let bars = ranked.iter().map(|&(name, count)| Bar {
        name: if name.is_empty() { "(none)" } else { name }.into(),
        values: vec![percent(count, whole)],
        remark: count.to_string(),
    });
    let x = Axis::new("Share of problems (%)", Scale::Linear);
    let chart = Chart::Bars { x, layers: vec![(String::new(), PALETTE[0])], bars: bars.collect() };
    (whole > 0).then_some(Figure { title: "Bottlenecks", caption, chart })
}

pub fn gains(samples: &Samples) -> Option<Figure> {
    let machines = planned(samples).map(|(_, case)| case.machine).unique().count();
    let policies = planned(samples).map(|(_, case)| case.policy).unique().count();
    let is_pooled = machines > 1 && policies > 1 && machines * policies > MAX_GAINS;
    let names_machine = policies == 1 || machines > 1 && !is_pooled;
    let group = |_: &_, case: &Case| [names_machine.then_some(case.machine), (policies > 1).then_some(case.policy)];
    let means = means(planned(samples), group, relative_cost);
    let bars = means.iter().filter(|(_, mean)| mean.rows > 0).map(|(parts, mean)| {
        let (name, gain) = (parts.iter().flatten().map(|&part| samples.text(part)).join(": "), 1.0 / mean.value());
        Bar { name: short(&name), values: vec![gain], remark: format!("{gain:.2}×") }
    });
    let mut bars: Vec<_> = bars.collect();
    let caption = format!(
        "Expected cycles with no transformation over those of the plan, as a geometric mean{}. {}{}",
        if is_pooled { format!(" over {machines} machines") } else { String::new() },
        failure_note(means.values()),
        keep_extremes(&mut bars)
    );
    let (x, layers) = (Axis::new("Speed-up over no transformation", Scale::Linear), vec![(String::new(), PALETTE[2])]);
    (!bars.is_empty()).then_some(Figure {
        title: "Gains from transformations",
        caption,
        chart: Chart::Bars { x, layers, bars },
    })
}

/// Of too many bars, keeps the longest and the shortest, and gives a sentence that says so.
fn keep_extremes(bars: &mut Vec<Bar>) -> String {
    let (count, half) = (bars.len(), MAX_GAINS / 2);
    if count <= MAX_GAINS {
        return String::new();
    }
    bars.sort_by(|a, b| b.values[0].total_cmp(&a.values[0]));
    let gap = Bar { name: format!("{} more", count - MAX_GAINS), values: Vec::new(), remark: String::new() };
    bars.splice(half..count - half, [gap]);
    format!(" The {half} greatest and least of {count} are shown.")
}

pub fn mispredict_rate(samples: &Samples) -> Option<Figure> {
    let rated = planned(samples).filter(|(_, case)| case.mispredict_rate.is_some());
    let means = means(rated, |_, case| (case.machine, case.policy, case.mispredict_rate.map_or(0, f32::to_bits)), cost);
    let several_machines = !means.keys().map(|key| key.0).all_equal();
    let mut lines = IndexMap::<_, Vec<(f64, f64)>>::new();
    for (&(machine, policy, rate), mean) in means.iter().filter(|(_, mean)| mean.rows > 0) {
        lines.entry((machine, policy)).or_default().push((100.0 * f64::from(f32::from_bits(rate)), mean.value()));
    }
    let lines = lines.into_iter().filter(|(_, points)| points.len() > 1).map(|((machine, policy), mut points)| {
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let name =
            several_machines.then_some(machine).into_iter().chain([policy]).map(|part| samples.text(part)).join(": ");
        Series::new(short(&name), Mark::Line, points)
    });
    let mut series: Vec<_> = lines.collect();
    let (failures, more) = (failure_note(means.values()), shorten(&mut series, MAX_SERIES));
    let caption = format!("The geometric mean of the expected cycles. {failures}{more}");
    let (x, y) = (Axis::new("Mispredict rate (%)", Scale::Linear), Axis::new("Cycles for an iteration", Scale::Linear));
    (!series.is_empty()).then_some(Figure {
        title: "Cmov against branch",
        caption,
        chart: Chart::Plane { x, y, series },
    })
}

pub fn pareto(samples: &Samples) -> Option<Figure> {
    let priced = planned(samples).filter(|(_, case)| case.machine_cost.is_some());
    let means = means(priced, |_, case| (case.machine, case.machine_cost.map_or(0, f32::to_bits)), cost);
    let machines = means.iter().filter(|(_, mean)| mean.rows > 0).map(|(&(machine, price), mean)| Priced {
        name: samples.text(machine),
        price: f32::from_bits(price).into(),
        cycles: mean.value(),
    });
    let machines =
        machines.sorted_by(|a, b| a.price.total_cmp(&b.price).then(a.cycles.total_cmp(&b.cycles))).collect_vec();
    let mut fastest = f64::INFINITY;
    let (front, beaten): (Vec<_>, Vec<_>) = machines.iter().partition(|machine| {
        let improves = machine.cycles < fastest;
        fastest = fastest.min(machine.cycles);
        improves
    });
    let varied = varied_keys(&machines);
    let label = |machine: &Priced| match varied {
        Some(_) => changes(machine.name).map(|(_, value)| value).join("/"),
        None => short(machine.name),
    };
    let series = |name: String, mark, machines: &[Priced], is_labelled| Series {
        labels: machines.iter().filter(|_| is_labelled).map(label).collect(),
        ..Series::new(name, mark, machines.iter().map(|machine| (machine.price, machine.cycles)).collect())
    };
    let key = varied.as_ref().map(|keys| format!(" ({keys})")).unwrap_or_default();
    let series = vec![
        series(format!("Pareto front{key}"), Mark::Line, &front, true),
        series("dominated".into(), Mark::Dots, &beaten, beaten.len() <= MAX_LABELLED),
    ];
    let failures = failure_note(means.values());
    let caption = format!("Each machine's price against the geometric mean of the expected cycles. {failures}");
    let (x, y) = (Axis::new("Machine cost", Scale::Fitted), Axis::new("Cycles for an iteration", Scale::Fitted));
    (machines.len() > 1).then_some(Figure {
        title: "Pareto front of machines",
        caption,
        chart: Chart::Plane { x, y, series },
    })
}

#[derive(Clone, Copy)]
struct Priced<'a> {
    name: &'a str,
    price: f64,
    cycles: f64,
}

/// The parameters and values in a name such as `vliw4 units.mem=2 units.fpu=1`.
fn changes(machine: &str) -> impl Iterator<Item = (&str, &str)> {
    machine.split(' ').filter_map(|part| part.split_once('='))
}

/// The parameters that were varied, if those are all that tells the machines apart.
fn varied_keys(machines: &[Priced]) -> Option<String> {
    let keys = short(&changes(machines.first()?.name).map(|(key, _)| key).join("/"));
    (machines.iter().map(|machine| machine.name.split(' ').next()).all_equal() && !keys.is_empty()).then_some(keys)
}

/// A label without the part of a parameter's key that goes without saying.
fn short(label: &str) -> String {
    label.replace("units.", "").replace("classes.", "")
}
