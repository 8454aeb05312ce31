//! Chooses how to transform a source loop, by scheduling the candidates and comparing their expected cycles.

mod bounds;
mod branches;
mod inner;
mod llvm;
mod model;
mod outer;
mod policy;
mod profile;
mod rational;
mod request;
mod text;
mod trial;

use std::sync::Arc;

pub use model::Estimate;
pub use policy::{Form, JamPolicy, Policy, SelectPolicy, Stage, UnrollPolicy};
pub use profile::Profile;
pub use rational::rational;
pub use text::ir_text;

use crate::codegen::{self, Pipeline, PipelineError};
use crate::ir::{Function, LoopId};
use crate::loops::{Body, Guarding, Prepared, Recipe, Skip, Survey};
use crate::lower::Lowered;
use crate::modulo::{self, Auto, Scheduler};
use crate::resources::Machine;
use trial::{Role, Trial, Trials, Version};

/// Why a loop has no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It cannot be pipelined.
    #[error("the loop {0}")]
    Skip(#[from] Skip),
    /// The input asks that it not be.
    #[error("a pragma disables pipelining")]
    Disabled,
}

/// How one innermost loop is to be compiled.
#[derive(Clone, Debug)]
pub struct Plan<'a> {
    /// The loop in machine ops, with the problem to schedule.
    pub lowered: Lowered,
    /// The same before lowering.
    pub body: Body,
    /// The iterations of outer loops that share one run of the loop.
    pub jam: u32,
    /// The loop's own iterations in one pass.
    pub unroll: u32,
    /// The loop's conditions in program order.
    pub selects: Vec<Select>,

    /// All that was tried.
    pub candidates: Vec<Candidate>,
    /// Each hint or policy that was not followed, and why.
    pub remarks: Vec<String>,
    original: &'a Prepared<'a>,
    jammed: Option<Arc<Prepared<'a>>>,
    /// The innermost loops of the remainder nests.
    remainders: Vec<Lowered>,
    /// The II that a pragma asks for, if it can be had.
    pinned_ii: Option<u32>,
    model: model::Model,
    baseline: Baseline,
}

/// What is known of the cost without any transformation.
#[derive(Clone, Copy, Debug)]
enum Baseline {
    /// The plan transforms nothing.
    Same,
    Costed(Estimate),
    Unknown,
}

/// One condition of a loop: a group of selects, or a branch that may be if-converted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Select {
    /// Its source line.
    pub line: u32,
    /// How it is compiled.
    pub form: Form,
    /// The mispredict rate, from 0 to one half, below which it alone is faster as a branch, if that was costed.
    pub flips_at: Option<f64>,
}

/// One way to compile a loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    /// The factors by which the loops two levels and one level out are jammed.
    pub jam: [u32; 2],
    /// The loop's own iterations in one pass.
    pub unroll: u32,
    /// Whether reductions are split.
    pub splits: bool,
    /// How many conditions take branch form.
    pub branches: usize,
    /// Whether it relies on a test before the loop.
    pub guarded: bool,
    /// Whether it loads values again that it could have kept in registers from earlier iterations.
    pub reloads: bool,
    /// Its II, or the MII if it was not scheduled.
    pub ii: u32,
    /// Expected cycles for a source iteration, or a lower bound if it was not scheduled.
    pub cycles: f64,
    /// The size of its code, if it was scheduled.
    pub instructions: Option<u64>,
    /// What became of it.
    pub verdict: Verdict,
}

/// Why a [`Candidate`] won or lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is the plan.
    Chosen,
    /// It costs more.
    Slower,
    /// It costs less, but by too little to be worth its size.
    Larger,
    /// Even at its MII it would not win.
    Bounded,
    /// No schedule fits the registers at an II that would win.
    Unscheduled,
    /// Its code is over the policy's limit.
    TooLarge,
    /// The loop is too short to fill its pipeline.
    TooDeep,
    /// The loop has as low an II without the guard.
    NeedlessGuard,
    /// The policy or a pragma asks for something else.
    NotAskedFor,
}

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
    let request = request::Request::new(prepared, &survey, policy, &mut remarks);
    let trips = survey.constant_trips().unwrap_or(policy.trip_count.clamp(1, survey.max_trips().unwrap_or(u64::MAX)));
    let around = outer::cycles_around(prepared, id, policy.trip_count.max(1) as f64, machine);
    let setting = model::Setting { trips, jam: 1, share: 1.0, around, left_over: 0.0 };
    let version = Version { copy: None, jam: [1, 1], remainders: Vec::new(), setting };
    let mut trials = Trials { machine, policy, name, has_options: request.leaves_options(&survey), all: Vec::new() };

    let (unroll, role) = (request.unroll, Role::Optional);
    let mut inner =
        inner::Inner { trials: &mut trials, version: &version, unroll, role, rivals_from: 0, remarks: &mut remarks };
    let (base, mut selects) = inner.search_original(prepared, id, survey)?;
    let unjammed = trials.choose(trials.allowed(0)).unwrap_or(base);
    if trials.all[unjammed].role == Role::Reference && trials.all[unjammed].outcome.is_ok() {
        remarks.push("compiled as written: no schedule of the form that was asked for fits".into());
    }
    let choices = selects.len();
    outer::Outer {
        trials: &mut trials,
        prepared,
        id,
        request: &request,
        base,
        unjammed,
        choices,
        remarks: &mut remarks,
    }
    .search();
    let chosen = trials.choose(trials.allowed(0)).unwrap_or(unjammed);

    for prediction in
        trials.all[unjammed].recipe.predictions.iter().filter(|_| !trials.all[chosen].recipe.predictions.is_empty())
    {
        selects[prediction.choice.index()].form = Form::Branch;
    }
    let baseline = match &trials.all[base] {
        _ if chosen == base => Baseline::Same,
        trial if trial.is_scheduled() => Baseline::Costed(trial.estimate),
        _ => Baseline::Unknown,
    };
    let (candidates, remainders) = (trials.summary(chosen), remainders(&trials, chosen, unjammed));
    let Trial { version, recipe, body, lowered, model, .. } = trials.all.swap_remove(chosen);
    let pinned_ii = prepared.hints(id).initiation_interval.filter(|&ii| can_pin(&lowered, ii, machine, &mut remarks));
    let (jam, unroll, original, jammed) = (version.setting.jam, recipe.unroll, prepared, version.copy);
    Ok(Plan {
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
    })
}

/// Lowers the remainder loops of the chosen candidate. The original loop is compiled as it would be on its own.
fn remainders(trials: &Trials, chosen: usize, unjammed: usize) -> Vec<Lowered> {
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
    let failure = codegen::pipeline(lowered.clone(), machine, &Auto::default(), &options).err();
    remarks.extend(failure.iter().map(|why| format!("the pragma's initiation interval of {ii} is not met: {why}")));
    failure.is_none()
}

impl Plan<'_> {
    /// The function that the pipelines are for. It does what the original does.
    pub fn function(&self) -> &Function {
        &self.jammed.as_deref().unwrap_or(self.original).function
    }

    /// Schedules the loop, and then those of its remainder nests. A remainder that does not fit stays plain code.
    pub fn pipelines(
        &self,
        machine: &Machine,
        scheduler: &dyn Scheduler,
        options: &modulo::Options,
    ) -> Result<Vec<Pipeline>, PipelineError> {
        let mut own = options.clone();
        if options.min_ii.is_none() && options.max_ii.is_none() {
            own.min_ii = self.pinned_ii;
        }
        let main = codegen::pipeline(self.lowered.clone(), machine, scheduler, &own)?;
        let options = modulo::Options { min_ii: None, max_ii: None, ..options.clone() };
        let remainders =
            self.remainders.iter().filter_map(|it| codegen::pipeline(it.clone(), machine, scheduler, &options).ok());
        Ok(std::iter::once(main).chain(remainders).collect())
    }

    /// The cost without any transformation, if that form of the loop was scheduled. `pipeline` is the plan's own.
    pub fn baseline(&self, pipeline: &Pipeline) -> Option<Estimate> {
        match self.baseline {
            Baseline::Same => Some(self.estimate(pipeline)),
            Baseline::Costed(estimate) => Some(estimate),
            Baseline::Unknown => None,
        }
    }

    /// The cost of the plan when its loop is scheduled as in `pipeline`.
    pub fn estimate(&self, pipeline: &Pipeline) -> Estimate {
        self.model.estimate(&pipeline.cost)
    }
}
