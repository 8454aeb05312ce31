//! The modulo reservation table, in packed words.

use super::{Instance, Proof};
use crate::problem::{ClassId, Cycle, Direction};
use crate::resources::{Layout, Request, Requirements};

/// The load of every resource in each of the II slots.
#[derive(Clone, Debug)]
pub struct ModuloTable<'i> {
    instance: &'i Instance<'i>,
    ii: u32,
    requirements: Requirements,
    /// For each word of the layout, its value in every slot.
    words: Vec<u64>,
}

impl<'i> ModuloTable<'i> {
    /// An empty table. `ii` must not be a bad II.
    pub fn new(instance: &'i Instance<'i>, ii: u32) -> Self {
        debug_assert!(!matches!(instance.bad_ii(ii), Some(Proof::SelfCollision(..))), "II {ii} is a bad II");
        let mut requirements = Requirements::default();
        let classes = instance.problem.classes.iter().zip(&instance.demand.ops);
        requirements.fold(classes.map(|(class, &ops)| (ops > 0).then_some(&class.table)), &instance.layout, ii);
        let mut table = Self { instance, ii, requirements, words: Vec::new() };
        table.clear();
        table
    }

    /// Releases everything.
    pub fn clear(&mut self) {
        self.words.clear();
        for &idle in self.instance.layout.idle_cycle() {
            self.words.resize(self.words.len() + self.ii as usize, idle);
        }
    }

    /// The II.
    #[inline]
    pub fn ii(&self) -> u32 {
        self.ii
    }

    /// The slot that a time falls in.
    #[inline]
    pub fn slot(&self, time: Cycle) -> u32 {
        time.rem_euclid(self.ii.into()) as u32
    }

    /// What an op of this class adds to the table; empty if it can never be in another's way.
    #[inline]
    pub fn requests(&self, class: ClassId) -> &[Request] {
        self.requirements.of(class.index())
    }

    /// Whether an op of this class can be in another's way.
    #[inline]
    pub(super) fn constrains(&self, class: ClassId) -> bool {
        !self.requests(class).is_empty()
    }

    /// Whether an op of this class can issue in `slot`.
    #[inline(always)]
    pub fn fits(&self, class: ClassId, slot: u32) -> bool {
        self.requests(class).iter().all(|request| self.overuse(request, slot) == 0)
    }

    /// Takes the resources of an op that [fits](Self::fits).
    #[inline(always)]
    pub fn reserve(&mut self, class: ClassId, slot: u32) {
        debug_assert!(self.fits(class, slot), "the op does not fit");
        for request in self.requirements.of(class.index()) {
            let index = self.index(request, slot);
            self.words[index] += request.units;
        }
    }

    /// Gives back what [`Self::reserve`] took.
    #[inline(always)]
    pub fn release(&mut self, class: ClassId, slot: u32) {
        for request in self.requirements.of(class.index()) {
            let index = self.index(request, slot);
            self.words[index] -= request.units;
        }
    }

    /// Moves reserved ops together by the greatest distance up to `room` at which they fit, and returns it.
    ///
    /// After `tries` distances it settles for a multiple of the II, which always fits.
    pub(super) fn rotate(&mut self, ops: &[(ClassId, u32)], sign: Cycle, room: Cycle, tries: usize) -> Cycle {
        let (whole, part) = (room - room % Cycle::from(self.ii), (room % Cycle::from(self.ii)) as u32);
        ops.iter().for_each(|&(class, slot)| self.release(class, slot));
        for distance in (1..part + 1).rev().take(tries) {
            if self.reserve_all(ops, if sign > 0 { distance } else { self.ii - distance }) {
                return whole + Cycle::from(distance);
            }
        }
        ops.iter().for_each(|&(class, slot)| self.reserve(class, slot));
        whole
    }

    /// Reserves all these ops, each `by` slots on from the slot given, or none if one does not fit.
    #[inline(always)]
    fn reserve_all(&mut self, ops: &[(ClassId, u32)], by: u32) -> bool {
        for (placed, &(class, slot)) in ops.iter().enumerate() {
            if !self.fits(class, self.wrap(slot + by)) {
                ops[..placed].iter().for_each(|&(class, slot)| self.release(class, self.wrap(slot + by)));
                return false;
            }
            self.reserve(class, self.wrap(slot + by));
        }
        true
    }

    /// The first time that fits, going from `from` to `to` in `direction`. At most II times are tried.
    #[inline]
    pub fn first_fit(&self, class: ClassId, from: Cycle, to: Cycle, direction: Direction) -> Option<Cycle> {
        let tries = (to.saturating_sub(from).saturating_mul(direction.sign())).min(Cycle::from(self.ii) - 1);
        let mut slot = self.slot(from);
        let step = if direction == Direction::Forward { 1 } else { self.ii - 1 };
        for tried in 0..=tries {
            if self.fits(class, slot) {
                return Some(from + tried * direction.sign());
            }
            slot = self.wrap(slot + step);
        }
        None
    }

    /// Whether an op reserved at `holder` holds something that keeps the op at `wanted` from fitting.
    pub fn blocks(&self, holder: (ClassId, u32), wanted: (ClassId, u32)) -> bool {
        let requests = self.requests(wanted.0);
        self.requests(holder.0).iter().any(|held| {
            let offset = self.wrap(self.wrap(holder.1 + held.offset) + self.ii - wanted.1);
            let same_cell = requests.binary_search_by_key(&(held.word, offset), Request::place);
            same_cell.is_ok_and(|index| self.overuse(&requests[index], wanted.1) & held.guards != 0)
        })
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.instance.layout
    }

    /// The guard bits that `request` would set for an op in `slot`.
    #[inline]
    pub(super) fn overuse(&self, request: &Request, slot: u32) -> u64 {
        (self.words[self.index(request, slot)] + request.units) & request.guards
    }

    /// The position of the word that `request` adds to, for an op in `slot`.
    #[inline]
    pub(super) fn index(&self, request: &Request, slot: u32) -> usize {
        (request.word * self.ii + self.wrap(slot + request.offset)) as usize
    }

    /// `slot % ii`, for a slot below twice the II.
    #[inline]
    fn wrap(&self, slot: u32) -> u32 {
        slot.min(slot.wrapping_sub(self.ii))
    }
}
