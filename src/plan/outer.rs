//! The search over factors of unroll-and-jam.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::inner::Inner;
use super::model::{PlainCode, Setting};
use super::request::{Jam, Request};
use super::trial::{FIRST, Role, TOLERANCE, TrialId, Trials, Version};
use super::{Policy, Standing, llvm};
use crate::ir::LoopId;
use crate::loops::{JamObstacle, Nest, Prepared};
use crate::resources::Machine;

/// The factors that `auto` tries for one loop, and the pairs for the two outer loops of a nest of three.
const FACTORS: [u32; 7] = [2, 3, 4, 5, 6, 8, 10];
const FACTOR_PAIRS: [[u32; 2]; 4] = [[2, 2], [2, 4], [2, 5], [4, 4]];
/// The most ops, counted before any are shared, to which `auto` jams.
const MAX_JAMMED_OPS: usize = 256;
/// Each candidate is a copy of the whole function, so `auto` jams only where its nests times its values are within
/// this.
const MAX_COPIED_VALUES: usize = 2_000_000;
/// An outer loop with more loops or blocks in it is no overhead of one of them. Jamming leaves two: itself and the
/// rest.
const MAX_CHARGED_CHILDREN: usize = 2;
const MAX_CHARGED_BLOCKS: usize = 256;

/// The cycles of the loops around `id` for each of its runs. Those further out than a nest of three cost too little.
pub(super) fn cycles_around(prepared: &Prepared, id: LoopId, runs_in_middle: f64, machine: &Machine) -> f64 {
    let loops = &prepared.flow.loops;
    // The code of an outer loop is charged to the first loop inside it.
    let outer = loops
        .ancestors(id)
        .skip(1)
        .take_while(|&outer| loops.ancestors(id).any(|own| loops[outer].children.first() == Some(&own)));
    let own = |outer| PlainCode::new(prepared, outer, &Default::default(), machine).iteration();
    let small = outer.take_while(|&outer| {
        loops[outer].children.len() <= MAX_CHARGED_CHILDREN && loops.blocks(outer).len() <= MAX_CHARGED_BLOCKS
    });
    small.zip([1.0, 1.0 / runs_in_middle]).map(|(outer, weight)| own(outer) * weight).sum()
}

fn assumed_trips(nest: &Nest, policy: &Policy) -> u64 {
    policy.trips(nest.constant_trips(), nest.max_trips())
}

/// The search over the jammed versions of one loop.
pub(super) struct Outer<'t, 'a, 'm> {
    pub trials: &'t mut Trials<'a, 'm>,
    pub prepared: &'t Prepared<'m>,
    pub id: LoopId,
    pub request: &'t Request,
    /// The candidate with no transformation.
    pub base: TrialId,
    /// The best candidate without jamming, which also serves for the remainder.
    pub unjammed: TrialId,
    /// How many conditions the loop has.
    pub choice_count: usize,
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
        if jam == Jam::Auto && self.is_function_too_large() {
            return self
                .trials
                .remarks
                .push("not jammed: the function is too large to try factors on each of its nests".into());
        }
        let nest = match Nest::new(self.prepared, self.id, 2, self.trials.policy.reassociate) {
            Ok(nest) => nest,
            Err(JamObstacle::NoOuterLoop) if !matches!(jam, Jam::Factor(_)) => return,
            Err(JamObstacle::CarriedScalar(_)) if self.search_with_exit_values().is_some() => return,
            Err(obstacle) => return self.trials.remarks.push(format!("not jammed: {obstacle}")),
        };
        match jam {
            Jam::Off => {}
            Jam::Factor(factor) => self.force([1, factor]),
            Jam::Llvm { is_enabled } => match llvm::jam_factor(self.prepared, &nest, self.id, is_enabled) {
                Ok(factor) => self.force([1, factor]),
                Err(reason) => self.trials.remarks.push(format!("not jammed by LLVM's rules: {reason}")),
            },
            Jam::Auto | Jam::Enabled => self.climb(&nest, jam == Jam::Enabled),
        }
    }

    fn is_function_too_large(&self) -> bool {
        let Prepared { function, flow, .. } = self.prepared;
        let is_nested =
            |&id: &LoopId| flow.loops[id].parent.is_some_and(|parent| flow.loops[parent].children.len() == 1);
        let most_nests = MAX_COPIED_VALUES / function.values.len();
        is_nested(&self.id) && flow.loops.innermost_loops().filter(is_nested).nth(most_nests).is_some()
    }

    /// Searches a copy of the function in which what leaves the inner loop has a closed form, if that allows jamming.
    fn search_with_exit_values(&mut self) -> Option<()> {
        let prepared = &self.prepared.with_exit_values(self.id)?;
        let id = prepared.loop_at(self.prepared.flow.loops[self.id].header)?;
        Nest::new(prepared, id, 2, self.trials.policy.reassociate).ok()?;
        Outer { trials: self.trials, prepared, id, ..*self }.search();
        Some(())
    }

    /// Jams by the factors asked for, and if that works, allows nothing else.
    fn force(&mut self, asked: [u32; 2]) {
        let (first, total) = (self.trials.all.next_idx(), asked[0] * asked[1]);
        match self.try_factors(asked, Role::Required, first) {
            Err(obstacle) => self.trials.remarks.push(format!("not jammed by {total}: {obstacle}")),
            Ok(()) if self.trials.choose(self.trials.allowed(first)).is_none() => {
                self.trials.remarks.push(format!("not jammed by {total}: no schedule of the jammed loop fits"));
            }
            Ok(()) => {
                let used = self.trials.all[first].version.jam;
                if used != asked {
                    self.trials
                        .remarks
                        .push(format!("jammed by {}, which is all the trip count allows", used[0] * used[1]));
                }
                self.trials.all[..first].iter_mut().for_each(|trial| trial.role = Role::Reference);
            }
        }
    }

    /// Tries greater factors for as long as they pay.
    fn climb(&mut self, nest: &Nest, must_jam: bool) {
        let (first, ops) = (self.trials.all.next_idx(), self.trials.all[self.base].lowered.ops.len());
        let (trips, rivals_from) = (assumed_trips(nest, self.trials.policy), if must_jam { first } else { FIRST });
        // The rolled form of each version so far, from which the next is extrapolated.
        let (mut rolled, mut is_stuck) = (vec![self.base], false);
        // LLVM's choice is always searched in full, so that `auto` is never much worse than it.
        let by_llvm = llvm::jam_factor(self.prepared, nest, self.id, must_jam).ok();
        let factors: BTreeSet<u32> = FACTORS.into_iter().chain(by_llvm).collect();
        for factor in
            factors.into_iter().filter(|&factor| u64::from(factor) <= trips && ops * factor as usize <= MAX_JAMMED_OPS)
        {
            if let Err(obstacle) = nest.allows(factor) {
                self.trials.remarks.push(format!("not jammed by {factor} or more: {obstacle}"));
                break;
            }
            let is_hopeful = !is_stuck
                && self
                    .trials
                    .to_beat(rivals_from)
                    .is_none_or(|rival| self.extrapolate(&rolled, trips, factor) < rival);
            if is_hopeful || by_llvm == Some(factor) {
                let version = self.version(nest, self.prepared, factor, None);
                let rivals_from = if by_llvm == Some(factor) { self.trials.all.next_idx() } else { rivals_from };
                let Some(index) = self.try_version(version, Role::Optional, rivals_from) else { break };
                rolled.push(index);
                is_stuck |= self.trials.all[index].outcome == Err(Standing::Unscheduled);
            }
        }
        if must_jam && self.trials.choose(self.trials.allowed(first)).is_some() {
            self.trials.all[..first].iter_mut().for_each(|trial| trial.role = Role::Reference);
        }
        self.try_pairs(first, ops);
    }

    /// Tries jamming two outer loops, if one of the candidates from `first` on, which jam one, is the best so far.
    fn try_pairs(&mut self, first: TrialId, ops: usize) {
        // A second loop is worth jamming for the loads that it shares, or for the overheads.
        let best = self
            .trials
            .choose(self.trials.allowed(FIRST))
            .filter(|&best| best >= first)
            .map(|best| &self.trials.all[best]);
        let is_jammed = best.is_some_and(|best| best.estimate.total() > best.arithmetic_floor() * TOLERANCE);
        for pair in
            FACTOR_PAIRS.into_iter().filter(|pair| is_jammed && ops * (pair[0] * pair[1]) as usize <= MAX_JAMMED_OPS)
        {
            let before = self.trials.to_beat(FIRST);
            if self.try_factors(pair, Role::Optional, FIRST).is_err()
                || pair[1] > 2 && self.trials.to_beat(FIRST) == before
            {
                break;
            }
        }
    }

    /// A hopeful cost for jamming by `factor`: each further copy needs the resources that the last ones did, and
    /// adds nothing to the recurrence or to the overheads.
    fn extrapolate(&self, rolled: &[TrialId], trips: u64, factor: u32) -> f64 {
        let [.., earlier, later] = *rolled else { return 0.0 };
        let [earlier, later] = [earlier, later].map(|index| &self.trials.all[index]);
        let [from, to, factor_now] = [earlier.version.setting.jam, later.version.setting.jam, factor].map(f64::from);
        let each = (later.bounds.resources() - earlier.bounds.resources()) / (to - from);
        let pass = (later.bounds.resources() + each * (factor_now - to)).max(later.bounds.recurrence);
        let left_over = (trips % u64::from(factor)) as f64 / trips as f64;
        let jammed = (pass + later.estimate.overhead * to) / factor_now;
        (1.0 - left_over) * jammed + left_over * self.trials.all[self.unjammed].estimate.total()
    }

    fn try_factors(&mut self, factors: [u32; 2], role: Role, rivals_from: TrialId) -> Result<(), JamObstacle> {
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
        let runs = if is_middle { groups.max(1) } else { self.trials.policy.trips(None, None) };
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

    /// Returns the version's rolled candidate.
    fn try_version(
        &mut self,
        version: Option<(Version<'m>, LoopId)>,
        role: Role,
        rivals_from: TrialId,
    ) -> Option<TrialId> {
        let Some((version @ Version { copy: Some(copy), .. }, id)) = &version else { return None };
        let unroll = self.request.unroll;
        let mut inner = Inner { trials: self.trials, version, unroll, role, rivals_from };
        let rolled = inner.search_jammed(copy, *id, self.unjammed, self.choice_count);
        rolled
            .map_err(|skip| {
                self.trials.remarks.push(format!("not jammed by {}: the jammed loop {skip}", version.setting.jam))
            })
            .ok()
    }
}
