//! When each result holds its register, and how soon another may take that over.

use index_vec::IndexVec;

use crate::codegen::Shape;
use crate::lower::{File, Lowered, MachineOp, Source};
use crate::problem::OpId;
use crate::resources::Machine;

/// A time that nothing reaches, with room to be moved.
const NEVER: i64 = i64::MAX / 4;

/// The cycles in which some values hold one register, measured in several ways. Another value may follow them in it
/// if, in every way, it starts no earlier than they end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span([Bounds; 5]);

#[derive(Clone, Copy, Debug)]
struct Bounds {
    start: i64,
    end: i64,
}

impl Span {
    /// When the first of its ops issues.
    pub fn issued(&self) -> i64 {
        self.0[0].start
    }

    /// When the last of its readers issues.
    pub fn last_issue(&self) -> i64 {
        self.0[0].end
    }

    pub fn delayed(&self, cycles: i64) -> Span {
        Span(self.0.map(|Bounds { start, end }| Bounds { start: start + cycles, end: end + cycles }))
    }

    /// The span of the values of both.
    pub fn hull(mut self, other: &Span) -> Span {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own = Bounds { start: own.start.min(other.start), end: own.end.max(other.end) };
        }
        self
    }

    /// The fewest cycles by which `next` must be delayed to follow these values.
    pub fn cycles_before(&self, next: &Span) -> i64 {
        self.0.iter().zip(&next.0).map(|(own, next)| own.end - next.start).fold(i64::MIN, i64::max)
    }

    /// The same in whole passes.
    pub fn passes_before(&self, next: &Span, ii: i64) -> i64 {
        -(-self.cycles_before(next)).div_euclid(ii)
    }
}

/// The result of one op, in iteration 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lifetime {
    pub op: OpId,
    pub span: Span,
    /// Whether its results from before the first pass are loaded on entry.
    pub is_preloaded: bool,
}

/// The last uses of a result.
struct Uses {
    last_issue: i64,
    last_read: i64,
    /// How many of the last results may be needed after the loop.
    live_out: Option<u32>,
}

/// The lifetimes of a scheduled loop.
pub(in crate::codegen) struct Lifetimes {
    by_file: [Vec<Lifetime>; File::ALL.len()],
    /// The fewest copies of the kernel with which no value outside a rotating file overwrites its own earlier one.
    pub fewest_copies: u64,
}

impl Lifetimes {
    pub fn new(lowered: &Lowered, shape: &Shape, machine: &Machine) -> Self {
        let (ii, uses) = (i64::from(shape.ii), last_uses(lowered, shape, machine));
        let mut lifetimes = Lifetimes { by_file: Default::default(), fewest_copies: 1 };
        for (id, op) in lowered.ops.iter_enumerated() {
            let Some(file) = op.file else { continue };
            let (issued, uses, is_preloaded) = (shape.times[id] as i64, &uses[id], !op.initial.is_empty());
            let (written, interlocks) =
                (issued + i64::from(op.done_at(machine)), machine.classes[op.class].timing.write_interlock);
            let span = Span([
                Bounds { start: issued, end: uses.last_issue },
                Bounds { start: written, end: uses.last_read + 1 },
                // An op that interlocks would stall for a write that is under way.
                Bounds { start: if interlocks { issued } else { NEVER }, end: written },
                // A value loaded on entry has no predecessor in its register, and one that lives on has no successor.
                Bounds { start: if is_preloaded { 0 } else { NEVER }, end: op.initial.len() as i64 * ii },
                Bounds { start: 0, end: uses.live_out.map_or(-NEVER, |results| i64::from(results) * ii) },
            ]);
            if !lowered.files.rotates(file) {
                lifetimes.fewest_copies = lifetimes.fewest_copies.max(span.passes_before(&span, ii) as u64);
            }
            lifetimes.by_file[file as usize].push(Lifetime { op: id, span, is_preloaded });
        }
        lifetimes
    }

    pub(super) fn of(&self, file: File) -> &[Lifetime] {
        &self.by_file[file as usize]
    }
}

fn last_uses(lowered: &Lowered, shape: &Shape, machine: &Machine) -> IndexVec<OpId, Uses> {
    let unread = |(op, &time): (&MachineOp, &u64)| Uses {
        last_issue: time as i64 + 1,
        last_read: time as i64 + i64::from(op.done_at(machine)),
        live_out: None,
    };
    let mut uses: IndexVec<OpId, Uses> = lowered.ops.iter().zip(&shape.times).map(unread).collect();
    for (id, reader) in lowered.ops.iter_enumerated() {
        for (index, op, distance) in reader.producers() {
            let issue = shape.times[id] as i64 + i64::from(distance) * i64::from(shape.ii);
            uses[op].last_issue = uses[op].last_issue.max(issue);
            uses[op].last_read = uses[op].last_read.max(issue + i64::from(reader.reads_at(index, machine)));
        }
    }
    for input in lowered.live_out() {
        if let Source::Result { op, distance } = input.source {
            uses[op].live_out = uses[op].live_out.max(Some(distance + 1));
        }
    }
    uses
}
