//! The search over IIs that the outside solvers share.

use crate::mii::NoDistances;
use crate::modulo::limits::Limits;
use crate::modulo::model::{Answer, Model};
use crate::modulo::{Proof, Search, Verdict};
use crate::problem::{Direction, Schedule, Times, whole_iis};

/// Elementary steps for building the models of all IIs, which a lower effort does not reduce.
const MODEL_STEPS: f64 = 2e9;

/// Gives the model of each II in turn to a solver, with half of the budget that is left.
///
/// The solver returns `None` for a model that is too large for it, which ends the search, as does a spent budget.
pub fn ascend(
    search: &mut Search,
    name: &'static str,
    budget: u64,
    mut solve: impl FnMut(&Model, u64) -> Option<Answer>,
) {
    let (instance, mut budget) = (search.instance, budget);
    let mut steps = search.budget(MODEL_STEPS).max(MODEL_STEPS as u64);
    let limits = Limits::of(instance.problem);
    search.ascend_until(|ii| {
        let answer = match Model::new(instance, ii, &limits, &mut steps) {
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
    graph.stretch_by(Direction::Forward, ii, &mut early.times, |short| whole_iis(short, ii));
    if limits.admit(model.instance.problem, &early) { early.times } else { times }
}
