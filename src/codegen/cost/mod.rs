//! The cycles and the size of a pipelined loop, by formula.

mod plain;

use std::fmt;

pub use self::plain::block_cycles;
use self::plain::{sequential_cycles, setup_cycles};
use super::{Allocation, Form, Pending, Shape};
use crate::lower::{Action, Lowered};
use crate::problem::OpId;
use crate::resources::Machine;

/// What a pipelined loop costs. A pass is one run of the lowered ops, however many source iterations that is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cost {
    /// The cycles that each pass adds.
    pub ii: u32,
    /// The cycles to compute the invariants and test the guard, which are spent even if the plain loop then runs.
    pub setup: u64,
    /// The cycles to fill and empty the pipeline, less those that the first pass skips.
    pub ramp: i64,
    /// The fewest passes for which the pipeline is entered.
    pub min_passes: u64,
    /// The cycles of a pass if none overlapped.
    pub sequential: u64,
    /// The instructions in the prologue, the kernel's copies, their epilogues and the side exits.
    pub instructions: u64,
    /// For each check in program order, the cycles from entry until the plain code goes on, if it fails in the
    /// first pass of a full pipeline: the set-up, the way to the check, the penalty and the drain.
    pub exits: Vec<u64>,
}

impl Cost {
    pub(super) fn new(
        lowered: &Lowered,
        shape: &Shape,
        allocation: &Allocation,
        res_mii: u64,
        machine: &Machine,
    ) -> Self {
        let ii = u64::from(shape.ii);
        let done = |op: OpId| shape.times[op] + u64::from(lowered.ops[op].done_at(machine));
        let is_repeat = |op: OpId| matches!(lowered.ops[op].action, Action::Repeat { .. });
        let last_result = lowered.ops.indices().filter(|&op| !is_repeat(op)).map(done).max().unwrap_or(0);
        let (last_pass, min_passes) = match shape.form {
            Form::Explicit => (ii, shape.stages),
            Form::KernelOnly => (shape.stages * ii, 1),
        };
        let setup = setup_cycles(lowered, machine);
        // A store that comes after a check is drained only from the pass before.
        let stored = |op: OpId| if matches!(lowered.ops[op].action, Action::Store(_)) { done(op) } else { 0 };
        let (mut drained, mut seen) = (lowered.ops.indices().map(stored).max().unwrap_or(0).saturating_sub(ii), 0);
        let exit = |(check, _): (OpId, _)| {
            drained = (seen..check.index()).map(OpId::new).map(stored).fold(drained, u64::max);
            seen = check.index();
            setup + drained.max(done(check)) - shape.lead + u64::from(machine.mispredict_penalty)
        };
        Self {
            ii: shape.ii,
            setup,
            ramp: (last_result.max(last_pass) - ii) as i64 - shape.lead as i64,
            min_passes: if lowered.finish.is_some() { min_passes } else { 1 },
            sequential: sequential_cycles(lowered, res_mii),
            instructions: instructions(lowered, shape, allocation.kernel_unroll.into()),
            exits: lowered.checks().map(exit).collect(),
        }
    }

    /// The cycles from entry to the last result, for at least [`Self::min_passes`] passes in which no check fails.
    pub fn cycles(&self, passes: u64) -> u64 {
        passes.saturating_mul(self.ii.into()).saturating_add_signed(self.overhead())
    }

    /// The fewest passes from which the pipeline beats running them one after another, if it ever does.
    pub fn break_even(&self) -> Option<u64> {
        let gain = self.sequential.checked_sub(self.ii.into()).filter(|&gain| gain > 0)?;
        Some((self.overhead().max(0) as u64 / gain + 1).max(self.min_passes))
    }

    fn overhead(&self) -> i64 {
        self.setup as i64 + self.ramp
    }
}

/// The formula, as in `2n + 17`.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let factor = if self.ii == 1 { String::new() } else { self.ii.to_string() };
        write!(f, "{factor}n {} {}", if self.overhead() < 0 { '-' } else { '+' }, self.overhead().abs())
    }
}

fn instructions(lowered: &Lowered, shape: &Shape, copies: u64) -> u64 {
    let explicit = u64::from(shape.form == Form::Explicit);
    let in_prologue = |op| explicit * (shape.stages - 1 - shape.stage(op));
    let in_epilogues = |op| explicit * u64::from(lowered.finish.is_some()) * copies * shape.stage(op);
    let appearances = |op: OpId| match lowered.ops[op].action {
        Action::Repeat { .. } => copies,
        _ => in_prologue(op) + copies + in_epilogues(op),
    };
    let in_exits = |(check, _)| {
        // In the prologue, the older iterations may not have begun.
        let stubs = |pending: &Pending| appearances(check) - pending.older.min(in_prologue(check));
        shape.drain(lowered, check).iter().map(stubs).sum::<u64>()
    };
    lowered.ops.indices().map(appearances).chain(lowered.checks().map(in_exits)).sum()
}
