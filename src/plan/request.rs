//! What the policy and the loop's pragmas together ask for. Legality is judged elsewhere, and comes first.

use super::policy::MAX_FACTOR;
use super::{JamPolicy, Policy, UnrollPolicy};
use crate::ir::{FactorHint, LoopId};
use crate::loops::{Prepared, Survey};

/// How many levels further out than can be jammed a pragma is still noticed.
const MAX_LEVELS: usize = 16;
/// A loop of no more trips may be too short for its best pipeline.
const SHORT_LOOP: u64 = 64;

/// What is asked of the loop around the innermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Jam {
    Off,
    Auto,
    /// The cheapest factor of 2 or more.
    Enabled,
    Factor(u32),
    /// LLVM's rules, and whether a pragma enables jamming.
    Llvm {
        is_enabled: bool,
    },
}

#[derive(Debug)]
pub(super) struct Request {
    pub unroll: UnrollPolicy,
    pub jam: Jam,
    /// The count that a pragma gives the loop two levels out.
    pub outer_jam: Option<u32>,
}

impl Request {
    pub fn new(prepared: &Prepared, survey: &Survey, policy: &Policy, remarks: &mut Vec<String>) -> Request {
        let mut around = prepared.flow.loops.ancestors(survey.id()).skip(1);
        let (parent, grandparent) = (around.next(), around.next());
        let mut reader = Reader { prepared, policy, remarks };
        let mut request = Request { unroll: reader.unroll(survey), jam: reader.jam(parent), outer_jam: None };
        let own = prepared.hints(survey.id());
        if own.jam.is_some_and(|hint| hint != FactorHint::Disable) {
            reader.not_followed(survey.id(), "there is no loop inside this one");
        }
        if let Some(outer) = grandparent {
            match (prepared.hints(outer).jam, policy.jam) {
                (Some(FactorHint::Count(count @ 2..)), JamPolicy::Auto) => {
                    request.outer_jam = Some(reader.capped(count))
                }
                (Some(FactorHint::Count(2..)), _) => reader.overridden("unroll-and-jam", "--jam", policy.jam),
                (Some(FactorHint::Enable | FactorHint::Full), _) => {
                    reader.not_followed(outer, "two levels out, it needs a count")
                }
                _ => {}
            }
        }
        for outer in around
            .take(MAX_LEVELS)
            .filter(|&outer| prepared.hints(outer).jam.is_some_and(|hint| hint != FactorHint::Disable))
        {
            reader.not_followed(outer, "only the two loops around the innermost are jammed");
        }
        // An II is asked of the loop as it is written.
        if own.initiation_interval.is_some() {
            request.unroll = if request.unroll == UnrollPolicy::Auto { UnrollPolicy::Off } else { request.unroll };
            request.jam = if request.jam == Jam::Auto { Jam::Off } else { request.jam };
        }
        request
    }

    /// Whether there may be more than one way to compile the loop, so that candidates need scheduling to compare.
    pub fn leaves_options(&self, survey: &Survey) -> bool {
        let may_jam = self.jam != Jam::Off && survey.prepared().flow.loops[survey.id()].parent.is_some();
        self.unroll != UnrollPolicy::Off
            || may_jam
            || self.outer_jam.is_some()
            || !survey.choices().is_empty()
            || survey.may_reuse()
            || survey.max_trips().is_some_and(|trips| trips <= SHORT_LOOP)
    }
}

struct Reader<'a> {
    prepared: &'a Prepared<'a>,
    policy: &'a Policy,
    remarks: &'a mut Vec<String>,
}

impl Reader<'_> {
    fn overridden(&mut self, pragma: &str, flag: &str, value: impl std::fmt::Display) {
        self.remarks.push(format!("the {pragma} pragma is not followed: {flag} {value} overrides it"));
    }

    fn not_followed(&mut self, id: LoopId, reason: &str) {
        self.remarks
            .push(format!("the unroll-and-jam pragma at line {} is not followed: {reason}", self.prepared.line(id)));
    }

    fn capped(&mut self, count: u32) -> u32 {
        if count > MAX_FACTOR {
            self.remarks.push(format!("the pragma's count of {count} is lowered to the limit, {MAX_FACTOR}"));
        }
        count.clamp(1, MAX_FACTOR)
    }

    fn unroll(&mut self, survey: &Survey) -> UnrollPolicy {
        let asked = match (self.prepared.hints(survey.id()).unroll, self.policy.unroll) {
            (None | Some(FactorHint::Enable), UnrollPolicy::Auto) => UnrollPolicy::Auto,
            (Some(FactorHint::Disable), UnrollPolicy::Auto | UnrollPolicy::Off) => UnrollPolicy::Off,
            (Some(FactorHint::Count(count)), UnrollPolicy::Auto) => UnrollPolicy::Factor(self.capped(count)),
            (Some(FactorHint::Full), UnrollPolicy::Auto) => match survey.constant_trips() {
                Some(trips) => UnrollPolicy::Factor(self.capped(trips.try_into().unwrap_or(u32::MAX))),
                None => {
                    self.remarks.push("not unrolled fully: the trip count is not a constant".into());
                    UnrollPolicy::Auto
                }
            },
            (None, policy) => policy,
            (Some(_), policy) => {
                self.overridden("unroll", "--unroll", policy);
                policy
            }
        };
        match (asked, survey.max_trips()) {
            (UnrollPolicy::Factor(factor), Some(most)) if u64::from(factor) > most => {
                self.remarks.push(format!("unrolled by {most}, which is all the trip count allows"));
                UnrollPolicy::Factor(most as u32)
            }
            _ => asked,
        }
    }

    fn jam(&mut self, parent: Option<LoopId>) -> Jam {
        let hints = parent.map(|parent| self.prepared.hints(parent)).unwrap_or_default();
        if hints.unroll.is_some_and(|hint| hint != FactorHint::Disable) {
            self.remarks
                .push("the outer loop's unroll pragma is not followed: only innermost loops are unrolled".into());
        }
        let jam = match (hints.jam, self.policy.jam) {
            (None | Some(FactorHint::Disable), JamPolicy::Off) => Jam::Off,
            (Some(FactorHint::Disable), _) => {
                self.remarks.push("not jammed: a pragma disables it".into());
                Jam::Off
            }
            (None, JamPolicy::Factor(factor)) => Jam::Factor(factor),
            (None, _) if hints.unroll.is_some() => {
                self.remarks
                    .push("not jammed: the outer loop has an unroll pragma and no unroll-and-jam pragma".into());
                Jam::Off
            }
            (None, JamPolicy::Auto) => Jam::Auto,
            (None, JamPolicy::Llvm) => Jam::Llvm { is_enabled: false },
            (Some(FactorHint::Count(count)), JamPolicy::Auto | JamPolicy::Llvm) => Jam::Factor(self.capped(count)),
            (Some(_), JamPolicy::Auto) => Jam::Enabled,
            (Some(_), JamPolicy::Llvm) => Jam::Llvm { is_enabled: true },
            (Some(_), policy) => {
                self.overridden("unroll-and-jam", "--jam", policy);
                if let JamPolicy::Factor(factor) = policy { Jam::Factor(factor) } else { Jam::Off }
            }
        };
        if jam == Jam::Factor(1) { Jam::Off } else { jam }
    }
}
