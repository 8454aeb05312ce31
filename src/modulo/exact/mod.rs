//! Exact methods: one model of the problem at one II, and three solvers for it.

mod ilp;
pub(super) mod learning;
mod model;
mod sat;

pub use ilp::Ilp;
pub(super) use model::{Limits, Model, Pressure};
pub use sat::Sat;

use super::{Proof, Search, Verdict};
use crate::mii::NoDistances;
use crate::problem::{Cycle, Schedule, Times};

/// What a solver says of a [`Model`].
pub(super) enum Answer {
    /// A time for each variable.
    Solved(Vec<i32>),
    /// There is no solution.
    Impossible,
    /// The budget ran out.
    Unknown,
}

/// Gives the model of each II in turn to a solver, with half of the budget that is left.
///
/// The solver returns `None` for a model that is too large for it, which ends the search, as does a spent budget.
fn ascend(search: &mut Search, name: &'static str, budget: u64, solve: impl Fn(&Model, u64) -> Option<Answer>) {
    let (instance, mut budget) = (search.instance, budget);
    let limits = Limits::of(instance.problem);
    search.ascend_until(|ii| {
        let answer = match Model::new(instance, ii, &limits) {
            Err(NoDistances::PositiveCycle) => return Some(Verdict::Impossible(Proof::Exhausted(name))),
            Ok(model) if budget > 0 => (solve(&model, budget.div_ceil(2))?, model),
            Ok(_) | Err(NoDistances::TooLarge) => return None,
        };
        Some(match answer {
            (Answer::Solved(solution), model) => {
                Verdict::Found(in_earliest_stages(&model, model.schedule(&solution), &limits))
            }
            (Answer::Impossible, _) => Verdict::Impossible(Proof::Exhausted(name)),
            (Answer::Unknown, _) => {
                budget /= 2;
                Verdict::GaveUp
            }
        })
    });
}

/// The same slots, each in the earliest stage that the edges allow, unless that breaks a limit.
///
/// A solver takes any stage that a window reaches, and an edge of long distance makes windows wide.
fn in_earliest_stages(model: &Model, times: Times, limits: &Limits) -> Times {
    let (graph, ii) = (&model.instance.graph, model.ii());
    let mut early = Schedule { ii, times: times.iter().map(|&time| model.table.slot(time).into()).collect() };
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for &op in graph.order() {
            let short = graph.predecessors(op).iter().map(|arc| early.times[arc.op] + arc.gap(ii) - early.times[op]);
            let delay = (short.fold(0, Cycle::max) as u64).next_multiple_of(ii.into());
            early.times[op] += delay as Cycle;
            is_settled &= delay == 0;
        }
    }
    if limits.admit(model.instance.problem, &early) { early.times } else { times }
}
