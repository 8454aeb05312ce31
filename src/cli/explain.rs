//! `modsched explain`.

use clap::Args;
use itertools::Itertools;

use super::flags::{Flags, Inputs, Setup};
use super::output::{Printout, for_each_piece, in_parallel};
use super::text::{self, count, line};
use super::{CommandError, Ending};
use crate::driver::{Advice, Promised, Row, Schedulers, Solved, Subject, Unsolved, WhatIf, what_ifs};
use crate::problem::{Circuit, EdgeKind, OpId};

/// The most edges of a cycle, and the most kinds of a resource's users, that are listed.
const MAX_LISTED: usize = 16;

/// Say why each loop has its II, and what would lower it
#[derive(Args)]
#[command(after_help = "Example:\n  modsched explain data/kernels/histogram.c --machine cortex-a55")]
pub struct Command {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    flags: Flags,
}

impl Command {
    pub fn run(self, schedulers: &Schedulers) -> Result<Ending, CommandError> {
        let setup = self.flags.setup(schedulers)?;
        for_each_piece(&self.inputs, &setup.read, |_, _, subjects| {
            let promised = Promised::default();
            in_parallel(subjects, |subject| explain(subject, &promised, &setup))
        })
    }
}

fn explain<'a>(subject: &Subject<'a>, promised: &Promised<'a>, Setup { setting, solver, .. }: &Setup) -> Printout {
    let prepared = subject.prepare(setting);
    match Row::solve(subject, setting, &prepared, solver) {
        (row, Ok(solved)) => {
            let mut text = text::headline(&row);
            why(&mut text, subject, &row, &solved);
            advice(&mut text, &row, what_ifs(subject, promised, setting, solver, &row, &solved));
            (text + "\n").into()
        }
        (row, Err(Unsolved::Skipped(_))) => text::result(&row, None).into(),
        (_, Err(why)) => Printout::unsolved(subject, &why),
    }
}

fn why(text: &mut String, subject: &Subject, row: &Row, solved: &Solved) {
    if let Some((first, source)) = subject.source().and_then(|source| source.excerpt()) {
        text.extend(source.lines().zip(first..).map(|(code, number)| format!("  {number:>8} | {code}\n")));
    }
    if let Some((jam, unroll)) = row.jam.zip(row.unroll).filter(|&factors| factors != (1, 1)) {
        line(
            text,
            "plan",
            &format!("jam {jam}, unroll {unroll}: a pass of the kernel does {} iterations", jam * unroll),
        );
    }
    let outcome = solved.outcome();
    let mii = outcome.res_mii.ii.max(outcome.rec_mii.ii);
    let below = format!("II < {mii}");
    if mii == 1 {
        line(text, "II 1", "is the least that there is");
    } else if let Some(cycle) = outcome.rec_mii.critical.as_ref().filter(|_| outcome.rec_mii.ii == mii) {
        recurrence(text, &below, solved, cycle);
    }
    if mii > 1 && outcome.res_mii.ii == mii {
        resource(text, &below, solved);
    }
    text::attempts(text, solved.problem(), outcome);
    if let Some((plan, _)) = solved.source() {
        plan.remarks.iter().for_each(|remark| line(text, "remark", &remark.to_string()));
    }
}

fn recurrence(text: &mut String, label: &str, solved: &Solved, cycle: &Circuit) {
    let (cycles, span) =
        (count(cycle.latency().unsigned_abs(), "cycle"), count(cycle.distance().unsigned_abs(), "pass"));
    line(text, label, &format!("impossible: a recurrence takes {cycles} to come round in {span}"));
    for edge in cycle.edges.iter().take(MAX_LISTED) {
        let (from, to) = (describe(solved, edge.from), describe(solved, edge.to));
        let link = if edge.kind == EdgeKind::Data { "feeds" } else { "must come before" };
        let later =
            if edge.distance > 0 { format!(" {} later", count(edge.distance.into(), "pass")) } else { String::new() };
        line(text, "", &format!("{:>3}  {from} {link} {to}{later}", edge.latency));
    }
    if cycle.edges.len() > MAX_LISTED {
        line(text, "", &format!("     and {} more", cycle.edges.len() - MAX_LISTED));
    }
}

fn resource(text: &mut String, label: &str, solved: &Solved) {
    let (problem, bound) = (solved.problem(), solved.outcome().res_mii);
    let Some((id, workload)) = bound.bottleneck.zip(text::workload(problem, &bound)) else { return };
    line(text, label, &format!("impossible: {workload}"));
    let users = problem.ops.indices().filter(|&op| problem.class_of(op).table.total(id) > 0);
    let by_kind = users.into_group_map_by(|&op| (problem.ops[op].class, source_line(solved, op)));
    let shares = by_kind
        .iter()
        .map(|(&(class, at), ops)| (problem.classes[class].table.total(id) * ops.len() as u64, class, at, ops.len()));
    for (work, class, at, ops) in
        shares.sorted_by_key(|&(work, class, at, _)| (std::cmp::Reverse(work), class, at)).take(MAX_LISTED)
    {
        let place = at.map(|at| format!(" on line {at}")).unwrap_or_default();
        line(
            text,
            "",
            &format!("{work:>3}  {}{place}", count(ops as u64, &format!("`{}` op", problem.classes[class].name))),
        );
    }
}

fn source_line(solved: &Solved, op: OpId) -> Option<u32> {
    solved.source().map(|(_, lowered)| lowered.ops[op].line).filter(|&line| line > 0)
}

/// An op as its author knows it.
fn describe(solved: &Solved, op: OpId) -> String {
    let Some((_, lowered)) = solved.source() else { return format!("`{}`", solved.problem().ops[op].name) };
    let variable = lowered.ops[op].name.as_ref().map(|name| format!(" of `{name}`")).unwrap_or_default();
    let place = source_line(solved, op).map(|line| format!(" (line {line})")).unwrap_or_default();
    format!("the {}{variable}{place}", lowered.ops[op].mnemonic())
}

fn advice(text: &mut String, old: &Row, Advice { gains, tried }: Advice) {
    let spell = |value: Option<String>| value.unwrap_or("none".into());
    for (position, WhatIf { change, row: new }) in gains.iter().enumerate() {
        let ii = |row: &Row| spell(row.ii.map(|ii| ii.to_string()));
        let mut effect = format!("II {} to {}", ii(old), ii(new));
        if let (Some(jam), Some(unroll)) = (new.jam, new.unroll) {
            if (old.jam, old.unroll) != (new.jam, new.unroll) {
                effect += &format!(" for {}", count((jam * unroll).into(), "iteration"));
            }
            let cost = |row: &Row| spell(row.cost.map(|cost| format!("{cost:.2}")));
            effect += &format!(", cost {} to {}", cost(old), cost(new));
        }
        line(text, if position == 0 { "what if" } else { "" }, &format!("{change}: {effect}"));
    }
    if gains.is_empty() {
        line(text, "what if", &format!("no gain from the {} tried", count(tried as u64, "change")));
    }
}
