//! Random problems, and their answers by exhaustive search.

use fastrand::Rng;

use crate::modulo::{Options, Outcome, schedule, scheduler_named};
use crate::problem::{Class, Cycle, Edge, EdgeKind, Op, OpId, Problem, Schedule, Times, check};
use crate::resources::{ReservationTable, Resource, ResourceId, Use};

/// The seeds to run. `MODSCHED_TEST_SCALE` multiplies their number.
pub fn cases(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("MODSCHED_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// A valid problem. Odd seeds have gapped tables and negative latencies, so their feasibility is not monotone.
pub fn random_problem(seed: u64, most_ops: usize) -> Problem {
    let (mut random, is_odd) = (Rng::with_seed(seed), seed % 2 == 1);
    loop {
        let mut problem = Problem::new(format!("seed {seed}"));
        for (name, most) in [("a", 3), ("b", 2), ("c", 2)] {
            problem.resources.push(Resource { name: name.into(), count: random.u32(1..=most) });
        }
        for class in 0..3 {
            let uses = (0..random.usize(0..4)).map(|_| Use {
                resource: ResourceId::new(random.usize(0..3)),
                start: if is_odd { random.u32(0..4) } else { 0 },
                cycles: 1 + u32::from(random.u8(0..4) == 0),
                units: 1 + u32::from(random.u8(0..8) == 0),
            });
            let mut table: ReservationTable = uses.collect();
            // An issue width over narrower units, as real machines have.
            table.uses.extend((seed % 5 < 2).then(|| Use::at_issue(ResourceId::new(0))));
            problem.classes.push(Class::new(format!("c{class}"), random.u32(0..4), table));
        }
        problem.classes[0].bad_iis.extend((random.u8(0..8) == 0).then(|| random.u32(1..6)));
        let ops = random.usize(2..=most_ops);
        problem.ops.extend((0..ops).map(|op| Op { name: format!("n{op}"), class: random.usize(0..3).into() }));
        for _ in 0..random.usize(0..=2 * ops + ops * ops / 8) {
            let (from, to) = (OpId::new(random.usize(0..ops)), OpId::new(random.usize(0..ops)));
            let distance = if from < to || random.u8(0..12) == 0 { 0 } else { 1 + u32::from(random.u8(0..5) == 0) };
            let kind = if random.bool() { EdgeKind::Data } else { EdgeKind::Order };
            problem.edges.push(Edge { from, to, latency: random.i32(if is_odd { -2 } else { 0 }..4), distance, kind });
        }
        if seed % 3 == 2 {
            // Loads that feed stores, which may alias the next iteration's loads.
            for (load, store) in
                (0..ops / 2).flat_map(|load| (ops / 2..ops).map(move |store| (load.into(), store.into())))
            {
                let edge = |from, to, latency, distance| Edge { from, to, latency, distance, kind: EdgeKind::Order };
                problem.edges.push(edge(store, load, random.i32(0..2), 1));
                problem.edges.extend(random.bool().then(|| edge(load, store, random.i32(1..4), 0)));
            }
        }
        if problem.validate().is_ok() {
            return problem;
        }
    }
}

/// Whether some choice of slots has stages that the checker accepts. Stages are the least that meet the edges.
pub fn is_feasible(problem: &Problem, ii: u32) -> bool {
    let (ops, period) = (problem.ops.len() as u32, Cycle::from(ii));
    (0..ii.pow(ops - 1)).any(|choice| {
        let mut times: Times = (0..ops).map(|op| Cycle::from(choice / ii.pow(op) % ii)).collect();
        for edge in (0..=ops).flat_map(|_| &problem.edges) {
            let short =
                times[edge.from] + Cycle::from(edge.latency) - Cycle::from(edge.distance) * period - times[edge.to];
            times[edge.to] += (short.max(0) as u64).next_multiple_of(ii.into()) as Cycle;
        }
        check(problem, &Schedule { ii, times }).is_ok()
    })
}

/// Every schedule of a problem with a stage limit, but for shifts.
pub fn all_schedules(problem: &Problem, ii: u32) -> impl Iterator<Item = Schedule> {
    let (ops, span) = (problem.ops.len() as u32, ii * problem.max_stages.unwrap());
    let times = (0..span.pow(ops))
        .map(move |choice| (0..ops).map(|op| Cycle::from(choice / span.pow(op) % span)).collect::<Times>());
    times
        .filter(|times| times.contains(&0))
        .map(move |times| Schedule { ii, times })
        .filter(|found| check(problem, found).is_ok())
}

pub fn run(problem: &Problem, scheduler: &str, options: &Options) -> Outcome {
    schedule(problem, &*scheduler_named(scheduler).unwrap(), options)
        .unwrap_or_else(|error| panic!("{scheduler}, {}: {error}", problem.name))
}

pub fn ii_of(outcome: &Outcome) -> Option<u32> {
    outcome.schedule.as_ref().map(|found| found.ii)
}
