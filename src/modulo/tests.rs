//! Every scheduler and bound against exhaustive search, on small random problems.

use fastrand::Rng;
use index_vec::index_vec;

use super::*;
use crate::mii::{Demand, energy_bound, packing_refutes};
use crate::problem::{Class, Cycle, Edge, EdgeKind, Graph, Op, OpId, Problem, Schedule, Times, check};
use crate::resources::{ReservationTable, Resource, ResourceId, Use};

/// How many times the usual number of cases to run.
fn cases(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("MODSCHED_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// A valid problem. Odd seeds have gapped tables and negative latencies, so their feasibility is not monotone.
fn random_problem(seed: u64, most_ops: usize) -> Problem {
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
fn is_feasible(problem: &Problem, ii: u32) -> bool {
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
fn all_schedules(problem: &Problem, ii: u32) -> impl Iterator<Item = Schedule> {
    let (ops, span) = (problem.ops.len() as u32, ii * problem.max_stages.unwrap());
    let times = (0..span.pow(ops))
        .map(move |choice| (0..ops).map(|op| Cycle::from(choice / span.pow(op) % span)).collect::<Times>());
    times
        .filter(|times| times.contains(&0))
        .map(move |times| Schedule { ii, times })
        .filter(|found| check(problem, found).is_ok())
}

fn run(problem: &Problem, scheduler: &str, options: &Options) -> Outcome {
    schedule(problem, &*scheduler_named(scheduler).unwrap(), options)
        .unwrap_or_else(|error| panic!("{scheduler}, {}: {error}", problem.name))
}

fn ii_of(outcome: &Outcome) -> Option<u32> {
    outcome.schedule.as_ref().map(|found| found.ii)
}

/// Heuristics never beat the optimum, no bound passes it, and the exact methods prove it.
fn assert_all_agree(problem: &Problem, max_ii: u32, optimum: Option<u32>) {
    for SchedulerInfo { name, .. } in SCHEDULERS {
        let outcome = run(problem, name, &Options { max_ii: Some(max_ii), ..Options::default() });
        let context = format!("{name} on {problem:?}: {outcome:?}");
        assert!(outcome.lower_bound <= optimum.unwrap_or(u32::MAX), "{context}");
        assert!(ii_of(&outcome).is_none_or(|ii| optimum.is_some_and(|optimum| optimum <= ii)), "{context}");
        if ["auto", "sat", "ilp"].contains(name) {
            assert_eq!(ii_of(&outcome), optimum, "{context}");
            assert!(optimum.is_none() || outcome.status() == Status::Optimal, "{context}");
        }
    }
}

#[test]
fn schedulers_agree_with_exhaustive_search() {
    let mut above_mii = 0;
    for problem in cases(150).map(|seed| random_problem(seed, 5)) {
        let optimum = (1..=7).find(|&ii| is_feasible(&problem, ii));
        above_mii += u32::from(optimum > Some(Instance::new(&problem).unwrap().mii()));
        assert_all_agree(&problem, 7, optimum);
    }
    assert!(above_mii >= 10, "only {above_mii} cases needed a proof");
}

#[test]
fn schedulers_agree_with_exhaustive_search_under_limits() {
    let mut raised = 0;
    for seed in cases(80) {
        let mut problem = random_problem(seed, 4);
        let unlimited = ii_of(&run(&problem, "auto", &Options::default()));
        problem.max_stages = Some(1 + (seed / 2 % 2) as u32);
        problem.limit_registers(Some(1 + (seed / 4 % 3) as u32));
        let optimum = (1..=5).find(|&ii| all_schedules(&problem, ii).next().is_some());
        raised += u32::from(optimum > unlimited);
        assert_all_agree(&problem, 5, optimum);
    }
    assert!(raised >= 5, "the limits raised only {raised} IIs");
}

#[test]
fn objectives_reach_the_exhaustive_minimum() {
    for seed in cases(60) {
        let problem = Problem { max_stages: Some(2), ..random_problem(seed, 4) };
        for objective in [Objective::Registers, Objective::Length] {
            let measure = |found: &Schedule| match objective {
                Objective::Registers => found.max_live(&problem),
                Objective::Length => found.length(&problem),
            };
            // The solver's own schedules leave more to improve than those of `auto`.
            let outcome =
                run(&problem, "sat", &Options { objective: Some(objective), max_ii: Some(4), ..Options::default() });
            let Some(found) = &outcome.schedule else { continue };
            assert_eq!(outcome.objective_proved, Some(true));
            assert_eq!(
                Some(measure(found)),
                all_schedules(&problem, found.ii).map(|other| measure(&other)).min(),
                "{problem:?}"
            );
        }
    }
}

#[test]
fn auto_agrees_with_sat_on_larger_problems() {
    for seed in cases(120) {
        let mut problem = random_problem(seed, 12);
        problem.limit_registers((seed % 8 > 5).then_some(3 + (seed / 8 % 4) as u32));
        let options = Options { max_ii: Some(24), ..Options::default() };
        let [auto, sat] = ["auto", "sat:budget=2000"].map(|name| run(&problem, name, &options));
        assert!(auto.lower_bound <= ii_of(&sat).unwrap_or(u32::MAX), "{problem:?}");
        assert!(sat.lower_bound <= ii_of(&auto).unwrap_or(u32::MAX), "{problem:?}");
    }
}

#[test]
fn the_learning_solver_alone_agrees_with_sat() {
    let mut refuted = 0;
    for seed in cases(200) {
        let mut problem = random_problem(seed, 10);
        problem.limit_registers((seed % 8 > 5).then_some(2 + (seed / 8 % 4) as u32));
        let instance = Instance::new(&problem).unwrap();
        let ii = (instance.mii()..).find(|&ii| instance.bad_ii(ii).is_none()).unwrap();
        let Ok(model) = model::Model::new(&instance, ii, &limits::Limits::of(&problem)) else { continue };
        match learning::Solver::new(&model).unwrap().solve(1_000_000) {
            model::Answer::Solved(times) => check(&problem, &Schedule { ii, times: model.schedule(&times) }).unwrap(),
            model::Answer::Impossible => {
                let only = Options { min_ii: Some(ii), max_ii: Some(ii), ..Options::default() };
                assert_eq!(ii_of(&run(&problem, "sat", &only)), None, "{problem:?}");
                refuted += 1;
            }
            model::Answer::Unknown => {}
        }
    }
    assert!(refuted >= 10, "only {refuted} refutations");
}

#[test]
fn witnesses_hold_and_their_bounds_are_sound() {
    let (mut energies, mut packings) = (0, 0);
    for problem in cases(300).map(|seed| random_problem(seed, 9)) {
        let instance = Instance::new(&problem).unwrap();
        let has_schedule = |ii| {
            ii_of(&run(&problem, "sat", &Options { min_ii: Some(ii), max_ii: Some(ii), ..Options::default() }))
                .is_some()
        };
        if let Some(mut energy) = energy_bound(&problem, &Graph::new(&problem), instance.mii(), u64::MAX) {
            assert!(energy.witness.holds(&problem), "{problem:?}");
            assert!(!(instance.mii()..energy.witness.bound.ii.min(30) as u32).any(has_schedule), "{problem:?}");
            energies += u32::from(energy.witness.bound.ii > instance.mii().into());
            energy.witness.steps.iter_mut().for_each(|step| step.gap += 100);
            assert!(energy.witness.steps.is_empty() || !energy.witness.holds(&problem));
        }
        if let Some(witness) = packing_refutes(&problem, &Demand::new(&problem), instance.mii(), &mut 1_000_000) {
            assert!(witness.holds(&problem) && !has_schedule(witness.ii), "{problem:?}");
            assert!(!crate::mii::PackingWitness { ii: 100, ..witness }.holds(&problem));
            packings += 1;
        }
    }
    assert!(energies >= 5 && packings >= 5, "{energies} energy and {packings} packing bounds");
}

/// Two ops that hold one unit in cycles 0 and 2 tile four slots, but a third slot apart they collide.
#[test]
fn a_feasible_ii_can_lie_below_an_infeasible_one() {
    let mut problem = Problem::new("gapped");
    let unit = problem.resources.push(Resource { name: "unit".into(), count: 1 });
    let table: ReservationTable = [0, 2, 4].into_iter().map(|start| Use { start, ..Use::at_issue(unit) }).collect();
    let class = problem.classes.push(Class::new("gapped", 1, table));
    problem.ops = index_vec![Op { name: "a".into(), class }, Op { name: "b".into(), class }];
    let (a, b) = (OpId::new(0), OpId::new(1));
    let order = |from, to, latency| Edge { from, to, latency, distance: 0, kind: EdgeKind::Order };
    problem.edges = index_vec![order(a, b, 3), order(b, a, -3)];
    assert!(is_feasible(&problem, 6) && !is_feasible(&problem, 7));
    assert_all_agree(&problem, 9, Some(6));
    let at_seven = run(&problem, "auto", &Options { min_ii: Some(7), max_ii: Some(7), ..Options::default() });
    assert!(matches!(at_seven.attempts[..], [Attempt { failure: Failure::Impossible(_), .. }]), "{at_seven:?}");
    assert_eq!(at_seven.lower_bound, 6);
}

#[test]
fn declared_bad_iis_do_not_hide_the_iis_below_them() {
    let mut problem = Problem::new("bad");
    let unit = problem.resources.push(Resource { name: "unit".into(), count: 1 });
    let class = problem
        .classes
        .push(Class { bad_iis: (1..=9).collect(), ..Class::new("op", 1, [Use::at_issue(unit)].into_iter().collect()) });
    problem.ops = index_vec![Op { name: "a".into(), class }, Op { name: "b".into(), class }];
    assert_all_agree(&problem, 12, Some(10));
}

#[test]
fn the_solvers_decline_what_is_too_large_to_encode() {
    let mut problem = Problem::new("long");
    let unit = problem.resources.push(Resource { name: "unit".into(), count: 1 });
    let class = problem.classes.push(Class::new(
        "op",
        1,
        [Use { cycles: 10_000, ..Use::at_issue(unit) }].into_iter().collect(),
    ));
    problem.ops = index_vec![Op { name: "a".into(), class }, Op { name: "b".into(), class }];
    let statuses = ["auto", "sat", "ilp"].map(|name| run(&problem, name, &Options::default()).status());
    assert_eq!(statuses, [Status::Optimal, Status::Failed, Status::Failed]);
}

#[test]
fn auto_returns_a_schedule_on_the_smallest_budget() {
    for mut problem in cases(100).map(|seed| random_problem(seed, 40)) {
        problem.edges.retain(|edge| edge.distance > 0 || edge.from < edge.to);
        let outcome = run(&problem, "auto", &Options { effort: 1e-9, ..Options::default() });
        assert!(ii_of(&outcome) >= Some(outcome.lower_bound), "{problem:?}");
    }
}

#[test]
fn a_wrong_answer_never_gets_out() {
    struct AllAtOnce;
    impl Scheduler for AllAtOnce {
        fn run(&self, search: &mut Search) {
            let ops = search.instance.problem.ops.len();
            search.ascend(|_| Verdict::Found(index_vec![0; ops]));
        }
    }
    let mut problem = random_problem(0, 4);
    problem.edges = index_vec![Edge { from: 0.into(), to: 1.into(), latency: 1, distance: 0, kind: EdgeKind::Data }];
    assert!(matches!(schedule(&problem, &AllAtOnce, &Options::default()), Err(ScheduleError::Rejected(_))));
}

#[test]
fn parameters_are_read_and_mistakes_named() {
    let problem = random_problem(6, 30);
    let times = |spec| run(&problem, spec, &Options::default()).schedule;
    assert_eq!(times("IMS: budget=16 :priority=height"), times("ims"));
    assert_ne!(times("ims:priority=random:seed=1"), times("ims:priority=random:seed=2"));
    for (spec, fault) in
        [("imz", "choose from"), ("ims:budjet=2", "budjet"), ("ims:budget=0", "at least 1"), ("swing:order=x", "`x`")]
    {
        assert!(scheduler_named(spec).err().unwrap().to_string().contains(fault), "{spec}");
    }
}
