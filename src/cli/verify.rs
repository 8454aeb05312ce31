//! `modsched verify`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use clap::{Args, ValueEnum};

use super::flags::{Flags, Inputs, Setup};
use super::output::{Printout, complain, for_each_loop};
use super::{CommandError, Ending};
use crate::codegen::Program;
use crate::driver::verify::{self, Answers, Rounding};
use crate::driver::{Schedulers, Solved, Subject, Unsolved, catch_panic};

const EXAMPLES: &str = "\
Examples:
  modsched verify data/kernels --machine c674x
  modsched verify loops.jsonl --schedule mine.jsonl";

/// Simulate each pipelined loop against the original, or check schedules for problem files
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Command {
    /// Check these schedules, not our own: JSON objects with `name`, `ii` and `times`
    #[arg(long, value_name = "FILE")]
    schedule: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    /// A line for each loop, and the totals
    #[default]
    Text,
    /// One object a line, with `file`, `name`, `verdict` and `detail`
    Json,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Passed,
    Failed,
    Unverified,
    Skipped,
}

impl Mark {
    const NAMES: [&str; 4] = ["passed", "failed", "not verified", "skipped"];
}

/// A verdict on one loop, and the words that go with it.
type Finding = (Mark, String);

impl Command {
    pub fn run(self, schedulers: &Schedulers) -> Result<Ending, CommandError> {
        let setup = self.flags.setup(schedulers)?;
        let (answers, mut faults) = self.schedule.as_deref().map(Answers::read).unzip();
        let totals = Mark::NAMES.map(|_| AtomicU64::new(0));
        let verdict = for_each_loop(&self.inputs, &setup.read, |subject| {
            let (mark, detail) = match judge(subject, &setup, answers.as_ref()) {
                Ok(finding) => finding,
                Err(Unsolved::Skipped(reason)) => (Mark::Skipped, reason),
                Err(why) => return Printout::unsolved(subject, &why),
            };
            totals[mark as usize].fetch_add(1, Ordering::Relaxed);
            self.line(subject, Mark::NAMES[mark as usize], &detail).into()
        })?;
        let totals = totals.map(AtomicU64::into_inner);
        if self.format == Format::Text {
            let counts = totals.iter().zip(Mark::NAMES).map(|(count, name)| format!("{count} {name}"));
            writeln!(io::stdout(), "{}", counts.collect::<Vec<_>>().join(", "))?;
        }
        let faults = faults.get_or_insert_default();
        faults.extend(answers.iter().filter(|_| self.inputs.takes_all()).flat_map(Answers::unclaimed));
        faults.iter().for_each(|fault| complain(fault));
        let [passed, failed, unverified, _] = totals;
        let is_inconclusive = passed + failed == 0 && unverified > 0;
        if is_inconclusive {
            complain(&"nothing could be verified");
        }
        Ok(if failed > 0 || is_inconclusive || !faults.is_empty() { Ending::Faulty } else { verdict })
    }

    fn line(&self, subject: &Subject, verdict: &str, detail: &str) -> String {
        let (file, name) = (subject.file.display().to_string(), &subject.name);
        match self.format {
            Format::Text => format!("{file}: {}: {verdict}: {detail}\n", name.escape_debug()),
            Format::Json => {
                format!("{}\n", serde_json::json!({"file": file, "name": name, "verdict": verdict, "detail": detail}))
            }
        }
    }
}

fn judge(
    subject: &Subject,
    Setup { setting, solver, .. }: &Setup,
    answers: Option<&Answers>,
) -> Result<Finding, Unsolved> {
    let prepared = subject.prepare(setting)?;
    if let Some(answers) = answers {
        return Ok(match answers.check(prepared.problem()) {
            Err(broken) => (Mark::Failed, broken.to_string()),
            Ok(None) => (Mark::Unverified, "no schedule is given for it".into()),
            Ok(Some(ii)) => checked(ii),
        });
    }
    let solved = prepared.solve(solver)?;
    let (Solved::Pipelined(plan, pipelines), Some(source)) = (&solved, subject.source()) else {
        let unscheduled = || (Mark::Unverified, solved.outcome().failure_reason(solved.problem()).unwrap_or_default());
        return Ok(solved.outcome().schedule.as_ref().map_or_else(unscheduled, |schedule| checked(schedule.ii)));
    };
    let program = Program::new(source.function.module, plan.function(), pipelines, &setting.target.machine);
    let rounding = if setting.policy.reassociate { Rounding::Reassociated } else { Rounding::AsWritten };
    Ok(match catch_panic(|| verify::verify(source.original, &program, rounding)).map_err(Unsolved::Error)? {
        verify::Verdict::Passed(coverage) => (Mark::Passed, coverage.to_string()),
        verify::Verdict::Unverified(reason) => (Mark::Unverified, reason),
        verify::Verdict::Failed(counterexample) => (Mark::Failed, counterexample.to_string()),
    })
}

fn checked(ii: u32) -> Finding {
    (Mark::Passed, format!("the schedule at II {ii} keeps every edge, resource and limit"))
}
