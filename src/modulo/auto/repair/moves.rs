//! Finds the time to which moving one variable helps most.

use super::Repair;

/// How far past the edge of its window a move may take a variable.
const REACH: i32 = 2;
/// Above this II, only so many times are tried, from a random one on, and the first move that helps is taken.
const LONG_II: i32 = 128;

/// A new time for a variable. Less is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    /// In the weighted sum of all that is broken.
    pub change: i64,
    /// Breaks ties at random.
    draw: u8,
    pub variable: usize,
    pub time: i32,
}

impl Move {
    pub const NONE: Self = Self { change: i64::MAX, draw: 0, variable: 0, time: 0 };
}

impl Repair {
    pub(super) fn is_good_enough(&self, best: Move) -> bool {
        best.change < 0 && self.ii > LONG_II
    }

    pub(super) fn best_move(&mut self, variable: usize) -> Move {
        let (now, window) = (self.times[variable], self.window(variable));
        let (first, last) = self.candidates(variable, window);
        self.price_lifetimes(variable, first, last);
        self.count_holds(variable, -1);
        let cost_at = |repair: &mut Self, time: i32, slot: u32| {
            let links = if time < window.0 || time > window.1 { repair.link_cost(variable, time) } else { 0 };
            repair.live_costs[(time - first) as usize] + repair.resource_cost(variable, slot) + links
        };
        let (current, mut best) = (cost_at(self, now, now.rem_euclid(self.ii) as u32), Move::NONE);
        let (start, tries) =
            if self.ii > LONG_II { (self.random.i32(first..=last), LONG_II) } else { (first, i32::MAX) };
        let end = start.saturating_add(tries).min(last + 1);
        'scan: for times in [start..end, first..start.min(first.saturating_add(tries - (end - start)))] {
            let mut slot = times.start.rem_euclid(self.ii) as u32;
            for time in times {
                let change = cost_at(self, time, slot) - current;
                if time != now && change <= best.change {
                    best = best.min(Move { change, draw: self.random.u8(..), variable, time });
                    if self.is_good_enough(best) {
                        break 'scan;
                    }
                }
                slot = if slot + 1 == self.ii as u32 { 0 } else { slot + 1 };
            }
        }
        self.count_holds(variable, 1);
        self.work += 30 + 2 * self.ties[variable].len() as u64;
        best
    }

    /// The earliest and the latest time that break no link. The first may lie after the second.
    fn window(&self, variable: usize) -> (i32, i32) {
        self.ties[variable].iter().fold((i32::MIN / 4, i32::MAX / 4), |(early, late), tie| {
            let edge = self.times[tie.other as usize] + tie.sign * tie.gap;
            if tie.sign > 0 { (early.max(edge), late) } else { (early, late.min(edge)) }
        })
    }

    /// The first and last time to try: the window and a little more, but not much over one II.
    fn candidates(&self, variable: usize, (early, late): (i32, i32)) -> (i32, i32) {
        let now = self.times[variable];
        let (first, last) = (early.min(late).min(now) - REACH, late.max(early).max(now) + REACH);
        if last - first < self.ii + 2 * REACH {
            return (first, last);
        }
        let first = (now - self.ii / 2).clamp(first, last - self.ii - 2 * REACH + 1);
        (first, now.max(first + self.ii - 1 + if self.ties[variable].is_empty() { 0 } else { 2 * REACH }))
    }

    /// Fills `live_costs` for the times from `first` to `last`.
    fn price_lifetimes(&mut self, variable: usize, first: i32, last: i32) {
        let now = self.times[variable];
        self.live_costs.clear();
        self.live_costs.resize((last - first + 1) as usize, 0);
        for &(base, sign) in &self.lifetimes[variable] {
            let step = |cycle: i32, change: i32| {
                let cell = (base + cycle.rem_euclid(self.ii) as u32) as usize;
                let excess = self.excess[cell];
                i64::from((excess + change).max(0) - excess.max(0)) * i64::from(self.weights[cell])
            };
            let (sooner, later) = self.live_costs.split_at_mut((now - first) as usize);
            accumulate(later[1..].iter_mut(), (now..).map(|cycle| step(cycle, sign)));
            accumulate(sooner.iter_mut().rev(), (first..now).rev().map(|cycle| step(cycle, -sign)));
            self.work += 4 * self.live_costs.len() as u64;
        }
    }

    /// Takes what a variable holds out of the cells (-1), or puts it back (1).
    fn count_holds(&mut self, variable: usize, sign: i32) {
        let slot = self.times[variable].rem_euclid(self.ii) as u32;
        self.holds[variable].iter().for_each(|hold| self.excess[hold.cell(slot, self.ii)] += sign * hold.units);
    }

    #[inline]
    fn resource_cost(&mut self, variable: usize, slot: u32) -> i64 {
        self.work += 3 + self.holds[variable].len() as u64;
        let costs = self.holds[variable].iter().map(|hold| {
            let cell = hold.cell(slot, self.ii);
            i64::from((self.excess[cell] + hold.units).clamp(0, hold.units)) * i64::from(self.weights[cell])
        });
        costs.sum()
    }

    fn link_cost(&mut self, variable: usize, time: i32) -> i64 {
        self.work += self.ties[variable].len() as u64;
        let costs = self.ties[variable].iter().map(|tie| {
            let short = tie.gap - tie.sign * (time - self.times[tie.other as usize]);
            i64::from(short.max(0)) * i64::from(self.weights[tie.constraint as usize])
        });
        costs.sum()
    }
}

/// Adds the running sum of `steps` to `costs`.
fn accumulate<'c>(costs: impl Iterator<Item = &'c mut i64>, steps: impl Iterator<Item = i64>) {
    let mut sum = 0;
    for (cost, step) in costs.zip(steps) {
        sum += step;
        *cost += sum;
    }
}
