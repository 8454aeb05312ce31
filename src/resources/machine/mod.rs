//! Machine descriptions: units, instruction classes, register files and features, read from TOML.
//!
//! A description passes through `layers` (`extends` and overrides), `schema` (its shape) and `build` (its meaning).

mod build;
mod built_in;
mod class;
mod layers;
mod operation;
mod overrides;
mod pools;
mod schema;
mod show;
#[cfg(test)]
mod tests;
mod units;

use std::path::Path;

use index_vec::{IndexVec, define_index_type};
use serde::Deserialize;

pub use class::{MachineClass, Timing, Variant};
pub use operation::Operation;
pub use overrides::Override;
pub use units::{UnitId, UnitSet, UnitUse};

use super::Resources;
use crate::input::InputError;
use layers::Layers;

define_index_type! {
    /// Names a [`MachineClass`]. Classes with identical information share one id.
    pub struct MachineClassId = u32;
}
define_index_type! {
    /// Names a [`Slot`]. Ops of one cycle are listed in this order.
    pub struct SlotId = u32;
}

/// A processor, as far as scheduling and running a loop are concerned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The name that results carry.
    pub name: String,
    /// One line about it.
    pub description: String,
    /// Where its figures come from.
    pub sources: Vec<String>,
    /// The figures that have no source.
    pub assumed: Vec<String>,
    /// The name of each single unit.
    pub units: IndexVec<UnitId, String>,
    /// How many ops issue in a cycle.
    pub issue_width: u32,
    /// What schedulers count: each set of units that some op chooses from, and the unions of overlapping sets.
    pub resources: Resources,
    /// The issue slots of a skewed machine; empty on any other.
    pub slots: IndexVec<SlotId, Slot>,
    /// The instruction classes.
    pub classes: IndexVec<MachineClassId, MachineClass>,
    /// The register files.
    pub registers: RegisterFiles,
    /// Whether any op can be turned off by a predicate.
    pub predication: bool,
    /// Whether there is a conditional move.
    pub cmov: bool,
    /// Whether a load can be told to return rubbish where it would trap.
    pub non_faulting_loads: bool,
    /// The ways to form an address, besides a plain register.
    pub addressing: Vec<AddressMode>,
    /// The largest size of a constant in an address or an instruction.
    pub max_offset: u32,
    /// What closing a counted loop takes.
    pub loop_control: LoopControl,
    /// The cycles lost when a branch goes the unexpected way.
    pub mispredict_penalty: u32,
    class_of: [Option<MachineClassId>; Operation::ALL.len()],
}

/// An issue slot, whose skew delays both the reads and the results of the ops in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The name that users see.
    pub name: String,
    /// How many ops it takes in a cycle.
    pub count: u32,
    /// The delay, in cycles.
    pub skew: u32,
}

/// The size of one register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    /// How many a loop may use.
    pub count: u32,
    /// How many of those can rotate.
    pub rotating: u32,
}

/// A machine's register files. Values with no file of their own live in the integer file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterFiles {
    /// For integers and addresses.
    pub int: Registers,
    /// For floating point and vectors.
    pub float: Option<Registers>,
    /// For conditions.
    pub predicate: Option<Registers>,
}

/// A way to form an address inside a load or store.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum AddressMode {
    /// A register plus a constant.
    Offset,
    /// The sum of two registers.
    Indexed,
    /// A register plus another times the size of the access.
    Scaled,
    /// Either of the last two plus a constant.
    IndexedOffset,
    /// A register, to which a step is then added.
    PostIncrement,
}

/// The ops that close a counted loop.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum LoopControl {
    /// None.
    Hardware,
    /// A branch that counts in a register of its own.
    Counter,
    /// A branch that compares an induction variable with its last value.
    CompareBranch,
    /// A decrement, and a branch on its result.
    #[default]
    Decrement,
}

impl Machine {
    /// The machine that is used unless another is named.
    pub const DEFAULT_NAME: &str = built_in::ALL[0].0;

    /// The names of the machines that are compiled in.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        built_in::names()
    }

    /// Whether a name means a built-in machine, and not a file.
    pub fn is_built_in(name: &str) -> bool {
        built_in::find(name).is_some()
    }

    /// A built-in machine by name, or else the one described in that file.
    pub fn load(name_or_path: &str) -> Result<Self, InputError> {
        Self::load_with(name_or_path, &[])
    }

    /// Like [`Self::load`], with some parameters changed.
    pub fn load_with(name_or_path: &str, overrides: &[Override]) -> Result<Self, InputError> {
        Layers::open(name_or_path)?.machine(overrides)
    }

    /// Reads a description. `path` names it in errors, and `extends` is looked for beside it.
    pub fn parse(text: &str, path: &Path) -> Result<Self, InputError> {
        Layers::from_text(text.into(), path.into())?.machine(&[])
    }

    /// The class that runs an operation, or `None` if it has to be expanded into others.
    pub fn class_of(&self, operation: Operation) -> Option<MachineClassId> {
        self.class_of[operation as usize]
    }

    /// Whether the machine runs an operation as one op.
    pub fn has(&self, operation: Operation) -> bool {
        self.class_of(operation).is_some()
    }

    /// Whether a unit is one of the issue slots that every op takes.
    pub fn is_issue_slot(&self, unit: UnitId) -> bool {
        pools::group_of(&self.units[unit]) == pools::ISSUE
    }

    /// The name and size of each group in the machine's `units` or `slots` that a resource of this name counts.
    pub fn groups_of<'a>(&self, resource: &'a str) -> impl Iterator<Item = (&'a str, usize)> {
        let size = |group| self.units.iter().filter(|unit| pools::group_of(unit) == group).count();
        resource.split('|').map(pools::group_of).map(move |group| (group, size(group)))
    }

    /// Whether loads and stores have an addressing mode.
    pub fn addresses(&self, mode: AddressMode) -> bool {
        self.addressing.contains(&mode)
    }
}
