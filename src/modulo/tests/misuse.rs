//! Schedulers that go wrong, and settings that are mistaken or cut the search short.

use std::time::Duration;

use index_vec::index_vec;

use super::oracle::{random_problem, run};
use crate::modulo::*;
use crate::problem::{Edge, Problem, Violation};

struct Scripted(fn(&mut Search));

impl Scheduler for Scripted {
    fn run(&self, search: &mut Search) {
        self.0(search);
    }
}

#[test]
fn a_wrong_answer_never_gets_out() {
    let mut problem = Problem { max_stages: Some(9), ..Problem::new("pair") };
    let class = problem.add_class("op", 1, []);
    let [a, b] = ["a", "b"].map(|name| problem.add_op(name, class));
    problem.edges.push(Edge::data(a, b, 1));
    problem.limit_registers(Some(9));
    let fault = |script| schedule(&problem, &Scripted(script), &Options::default()).unwrap_err();
    let all_at_once = fault(|search| search.ascend(|_| Verdict::Found(index_vec![0, 0])));
    assert!(matches!(all_at_once, ScheduleError::Rejected(Violation::Edge { .. })));
    let too_few = fault(|search| search.ascend(|_| Verdict::Found(index_vec![0])));
    assert_eq!(too_few, Violation::WrongSize { times: 1, ops: 2 }.into());
    assert_eq!(
        fault(|search| search.record(0, Verdict::Found(index_vec![0, 1]))),
        Violation::IiOutOfRange { ii: 0 }.into()
    );
    let false_proof = fault(|search| {
        search.record(1, Verdict::Impossible(Proof::Exhausted("a guess")));
        search.record(1, Verdict::Found(index_vec![0, 1]));
    });
    assert_eq!(false_proof, ScheduleError::Contradicted(1));
}

#[test]
fn a_search_that_the_time_limit_cuts_short_says_so() {
    let problem = random_problem(6, 30);
    let outcome = run(&problem, "ims", &Options { time_limit: Some(Duration::ZERO), ..Options::default() });
    assert!(outcome.timed_out);
    assert_eq!(outcome.failure_reason(&problem).unwrap(), "the time limit ran out");
}

#[test]
fn parameters_are_read_and_mistakes_named() {
    let problem = random_problem(6, 30);
    let times = |spec| run(&problem, spec, &Options::default()).schedule;
    assert_eq!(times("IMS: budget=16 :priority=height"), times("ims"));
    assert_ne!(times("ims:priority=random:seed=1"), times("ims:priority=random:seed=2"));
    for (spec, fault) in [
        ("imz", "choose from"),
        ("ims:budjet=2", "budjet"),
        ("ims:budget=0", "at least 1"),
        ("swing:order=x", "choose from swing, height"),
    ] {
        assert!(scheduler_named(spec).err().unwrap().to_string().contains(fault), "{spec}");
    }
}
