//! Single problems that are large in one way each, under every scheduler.

use modsched::frontend::generate::{Shape, Tables};
use modsched::frontend::json;
use modsched::input::read_text;
use modsched::modulo::{self, Options, SCHEDULERS};
use modsched::problem::{Edge, EdgeKind, OpId, Problem};
use modsched::resources::{Resource, Use};

use crate::{Family, Step};

pub fn families() -> Vec<Family> {
    let family = |name, sizes, make| Family { name, file: "problem.json", sizes, make, steps: steps() };
    vec![
        family("huge body", [1_000, 10_000], |ops| json::to_string(&body(ops, Tables::Long))),
        family("huge body on a result bus", [1_000, 10_000], |ops| json::to_string(&body(ops, Tables::Gapped))),
        family("one large recurrence", [500, 5_000], |ops| json::to_string(&one_recurrence(ops))),
        family("chain of carried edges", [1_000, 10_000], |ops| json::to_string(&carried_chain(ops))),
        family("one value with many readers", [1_000, 10_000], |ops| json::to_string(&many_readers(ops))),
        family("dense memory dependences", [300, 1_000], |ops| json::to_string(&dense_memory(ops))),
        family("long latencies", [100, 1_000], |factor| json::to_string(&long_latencies(factor))),
        family("long distances", [500, 5_000], |factor| json::to_string(&long_distances(factor))),
        family("long uses", [100, 1_000], |factor| json::to_string(&long_uses(factor))),
        family("many resources", [100, 1_000], |kinds| json::to_string(&many_resources(kinds))),
        family("register limit", [100, 1_000], |ops| json::to_string(&limited(ops, Some(24), None))),
        family("stage limit", [100, 1_000], |ops| json::to_string(&limited(ops, None, Some(2)))),
    ]
}

fn steps() -> Vec<Step> {
    let scheduled_by = |name: &'static str| {
        Step::new(format!("schedule FILE -s {name}")).with_library(move |input| {
            let problem = json::parse(&read_text(input).unwrap(), input).unwrap();
            let scheduler = modulo::scheduler_named(name).unwrap();
            move || drop(modulo::schedule(&problem, &*scheduler, &Options::default()))
        })
    };
    let others = ["schedule FILE --objective registers", "explain FILE"].map(Step::new);
    SCHEDULERS.iter().map(|info| scheduled_by(info.name)).chain(others).collect()
}

/// A loop whose recurrences are small.
fn body(ops: usize, tables: Tables) -> Problem {
    Shape { ops: ops..=ops, fan_in: 1.7, reach: 12, recurrences: 0.06, cycle_ops: 4, max_distance: 2, tables }
        .problem(8, 0)
}

fn connect(problem: &mut Problem, from: usize, to: usize, distance: u32, kind: EdgeKind) {
    let (from, to) = (OpId::new(from), OpId::new(to));
    let latency = if kind == EdgeKind::Data { problem.class_of(from).latency as i32 } else { 1 };
    problem.edges.push(Edge { from, to, latency, distance, kind });
}

/// Every op feeds a later one, and the last feeds the first of the next iteration.
fn one_recurrence(ops: usize) -> Problem {
    let mut problem = body(ops, Tables::Long);
    (1..ops).for_each(|op| connect(&mut problem, op - 1, (op + 9).min(ops - 1), 0, EdgeKind::Order));
    (0..10).for_each(|op| connect(&mut problem, ops - 1, op, 1, EdgeKind::Data));
    problem
}

/// A delay line: each op reads its successor's value from the iteration before.
fn carried_chain(ops: usize) -> Problem {
    let mut problem = body(ops, Tables::Simple);
    (1..ops).for_each(|op| connect(&mut problem, op, op - 1, 1, EdgeKind::Data));
    problem
}

fn many_readers(ops: usize) -> Problem {
    let mut problem = body(ops, Tables::Simple);
    for op in 1..ops - 1 {
        connect(&mut problem, 0, op, 0, EdgeKind::Data);
        connect(&mut problem, op, ops - 1, 0, EdgeKind::Data);
    }
    problem
}

/// Every third access is a store, which keeps its order with all the others, within and across iterations.
fn dense_memory(ops: usize) -> Problem {
    let mut problem = body(ops, Tables::Simple);
    let accesses: Vec<usize> = (0..ops).filter(|&op| problem.class_of(op.into()).name == "load").collect();
    for (index, &later) in accesses.iter().enumerate() {
        for (other, &earlier) in accesses[..index].iter().enumerate() {
            if index % 3 == 2 || other % 3 == 2 {
                connect(&mut problem, earlier, later, 0, EdgeKind::Order);
                connect(&mut problem, later, earlier, 1, EdgeKind::Order);
            }
        }
    }
    problem
}

fn long_latencies(factor: usize) -> Problem {
    let mut problem = one_recurrence(60);
    problem.classes.iter_mut().for_each(|class| class.latency *= factor as u32);
    problem.edges.iter_mut().filter(|edge| edge.latency > 1).for_each(|edge| edge.latency *= factor as i32);
    problem
}

fn long_distances(factor: usize) -> Problem {
    let mut problem = one_recurrence(60);
    problem.edges.iter_mut().for_each(|edge| edge.distance *= factor as u32);
    problem
}

fn long_uses(factor: usize) -> Problem {
    let mut problem = body(60, Tables::Long);
    let slow = problem.classes.iter_mut().flat_map(|class| &mut class.table.uses).filter(|held| held.cycles > 1);
    slow.for_each(|held| held.cycles *= factor as u32);
    problem
}

/// As in a circuit: each class has a unit of its own, which four ops share.
fn many_resources(kinds: usize) -> Problem {
    let mut problem = body(4 * kinds, Tables::Simple);
    let common = std::mem::take(&mut problem.classes);
    for (index, ops) in problem.ops.raw.chunks_mut(4).enumerate() {
        let unit = problem.resources.push(Resource { name: format!("unit{index}"), count: 1 });
        let mut class = common[ops[0].class].clone();
        (class.name, class.table) = (format!("class{index}"), [Use::at_issue(unit)].into_iter().collect());
        let class = problem.classes.push(class);
        ops.iter_mut().for_each(|op| op.class = class);
    }
    problem
}

fn limited(ops: usize, registers: Option<u32>, max_stages: Option<u32>) -> Problem {
    let mut problem = Problem { max_stages, ..body(ops, Tables::Long) };
    problem.edges.retain(|edge| edge.distance == 0 || edge.from < 100);
    problem.limit_registers(registers);
    problem
}
