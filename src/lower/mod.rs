//! From a loop's [`Body`] and a machine to machine ops and their [`Problem`].
//!
//! The stages, in order:
//!
//! 1. `import` walks the body into a `graph`, which folds, hoists and strength-reduces as it is built, and
//!    expands whatever the machine lacks (`expand`, `divide`). `address` picks the addressing modes, and
//!    `control` closes the loop.
//! 2. `combine` merges pairs of ops that the machine runs as one.
//! 3. `linearise` drops what is dead and turns carried values into distances.
//! 4. `bind` fixes slots and units, and `problem` derives the edges and the register limits.
//!
//! A loop that then needs too many registers is changed by `spill`.

mod address;
mod bind;
mod combine;
mod control;
mod divide;
mod expand;

mod graph;
mod import;
mod linearise;
mod op;
mod operation;

mod problem;
mod pruner;
mod registers;
mod spill;
#[cfg(test)]
mod tests;

use index_vec::IndexVec;

pub use op::{Access, Action, AddressForm, Exit, Input, MachineOp, Output, PointerId, Source};
pub use operation::{load_operation, operation_of, store_operation};
pub use registers::{File, Files, RegisterLimit};

use crate::ir::BlockId;
use crate::loops::Body;
use crate::loops::body::{Invariant, InvariantId};
use crate::problem::{OpId, Problem};
use crate::resources::Machine;

/// What lowering may assume, besides the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The size of the register files.
    pub registers: RegisterLimit,
    /// Whether to use the machine's non-faulting loads. C has none.
    pub non_faulting_loads: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { registers: RegisterLimit::Machine, non_faulting_loads: true }
    }
}

/// A loop in machine ops. It is entered and left as the [`Body`] that it came from.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// The header of the plain loop.
    pub header: BlockId,
    /// The iterations of the plain loop that one pass does.
    pub unroll: u32,
    /// What is computed on entry, each after those that it reads. None is dead.
    pub invariants: IndexVec<InvariantId, Invariant>,
    /// The condition under which the ops may run at all.
    pub guard: Option<InvariantId>,
    /// The end of a counted loop.
    pub finish: Option<Finish>,
    /// The first value of each pointer that an access advances in place.
    pub pointers: IndexVec<PointerId, InvariantId>,
    /// The ops of one pass, in program order. They have the same ids in [`Self::problem`].
    pub ops: IndexVec<OpId, MachineOp>,
    /// The registers that there are.
    pub files: Files,
    /// What the schedulers see.
    pub problem: Problem,
    memory_order: Vec<MemoryOrder>,
}

/// How a counted loop ends.
#[derive(Clone, Debug)]
pub struct Finish {
    /// The number of passes, unsigned.
    pub passes: InvariantId,
    /// The values that live on, as the last pass would read them.
    pub live_out: Vec<Input>,
    /// Where the plain code goes on. Its [`Output::Input`]s index `live_out`.
    pub exit: Exit,
}

/// `to` must touch memory after the `from` of `distance` passes before.
#[derive(Clone, Copy, Debug)]
struct MemoryOrder {
    from: OpId,
    to: OpId,
    distance: u32,
}

/// Lowers a body. Every body can be lowered for every machine. `name` becomes the problem's.
pub fn lower(body: &Body, name: &str, machine: &Machine, options: &Options) -> Lowered {
    let files = Files::new(machine, options.registers);
    let mut imported = import::import(body, machine, &files, options.non_faulting_loads);
    if let Some(count) = &body.count {
        control::close_loop(&mut imported, count.passes);
    }
    debug_assert!(imported.graph.clone().is_settled(), "a second round of lowering changed `{name}`");
    combine::combine(&mut imported);
    let mut lowered = linearise::linearise(imported, body, name, files);
    lowered.derive_problem(machine);
    lowered
}

impl Lowered {
    /// The checks, in program order, with where each leaves to.
    pub fn checks(&self) -> impl Iterator<Item = (OpId, &Exit)> {
        self.ops.iter_enumerated().filter_map(|(id, op)| match &op.action {
            Action::Check { exit, .. } => Some((id, &**exit)),
            _ => None,
        })
    }

    /// The values that live on after a counted loop.
    pub fn live_out(&self) -> &[Input] {
        self.finish.as_ref().map_or(&[], |finish| &finish.live_out)
    }

    fn derive_problem(&mut self, machine: &Machine) {
        bind::bind(&mut self.ops, machine);
        self.problem = problem::build(self, machine);
    }
}
