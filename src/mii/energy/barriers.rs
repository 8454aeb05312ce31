//! Finds barriers: many ops of one iteration that all precede many ops of the next.
//!
//! Stores that may alias the next iteration's loads are the usual case. No one op is first or last there, so
//! no pair of ops encloses the rest, but the two sides of the barrier do.

use super::points::Points;
use super::witness::Barrier;
use crate::problem::{Direction, OpId};

/// How many ops' loop-carried edges are tried as seeds, in each direction.
const SEEDS: usize = 4;
/// The most barriers in one recurrence.
const MAX_BARRIERS: usize = 2;

/// Points with latencies: those before the barrier, and those after it.
type Sides = [Vec<(usize, i32)>; 2];

impl Points<'_> {
    /// Adds the barriers that enclose the most ops most tightly, in a problem of `op_count` ops.
    pub(super) fn add_barriers(&mut self, op_count: usize, barriers: &mut Vec<Barrier>) {
        let mut candidates: Vec<Sides> = Vec::new();
        for direction in [Direction::Forward, Direction::Backward] {
            let mut seeds: Vec<_> = self.points.iter().map(|&op| self.carried_neighbours(op, direction)).collect();
            seeds.retain(|seed| seed.len() > 1);
            seeds.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
            seeds.dedup();
            candidates.extend(seeds.iter().take(SEEDS).map(|seed| self.complete(seed, direction)));
        }
        candidates.retain(|sides| !self.is_an_op(sides));
        candidates.sort_by_cached_key(|sides| std::cmp::Reverse(enclosed(sides)));
        let mut chosen: Vec<Sides> = Vec::new();
        for sides in candidates {
            let covers = |wider: &Sides| {
                (0..2).all(|side| sides[side].iter().all(|own| wider[side].iter().any(|other| other.0 == own.0)))
            };
            if chosen.len() < MAX_BARRIERS && enclosed(&sides).0 > 2 && !chosen.iter().any(covers) {
                chosen.push(sides);
            }
        }
        let first = self.points.len();
        self.distances.grow(2 * chosen.len());
        for (index, sides) in chosen.iter().enumerate() {
            let (end, start) = (first + 2 * index, first + 2 * index + 1);
            sides[0].iter().for_each(|&(point, latency)| self.distances.set(point, end, latency));
            sides[1].iter().for_each(|&(point, latency)| self.distances.set(start, point, latency));
            let [before, after] = [0, 1].map(|side| self.outermost(&sides[side], side == 0));
            self.points.extend(Barrier::points(barriers.len(), op_count));
            barriers.push(Barrier { before, after });
        }
    }

    /// The points that an edge of distance 1 joins to `op`, with its latency.
    fn carried_neighbours(&self, op: OpId, direction: Direction) -> Vec<(usize, i32)> {
        let point = |op| self.points.binary_search_by_key(&self.graph.position(op), |&op| self.graph.position(op)).ok();
        let carried = self.graph.arcs(op, direction).iter().filter(|arc| arc.distance == 1);
        carried.filter_map(|arc| Some((point(arc.op)?, arc.latency))).collect()
    }

    /// The widest barrier that has `seed` on the side that `direction` leads to.
    fn complete(&mut self, seed: &[(usize, i32)], direction: Direction) -> Sides {
        let opposite = self.facing(seed, direction);
        let own = self.facing(&opposite, direction.reversed());
        self.distances.work += 2 * (self.points.len() * (seed.len() + opposite.len())) as u64;
        if direction == Direction::Forward { [opposite, own] } else { [own, opposite] }
    }

    /// The points from which all of `side` is reached in `direction`, with the latency that is to spare.
    fn facing(&self, side: &[(usize, i32)], direction: Direction) -> Vec<(usize, i32)> {
        let spare = |point: usize| {
            let least = side.iter().try_fold(self.huge_ii / 2, |least, &(other, latency)| {
                let (from, to) = if direction == Direction::Forward { (point, other) } else { (other, point) };
                Some(least.min(self.latency_within_one_lap(from, to)? - latency))
            });
            Some((point, least?))
        };
        if side.is_empty() { Vec::new() } else { (0..self.points.len()).filter_map(spare).collect() }
    }

    /// Whether one op on either side already stands for that whole side.
    fn is_an_op(&self, sides: &Sides) -> bool {
        self.outermost(&sides[0], true).len() < 2 && self.outermost(&sides[1], false).len() < 2
    }

    /// The ops of one side whose ties to the barrier do not follow from those of others.
    fn outermost(&self, side: &[(usize, i32)], is_before: bool) -> Vec<(OpId, i32)> {
        let is_implied = |&(point, latency): &(usize, i32)| {
            side.iter().any(|&(other, rest)| {
                let (from, to) = if is_before { (point, other) } else { (other, point) };
                from < to && self.distances.get(from, to) + rest >= latency
            })
        };
        side.iter().filter(|tie| !is_implied(tie)).map(|&(point, latency)| (self.points[point], latency)).collect()
    }
}

/// How many points are on both sides, and their latencies to the barrier in all.
fn enclosed([before, after]: &Sides) -> (usize, i64) {
    let both = before
        .iter()
        .filter_map(|&(point, tail)| Some(tail + after[after.binary_search_by_key(&point, |tie| tie.0).ok()?].1));
    both.fold((0, 0), |(count, sum), latency| (count + 1, sum + i64::from(latency)))
}
