//! The checker against schedules broken on purpose, the measures against their definitions, and bad problems.

use fastrand::Rng;
use index_vec::index_vec;

use super::*;
use crate::resources::{Resource, Use};

/// A load that feeds an accumulating multiply-add, which holds its unit for two cycles.
fn dot() -> Problem {
    let mut problem = Problem::new("dot");
    let [issue, fpu] =
        [("issue", 1), ("fpu", 1)].map(|(name, count)| problem.resources.push(Resource { name: name.into(), count }));
    let load = problem.classes.push(Class::new("load", 3, [Use::at_issue(issue)].into_iter().collect()));
    let uses = [Use::at_issue(issue), Use { cycles: 2, ..Use::at_issue(fpu) }];
    let fma = problem.classes.push(Class::new("fma", 4, uses.into_iter().collect()));
    let [x, s] = [("x", load), ("s", fma)].map(|(name, class)| problem.ops.push(Op { name: name.into(), class }));
    problem.edges = index_vec![data(x, s, 3, 0), data(s, s, 4, 1)];
    problem
}

fn data(from: OpId, to: OpId, latency: i32, distance: u32) -> Edge {
    Edge { from, to, latency, distance, kind: EdgeKind::Data }
}

fn at(ii: u32, times: &[Cycle]) -> Schedule {
    Schedule { ii, times: times.iter().copied().collect() }
}

#[test]
fn the_checker_names_each_kind_of_fault() {
    let fault = |problem: &Problem, schedule| check(problem, &schedule).unwrap_err().to_string();
    let mut problem = dot();
    assert_eq!(check(&problem, &at(4, &[0, 3])), Ok(()));
    assert_eq!(
        fault(&problem, at(4, &[0, 2])),
        "edge `x` -> `s` (latency 3, distance 0) is broken at II 4: they issue at 0 and 2"
    );
    assert!(fault(&problem, at(3, &[0, 4])).starts_with("edge `s` -> `s`"));
    assert!(fault(&problem, at(4, &[-3, 1])).starts_with("resource `issue` is overused in slot 1"));
    assert!(fault(&problem, at(0, &[0, 3])).starts_with("II 0"));
    assert!(fault(&problem, at(4, &[0])).contains("1 times for 2 ops"));
    assert!(fault(&problem, at(4, &[0, Cycle::MAX])).starts_with("op `s`"));
    problem.max_stages = Some(1);
    assert!(fault(&problem, at(4, &[0, 5])).contains("2 stages"));
    problem.limit_registers(Some(1));
    assert!(fault(&problem, at(4, &[0, 3])).contains("holds 2 values"));
    problem.classes[0].bad_iis.push(4);
    assert_eq!(fault(&problem, at(4, &[0, 3])), "class `load` forbids II 4");
}

/// A random schedule, and a problem made to fit it with no room to spare on any edge or resource.
fn tight_pair(seed: u64) -> (Problem, Schedule) {
    let (mut random, mut problem) = (Rng::with_seed(seed), Problem::new("tight"));
    let (ii, ops) = (random.u32(1..7), random.usize(2..9));
    let schedule = Schedule { ii, times: (0..ops).map(|_| random.i64(-9..20)).collect() };
    let mut held = vec![0; ii as usize];
    let unit = problem.resources.push(Resource { name: "unit".into(), count: 0 });
    for (op, time) in schedule.times.iter_enumerated() {
        let used = Use { resource: unit, start: random.u32(..5), cycles: random.u32(1..9), units: random.u32(1..3) };
        (used.start..used.end())
            .for_each(|cycle| held[(time + Cycle::from(cycle)).rem_euclid(ii.into()) as usize] += used.units);
        let class = problem.classes.push(Class::new("", 1, [used].into_iter().collect()));
        problem.ops.push(Op { name: format!("n{}", op.index()), class });
        let (to, distance) = (OpId::new((op.index() + random.usize(1..ops)) % ops), random.u32(..3));
        problem.edges.push(data(op, to, (schedule.times[to] + Cycle::from(distance * ii) - time) as i32, distance));
    }
    problem.resources[unit].count = held.into_iter().max().unwrap();
    (problem, schedule)
}

#[test]
fn the_checker_rejects_every_schedule_that_is_broken_on_purpose() {
    for (mut problem, schedule) in (0..500).map(tight_pair) {
        assert_eq!(check(&problem, &schedule), Ok(()));
        for op in problem.ops.indices() {
            let mut late = schedule.clone();
            late.times[op] += 1;
            assert!(matches!(check(&problem, &late), Err(Violation::Edge { .. })));
        }
        problem.resources[0].count -= 1;
        assert!(matches!(check(&problem, &schedule), Err(Violation::Overuse { .. })));
    }
}

#[test]
fn max_live_counts_cycle_by_cycle() {
    for (problem, schedule) in (0..500).map(tight_pair) {
        let mut live = vec![0; schedule.ii as usize];
        for edge in &problem.edges {
            let cycles = schedule.times[edge.from]..schedule.times[edge.to] + Cycle::from(edge.distance * schedule.ii);
            cycles.for_each(|cycle| live[cycle.rem_euclid(schedule.ii.into()) as usize] += 1);
        }
        assert_eq!(Some(schedule.max_live(&problem)), live.into_iter().max());
    }
}

#[test]
fn components_are_the_sets_of_ops_that_reach_each_other() {
    for (mut problem, _) in (0..300).map(tight_pair) {
        let extra: Vec<Edge> = problem.edges.iter().step_by(3).map(|edge| data(edge.to, OpId::new(0), 0, 1)).collect();
        problem.edges.extend(extra);
        let (graph, ops) = (Graph::new(&problem), problem.ops.len());
        let mut reaches: Vec<u32> = (0..ops).map(|op| 1 << op).collect();
        (0..ops).flat_map(|_| &problem.edges).for_each(|edge| reaches[edge.from.index()] |= reaches[edge.to.index()]);
        for (a, b) in (0..ops).flat_map(|a| (0..ops).map(move |b| (a, b))).filter(|&(a, b)| reaches[a] >> b & 1 == 1) {
            let order = graph.component_of(a.into()).cmp(&graph.component_of(b.into()));
            assert!(if reaches[b] >> a & 1 == 1 { order.is_eq() } else { order.is_lt() });
        }
    }
}

#[test]
fn bad_problems_name_the_thing_at_fault() {
    let fault = |change: fn(&mut Problem)| {
        let mut problem = dot();
        change(&mut problem);
        problem.validate().map_err(|invalid| (invalid.entity, invalid.message))
    };
    let (entity, message) = fault(|problem| problem.edges[1] = data(1.into(), 0.into(), -2, 0)).unwrap_err();
    assert_eq!(entity, Entity::Edge(1.into()));
    assert_eq!(message, "the cycle x -> s -> x has distance 0 and latency 1, so no II can meet it");
    assert_eq!(fault(|problem| problem.edges[1] = data(1.into(), 0.into(), -3, 0)), Ok(()));
    assert_eq!(fault(|problem| problem.ops[1].name = "x".into()).unwrap_err().1, "two ops are named `x`");
    assert!(fault(|problem| problem.resources[1].count = 0).unwrap_err().1.contains("needs 1 units of `fpu`"));
    assert_eq!(fault(|problem| problem.edges[0].distance = u32::MAX).unwrap_err().0, Entity::Edge(0.into()));
    assert_eq!(
        fault(|problem| problem.classes[1].table.uses[1].start = u32::MAX).unwrap_err().0,
        Entity::Class(1.into())
    );
}
