//! Costing candidates: each is built, lowered, bounded, and scheduled only if it might still win.

use std::sync::Arc;

use index_vec::{IndexVec, define_index_type};

use super::bounds::{Bounds, best_case};
use super::model::{Estimate, Model, PlainCode, Setting};
use super::{Candidate, Policy, Standing};
use crate::codegen::{self, Cost, Pipeline, PipelineError};
use crate::ir::{BlockId, Flags};
use crate::loops::{Body, Guarding, Prepared, Recipe, Skip, Splitting, Survey};
use crate::lower::{self, Lowered};

use crate::modulo::{self, Auto};

use crate::resources::Machine;

/// Among plans within this factor of the best, the smallest is taken.
pub(super) const TOLERANCE: f64 = 1.02;
/// The share of the scheduler's full budget that a candidate gets.
const EFFORT: f64 = 0.01;

/// A candidate with more ops than this is judged by its MII, since scheduling it would take long.
const MAX_SCHEDULED_OPS: usize = 320;
/// The least II at which a candidate loses is sought up to two to this power above its MII.
const MAX_DOUBLINGS: u32 = 12;

define_index_type! {
    /// Names a [`Trial`]. Ids ascend in the order of the search, so one also stands for all from there on.
    pub(super) struct TrialId = u32;
}

/// The loop as written.
pub(super) const FIRST: TrialId = TrialId::from_raw_unchecked(0);

/// A function and a loop of it from which candidates are built.
#[derive(Clone, Debug)]
pub(super) struct Version<'m> {
    /// The jammed copy of the function, if this is one.
    pub copy: Option<Arc<Prepared<'m>>>,
    /// The factors of the outer and of the middle loop of a nest of three. A nest of two has only the second.
    pub jam: [u32; 2],
    /// The headers of the innermost loops of the remainder nests, each with whether it is the original loop.
    pub remainders: Vec<(BlockId, bool)>,
    pub setting: Setting,
}

/// Why a candidate is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Only to compare with, or to fall back on, since the policy asks for something else.
    Reference,
    /// It may win on cost.
    Optional,
    /// The policy asks for it, whatever its size.
    Required,
}

/// A candidate that was lowered.
#[derive(Debug)]
pub(super) struct Trial<'m> {
    pub version: Version<'m>,
    pub guarding: Guarding,
    pub recipe: Recipe,
    pub role: Role,
    pub body: Body,
    pub lowered: Lowered,
    pub model: Model,
    pub bounds: Bounds,
    /// Its cost, or why it is out of the running.
    pub outcome: Result<Cost, Standing>,
    /// From its cost, or else the least that it could be.
    pub estimate: Estimate,
    /// Whether registers, rather than resources or recurrences, set its II.
    pub is_register_bound: bool,
    /// Whether it fits the registers only with spills, which unrolling would multiply.
    pub spills: bool,
    /// Whether its cost is that of a schedule, and not of its MII.
    is_costed_by_schedule: bool,
}

impl Trial<'_> {
    pub fn is_scheduled(&self) -> bool {
        self.outcome.is_ok() && self.is_costed_by_schedule
    }

    /// The cycles for a source iteration that no sharing of loads or overheads can save.
    pub fn arithmetic_floor(&self) -> f64 {
        self.bounds.arithmetic / f64::from(self.version.setting.jam * self.recipe.unroll)
    }

    /// The least that this could cost if unrolled.
    pub fn least_if_unrolled(&self, unroll: u32, splits: bool, machine: &Machine) -> f64 {
        let (ii, rolled) = (self.bounds.ii_if_unrolled(unroll, splits), self.outcome.as_ref().ok());
        let checks = self.lowered.checks().count() * unroll as usize;
        self.model.unrolled(unroll).estimate(&best_case(ii, checks, rolled, machine)).total()
    }
}

/// The candidates of one loop.
pub(super) struct Trials<'a, 'm> {
    pub machine: &'a Machine,
    pub policy: &'a Policy,
    pub name: &'a str,
    /// Whether there is more to decide than a guard, for which the MIIs are enough.
    pub has_options: bool,
    /// The most iterations that the loop can run, if there is a bound.
    pub max_trips: Option<u64>,
    pub all: IndexVec<TrialId, Trial<'m>>,
    /// Each hint or policy that was not followed, and why.
    pub remarks: Vec<String>,
}

/// What a candidate must cost less than, and the cost of the one that it is an unrolling of.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rivals<'a> {
    pub to_beat: Option<f64>,
    pub rolled: Option<&'a Cost>,
}

impl<'m> Trials<'_, 'm> {
    /// Builds and lowers a candidate.
    pub fn lower(&self, survey: &mut Survey, recipe: &Recipe) -> Result<(Body, Lowered), Skip> {
        let mut body = survey.body(recipe)?;
        if self.policy.fp_contract {
            body.ops.iter_mut().for_each(|node| node.flags |= Flags::CONTRACT);
        }
        let mut lowered = lower::lower(&body, self.name, self.machine, &self.policy.lowering);
        lowered.problem.max_stages = self.policy.max_stages;
        Ok((body, lowered))
    }

    /// Adds a candidate, and returns its index.
    pub fn add(
        &mut self,
        survey: &mut Survey,
        version: &Version<'m>,
        recipe: Recipe,
        role: Role,
        rivals: Rivals,
    ) -> Result<TrialId, Skip> {
        let (body, lowered) = self.lower(survey, &recipe)?;
        let plain = PlainCode::of_survey(survey, &recipe.predictions, self.machine);
        let (model, bounds) = (Model::new(&plain, &body, version.setting), Bounds::new(&lowered));
        let (version, guarding) =
            (version.clone(), if survey.is_guarded() { Guarding::Freely } else { Guarding::Never });
        let (outcome, estimate) = (Err(Standing::Bounded), Estimate::default());
        let mut trial = Trial {
            version,
            guarding,
            recipe,
            role,
            body,
            lowered,
            model,
            bounds,
            outcome,
            estimate,
            is_register_bound: false,
            spills: false,
            is_costed_by_schedule: false,
        };
        trial.outcome = self.judge(&mut trial, rivals);
        Ok(self.all.push(trial))
    }

    /// Finds a candidate's outcome, and sets its estimate.
    fn judge(&self, trial: &mut Trial, rivals: Rivals) -> Result<Cost, Standing> {
        let (mii, ops, checks) = (trial.bounds.mii, trial.lowered.ops.len(), trial.lowered.checks().count());
        let at_best = |ii: u32| trial.model.estimate(&best_case(ii, checks, rivals.rolled, self.machine));
        let can_win = |ii: u32| rivals.to_beat.is_none_or(|rival| at_best(ii).total() < rival);
        let is_optional = trial.role == Role::Optional;
        trial.estimate = at_best(mii);
        if !can_win(mii) {
            return Err(Standing::Bounded);
        }
        if !self.has_options || ops > MAX_SCHEDULED_OPS {
            trial.is_register_bound = self.has_options && !trial.lowered.fits_in_order();
            return if is_optional {
                Err(Standing::TooManyOps)
            } else {
                Ok(best_case(mii, checks, None, self.machine))
            };
        }
        let losing_ii =
            rivals.to_beat.and_then(|_| (0..MAX_DOUBLINGS).map(|step| mii + (1 << step)).find(|&ii| !can_win(ii)));
        let options = modulo::Options { effort: EFFORT, max_ii: losing_ii.map(|ii| ii - 1), ..Default::default() };
        let mut pipeline =
            codegen::pipeline(trial.lowered.clone(), self.machine, &Auto, &options).map_err(|error| {
                trial.is_register_bound = matches!(error, PipelineError::Unfitted(_));
                Standing::Unscheduled
            })?;
        trial.spills = pipeline.lowered.ops.len() > ops;
        trial.is_register_bound = trial.spills || pipeline.cost.ii > mii;
        if !is_optional && let Some(shorter) = self.shortened(trial, &pipeline.cost, &options) {
            trial.lowered.problem.max_stages = shorter.lowered.problem.max_stages;
            pipeline = shorter;
        }
        (trial.estimate, trial.is_costed_by_schedule) = (trial.model.estimate(&pipeline.cost), true);
        match pipeline.cost {
            cost if is_optional && cost.instructions > self.policy.max_instructions => Err(Standing::TooLarge),
            cost if is_optional && !trial.model.enters(&cost) => Err(Standing::TooDeep),
            cost => Ok(cost),
        }
    }

    /// Where a loop is known to be too short to fill its pipeline, one with so few stages that it is entered.
    fn shortened(&self, trial: &Trial, cost: &Cost, options: &modulo::Options) -> Option<Pipeline> {
        let passes = self.max_trips? / u64::from(trial.recipe.unroll);
        if passes == 0 || passes >= cost.min_passes {
            return None;
        }
        // The kernel is cut at its branch, which can add a stage to those of the schedule.
        let (mut lowered, stages) = (trial.lowered.clone(), (passes as u32 - 1).max(1));
        lowered.problem.max_stages = Some(lowered.problem.max_stages.map_or(stages, |asked| asked.min(stages)));
        codegen::pipeline(lowered, self.machine, &Auto, options).ok().filter(|it| it.cost.min_passes <= passes)
    }

    /// The smallest of the scheduled candidates in `among` that are within the tolerance of the cheapest.
    pub fn choose(&self, among: impl Iterator<Item = TrialId> + Clone) -> Option<TrialId> {
        let scheduled = among.filter_map(|index| Some((index, self.all[index].outcome.as_ref().ok()?.instructions)));
        let least = scheduled.clone().map(|(index, _)| self.all[index].estimate.total()).min_by(f64::total_cmp)?;
        let close = scheduled.filter(|&(index, _)| self.all[index].estimate.total() <= least * TOLERANCE);
        let key = |&(index, size): &(TrialId, u64)| (size, self.all[index].estimate.total());
        close.min_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal)).map(|(index, _)| index)
    }

    /// The candidates from `first` on that the policy allows.
    pub fn allowed(&self, first: TrialId) -> impl Iterator<Item = TrialId> + Clone {
        (first.index()..self.all.len()).map(TrialId::new).filter(|&index| self.all[index].role != Role::Reference)
    }

    /// What a larger candidate must cost less than to replace the choice among those from `first` on.
    pub fn to_beat(&self, first: TrialId) -> Option<f64> {
        self.choose(self.allowed(first)).map(|index| self.all[index].estimate.total() / TOLERANCE)
    }

    /// Every candidate as users see it.
    pub fn summary(&self, chosen: TrialId) -> Vec<Candidate> {
        let summary = |(index, trial): (TrialId, &Trial)| {
            let verdict = match &trial.outcome {
                _ if index == chosen => Standing::Chosen,
                Err(verdict) => *verdict,
                Ok(_) if trial.role == Role::Reference => Standing::NotAskedFor,
                Ok(_) if trial.estimate.total() <= self.all[chosen].estimate.total() => Standing::Larger,
                Ok(_) => Standing::Slower,
            };
            let cost = trial.outcome.as_ref().ok().filter(|_| trial.is_scheduled());
            Candidate {
                jam: trial.version.jam,
                unroll: trial.recipe.unroll,
                splits: trial.recipe.splitting != Splitting::Off,
                branches: trial.recipe.predictions.len(),
                guarded: trial.guarding == Guarding::Freely,
                reloads: trial.recipe.reuse_distance == 0,
                ii: cost.map_or(trial.bounds.mii, |cost| cost.ii),
                cycles: trial.estimate.total(),
                instructions: cost.map(|cost| cost.instructions),
                verdict,
            }
        };
        self.all.iter_enumerated().map(summary).collect()
    }
}
