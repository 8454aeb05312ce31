//! A schedule, cut into passes of the kernel.

use index_vec::IndexVec;

use crate::lower::{Action, Lowered};
use crate::problem::{OpId, Schedule};
use crate::resources::Machine;
use crate::resources::machine::LoopControl;

/// How the pipeline is filled and emptied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// By a prologue and an epilogue. The loop must run at least as many passes as there are stages.
    Explicit,
    /// By the kernel itself, under a rotating predicate for each stage.
    KernelOnly,
}

/// When each op issues, counted so that the branch that closes the loop is in the kernel's last cycle.
#[derive(Clone, Debug)]
pub struct Shape {
    /// The cycles of one pass.
    pub ii: u32,
    /// How many passes one iteration is spread over. That may be one more than the schedule's stages.
    pub stages: u64,
    /// The empty cycles before the first op, which the first pass skips.
    pub lead: u64,
    /// The schedule's times plus `lead`.
    pub times: IndexVec<OpId, u64>,
    /// How the pipeline is filled and emptied.
    pub form: Form,
}

/// An op that has still to issue when a check fails.
#[derive(Clone, Copy, Debug)]
pub struct Pending {
    /// The op.
    pub op: OpId,
    /// How many iterations before the check's it belongs to.
    pub older: u64,
    /// When it issues, counted from the cycle after the check.
    pub cycle: u64,
}

impl Shape {
    /// The form is [`Form::Explicit`] until registers are allocated.
    pub(super) fn new(lowered: &Lowered, schedule: &Schedule, machine: &Machine) -> Self {
        let closes = |action: &Action| match action {
            Action::Repeat { .. } => true,
            Action::Check { .. } => lowered.finish.is_none() && machine.loop_control != LoopControl::Hardware,
            _ => false,
        };
        let closing = lowered.ops.rposition(|op| closes(&op.action));
        let (ii, first) = (u64::from(schedule.ii), schedule.times.iter().copied().min().unwrap_or(0));
        let lead = closing.map_or(0, |op| ii - 1 - (schedule.times[op] - first) as u64 % ii);
        let times: IndexVec<OpId, u64> = schedule.times.iter().map(|time| (time - first) as u64 + lead).collect();
        let stages = times.iter().max().map_or(1, |last| last / ii + 1);
        Self { ii: schedule.ii, stages, lead, times, form: Form::Explicit }
    }

    /// How many passes after its iteration began an op issues.
    pub fn stage(&self, op: OpId) -> u64 {
        self.times[op] / u64::from(self.ii)
    }

    /// The cycle of its pass in which an op issues.
    pub fn cycle(&self, op: OpId) -> u32 {
        (self.times[op] % u64::from(self.ii)) as u32
    }

    /// The ops that still have to issue when `check` fails, in order of time: those before it in program order,
    /// as far as the last store.
    pub fn drain(&self, lowered: &Lowered, check: OpId) -> Vec<Pending> {
        let ii = u64::from(self.ii);
        let mut pending = Vec::new();
        for (id, op) in lowered.ops.iter_enumerated().filter(|(id, _)| self.times[*id] > self.times[check]) {
            let after = self.times[id] - self.times[check] - 1;
            if !matches!(op.action, Action::Check { .. } | Action::Repeat { .. }) {
                pending.extend((u64::from(id > check)..=after / ii).map(|older| Pending {
                    op: id,
                    older,
                    cycle: after - older * ii,
                }));
            }
        }
        let stores = pending.iter().filter(|at| matches!(lowered.ops[at.op].action, Action::Store(_)));
        let last = stores.map(|at| at.cycle).max();
        pending.retain(|at| Some(at.cycle) <= last);
        pending.sort_unstable_by_key(|at| (at.cycle, std::cmp::Reverse(at.older), at.op));
        pending
    }
}
