//! What would make a loop faster, found by changing one thing at a time and scheduling again.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Content, Row, Setting, Solved, Solver, SourceLoop, Subject};
use crate::ir::Function;
use crate::loops;
use crate::lower::{Lowered, RegisterLimit};
use crate::mii::Demand;
use crate::plan::Policy;
use crate::problem::{Edge, Problem};
use crate::resources::{Override, ResourceId};

/// How many changes of each kind are tried.
const MAX_OF_A_KIND: usize = 8;
/// A cost must fall below this share to count as a gain.
const GAIN: f64 = 0.98;

/// One change, and the result with it.
pub struct WhatIf {
    /// The change, in the user's terms.
    pub change: String,
    /// The loop's result after it.
    pub row: Row,
}

type Change<'a> = (String, Content<'a>, Setting);

/// The changes that improve on `row`, best first, and the number of changes that were tried.
pub fn what_ifs(
    subject: &Subject,
    setting: &Setting,
    solver: &Solver,
    row: &Row,
    solved: &Solved,
) -> (Vec<WhatIf>, usize) {
    let Ok(content) = &subject.content else { return (Vec::new(), 0) };
    // Changes to a problem file's loop are made after any unrolling, as the critical cycle is in those terms.
    let content = if solved.source().is_some() { content } else { &Content::Problem(solved.problem().clone()) };
    let setting = &Setting { rational: false, ..setting.clone() };
    let with_setting = |(change, setting)| (change, content.clone(), setting);
    let with_content = |(change, content)| (change, content, setting.clone());
    let mut changes: Vec<Change> = limits(setting, solved.problem()).into_iter().map(with_setting).collect();
    match (content, solved.source()) {
        (Content::Source(source), Some((_, lowered))) => {
            changes.extend(promises(source).into_iter().map(with_content));
            changes.extend(flags(setting).into_iter().chain(machines(setting, solved, lowered)).map(with_setting));
        }
        _ => changes.extend(problems(solved).into_iter().map(with_content)),
    }
    let tried = changes.len();
    let results = changes.into_par_iter().map(|(change, content, setting)| {
        let changed = Subject::new(subject.name.clone(), &subject.file, Ok(content));
        WhatIf { change, row: Row::solve(&changed, &setting, &changed.prepare(&setting), solver).0 }
    });
    let cycles = |row: &Row| row.cost.or(row.ii.map(f64::from)).unwrap_or(f64::INFINITY);
    let goal = if row.cost.is_some() { cycles(row) * GAIN } else { cycles(row) };
    let mut gains: Vec<_> = results.filter(|what_if| cycles(&what_if.row) < goal).collect();
    gains.sort_by(|a, b| cycles(&a.row).total_cmp(&cycles(&b.row)));
    (gains, tried)
}

fn with_policy(setting: &Setting, change: &str, edit: impl FnOnce(&mut Policy)) -> Option<(String, Setting)> {
    let mut changed = setting.clone();
    edit(&mut changed.policy);
    (changed.policy != setting.policy).then(|| (change.into(), changed))
}

fn limits(setting: &Setting, problem: &Problem) -> Vec<(String, Setting)> {
    let has_limit = problem.register_files.iter().any(|file| file.limit.is_some());
    let registers = with_policy(setting, "more registers (--registers unlimited)", |policy| {
        policy.lowering.registers = RegisterLimit::Unlimited;
    });
    let stages = with_policy(setting, "no limit on stages", |policy| policy.max_stages = Some(u32::MAX));
    [registers.filter(|_| has_limit), stages.filter(|_| problem.max_stages.is_some())].into_iter().flatten().collect()
}

fn flags(setting: &Setting) -> Vec<(String, Setting)> {
    let free = Policy::default();
    let changes = [
        with_policy(setting, "--reassociate, which changes rounding", |policy| policy.reassociate = true),
        with_policy(setting, "--fp-contract, which changes rounding", |policy| policy.fp_contract = true),
        with_policy(setting, "--jam auto", |policy| policy.jam = free.jam),
        with_policy(setting, "--unroll auto", |policy| policy.unroll = free.unroll),
        with_policy(setting, "--select auto", |policy| policy.select = free.select),
    ];
    changes.into_iter().flatten().collect()
}

/// What the programmer could promise: `restrict` on each pointer, on all of them, and `ivdep`.
fn promises<'a>(source: &SourceLoop<'a>) -> Vec<(String, Content<'a>)> {
    let (function, header) = (&source.function.function, source.function.flow.loops[source.id].header);
    let promise = |change: String, edit: &dyn Fn(&mut Function)| {
        let mut promised = function.clone();
        edit(&mut promised);
        let mut changed = source.clone();
        changed.function = Arc::new(loops::Prepared::new(source.function.module, promised));
        changed.id = changed.function.loop_at(header)?;
        Some((change, Content::Source(changed)))
    };
    let is_open = |&at: &usize| !function.params[at].noalias && function[function.params[at].value].ty.is_ptr();
    let pointers: Vec<_> = (0..function.params.len()).filter(is_open).collect();
    let each = pointers.iter().take(MAX_OF_A_KIND).map(|&at| {
        let name = function[function.params[at].value].name.as_ref();
        let name = name.map_or(format!("parameter {}", at + 1), |name| format!("`{name}`"));
        promise(format!("`restrict` on {name}"), &|function| function.params[at].noalias = true)
    });
    let all = (pointers.len() > 2).then(|| {
        promise("`restrict` on every pointer".into(), &|function| {
            pointers.iter().for_each(|&at| function.params[at].noalias = true)
        })
    });
    let ivdep = promise("`#pragma ivdep`, if no iteration touches what another writes".into(), &|function| {
        function[header].source_loop.iter_mut().for_each(|source| source.hints.ivdep = true);
    });
    each.chain(all).chain([ivdep]).flatten().collect()
}

/// The resources that have at least three quarters of the busiest one's work for each unit.
fn busy_resources(problem: &Problem) -> Vec<ResourceId> {
    let totals = Demand::new(problem).totals;
    let load = |id: ResourceId| totals[id] as f64 / f64::from(problem.resources[id].count.max(1));
    let ranked: Vec<_> =
        totals.indices().filter(|&id| totals[id] > 0).sorted_by(|&a, &b| load(b).total_cmp(&load(a))).collect();
    ranked.iter().copied().take(MAX_OF_A_KIND).take_while(|&id| load(id) >= 0.75 * load(ranked[0])).collect()
}

fn critical_edges<'a>(solved: &'a Solved) -> impl Iterator<Item = &'a Edge> {
    solved.outcome().rec_mii.critical.iter().flat_map(|cycle| &cycle.edges)
}

/// One more of each busy unit, and of all of them; and half the latency for each class on the critical cycle.
fn machines(setting: &Setting, solved: &Solved, lowered: &Lowered) -> Vec<(String, Setting)> {
    let (machine, problem) = (&setting.target.machine, solved.problem());
    let group = |unit: &'_ str| unit.split('.').next().unwrap_or(unit).to_owned();
    let groups = busy_resources(problem).into_iter().flat_map(|id| problem.resources[id].name.split('|').map(group));
    let units = groups.unique().map(|name| {
        let count = machine.units.iter().filter(|unit| group(unit) == name).count();
        let count = if name == "issue" { machine.issue_width as usize } else { count };
        (
            format!("one more `{name}` unit"),
            vec![Override { path: format!("units.{name}"), value: (count + 1).to_string() }],
        )
    });
    let mut changes: Vec<_> = units.collect();
    if changes.len() > 1 {
        changes
            .push(("one more of each busy unit".into(), changes.iter().flat_map(|change| change.1.clone()).collect()));
    }
    let classes =
        critical_edges(solved).map(|edge| lowered.ops[edge.from].class).unique().map(|id| &machine.classes[id]);
    changes.extend(classes.filter(|class| class.timing.result > 1).take(MAX_OF_A_KIND).map(|class| {
        let (name, half) = (&class.name, class.timing.result / 2);
        (
            format!("`{name}` ops of half the latency"),
            vec![Override { path: format!("classes.{name}.latency"), value: half.to_string() }],
        )
    }));
    let settings = changes.into_iter().filter_map(|(change, overrides)| {
        let target = Arc::new(setting.target.with(&overrides).ok()?);
        Some((
            format!("{change} (--set {})", overrides.iter().format(" --set ")),
            Setting { target, ..setting.clone() },
        ))
    });
    settings.collect()
}

/// The same for a problem file, which has its own resources and latencies.
fn problems(solved: &Solved) -> Vec<(String, Content<'static>)> {
    let problem = solved.problem();
    let edited = |change: String, edit: &dyn Fn(&mut Problem)| {
        let mut changed = problem.clone();
        edit(&mut changed);
        (change, Content::Problem(changed))
    };
    let busy = busy_resources(problem);
    let more = |ids: &[ResourceId]| {
        let names = ids.iter().map(|&id| format!("`{}`", problem.resources[id].name)).join(" and ");
        edited(format!("one more {names} unit"), &|problem| ids.iter().for_each(|&id| problem.resources[id].count += 1))
    };
    let units = busy.chunks(1).chain((busy.len() > 1).then_some(&busy[..])).map(more);
    let classes =
        critical_edges(solved).filter(|edge| edge.latency > 1).map(|edge| problem.ops[edge.from].class).unique();
    let latencies = classes.take(MAX_OF_A_KIND).map(|class| {
        edited(
            format!("`{}` ops of half the latency", problem.classes[class].name),
            &|Problem { edges, ops, .. }| {
                edges
                    .iter_mut()
                    .filter(|edge| ops[edge.from].class == class && edge.latency > 1)
                    .for_each(|edge| edge.latency /= 2);
            },
        )
    });
    let carried = critical_edges(solved).filter(|edge| edge.distance > 0).take(MAX_OF_A_KIND).map(|cut| {
        let (from, to) = (&problem.ops[cut.from].name, &problem.ops[cut.to].name);
        edited(format!("no dependence `{from}` -> `{to}` between iterations"), &|problem| {
            problem.edges.retain(|edge| edge != cut)
        })
    });
    units.chain(latencies).chain(carried).collect()
}
