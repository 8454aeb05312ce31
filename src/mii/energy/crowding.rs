//! Raises the distance between two points to what the ops between them need of one resource.
//!
//! Each unit that an op holds for one cycle is a job with a head (cycles after the first point) and a tail
//! (cycles before the second). The best order of such jobs is found greedily, and bounds the distance.

use super::{EnergyStep, Recurrence};
use crate::mii::{Demand, Jobs};
use crate::problem::limits::MAX_LATENCY;
use crate::problem::{Groups, Problem};
use crate::resources::ResourceId;

/// Each op is paired with this many of its nearest followers, and with the ends of its iteration.
const REACH: usize = 8;
/// The argument by lanes is dear. It is made for pairs that reach the iteration's end from one of its first
/// points, or from a point that has few followers.
const EARLY_POINTS: usize = 8;
const LANE_REACH: usize = 48;

/// A resource that the ops of a recurrence can overuse.
struct Contest {
    resource: ResourceId,
    count: u32,
    /// For each point, the cycle and the lane of each of its jobs.
    jobs: Groups<(i32, u32)>,
    /// For each lane, the most jobs that a scarcer resource lets into it in one cycle.
    rates: Vec<u32>,
}

pub struct Crowding<'g> {
    recurrence: Recurrence<'g>,
    /// How many of the points are ops.
    op_count: usize,
    contests: Vec<Contest>,
    /// The points that follow the current source, nearest first.
    followers: Vec<usize>,
    /// The longest paths from the current source through the followers that it has been extended by.
    covered: Vec<i32>,
    /// The points between the current pair, with their heads and tails.
    between: Vec<(usize, i32, i32)>,
    /// For each tail, the jobs given to it and a pointer towards the next tail with room.
    cycles: Vec<(u32, u32)>,
    jobs: Vec<(i32, i32, u32)>,
}

impl<'g> Crowding<'g> {
    pub fn new(problem: &Problem, demand: &Demand, recurrence: Recurrence<'g>) -> Self {
        let op_count = recurrence.points.partition_point(|&op| op < problem.ops.len());
        let owners = (0..).zip(&recurrence.points[..op_count]).map(|(point, &op)| (point, problem.ops[op].class));
        let contest = |Jobs { resource, jobs, rates }| {
            let by_point = jobs.iter().map(|job| (job.owner as usize, (job.cycle, job.lane)));
            Contest { resource, count: rates[0], jobs: Groups::new(recurrence.points.len(), by_point), rates }
        };
        let contests = Jobs::of(problem, demand, owners, |_| true).into_iter().map(contest).collect();
        let (followers, covered, between, cycles, jobs) = Default::default();
        Self { recurrence, op_count, contests, followers, covered, between, cycles, jobs }
    }

    /// Goes through the sources from last to first, so that inner pairs come before those around them.
    /// Returns the steps of work taken for the whole recurrence.
    pub fn raise_all(mut self, budget: u64, steps: &mut Vec<EnergyStep>) -> u64 {
        let (size, op_count) = (self.recurrence.points.len(), self.op_count);
        for source in (0..op_count).rev().chain((op_count + 1..size).step_by(2)) {
            if self.recurrence.distances.work < budget {
                self.raise_from(source, if source < op_count { REACH } else { size }, steps);
            }
            // A cycle of positive length inside one iteration settles the matter.
            if self.contests.is_empty() || self.recurrence.distances.get(source, source) > 0 {
                break;
            }
        }
        self.recurrence.distances.work
    }

    fn raise_from(&mut self, source: usize, reach: usize, steps: &mut Vec<EnergyStep>) {
        let Recurrence { distances, huge_ii, .. } = &self.recurrence;
        let (row, floor) = (distances.row(source), -huge_ii / 2);
        let is_op = |point| point < self.op_count;
        let is_end = |point: usize| !is_op(point) && (point - self.op_count).is_multiple_of(2);
        self.followers.clear();
        self.followers.extend((0..row.len()).filter(|&point| row[point] > floor || is_end(point)));
        self.followers.sort_by_key(|&point| (!is_op(point) && point != source, point != source, row[point]));
        let round_trip = |point: usize| row[point] + distances.get(point, source);
        let closing =
            self.followers.iter().copied().filter(|&point| is_op(point)).max_by_key(|&point| round_trip(point));

        self.covered.clear();
        self.covered.resize(row.len(), i32::MIN);
        self.recurrence.distances.work += 16 * self.covered.len() as u64;
        let is_early = source < EARLY_POINTS || !is_op(source);
        for rank in 1..self.followers.len() {
            let target = self.followers[rank];
            let was = self.recurrence.distances.get(source, target);
            if was <= floor {
                continue;
            }
            let is_wide = Some(target) == closing || target >= self.op_count;
            let raised = if is_wide || rank <= reach {
                self.most_crowded(source, rank, was, is_wide && (is_early || rank <= LANE_REACH))
            } else {
                None
            };
            if let Some((gap, resource)) = raised {
                let (from, to) = (self.recurrence.points[source], self.recurrence.points[target]);
                steps.push(EnergyStep { from, to, resource, was, gap });
            }
            // Paths through later points may have grown, whether or not this distance has.
            let (gap, distances) = (raised.map_or(was, |raised| raised.0), &mut self.recurrence.distances);
            if gap > self.covered[target] {
                distances.cover(&mut self.covered, target, gap);
                distances.extend_through(source, target, gap);
            }
        }
    }

    /// The least distance from `source` to its follower of this rank and the resource behind it, if above `known`.
    fn most_crowded(&mut self, source: usize, rank: usize, known: i32, by_lanes: bool) -> Option<(i32, ResourceId)> {
        let Recurrence { distances, huge_ii, .. } = &mut self.recurrence;
        let (row, target) = (distances.row(source), self.followers[rank]);
        let ends = self.followers[..=rank].iter().map(|&point| (point, row[point], distances.get(point, target)));
        self.between.clear();
        self.between.extend(ends.filter(|&(_, _, tail)| tail > -*huge_ii / 2));
        distances.work += 2 * rank as u64;
        let bounds = (0..self.contests.len())
            .map(|contest| (self.bound(contest, known, by_lanes), self.contests[contest].resource));
        bounds.filter(|&(bound, _)| bound > known && bound <= MAX_LATENCY as i32).max()
    }

    /// The bound from one resource.
    fn bound(&mut self, contest: usize, mut known: i32, by_lanes: bool) -> i32 {
        let Contest { count, jobs, rates, .. } = &self.contests[contest];
        if self.between.iter().map(|&(point, ..)| jobs[point].len()).sum::<usize>() <= *count as usize {
            return known;
        }
        self.jobs.clear();
        let (mut longest, mut least, mut most) = (i32::MIN, i32::MAX, i32::MIN);
        for &(point, head, tail) in &self.between {
            for &(cycle, lane) in &jobs[point] {
                self.jobs.push((head + cycle, tail - cycle, lane));
                (longest, least, most) = (longest.max(head + tail), least.min(tail - cycle), most.max(tail - cycle));
            }
        }
        self.recurrence.distances.work += 2 * self.between.len() as u64;
        let queue = (self.jobs.len() as u32).div_ceil(*count) as i32 - 1;
        if rates.len() > 1 && by_lanes {
            known = known.max(ramp_bound(&mut self.jobs, *count, rates));
            self.recurrence.distances.work += 30 * self.jobs.len() as u64;
        }
        if longest + queue <= known {
            return known;
        }
        // Jobs take the first cycle with room, counted back from the target; the latest heads choose first.
        self.jobs.sort_by_key(|job| job.0);
        self.cycles.clear();
        self.cycles.extend((0..=(most - least + queue + 1) as u32).map(|cycle| (0, cycle)));
        self.recurrence.distances.work += (6 * self.jobs.len() + self.cycles.len() / 4) as u64;
        self.jobs.iter().rev().fold(known, |bound, &(head, tail, _)| {
            let mut cycle = (tail - least) as usize;
            while self.cycles[cycle].1 as usize != cycle {
                self.cycles[cycle].1 = self.cycles[self.cycles[cycle].1 as usize].1;
                cycle = self.cycles[cycle].1 as usize;
            }
            self.cycles[cycle].0 += 1;
            self.cycles[cycle].1 += u32::from(self.cycles[cycle].0 == *count);
            bound.max(head + cycle as i32 + least)
        })
    }
}

/// The bound from slow starts and ends: a resource idles while the only jobs that are ready wait in narrow lanes.
fn ramp_bound(jobs: &mut [(i32, i32, u32)], count: u32, rates: &[u32]) -> i32 {
    let count = i64::from(count);
    // For each number of jobs from one end, the unit-cycles that stay idle before the last of them.
    let mut idle = |end: fn(&(i32, i32, u32)) -> i32| {
        jobs.sort_unstable_by_key(|job| (job.2, end(job)));
        let mut cycles: Vec<i32> = jobs.iter().map(end).collect();
        for index in 0..jobs.len() {
            let lane = jobs[index].2;
            if let Some(ahead) = index.checked_sub(rates[lane as usize] as usize).filter(|&ahead| jobs[ahead].2 == lane)
            {
                cycles[index] = cycles[index].max(cycles[ahead] + 1);
            }
        }
        cycles.sort_unstable();
        let most = (0..).zip(cycles).scan(i64::MIN, |most, (done, cycle)| {
            *most = (count * i64::from(cycle) - done).max(*most);
            Some(*most)
        });
        most.collect::<Vec<i64>>()
    };
    let (starts, ends) = (idle(|job| job.0), idle(|job| job.1));
    let idle = starts.iter().zip(ends.iter().rev()).map(|(start, end)| start + end).max().unwrap_or(0);
    (idle + starts.len() as i64 - 1).div_euclid(count) as i32
}
