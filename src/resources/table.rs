//! Counted resources, and the reservation table that says when an op holds them.

use index_vec::{IndexSlice, IndexVec, define_index_type};

define_index_type! {
    /// Names a [`Resource`].
    pub struct ResourceId = u32;
}

/// Something that ops compete for, of which there are `count` interchangeable units.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    /// The name that users see.
    pub name: String,
    /// How many units exist.
    pub count: u32,
}

/// All the resources of a machine or problem.
pub type Resources = IndexVec<ResourceId, Resource>;

/// An op issued at `t` holds `units` of `resource` for `cycles` cycles from `t + start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Use {
    /// What is held.
    pub resource: ResourceId,
    /// The first cycle, counted from issue.
    pub start: u32,
    /// For how many cycles.
    pub cycles: u32,
    /// How many units.
    pub units: u32,
}

impl Use {
    /// One unit, in the issue cycle only.
    pub fn at_issue(resource: ResourceId) -> Self {
        Self { resource, start: 0, cycles: 1, units: 1 }
    }

    /// The first cycle after the use.
    pub fn end(&self) -> u32 {
        self.start + self.cycles
    }

    /// Each cycle of the use, once for each unit.
    pub fn unit_cycles(self) -> impl Iterator<Item = u32> + Clone {
        (self.start..self.end()).flat_map(move |cycle| std::iter::repeat_n(cycle, self.units as usize))
    }

    /// Units times cycles.
    pub fn total(&self) -> u64 {
        u64::from(self.units) * u64::from(self.cycles)
    }
}

/// What one op holds, and when. Uses of the same resource add up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ReservationTable {
    /// The uses, in any order.
    pub uses: Vec<Use>,
}

impl ReservationTable {
    /// The number of cycles from issue to the end of the last use.
    pub fn span(&self) -> u32 {
        self.uses.iter().map(Use::end).max().unwrap_or(0)
    }

    /// Units times cycles of `resource`, over the whole table.
    pub fn total(&self, resource: ResourceId) -> u64 {
        self.uses_of(resource).map(Use::total).sum()
    }

    /// The units of `resource` held `cycle` cycles after issue.
    pub fn units_at(&self, resource: ResourceId, cycle: u32) -> u64 {
        let held = self.uses_of(resource).filter(|u| (u.start..u.end()).contains(&cycle));
        held.map(|u| u64::from(u.units)).sum()
    }

    /// The first resource of which one op alone needs more units than exist, with that need.
    pub fn unmet_need(&self, resources: &IndexSlice<ResourceId, [Resource]>) -> Option<(ResourceId, u64)> {
        let mut needs = self.uses.iter().map(|u| (u.resource, self.units_at(u.resource, u.start)));
        needs.find(|&(resource, need)| need > u64::from(resources[resource].count))
    }

    /// A resource that one op overuses against its own later iterations at this II.
    pub fn self_collision(&self, resources: &IndexSlice<ResourceId, [Resource]>, ii: u32) -> Option<ResourceId> {
        // The load of a slot peaks where some use begins.
        let collides = |first: &&Use| {
            let held = |u: &Use| {
                let offset = (first.start % ii + ii - u.start % ii) % ii;
                u64::from(u.units) * u64::from(u.cycles / ii + u32::from(offset < u.cycles % ii))
            };
            self.uses_of(first.resource).map(held).sum::<u64>() > u64::from(resources[first.resource].count)
        };
        self.uses.iter().find(collides).map(|u| u.resource)
    }

    /// Every II at which the op collides with itself, ascending. All are below [`Self::span`].
    pub fn bad_iis(&self, resources: &IndexSlice<ResourceId, [Resource]>) -> Vec<u32> {
        (1..self.span()).filter(|&ii| self.self_collision(resources, ii).is_some()).collect()
    }

    fn uses_of(&self, resource: ResourceId) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(move |u| u.resource == resource)
    }
}

impl FromIterator<Use> for ReservationTable {
    fn from_iter<I: IntoIterator<Item = Use>>(uses: I) -> Self {
        Self { uses: uses.into_iter().collect() }
    }
}
