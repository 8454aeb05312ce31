//! What would make a loop faster, found by changing one thing at a time and scheduling again.

mod change;
mod machine;
mod problem;
mod promises;

use rayon::prelude::*;

pub use promises::Promised;

use super::{Content, Row, Setting, Solved, Solver, Subject};
use crate::lower::RegisterLimit;
use crate::plan::Policy;
use crate::problem::Problem;

/// A cost must fall below this share to count as a gain.
const GAIN: f64 = 0.98;

/// One change, and the result with it.
pub struct WhatIf {
    /// The change, in the user's terms.
    pub change: String,
    /// The loop's result after it.
    pub row: Row,
}

/// What trying changes to a loop came to.
#[derive(Default)]
pub struct Advice {
    /// Those that gain, best first.
    pub gains: Vec<WhatIf>,
    /// How many were tried.
    pub tried: usize,
}

/// Looks for changes that improve on `row`. The loops of one file may share `promised`.
pub fn what_ifs<'a>(
    subject: &Subject<'a>,
    promised: &Promised<'a>,
    setting: &Setting,
    solver: &Solver,
    row: &Row,
    solved: &Solved,
) -> Advice {
    let Ok(content) = &subject.content else { return Advice::default() };
    let setting = &Setting { rational: false, ..setting.clone() };
    let mut settings = limits(setting, solved.problem());
    let edits = match (content, solved.source()) {
        (Content::Source(source), Some((plan, lowered))) => {
            settings.extend(flags(setting).into_iter().chain(machine::settings(setting, solved, lowered, plan)));
            promised.edits(source)
        }
        _ => problem::edits(solved),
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
    Advice { gains, tried }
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
