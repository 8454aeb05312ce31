//! What would make a loop faster, found by changing one thing at a time and scheduling again.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Content, Row, Setting, Solved, Solver, SourceLoop, Subject};
use crate::loops;
use crate::lower::{Lowered, RegisterLimit};
use crate::mii::Demand;
use crate::plan::{Plan, Policy};
use crate::problem::Problem;
use crate::resources::machine::{MachineClass, Operation};
use crate::resources::{Machine, Override, ResourceId};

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

/// A change in the user's terms, and how to make the loop with it. Each is made only when its turn comes.
type Edit<'a> = (String, Box<dyn FnOnce() -> Option<Content<'a>> + Send + 'a>);

/// The changes that improve on `row`, best first, and the number of changes that were tried.
pub fn what_ifs(
    subject: &Subject,
    setting: &Setting,
    solver: &Solver,
    row: &Row,
    solved: &Solved,
) -> (Vec<WhatIf>, usize) {
    let Ok(content) = &subject.content else { return (Vec::new(), 0) };
    let setting = &Setting { rational: false, ..setting.clone() };
    let mut settings = limits(setting, solved.problem());
    let edits = match (content, solved.source()) {
        (Content::Source(source), Some((plan, lowered))) => {
            settings.extend(flags(setting).into_iter().chain(machines(setting, solved, lowered, plan)));
            promises(source)
        }
        _ => problems(solved),
    };
    // Changes to a problem file's loop are made after any unrolling, as the critical cycle is in those terms.
    let unchanged =
        || if solved.source().is_some() { content.clone() } else { Content::Problem(solved.problem().clone()) };
    let attempt = |change, content, setting: &Setting| {
        let changed = Subject::new(subject.name.clone(), &subject.file, Ok(content));
        WhatIf { change, row: Row::solve(&changed, setting, &changed.prepare(setting), solver).0 }
    };
    let tried = settings.len() + edits.len();
    let results = (settings.into_par_iter().map(|(change, setting)| attempt(change, unchanged(), &setting)))
        .chain(edits.into_par_iter().filter_map(|(change, edit)| Some(attempt(change, edit()?, setting))));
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
fn promises<'a>(source: &'a SourceLoop) -> Vec<Edit<'a>> {
    let (function, header) = (&source.function.function, source.function.flow.loops[source.id].header);
    let promise = |change: String, restricted: Vec<usize>, ivdep: bool| -> Edit<'a> {
        let make = move || {
            let mut promised = function.clone();
            restricted.iter().for_each(|&at| promised.params[at].noalias = true);
            promised[header].source_loop.iter_mut().for_each(|source| source.hints.ivdep |= ivdep);
            let mut changed = source.clone();
            changed.function = Arc::new(loops::Prepared::new(source.function.module, promised));
            changed.id = changed.function.loop_at(header)?;
            Some(Content::Source(changed))
        };
        (change, Box::new(make))
    };
    let is_open = |&at: &usize| !function.params[at].noalias && function[function.params[at].value].ty.is_ptr();
    let pointers: Vec<_> = (0..function.params.len()).filter(is_open).collect();
    let each = pointers.iter().take(MAX_OF_A_KIND).map(|&at| {
        let name = function[function.params[at].value].name.as_ref();
        let name = name.map_or(format!("parameter {}", at + 1), |name| format!("`{name}`"));
        promise(format!("`restrict` on {name}"), vec![at], false)
    });
    let all = (pointers.len() > 2).then(|| promise("`restrict` on every pointer".into(), pointers.clone(), false));
    let ivdep = promise("`#pragma ivdep`, if no iteration touches what another writes".into(), Vec::new(), true);
    each.chain(all).chain([ivdep]).collect()
}

/// The resources that have at least three quarters of the busiest one's work for each unit.
fn busy_resources(problem: &Problem) -> Vec<ResourceId> {
    let totals = Demand::new(problem).totals;
    let load = |id: ResourceId| totals[id] as f64 / f64::from(problem.resources[id].count.max(1));
    let ranked: Vec<_> =
        totals.indices().filter(|&id| totals[id] > 0).sorted_by(|&a, &b| load(b).total_cmp(&load(a))).collect();
    ranked.iter().copied().take(MAX_OF_A_KIND).take_while(|&id| load(id) >= 0.75 * load(ranked[0])).collect()
}

/// A change to the machine in the user's terms, and in those of `--set`.
type MachineChange = (String, Vec<Override>);

fn set(change: String, path: String, value: impl ToString) -> MachineChange {
    (change, vec![Override { path, value: value.to_string() }])
}

fn machines(setting: &Setting, solved: &Solved, lowered: &Lowered, plan: &Plan) -> Vec<(String, Setting)> {
    let machine = &setting.target.machine;
    let cmov = (!plan.selects.is_empty() && !machine.has(Operation::Select))
        .then(|| set("a conditional move".into(), "cmov".into(), true));
    let changes = more_units(machine, solved.problem()).into_iter().chain(less_latency(machine, solved, lowered));
    let settings = changes.chain(cmov).filter_map(|(change, overrides)| {
        let target = Arc::new(setting.target.with(&overrides).ok()?);
        let change = format!("{change} (--set {})", overrides.iter().format(" --set "));
        Some((change, Setting { target, ..setting.clone() }))
    });
    settings.collect()
}

/// One more of each busy unit, and of all of them.
fn more_units(machine: &Machine, problem: &Problem) -> Vec<MachineChange> {
    let groups = busy_resources(problem).into_iter().flat_map(|id| machine.groups_of(&problem.resources[id].name));
    let one_more = |(name, count)| set(format!("one more `{name}` unit"), format!("units.{name}"), count + 1);
    let mut changes: Vec<_> = groups.unique().map(one_more).collect();
    if changes.len() > 1 {
        let all = changes.iter().flat_map(|(_, overrides)| overrides.clone()).collect();
        changes.push(("one more of each busy unit".into(), all));
    }
    changes
}

/// Half the latency for each class on the critical cycle.
fn less_latency(machine: &Machine, solved: &Solved, lowered: &Lowered) -> Vec<MachineChange> {
    let classes = solved.critical_edges().map(|edge| lowered.ops[edge.from].class).unique();
    let slow = classes.map(|id| &machine.classes[id]).filter(|class| class.timing.result > 1);
    let halve = |MachineClass { name, timing, .. }: &MachineClass| {
        set(format!("`{name}` ops of half the latency"), format!("classes.{name}.latency"), timing.result / 2)
    };
    slow.take(MAX_OF_A_KIND).map(halve).collect()
}

/// The same for a problem file, which has its own resources and latencies.
fn problems<'a>(solved: &'a Solved) -> Vec<Edit<'a>> {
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
