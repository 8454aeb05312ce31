//! The groups of flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};

use super::Stop;
use crate::driver::{ReadOptions, RegisterLimit, Schedulers, Setting, Solver, Subject, Unsolved};
use crate::modulo::{Objective, Options, SCHEDULERS};
use crate::problem::limits::MAX_II;

/// Which loops to read.
#[derive(Args)]
pub struct Inputs {
    /// Files (.c, .ll, .json, .jsonl, .graphml, .mlir) or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only the loop of this name, or the loops of this function
    #[arg(long = "loop", value_name = "NAME")]
    only: Option<String>,
    #[command(flatten)]
    pub read: ReadFlags,
}

impl Inputs {
    /// Whether `--loop` lets a subject through. Bad input is never hidden.
    pub fn chooses(&self, subject: &Subject) -> bool {
        let is_named = |only: &String| {
            subject.name.strip_prefix(only).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
        };
        self.only.as_ref().is_none_or(is_named) || matches!(subject.content, Err(Unsolved::BadInput(_)))
    }

    pub fn check_found(&self, found: bool) -> Result<(), Stop> {
        match &self.only {
            Some(name) if !found => Err(Stop::Usage(format!("no loop is named `{name}`"))),
            _ => Ok(()),
        }
    }
}

/// How to read files.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadFlags {
    /// The resource model for .graphml files; repeat for several [default: found by file name]
    #[arg(long, value_name = "FILE")]
    pub resources: Vec<PathBuf>,
}

impl ReadFlags {
    pub fn options(&self) -> ReadOptions {
        ReadOptions { resources: self.resources.clone() }
    }
}

/// One setting and one scheduler.
#[derive(Args)]
#[command(next_help_heading = "Scheduling")]
pub struct Configuration {
    #[arg(long, default_value = SCHEDULERS[0].name, value_name = "NAME[:KEY=VALUE...]")]
    #[arg(help = "The scheduler, with any parameters", long_help = scheduler_help())]
    scheduler: String,
    /// The size of every register file [default: the machine's]
    #[arg(long, value_name = "N|unlimited")]
    registers: Option<RegisterLimit>,
    #[command(flatten)]
    search: SearchFlags,
}

impl Configuration {
    pub fn build(&self, schedulers: &Schedulers) -> Result<(Setting, Solver), Stop> {
        let solver = schedulers.solver(&self.scheduler, None, self.search.options()).map_err(Stop::Usage)?;
        Ok((Setting { registers: self.registers, max_stages: self.search.max_stages }, solver))
    }
}

pub fn scheduler_help() -> String {
    let lines = SCHEDULERS.iter().map(|info| match info.parameters {
        [] => format!("\n  {:6} {}", info.name, info.summary),
        parameters => format!("\n  {:6} {} ({})", info.name, info.summary, parameters.join(", ")),
    });
    let external = "\n  exec:COMMAND  a program that reads problems and writes schedules as JSON lines";
    format!(
        "The scheduler, with any parameters, as in ims:budget=6:priority=height{}{external}",
        lines.collect::<String>()
    )
}

/// What is asked of every scheduler.
#[derive(Args)]
pub struct SearchFlags {
    /// The most stages that a schedule may have
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_stages: Option<u32>,
    /// Try only this II
    #[arg(long, value_name = "N", value_parser = ii(), conflicts_with = "max_ii")]
    pub ii: Option<u32>,
    /// Try no II above this
    #[arg(long, value_name = "N", value_parser = ii())]
    pub max_ii: Option<u32>,
    /// What to minimise at the best II
    #[arg(long, value_parser = objective(), ignore_case = true)]
    pub objective: Option<Objective>,
    /// Scale the work budget; results still repeat exactly [default: 1]
    #[arg(long, value_name = "FACTOR", value_parser = positive)]
    pub effort: Option<f64>,
    /// Stop each loop's search after this long, as in 2, 1.5s or 200ms
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub time_limit: Option<Duration>,
}

impl SearchFlags {
    fn options(&self) -> Options {
        let Self { ii, max_ii, objective, effort, time_limit, .. } = *self;
        Options { min_ii: ii, max_ii: ii.or(max_ii), objective, effort: effort.unwrap_or(1.0), time_limit }
    }
}

fn ii() -> impl TypedValueParser<Value = u32> {
    value_parser!(u32).range(1..=i64::from(MAX_II))
}

fn objective() -> impl TypedValueParser<Value = Objective> {
    let named =
        |name: String| if name.eq_ignore_ascii_case("length") { Objective::Length } else { Objective::Registers };
    PossibleValuesParser::new(["registers", "length"]).map(named)
}

fn positive(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0).ok_or("expected a number above 0".into())
}

fn duration(text: &str) -> Result<Duration, String> {
    let seconds = match text.strip_suffix("ms") {
        Some(milliseconds) => positive(milliseconds)? / 1e3,
        None => positive(text.strip_suffix('s').unwrap_or(text))?,
    };
    Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
}
