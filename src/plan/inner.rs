//! The search over one version of a loop: guards, reuse, the forms of its conditions, and the unroll factor.

use super::trial::{Rivals, Role, TOLERANCE, TrialId, Trials, Version};
use super::{Select, SelectForm, SelectPolicy, Standing, UnrollPolicy};
use crate::ir::LoopId;
use crate::loops::{Guarding, Prediction, Prepared, Recipe, Skip, Splitting, Survey};

/// The factors that `auto` tries, and the most ops to which it unrolls.
const UNROLL_FACTORS: [u32; 6] = [2, 3, 4, 5, 6, 8];
const MAX_UNROLLED_OPS: usize = 160;
/// The cycles of a pass past which a larger one has nothing to gain by its size alone.
const LONG_PASS: u32 = 64;
/// A loop with more pairs of accesses keeps its guard, since it would take long to find it needless.
const MAX_REANALYSED_PAIRS: usize = 20_000;
/// The most of those factors that are built for one version of a loop.
const MAX_UNROLLINGS: u32 = 3;
/// Unrolling a loop that is jammed, or has branches, seldom gains more than this factor.
pub(super) const UNROLLING_GAIN: f64 = 1.5;

/// One search.
pub(super) struct Inner<'t, 'a, 'm> {
    pub trials: &'t mut Trials<'a, 'm>,
    pub version: &'t Version<'m>,
    pub unroll: UnrollPolicy,
    /// The role of a candidate that does what the policies for unrolling and selects ask.
    pub role: Role,
    /// The first of the candidates that this version's have to beat.
    pub rivals_from: TrialId,
}

impl Inner<'_, '_, '_> {
    /// Searches the loop as it stands in the source. Returns the untransformed candidate and the conditions.
    pub fn search_original(&mut self, mut survey: Survey) -> Result<(TrialId, Vec<Select>), Skip> {
        let forced = self.forced_predictions(&mut survey);
        let role = if forced.is_empty() && self.leaves_rolled() { Role::Required } else { Role::Reference };
        let mut base = self.trials.add(&mut survey, self.version, Recipe::default(), role, Rivals::default())?;

        base = self.try_unguarded(&mut survey, base);
        base = self.try_reloading(&mut survey, base)?;
        let mut selects: Vec<Select> = survey
            .choices()
            .iter()
            .map(|choice| Select { line: choice.line, form: SelectForm::Cmov, flips_at: None })
            .collect();
        if forced.is_empty() {
            self.try_unrolling(&mut survey, base)?;
        } else {
            let recipe = Recipe { predictions: forced, ..self.trials.all[base].recipe.clone() };
            let role = if self.leaves_rolled() { Role::Required } else { Role::Reference };
            let branched = self.trials.add(&mut survey, self.version, recipe, role, Rivals::default())?;
            self.try_unrolling(&mut survey, branched)?;
        }
        if self.trials.policy.select == SelectPolicy::Auto {
            match self.try_branches(&mut survey, base, &mut selects) {
                Err(skip @ Skip::NoCounter) => {
                    self.trials.remarks.push(format!("its conditions stay selects: the loop {skip}"))
                }
                other => other?,
            }
        }
        Ok((base, selects))
    }

    /// Searches a jammed loop, whose conditions take the forms of the `model` candidate. Returns its rolled form.
    pub fn search_jammed(
        &mut self,
        prepared: &Prepared,
        id: LoopId,
        model: TrialId,
        choice_count: usize,
    ) -> Result<TrialId, Skip> {
        let mut survey = Survey::new(prepared, id, Guarding::Freely)?;
        let (own, like) = (survey.choices(), &self.trials.all[model].recipe.predictions);
        // Each copy has the conditions of the original in the same order, unless some turned out to be shared.
        let copied = own
            .indices()
            .filter(|_| own.len() == choice_count * self.version.setting.jam as usize)
            .filter_map(|choice| {
                like.iter()
                    .find(|it| it.choice.index() == choice.index() % choice_count)
                    .map(|&it| Prediction { choice, ..it })
            });
        let predictions = match self.trials.policy.select {
            SelectPolicy::Branch => self.all_predictions(&survey),
            _ => copied.collect(),
        };
        let role = if self.leaves_rolled() { self.role } else { Role::Reference };
        // It is scheduled whenever an unrolling of it might win, since its cost bounds theirs.
        let slack = if self.unroll == UnrollPolicy::Auto { UNROLLING_GAIN } else { 1.0 };
        let rivals = Rivals { to_beat: self.to_beat(role).map(|rival| rival * slack), rolled: None };
        let mut base =
            self.trials.add(&mut survey, self.version, Recipe { predictions, ..Recipe::default() }, role, rivals)?;
        if self.trials.all[base].outcome.is_ok() && self.trials.all[model].guarding == Guarding::Never {
            base = self.try_unguarded(&mut survey, base);
        }
        base = self.try_reloading(&mut survey, base)?;
        self.try_unrolling(&mut survey, base)?;
        Ok(base)
    }

    fn leaves_rolled(&self) -> bool {
        !matches!(self.unroll, UnrollPolicy::Factor(2..))
    }

    fn to_beat(&self, role: Role) -> Option<f64> {
        self.trials.to_beat(self.rivals_from).filter(|_| role == Role::Optional)
    }

    /// Adds a variant of an earlier candidate, in the same role and with no bound to beat but that candidate's cost.
    fn vary(&mut self, survey: &mut Survey, of: TrialId, recipe: Recipe, slack: f64) -> Result<TrialId, Skip> {
        let earlier = &self.trials.all[of];
        let (role, own) = (earlier.role, earlier.outcome.is_ok().then(|| earlier.estimate.total() * slack));
        self.trials.add(
            survey,
            self.version,
            recipe,
            role,
            Rivals { to_beat: own.or(self.to_beat(role)), rolled: None },
        )
    }

    /// Drops the guards from the survey, unless they lower the II. Returns the better candidate.
    fn try_unguarded(&mut self, survey: &mut Survey, guarded: TrialId) -> TrialId {
        // Without its guards, a loop may be past the limit on dependences.
        let Some(Ok(mut plain)) = (survey.is_guarded() && survey.pair_count() <= MAX_REANALYSED_PAIRS)
            .then(|| Survey::new(survey.prepared(), survey.id(), Guarding::Never))
        else {
            return guarded;
        };
        let Ok(unguarded) = self.vary(&mut plain, guarded, self.trials.all[guarded].recipe.clone(), TOLERANCE) else {
            return guarded;
        };
        let ii = |index: TrialId| self.trials.all[index].outcome.as_ref().ok().map(|cost| cost.ii);
        if ii(unguarded).is_some_and(|own| ii(guarded).is_none_or(|other| own <= other)) {
            self.trials.all[guarded].outcome = Err(Standing::NeedlessGuard);
        }
        if self.trials.choose([guarded, unguarded].into_iter()) != Some(unguarded) {
            return guarded;
        }
        *survey = plain;
        unguarded
    }

    /// Where registers are short, tries loading values again instead of keeping them. Returns the better candidate.
    fn try_reloading(&mut self, survey: &mut Survey, base: TrialId) -> Result<TrialId, Skip> {
        let trial = &self.trials.all[base];
        let recipe = Recipe { reuse_distance: 0, ..trial.recipe.clone() };
        if !trial.is_register_bound || survey.body(&recipe)?.carried.len() == trial.body.carried.len() {
            return Ok(base);
        }
        if trial.outcome.is_ok() && !trial.is_scheduled() {
            // Its MII counts no spills. A value on the stack takes the load that it was to spare, and copies of the
            // kernel.
            self.trials.all[base].outcome = Err(Standing::Spills);
        }
        let reloading = self.vary(survey, base, recipe, 1.0)?;
        Ok(self.trials.choose([base, reloading].into_iter()).unwrap_or(base))
    }

    pub fn try_unrolling(&mut self, survey: &mut Survey, rolled: TrialId) -> Result<(), Skip> {
        let trial = &self.trials.all[rolled];
        let splitting = if self.trials.policy.reassociate { Splitting::All } else { Splitting::Allowed };
        let splits = self.unroll != UnrollPolicy::Off
            && trial.bounds.recurrence > trial.bounds.resources()
            && trial.body.checks().next().is_none()
            && survey.has_reduction(splitting);
        let recipe = Recipe { splitting: if splits { splitting } else { Splitting::Off }, ..trial.recipe.clone() };
        match self.unroll {
            UnrollPolicy::Off | UnrollPolicy::Factor(0 | 1) => Ok(()),
            UnrollPolicy::Factor(unroll) => {
                let role = if self.version.copy.is_some() { self.role } else { Role::Required };
                let rivals = Rivals { to_beat: self.to_beat(role), rolled: None };
                self.trials.add(survey, self.version, Recipe { unroll, ..recipe }, role, rivals).map(drop)
            }
            UnrollPolicy::Auto => self.try_factors(survey, rolled, &recipe),
        }
    }

    /// Tries unroll factors in the order of their lower bounds, the smaller first among those that are close.
    fn try_factors(&mut self, survey: &mut Survey, rolled: TrialId, recipe: &Recipe) -> Result<(), Skip> {
        let (trial, splits) = (&self.trials.all[rolled], recipe.splitting != Splitting::Off);
        let alone = (splits && trial.bounds.recurrence > 1.0).then_some(1);
        let fits = |&unroll: &u32| {
            trial.lowered.ops.len() * unroll as usize <= MAX_UNROLLED_OPS
                && u64::from(unroll) <= self.version.setting.trips
        };
        let is_new = |&unroll: &u32| {
            !self.trials.all[rolled..].iter().any(|it| it.recipe == Recipe { unroll, ..recipe.clone() })
        };
        // Without checks to share or a lower II for each iteration, a long pass only adds to the ramp and the
        // remainder.
        let rolled_ii =
            trial.outcome.as_ref().ok().filter(|_| trial.lowered.checks().next().is_none()).map(|cost| cost.ii);
        let gains = |&unroll: &u32| {
            let ii = trial.bounds.ii_if_unrolled(unroll, splits);
            !trial.spills && (ii <= LONG_PASS || rolled_ii.is_none_or(|rolled| ii < rolled * unroll))
        };
        let factors = alone.into_iter().chain(UNROLL_FACTORS.into_iter().filter(fits).filter(gains)).filter(is_new);
        let mut open: Vec<(u32, f64)> =
            factors.map(|unroll| (unroll, trial.least_if_unrolled(unroll, splits, self.trials.machine))).collect();
        let (cost, mut budget) = (trial.outcome.clone().ok(), MAX_UNROLLINGS);
        while let Some(least) = open.iter().map(|&(_, bound)| bound).min_by(f64::total_cmp).filter(|_| budget > 0) {
            let (unroll, bound) =
                open.remove(open.iter().position(|&(_, bound)| bound <= least * TOLERANCE).unwrap_or(0));
            let rivals = Rivals { to_beat: self.to_beat(Role::Optional), rolled: cost.as_ref() };
            if rivals.to_beat.is_none_or(|rival| bound < rival) {
                self.trials.add(survey, self.version, Recipe { unroll, ..recipe.clone() }, Role::Optional, rivals)?;
                budget -= 1;
            }
        }
        Ok(())
    }
}
