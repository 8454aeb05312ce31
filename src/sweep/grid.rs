//! Expands an experiment into the settings and solvers that it names.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use rustc_hash::FxHashSet;

use super::{Experiment, Scalar, SchedulerEntry, SweepError};
use crate::driver::{Schedulers, Setting, Solver, Subject, Target};
use crate::input::{InputError, read_text};
use crate::lower;
use crate::modulo::{Objective, Options, SCHEDULERS};
use crate::plan::Policy;
use crate::problem::limits::MAX_II;
use crate::resources::{Machine, Override};

/// The most settings, and also solvers, of one experiment.
const MAX_POINTS: usize = 100_000;

/// Every combination of an experiment's axes.
pub struct Grid {
    /// Each machine, with its price.
    pub(super) machines: Machines,
    /// The settings for source loops, with their machine's price. The register limit varies fastest.
    points: Vec<(Setting, f64)>,
    /// How many register limits there are: the settings that differ for a problem file.
    limits: usize,
    pub(super) solvers: Vec<Solver>,
}

/// Why there is no grid.
enum Fault {
    /// A setting is not understood. The word finds it in an experiment file.
    Setting {
        word: String,
        message: String,
    },
    MachineFile(InputError),
}

fn fault(word: impl Display, message: impl Display) -> Fault {
    Fault::Setting { word: word.to_string(), message: message.to_string() }
}

impl Grid {
    /// Checks every value, and loads the machines.
    pub fn new(experiment: &Experiment, schedulers: &Schedulers) -> Result<Self, SweepError> {
        let locate = |fault| locate(experiment, fault);
        let machines = machines(experiment).map_err(locate)?;
        let points = points(experiment, &machines).map_err(locate)?;
        let solvers = solvers(experiment, schedulers).map_err(locate)?;
        Ok(Self { machines, points, limits: experiment.registers.len().max(1), solvers })
    }

    /// The only setting and solver, unless there are several.
    pub fn into_single(self) -> Option<(Setting, Solver)> {
        let (setting, _) = self.points.into_iter().exactly_one().ok()?;
        Some((setting, self.solvers.into_iter().exactly_one().ok()?))
    }

    /// The settings that make a difference to a subject.
    pub(super) fn settings(&self, subject: &Subject) -> &[(Setting, f64)] {
        if subject.source().is_some() { &self.points } else { &self.points[..self.limits] }
    }
}

/// Blames the experiment file's line that holds the word, or else the command line.
fn locate(experiment: &Experiment, fault: Fault) -> SweepError {
    let (word, message) = match fault {
        Fault::Setting { word, message } => (word, message),
        Fault::MachineFile(error) => return error.into(),
    };
    let in_file = experiment.path.as_ref().and_then(|path| {
        let holds = |line: &str| line.split('#').next().is_some_and(|code| code.contains(&word));
        Some(InputError::at_line(path, read_text(path).ok()?.lines().position(holds)? as u32 + 1, &message))
    });
    in_file.map_or(SweepError::Setting(message), SweepError::Input)
}

/// The values of an axis, or just `None` if it has none.
fn axis<T: FromStr<Err: Display> + PartialEq>(name: &str, values: &[impl Display]) -> Result<Vec<Option<T>>, Fault> {
    let mut parsed = Vec::new();
    for value in values {
        let one = Some(value.to_string().trim().parse().map_err(|error| fault(value, format!("{name}: {error}")))?);
        if parsed.contains(&one) {
            return Err(fault(value, format!("{name}: `{value}` is listed twice")));
        }
        parsed.push(one);
    }
    Ok(if parsed.is_empty() { vec![None] } else { parsed })
}

fn check_size(what: &str, mut lengths: impl Iterator<Item = usize>) -> Result<(), Fault> {
    let size = lengths.try_fold(1, usize::checked_mul).filter(|&size| size <= MAX_POINTS);
    size.map(drop).ok_or_else(|| fault("", format!("the experiment has more than {MAX_POINTS} {what}")))
}

/// Every way to give each parameter one of its values.
fn combinations(parameters: &IndexMap<String, Vec<Scalar>>) -> Result<Vec<Vec<(&String, &Scalar)>>, Fault> {
    if let Some((name, _)) = parameters.iter().find(|(_, values)| values.is_empty()) {
        return Err(fault(name, format!("`{name}` has no values")));
    }
    check_size("combinations of parameters", parameters.values().map(Vec::len))?;
    let choices = parameters.iter().map(|(name, values)| values.iter().map(move |value| (name, value)));
    Ok(choices.multi_cartesian_product().collect())
}

type Machines = Vec<(Arc<Target>, f64)>;

fn machines(experiment: &Experiment) -> Result<Machines, Fault> {
    if let Some(name) = experiment.cost.keys().find(|&name| !experiment.vary.contains_key(name)) {
        return Err(fault(name, format!("`{name}` has a cost, but is not varied")));
    }
    let (mut machines, mut names) = (Machines::new(), FxHashSet::default());
    for (name, changes) in iproduct!(axis::<String>("machines", &experiment.machines)?, combinations(&experiment.vary)?)
    {
        let name = name.as_deref().unwrap_or(Machine::DEFAULT_NAME);
        let change = |&(path, value): &(&String, &Scalar)| Override { path: path.clone(), value: value.to_string() };
        let overrides: Vec<_> = changes.iter().map(change).collect();
        let target = match Target::load(name, overrides.clone()) {
            Ok(target) => target,
            Err(error) if error.path.is_file() => return Err(Fault::MachineFile(error)),
            Err(error) => return Err(fault(overrides.first().map_or(name, |first| &first.path), error)),
        };
        let machine = &target.machine;
        if !names.insert(machine.name.clone()) {
            return Err(fault(name, format!("two machines are named `{}`", machine.name)));
        }
        let price = price(experiment, machine, &changes)?;
        machines.push((Arc::new(target), price));
    }
    Ok(machines)
}

fn price(experiment: &Experiment, machine: &Machine, changes: &[(&String, &Scalar)]) -> Result<f64, Fault> {
    if experiment.cost.is_empty() {
        return Ok(machine.units.len() as f64);
    }
    let priced = changes.iter().filter_map(|&(name, value)| Some((name, value, experiment.cost.get(name)?)));
    let parts = priced.map(|(name, value, each)| match *value {
        Scalar::Integer(amount) => Ok(each * amount as f64),
        Scalar::Float(amount) => Ok(each * amount),
        Scalar::Boolean(present) => Ok(each * f64::from(present)),
        Scalar::Text(_) => Err(fault(name, format!("`{name}` has a cost, but `{value}` is not a number"))),
    });
    parts.sum()
}

fn points(experiment: &Experiment, machines: &Machines) -> Result<Vec<(Setting, f64)>, Fault> {
    let (jam, unroll) = (axis("jam", &experiment.jam)?, axis("unroll", &experiment.unroll)?);
    let (select, registers) = (axis("select", &experiment.select)?, axis("registers", &experiment.registers)?);
    let rates = axis("mispredict rates", &experiment.mispredict_rates)?;
    check_size(
        "settings",
        [machines.len(), jam.len(), unroll.len(), select.len(), rates.len(), registers.len()].into_iter(),
    )?;
    let base = policy(experiment)?;
    let points = iproduct!(machines, jam, unroll, select, rates, registers).map(
        |((target, price), jam, unroll, select, rate, registers)| {
            let policy = Policy {
                jam: jam.unwrap_or(base.jam),
                unroll: unroll.unwrap_or(base.unroll),
                select: select.unwrap_or(base.select),
                mispredict_rate: rate,
                lowering: lower::Options { registers: registers.unwrap_or_default(), ..base.lowering },
                ..base.clone()
            };
            (Setting { target: Arc::clone(target), policy, rational: experiment.rational }, *price)
        },
    );
    Ok(points.collect())
}

/// The part of the policy that is no axis.
fn policy(experiment: &Experiment) -> Result<Policy, Fault> {
    let Experiment { max_stages, trip_count, max_code_size, fp_contract, reassociate, .. } = *experiment;
    let counts = [("max_stages", max_stages), ("trip_count", trip_count), ("max_code_size", max_code_size)];
    if let Some((name, _)) = counts.iter().find(|count| count.1 == Some(0)) {
        return Err(fault(name, format!("the {} must be at least 1", name.replace('_', " "))));
    }
    if let Some(rate) = experiment.mispredict_rates.iter().find(|rate| !(0.0..=0.5).contains(*rate)) {
        return Err(fault(rate, format!("the mispredict rate {rate} is outside 0 to 0.5")));
    }
    let default = Policy::default();
    let trip_count = trip_count.map_or(default.trip_count, Into::into);
    let max_instructions = max_code_size.map_or(default.max_instructions, Into::into);
    Ok(Policy { trip_count, max_instructions, max_stages, fp_contract, reassociate, ..default })
}

fn solvers(experiment: &Experiment, schedulers: &Schedulers) -> Result<Vec<Solver>, Fault> {
    let (options, seeds) = (options(experiment)?, axis("seeds", &experiment.seeds)?);
    let folder = experiment.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let default = [SchedulerEntry::Spec(SCHEDULERS[0].name.into())];
    let mut solvers = Vec::new();
    for (seed, entry) in
        iproduct!(seeds, if experiment.schedulers.is_empty() { &default[..] } else { &experiment.schedulers })
    {
        let named =
            |word: &str, spec: &str| schedulers.solver(spec, seed, options.clone()).map_err(|why| fault(word, why));
        match entry {
            SchedulerEntry::Spec(spec) => solvers.push(named(spec, spec)?),
            SchedulerEntry::External(entry) => {
                let solver = Solver::external(&entry.name, &entry.command, folder, seed, options.clone());
                solvers.push(solver.map_err(|why| fault(&entry.name, why))?);
            }
            SchedulerEntry::Grid { name, parameters } => {
                for chosen in combinations(parameters)? {
                    let chosen = chosen.iter().map(|(key, value)| format!(":{key}={value}")).join("");
                    solvers.push(named(name, &format!("{name}{chosen}"))?);
                }
            }
        }
        check_size("schedulers and seeds", [solvers.len()].into_iter())?;
    }
    match solvers.iter().duplicates_by(|solver| (&solver.label, solver.seed)).next() {
        Some(twice) => Err(fault(&twice.label, format!("the scheduler `{}` is listed twice", twice.label))),
        None => Ok(solvers),
    }
}

fn options(experiment: &Experiment) -> Result<Options, Fault> {
    let Experiment { ii, max_ii, effort, time_limit, .. } = *experiment;
    for (name, value) in [("effort", effort), ("time_limit", time_limit)] {
        if value.is_some_and(|value| !(value > 0.0 && value < 1e12)) {
            return Err(fault(name, format!("the {} must be above 0 and below 1e12", name.replace('_', " "))));
        }
    }
    if let Some(ii) = [ii, max_ii].into_iter().flatten().find(|ii| !(1..=MAX_II).contains(ii)) {
        return Err(fault("ii", format!("II {ii} is outside 1 to {MAX_II}")));
    }
    let objective = experiment.objective.as_ref().map(|name| match &*name.to_ascii_lowercase() {
        "registers" => Ok(Objective::Registers),
        "length" => Ok(Objective::Length),
        _ => Err(fault(name, format!("unknown objective `{name}`; choose registers or length"))),
    });
    let (objective, time_limit) = (objective.transpose()?, time_limit.map(Duration::from_secs_f64));
    Ok(Options {
        min_ii: ii,
        max_ii: ii.into_iter().chain(max_ii).min(),
        objective,
        effort: effort.unwrap_or(1.0),
        time_limit,
    })
}
