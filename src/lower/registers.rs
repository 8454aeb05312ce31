//! The register files that a loop may use, and the values that hold a register throughout it.

use std::fmt;
use std::str::FromStr;

use super::{Action, Lowered, Source};
use crate::ir::Type;
use crate::resources::Machine;
use crate::resources::machine::Registers;

/// How large the register files are taken to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RegisterLimit {
    /// As the machine says.
    #[default]
    Machine,
    /// Each file has this many registers.
    Each(u32),
    /// As large as the loop needs.
    Unlimited,
}

impl FromStr for RegisterLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "machine" => Ok(Self::Machine),
            "unlimited" => Ok(Self::Unlimited),
            number => number.parse().map(Self::Each).map_err(|_| format!("`{text}` is not a number or `unlimited`")),
        }
    }
}

/// Where values are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    /// Integers and addresses, and whatever has no file of its own.
    Int,
    /// Floating point and vectors.
    Float,
    /// Conditions.
    Predicate,
    /// Stack slots, for spilled values. There is no limit to them.
    Stack,
}

impl File {
    /// Every file, in order.
    pub const ALL: [Self; 4] = [Self::Int, Self::Float, Self::Predicate, Self::Stack];
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["int", "float", "predicate", "stack"][*self as usize])
    }
}

/// The machine's register files, under a [`RegisterLimit`].
#[derive(Clone, Copy, Debug)]
pub struct Files {
    sizes: [Option<Registers>; 4],
    limit: RegisterLimit,
}

impl Files {
    pub(super) fn new(machine: &Machine, limit: RegisterLimit) -> Self {
        let files = machine.registers;
        let resize = |file: Registers| match limit {
            RegisterLimit::Each(count) => Registers { count, rotating: if file.rotating > 0 { count } else { 0 } },
            _ => file,
        };
        Self { sizes: [Some(files.int), files.float, files.predicate, None].map(|file| file.map(resize)), limit }
    }

    /// The register files that exist, in order. The stack is not one.
    pub fn iter(&self) -> impl Iterator<Item = File> {
        File::ALL.into_iter().filter(|&file| self.sizes[file as usize].is_some())
    }

    /// The file for values of a type.
    pub fn holding(&self, ty: Type) -> File {
        let wanted = match ty {
            Type::BOOL => File::Predicate,
            _ if ty.is_float() || ty.is_vector() => File::Float,
            _ => File::Int,
        };
        if self.sizes[wanted as usize].is_some() { wanted } else { File::Int }
    }

    /// Whether some of a file's registers rotate.
    pub fn rotates(&self, file: File) -> bool {
        self.sizes[file as usize].is_some_and(|size| size.rotating > 0)
    }

    /// How many registers a file has, unless there is no limit.
    pub fn count(&self, file: File) -> Option<u32> {
        self.limited(file).map(|size| size.count)
    }

    /// How many registers are left for results when `fixed` of them are held throughout, unless there is no limit.
    pub fn room(&self, file: File, fixed: u32) -> Option<u32> {
        let Registers { count, rotating } = self.limited(file)?;
        Some(count.saturating_sub(fixed).min(if rotating > 0 { rotating } else { count }))
    }

    /// The size of the integer file, taking the machine's where there is no limit.
    pub(super) fn nominal_ints(&self) -> u32 {
        self.sizes[File::Int as usize].map_or(0, |size| size.count)
    }

    fn limited(&self, file: File) -> Option<Registers> {
        self.sizes[file as usize].filter(|_| self.limit != RegisterLimit::Unlimited)
    }
}

impl Lowered {
    /// The invariants and pointers that hold a register or a stack slot throughout the loop, in order of source.
    pub fn fixed_values(&self) -> Vec<(Source, File)> {
        let inputs = self.ops.iter().flat_map(|op| &op.inputs);
        let fixed = inputs.filter_map(|input| match input.source {
            Source::Immediate(_) | Source::Result { .. } => None,
            Source::SpilledInvariant(_) => Some((input.source, File::Stack)),
            _ => Some((input.source, self.files.holding(input.ty))),
        });
        let mut fixed: Vec<_> = fixed.collect();
        fixed.sort_unstable();
        fixed.dedup();
        fixed
    }

    /// How many registers of each file those take.
    pub(crate) fn fixed_counts(&self) -> [u32; File::ALL.len()] {
        let mut counts = [0; File::ALL.len()];
        self.fixed_values().into_iter().for_each(|(_, file)| counts[file as usize] += 1);
        counts
    }

    /// How many ops only move values to and from the stack.
    pub fn spill_ops(&self) -> usize {
        self.ops.iter().filter(|op| matches!(op.action, Action::Spill | Action::Reload)).count()
    }
}
