//! Local search for tight packings: every op has a time, and broken constraints are mended one move at a time.
//!
//! A constraint that no move mends without doing more harm gains weight, until mending it pays.

mod moves;
mod parts;

use fastrand::Rng;
use smallvec::SmallVec;

use crate::modulo::model::{Model, Pressure};
use crate::problem::Groups;
use moves::Move;
use parts::{Hold, Tie, holds, lifetimes, ties};

/// The most slots times resources.
const MAX_CELLS: usize = 1 << 20;
/// All weights are halved after this many steps for each variable.
const HALF_LIFE: u64 = 5;
/// A variable that has moved stays where it is for this many steps.
const RESTING_STEPS: u64 = 1;
/// How many live values are considered for one move that frees a register.
const SAMPLED_VALUES: usize = 3;

/// Constraints are numbered: first the cells, each one resource or register file in one slot, and then the links.
pub struct Repair {
    ii: i32,
    times: Vec<i32>,
    holds: Groups<Hold>,
    ties: Groups<Tie>,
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
    /// Starts from `times`. `None` if the table is too large.
    pub fn new(model: &Model, times: Vec<i32>, seed: u64) -> Option<Self> {
        let (problem, ii) = (model.instance.problem, model.ii());
        let cells = Some((problem.resources.len() + model.pressures.len()) * ii as usize)
            .filter(|&cells| cells <= MAX_CELLS)?;
        let first_pressure_cell = problem.resources.len() * ii as usize;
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
            holds: holds(model),
            lifetimes: lifetimes(model, first_pressure_cell),
            pressures: model.pressures.clone(),
            first_pressure_cell,
            live_costs: Vec::new(),
            ties: ties(model, cells),
            excess: idle.chain(model.links.iter().map(|_| 0)).collect(),
            weights: vec![1; constraints],
            parties,
            broken: Vec::new(),
            is_listed: vec![false; constraints],
            moved_at: vec![0; times.len()],
            steps: RESTING_STEPS,
            random: Rng::with_seed(seed),
            work: 10 * constraints as u64,
            times,
        };
        for variable in 0..repair.times.len() {
            repair.move_lifetimes(variable, 0, repair.times[variable]);
            repair.put_in(variable, repair.times[variable]);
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
        let mut best = Move::NONE;
        self.sample_live_values(constraint);
        for party in 0..self.parties[constraint].len() {
            let variable = self.parties[constraint][party] as usize;
            if self.steps - self.moved_at[variable] > RESTING_STEPS && !self.is_good_enough(best) {
                best = best.min(self.best_move(variable));
            }
        }
        let Move { change, variable, time, .. } = best;
        if self.steps.is_multiple_of(HALF_LIFE * self.times.len() as u64) {
            self.weights.iter_mut().for_each(|weight| *weight = (*weight + 1) / 2);
        }
        if change >= 0 {
            self.weights[constraint] = self.weights[constraint].saturating_add(1);
        } else {
            self.take_out(variable);
            self.move_lifetimes(variable, self.times[variable], time);
            self.put_in(variable, time);
            self.moved_at[variable] = self.steps;
        }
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

    fn take_out(&mut self, variable: usize) {
        let slot = self.times[variable].rem_euclid(self.ii) as u32;
        for hold in &self.holds[variable] {
            let cell = hold.cell(slot, self.ii);
            self.excess[cell] -= hold.units;
            self.parties[cell].retain(|party| *party as usize != variable);
        }
    }

    fn put_in(&mut self, variable: usize, time: i32) {
        self.times[variable] = time;
        let slot = time.rem_euclid(self.ii) as u32;
        let mut set = |constraint: usize, excess: &mut i32, value: i32| {
            *excess = value;
            if value > 0 && !std::mem::replace(&mut self.is_listed[constraint], true) {
                self.broken.push(constraint as u32);
            }
        };
        for hold in &self.holds[variable] {
            let cell = hold.cell(slot, self.ii);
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
