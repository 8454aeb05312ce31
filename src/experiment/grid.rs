//! Expands an experiment into the settings and solvers that it names.

use std::fmt::{Debug, Display};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use rustc_hash::FxHashSet;

use super::blame::BadSetting;
use super::file::{Experiment, Scalar, SchedulerEntry};
use crate::driver::{Schedulers, Setting, Solver, Target};
use crate::input::with_room;
use crate::lower;
use crate::modulo::{Objective, Options, SCHEDULERS};
use crate::plan::Policy;
use crate::problem::limits::MAX_II;
use crate::resources::{Machine, Override};

/// The most settings, and also solvers, of one experiment.
const MAX_POINTS: usize = 100_000;
/// About the most memory that a machine takes.
const MACHINE_BYTES: usize = 16 << 10;

/// Every combination of an experiment's axes.
pub struct Grid {
    /// The settings for source loops. The register limit varies fastest, and the machine slowest.
    points: Vec<Point>,
    /// How many register limits there are: the settings that differ for a problem file.
    limits: usize,
    /// Each scheduler with each seed.
    pub solvers: Vec<Solver>,
}

/// One combination of all the axes but the schedulers and seeds.
pub struct Point {
    /// The machine, transformations and limits.
    pub setting: Setting,
    /// What the machine costs.
    pub price: f64,
}

impl Grid {
    /// Checks every value, and loads the machines.
    pub fn new(experiment: &Experiment, schedulers: &Schedulers) -> Result<Self, BadSetting> {
        let (points, solvers) = (points(experiment)?, solvers(experiment, schedulers)?);
        Ok(Self { points, limits: experiment.registers.len().max(1), solvers })
    }

    /// The only setting and solver, unless there are several.
    pub fn into_single(self) -> Option<(Setting, Solver)> {
        Some((self.points.into_iter().exactly_one().ok()?.setting, self.solvers.into_iter().exactly_one().ok()?))
    }

    /// The machines, each once.
    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.points.iter().map(|point| &point.setting.target.machine).dedup_by(|a, b| a.name == b.name)
    }

    /// The points that make a difference to a source loop, or else to a problem file.
    pub fn points(&self, is_source: bool) -> &[Point] {
        if is_source { &self.points } else { &self.points[..self.limits] }
    }
}

/// The values of the axis `key`, or just `None` if it has none.
fn axis<T: FromStr<Err: Display> + Debug>(
    experiment: &Experiment,
    key: &str,
    values: &[impl Display],
) -> Result<Vec<Option<T>>, BadSetting> {
    let (mut parsed, mut seen) = (Vec::new(), FxHashSet::default());
    for value in values {
        let fault = |why: String| experiment.blame(key, value, format!("{}: {why}", key.replace('_', " ")));
        let one: T = value.to_string().trim().parse().map_err(|error: T::Err| fault(error.to_string()))?;
        if !seen.insert(format!("{one:?}")) {
            return Err(fault(format!("`{value}` is listed twice")));
        }
        parsed.push(Some(one));
    }
    Ok(if parsed.is_empty() { vec![None] } else { parsed })
}

/// The product of some lengths, if that is within the limit. Otherwise the error is at `key`.
fn size(experiment: &Experiment, key: &str, what: &str, lengths: &[usize]) -> Result<usize, BadSetting> {
    let size = lengths.iter().copied().try_fold(1, usize::checked_mul).filter(|&size| size <= MAX_POINTS);
    size.ok_or_else(|| experiment.blame(key, "", format!("the experiment has more than {MAX_POINTS} {what}")))
}

/// A value for each of some parameters.
type Combination<'a> = Vec<(&'a String, &'a Scalar)>;

/// Every way to give each of the `parameters` under `key` one of its values.
fn combinations<'a>(
    experiment: &Experiment,
    key: &str,
    parameters: &'a IndexMap<String, Vec<Scalar>>,
) -> Result<Vec<Combination<'a>>, BadSetting> {
    if let Some((name, _)) = parameters.iter().find(|(_, values)| values.is_empty()) {
        return Err(experiment.blame(key, name, format!("`{name}` has no values")));
    }
    size(experiment, key, "combinations of parameters", &parameters.values().map(Vec::len).collect_vec())?;
    let choices = parameters.iter().map(|(name, values)| values.iter().map(move |value| (name, value)));
    Ok(choices.multi_cartesian_product().collect())
}

fn target(experiment: &Experiment, name: &str, changes: &Combination) -> Result<Target, BadSetting> {
    let change = |&(path, value): &(&String, &Scalar)| Override { path: path.clone(), value: value.to_string() };
    Target::load(name, changes.iter().map(change).collect()).map_err(|error| match Machine::load(name) {
        Err(_) if Path::new(name).is_file() => error.into(),
        Err(_) => experiment.blame("machines", name, error),
        Ok(_) => {
            let named = changes.iter().map(|&(path, _)| &**path).find(|path| error.message.contains(path));
            experiment.blame("vary", named.unwrap_or_default(), error)
        }
    })
}

fn price(experiment: &Experiment, machine: &Machine, changes: &Combination) -> Result<f64, BadSetting> {
    if experiment.cost.is_empty() {
        return Ok(machine.units.len() as f64);
    }
    let priced = changes.iter().filter_map(|&(name, value)| Some((name, value, experiment.cost.get(name)?)));
    let parts = priced.map(|(name, value, each)| {
        let amount = match *value {
            Scalar::Integer(amount) => amount as f64,
            Scalar::Float(amount) => amount,
            Scalar::Boolean(present) => present.into(),
            Scalar::Text(_) => f64::NAN,
        };
        let fault = || experiment.blame("cost", name, format!("`{name}` = `{value}` at {each} each is not a price"));
        Some(each * amount).filter(|price| price.abs() < 1e30).ok_or_else(fault)
    });
    parts.sum()
}

fn points(experiment: &Experiment) -> Result<Vec<Point>, BadSetting> {
    if let Some(name) = experiment.cost.keys().find(|&name| !experiment.vary.contains_key(name)) {
        return Err(experiment.blame("cost", name, format!("`{name}` has a cost, but is not varied")));
    }
    let names = axis::<String>(experiment, "machines", &experiment.machines)?;
    let (variants, policies) = (combinations(experiment, "vary", &experiment.vary)?, policies(experiment)?);
    let key = if experiment.vary.is_empty() { "machines" } else { "vary" };
    let machines = size(experiment, key, "settings", &[names.len(), variants.len(), policies.len()])? / policies.len();
    with_room(machines * MACHINE_BYTES, || ())
        .map_err(|why| experiment.blame(key, "", format!("there are {machines} machines, and {why}")))?;
    let (mut points, mut seen) = (Vec::new(), FxHashSet::default());
    for (name, changes) in iproduct!(&names, &variants) {
        let name = name.as_deref().unwrap_or(Machine::DEFAULT_NAME);
        let target = Arc::new(target(experiment, name, changes)?);
        if !seen.insert(target.machine.name.clone()) {
            return Err(experiment.blame(key, name, format!("two machines are named `{}`", target.machine.name)));
        }
        let (price, rational) = (price(experiment, &target.machine, changes)?, experiment.rational);
        let setting = |policy: &Policy| Setting { target: Arc::clone(&target), policy: policy.clone(), rational };
        points.extend(policies.iter().map(|policy| Point { setting: setting(policy), price }));
    }
    Ok(points)
}

fn policies(experiment: &Experiment) -> Result<Vec<Policy>, BadSetting> {
    let (jam, unroll) = (axis(experiment, "jam", &experiment.jam)?, axis(experiment, "unroll", &experiment.unroll)?);
    let select = axis(experiment, "select", &experiment.select)?;
    let rates = axis(experiment, "mispredict_rates", &experiment.mispredict_rates)?;
    let registers = axis(experiment, "registers", &experiment.registers)?;
    let lengths = [jam.len(), unroll.len(), select.len(), rates.len(), registers.len()];
    let longest = lengths.iter().position_max().unwrap_or(0);
    size(experiment, ["jam", "unroll", "select", "mispredict_rates", "registers"][longest], "settings", &lengths)?;
    let base = policy(experiment)?;
    let policies =
        iproduct!(jam, unroll, select, rates, registers).map(|(jam, unroll, select, rate, registers)| Policy {
            jam: jam.unwrap_or(base.jam),
            unroll: unroll.unwrap_or(base.unroll),
            select: select.unwrap_or(base.select),
            mispredict_rate: rate,
            lowering: lower::Options { registers: registers.unwrap_or_default(), ..base.lowering },
            ..base.clone()
        });
    Ok(policies.collect())
}

/// The part of the policy that is no axis.
fn policy(experiment: &Experiment) -> Result<Policy, BadSetting> {
    let Experiment { max_stages, trip_count, max_code_size, fp_contract, reassociate, .. } = *experiment;
    let counts = [("max_stages", max_stages), ("trip_count", trip_count), ("max_code_size", max_code_size)];
    if let Some((name, _)) = counts.iter().find(|count| count.1 == Some(0)) {
        return Err(experiment.blame(name, "", format!("the {} must be at least 1", name.replace('_', " "))));
    }
    if let Some(rate) = experiment.mispredict_rates.iter().find(|rate| !(0.0..=0.5).contains(*rate)) {
        return Err(experiment.blame(
            "mispredict_rates",
            rate,
            format!("the mispredict rate {rate} is outside 0 to 0.5"),
        ));
    }
    let default = Policy::default();
    let trip_count = trip_count.map_or(default.trip_count, Into::into);
    let max_instructions = max_code_size.map_or(default.max_instructions, Into::into);
    Ok(Policy { trip_count, max_instructions, max_stages, fp_contract, reassociate, ..default })
}

fn solvers(experiment: &Experiment, schedulers: &Schedulers) -> Result<Vec<Solver>, BadSetting> {
    let (options, seeds) = (options(experiment)?, axis(experiment, "seeds", &experiment.seeds)?);
    let folder = experiment.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let default = [SchedulerEntry::Spec(SCHEDULERS[0].name.into())];
    let fault = |word: &str, why: String| experiment.blame("schedulers", word, why);
    let (mut solvers, what) = (Vec::new(), "schedulers and seeds");
    size(experiment, "seeds", what, &[seeds.len()])?;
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
                for chosen in combinations(experiment, "schedulers", parameters)? {
                    let chosen = chosen.iter().map(|(key, value)| format!(":{key}={value}")).join("");
                    solvers.push(named(name, &format!("{name}{chosen}"))?);
                }
            }
        }
        size(experiment, "schedulers", what, &[solvers.len()])?;
    }
    match solvers.iter().duplicates_by(|solver| (&solver.label, solver.seed)).next() {
        Some(twice) => Err(fault(&twice.label, format!("the scheduler `{}` is listed twice", twice.label))),
        None => Ok(solvers),
    }
}

fn options(experiment: &Experiment) -> Result<Options, BadSetting> {
    let Experiment { ii, max_ii, effort, time_limit, .. } = *experiment;
    for (name, value) in [("effort", effort), ("time_limit", time_limit)] {
        if value.is_some_and(|value| !(value > 0.0 && value < 1e12)) {
            return Err(experiment.blame(
                name,
                "",
                format!("the {} must be above 0 and below 1e12", name.replace('_', " ")),
            ));
        }
    }
    for (key, value) in [("ii", ii), ("max_ii", max_ii)] {
        if let Some(ii) = value.filter(|ii| !(1..=MAX_II).contains(ii)) {
            return Err(experiment.blame(key, "", format!("II {ii} is outside 1 to {MAX_II}")));
        }
    }
    let objective = experiment.objective.as_ref().map(|name| match &*name.to_ascii_lowercase() {
        "registers" => Ok(Objective::Registers),
        "length" => Ok(Objective::Length),
        _ => {
            Err(experiment.blame("objective", name, format!("unknown objective `{name}`; choose registers or length")))
        }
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
