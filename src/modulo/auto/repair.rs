//! Local search for tight packings: every op has a time, and broken constraints are mended one move at a time.
//!
//! A constraint that no move mends without doing more harm gains weight, until mending it pays.

use fastrand::Rng;
use smallvec::SmallVec;

use crate::modulo::exact::{Model, Pressure};
use crate::problem::Groups;

/// The most slots times resources.
const MAX_CELLS: usize = 1 << 20;
/// Above this II, the first move that helps is taken without a look at the rest.
const LONG_II: i32 = 128;
/// All weights are halved after this many steps for each variable.
const HALF_LIFE: u64 = 5;
/// How far past the edge of its window a move may take a variable.
const REACH: i32 = 2;
/// How many live values are considered for one move that frees a register.
const SAMPLED_VALUES: usize = 3;

/// What one variable holds of one resource in one slot.
#[derive(Clone, Copy)]
struct Hold {
    /// The resource's first cell.
    base: u32,
    offset: u32,
    units: i32,
}

/// A link as seen from one end: that end must be at or after (`sign` 1) or before (-1) `other` by `gap`.
#[derive(Clone, Copy)]
struct Tie {
    constraint: u32,
    other: u32,
    gap: i32,
    sign: i32,
}

/// Constraints are numbered: first the cells, each one resource or register file in one slot, and then the links.
pub struct Repair {
    ii: i32,
    times: Vec<i32>,
    holds: Groups<Hold>,
    ties: Groups<Tie>,
    /// For each variable, the first cell of each register file in which it starts (-1) or ends (1) a lifetime.
    lifetimes: Groups<(u32, i32)>,
    pressures: Vec<Pressure>,
    /// The first cell of the register files.
    first_pressure_cell: usize,
    /// For each candidate time of a move, its change in the cost of registers.
    live_costs: Vec<i64>,
    /// For each constraint, by how much it is broken, if positive.
    excess: Vec<i32>,
    weights: Vec<i32>,
    /// For each constraint, the variables that take part in it now.
    parties: Vec<SmallVec<[u32; 4]>>,
    /// Every broken constraint, and some that have been mended since.
    broken: Vec<u32>,
    is_listed: Vec<bool>,
    /// For each variable, the step at which it last moved.
    moved_at: Vec<u64>,
    steps: u64,
    random: Rng,
    pub work: u64,
}

impl Repair {
    /// Starts from `times`, with `work` steps already counted. `None` if the table is too large.
    pub fn new(model: &Model, times: Vec<i32>, work: u64) -> Option<Self> {
        let (problem, ii) = (model.instance.problem, model.ii());
        let cells = Some((problem.resources.len() + model.pressures.len()) * ii as usize)
            .filter(|&cells| cells <= MAX_CELLS)?;
        let first_pressure_cell = problem.resources.len() * ii as usize;
        let uses = model.uses_by_resource();
        let holds = uses.items().iter().flat_map(|&(variable, held)| {
            let hold =
                move |cycle| Hold { base: held.resource.raw() * ii, offset: cycle % ii, units: held.units as i32 };
            (held.start..held.end()).map(move |cycle| (variable as usize, hold(cycle)))
        });
        let files = (first_pressure_cell as u32..).step_by(ii as usize).zip(&model.pressures);
        let lifetimes = files.flat_map(|(base, pressure)| {
            pressure
                .values
                .iter()
                .flat_map(move |span| [(span.start as usize, (base, -1)), (span.end as usize, (base, 1))])
        });
        let ties = (cells as u32..).zip(&model.links).flat_map(|(constraint, link)| {
            let tie = |other, sign| Tie { constraint, other, gap: link.gap as i32, sign };
            [(link.to as usize, tie(link.from, 1)), (link.from as usize, tie(link.to, -1))]
        });
        let counts = problem
            .resources
            .iter()
            .map(|resource| resource.count)
            .chain(model.pressures.iter().map(|file| file.limit));
        let idle = counts.flat_map(|count| std::iter::repeat_n(-(count.min(1 << 30) as i32), ii as usize));
        let constraints = cells + model.links.len();
        let mut parties = vec![SmallVec::new(); cells];
        parties.extend(model.links.iter().map(|link| SmallVec::from_slice(&[link.from, link.to])));
        let mut repair = Self {
            ii: ii as i32,
            holds: Groups::new(times.len(), holds),
            lifetimes: Groups::new(times.len(), lifetimes),
            pressures: model.pressures.clone(),
            first_pressure_cell,
            live_costs: Vec::new(),
            ties: Groups::new(times.len(), ties),
            excess: idle.chain(model.links.iter().map(|_| 0)).collect(),
            weights: vec![1; constraints],
            parties,
            broken: Vec::new(),
            is_listed: vec![false; constraints],
            moved_at: vec![0; times.len()],
            steps: 10,
            random: Rng::with_seed(work),
            work: work + 10 * constraints as u64,
            times,
        };
        for variable in 0..repair.times.len() {
            repair.move_lifetimes(variable, 0, repair.times[variable]);
            repair.put(variable, repair.times[variable]);
        }
        Some(repair)
    }

    /// Goes on for about `budget` more steps of work, and returns the times once nothing is broken.
    pub fn run(&mut self, budget: u64) -> Option<&[i32]> {
        let end = self.work.saturating_add(budget);
        while !self.broken.is_empty() {
            if self.work >= end {
                return None;
            }
            let place = self.random.usize(..self.broken.len());
            let constraint = self.broken[place] as usize;
            if self.excess[constraint] > 0 {
                self.mend(constraint);
            } else {
                self.is_listed[constraint] = false;
                self.broken.swap_remove(place);
            }
        }
        Some(&self.times)
    }

    fn mend(&mut self, constraint: usize) {
        self.steps += 1;
        let mut best = (i64::MAX, 0, 0);
        self.sample_live_values(constraint);
        for party in 0..self.parties[constraint].len() {
            let variable = self.parties[constraint][party] as usize;
            if self.steps - self.moved_at[variable] > 1 {
                let (change, time) = self.best_move(variable);
                best = best.min((change, variable, time));
                if change < 0 && self.ii > LONG_II {
                    break;
                }
            }
        }
        let (change, variable, time) = (best.0 >> 8, best.1, best.2);
        if self.steps.is_multiple_of(HALF_LIFE * self.times.len() as u64) {
            self.weights.iter_mut().for_each(|weight| *weight = (*weight + 1) / 2);
        }
        if change >= 0 {
            self.weights[constraint] = self.weights[constraint].saturating_add(1);
        } else {
            self.lift(variable);
            self.move_lifetimes(variable, self.times[variable], time);
            self.put(variable, time);
            self.moved_at[variable] = self.steps;
        }
    }

    /// The best other time for a variable, and the change in cost above eight random bits.
    fn best_move(&mut self, variable: usize) -> (i64, i32) {
        let (now, ties, holds) = (self.times[variable], &self.ties[variable], &self.holds[variable]);
        let (mut early, mut late) = (i32::MIN / 4, i32::MAX / 4);
        for tie in ties {
            let edge = self.times[tie.other as usize] + tie.sign * tie.gap;
            if tie.sign > 0 { early = early.max(edge) } else { late = late.min(edge) }
        }
        let mut first = early.min(late).min(now) - REACH;
        let mut last = late.max(early).max(now) + REACH;
        if last - first >= self.ii + 2 * REACH {
            first = (now - self.ii / 2).clamp(first, last - self.ii - 2 * REACH + 1);
            last = now.max(first + self.ii - 1 + if ties.is_empty() { 0 } else { 2 * REACH });
        }
        self.live_costs.clear();
        self.live_costs.resize((last - first + 1) as usize, 0);
        for &(base, sign) in &self.lifetimes[variable] {
            let step = |cycle: i32, change: i32| {
                let cell = (base + cycle.rem_euclid(self.ii) as u32) as usize;
                i64::from((self.excess[cell] + change).max(0) - self.excess[cell].max(0))
                    * i64::from(self.weights[cell])
            };
            let (sooner, later) = self.live_costs.split_at_mut((now - first) as usize);
            accumulate(later[1..].iter_mut(), (now..).map(|cycle| step(cycle, sign)));
            accumulate(sooner.iter_mut().rev(), (first..now).rev().map(|cycle| step(cycle, -sign)));
            self.work += 4 * self.live_costs.len() as u64;
        }
        let own = now.rem_euclid(self.ii) as u32;
        holds.iter().for_each(|hold| self.excess[cell(hold, own, self.ii)] -= hold.units);
        let mut work = 30 + 2 * ties.len();
        let mut cost = |time: i32, slot: u32| {
            let mut cost = self.live_costs[(time - first) as usize];
            for hold in holds {
                let cell = cell(hold, slot, self.ii);
                cost +=
                    i64::from((self.excess[cell] + hold.units).clamp(0, hold.units)) * i64::from(self.weights[cell]);
            }
            work += 3 + holds.len();
            if time < early || time > late {
                work += ties.len();
                for tie in ties {
                    let short = tie.gap - tie.sign * (time - self.times[tie.other as usize]);
                    cost += i64::from(short.max(0)) * i64::from(self.weights[tie.constraint as usize]);
                }
            }
            cost
        };
        let (current, mut best) = (cost(now, own), (i64::MAX, now));
        let split = if self.ii > LONG_II { self.random.i32(first..=last) } else { first };
        'scan: for times in [split..last + 1, first..split] {
            let mut slot = times.start.rem_euclid(self.ii) as u32;
            for time in times {
                let change = cost(time, slot) - current;
                if time != now && change <= best.0 >> 8 {
                    best = best.min((change << 8 | i64::from(self.random.u8(..)), time));
                    if change < 0 && self.ii > LONG_II {
                        break 'scan;
                    }
                }
                slot = if slot + 1 == self.ii as u32 { 0 } else { slot + 1 };
            }
        }
        holds.iter().for_each(|hold| self.excess[cell(hold, own, self.ii)] += hold.units);
        self.work += work as u64;
        best
    }

    /// If the constraint is a register file's, makes a few of the values alive in its slot its parties.
    fn sample_live_values(&mut self, constraint: usize) {
        let cell = constraint.wrapping_sub(self.first_pressure_cell);
        let Some(pressure) = self.pressures.get(cell / self.ii as usize) else { return };
        let slot = (cell % self.ii as usize) as i32;
        let alive = pressure.values.iter().filter(|span| {
            let (start, end) = (self.times[span.start as usize], self.times[span.end as usize]);
            start + (slot - start).rem_euclid(self.ii) < end
        });
        let sample = self.random.choose_multiple(alive, SAMPLED_VALUES);
        self.parties[constraint] = sample.iter().flat_map(|span| [span.start, span.end]).collect();
        self.work += 6 * pressure.values.len() as u64;
    }

    /// Counts the lifetimes that `variable` starts or ends as doing so at `to` in place of `from`.
    fn move_lifetimes(&mut self, variable: usize, from: i32, to: i32) {
        let (first, cycles) = (from.min(to), (to - from).abs());
        for &(base, sign) in &self.lifetimes[variable] {
            for step in 0..cycles.min(self.ii) {
                let cell = (base + (first + step).rem_euclid(self.ii) as u32) as usize;
                self.excess[cell] += sign * (to - from).signum() * ((cycles - step - 1) / self.ii + 1);
                if self.excess[cell] > 0 && !std::mem::replace(&mut self.is_listed[cell], true) {
                    self.broken.push(cell as u32);
                }
            }
        }
    }

    fn lift(&mut self, variable: usize) {
        let slot = self.times[variable].rem_euclid(self.ii) as u32;
        for hold in &self.holds[variable] {
            let cell = cell(hold, slot, self.ii);
            self.excess[cell] -= hold.units;
            self.parties[cell].retain(|party| *party as usize != variable);
        }
    }

    fn put(&mut self, variable: usize, time: i32) {
        self.times[variable] = time;
        let slot = time.rem_euclid(self.ii) as u32;
        let mut set = |constraint: usize, excess: &mut i32, value: i32| {
            *excess = value;
            if value > 0 && !std::mem::replace(&mut self.is_listed[constraint], true) {
                self.broken.push(constraint as u32);
            }
        };
        for hold in &self.holds[variable] {
            let cell = cell(hold, slot, self.ii);
            let value = self.excess[cell] + hold.units;
            set(cell, &mut self.excess[cell], value);
            self.parties[cell].push(variable as u32);
        }
        for tie in &self.ties[variable] {
            let short = tie.gap - tie.sign * (time - self.times[tie.other as usize]);
            set(tie.constraint as usize, &mut self.excess[tie.constraint as usize], short);
        }
        self.work += (20 + 8 * self.holds[variable].len() + 2 * self.ties[variable].len()) as u64;
    }
}

#[inline]
fn cell(hold: &Hold, slot: u32, ii: i32) -> usize {
    let slot = slot + hold.offset;
    (hold.base + slot.min(slot.wrapping_sub(ii as u32))) as usize
}

/// Adds the running sum of `steps` to `costs`.
fn accumulate<'c>(costs: impl Iterator<Item = &'c mut i64>, steps: impl Iterator<Item = i64>) {
    let mut sum = 0;
    for (cost, step) in costs.zip(steps) {
        sum += step;
        *cost += sum;
    }
}
