//! The model as an integer program with the structured constraints of Eichenberger and Davidson (PLDI 1997).
//!
//! Each variable has a 0-1 choice for every slot and a whole number for its stage. Dependences and lifetimes
//! are stated on sums of those choices, so their coefficients are all 1 or -1. The model's orderings, which are optional, are
//! left out to keep the program small.
//!
//! The simplex works in floating point, so neither of its answers is taken on trust.

use good_lp::{Expression, ProblemVariables, SolverModel, Variable, variable};

use super::ascend::ascend;
use super::size::{contended, slot_count, term_count};
use crate::mii::Link;
use crate::modulo::learning::Solver;
use crate::modulo::model::{self, Answer, Model, Pressure};
use crate::modulo::{Scheduler, Search};
use crate::problem::{Schedule, check};

/// The most coefficients. The node limit does not bound the simplex steps within a node, so this does.
const MAX_SIZE: usize = 50_000;
/// A node of a program with more coefficients than this counts as several.
const NODE_SIZE: usize = 2_000;
/// Elementary steps in which all of a problem's refutations must be confirmed.
const CONFIRMATION_BUDGET: f64 = 1e8;

/// Decides each II by branch and bound. It does not shorten lifetimes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ilp {
    /// Nodes allowed. An II may take half of what earlier undecided IIs have left.
    pub nodes: u32,
}

impl Default for Ilp {
    fn default() -> Self {
        Self { nodes: 1_000 }
    }
}

impl Scheduler for Ilp {
    fn run(&self, search: &mut Search) {
        let mut steps = search.budget(CONFIRMATION_BUDGET);
        let solve = |model: &Model, nodes| Some(confirmed(model, solve(model, nodes)?, &mut steps));
        ascend(search, "the ILP solver, confirmed in integers,", search.budget(self.nodes.into()), solve);
    }
}

/// The answer, if it also holds in integer arithmetic, where no tolerance can change it.
fn confirmed(model: &Model, answer: Answer, steps: &mut u64) -> Answer {
    let holds = match &answer {
        Answer::Solved(solution) => {
            check(model.instance.problem, &Schedule { ii: model.ii(), times: model.schedule(solution) }).is_ok()
        }
        Answer::Impossible => Solver::new(model).is_some_and(|mut solver| {
            let answer = solver.solve(*steps);
            *steps = steps.saturating_sub(solver.work());
            matches!(answer, Answer::Impossible)
        }),
        Answer::Unknown => false,
    };
    if holds { answer } else { Answer::Unknown }
}

/// The unknowns of one of the model's variables.
struct Unknowns {
    /// The slots that its window reaches, ascending.
    slots: Vec<(i32, Variable)>,
    stage: Variable,
}

impl Unknowns {
    /// 1 if the slot is in this range.
    fn within(&self, slots: impl std::ops::RangeBounds<i32>) -> Expression {
        self.slots.iter().filter(|(slot, _)| slots.contains(slot)).map(|&(_, chosen)| chosen).sum()
    }
}

/// About how many coefficients the program has.
fn coefficients(model: &Model) -> usize {
    let of_link =
        |link: &Link| slot_count(model, link.from) * (slot_count(model, link.from) + slot_count(model, link.to)) / 2;
    let (ii, values) =
        (model.ii() as usize, model.pressures.iter().map(|pressure| pressure.values.len()).sum::<usize>());
    model.links.iter().map(of_link).sum::<usize>()
        + contended(model, &model.uses_by_resource()).iter().map(|(_, uses)| term_count(model, uses)).sum::<usize>()
        + (values * ii + 2 * model.variables.len()) * ii
}

fn solve(model: &Model, nodes: u64) -> Option<Answer> {
    let ii = model.ii() as i32;
    let size = coefficients(model);
    // A program that the budget does not cover one node of is not begun.
    let nodes = nodes / size.div_ceil(NODE_SIZE).max(1) as u64;
    if size > MAX_SIZE || nodes == 0 {
        return None;
    }
    let mut variables = ProblemVariables::new();
    let declare = |time: &model::Variable| {
        let mut slots: Vec<i32> =
            (time.earliest..=time.latest).take(ii as usize).map(|time| time.rem_euclid(ii)).collect();
        slots.sort_unstable();
        let slots = slots.into_iter().map(|slot| (slot, variables.add(variable().binary()))).collect();
        let stages = variable().integer().clamp(time.earliest.div_euclid(ii), time.latest.div_euclid(ii));
        Unknowns { slots, stage: variables.add(stages) }
    };
    let unknowns: Vec<Unknowns> = model.variables.iter().map(declare).collect();
    let mut program = variables.minimise(0).using(good_lp::microlp);
    let constraints = (unknowns.iter().map(|unknowns| unknowns.within(..).eq(1)))
        .chain(model.links.iter().flat_map(|link| dependence(link, &unknowns, ii)))
        .chain(resources(model, &unknowns))
        .chain(model.pressures.iter().flat_map(|pressure| registers(pressure, &unknowns, ii)));
    for constraint in constraints {
        program.add_constraint(constraint);
    }
    let mut options = microlp::SolveOptions::default();
    options.node_limit = Some(nodes);
    Some(match program.as_inner().solve_with(options).map(microlp::SolveOutcome::into_solution) {
        Ok(Ok(solution)) => {
            Answer::Solved(times(&unknowns, solution.iter().map(|(_, value)| value.round() as i32), ii))
        }
        Err(microlp::Error::Infeasible) => Answer::Impossible,
        Ok(Err(_)) | Err(_) => Answer::Unknown,
    })
}

/// For each slot: if the source is in it or later, the target is not in the same stage at `slot + gap - 1` or sooner.
fn dependence(link: &Link, unknowns: &[Unknowns], ii: i32) -> impl Iterator<Item = good_lp::Constraint> {
    let (from, to, gap) = (&unknowns[link.from as usize], &unknowns[link.to as usize], link.gap as i32);
    from.slots.iter().map(move |&(slot, _)| {
        let too_soon = slot + gap - 1;
        let both = from.within(slot..) + to.within(..=too_soon.rem_euclid(ii));
        (both + from.stage - to.stage).leq(1 - too_soon.div_euclid(ii))
    })
}

fn resources(model: &Model, unknowns: &[Unknowns]) -> Vec<good_lp::Constraint> {
    let (ii, mut constraints) = (model.ii(), Vec::new());
    for (count, uses) in contended(model, &model.uses_by_resource()) {
        let mut held = vec![Expression::default(); ii as usize];
        for &(index, used) in uses {
            for &(slot, chosen) in &unknowns[index as usize].slots {
                (used.start..used.end())
                    .for_each(|cycle| held[((slot as u32 + cycle) % ii) as usize].add_mul(used.units, chosen));
            }
        }
        constraints.extend(held.into_iter().map(|units| units.leq(count)));
    }
    constraints
}

/// In each slot, a value has one live copy for each time that it has been made and not yet read for the last time.
fn registers(pressure: &Pressure, unknowns: &[Unknowns], ii: i32) -> impl Iterator<Item = good_lp::Constraint> {
    (0..ii).map(move |slot| {
        let copies = pressure.values.iter().map(|span| {
            let (start, end) = (&unknowns[span.start as usize], &unknowns[span.end as usize]);
            end.stage - start.stage + start.within(..=slot) - end.within(..=slot)
        });
        copies.sum::<Expression>().leq(pressure.limit)
    })
}

/// Reads the times off the unknowns' values, which come in the order of their declaration.
fn times(unknowns: &[Unknowns], mut values: impl Iterator<Item = i32>, ii: i32) -> Vec<i32> {
    let time = |unknowns: &Unknowns| {
        let weights = unknowns.slots.iter().map(|&(slot, _)| slot).chain([ii]);
        weights.zip(&mut values).map(|(weight, value)| weight * value).sum()
    };
    unknowns.iter().map(time).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modulo::Instance;
    use crate::problem::Problem;
    use crate::resources::Use;

    #[test]
    fn a_mistaken_answer_of_the_simplex_is_no_answer() {
        let mut problem = Problem::new("two");
        let unit = problem.add_resource("unit", 1);
        let class = problem.add_class("op", 1, [Use::at_issue(unit)]);
        ["a", "b"].into_iter().for_each(|name| _ = problem.add_op(name, class));
        let instance = Instance::new(&problem).unwrap();
        let model = |ii| Model::new(&instance, ii, &Default::default(), &mut { u64::MAX }).unwrap();
        assert!(matches!(confirmed(&model(2), Answer::Impossible, &mut 1000), Answer::Unknown));
        assert!(matches!(confirmed(&model(2), Answer::Solved(vec![0, 0]), &mut 1000), Answer::Unknown));
        assert!(matches!(confirmed(&model(2), Answer::Solved(vec![0, 1]), &mut 1000), Answer::Solved(_)));
        assert!(matches!(confirmed(&model(1), Answer::Impossible, &mut 1000), Answer::Impossible));
    }
}
