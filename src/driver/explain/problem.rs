//! Changes to a problem file's own resources and latencies.

use itertools::Itertools;

use super::change::{Edit, MAX_OF_A_KIND, busy_resources};
use crate::driver::{Content, Solved};
use crate::problem::Problem;

/// More of the busy units, less latency on the critical cycle, and each of its carried edges cut.
pub fn edits<'a>(solved: &'a Solved) -> Vec<Edit<'a>> {
    fn edited<'a>(problem: &'a Problem, change: String, edit: impl FnOnce(&mut Problem) + Send + 'a) -> Edit<'a> {
        let make = move || {
            let mut changed = problem.clone();
            edit(&mut changed);
            Some(Content::Problem(changed))
        };
        (change, Box::new(make))
    }
    let problem = solved.problem();
    let busy = busy_resources(problem);
    let units = busy.chunks(1).chain((busy.len() > 1).then_some(&busy[..])).map(<[_]>::to_vec).map(|ids| {
        let names = ids.iter().map(|&id| format!("`{}`", problem.resources[id].name)).join(" and ");
        edited(problem, format!("one more {names} unit"), move |problem| {
            ids.iter().for_each(|&id| problem.resources[id].count += 1);
        })
    });
    let classes =
        solved.critical_edges().filter(|edge| edge.latency > 1).map(|edge| problem.ops[edge.from].class).unique();
    let latencies = classes.take(MAX_OF_A_KIND).map(|class| {
        let change = format!("`{}` ops of half the latency", problem.classes[class].name);
        edited(problem, change, move |Problem { edges, ops, .. }| {
            let slow = edges.iter_mut().filter(|edge| ops[edge.from].class == class && edge.latency > 1);
            slow.for_each(|edge| edge.latency /= 2);
        })
    });
    let carried = solved.critical_edges().filter(|edge| edge.distance > 0).take(MAX_OF_A_KIND).map(|cut| {
        let (from, to) = (&problem.ops[cut.from].name, &problem.ops[cut.to].name);
        edited(problem, format!("no dependence `{from}` -> `{to}` between iterations"), move |problem| {
            problem.edges.retain(|edge| edge != cut);
        })
    });
    units.chain(latencies).chain(carried).collect()
}
