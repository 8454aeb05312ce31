//! The groups of flags that several commands share.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::CommandError;
use crate::driver::{InputFormat, ReadOptions, Schedulers, Setting, Solver, Subject, Unsolved};
use crate::experiment::{Experiment, Grid, Scalar, SchedulerEntry};
use crate::frontend::json;
use crate::modulo::SCHEDULERS;
use crate::resources::Override;

/// Which loops to read.
#[derive(Args)]
pub struct Inputs {
    /// Files (.c, .ll, .json, .jsonl, .graphml, .mlir) or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only the loop of this name, the loops of this function, or the loop on this line
    #[arg(long = "loop", value_name = "NAME")]
    only: Option<String>,
}

impl Inputs {
    /// Whether `--loop` lets a subject through. Bad input is never hidden.
    pub fn chooses(&self, subject: &Subject) -> bool {
        self.chooses_name(&subject.name) || matches!(subject.content, Err(Unsolved::BadInput(_)))
    }

    pub fn chooses_name(&self, name: &str) -> bool {
        let is_named = |only: &String| {
            name.strip_prefix(only).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
                || name.rsplit_once(':').is_some_and(|(_, line)| line == only)
        };
        self.only.as_ref().is_none_or(is_named)
    }

    pub fn is_one_small_problem(&self) -> bool {
        const SMALL_BYTES: u64 = 64 << 10;
        let [path] = &self.paths[..] else { return false };
        InputFormat::of(path) == Ok(InputFormat::Json)
            && path.metadata().is_ok_and(|file| file.is_file() && file.len() < SMALL_BYTES)
            && json::records(path).nth(1).is_none()
    }

    pub fn takes_all(&self) -> bool {
        self.only.is_none()
    }

    pub fn check_found(&self, found: bool) -> Result<(), CommandError> {
        match &self.only {
            Some(name) if !found => Err(CommandError::Usage(format!(
                "no loop is named `{name}`; without --loop, `schedule` prints every name"
            ))),
            None if !found => Ok(writeln!(std::io::stderr(), "note: the input has no loops")?),
            _ => Ok(()),
        }
    }
}

/// The settings of an experiment. Only `sweep` takes more than one value for an axis.
#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    transform: TransformFlags,
    #[command(flatten)]
    read: ReadFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Machine")]
struct MachineFlags {
    /// A built-in machine (see `machine list`) or a file [default: vliw4]
    #[arg(long, short, value_name = "NAME|FILE", value_delimiter = ',')]
    machine: Vec<String>,
    /// Change a parameter of the machine, as in units.mem=3
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// The size of every register file [default: the machine's]
    #[arg(long, value_name = "N|unlimited", value_delimiter = ',')]
    registers: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Scheduling")]
struct SearchFlags {
    #[arg(long, short, value_name = "NAME[:KEY=VALUE...]", help = scheduler_names(), long_help = scheduler_help())]
    scheduler: Vec<String>,
    /// The seed for schedulers that take one
    #[arg(long, value_name = "N", value_delimiter = ',')]
    seed: Vec<u32>,
    /// The most stages that a schedule may have
    #[arg(long, value_name = "N")]
    max_stages: Option<u32>,
    /// Try only this II
    #[arg(long, value_name = "N", conflicts_with = "max_ii")]
    ii: Option<u32>,
    /// Try no II above this
    #[arg(long, value_name = "N")]
    max_ii: Option<u32>,
    /// What to minimise at the best II
    #[arg(long, value_parser = ["registers", "length"], ignore_case = true)]
    objective: Option<String>,
    /// Scale the work budget; results still repeat exactly [default: 1]
    #[arg(long, value_name = "FACTOR")]
    effort: Option<f64>,
    /// Stop each loop's search after this long, as in 2, 1.5s or 200ms
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "Transformations")]
struct TransformFlags {
    /// The unroll-and-jam factor [default: auto]
    #[arg(long, value_name = "auto|off|llvm|N", value_delimiter = ',')]
    jam: Vec<String>,
    /// The inner loop's unroll factor [default: auto]
    #[arg(long, value_name = "auto|off|N", value_delimiter = ',')]
    unroll: Vec<String>,
    /// How conditions are compiled [default: auto]
    #[arg(long, value_name = "auto|cmov|branch|llvm", value_delimiter = ',')]
    select: Vec<String>,
    /// How often a condition goes its less likely way, from 0 to 0.5, where the source does not say [default: 0.5]
    #[arg(long, value_name = "RATE", value_delimiter = ',')]
    mispredict_rate: Vec<f64>,
    /// Take the odds of conditions from a run of this function, which has no arguments
    #[arg(long, value_name = "FUNCTION")]
    profile: Option<String>,
    /// The trip count to assume where it is unknown [default: 100]
    #[arg(long, value_name = "N")]
    trip_count: Option<u32>,
    /// The most instructions to which `auto` may grow a loop [default: 2000]
    #[arg(long, value_name = "N")]
    max_code_size: Option<u32>,
    /// Fuse multiplies with adds, which changes rounding
    #[arg(long)]
    fp_contract: bool,
    /// Split floating-point reductions, which changes rounding
    #[arg(long)]
    reassociate: bool,
    /// Let several iterations of a problem file's loop share a kernel, for a fractional II
    #[arg(long)]
    rational: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
struct ReadFlags {
    /// Define a macro for C files
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for C headers in this folder
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// The resource model for .graphml files; repeat for several [default: found by file name]
    #[arg(long, value_name = "FILE")]
    resources: Vec<PathBuf>,
}

/// One setting and one scheduler.
pub struct Setup {
    pub setting: Setting,
    pub solver: Solver,
    pub read: ReadOptions,
}

impl Flags {
    pub fn setup(&self, schedulers: &Schedulers) -> Result<Setup, CommandError> {
        let experiment = self.apply(Experiment::default());
        let setup = Grid::new(&experiment, schedulers)?.into_single();
        let (setting, solver) =
            setup.ok_or(CommandError::Usage("only `sweep` takes several values for a flag".into()))?;
        Ok(Setup { setting, solver, read: experiment.read_options() })
    }

    /// The experiment, with each flag that was given in place of its own value.
    pub fn apply(&self, base: Experiment) -> Experiment {
        let Self { machine, search, transform, read } = self;
        let texts = |values: &[String]| values.iter().cloned().map(Scalar::Text).collect::<Vec<_>>();
        let mut vary = base.vary;
        vary.extend(machine.set.iter().map(|Override { path, value }| (path.clone(), values_of(value))));
        let schedulers = search.scheduler.iter().flat_map(|list| Schedulers::split(list));
        let schedulers = schedulers.map(|spec| SchedulerEntry::Spec(spec.into()));
        Experiment {
            vary,
            machines: or(machine.machine.clone(), base.machines),
            registers: or(texts(&machine.registers), base.registers),
            schedulers: or(schedulers.collect(), base.schedulers),
            seeds: or(search.seed.clone(), base.seeds),
            max_stages: search.max_stages.or(base.max_stages),
            ii: search.ii.or(base.ii),
            max_ii: search.max_ii.or(base.max_ii),
            objective: search.objective.clone().or(base.objective),
            effort: search.effort.or(base.effort),
            time_limit: search.time_limit.or(base.time_limit),
            jam: or(texts(&transform.jam), base.jam),
            unroll: or(texts(&transform.unroll), base.unroll),
            select: or(texts(&transform.select), base.select),
            mispredict_rates: or(transform.mispredict_rate.clone(), base.mispredict_rates),
            profile: transform.profile.clone().or(base.profile),
            trip_count: transform.trip_count.or(base.trip_count),
            max_code_size: transform.max_code_size.or(base.max_code_size),
            fp_contract: transform.fp_contract || base.fp_contract,
            reassociate: transform.reassociate || base.reassociate,
            rational: transform.rational || base.rational,
            defines: [base.defines, read.defines.clone()].concat(),
            include_dirs: [read.include_dirs.clone(), base.include_dirs].concat(),
            resources: or(read.resources.clone(), base.resources),
            ..base
        }
    }
}

fn or<T>(given: Vec<T>, base: Vec<T>) -> Vec<T> {
    if given.is_empty() { base } else { given }
}

/// Splits on commas, but for those of a TOML array or table.
fn values_of(list: &str) -> Vec<Scalar> {
    let values = list.splitn(if list.starts_with(['[', '{']) { 1 } else { usize::MAX }, ',').map(str::trim);
    values.map(|value| value.parse().map_or_else(|_| Scalar::Text(value.into()), Scalar::Integer)).collect()
}

fn scheduler_names() -> String {
    let names: Vec<_> = SCHEDULERS.iter().map(|info| info.name).collect();
    format!("{} or exec:COMMAND [default: {}]", names.join(", "), names[0])
}

fn scheduler_help() -> String {
    let lines = SCHEDULERS.iter().map(|info| match info.parameters {
        [] => format!("\n  {:6} {}", info.name, info.summary),
        parameters => format!("\n  {:6} {} ({})", info.name, info.summary, parameters.join(", ")),
    });
    format!(
        "The scheduler, with any parameters, as in ims:budget=6:priority=height [default: {}]{}\n  \
         exec:COMMAND  a program that reads problems and writes schedules as JSON lines\n\
         LABEL= in front names it in the results, as in 'mine=exec:python3 mine.py'",
        SCHEDULERS[0].name,
        lines.collect::<String>()
    )
}

fn seconds(text: &str) -> Result<f64, std::num::ParseFloatError> {
    match text.strip_suffix("ms") {
        Some(milliseconds) => Ok(milliseconds.parse::<f64>()? / 1e3),
        None => text.strip_suffix('s').unwrap_or(text).parse(),
    }
}
