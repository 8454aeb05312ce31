//! Counting arguments, which clauses learn badly: more jobs confined to a run of slots than it has units.
//!
//! Each unit that an op holds for one cycle is a job. A matching of jobs to slots is kept and repaired as
//! windows shrink; it stays valid when they grow again. A repair that fails has found a crowded run.

use super::trail::{Conflict, Literal, Reason, Trail};

#[derive(Clone, Copy)]
struct Job {
    variable: u32,
    /// Cycles after the op's issue.
    offset: i32,
    /// The issue time at which the job is matched, if it is.
    time: Option<i32>,
}

/// The jobs of one resource.
pub struct Matching {
    ii: i32,
    units: usize,
    jobs: Vec<Job>,
    /// For each slot, `units` places for jobs, of which the first `load` are taken.
    holders: Vec<u32>,
    load: Vec<u32>,
    /// For each slot reached by a repair, the job that can move there and its issue time if it does.
    reached: Vec<(u32, i32)>,
    queue: Vec<i32>,
    pub work: u64,
}

/// Where a search from a run of cycles ended.
enum Found {
    /// A slot with room.
    Room(usize),
    /// These cycles are full of jobs that cannot leave them.
    Crowd(i32, i32),
}

impl Matching {
    /// `jobs` are variables with offsets, and no more than `units * ii` of them.
    pub fn new(ii: u32, units: u32, jobs: impl Iterator<Item = (u32, u32)>) -> Self {
        let jobs = jobs.map(|(variable, offset)| Job { variable, offset: offset as i32, time: None }).collect();
        let (slots, units) = (ii as usize, units as usize);
        let (holders, load, reached) = (vec![0; slots * units], vec![0; slots], vec![(0, 0); slots]);
        Self { ii: ii as i32, units, jobs, holders, load, reached, queue: Vec::new(), work: 0 }
    }

    /// Matches every job inside its window.
    pub fn repair(&mut self, trail: &mut Trail) -> Result<(), Conflict> {
        self.work += self.jobs.len() as u64;
        for index in 0..self.jobs.len() {
            let Job { variable, offset, time } = self.jobs[index];
            let (earliest, latest) = trail.window(variable);
            if time.is_some_and(|time| (earliest..=latest).contains(&time)) {
                continue;
            }
            self.unmatch(index);
            match self.explore(index, earliest + offset, latest + offset, trail) {
                Found::Room(slot) => self.augment(slot),
                Found::Crowd(first, last) => {
                    let own = [Literal::at_least(variable, first - offset), Literal::at_most(variable, last - offset)];
                    return Err(Conflict { literal: None, reason: self.note_crowd(first, last, &own, trail) });
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn slot(&self, cycle: i32) -> usize {
        cycle.rem_euclid(self.ii) as usize
    }

    fn holders(&self, slot: usize) -> &[u32] {
        &self.holders[slot * self.units..][..self.load[slot] as usize]
    }

    /// Grows the run `first..=last`, open to job `start`, by the windows of the jobs in it until it has room.
    fn explore(&mut self, start: usize, from: i32, to: i32, trail: &Trail) -> Found {
        let middle = from + (to - from) / 2;
        let (mut first, mut last) = (middle, middle - 1);
        self.queue.clear();
        let (mut job, mut cycles, mut lag) = (start, (from, to), self.jobs[start].offset);
        let (mut next, mut holder) = (0, 0);
        loop {
            while last < cycles.1 || first > cycles.0 {
                let goes_up = last < cycles.1 && (first <= cycles.0 || self.queue.len().is_multiple_of(2));
                let cycle = if goes_up { last + 1 } else { first - 1 };
                (first, last) = (first.min(cycle), last.max(cycle));
                let slot = self.slot(cycle);
                self.reached[slot] = (job as u32, cycle - lag);
                self.work += 3;
                if (self.load[slot] as usize) < self.units {
                    return Found::Room(slot);
                }
                self.queue.push(cycle);
            }
            let Some(&cycle) = self.queue.get(next) else { return Found::Crowd(first, last) };
            job = self.holders[self.slot(cycle) * self.units + holder] as usize;
            (next, holder) = if holder + 1 == self.units { (next + 1, 0) } else { (next, holder + 1) };
            let (earliest, latest) = trail.window(self.jobs[job].variable);
            let time = self.jobs[job].time.unwrap_or(earliest);
            // A job that still awaits its own repair counts as free to stay.
            lag = cycle - time;
            cycles = (earliest.min(time) + lag, latest.max(time) + lag);
            self.work += 3;
        }
    }

    /// Moves each job on the path that reached `slot` one step along it.
    fn augment(&mut self, mut slot: usize) {
        loop {
            let (job, time) = self.reached[slot];
            let left = self.unmatch(job as usize);
            self.holders[slot * self.units + self.load[slot] as usize] = job;
            self.load[slot] += 1;
            self.jobs[job as usize].time = Some(time);
            let Some(left) = left else { return };
            slot = left;
        }
    }

    fn unmatch(&mut self, job: usize) -> Option<usize> {
        let time = self.jobs[job].time.take()?;
        let slot = self.slot(time + self.jobs[job].offset);
        let place = self.holders(slot).iter().position(|&holder| holder as usize == job)?;
        self.load[slot] -= 1;
        self.holders.swap(slot * self.units + place, slot * self.units + self.load[slot] as usize);
        Some(slot)
    }

    /// Notes that the jobs matched in `first..=last` cannot leave it, and that `more` hold.
    fn note_crowd(&self, first: i32, last: i32, more: &[Literal], trail: &mut Trail) -> Reason {
        let confined = (first..=last).flat_map(|cycle| {
            self.holders(self.slot(cycle)).iter().flat_map(move |&job| {
                let Job { variable, time, .. } = self.jobs[job as usize];
                let lag = cycle - time.unwrap_or(0);
                [Literal::at_least(variable, first - lag), Literal::at_most(variable, last - lag)]
            })
        });
        trail.note(confined.chain(more.iter().copied()))
    }
}
