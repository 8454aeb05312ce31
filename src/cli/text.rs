//! A result as a person reads it.

use std::collections::BTreeMap;
use std::fmt::Write;

use itertools::Itertools;

use crate::driver::{Row, Solved, Status};
use crate::mii::ResMii;
use crate::modulo::Outcome;
use crate::problem::{Problem, Schedule};
use crate::resources::Resource;

/// A kernel whose table would be wider than this is listed a cell to a line.
const MAX_TABLE_WIDTH: usize = 120;
/// Of a longer critical cycle, only about this many ops are named.
const MAX_CYCLE_OPS: usize = 24;
/// Of more failed attempts than this, only the first and last few are shown.
const MAX_ATTEMPTS: usize = 24;

/// One loop's block of text. Errors have none: they go to standard error.
pub fn result(row: &Row, solved: Option<&Solved>) -> String {
    let Some(solved) = solved else {
        return if row.status == Status::Skipped {
            format!("{}: skipped: {}\n\n", row.name, row.reason)
        } else {
            String::new()
        };
    };
    let (problem, outcome) = (solved.problem(), solved.outcome());
    let mut text = headline(row);
    bounds(&mut text, problem, outcome);
    attempts(&mut text, problem, outcome);
    if let Some(schedule) = &outcome.schedule {
        measures(&mut text, problem, schedule, outcome);
        if let Solved::Pipelined(_, pipelines) = solved {
            pipelines[0].report().iter().for_each(|(label, content)| line(&mut text, label, content));
        }
        text += &kernel(problem, schedule);
    }
    if let Some((plan, _)) = solved.source() {
        text.extend(plan.to_string().lines().map(|line| format!("  {line}\n")));
    }
    text + "\n"
}

pub fn headline(row: &Row) -> String {
    let verdict = match (row.status, row.ii, row.lower_bound) {
        (Status::Optimal, Some(ii), _) => format!("II {ii}, optimal"),
        (_, Some(ii), Some(bound)) => format!("II {ii}, feasible; none below {bound} exists"),
        _ => format!("{}: {}", row.status, row.reason),
    };
    let fraction = match (row.jam, row.ii, row.unroll, row.cycles_per_iteration) {
        (None, Some(ii), Some(unroll), Some(cycles)) => format!("; fractional II {ii}/{unroll} = {cycles}"),
        (Some(_), _, _, Some(cycles)) => format!("; {cycles:.2} cycles an iteration"),
        _ => String::new(),
    };
    let place = if row.machine.is_empty() { String::new() } else { format!(" on {}", row.machine) };
    let stopped = if row.timed_out == Some(true) { ", stopped by the time limit" } else { "" };
    let (ops, time) = (count(row.ops.unwrap_or(0), "op"), duration(row.time_us.unwrap_or(0.0)));
    format!("{}{place}: {verdict}{fraction} ({ops}; {} took {time}{stopped})\n", row.name, row.scheduler)
}

/// Adds a line with a label in the margin.
pub fn line(text: &mut String, label: &str, content: &str) {
    let _ = writeln!(text, "  {label:10} {content}");
}

fn bounds(text: &mut String, problem: &Problem, Outcome { res_mii, rec_mii, .. }: &Outcome) {
    let binds = |ii| if ii == res_mii.ii.max(rec_mii.ii) { " (binds)" } else { "" };
    let resource = workload(problem, res_mii).map_or("no resource is limited".into(), |work| work + binds(res_mii.ii));
    line(text, &format!("ResMII {}", res_mii.ii), &resource);
    let recurrence = rec_mii.critical.as_ref().map_or("no recurrence".into(), |cycle| {
        let (edges, latency, distance) = (&cycle.edges, cycle.latency(), cycle.distance());
        let names = edges.iter().chain(edges.first()).map(|edge| &problem.ops[edge.from].name);
        let more = if edges.len() > MAX_CYCLE_OPS { format!(" -> ... ({} ops)", edges.len()) } else { String::new() };
        let ops = names.take(MAX_CYCLE_OPS + 1).join(" -> ") + &more;
        format!("{ops} has latency {latency} over distance {distance}{}", binds(rec_mii.ii))
    });
    line(text, &format!("RecMII {}", rec_mii.ii), &recurrence);
}

/// What the busiest resource has to do.
pub fn workload(problem: &Problem, bound: &ResMii) -> Option<String> {
    let Resource { name, count: units } = &problem.resources[bound.bottleneck?];
    Some(format!("`{name}` has {} of work for {}", count(bound.demand, "cycle"), count((*units).into(), "unit")))
}

pub fn attempts(text: &mut String, problem: &Problem, outcome: &Outcome) {
    let hidden = MAX_ATTEMPTS / 2..outcome.attempts.len().saturating_sub(MAX_ATTEMPTS / 2);
    for (position, attempt) in outcome.attempts.iter().enumerate() {
        let (first, last) = (attempt.iis.start(), attempt.iis.end());
        if !hidden.contains(&position) {
            let label = if first == last { format!("II {first}") } else { format!("II {first}-{last}") };
            line(text, &label, &attempt.failure.describe(problem));
        } else if position == hidden.start {
            line(text, "...", &format!("{} more", hidden.len()));
        }
    }
}

fn measures(text: &mut String, problem: &Problem, schedule: &Schedule, outcome: &Outcome) {
    let (stages, length) = (count(schedule.stages(), "stage"), schedule.length(problem));
    let mut found = format!("scheduled: {stages}, length {length}, MaxLive {}", schedule.max_live(problem));
    if problem.register_files.len() > 1 || problem.register_files.iter().any(|file| file.limit.is_some()) {
        let files = problem.register_files.iter().zip(schedule.max_live_by_file(problem)).map(|(file, live)| {
            format!("{} {live}{}", file.name, file.limit.map(|limit| format!(" of {limit}")).unwrap_or_default())
        });
        let _ = write!(found, " ({})", files.collect::<Vec<_>>().join(", "));
    }
    found += match outcome.objective_proved {
        Some(true) => "; the objective is proved least",
        Some(false) => "; the objective is not proved least",
        None => "",
    };
    line(text, &format!("II {}", schedule.ii), &found);
}

/// The ops by slot and stage. Slots and stages in which nothing issues are left out.
fn kernel(problem: &Problem, schedule: &Schedule) -> String {
    let mut slots = BTreeMap::<u32, BTreeMap<u64, String>>::new();
    let mut widths = BTreeMap::new();
    for (id, op) in problem.ops.iter_enumerated() {
        let stage = schedule.stage(id);
        let cell = slots.entry(schedule.slot(id)).or_default().entry(stage).or_default();
        let _ = write!(cell, "{}{}", if cell.is_empty() { "" } else { " " }, op.name);
    }
    for (&stage, cell) in slots.values().flatten() {
        let width = widths.entry(stage).or_insert_with(|| format!("stage {stage}").len());
        *width = cell.chars().count().max(*width);
    }
    if 6 + widths.values().map(|width| width + 3).sum::<usize>() > MAX_TABLE_WIDTH {
        let cells = slots.iter().flat_map(|(slot, cells)| cells.iter().map(move |(stage, ops)| (slot, stage, ops)));
        let lines = cells.map(|(slot, stage, ops)| format!("  {slot:4} | {stage:5} | {ops}\n"));
        return format!("  slot | stage | ops\n{}", lines.collect::<String>());
    }
    let table_row = |first: &str, cell: &dyn Fn(u64) -> String| {
        let cells: String = widths.iter().map(|(&stage, &width)| format!(" | {:width$}", cell(stage))).collect();
        format!("  {first:>4}{}\n", cells.trim_end())
    };
    let body = slots
        .iter()
        .map(|(slot, cells)| table_row(&slot.to_string(), &|stage| cells.get(&stage).cloned().unwrap_or_default()));
    table_row("slot", &|stage| format!("stage {stage}")) + &body.collect::<String>()
}

/// A number and a noun that agrees with it.
pub fn count(number: u64, noun: &str) -> String {
    format!(
        "{number} {noun}{}",
        if number == 1 {
            ""
        } else if noun.ends_with('s') {
            "es"
        } else {
            "s"
        }
    )
}

fn duration(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{microseconds:.1} µs"),
        ..1e6 => format!("{:.1} ms", microseconds / 1e3),
        _ => format!("{:.1} s", microseconds / 1e6),
    }
}
