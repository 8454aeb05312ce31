//! The scheduling core inside a compiler: describe a loop, schedule it, learn why, and lay out the code.
//!
//!     cargo run --no-default-features --example embed

use std::error::Error;

use modsched::modulo::{self, Auto, Objective, Options};
use modsched::problem::{Edge, Problem, Schedule, check};
use modsched::resources::Use;

/// `y[i] = a * x[i] + y[i - 2]`, on a machine with two issue slots, one memory port and four registers.
fn filter() -> Problem {
    let mut problem = Problem::new("filter");
    let [issue, port, fpu] =
        [("issue", 2), ("port", 1), ("fpu", 1)].map(|(name, count)| problem.add_resource(name, count));
    let access = problem.add_class("access", 4, [Use::at_issue(issue), Use::at_issue(port)]);
    let add = problem.add_class("add", 3, [Use::at_issue(issue), Use::at_issue(fpu)]);
    // A multiply keeps its unit for two cycles.
    let multiply = problem.add_class("multiply", 5, [Use::at_issue(issue), Use { cycles: 2, ..Use::at_issue(fpu) }]);
    problem.limit_registers(Some(4));

    let ops = [("load", access), ("scale", multiply), ("sum", add), ("store", access)];
    let [load, scale, sum, store] = ops.map(|(name, class)| problem.add_op(name, class));
    problem.edges.extend([Edge::data(load, scale, 4), Edge::data(scale, sum, 5), Edge::data(sum, store, 3)]);
    problem.edges.push(Edge::data(sum, sum, 3).carried(2));
    problem
}

/// Prints one pass of the kernel. In pass `i`, an op of stage `s` works on iteration `i - s`; the prologue and the
/// epilogue are the passes in which only some of those iterations exist.
fn print_kernel(problem: &Problem, schedule: &Schedule) {
    for slot in 0..schedule.ii {
        print!("cycle {slot}:");
        for (id, op) in problem.ops.iter_enumerated().filter(|&(id, _)| schedule.slot(id) == slot) {
            print!(" {}[i - {}]", op.name, schedule.stage(id));
        }
        println!();
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let problem = filter();
    let outcome =
        modulo::schedule(&problem, &Auto, &Options { objective: Some(Objective::Length), ..Options::default() })?;
    println!("ResMII {}, RecMII {}", outcome.res_mii.ii, outcome.rec_mii.ii);
    for attempt in &outcome.attempts {
        println!("II {} to {}: {}", attempt.iis.start(), attempt.iis.end(), attempt.failure.describe(&problem));
    }
    let Some(schedule) = &outcome.schedule else {
        return Err(outcome.failure_reason(&problem).unwrap_or_default().into());
    };
    println!("II {}: {:?}, in {} stages", schedule.ii, outcome.status(), schedule.stages());
    print_kernel(&problem, schedule);

    // It has passed the checker already. Call that again after any change of your own.
    Ok(check(&problem, schedule)?)
}
