//! Chooses how to transform a source loop, by scheduling the candidates and comparing their expected cycles.

mod bounds;
mod branches;
mod inner;
mod llvm;
mod model;
mod outer;
mod policy;
mod profile;
mod request;
mod search;
mod text;
mod trial;

use std::sync::Arc;

pub use model::Estimate;
pub use policy::{JamPolicy, Policy, SelectForm, SelectPolicy, Stage, UnrollPolicy};
pub use profile::Profile;
pub use search::plan;
pub use text::ir_text;

use crate::codegen::{self, Pipeline, PipelineError};
use crate::ir::Function;
use crate::loops::{Body, Prepared, Skip};
use crate::lower::Lowered;
use crate::modulo::{self, Scheduler};
use crate::resources::Machine;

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
    pub form: SelectForm,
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
    pub verdict: Standing,
}

/// Why a [`Candidate`] won or lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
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
    /// It has too many ops to be worth scheduling.
    TooManyOps,
    /// The values that it keeps to spare loads do not fit the registers.
    Spills,
    /// The loop is too short to fill its pipeline.
    TooDeep,
    /// The loop has as low an II without the guard.
    NeedlessGuard,
    /// The policy or a pragma asks for something else.
    NotAskedFor,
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
