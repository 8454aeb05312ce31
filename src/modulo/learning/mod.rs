//! A clause-learning solver that works on the windows directly (lazy clause generation).
//!
//! It is a SAT solver whose literals are bounds on times. Edges, the reservation table, counting arguments
//! and register limits propagate natively and explain themselves on demand, so nothing is encoded up front
//! and it starts in microseconds. All arithmetic that a proof rests on is on integers.

mod activity;
mod analysis;
mod clauses;
mod literal;
mod matching;
mod registers;
mod timetable;
mod trail;

use activity::Activity;
use analysis::Analysis;
use clauses::Clauses;
use literal::{Literal, Side};
use matching::Matching;
use timetable::Timetable;
use trail::{Conflict, Reason, Trail};

use super::model::{Answer, Model, Pressure};
use crate::mii::Jobs;
use crate::modulo::Instance;
use crate::problem::Groups;
use crate::resources::ResourceId;

/// The most values that the windows may hold together.
const MAX_SIZE: usize = 1 << 20;
/// The most places, slots times units, of a resource that gets a matching.
const MAX_PLACES: u64 = 1 << 16;

/// Looking at a table of up to this many cycles counts as part of an event.
const SHORT_TABLE: u32 = 64;

/// The conflicts between restarts are this times the Luby sequence.
const RESTART_CONFLICTS: u64 = 50;

/// A search that can be stopped and continued.
pub struct Solver<'i> {
    ii: i32,
    pressures: Vec<Pressure>,
    trail: Trail,
    /// For each side, the sides that it pushes and by how much.
    links: Groups<(Side, i32)>,
    timetable: Timetable<'i>,
    matchings: Vec<Matching>,
    clauses: Clauses,
    activity: Activity,
    analysis: Analysis,
    /// The time that each variable last had, which decisions steer towards.
    phases: Vec<Option<i32>>,
    /// The events whose consequences have been drawn.
    propagated: usize,
    scratch: Vec<i32>,
    conflicts: u64,
    restarts: u64,
    next_restart: u64,
    max_clauses: usize,
    /// The further steps in looking at the longest table.
    table_work: u64,
    work: u64,
}

impl<'i> Solver<'i> {
    /// `None` if the model is too large.
    pub fn new(model: &Model<'i>) -> Option<Self> {
        if model.size() > MAX_SIZE {
            return None;
        }
        let links = model.links.iter().chain(&model.orderings).flat_map(|link| {
            let (from, to, gap) = (Side::lower(link.from), Side::lower(link.to), link.gap as i32);
            [(from.index(), (to, gap)), (to.opposite().index(), (from.opposite(), gap))]
        });
        Some(Self {
            trail: Trail::new(model),
            links: Groups::new(2 * model.variables.len(), links),
            timetable: Timetable::new(model),
            matchings: matchings(model),
            clauses: Clauses::default(),
            activity: Activity::default(),
            analysis: Analysis::default(),
            phases: vec![None; model.variables.len()],
            propagated: 0,
            scratch: Vec::new(),
            conflicts: 0,
            restarts: 0,
            next_restart: 0,
            max_clauses: 2000,
            table_work: model.instance.longest_span.saturating_sub(SHORT_TABLE).into(),
            work: 0,
            ii: model.ii() as i32,
            pressures: model.pressures.clone(),
        })
    }

    /// Elementary steps taken so far.
    pub fn work(&self) -> u64 {
        self.work + self.clauses.work + self.matchings.iter().map(|matching| matching.work).sum::<u64>()
    }

    /// Searches for about `budget` more steps.
    pub fn solve(&mut self, budget: u64) -> Answer {
        let end = self.work().saturating_add(budget);
        if self.restarts == 0 && self.apply_all_links().is_err() {
            return Answer::Impossible;
        }
        loop {
            let mut outcome = self.propagate();
            while let Err(conflict) = outcome {
                let Some(asserted) = self.learn(conflict) else { return Answer::Impossible };
                outcome = asserted.and_then(|()| self.propagate());
            }
            if self.conflicts >= self.next_restart {
                self.restart();
            }
            if self.work() >= end {
                return Answer::Unknown;
            }
            let Some(decision) = self.decide() else {
                return Answer::Solved((0..self.phases.len() as u32).map(|index| self.trail.window(index).0).collect());
            };
            self.trail.open_level();
            let is_open = self.trail.assert(decision, Reason::Decision).is_ok();
            debug_assert!(is_open);
        }
    }

    fn apply_all_links(&mut self) -> Result<(), Conflict> {
        Side::all(self.phases.len()).try_for_each(|side| self.apply_links(side))
    }

    #[inline]
    fn apply_links(&mut self, from: Side) -> Result<(), Conflict> {
        let (bound, links) = (self.trail.bound(from), &self.links[from.index()]);
        self.work += links.len() as u64;
        links.iter().try_for_each(|&(side, gap)| {
            self.trail.assert(Literal { side, bound: bound + gap }, Reason::Link { from, gap })
        })
    }

    /// Draws consequences until there are none, the cheapest first.
    fn propagate(&mut self) -> Result<(), Conflict> {
        loop {
            while let Some(&event) = self.trail.events.get(self.propagated) {
                self.propagated += 1;
                self.work += 12 + self.table_work + (event.new - event.old) as u64;
                if event.new == self.trail.bound(event.side) {
                    self.apply_links(event.side)?;
                    self.timetable.check(event.side, &mut self.trail)?;
                }
                for bound in event.old + 1..=event.new {
                    self.clauses.propagate(Literal { side: event.side, bound }, &mut self.trail)?;
                }
            }
            if self.timetable.sweep(&mut self.trail)? {
                self.work += 3 * self.phases.len() as u64;
                continue;
            }
            for pressure in &self.pressures {
                self.work += 4 * pressure.values.len() as u64 + self.ii as u64;
                registers::check(pressure, self.ii, &mut self.trail, &mut self.scratch)?;
            }
            for matching in &mut self.matchings {
                matching.repair(&mut self.trail)?;
            }
            if self.propagated == self.trail.events.len() {
                return Ok(());
            }
        }
    }

    /// Learns a clause, goes back to where it forces a literal, and asserts that. `None` ends the search.
    fn learn(&mut self, conflict: Conflict) -> Option<Result<(), Conflict>> {
        self.conflicts += 1;
        let learnt = self.analyse(conflict)?;
        self.activity.decay();
        self.undo_to(learnt.level);
        let clause = &self.analysis.clause;
        let reason = match clause.len() {
            1 => Reason::Decision,
            _ => Reason::Clause(self.clauses.add(clause, learnt.glue, &self.trail)),
        };
        Some(self.trail.assert(clause[0], reason))
    }

    fn undo_to(&mut self, level: u32) {
        self.trail.undo_to(level, |variable, time| self.phases[variable as usize] = Some(time));
        self.timetable.undo_to(level);
        self.activity.undo_to(level, &self.trail);
        self.propagated = self.propagated.min(self.trail.events.len());
    }

    fn restart(&mut self) {
        self.undo_to(0);
        self.restarts += 1;
        self.next_restart = self.conflicts + RESTART_CONFLICTS * luby(self.restarts);
        if self.clauses.len() > self.max_clauses {
            self.clauses.reduce(&self.trail);
            self.max_clauses += 200;
        }
    }

    /// The most active open literal, or else a step towards fixing the most pressed op.
    fn decide(&mut self) -> Option<Literal> {
        let target = |variable: u32| {
            let (earliest, latest) = self.trail.window(variable);
            self.phases[variable as usize].map_or(earliest, |time| time.clamp(earliest, latest))
        };
        if let Some(literal) = self.activity.next(&self.trail) {
            self.work += 30;
            return Some(if target(literal.side.variable()) >= literal.bound { literal } else { !literal });
        }
        self.work += self.phases.len() as u64;
        let windows = (0..self.phases.len() as u32).map(|variable| (variable, self.trail.window(variable)));
        let (variable, (_, latest)) =
            windows.filter(|(_, (from, to))| from < to).min_by_key(|&(_, (from, to))| (to - from, from))?;
        let time = target(variable);
        Some(if time < latest { Literal::at_most(variable, time) } else { Literal::at_least(variable, time) })
    }
}

/// A matching for each resource that is busy enough for counting to matter.
fn matchings(model: &Model) -> Vec<Matching> {
    let Instance { problem, demand, .. } = model.instance;
    let is_busy = |resource: ResourceId| {
        let places = u64::from(problem.resources[resource].count) * u64::from(model.ii());
        places <= MAX_PLACES && 3.0 * demand.utilisation(problem, resource, model.ii()) >= 1.0
    };
    Jobs::of(problem, demand, model.classes(), is_busy)
        .into_iter()
        .map(|jobs| Matching::new(model.ii(), jobs))
        .collect()
}

/// 1, 1, 2, 1, 1, 2, 4, ...
fn luby(index: u64) -> u64 {
    let power = (index + 1).next_power_of_two();
    if index + 1 == power { power / 2 } else { luby(index + 1 - power / 2) }
}
