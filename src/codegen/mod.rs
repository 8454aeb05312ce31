//! From a lowered loop to code that runs: registers, prologue, kernel and epilogue, and a simulator for them.
//!
//! [`pipeline`] schedules a loop and fits it into the machine's registers. [`Code`] spells the result out, and
//! [`Program`] runs a function with such code in place of its loops.

mod allocate;
pub mod c;
mod code;
mod cost;
mod fit;
mod listing;

mod report;
mod shape;
mod simulator;
mod units;

pub use allocate::{Allocation, FileUse, Register};
pub use code::{Block, Code, Instruction, Place, Preload};
pub use cost::{Cost, block_cycles};
pub use fit::{PipelineError, Unfitted, pipeline};
pub use listing::Listing;
pub use shape::{Form, Pending, Shape};
pub use simulator::{Fault, LoopRun, Program, Run};

use crate::lower::{File, Lowered};
use crate::modulo::Outcome;

/// A loop that is scheduled and fits the machine's registers.
#[derive(Clone, Debug)]
pub struct Pipeline {
    /// The ops and the problem that were scheduled in the end, with any spills.
    pub lowered: Lowered,
    /// What the scheduler found for that problem. It has a schedule.
    pub outcome: Outcome,
    /// That schedule, cut into passes of the kernel.
    pub shape: Shape,
    /// Where each value lives.
    pub allocation: Allocation,
    /// Its cycles and its size.
    pub cost: Cost,
}

impl Pipeline {
    /// The most results alive at once in each file of [`Lowered::files`].
    pub fn max_live(&self) -> Vec<(File, u64)> {
        let live = self.outcome.schedule.iter().flat_map(|schedule| schedule.max_live_by_file(&self.lowered.problem));
        self.lowered.files.iter().zip(live).collect()
    }
}
