//! The bytes that accesses cover over a whole nest, and tests that two such ranges are apart.

use super::Site;
use crate::scev::{Extreme, Linear, Poly, Predicate, Scev, Sign};

/// The addresses `first..=last`, as exact offsets from one another.
#[derive(Clone, Debug)]
pub(super) struct Footprint {
    first: Poly,
    last: Poly,
    predicates: Vec<Predicate>,
}

impl Footprint {
    /// The bytes of sites whose addresses differ only by constants, when each loop runs up to its entry in `lasts`.
    pub fn of<'a>(
        scev: &mut Scev,
        mut sites: impl Iterator<Item = &'a Site>,
        lasts: &[Option<Poly>],
    ) -> Option<Footprint> {
        let offsets = |site: &Site| {
            let at = site.linear.as_ref()?.start.constant();
            Some((at + site.scatter.lo, at + site.scatter.hi + site.bytes() - 1))
        };
        let leader = sites.next()?;
        let (low, high) = sites.filter_map(offsets).fold(offsets(leader)?, |a, b| (a.0.min(b.0), a.1.max(b.1)));
        let linear =
            leader.linear.as_ref().map(|it| Linear { start: it.start.variable_part(), steps: it.steps.clone() })?;
        let mut predicates = Vec::new();
        let [first, last] = scev.extent(&linear, lasts, &mut predicates)?;
        Some(Footprint { first: first + low, last: last + high, predicates })
    }

    /// The least range that holds two ranges that are both at offsets from `base`.
    pub fn hull(mut self, other: &Footprint, base: &Poly, scev: &mut Scev) -> Option<Footprint> {
        self.predicates.extend_from_slice(&other.predicates);
        let first =
            scev.guarded_extreme(Extreme::Min, &(&self.first - base), &(&other.first - base), &mut self.predicates)?;
        let last =
            scev.guarded_extreme(Extreme::Max, &(&self.last - base), &(&other.last - base), &mut self.predicates)?;
        Some(Footprint { first: base + &first, last: base + &last, predicates: self.predicates })
    }

    /// What it takes for the two to share no byte; `None` if they are known to, or it cannot be tested.
    pub fn apart(&self, other: &Footprint, bits: u32, scev: &mut Scev) -> Option<Vec<Predicate>> {
        let mut predicates = [&self.predicates[..], &other.predicates].concat();
        require_nonzero(scev, &(&other.first - &self.last), &(&other.last - &self.first), bits, &mut predicates)?;
        Some(predicates)
    }

    /// What it takes for the two to share no byte when `other` is `earliest..=latest` iterations after `self`. Both are
    /// footprints of a single iteration, and move by `step` in each.
    pub fn apart_at(
        &self,
        other: &Footprint,
        step: i128,
        [earliest, latest]: [&Poly; 2],
        bits: u32,
        scev: &mut Scev,
    ) -> Option<Vec<Predicate>> {
        let (least, greatest) = if step > 0 { (earliest, latest) } else { (latest, earliest) };
        let (low, high) = (
            &(&other.first - &self.last) + &least.scaled(step)?,
            &(&other.last - &self.first) + &greatest.scaled(step)?,
        );
        let mut predicates = Vec::new();
        require_nonzero(scev, &low, &high, bits, &mut predicates)?;
        Some(predicates)
    }
}

/// Requires that no integer in `low..=high` is a multiple of `2^bits`.
fn require_nonzero(scev: &mut Scev, low: &Poly, high: &Poly, bits: u32, predicates: &mut Vec<Predicate>) -> Option<()> {
    // Offsets made of narrow variables are taken not to go round the address space.
    let is_clear = |scev: &Scev| scev.is_at_most(&1.into(), low) || scev.is_at_most(high, &(-1).into());
    if scev.has_narrow_variables(low, bits) && is_clear(scev) {
        return Some(());
    }
    if scev.is_at_most(low, &0.into()) && scev.is_non_negative(high) {
        return None;
    }
    let room = scev.wrap(Sign::Unsigned, bits, &-low);
    scev.require(&(high - low + 1), &room, predicates)
}
