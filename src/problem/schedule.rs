//! A schedule and its measures.

use index_vec::{IndexVec, index_vec};

use super::{Cycle, EdgeKind, OpId, Problem, RegisterFileId};

/// A time for each op.
pub type Times = IndexVec<OpId, Cycle>;

/// The least multiple of `ii` that is not below `cycles`.
pub(crate) fn whole_iis(cycles: Cycle, ii: u32) -> Cycle {
    cycles + (-cycles).rem_euclid(ii.into())
}

/// An issue cycle for each op, repeated every `ii` cycles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The initiation interval.
    pub ii: u32,
    /// When each op of the first iteration issues. The schedulers start at 0.
    pub times: Times,
}

/// The cycles `start..end` in which the result of `op` needs a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    /// The op that makes the value.
    pub op: OpId,
    /// When it issues.
    pub start: Cycle,
    /// When its last reader issues.
    pub end: Cycle,
}

impl Schedule {
    /// The kernel cycle in which `op` issues, the first op being in slot 0 if the schedule starts at 0.
    pub fn slot(&self, op: OpId) -> u32 {
        self.times[op].rem_euclid(Cycle::from(self.ii)) as u32
    }

    /// The stage of `op` in a schedule that starts at 0.
    pub fn stage(&self, op: OpId) -> u64 {
        self.times[op].div_euclid(Cycle::from(self.ii)) as u64
    }

    /// Cycles from the first issue to the last completion.
    pub fn length(&self, problem: &Problem) -> u64 {
        let ends = self.times.iter_enumerated().map(|(op, time)| time + Cycle::from(problem.class_of(op).latency));
        (ends.max().unwrap_or(0) - self.first_issue()) as u64
    }

    /// How many iterations are in flight at once.
    pub fn stages(&self) -> u64 {
        let last_issue = self.times.iter().copied().max().unwrap_or(0);
        (last_issue - self.first_issue()) as u64 / u64::from(self.ii) + 1
    }

    /// The lifetime of each value that lives for a cycle or more, in op order.
    pub fn lifetimes(&self, problem: &Problem) -> Vec<Lifetime> {
        let mut ends = self.times.clone();
        for edge in problem.edges.iter().filter(|edge| edge.kind == EdgeKind::Data) {
            let read = self.times[edge.to] + Cycle::from(edge.distance) * Cycle::from(self.ii);
            ends[edge.from] = ends[edge.from].max(read);
        }
        let all = ends.iter_enumerated().map(|(op, &end)| Lifetime { op, start: self.times[op], end });
        all.filter(|life| life.end > life.start).collect()
    }

    /// The most values alive in one slot, over all register files together.
    pub fn max_live(&self, problem: &Problem) -> u64 {
        self.peak(&self.lifetimes(problem))
    }

    /// The most values alive in one slot, for each register file.
    pub fn max_live_by_file(&self, problem: &Problem) -> IndexVec<RegisterFileId, u64> {
        let mut by_file: IndexVec<RegisterFileId, _> = index_vec![Vec::new(); problem.register_files.len()];
        for life in self.lifetimes(problem) {
            by_file[problem.class_of(life.op).register_file].push(life);
        }
        by_file.iter().map(|lifetimes| self.peak(lifetimes)).collect()
    }

    fn first_issue(&self) -> Cycle {
        self.times.iter().copied().min().unwrap_or(0)
    }

    fn peak(&self, lifetimes: &[Lifetime]) -> u64 {
        let ii = Cycle::from(self.ii);
        let mut live: i64 = lifetimes.iter().map(|life| life.end.div_euclid(ii) - life.start.div_euclid(ii)).sum();
        let changes = lifetimes.iter().flat_map(|life| [(life.start.rem_euclid(ii), 1), (life.end.rem_euclid(ii), -1)]);
        let mut changes: Vec<(Cycle, i64)> = changes.collect();
        // Within a slot, values die before others are born.
        changes.sort_unstable();
        let after_each = changes.iter().map(|(_, change)| {
            live += change;
            live
        });
        after_each.max().unwrap_or(0) as u64
    }
}
