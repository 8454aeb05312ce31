//! The paths that only large loops take.

use fastrand::Rng;

use super::oracle::{cases, ii_of, run};
use crate::modulo::{Options, Status};
use crate::problem::{Edge, OpId, Problem};
use crate::resources::Use;

/// Ops without edges, each of a class of its own, that hold one unit for these numbers of cycles.
fn on_one_unit(cycles: impl IntoIterator<Item = u32>) -> Problem {
    let mut problem = Problem::new("large");
    let unit = problem.add_resource("unit", 1);
    for (index, cycles) in cycles.into_iter().enumerate() {
        let class = problem.add_class(format!("c{index}"), 1, [Use { cycles, ..Use::at_issue(unit) }]);
        problem.add_op(format!("n{index}"), class);
    }
    problem
}

#[test]
fn the_solvers_decline_what_is_too_large_to_encode() {
    let problem = on_one_unit([10_000; 2]);
    let statuses = ["auto", "sat", "ilp"].map(|name| run(&problem, name, &Options::default()).status());
    assert_eq!(statuses, [Status::Optimal, Status::Failed, Status::Failed]);
}

#[test]
fn long_uses_are_packed_without_holes() {
    let mut problem = on_one_unit((0..12).map(|op| if op % 3 == 0 { 4_000 } else { 1 }));
    for first in [0, 3, 6, 9].map(OpId::new) {
        problem.edges.extend([Edge::data(first, first + 1, 4_700), Edge::data(first + 1, first, 1).carried(2)]);
    }
    assert_eq!(ii_of(&run(&problem, "auto", &Options { effort: 0.001, ..Options::default() })), Some(16_008));
}

/// `run` has the checker judge each schedule, in which far windows were out of date while ops were placed.
#[test]
fn one_large_recurrence_gets_close_to_its_bound() {
    for seed in cases(3) {
        let (mut random, mut problem) = (Rng::with_seed(seed), on_one_unit([1; 1_100]));
        problem.resources[0].count = 2;
        for op in (1..1_100).map(OpId::new) {
            let earlier = op - random.usize(1..=op.index().min(12));
            let far = OpId::new(random.usize(..op.index()));
            problem.edges.extend([Edge::data(earlier, op, random.i32(1..4)), Edge::order(op, far, 1).carried(1)]);
        }
        for name in ["auto", "ims"] {
            let outcome = run(
                &problem,
                name,
                &Options { effort: if name == "auto" { 0.001 } else { 1.0 }, ..Options::default() },
            );
            assert!(ii_of(&outcome).unwrap() <= outcome.lower_bound * 5 / 4, "{name}: {:?}", ii_of(&outcome));
        }
    }
}

#[test]
fn what_is_long_or_plentiful_costs_only_those_that_need_it() {
    let mut problem = on_one_unit([10_000]);
    let free = problem.add_class("free", 1, []);
    (0..4_000).for_each(|op| _ = problem.add_op(format!("free{op}"), free));
    assert_eq!(run(&problem, "ims", &Options::default()).status(), Status::Optimal);

    let mut problem = on_one_unit([1; 3]);
    let plentiful = problem.add_resource("plentiful", 1_000_000);
    problem.classes.iter_mut().for_each(|class| class.table.uses.push(Use::at_issue(plentiful)));
    assert_eq!(run(&problem, "sat", &Options::default()).status(), Status::Optimal);
}
