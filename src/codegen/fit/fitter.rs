//! The ways to schedule one version of a loop so that its values can be given registers.

use super::Unfitted;
use super::in_order::InOrder;
use crate::codegen::allocate::Lifetimes;
use crate::codegen::{Allocation, Cost, Pipeline, Shape};
use crate::lower::{File, Lowered};
use crate::modulo::{self, Attempt, Failure, Options, Outcome, ScheduleError, Scheduler};
use crate::problem::check_limits;
use crate::resources::Machine;

/// A throttled loop of more ops is one long recurrence, on which a search is slow.
const MAX_THROTTLED_OPS: usize = 256;
/// How often a limit is lowered because allocation needed more registers than there were values alive.
const TIGHTENINGS: u32 = 4;
/// The most instructions in one loop's code.
const MAX_INSTRUCTIONS: u64 = 2_000_000;

/// What came of scheduling a loop as if there were no limit on registers.
pub(super) enum Unlimited {
    /// It fits, or there is no schedule even so.
    Settled(Fitted),
    /// The loop needs too many registers.
    Overflows(Box<Lowered>),
}

enum Tried {
    Fits(Box<Pipeline>),
    /// It needs more registers than there are.
    Overflows(Box<Pipeline>),
    Fails(Box<Unfitted>),
}

pub(super) type Fitted = Result<Box<Pipeline>, Box<Unfitted>>;

pub(super) struct Fitter<'a> {
    pub machine: &'a Machine,
    pub scheduler: &'a dyn Scheduler,
    pub options: Options,
}

impl Fitter<'_> {
    pub fn up_to(&self, ii: Option<u32>) -> Self {
        let max_ii = self.options.max_ii.into_iter().chain(ii).min();
        Self { options: Options { max_ii, ..self.options.clone() }, ..*self }
    }

    pub fn with_effort_up_to(&self, effort: f64) -> Self {
        Self { options: Options { effort: self.options.effort.min(effort), ..self.options.clone() }, ..*self }
    }

    /// With the list scheduler in place of a portfolio. A result is never put down to an algorithm that did not find
    /// it.
    pub fn in_order_if_allowed(&self) -> Self {
        let scheduler = if self.scheduler.is_portfolio() { &InOrder } else { self.scheduler };
        Self { scheduler, options: self.options.clone(), ..*self }
    }

    /// A schedule that ignores the limits and then fits them is as good as any that was sought under them.
    pub fn ignoring_limits(&self, mut lowered: Lowered) -> Result<Unlimited, ScheduleError> {
        let outcome = self.schedule_unlimited(&mut lowered)?;
        if outcome.schedule.as_ref().is_some_and(|schedule| check_limits(&lowered.problem, schedule).is_err()) {
            return Ok(Unlimited::Overflows(lowered.into()));
        }
        Ok(match self.allocate(lowered, outcome) {
            Tried::Fits(pipeline) => Unlimited::Settled(Ok(pipeline)),
            Tried::Fails(unfitted) => Unlimited::Settled(Err(unfitted)),
            Tried::Overflows(over) => Unlimited::Overflows(over.lowered.into()),
        })
    }

    /// Schedules under edges that keep the values alive within the limits, less what allocation turns out to waste.
    pub fn throttled(&self, lowered: &Lowered) -> Result<Option<Box<Pipeline>>, ScheduleError> {
        let fitter = if lowered.ops.len() > MAX_THROTTLED_OPS { &self.in_order_if_allowed() } else { self };
        let mut margins = [0; File::ALL.len()];
        for _ in 0..=TIGHTENINGS {
            let Some(mut throttled) = lowered.throttled(|file| margins[file as usize]) else { break };
            let outcome = fitter.schedule_unlimited(&mut throttled)?;
            match self.allocate(throttled, outcome) {
                Tried::Fits(pipeline) => return Ok(Some(pipeline)),
                Tried::Fails(_) => break,
                Tried::Overflows(over) => {
                    for file in lowered.files.iter() {
                        margins[file as usize] += over.allocation.excess(lowered, file).div_ceil(2);
                    }
                }
            }
        }
        Ok(None)
    }

    /// Searches under the limits, lowering them while allocation needs too many, for a schedule better than `known`.
    /// Whichever is kept, it comes with the problem as given, and with the bounds proved for that.
    pub fn under_limits(&self, lowered: Lowered, known: Option<Box<Pipeline>>) -> Result<Fitted, ScheduleError> {
        let fitter =
            self.up_to(known.as_ref().map(|known| known.shape.ii - u32::from(self.options.objective.is_none())));
        let first = fitter.schedule(&lowered)?;
        let mut tried = self.allocate(lowered.clone(), first.clone());
        let reason = match &tried {
            Tried::Fails(unfitted) => unfitted.reason.clone(),
            _ => "no schedule was found whose values can be given registers".into(),
        };
        for _ in 0..TIGHTENINGS {
            let Tried::Overflows(over) = tried else { break };
            let tightened = tightened(*over);
            let outcome = fitter.schedule(&tightened)?;
            tried = self.allocate(tightened, outcome);
        }
        Ok(match (tried, known) {
            (Tried::Fits(best), _) | (_, Some(best)) => {
                Ok(Box::new(Pipeline { lowered, outcome: with_schedule(first, best.outcome), ..*best }))
            }
            (_, None) => Err(unfitted(lowered, first, reason)),
        })
    }

    fn schedule(&self, lowered: &Lowered) -> Result<Outcome, ScheduleError> {
        modulo::schedule(&lowered.problem, self.scheduler, &self.options)
    }

    fn schedule_unlimited(&self, lowered: &mut Lowered) -> Result<Outcome, ScheduleError> {
        let files = lowered.problem.register_files.clone();
        lowered.problem.limit_registers(None);
        let outcome = self.schedule(lowered);
        lowered.problem.register_files = files;
        outcome
    }

    fn allocate(&self, lowered: Lowered, outcome: Outcome) -> Tried {
        let Some(schedule) = &outcome.schedule else {
            let reason = outcome.failure_reason(&lowered.problem).unwrap_or_default();
            return Tried::Fails(unfitted(lowered, outcome, reason));
        };
        let too_large = || format!("the code would have more than {MAX_INSTRUCTIONS} instructions");
        let mut shape = Shape::new(&lowered, schedule, self.machine);
        let lifetimes = Lifetimes::new(&lowered, &shape, self.machine);
        if lifetimes.fewest_copies.saturating_mul(lowered.ops.len() as u64) > MAX_INSTRUCTIONS {
            return Tried::Fails(unfitted(lowered, outcome, too_large()));
        }
        let allocation = Allocation::new(&lowered, &lifetimes, &mut shape, self.machine);
        let cost = Cost::new(&lowered, &shape, &allocation, outcome.res_mii.ii, self.machine);
        let fits = lowered.files.iter().all(|file| allocation.excess(&lowered, file) == 0);
        if fits && cost.instructions > MAX_INSTRUCTIONS {
            return Tried::Fails(unfitted(lowered, outcome, too_large()));
        }
        let pipeline = Box::new(Pipeline { lowered, outcome, shape, allocation, cost });
        if fits { Tried::Fits(pipeline) } else { Tried::Overflows(pipeline) }
    }
}

fn unfitted(lowered: Lowered, outcome: Outcome, reason: String) -> Box<Unfitted> {
    Box::new(Unfitted { lowered, outcome: Outcome { schedule: None, ..outcome }, reason })
}

/// The bounds of `proved`, with the schedule that `found` has for a stricter form of its problem.
fn with_schedule(mut proved: Outcome, found: Outcome) -> Outcome {
    let Some(schedule) = found.schedule.filter(|schedule| Some(schedule) != proved.schedule.as_ref()) else {
        return proved;
    };
    if let Some(unallocated) = &proved.schedule {
        proved.attempts.push(Attempt { iis: unallocated.ii..=schedule.ii, failure: Failure::GaveUp });
    }
    proved.attempts.retain_mut(|attempt| {
        attempt.iis = *attempt.iis.start()..=(schedule.ii - 1).min(*attempt.iis.end());
        !attempt.iis.is_empty()
    });
    let (objective_proved, elapsed) = (found.objective_proved.map(|_| false), proved.elapsed + found.elapsed);
    Outcome { schedule: Some(schedule), objective_proved, elapsed, ..proved }
}

/// The loop with each limit that did not suffice lowered to what should.
fn tightened(over: Pipeline) -> Lowered {
    let (live, mut lowered) = (over.max_live(), over.lowered);
    for (index, (file, live)) in live.into_iter().enumerate() {
        let excess = over.allocation.excess(&lowered, file);
        if excess > 0 {
            lowered.problem.register_files[index].limit = Some((live as u32).saturating_sub(excess.div_ceil(2)));
        }
    }
    lowered
}
