//! The part of the search that gives each condition its form.

use super::inner::{Inner, UNROLLING_GAIN};
use super::model::{Model, PlainCode};
use super::trial::{Rivals, Role, Trial, TrialId};
use super::{Select, SelectPolicy, UnrollPolicy, llvm};
use crate::ir::Odds;
use crate::loops::{Prediction, Recipe, Skip, Survey};

/// With more conditions than this, only the lopsided ones are tried as branches, and all at once.
const MAX_SINGLE_BRANCHES: usize = 8;
/// The rate below which a condition is lopsided.
const LOPSIDED: f64 = 0.25;
/// A rate low enough to stand for none, at which a branch form is first costed.
const PROBE_RATE: f64 = 1e-6;

impl Inner<'_, '_, '_> {
    /// The likely side of each condition that may be a branch.
    pub fn all_predictions(&self, survey: &Survey) -> Vec<Prediction> {
        let predictions = survey.choices().iter_enumerated().filter_map(|(id, choice)| {
            let (value, failure_rate) = match choice.odds {
                Odds::Unpredictable => return None,
                Odds::Probability(chance) => (chance > 0.5, f64::from(chance.min(1.0 - chance))),
                Odds::Unknown => (choice.quiet, self.trials.policy.mispredict_rate.unwrap_or(0.5)),
            };
            Some(Prediction { choice: id, value, failure_rate })
        });
        predictions.collect()
    }

    /// The predictions that a policy other than `auto` asks for.
    pub fn forced_predictions(&mut self, survey: &mut Survey) -> Vec<Prediction> {
        let mut predictions = self.all_predictions(survey);
        match self.trials.policy.select {
            SelectPolicy::Auto | SelectPolicy::Cmov => predictions.clear(),
            SelectPolicy::Branch => {}
            SelectPolicy::Llvm => {
                let conversion = llvm::convert_selects(survey, self.trials.machine);
                predictions.retain(|prediction| conversion.branches.contains(&prediction.choice));
                self.trials.remarks.extend(conversion.remark());
            }
        }
        if !predictions.is_empty()
            && let Err(skip) = survey.body(&Recipe { predictions: predictions.clone(), ..Recipe::default() })
        {
            self.trials.remarks.push(format!("its conditions stay selects: the loop {skip}"));
            predictions.clear();
        }
        survey.with_conditional_rates(predictions)
    }

    /// Tries each condition alone as a branch, and then together those that gain and those that are lopsided.
    /// `base` is the loop with selects only, and its unrollings follow it.
    pub fn try_branches(&mut self, survey: &mut Survey, base: TrialId, selects: &mut [Select]) -> Result<(), Skip> {
        if self.trials.all[base].outcome.is_ok() && !self.trials.all[base].is_scheduled() {
            return Ok(());
        }
        let (all, as_selects) = (self.all_predictions(survey), self.least_from(base));
        let (is_few, mut gaining) = (all.len() <= MAX_SINGLE_BRANCHES, Vec::new());
        for &prediction in all.iter().filter(|_| is_few) {
            let first = self.trials.all.next_idx();
            selects[prediction.choice.index()].flips_at = self.try_branch(survey, base, prediction, as_selects)?;
            let gains = self.least_from(first).is_some_and(|own| as_selects.is_none_or(|other| own < other));
            gaining.extend(gains.then_some(prediction));
        }
        let lopsided: Vec<Prediction> = all.iter().copied().filter(|it| it.failure_rate < LOPSIDED).collect();
        let mut sets = vec![gaining, lopsided];
        // Conditions that fail together may be lopsided once the first has been checked.
        sets.extend(survey.is_profiled().then_some(all));
        sets.dedup();
        for set in sets.into_iter().filter(|set| set.len() > usize::from(is_few)) {
            let rolled = self.add_branches(survey, base, survey.with_conditional_rates(set), self.least_from(base))?;
            self.try_unrolling(survey, rolled)?;
        }
        Ok(())
    }

    /// The least cost among the candidates from `first` on that the policy allows.
    fn least_from(&self, first: TrialId) -> Option<f64> {
        let scheduled =
            self.trials.allowed(first).map(|index| &self.trials.all[index]).filter(|trial| trial.outcome.is_ok());
        scheduled.map(|trial| trial.estimate.total()).min_by(f64::total_cmp)
    }

    /// Adds `base` with branches. It is scheduled if it, or an unrolling of it, might cost less than `rival`.
    fn add_branches(
        &mut self,
        survey: &mut Survey,
        base: TrialId,
        predictions: Vec<Prediction>,
        rival: Option<f64>,
    ) -> Result<TrialId, Skip> {
        let slack = if self.unroll == UnrollPolicy::Off { 1.0 } else { UNROLLING_GAIN };
        let (recipe, role) =
            (Recipe { predictions, ..self.trials.all[base].recipe.clone() }, self.trials.all[base].role);
        let rivals = Rivals { to_beat: rival.map(|rival| rival * slack), rolled: None };
        self.trials.add(survey, self.version, recipe, role.min(Role::Optional), rivals)
    }

    /// Adds one condition's branch forms, and finds the rate of mispredictions below which one beats the selects.
    fn try_branch(
        &mut self,
        survey: &mut Survey,
        base: TrialId,
        prediction: Prediction,
        as_selects: Option<f64>,
    ) -> Result<Option<f64>, Skip> {
        // Forms are scheduled if they could win at any rate, since the rate at which they do is reported either way.
        let rolled =
            self.add_branches(survey, base, vec![Prediction { failure_rate: PROBE_RATE, ..prediction }], as_selects)?;
        self.try_unrolling(survey, rolled)?;
        let flips_at =
            as_selects.map(|rival| self.trials.all[rolled..].iter().map(|it| flip_rate(it, rival)).fold(0.0, f64::max));
        let plain = PlainCode::of_survey(survey, &[prediction], self.trials.machine);
        for trial in &mut self.trials.all[rolled..] {
            trial.recipe.predictions = vec![prediction];
            trial.model = Model::new(&plain, &trial.body, self.version.setting)
                .with_rates_times(prediction.failure_rate / PROBE_RATE);
            trial.outcome.iter().for_each(|cost| trial.estimate = trial.model.estimate(cost));
        }
        if self.unroll == UnrollPolicy::Auto {
            self.try_unrolling(survey, rolled)?;
        }
        Ok(flips_at)
    }
}

/// The greatest rate, up to one half, at which a candidate built for [`PROBE_RATE`] costs less than `rival`.
fn flip_rate(trial: &Trial, rival: f64) -> f64 {
    let (Ok(cost), false) = (&trial.outcome, trial.role == Role::Reference) else { return 0.0 };
    let wins_at = |rate: f64| trial.model.with_rates_times(rate / PROBE_RATE).estimate(cost).total() < rival;
    let halve = |(low, high): (f64, f64), _| {
        let middle = low.midpoint(high);
        if wins_at(middle) { (middle, high) } else { (low, middle) }
    };
    match (wins_at(0.0), wins_at(0.5)) {
        (false, _) => 0.0,
        (_, true) => 0.5,
        _ => (0..10).fold((0.0, 0.5), halve).1,
    }
}
