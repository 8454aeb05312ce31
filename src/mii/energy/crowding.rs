//! Raises the distance between two points to what the ops between them need of one resource.
//!
//! Each unit that an op holds for one cycle is a job with a head (cycles after the first point) and a tail
//! (cycles before the second). The best order of such jobs is found greedily, and bounds the distance.

use super::points::Points;
use super::queue::{Queue, Task};
use super::witness::{EnergyStep, Point};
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
struct Contended {
    resource: ResourceId,
    count: u32,
    /// For each point, the cycle and the lane of each of its jobs.
    jobs: Groups<(i32, u32)>,
    /// For each lane, the most jobs that a scarcer resource lets into it in one cycle.
    rates: Vec<u32>,
}

pub struct Crowding<'g> {
    recurrence: Points<'g>,
    /// How many of the points are ops.
    op_count: usize,
    contended: Vec<Contended>,
    /// The points that follow the current source, nearest first.
    followers: Vec<usize>,
    /// The longest paths from the current source through the followers that it has been extended by.
    covered: Vec<i32>,
    /// The points between the current pair.
    between: Vec<Between>,
    queue: Queue,
}

#[derive(Clone, Copy)]
struct Between {
    point: usize,
    head: i32,
    tail: i32,
}

impl<'g> Crowding<'g> {
    pub fn new(problem: &Problem, demand: &Demand, recurrence: Points<'g>) -> Self {
        let op_count = recurrence.points.partition_point(|&op| op < problem.ops.len());
        let owners = (0..).zip(&recurrence.points[..op_count]).map(|(point, &op)| (point, problem.ops[op].class));
        let of_jobs = |Jobs { resource, jobs, rates }| {
            let by_point = jobs.iter().map(|job| (job.owner as usize, (job.cycle, job.lane)));
            Contended { resource, count: rates[0], jobs: Groups::new(recurrence.points.len(), by_point), rates }
        };
        let contended = Jobs::of(problem, demand, owners, |_| true).into_iter().map(of_jobs).collect();
        let (followers, covered, between, queue) = Default::default();
        Self { recurrence, op_count, contended, followers, covered, between, queue }
    }

    /// Goes through the sources from last to first, so that inner pairs come before those around them.
    /// Returns the steps of work taken for the whole recurrence.
    pub fn raise_all(mut self, budget: u64, steps: &mut Vec<EnergyStep>) -> u64 {
        let (size, op_count) = (self.recurrence.points.len(), self.op_count);
        let starts = (op_count..size).filter(|&point| Point::of(point, op_count) == Point::BarrierStart);
        for source in (0..op_count).rev().chain(starts) {
            if self.recurrence.distances.work < budget {
                self.raise_from(source, if source < op_count { REACH } else { size }, steps);
            }
            // A cycle of positive length inside one iteration settles the matter.
            if self.contended.is_empty() || self.recurrence.distances.get(source, source) > 0 {
                break;
            }
        }
        self.recurrence.distances.work
    }

    fn raise_from(&mut self, source: usize, reach: usize, steps: &mut Vec<EnergyStep>) {
        let Points { distances, huge_ii, .. } = &self.recurrence;
        let (row, floor) = (distances.row(source), -huge_ii / 2);
        let is_op = |point| point < self.op_count;
        let is_end = |point: usize| Point::of(point, self.op_count) == Point::BarrierEnd;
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
        let Points { distances, huge_ii, .. } = &mut self.recurrence;
        let (row, target) = (distances.row(source), self.followers[rank]);
        let ends = self.followers[..=rank].iter().map(|&point| Between {
            point,
            head: row[point],
            tail: distances.get(point, target),
        });
        self.between.clear();
        self.between.extend(ends.filter(|between| between.tail > -*huge_ii / 2));
        distances.work += 2 * rank as u64;
        let bounds =
            (0..self.contended.len()).map(|index| (self.bound(index, known, by_lanes), self.contended[index].resource));
        bounds.filter(|&(bound, _)| bound > known && bound <= MAX_LATENCY as i32).max()
    }

    /// The bound from one resource, or `known` if that is greater.
    fn bound(&mut self, index: usize, known: i32, by_lanes: bool) -> i32 {
        let Contended { count, jobs, rates, .. } = &self.contended[index];
        if self.between.iter().map(|between| jobs[between.point].len()).sum::<usize>() <= *count as usize {
            return known;
        }
        self.queue.tasks.clear();
        for &Between { point, head, tail } in &self.between {
            let task = |&(cycle, lane): &(i32, u32)| Task { head: head + cycle, tail: tail - cycle, lane };
            self.queue.tasks.extend(jobs[point].iter().map(task));
        }
        let work = &mut self.recurrence.distances.work;
        *work += 2 * self.between.len() as u64;
        let known =
            if rates.len() > 1 && by_lanes { known.max(self.queue.ramp_bound(*count, rates, work)) } else { known };
        self.queue.jackson_bound(*count, known, work)
    }
}
