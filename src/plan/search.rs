//! The search from end to end: the loop as written, then its jammed versions, then the winner as a [`Plan`].

use index_vec::IndexVec;

use super::inner::Inner;
use super::model::Setting;
use super::outer::{Outer, cycles_around};
use super::request::Request;
use super::trial::{FIRST, Role, Trial, TrialId, Trials, Version};
use super::{Baseline, Plan, Policy, Refusal, Select, SelectForm};
use crate::codegen;
use crate::ir::LoopId;
use crate::loops::{Guarding, Prepared, Recipe, Survey};
use crate::lower::Lowered;
use crate::modulo::{self, Auto};
use crate::resources::Machine;

/// Plans the innermost loop `id`. `name` becomes that of its problem.
pub fn plan<'a>(
    prepared: &'a Prepared<'a>,
    id: LoopId,
    name: &str,
    machine: &Machine,
    policy: &Policy,
) -> Result<Plan<'a>, Refusal> {
    if prepared.hints(id).pipeline_disabled {
        return Err(Refusal::Disabled);
    }
    let (survey, mut remarks) = (Survey::new(prepared, id, Guarding::Freely)?, Vec::new());
    let request = &Request::new(prepared, &survey, policy, &mut remarks);
    let trips = policy.trips(survey.constant_trips(), survey.max_trips());
    let around = cycles_around(prepared, id, policy.trips(None, None) as f64, machine);
    let setting = Setting { trips, jam: 1, share: 1.0, around, left_over: 0.0 };
    let version = &Version { copy: None, jam: [1, 1], remainders: Vec::new(), setting };
    let (has_options, max_trips) = (request.leaves_options(&survey), survey.max_trips());
    let mut trials = Trials { machine, policy, name, has_options, max_trips, all: IndexVec::new(), remarks };

    let mut inner =
        Inner { trials: &mut trials, version, unroll: request.unroll, role: Role::Optional, rivals_from: FIRST };
    let (base, selects) = inner.search_original(survey)?;
    let unjammed = trials.choose(trials.allowed(FIRST)).unwrap_or(base);
    if trials.all[unjammed].role == Role::Reference && trials.all[unjammed].outcome.is_ok() {
        trials.remarks.push("compiled as written: no schedule of the form that was asked for fits".into());
    }
    Outer { trials: &mut trials, prepared, id, request, base, unjammed, choice_count: selects.len() }.search();
    Ok(conclude(prepared, id, trials, [base, unjammed], selects))
}

/// Makes a plan of the winner. `base` is the untransformed candidate, and `unjammed` the best without jamming.
fn conclude<'a>(
    original: &'a Prepared<'a>,
    id: LoopId,
    mut trials: Trials<'_, 'a>,
    [base, unjammed]: [TrialId; 2],
    mut selects: Vec<Select>,
) -> Plan<'a> {
    let chosen = trials.choose(trials.allowed(FIRST)).unwrap_or(unjammed);
    if !trials.all[chosen].recipe.predictions.is_empty() {
        for prediction in &trials.all[unjammed].recipe.predictions {
            selects[prediction.choice.index()].form = SelectForm::Branch;
        }
    }
    let baseline = match &trials.all[base] {
        _ if chosen == base => Baseline::Same,
        trial if trial.is_scheduled() => Baseline::Costed(trial.estimate),
        _ => Baseline::Unknown,
    };
    let (candidates, remainders) = (trials.summary(chosen), remainders(&trials, chosen, unjammed));
    let Trial { version, recipe, body, lowered, model, .. } = trials.all.swap_remove(chosen);
    let mut remarks = trials.remarks;
    let pinned_ii =
        original.hints(id).initiation_interval.filter(|&ii| can_pin(&lowered, ii, trials.machine, &mut remarks));
    let (jam, unroll, jammed) = (version.setting.jam, recipe.unroll, version.copy);
    Plan {
        lowered,
        body,
        jam,
        unroll,
        selects,
        baseline,
        candidates,
        remarks,
        original,
        jammed,
        remainders,
        pinned_ii,
        model,
    }
}

/// Lowers the remainder loops of the chosen candidate. The original loop is compiled as it would be on its own.
fn remainders(trials: &Trials, chosen: TrialId, unjammed: TrialId) -> Vec<Lowered> {
    let (version, like) = (&trials.all[chosen].version, &trials.all[unjammed]);
    let lower = |&(header, is_original): &(_, bool)| {
        let prepared = version.copy.as_ref()?;
        let mut survey = Survey::new(
            prepared,
            prepared.loop_at(header)?,
            if is_original { like.guarding } else { Guarding::Freely },
        )
        .ok()?;
        let has_choices = like.recipe.predictions.iter().all(|it| it.choice < survey.choices().len_idx());
        let recipe = if is_original && has_choices { like.recipe.clone() } else { Recipe::default() };
        Some(trials.lower(&mut survey, &recipe).ok()?.1)
    };
    version.remainders.iter().filter_map(lower).collect()
}

fn can_pin(lowered: &Lowered, ii: u32, machine: &Machine, remarks: &mut Vec<String>) -> bool {
    let options = modulo::Options { min_ii: Some(ii), max_ii: Some(ii), ..Default::default() };
    let failure = codegen::pipeline(lowered.clone(), machine, &Auto, &options).err();
    remarks.extend(failure.iter().map(|why| format!("the pragma's initiation interval of {ii} is not met: {why}")));
    failure.is_none()
}
