//! The search over factors of unroll-and-jam.

use std::sync::Arc;

use super::inner::Inner;
use super::model::{PlainCode, Setting};
use super::request::{Jam, Request};
use super::trial::{Role, Trials, Version};
use super::{Policy, llvm};
use crate::ir::LoopId;
use crate::loops::{JamObstacle, Nest, Prepared};
use crate::resources::Machine;

/// The factors that `auto` tries for one loop, and the pairs for the two outer loops of a nest of three.
const FACTORS: [u32; 7] = [2, 3, 4, 5, 6, 8, 10];
const FACTOR_PAIRS: [[u32; 2]; 4] = [[2, 2], [2, 4], [2, 5], [4, 4]];
/// The most ops, counted before any are shared, to which `auto` jams.
const MAX_JAMMED_OPS: usize = 256;

/// The cycles of the loops around `id` for each of its runs. Those further out than a nest of three cost too little.
pub(super) fn cycles_around(prepared: &Prepared, id: LoopId, runs_in_middle: f64, machine: &Machine) -> f64 {
    let loops = &prepared.flow.loops;
    let outer = loops
        .ancestors(id)
        .skip(1)
        .take_while(|&outer| loops.ancestors(id).any(|own| loops[outer].children.first() == Some(&own)));
    let own = |outer| PlainCode::new(prepared, outer, &Default::default(), machine).iteration();
    let small = outer.take_while(|&outer| loops[outer].children.len() <= 2 && loops.blocks(outer).len() <= 256);
    small.zip([1.0, 1.0 / runs_in_middle]).map(|(outer, weight)| own(outer) * weight).sum()
}

fn assumed_trips(nest: &Nest, policy: &Policy) -> u64 {
    nest.constant_trips().unwrap_or(policy.trip_count.min(nest.max_trips().unwrap_or(u64::MAX)))
}

pub(super) struct Outer<'t, 'a, 'm> {
    pub trials: &'t mut Trials<'a, 'm>,
    pub prepared: &'t Prepared<'m>,
    pub id: LoopId,
    pub request: &'t Request,
    /// The best candidate without jamming, which also serves for the remainder.
    pub unjammed: usize,
    /// How many conditions the loop has.
    pub choices: usize,
    pub remarks: &'t mut Vec<String>,
}

impl<'m> Outer<'_, '_, 'm> {
    pub fn search(&mut self) {
        let jam = self.request.jam;
        if jam == Jam::Off && self.request.outer_jam.is_none() {
            return;
        }
        if let Some(factor) = self.request.outer_jam {
            let middle = if let Jam::Factor(middle) = jam { middle } else { 1 };
            return self.force([factor, middle]);
        }
        let nest = match Nest::new(self.prepared, self.id, 2, self.trials.policy.reassociate) {
            Ok(nest) => nest,
            Err(JamObstacle::NoOuterLoop) if !matches!(jam, Jam::Factor(_)) => return,
            Err(obstacle) => return self.remarks.push(format!("not jammed: {obstacle}")),
        };
        match jam {
            Jam::Off => {}
            Jam::Factor(factor) => self.force([1, factor]),
            Jam::Llvm(request) => match llvm::jam_factor(self.prepared, &nest, self.id, request) {
                Ok(factor) => self.force([1, factor]),
                Err(reason) => self.remarks.push(format!("not jammed by LLVM's rules: {reason}")),
            },
            Jam::Auto | Jam::Enabled => self.climb(&nest, jam == Jam::Enabled),
        }
    }

    /// Jams by the factors asked for, and if that works, allows nothing else.
    fn force(&mut self, asked: [u32; 2]) {
        let first = self.trials.all.len();
        match self.try_factors(asked, Role::Required, first) {
            Err(obstacle) => self.remarks.push(format!("not jammed by {}: {obstacle}", asked[0] * asked[1])),
            Ok(()) if self.trials.choose(self.trials.allowed(first)).is_none() => {
                self.remarks
                    .push(format!("not jammed by {}: no schedule of the jammed loop fits", asked[0] * asked[1]));
            }
            Ok(()) => {
                let used = self.trials.all[first].version.jam;
                if used != asked {
                    self.remarks.push(format!("jammed by {}, which is all the trip count allows", used[0] * used[1]));
                }
                self.trials.all[..first].iter_mut().for_each(|trial| trial.role = Role::Reference);
            }
        }
    }

    /// Tries greater factors for as long as they pay.
    fn climb(&mut self, nest: &Nest, must_jam: bool) {
        let (first, ops) = (self.trials.all.len(), self.trials.all[self.unjammed].lowered.ops.len());
        let ops = ops / self.trials.all[self.unjammed].recipe.unroll as usize;
        let (trips, rivals_from) = (assumed_trips(nest, self.trials.policy), if must_jam { first } else { 0 });
        let mut failures = 0;
        for factor in
            FACTORS.into_iter().filter(|&factor| u64::from(factor) <= trips && ops * factor as usize <= MAX_JAMMED_OPS)
        {
            if let Err(obstacle) = nest.allows(factor) {
                self.remarks.push(format!("not jammed by {factor} or more: {obstacle}"));
                break;
            }
            let before = self.trials.to_beat(rivals_from);
            if failures < 2 && !self.is_hopeless(trips, factor, first, before) {
                let version = self.version(nest, self.prepared, factor, None);
                self.try_version(version, Role::Optional, rivals_from);
                // A factor that leaves a remainder says little of the next.
                failures = if self.trials.to_beat(rivals_from) != before {
                    0
                } else {
                    failures + u32::from(trips % u64::from(factor) == 0 || failures == 0)
                };
            }
        }
        if must_jam && self.trials.choose(self.trials.allowed(first)).is_some() {
            self.trials.all[..first].iter_mut().for_each(|trial| trial.role = Role::Reference);
        }
        let is_jammed = self.trials.choose(self.trials.allowed(0)).is_some_and(|best| best >= first);
        for pair in
            FACTOR_PAIRS.into_iter().filter(|pair| is_jammed && ops * (pair[0] * pair[1]) as usize <= MAX_JAMMED_OPS)
        {
            let before = self.trials.to_beat(0);
            if self.try_factors(pair, Role::Optional, 0).is_err() || pair[1] > 2 && self.trials.to_beat(0) == before {
                break;
            }
        }
    }

    /// Whether the remainder alone rules a factor out, even if the gain so far grew in proportion to it.
    fn is_hopeless(&self, trips: u64, factor: u32, first: usize, to_beat: Option<f64>) -> bool {
        let left_over =
            (trips % u64::from(factor)) as f64 / trips as f64 * self.trials.all[self.unjammed].estimate.total();
        let ideal = |trial: &super::trial::Trial| {
            trial.estimate.steady * f64::from(trial.version.setting.jam) / f64::from(factor)
        };
        let jammed = self.trials.all[first..].iter().map(ideal).min_by(f64::total_cmp).unwrap_or(0.0);
        to_beat.is_some_and(|rival| left_over + jammed >= rival)
    }

    fn try_factors(&mut self, factors: [u32; 2], role: Role, rivals_from: usize) -> Result<(), JamObstacle> {
        let reassociate = self.trials.policy.reassociate;
        let mut version: Option<(Version<'m>, LoopId)> = None;
        for (factor, depth) in factors.into_iter().zip([3, 2]).filter(|&(factor, _)| factor > 1) {
            let (prepared, id) = match &version {
                Some((Version { copy: Some(copy), .. }, id)) => (&**copy, *id),
                _ => (self.prepared, self.id),
            };
            let nest = Nest::new(prepared, id, depth, reassociate)?;
            let factor = u64::from(factor).min(nest.max_trips().unwrap_or(u64::MAX)) as u32;
            nest.allows(factor)?;
            let next = self.version(&nest, prepared, factor, version.as_ref().map(|(earlier, _)| earlier));
            version = Some(next.ok_or(JamObstacle::Vanished)?);
        }
        self.try_version(version, role, rivals_from);
        Ok(())
    }

    /// Jams `nest`, which is of the original function or of the copy in `earlier`.
    fn version(
        &self,
        nest: &Nest,
        prepared: &Prepared<'m>,
        factor: u32,
        earlier: Option<&Version<'m>>,
    ) -> Option<(Version<'m>, LoopId)> {
        let unjammed = &self.trials.all[self.unjammed];
        let before = earlier.unwrap_or(&unjammed.version);
        let jammed = nest.jam(prepared, factor);
        let id = jammed.prepared.loop_at(jammed.header)?;
        let (trips, is_middle) = (assumed_trips(nest, self.trials.policy), nest.depth() == 2);
        let groups = trips / u64::from(factor);
        let share = before.setting.share * (groups * u64::from(factor)) as f64 / trips as f64;
        let runs = if is_middle { groups.max(1) } else { self.trials.policy.trip_count };
        let setting = Setting {
            jam: before.setting.jam * factor,
            share,
            around: cycles_around(&jammed.prepared, id, runs as f64, self.trials.machine),
            left_over: (1.0 - share) * unjammed.estimate.total(),
            ..before.setting
        };
        let remainder = (prepared.flow.loops[nest.innermost()].header, earlier.is_none());
        let remainders = before.remainders.iter().copied().chain([remainder]).collect();
        let jam = if is_middle { [before.jam[0], factor] } else { [factor, 1] };
        Some((Version { copy: Some(Arc::new(jammed.prepared)), jam, remainders, setting }, id))
    }

    fn try_version(&mut self, version: Option<(Version<'m>, LoopId)>, role: Role, rivals_from: usize) {
        let Some((version @ Version { copy: Some(copy), .. }, id)) = &version else { return };
        let unroll = self.request.unroll;
        let mut inner = Inner { trials: self.trials, version, unroll, role, rivals_from, remarks: self.remarks };
        if let Err(skip) = inner.search_jammed(copy, *id, self.unjammed, self.choices) {
            self.remarks.push(format!("not jammed by {}: the jammed loop {skip}", version.setting.jam));
        }
    }
}
