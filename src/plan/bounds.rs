//! Lower bounds on what a lowered loop and its unrollings can cost, from which hopeless candidates are dropped.

use index_vec::{IndexVec, index_vec};

use crate::codegen::Cost;
use crate::ir::Opcode;
use crate::lower::{Action, Lowered, Source};
use crate::mii;
use crate::problem::{Graph, OpId};
use crate::resources::{Machine, ResourceId};

/// Stands for the MII of a problem that is past the limits.
const HOPELESS: u32 = 1 << 30;

#[derive(Clone, Debug)]
pub(super) struct Bounds {
    pub mii: u32,
    loads: IndexVec<ResourceId, Load>,
    /// The cycles for an iteration that the critical recurrence needs, unless that is a counter's step.
    pub recurrence: f64,
    /// The cycles for an iteration that the busiest resource would need if loads were free.
    pub arithmetic: f64,
}

/// The cycles that a loop needs of one resource.
#[derive(Clone, Copy, Debug, Default)]
struct Load {
    each_iteration: f64,
    each_pass: f64,
}

impl Bounds {
    pub fn new(lowered: &Lowered) -> Bounds {
        let problem = &lowered.problem;
        if problem.validate().is_err() {
            return Bounds {
                mii: HOPELESS,
                loads: IndexVec::new(),
                recurrence: HOPELESS.into(),
                arithmetic: HOPELESS.into(),
            };
        }
        let rec_mii = mii::rec_mii(&Graph::new(problem));
        let mii = mii::res_mii(problem).ii.max(rec_mii.ii).min(HOPELESS.into()) as u32;
        let mut loads = index_vec![Load::default(); problem.resources.len()];
        let mut without_loads: IndexVec<ResourceId, f64> = index_vec![0.0; problem.resources.len()];
        for op in problem.ops.indices().filter(|&op| lowered.ops[op].action != Action::Copy) {
            for held in &problem.class_of(op).table.uses {
                let cycles = held.total() as f64 / f64::from(problem.resources[held.resource].count);
                let Load { each_iteration, each_pass } = &mut loads[held.resource];
                *if closes_loop(lowered, op) { each_pass } else { each_iteration } += cycles;
                if !closes_loop(lowered, op) && !matches!(lowered.ops[op].action, Action::Load { .. }) {
                    without_loads[held.resource] += cycles;
                }
            }
        }
        let critical = rec_mii.critical.filter(|cycle| !cycle.edges.iter().all(|edge| closes_loop(lowered, edge.from)));
        Bounds {
            mii,
            loads,
            arithmetic: without_loads.into_iter().fold(0.0, f64::max),
            recurrence: critical.map_or(0.0, |cycle| cycle.latency() as f64 / cycle.distance() as f64),
        }
    }

    /// The cycles for an iteration that its own work needs of the busiest resource.
    pub fn resources(&self) -> f64 {
        self.loads.iter().map(|load| load.each_iteration).fold(0.0, f64::max)
    }

    /// The least II of a pass of `unroll` iterations. Splitting reductions may remove the recurrence.
    pub fn ii_if_unrolled(&self, unroll: u32, splits: bool) -> u32 {
        let recurrence = if splits { 1.0 } else { self.recurrence * f64::from(unroll) };
        let busiest = self
            .loads
            .iter()
            .map(|load| load.each_iteration * f64::from(unroll) + load.each_pass)
            .fold(recurrence, f64::max);
        // The sums are of fractions, which must not round an exact bound up.
        (busiest - 1e-6).ceil().clamp(1.0, HOPELESS.into()) as u32
    }
}

/// Whether an op is the loop's branch, or only steps a counter or a pointer.
fn closes_loop(lowered: &Lowered, op: OpId) -> bool {
    let is_own = |source| !matches!(source, Source::Result { op: other, .. } if other != op);
    match lowered.ops[op].action {
        Action::Repeat { .. } => true,
        Action::Compute(Opcode::Add | Opcode::Sub | Opcode::PtrAdd) => {
            lowered.ops[op].inputs.iter().all(|input| is_own(input.source))
        }
        _ => false,
    }
}

/// The least that a loop could cost at `ii`. A larger form of the loop that costs `smaller` has no shorter set-up,
/// and no shorter way through an iteration.
pub(super) fn best_case(ii: u32, checks: usize, smaller: Option<&Cost>, machine: &Machine) -> Cost {
    let (setup, ramp) =
        smaller.map_or((0, 0), |cost| (cost.setup, (cost.ramp + i64::from(cost.ii) - i64::from(ii)).max(0)));
    let exits = vec![setup + u64::from(machine.mispredict_penalty); checks];
    Cost { ii, setup, ramp, min_passes: 1, sequential: 0, instructions: 0, exits }
}
