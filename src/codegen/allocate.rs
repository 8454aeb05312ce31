//! Register allocation: offsets in a rotating file, and modulo variable expansion in any other.
//!
//! Both rest on one relation, [`Life::gap_before`]: how many iterations later another value may take a register.

use std::cmp::Reverse;
use std::fmt;

use index_vec::{IndexVec, index_vec};

use super::{Form, Shape};
use crate::lower::{File, Lowered, MachineOp, Source};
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
    Copies(Vec<u32>),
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
    pub(super) fn new(lowered: &Lowered, shape: &mut Shape, machine: &Machine) -> Self {
        let lives = lives(lowered, shape, machine);
        let (rotating, expanded): (Vec<File>, Vec<File>) =
            File::ALL.iter().partition(|&&file| lowered.files.rotates(file));
        let homes = index_vec![Home::None; lowered.ops.len()];
        let mut base = Self { kernel_unroll: 1, uses: Default::default(), homes, fixed: Vec::new() };
        let fixed = lowered.fixed_values();
        fixed.iter().for_each(|&(_, file)| base.uses[file as usize].fixed += 1);
        for file in rotating {
            base.uses[file as usize].for_results = rotate(&lives[file as usize], &mut base.homes);
        }
        let needs = expanded.iter().flat_map(|&file| &lives[file as usize]).map(|life| life.gap_before(life));
        let fewest = needs.max().unwrap_or(1).max(1) as u32;
        let with_copies = |copies| {
            let mut next = Self { kernel_unroll: copies, ..base.clone() };
            for &file in &expanded {
                next.uses[file as usize].for_results = expand(&lives[file as usize], copies, shape.ii, &mut next.homes);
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

/// A time, as a pass and a cycle within it, so that comparing two takes no division.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    pass: i64,
    cycle: u32,
}

impl Moment {
    fn new(time: u64, ii: u32) -> Self {
        Self { pass: (time / u64::from(ii)) as i64, cycle: (time % u64::from(ii)) as u32 }
    }

    /// The fewest passes by which `other` must be delayed so as not to be before this.
    fn passes_from(self, other: Self) -> i64 {
        self.pass - other.pass + i64::from(self.cycle > other.cycle)
    }
}

/// The times of the result of one op, in iteration 0.
#[derive(Clone, Copy, Debug)]
struct Life {
    op: OpId,
    issued: Moment,
    written: Moment,
    /// When its last reader issues.
    last_issue: Moment,
    /// The cycle after its last read.
    free: Moment,
    interlocks: bool,
    /// How many of its results from before the first pass are loaded on entry.
    live_in: u32,
    /// How many of its last results may be needed after the loop.
    live_out: u32,
}

impl Life {
    /// The fewest iterations later that `next` may write the same register.
    fn gap_before(&self, next: &Life) -> i64 {
        let mut gap = self.last_issue.passes_from(next.issued).max(self.free.passes_from(next.written));
        if next.interlocks {
            gap = gap.max(self.written.passes_from(next.issued));
        }
        // A value loaded on entry has no predecessor in its register, and one that lives on has no successor.
        if next.live_in > 0 {
            gap = gap.max(self.live_in.into());
        }
        if self.live_out > 0 {
            gap = gap.max(self.live_out.into());
        }
        gap
    }
}

fn lives(lowered: &Lowered, shape: &Shape, machine: &Machine) -> [Vec<Life>; File::ALL.len()] {
    let moment = |time| Moment::new(time, shape.ii);
    let life = |(id, op): (OpId, &MachineOp)| {
        let (issued, written) = (shape.times[id], shape.times[id] + u64::from(op.done_at(machine)));
        Life {
            op: id,
            issued: moment(issued),
            written: moment(written),
            last_issue: moment(issued + 1),
            free: moment(written + 1),
            interlocks: machine.classes[op.class].timing.write_interlock,
            live_in: op.initial.len() as u32,
            live_out: 0,
        }
    };
    let mut lives: IndexVec<OpId, Life> = lowered.ops.iter_enumerated().map(life).collect();
    for (id, reader) in lowered.ops.iter_enumerated() {
        for (index, op, distance) in reader.producers() {
            let issue = shape.times[id] + u64::from(distance) * u64::from(shape.ii);
            lives[op].last_issue = lives[op].last_issue.max(moment(issue));
            lives[op].free = lives[op].free.max(moment(issue + u64::from(reader.reads_at(index, machine)) + 1));
        }
    }
    for input in lowered.live_out() {
        if let Source::Result { op, distance } = input.source {
            lives[op].live_out = lives[op].live_out.max(distance + 1);
        }
    }
    File::ALL.map(|file| lives.iter().filter(|life| lowered.ops[life.op].file == Some(file)).copied().collect())
}

/// Lays the lifetimes end to end round the rotating file, each time taking the one that leaves the least hole.
/// Returns the size of the file.
fn rotate(lives: &[Life], homes: &mut IndexVec<OpId, Home>) -> u32 {
    let first = lives.iter().max_by_key(|life| (life.live_in > 0).then_some(life.issued));
    let mut waiting: Vec<(&Life, i64)> = lives.iter().map(|life| (life, i64::MIN)).collect();
    let mut next = first.and_then(|first| waiting.iter().position(|(life, _)| life.op == first.op));
    let mut placed: Vec<(&Life, i64)> = Vec::with_capacity(lives.len());
    let mut size = 0;
    while let Some(index) = next {
        let (life, offset) = waiting.swap_remove(index);
        let offset = if placed.is_empty() { 0 } else { offset };
        placed.push((life, offset));
        homes[life.op] = Home::Rotating(offset);
        size = placed.iter().map(|(earlier, at)| offset + life.gap_before(earlier) - at).fold(size, i64::max);
        for (other, least) in &mut waiting {
            *least = (offset + life.gap_before(other)).max(*least);
        }
        let start = |(life, offset): (&Life, i64)| (life.issued.pass + offset, life.issued.cycle, life.live_in == 0);
        next = (0..waiting.len()).min_by_key(|&index| start(waiting[index]));
    }
    size as u32
}

/// Fills one register at a time with the lifetimes of `copies` iterations: the longest that is left, and then each
/// that fits, going round the unrolled kernel. Returns the number of registers.
fn expand(lives: &[Life], copies: u32, ii: u32, homes: &mut IndexVec<OpId, Home>) -> u32 {
    type Arc<'a> = (&'a Life, i64);
    let laps = i64::from(copies);
    let start = |&(life, copy): &Arc| ((life.issued.pass + copy) % laps, life.issued.cycle);
    let length = |&(life, _): &Arc| {
        (life.last_issue.pass - life.issued.pass) * i64::from(ii) + i64::from(life.last_issue.cycle)
            - i64::from(life.issued.cycle)
    };
    let can_share = |&(a, a_copy): &Arc, &(b, b_copy): &Arc| {
        let earliest = a.gap_before(b);
        let later = earliest + (b_copy - a_copy - earliest).rem_euclid(laps);
        laps - later >= b.gap_before(a)
    };
    let mut waiting: Vec<Arc> = lives.iter().flat_map(|life| (0..laps).map(move |copy| (life, copy))).collect();
    waiting.sort_by_key(|arc| (start(arc), Reverse(length(arc))));
    lives.iter().for_each(|life| homes[life.op] = Home::Copies(vec![0; copies as usize]));
    let mut register = 0;
    while let Some(longest) = (0..waiting.len()).min_by_key(|&index| Reverse(length(&waiting[index]))) {
        waiting.rotate_left(longest);
        let mut held: Vec<Arc> = Vec::new();
        waiting.retain(|arc| {
            let fits = held.iter().rev().all(|other| can_share(other, arc));
            held.extend(fits.then_some(*arc));
            !fits
        });
        for (life, copy) in held {
            if let Home::Copies(registers) = &mut homes[life.op] {
                registers[copy as usize] = register;
            }
        }
        register += 1;
    }
    register
}
