//! What is found and what is proved, against exhaustive search and against other methods.

use super::oracle::{all_schedules, cases, ii_of, is_feasible, random_problem, run};
use crate::mii::{Demand, energy_bound, packing_refutes};
use crate::modulo::*;
use crate::problem::{Edge, Graph, Problem, Schedule, check};
use crate::resources::Use;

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
    let mut compared = 0;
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
            compared += 1;
        }
    }
    assert!(compared >= 40, "only {compared} cases had a schedule");
}

#[test]
fn auto_agrees_with_sat_on_larger_problems() {
    let mut proved = 0;
    for seed in cases(120) {
        let mut problem = random_problem(seed, 12);
        problem.limit_registers((seed % 8 > 5).then_some(3 + (seed / 8 % 4) as u32));
        let options = Options { max_ii: Some(24), ..Options::default() };
        let [auto, sat] = ["auto", "sat:budget=2000"].map(|name| run(&problem, name, &options));
        assert!(auto.lower_bound <= ii_of(&sat).unwrap_or(u32::MAX), "{problem:?}");
        assert!(sat.lower_bound <= ii_of(&auto).unwrap_or(u32::MAX), "{problem:?}");
        if sat.status() == Status::Optimal {
            assert_eq!(ii_of(&auto), ii_of(&sat), "{problem:?}");
            proved += 1;
        }
    }
    assert!(proved >= 80, "sat proved only {proved}");
}

#[test]
fn the_learning_solver_alone_agrees_with_sat() {
    let mut refuted = 0;
    for seed in cases(200) {
        let mut problem = random_problem(seed, 10);
        problem.limit_registers((seed % 8 > 5).then_some(2 + (seed / 8 % 4) as u32));
        let instance = Instance::new(&problem).unwrap();
        let ii = (instance.mii()..).find(|&ii| instance.bad_ii(ii).is_none()).unwrap();
        let Ok(model) = model::Model::new(&instance, ii, &limits::Limits::of(&problem), &mut { u64::MAX }) else {
            continue;
        };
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

/// Two ops three cycles apart, which each hold one unit in cycles 0, 2 and 4, tile six slots but collide in seven.
#[test]
fn a_feasible_ii_can_lie_below_an_infeasible_one() {
    let mut problem = Problem::new("gapped");
    let unit = problem.add_resource("unit", 1);
    let class = problem.add_class("gapped", 1, [0, 2, 4].map(|start| Use { start, ..Use::at_issue(unit) }));
    let [a, b] = ["a", "b"].map(|name| problem.add_op(name, class));
    problem.edges.extend([Edge::order(a, b, 3), Edge::order(b, a, -3)]);
    assert!(is_feasible(&problem, 6) && !is_feasible(&problem, 7));
    assert_all_agree(&problem, 9, Some(6));
    let at_seven = run(&problem, "auto", &Options { min_ii: Some(7), max_ii: Some(7), ..Options::default() });
    assert!(matches!(at_seven.attempts[..], [Attempt { failure: Failure::Impossible(_), .. }]), "{at_seven:?}");
    assert_eq!(at_seven.lower_bound, 6);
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
fn declared_bad_iis_do_not_hide_the_iis_below_them() {
    let mut tried = 0;
    for mut problem in cases(150).map(|seed| random_problem(2 * seed, 10)) {
        problem.limit_registers(Some(3));
        let options = Options { max_ii: Some(40), ..Options::default() };
        let outcome = run(&problem, "auto", &options);
        if outcome.status() == Status::Optimal && !outcome.attempts.is_empty() {
            let bad = (outcome.lower_bound + 1..40).filter(|ii| ii % 8 != 0);
            problem.classes.iter_mut().for_each(|class| class.bad_iis.extend(bad.clone()));
            assert_eq!(ii_of(&run(&problem, "auto", &options)), ii_of(&outcome), "{problem:?}");
            tried += 1;
        }
    }
    assert!(tried >= 10, "only {tried} cases had a gap");
}
