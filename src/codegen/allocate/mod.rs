//! Register allocation: offsets in a rotating file, and modulo variable expansion in any other.

mod lifetime;
mod packing;

use std::fmt;

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

pub(super) use self::lifetime::Lifetimes;
use super::{Form, Shape};
use crate::lower::{File, Lowered, Source};
use crate::problem::OpId;
use crate::resources::Machine;
use crate::resources::machine::LoopControl;

/// How many kernel copies beyond the fewest are tried before the registers are said not to suffice.
const SPARE_COPIES: u32 = 3;

/// A register, or a stack slot. In a rotating file the first [`FileUse::for_results`] of them rotate: after each
/// pass, what was in register `n` is in register `n + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    /// Its file.
    pub file: File,
    /// Its number.
    pub index: u32,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", ["r", "f", "p", "stack"][self.file as usize], self.index)
    }
}

/// How much of one file a loop takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileUse {
    /// Registers for the results of ops.
    pub for_results: u32,
    /// Registers for invariants and pointers.
    pub fixed: u32,
    /// Registers for the stage predicates of kernel-only code.
    pub for_stages: u32,
}

impl FileUse {
    /// All the registers used.
    pub fn total(&self) -> u32 {
        self.for_results + self.fixed + self.for_stages
    }
}

#[derive(Clone, Debug)]
enum Home {
    None,
    /// The register that it would be written to in stage 0.
    Rotating(i64),
    /// Its register in each iteration, modulo the copies of the kernel.
    Copies(SmallVec<[u32; 4]>),
}

/// Where each value of a loop lives.
#[derive(Clone, Debug)]
pub struct Allocation {
    /// How many copies of the kernel there are.
    pub kernel_unroll: u32,
    uses: [FileUse; File::ALL.len()],
    homes: IndexVec<OpId, Home>,
    /// Ascending by source.
    fixed: Vec<(Source, Register)>,
}

impl Allocation {
    /// Allocates as if there were no limit, but for trying more copies of the kernel. Also picks the shape's form.
    pub(super) fn new(lowered: &Lowered, lifetimes: &Lifetimes, shape: &mut Shape, machine: &Machine) -> Self {
        let (ii, fewest) = (i64::from(shape.ii), lifetimes.fewest_copies as u32);
        let (rotating, expanded): (Vec<File>, Vec<File>) =
            File::ALL.iter().partition(|&&file| lowered.files.rotates(file));
        let homes = index_vec![Home::None; lowered.ops.len()];
        let mut base = Self { kernel_unroll: 1, uses: Default::default(), homes, fixed: Vec::new() };
        let fixed = lowered.fixed_values();
        fixed.iter().for_each(|&(_, file)| base.uses[file as usize].fixed += 1);
        for file in rotating {
            let (offsets, size) = packing::rotate(lifetimes.of(file), ii);
            for (life, offset) in lifetimes.of(file).iter().zip(offsets) {
                base.homes[life.op] = Home::Rotating(offset);
            }
            base.uses[file as usize].for_results = size;
        }
        let with_copies = |copies| {
            let mut next = Self { kernel_unroll: copies, ..base.clone() };
            for &file in &expanded {
                let (registers, count) = packing::expand(lifetimes.of(file), copies, ii);
                for (life, own) in lifetimes.of(file).iter().zip(registers.chunks(copies as usize)) {
                    next.homes[life.op] = Home::Copies(own.into());
                }
                next.uses[file as usize].for_results = count;
            }
            next
        };
        let mut best = with_copies(fewest);
        for copies in fewest + 1..=fewest + SPARE_COPIES {
            let excess = |tried: &Self| expanded.iter().map(|&file| tried.excess(lowered, file)).sum::<u32>();
            if !(1..=SPARE_COPIES).contains(&excess(&best)) {
                break;
            }
            best = std::cmp::min_by_key(best, with_copies(copies), excess);
        }
        best.place_fixed(fixed);
        shape.form = best.take_stage_predicates(lowered, shape, machine);
        best
    }

    /// How much of a file is used.
    pub fn usage(&self, file: File) -> FileUse {
        self.uses[file as usize]
    }

    /// How many registers too many are used in a file.
    pub(super) fn excess(&self, lowered: &Lowered, file: File) -> u32 {
        let used = self.usage(file);
        let over = |taken: u32, limit: Option<u32>| limit.map_or(0, |limit| taken.saturating_sub(limit));
        let rotating = over(used.for_results + used.for_stages, lowered.files.room(file, used.fixed));
        rotating.max(over(used.total(), lowered.files.count(file)))
    }

    /// The register of an invariant or a pointer.
    pub fn fixed(&self) -> &[(Source, Register)] {
        &self.fixed
    }

    /// In pass `pass`, the register with the result of `op` for the iteration that began `age` passes before.
    pub(super) fn result(&self, lowered: &Lowered, op: OpId, pass: u64, age: u64) -> Option<Register> {
        let file = lowered.ops[op].file?;
        let index = match &self.homes[op] {
            Home::None => return None,
            Home::Rotating(offset) => (offset + age as i64).rem_euclid(self.usage(file).for_results.into()) as u32,
            Home::Copies(copies) => copies[(pass as i64 - age as i64).rem_euclid(copies.len() as i64) as usize],
        };
        Some(Register { file, index })
    }

    fn place_fixed(&mut self, fixed: Vec<(Source, File)>) {
        let mut next = self.uses.map(|used| used.for_results);
        for (source, file) in fixed {
            self.fixed.push((source, Register { file, index: next[file as usize] }));
            next[file as usize] += 1;
        }
    }

    fn take_stage_predicates(&mut self, lowered: &Lowered, shape: &Shape, machine: &Machine) -> Form {
        let counts = matches!(machine.loop_control, LoopControl::Counter | LoopControl::Hardware);
        let able = machine.predication && counts && lowered.files.rotates(File::Predicate);
        if able && self.kernel_unroll == 1 && shape.stages > 1 {
            self.uses[File::Predicate as usize].for_stages = shape.stages.min(i32::MAX as u64) as u32;
            if self.excess(lowered, File::Predicate) == 0 {
                return Form::KernelOnly;
            }
        }
        self.uses[File::Predicate as usize].for_stages = 0;
        Form::Explicit
    }
}
