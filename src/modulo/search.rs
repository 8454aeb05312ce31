//! The search over IIs: which to try, what came of each, and what is proved so far.

use std::ops::RangeInclusive;
use std::time::Instant;

use super::{Attempt, Failure, Instance, Options, Proof};
use crate::problem::{Schedule, Times, Violation, check_limits};

/// [`Search::ascend`] gives up after this many attempts times ops, but within these numbers of attempts.
const ATTEMPTS_TIMES_OPS: usize = 200_000;
const ATTEMPTS: RangeInclusive<usize> = 20..=1_000;
/// In a loop of more ops, the step from one II to the next grows to this share of the II as the attempts run out.
const LARGE_LOOP: usize = 1_000;
const LAST_STEP: f64 = 0.05;

/// A way to find modulo schedules.
pub trait Scheduler: Send + Sync {
    /// Looks for a schedule and tells `search` what it finds, most simply through [`Search::ascend`].
    fn run(&self, search: &mut Search);

    /// Whether this stands for no one algorithm, so that a caller who knows a quicker way to a schedule may take it.
    fn is_portfolio(&self) -> bool {
        false
    }
}

/// What came of trying one II.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// Issue times that meet every edge and resource. They may start anywhere.
    Found(Times),
    /// No schedule exists at this II. No checker can confirm that, so `optimal` rests on the scheduler's word.
    Impossible(Proof),
    /// Neither a schedule nor a proof.
    GaveUp,
}

impl From<Option<Times>> for Verdict {
    fn from(times: Option<Times>) -> Self {
        times.map_or(Self::GaveUp, Self::Found)
    }
}

pub(super) struct Findings {
    pub lower_bound: u32,
    pub schedule: Option<Schedule>,
    pub attempts: Vec<Attempt>,
    pub timed_out: bool,
}

/// The state of one problem's search, handed to a [`Scheduler`].
pub struct Search<'i> {
    /// The problem and its analyses.
    pub instance: &'i Instance<'i>,
    /// What the user asked for.
    pub options: &'i Options,
    deadline: Option<Instant>,
    ceiling: Option<u32>,
    findings: Findings,
    /// An answer that was not even a schedule of this problem.
    fault: Option<Violation>,
}

impl<'i> Search<'i> {
    pub(super) fn new(instance: &'i Instance<'i>, options: &'i Options, started: Instant) -> Self {
        let deadline = options.time_limit.and_then(|limit| started.checked_add(limit));
        let findings = Findings { lower_bound: instance.mii(), schedule: None, attempts: Vec::new(), timed_out: false };
        Self { instance, options, deadline, ceiling: None, findings, fault: None }
    }

    /// Tries each II upward from the first allowed, skipping bad IIs, until one has a schedule.
    ///
    /// It makes 20 to 1,000 attempts, fewer for larger loops. For a loop of over 1,000 ops it takes growing steps.
    pub fn ascend(&mut self, mut attempt: impl FnMut(u32) -> Verdict) {
        self.ascend_until(|ii| Some(attempt(ii)));
    }

    /// Like [`Self::ascend`], but `attempt` can give up on this and all larger IIs by returning `None`.
    pub fn ascend_until(&mut self, attempt: impl FnMut(u32) -> Option<Verdict>) {
        self.ascend_by(0.0, attempt);
    }

    /// Like [`Self::ascend_until`], with steps of at least this share of an II that is given up, but never over the last.
    pub(crate) fn ascend_by(&mut self, least_step: f64, mut attempt: impl FnMut(u32) -> Option<Verdict>) {
        let (ops, mut ii, mut made) = (self.instance.graph.op_count(), self.first_ii(), 0);
        let allowed = (ATTEMPTS_TIMES_OPS / ops).clamp(*ATTEMPTS.start(), *ATTEMPTS.end());
        let last_step = if ops > LARGE_LOOP { LAST_STEP } else { 0.0 };
        while made < allowed && self.wants(ii) && !self.is_out_of_time() {
            if !self.skips(ii) {
                let Some(verdict) = attempt(ii) else { return self.record(ii, Verdict::GaveUp) };
                self.record(ii, verdict);
                let step = least_step.max(last_step * made as f64 / allowed as f64);
                made += 1;
                if step > 0.0 && !self.is_refuted(ii) {
                    ii = ii.max((ii + (step * f64::from(ii)) as u32).min(self.last_ii()).saturating_sub(1));
                }
            }
            ii += 1;
        }
    }

    /// The first II that the bounds and the options allow.
    pub fn first_ii(&self) -> u32 {
        self.findings.lower_bound.max(self.options.min_ii.unwrap_or(1))
    }

    /// The last II that could still improve on the best schedule.
    pub fn last_ii(&mut self) -> u32 {
        if let Some(best) = &self.findings.schedule {
            return best.ii - 1;
        }
        let Self { instance, options, .. } = *self;
        let ceiling = *self.ceiling.get_or_insert_with(|| instance.ceiling().max(options.min_ii.unwrap_or(1)));
        ceiling.min(options.max_ii.unwrap_or(u32::MAX)).min(instance.largest_ii())
    }

    /// Whether `ii` is not past [`Self::last_ii`].
    pub fn wants(&mut self, ii: u32) -> bool {
        // The MII is never above the ceiling, which most searches therefore never compute.
        let is_opening = ii == self.instance.mii() && self.findings.schedule.is_none() && self.options.max_ii.is_none();
        self.fault.is_none() && (is_opening || ii <= self.last_ii())
    }

    /// Whether `ii` is a bad II, which is then recorded.
    pub fn skips(&mut self, ii: u32) -> bool {
        self.instance.bad_ii(ii).map(|proof| self.fail(ii..=ii, Failure::Impossible(proof))).is_some()
    }

    /// Notes what came of `ii`. A schedule is kept if it is within the limits and no worse in II.
    pub fn record(&mut self, ii: u32, verdict: Verdict) {
        match verdict {
            Verdict::Found(times) => self.offer(ii, times),
            Verdict::Impossible(proof) => self.fail(ii..=ii, Failure::Impossible(proof)),
            Verdict::GaveUp => self.fail(ii..=ii, Failure::GaveUp),
        }
    }

    /// Whether `ii` is already proved impossible.
    pub fn is_refuted(&self, ii: u32) -> bool {
        let attempts = &self.findings.attempts;
        let attempt = attempts.get(attempts.partition_point(|attempt| *attempt.iis.end() < ii));
        attempt.is_some_and(|attempt| attempt.iis.contains(&ii) && matches!(attempt.failure, Failure::Impossible(_)))
    }

    /// The best schedule so far.
    pub fn best(&self) -> Option<&Schedule> {
        self.findings.schedule.as_ref()
    }

    /// `work` scaled by the effort, and at least 1.
    pub fn budget(&self, work: f64) -> u64 {
        ((work * self.options.effort) as u64).max(1)
    }

    /// `ratio` placements for each of `ops` ops, scaled by the effort, and at least one each.
    pub fn placements(&self, ratio: f64, ops: usize) -> u64 {
        self.budget(ratio * ops as f64).max(ops as u64)
    }

    /// Whether the time limit has passed, which the outcome then reports.
    pub fn is_out_of_time(&mut self) -> bool {
        self.findings.timed_out |= self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        self.findings.timed_out
    }

    fn offer(&mut self, ii: u32, mut times: Times) {
        let first = times.iter().copied().min().unwrap_or(0);
        times.iter_mut().for_each(|time| *time = time.saturating_sub(first));
        let schedule = Schedule { ii, times };
        match check_limits(self.instance.problem, &schedule) {
            Err(Violation::TimeOutOfRange { .. }) => self.fail(ii..=ii, Failure::GaveUp),
            Err(fault @ (Violation::WrongSize { .. } | Violation::IiOutOfRange { .. })) => self.fault = Some(fault),
            Err(violation) => self.fail(ii..=ii, Failure::OverLimit(violation)),
            Ok(()) if self.best().is_none_or(|best| ii <= best.ii) => self.findings.schedule = Some(schedule),
            Ok(()) => {}
        }
    }

    /// Records that `iis` failed. This replaces earlier failures of theirs, but never a proof.
    pub(super) fn fail(&mut self, iis: RangeInclusive<u32>, failure: Failure) {
        let attempts = &mut self.findings.attempts;
        let (mut from, last) = iis.into_inner();
        while from <= last {
            let index = attempts.partition_point(|attempt| *attempt.iis.end() < from);
            let (start, end) = attempts.get(index).map_or((u32::MAX, u32::MAX), |next| next.iis.clone().into_inner());
            let to = if start > from { last.min(start - 1) } else { last.min(end) };
            let new = Attempt { iis: from..=to, failure: failure.clone() };
            if start > from {
                attempts.insert(index, new);
            } else if !matches!(attempts[index].failure, Failure::Impossible(_)) {
                let part = |iis| Attempt { iis, failure: attempts[index].failure.clone() };
                let parts = [part(start..=from - 1), new, part(to + 1..=end)];
                attempts.splice(index..=index, parts.into_iter().filter(|part| !part.iis.is_empty()));
            }
            from = to + 1;
        }
        let bound = &mut self.findings.lower_bound;
        for attempt in &attempts[attempts.partition_point(|attempt| attempt.iis.end() < bound)..] {
            if !attempt.iis.contains(bound) || !matches!(attempt.failure, Failure::Impossible(_)) {
                break;
            }
            *bound = attempt.iis.end() + 1;
        }
    }

    pub(super) fn finish(mut self) -> Result<Findings, Violation> {
        let Findings { schedule, attempts, .. } = &mut self.findings;
        if let Some(schedule) = schedule {
            attempts.retain_mut(|attempt| {
                attempt.iis = *attempt.iis.start()..=(*attempt.iis.end()).min(schedule.ii - 1);
                !attempt.iis.is_empty()
            });
        }
        attempts.dedup_by(|next, kept| {
            let continues = kept.failure == next.failure && kept.iis.end() + 1 == *next.iis.start();
            if continues {
                kept.iis = *kept.iis.start()..=*next.iis.end();
            }
            continues
        });
        self.fault.map_or(Ok(self.findings), Err)
    }
}
