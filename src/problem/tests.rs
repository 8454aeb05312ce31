//! The checker against schedules broken on purpose, the measures against their definitions, and bad problems.

use fastrand::Rng;

use super::*;
use crate::resources::{Resource, Use};

/// A load that feeds an accumulating multiply-add, which holds its unit for two cycles.
fn dot() -> Problem {
    let mut problem = Problem::new("dot");
    let [issue, fpu] = ["issue", "fpu"].map(|name| problem.add_resource(name, 1));
    let load = problem.add_class("load", 3, [Use::at_issue(issue)]);
    let fma = problem.add_class("fma", 4, [Use::at_issue(issue), Use { cycles: 2, ..Use::at_issue(fpu) }]);
    let [x, s] = [("x", load), ("s", fma)].map(|(name, class)| problem.add_op(name, class));
    problem.edges.extend([Edge::data(x, s, 3), Edge::data(s, s, 4).carried(1)]);
    problem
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
        problem.edges.push(
            Edge::data(op, to, (schedule.times[to] + Cycle::from(distance * ii) - time) as i32).carried(distance),
        );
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
    for (mut problem, schedule) in (0..500).map(tight_pair) {
        let mut live = vec![0_u32; schedule.ii as usize];
        for edge in &problem.edges {
            let cycles = schedule.times[edge.from]..schedule.times[edge.to] + Cycle::from(edge.distance * schedule.ii);
            cycles.for_each(|cycle| live[cycle.rem_euclid(schedule.ii.into()) as usize] += 1);
        }
        let most = live.into_iter().max().unwrap();
        assert_eq!(schedule.max_live(&problem), u64::from(most));
        for limit in most.saturating_sub(1)..=most {
            problem.limit_registers(Some(limit));
            assert_eq!(check(&problem, &schedule).is_ok(), limit == most);
        }
    }
}

#[test]
fn components_are_the_sets_of_ops_that_reach_each_other() {
    for (mut problem, _) in (0..300).map(tight_pair) {
        let extra: Vec<Edge> =
            problem.edges.iter().step_by(3).map(|edge| Edge::data(edge.to, OpId::new(0), 0).carried(1)).collect();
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
    let (entity, message) = fault(|problem| problem.edges[1] = Edge::data(1.into(), 0.into(), -2)).unwrap_err();
    assert_eq!(entity, Entity::Edge(1.into()));
    assert_eq!(message, "the cycle x -> s -> x has distance 0 and latency 1, so no II can meet it");
    assert_eq!(fault(|problem| problem.edges[1] = Edge::data(1.into(), 0.into(), -3)), Ok(()));
    assert_eq!(fault(|problem| problem.ops[1].name = "x".into()).unwrap_err().1, "two ops are named `x`");
    assert!(fault(|problem| problem.resources[1].count = 0).unwrap_err().1.contains("needs 1 units of `fpu`"));
    assert_eq!(fault(|problem| problem.edges[0].distance = u32::MAX).unwrap_err().0, Entity::Edge(0.into()));
    assert_eq!(
        fault(|problem| problem.classes[1].table.uses[1].start = u32::MAX).unwrap_err().0,
        Entity::Class(1.into())
    );
}
