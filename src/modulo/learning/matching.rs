//! Counting arguments, which clauses learn badly: more jobs confined to some slots than those have room for.
//!
//! A matching of one resource's jobs to slots is kept, and repaired by augmenting paths as windows shrink. It
//! stays valid when they grow again. A repair that fails has found a crowd that cannot be placed.

use super::literal::Literal;
use super::trail::{Conflict, Reason, Trail};
use crate::mii::{Job, Jobs};

/// A job and its place in the matching and in the current search.
#[derive(Clone, Copy)]
struct Entry {
    job: Job,
    /// The issue time at which the job is matched, if it is.
    time: Option<i32>,
    /// The search that last reached it.
    reached: u32,
    /// The job that would take its place, with the issue time that that one would get.
    displaced_by: (u32, i32),
}

pub struct Matching {
    ii: i32,
    /// For each lane, the most jobs in a slot. Lane 0 stands for the slot as a whole.
    rates: Vec<u32>,
    entries: Vec<Entry>,
    /// For each slot, a place for each unit, of which the first `load` are taken.
    holders: Vec<u32>,
    load: Vec<u32>,
    /// By lane and slot, the search that last found it full.
    closed: Vec<u32>,
    search: u32,
    /// The jobs that the search has reached, in order.
    queue: Vec<u32>,
    /// For each lane, a run of cycles that the search has found closed to it.
    runs: Vec<(i32, i32)>,
    pub work: u64,
}

const NO_RUN: (i32, i32) = (1, 0);

impl Matching {
    /// The jobs' owners are variables.
    pub fn new(ii: u32, Jobs { jobs, rates, .. }: Jobs) -> Self {
        let entries = jobs.into_iter().map(|job| Entry { job, time: None, reached: 0, displaced_by: (0, 0) }).collect();
        let slots = ii as usize;
        let (holders, load, closed) =
            (vec![0; slots * rates[0] as usize], vec![0; slots], vec![0; slots * rates.len()]);
        let runs = vec![NO_RUN; rates.len()];
        Self { ii: ii as i32, rates, entries, holders, load, closed, search: 0, queue: Vec::new(), runs, work: 0 }
    }

    /// Matches every job inside its window.
    pub fn repair(&mut self, trail: &mut Trail) -> Result<(), Conflict> {
        self.work += self.entries.len() as u64;
        for index in 0..self.entries.len() as u32 {
            let Entry { job, time, .. } = self.entries[index as usize];
            let (earliest, latest) = trail.window(job.owner);
            if time.is_none_or(|time| time < earliest || time > latest) {
                self.unmatch(index);
                match self.find_room(index, trail) {
                    Some(last_move) => self.augment(last_move, index),
                    None => return Err(Conflict { literal: None, reason: self.note_crowd(trail) }),
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn slot(&self, cycle: i32) -> usize {
        cycle.rem_euclid(self.ii) as usize
    }

    fn places(&self, slot: usize) -> std::ops::Range<usize> {
        let first = slot * self.rates[0] as usize;
        first..first + self.load[slot] as usize
    }

    fn is_closed(&self, lane: u32, slot: usize) -> bool {
        self.closed[slot] == self.search || self.closed[lane as usize * self.load.len() + slot] == self.search
    }

    /// Breadth first from job `start`, through the jobs in its way, to a job and an issue time that has room.
    fn find_room(&mut self, start: u32, trail: &Trail) -> Option<(u32, i32)> {
        self.search += 1;
        self.runs.fill(NO_RUN);
        self.queue.clear();
        self.queue.push(start);
        let mut next = 0;
        while let Some(&index) = self.queue.get(next) {
            next += 1;
            let Job { owner, cycle: offset, lane } = self.entries[index as usize].job;
            let ((earliest, latest), run) = (trail.window(owner), self.runs[lane as usize]);
            let (first, last) = (earliest + offset, latest.min(earliest + self.ii - 1) + offset);
            // The middle of a window is the last place that it loses.
            let (low, high) = match first <= run.1 && run.0 <= last && run != NO_RUN {
                true => run,
                false => (first.midpoint(last), first.midpoint(last) - 1),
            };
            self.work += 6;
            let mut cycles = (high + 1..last + 1).chain((first..low).rev());
            if let Some(cycle) = cycles.find(|&cycle| self.enter(index, cycle - offset, self.slot(cycle))) {
                return Some((index, cycle - offset));
            }
            self.runs[lane as usize] = (first.min(low), last.max(high));
        }
        None
    }

    /// Whether a job has room in `slot`. If not, the jobs that could make room for it join the queue.
    #[inline]
    fn enter(&mut self, index: u32, time: i32, slot: usize) -> bool {
        let lane = self.entries[index as usize].job.lane;
        self.work += 4;
        if self.is_closed(lane, slot) {
            return false;
        }
        let holders = &self.holders[self.places(slot)];
        let in_lane = || holders.iter().filter(|&&holder| self.entries[holder as usize].job.lane == lane).count();
        let full = if lane > 0 && in_lane() == self.rates[lane as usize] as usize { lane } else { 0 };
        if full == 0 && self.load[slot] < self.rates[0] {
            return true;
        }
        self.closed[full as usize * self.load.len() + slot] = self.search;
        for &holder in holders {
            let entry = &mut self.entries[holder as usize];
            if (full == 0 || entry.job.lane == full) && entry.reached != self.search {
                (entry.reached, entry.displaced_by) = (self.search, (index, time));
                self.queue.push(holder);
            }
        }
        false
    }

    /// Makes the last move of a path, and then each move before it back to job `start`.
    fn augment(&mut self, (mut index, mut time): (u32, i32), start: u32) {
        loop {
            self.unmatch(index);
            let slot = self.slot(time + self.entries[index as usize].job.cycle);
            let place = self.places(slot).end;
            self.holders[place] = index;
            self.load[slot] += 1;
            self.entries[index as usize].time = Some(time);
            if index == start {
                return;
            }
            (index, time) = self.entries[index as usize].displaced_by;
        }
    }

    fn unmatch(&mut self, index: u32) {
        let Some(time) = self.entries[index as usize].time.take() else { return };
        let slot = self.slot(time + self.entries[index as usize].job.cycle);
        let places = self.places(slot);
        let holders = &mut self.holders[places];
        holders.swap(holders.iter().position(|&holder| holder == index).unwrap_or(0), holders.len() - 1);
        self.load[slot] -= 1;
    }

    /// Notes that each job that the failed search reached is confined to slots that are closed to it.
    fn note_crowd(&mut self, trail: &mut Trail) -> Reason {
        let mut literals = Vec::with_capacity(2 * self.queue.len());
        self.runs.fill(NO_RUN);
        for &index in &self.queue {
            let Job { owner, cycle: offset, lane } = self.entries[index as usize].job;
            let (earliest, latest) = trail.window(owner);
            let (mut first, mut last) = self.runs[lane as usize];
            if !(first..=last).contains(&(earliest + offset)) || last < latest + offset {
                let is_closed = |cycle: &i32| self.is_closed(lane, self.slot(*cycle));
                let (before, after) = (
                    (1..=self.ii).map(|step| earliest + offset - step),
                    (1..=self.ii).map(|step| latest + offset + step),
                );
                first = before.take_while(is_closed).last().unwrap_or(earliest + offset);
                last = after.take_while(is_closed).last().unwrap_or(latest + offset);
                self.runs[lane as usize] = (first, last);
                self.work += 2 * (last - first) as u64;
            }
            literals.extend([Literal::at_least(owner, first - offset), Literal::at_most(owner, last - offset)]);
        }
        trail.note(literals.into_iter())
    }
}
