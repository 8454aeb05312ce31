//! Turns "any one of these units" into counted resources.
//!
//! By Hall's theorem, the uses of one cycle can be given distinct units exactly when no union of their sets holds
//! more uses than units. That says nothing of a unit held for several cycles, so such a use is bound to one first.

use index_vec::{IndexVec, define_index_type};

use crate::resources::{ReservationTable, ResourceId, Use};

define_index_type! {
    /// Names a single unit.
    pub struct UnitId = u32;
}

/// The most units that a machine may have, issue slots included.
pub(super) const MAX_MACHINE_UNITS: usize = u128::BITS as usize;
/// The most counted resources that a machine may need.
pub(super) const MAX_RESOURCES: usize = 512;

/// Some of a machine's units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitSet(u128);

impl UnitSet {
    /// The members, ascending.
    pub fn iter(self) -> impl Iterator<Item = UnitId> {
        let rest = |bits: &u128| Some(bits & bits.wrapping_sub(1));
        let tails = std::iter::successors(Some(self.0), rest).take_while(|&bits| bits != 0);
        tails.map(|bits| UnitId::from_raw(bits.trailing_zeros()))
    }

    /// How many members there are.
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Whether `unit` is a member.
    pub fn contains(self, unit: UnitId) -> bool {
        self.0 >> unit.index() & 1 == 1
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn includes(self, other: Self) -> bool {
        self.union(other) == self
    }

    fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl FromIterator<UnitId> for UnitSet {
    fn from_iter<I: IntoIterator<Item = UnitId>>(units: I) -> Self {
        Self(units.into_iter().fold(0, |bits, unit| bits | 1 << unit.index()))
    }
}

/// In each of `cycles` cycles from `start`, an op needs any `count` units out of `choice`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitUse {
    /// The first cycle, counted from issue.
    pub start: u32,
    /// The units that will do.
    pub choice: UnitSet,
    /// For how many cycles.
    pub cycles: u32,
    /// How many of them.
    pub count: u32,
}

/// For each set that `uses` hold in more than one cycle: the set, and the fixed groups of units that can serve.
pub(super) fn bindings(uses: &[UnitUse]) -> Vec<(UnitSet, Vec<UnitSet>)> {
    let mut sets: Vec<UnitSet> = uses.iter().map(|held| held.choice).collect();
    sets.sort_unstable();
    sets.dedup();
    let groups = |set: UnitSet| {
        let of_set = || uses.iter().filter(move |held| held.choice == set);
        let first = of_set().next()?.start;
        of_set().find(|held| held.cycles > 1 || held.start != first)?;
        let need_at = |cycle| of_set().filter(move |held| (held.start..held.start + held.cycles).contains(&cycle));
        let need: u32 = of_set().map(|held| need_at(held.start).map(|held| held.count).sum()).max()?;
        let members: Vec<UnitId> = set.iter().collect();
        let groups = members.chunks_exact(need as usize).map(|group| group.iter().copied().collect());
        (need < set.count()).then(|| (set, groups.collect()))
    };
    sets.into_iter().filter_map(groups).collect()
}

/// The sets of units that have to be counted.
pub(super) struct CountedSets(pub IndexVec<ResourceId, UnitSet>);

impl CountedSets {
    /// Closes `used` under the union of overlapping sets, unless that passes [`MAX_RESOURCES`].
    pub fn close(used: impl Iterator<Item = UnitSet>) -> Option<Self> {
        let mut sets: Vec<UnitSet> = used.collect();
        sets.sort_unstable();
        sets.dedup();
        let (given, mut next) = (sets.clone(), 0);
        while let Some(&set) = sets.get(next) {
            if sets.len() > MAX_RESOURCES {
                return None;
            }
            for union in given.iter().filter(|other| other.overlaps(set)).map(|other| other.union(set)) {
                if !sets.contains(&union) {
                    sets.push(union);
                }
            }
            next += 1;
        }
        sets.sort_unstable();
        Some(Self(sets.into()))
    }

    /// Charges each use to every set that includes its choice.
    pub fn table(&self, uses: &[UnitUse]) -> ReservationTable {
        let charges = |&UnitUse { choice, start, cycles, count }: &UnitUse| {
            let including = self.0.iter_enumerated().filter(move |(_, set)| set.includes(choice));
            including.map(move |(resource, _)| Use { resource, start, cycles, units: count })
        };
        uses.iter().flat_map(charges).collect()
    }
}
