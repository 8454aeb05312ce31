//! The independent checker. It counts with plain integers and shares nothing with the schedulers.

use std::ops::Range;

use thiserror::Error;

use super::limits::{MAX_II, MAX_TIME};
use super::{Cycle, EdgeKind, Problem, RegisterFileId, Schedule};
use crate::resources::Resource;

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

type Checked = Result<(), Violation>;

/// Checks a schedule against every constraint of a problem.
///
/// # Panics
///
/// It may, on a problem that [`Problem::validate`] refuses.
pub fn check(problem: &Problem, schedule: &Schedule) -> Checked {
    check_shape(problem, schedule)?;
    check_declared_bad_iis(problem, schedule)?;
    check_edges(problem, schedule)?;
    check_resources(problem, schedule)?;
    check_registers(problem, schedule)?;
    check_stages(problem, schedule)
}

/// Checks only the schedule's shape, and the register and stage limits.
pub fn check_limits(problem: &Problem, schedule: &Schedule) -> Checked {
    check_shape(problem, schedule)?;
    check_registers(problem, schedule)?;
    check_stages(problem, schedule)
}

fn check_shape(problem: &Problem, &Schedule { ii, ref times }: &Schedule) -> Checked {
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

fn check_declared_bad_iis(problem: &Problem, &Schedule { ii, .. }: &Schedule) -> Checked {
    let forbids: Vec<bool> = problem.classes.iter().map(|class| class.bad_iis.contains(&ii)).collect();
    match problem.ops.iter().find(|op| forbids[op.class.index()]) {
        Some(op) => Err(Violation::BadIi { class: problem.classes[op.class].name.clone(), ii }),
        None => Ok(()),
    }
}

fn check_edges(problem: &Problem, &Schedule { ii, ref times }: &Schedule) -> Checked {
    for edge in &problem.edges {
        let (from_time, to_time, latency, distance) = (times[edge.from], times[edge.to], edge.latency, edge.distance);
        if to_time + Cycle::from(distance) * Cycle::from(ii) < from_time + Cycle::from(latency) {
            let (from, to) = (problem.ops[edge.from].name.clone(), problem.ops[edge.to].name.clone());
            return Err(Violation::Edge { from, to, from_time, to_time, latency, distance, ii });
        }
    }
    Ok(())
}

fn check_resources(problem: &Problem, &Schedule { ii, ref times }: &Schedule) -> Checked {
    let holds = times.iter_enumerated().flat_map(|(op, &time)| {
        problem.class_of(op).table.uses.iter().map(move |held| {
            let cycles = time + Cycle::from(held.start)..time + Cycle::from(held.start) + Cycle::from(held.cycles);
            (held.resource, cycles, i64::from(held.units))
        })
    });
    match loads(holds, ii).into_iter().find(|load| load.held > problem.resources[load.of].count.into()) {
        Some(Load { of, slot, held }) => {
            let Resource { name, count } = problem.resources[of].clone();
            Err(Violation::Overuse { resource: name, slot, held, count, ii })
        }
        None => Ok(()),
    }
}

fn check_registers(problem: &Problem, &Schedule { ii, ref times }: &Schedule) -> Checked {
    if problem.register_files.iter().all(|file| file.limit.is_none()) {
        return Ok(());
    }
    let mut last_reads = times.clone();
    for edge in problem.edges.iter().filter(|edge| edge.kind == EdgeKind::Data) {
        let read = times[edge.to] + Cycle::from(edge.distance) * Cycle::from(ii);
        last_reads[edge.from] = last_reads[edge.from].max(read);
    }
    let holds = times.indices().map(|op| (problem.class_of(op).register_file, times[op]..last_reads[op], 1));
    let limit_of =
        |load: &Load<RegisterFileId>| problem.register_files[load.of].limit.filter(|&limit| load.held > limit.into());
    match loads(holds, ii).iter().filter_map(|load| Some((load, limit_of(load)?))).max_by_key(|(load, _)| load.held) {
        Some((load, limit)) => Err(Violation::Registers {
            file: problem.register_files[load.of].name.clone(),
            live: load.held as u64,
            limit,
        }),
        None => Ok(()),
    }
}

fn check_stages(problem: &Problem, &Schedule { ii, ref times }: &Schedule) -> Checked {
    let Some(limit) = problem.max_stages else { return Ok(()) };
    let span = times.iter().max().zip(times.iter().min()).map_or(0, |(last, first)| last.abs_diff(*first));
    let stages = span / u64::from(ii) + 1;
    if stages > limit.into() { Err(Violation::Stages { stages, limit }) } else { Ok(()) }
}

/// How much of a resource or register file is held from one slot until its next load.
struct Load<T> {
    of: T,
    slot: Cycle,
    held: i64,
}

/// Folds holds of some units over some cycles onto the slots, and gives the load wherever it changes.
fn loads<T: Copy + Ord>(holds: impl Iterator<Item = (T, Range<Cycle>, i64)>, ii: u32) -> Vec<Load<T>> {
    let (ii, mut changes) = (Cycle::from(ii), Vec::new());
    for (of, cycles, units) in holds {
        let first = cycles.start.rem_euclid(ii);
        let end = first + cycles.end - cycles.start;
        changes.extend([(of, first, units), (of, end % ii, -units)]);
        if end >= ii {
            changes.extend([(of, 0, units * (end / ii)), (of, ii, -units * (end / ii))]);
        }
    }
    changes.sort_unstable();
    // The changes of each thing sum to 0, so one running total serves them all.
    let mut held = 0;
    let load = |same: &[(T, Cycle, i64)]| {
        held += same.iter().map(|&(.., change)| change).sum::<i64>();
        Load { of: same[0].0, slot: same[0].1, held }
    };
    changes.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(load).collect()
}
