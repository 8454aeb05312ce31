//! The independent checker. It counts with plain integers and shares nothing with the schedulers.

use thiserror::Error;

use super::limits::{MAX_II, MAX_TIME};
use super::{Cycle, Problem, Schedule};
use crate::resources::ResourceId;

/// The first constraint that a schedule breaks.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Violation {
    #[error("the schedule has {times} times for {ops} ops")]
    WrongSize { times: usize, ops: usize },
    #[error("II {ii} is outside 1 to {MAX_II}")]
    IiOutOfRange { ii: u32 },
    #[error("op `{op}` issues at {time}, beyond the limit of {MAX_TIME}")]
    TimeOutOfRange { op: String, time: Cycle },
    #[error("class `{class}` forbids II {ii}")]
    BadIi { class: String, ii: u32 },
    #[error(
        "edge `{from}` -> `{to}` (latency {latency}, distance {distance}) is broken at II {ii}: \
         they issue at {from_time} and {to_time}"
    )]
    Edge { from: String, to: String, from_time: Cycle, to_time: Cycle, latency: i32, distance: u32, ii: u32 },
    #[error("resource `{resource}` is overused in slot {slot} at II {ii}: {held} units held, {count} exist")]
    Overuse { resource: String, slot: Cycle, held: i64, count: u32, ii: u32 },
    #[error("register file `{file}` holds {live} values at once, over its limit of {limit}")]
    Registers { file: String, live: u64, limit: u32 },
    #[error("the schedule has {stages} stages, over the limit of {limit}")]
    Stages { stages: u64, limit: u32 },
}

type Verdict = Result<(), Violation>;

/// Checks a schedule against every constraint of a valid problem.
pub fn check(problem: &Problem, schedule: &Schedule) -> Verdict {
    check_shape(problem, schedule)?;
    check_declared_bad_iis(problem, schedule)?;
    check_edges(problem, schedule)?;
    check_resources(problem, schedule)?;
    check_limits(problem, schedule)
}

/// Checks only the register and stage limits, of a schedule whose shape is right.
pub fn check_limits(problem: &Problem, schedule: &Schedule) -> Verdict {
    check_registers(problem, schedule)?;
    check_stages(problem, schedule)
}

fn check_shape(problem: &Problem, &Schedule { ii, ref times }: &Schedule) -> Verdict {
    if times.len() != problem.ops.len() {
        return Err(Violation::WrongSize { times: times.len(), ops: problem.ops.len() });
    }
    if !(1..=MAX_II).contains(&ii) {
        return Err(Violation::IiOutOfRange { ii });
    }
    match times.position(|time| !(-MAX_TIME..=MAX_TIME).contains(time)) {
        Some(op) => Err(Violation::TimeOutOfRange { op: problem.ops[op].name.clone(), time: times[op] }),
        None => Ok(()),
    }
}

fn check_declared_bad_iis(problem: &Problem, &Schedule { ii, .. }: &Schedule) -> Verdict {
    match problem.ops.indices().map(|op| problem.class_of(op)).find(|class| class.bad_iis.contains(&ii)) {
        Some(class) => Err(Violation::BadIi { class: class.name.clone(), ii }),
        None => Ok(()),
    }
}

fn check_edges(problem: &Problem, &Schedule { ii, ref times }: &Schedule) -> Verdict {
    for edge in &problem.edges {
        let (from_time, to_time, latency, distance) = (times[edge.from], times[edge.to], edge.latency, edge.distance);
        if to_time + Cycle::from(distance) * Cycle::from(ii) < from_time + Cycle::from(latency) {
            let (from, to) = (problem.ops[edge.from].name.clone(), problem.ops[edge.to].name.clone());
            return Err(Violation::Edge { from, to, from_time, to_time, latency, distance, ii });
        }
    }
    Ok(())
}

fn check_resources(problem: &Problem, schedule: &Schedule) -> Verdict {
    let mut held = 0;
    for (resource, slot, change) in load_changes(problem, schedule) {
        held += change;
        let count = problem.resources[resource].count;
        if held > i64::from(count) {
            let resource = problem.resources[resource].name.clone();
            return Err(Violation::Overuse { resource, slot, held, count, ii: schedule.ii });
        }
    }
    Ok(())
}

/// Where the load of each resource changes, by resource and slot. Each resource's changes sum to 0.
fn load_changes(problem: &Problem, schedule: &Schedule) -> Vec<(ResourceId, Cycle, i64)> {
    let ii = Cycle::from(schedule.ii);
    let mut changes = Vec::new();
    for (op, time) in schedule.times.iter_enumerated() {
        for held in &problem.class_of(op).table.uses {
            let first = (time + Cycle::from(held.start)).rem_euclid(ii);
            let end = first + Cycle::from(held.cycles);
            let (units, laps) = (i64::from(held.units), end / ii);
            changes.extend([(held.resource, first, units), (held.resource, end % ii, -units)]);
            if laps > 0 {
                changes.extend([(held.resource, 0, units * laps), (held.resource, ii, -units * laps)]);
            }
        }
    }
    changes.sort_unstable();
    let by_slot = changes.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
    by_slot.map(|same| (same[0].0, same[0].1, same.iter().map(|change| change.2).sum())).collect()
}

fn check_registers(problem: &Problem, schedule: &Schedule) -> Verdict {
    if problem.register_files.iter().all(|file| file.limit.is_none()) {
        return Ok(());
    }
    for (file, live) in problem.register_files.iter().zip(schedule.max_live_by_file(problem)) {
        if let Some(limit) = file.limit.filter(|&limit| live > u64::from(limit)) {
            return Err(Violation::Registers { file: file.name.clone(), live, limit });
        }
    }
    Ok(())
}

fn check_stages(problem: &Problem, schedule: &Schedule) -> Verdict {
    match problem.max_stages {
        Some(limit) if schedule.stages() > u64::from(limit) => {
            Err(Violation::Stages { stages: schedule.stages(), limit })
        }
        _ => Ok(()),
    }
}
