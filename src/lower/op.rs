//! Machine ops, and what each means in terms of the IR's opcodes.

use std::sync::Arc;

use index_vec::define_index_type;
use smallvec::SmallVec;

use super::File;
use crate::ir::{BlockId, Opcode, Type, ValueId};
use crate::loops::body::InvariantId;
use crate::problem::OpId;
use crate::resources::Machine;
use crate::resources::machine::{MachineClassId, Timing, Variant};

define_index_type! {
    /// Names a register that one load or store advances in place.
    pub struct PointerId = u32;
    DISPLAY_FORMAT = "ptr{}";
    DEBUG_FORMAT = "ptr{}";
}

/// Where an op gets a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// A constant that is small enough to be part of the instruction.
    Immediate(InvariantId),
    /// An invariant, in a register.
    Invariant(InvariantId),
    /// An invariant, on the stack.
    SpilledInvariant(InvariantId),
    /// The address of a spare stack slot, as large as any access. Accesses that are turned off go there.
    Scratch,
    /// A pointer that the reading op advances.
    Pointer(PointerId),
    /// What an op gave `distance` passes before. Before the first pass, see [`MachineOp::initial`].
    Result {
        /// The op.
        op: OpId,
        /// How many passes before.
        distance: u32,
    },
}

/// A value as an op reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// Where it is.
    pub source: Source,
    /// The type as which it is read. Where that is not the source's own, both are scalar integers or pointers,
    /// and the value is truncated or extended with zeros.
    pub ty: Type,
}

/// How the address inputs of a load or store combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressForm {
    /// `(base)`.
    Base,
    /// `(base, index)`: the index is extended to the width of the base, and multiplied.
    Indexed {
        /// The multiplier.
        scale: u8,
        /// Whether the index is extended with its sign.
        signed: bool,
    },
    /// `(pointer, step)`: the address is the pointer, to which the step is then added.
    PostIncrement,
}

/// What a load or store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The type in memory.
    pub ty: Type,
    /// How the address is formed.
    pub form: AddressForm,
    /// Bytes added to it.
    pub offset: i64,
}

/// What an op does with its operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Applies an opcode.
    Compute(Opcode),
    /// `(value)`: gives the value.
    Copy,
    /// `(a, b, c)`: `±(a * b) ± c`, in integers or, rounding as [`Opcode::FMulAdd`] does, in floating point.
    MulAdd {
        /// Whether the product is negated.
        negate_product: bool,
        /// Whether `c` is negated.
        negate_addend: bool,
    },
    /// `(a, b)`: `a + (b << amount)`.
    ShiftAdd(u8),
    /// `(address...)`: reads memory, and extends the value with its sign if the op's type is wider.
    Load {
        /// What is read.
        access: Access,
        /// Whether it gives rubbish where it would trap.
        non_faulting: bool,
    },
    /// `(value, address...)`: writes memory.
    Store(Access),
    /// `(value)`: gives the value, in a stack slot.
    Spill,
    /// `(slot)`: gives the value of a stack slot.
    Reload,
    /// `(condition, saved...)`: leaves the pipeline unless the condition is as expected.
    Check {
        /// The value for which the pass goes on.
        expected: bool,
        /// Where to go otherwise. Its [`Output::Input`]s index this op's inputs.
        exit: Box<Exit>,
    },
    /// Closes a counted loop. It has no operands if the machine counts. Otherwise they are `(variable, last)`:
    /// an induction variable with this step, and what that is in the last pass.
    Repeat {
        /// The step of the induction variable.
        step: i64,
    },
}

/// A place in the plain code, and the values to set before going on there.
#[derive(Clone, Debug, PartialEq)]
pub struct Exit {
    /// As in the body's [`Resume`](crate::loops::body::Resume).
    pub block: BlockId,
    /// The index in that block of the first instruction to run.
    pub position: usize,
    /// Whether the pipeline may be entered again when the plain loop next reaches its header.
    pub reenter: bool,
    /// The values to set.
    pub bindings: Vec<(ValueId, Output)>,
}

/// A value that is handed to the plain code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// An invariant.
    Invariant(InvariantId),
    /// `start + step * pass`, wrapped to the type of `start`, for the pass that failed a check or ran last.
    Linear {
        /// Its value in pass 0.
        start: InvariantId,
        /// What each pass adds.
        step: InvariantId,
    },
    /// The input with this index.
    Input(usize),
}

/// One instruction of a pass.
#[derive(Clone, Debug)]
pub struct MachineOp {
    /// What it does.
    pub action: Action,
    /// Its operands, and then its predicate if it has one.
    pub inputs: SmallVec<[Input; 3]>,
    /// If it has a predicate, the value for which it runs. Otherwise it does nothing, and its result is rubbish.
    pub runs_if: Option<bool>,
    /// The type of its result.
    pub ty: Type,
    /// Where its result goes, if it has one.
    pub file: Option<File>,
    /// What it is taken to have given 1, 2 and more passes before the first, each converted as an [`Input`] is.
    pub initial: Vec<InvariantId>,
    /// Whether it writes memory or may trap, and so waits for the checks before it.
    pub anchored: bool,
    /// Its class.
    pub class: MachineClassId,
    /// The index of its variant of that class.
    pub variant: usize,
    /// The source line, or 0.
    pub line: u32,
    /// The source variable that holds its result.
    pub name: Option<Arc<str>>,
}

impl MachineOp {
    /// Its inputs but for the predicate.
    pub fn operands(&self) -> &[Input] {
        &self.inputs[..self.inputs.len() - usize::from(self.runs_if.is_some())]
    }

    /// The index of the input that a post-increment adds to the one before it.
    pub fn step_input(&self) -> Option<usize> {
        let (Action::Load { access, .. } | Action::Store(access)) = self.action else { return None };
        (access.form == AddressForm::PostIncrement).then(|| self.operands().len() - 1)
    }

    /// Its variant.
    pub fn variant<'m>(&self, machine: &'m Machine) -> &'m Variant {
        &machine.classes[self.class].variants[self.variant]
    }

    /// The cycle, from its issue, in which it reads the input at `index`.
    pub fn reads_at(&self, index: usize, machine: &Machine) -> u32 {
        match self.action {
            Action::Reload => self.touches_memory_at(machine),
            _ => self.timing(machine).operand(index) + self.variant(machine).skew,
        }
    }

    /// The cycle, from its issue, from which its result or what it stores can be read.
    pub fn done_at(&self, machine: &Machine) -> u32 {
        match self.action {
            Action::Store(_) | Action::Spill => self.touches_memory_at(machine),
            Action::Check { .. } | Action::Repeat { .. } => 1,
            _ => self.timing(machine).result + self.variant(machine).skew,
        }
    }

    /// The cycle, from its issue, in which a load reads memory or a store has written it.
    pub fn touches_memory_at(&self, machine: &Machine) -> u32 {
        let (timing, writes) = (self.timing(machine), matches!(self.action, Action::Store(_) | Action::Spill));
        self.variant(machine).skew + if writes { timing.store_available } else { timing.load_access }
    }

    /// A short word for what it does.
    pub fn mnemonic(&self) -> String {
        let float = if self.ty.is_float() { "f" } else { "" };
        match self.action {
            Action::Compute(opcode) => opcode.to_string(),
            Action::Copy => "move".into(),
            Action::MulAdd { negate_product: false, negate_addend: false } => format!("{float}muladd"),
            Action::MulAdd { negate_product: false, negate_addend: true } => format!("{float}mulsub"),
            Action::MulAdd { negate_product: true, negate_addend: false } => format!("{float}nmuladd"),
            Action::MulAdd { negate_product: true, negate_addend: true } => format!("{float}nmulsub"),
            Action::ShiftAdd(amount) => format!("shl{amount}add"),
            Action::Load { non_faulting: true, .. } => "load.spec".into(),
            Action::Load { .. } => "load".into(),
            Action::Store(_) => "store".into(),
            Action::Spill => "spill".into(),
            Action::Reload => "reload".into(),
            Action::Check { .. } => "check".into(),
            Action::Repeat { .. } => "repeat".into(),
        }
    }

    /// Each input that is the result of an op: its index, that op and the distance.
    pub fn producers(&self) -> impl Iterator<Item = (usize, OpId, u32)> {
        self.inputs.iter().enumerate().filter_map(|(index, input)| match input.source {
            Source::Result { op, distance } => Some((index, op, distance)),
            _ => None,
        })
    }

    fn timing<'m>(&self, machine: &'m Machine) -> &'m Timing {
        &machine.classes[self.class].timing
    }
}
