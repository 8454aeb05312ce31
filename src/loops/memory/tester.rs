//! The tests on one pair of accesses, from the cheapest and most exact to the worst case.

use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::rc::Rc;

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::footprint::Footprint;
use super::vector::{Offset, distances, multiples_within};
use super::{Distances, Guarding, Pair, Site, SiteId};
use crate::scev::{Extreme, Factor, Interval, Level, Poly, Predicate, Samples, Scev, Sign, gcd};

/// Accesses into one array may meet if they are more than this many iterations apart: that seldom binds a schedule.
const FAR: i128 = 15;
/// The guard that allows a call in place orders every read before every write, so it is only for this many pairs.
const MAX_IN_PLACE_PAIRS: usize = 4_096;

/// Where two accesses may meet.
#[derive(Clone)]
struct Meetings {
    /// Each set of distances.
    distances: Rc<[Distances]>,
    /// What must be tested for that to be all.
    guard: Rc<[Predicate]>,
}

fn apart(guard: Rc<[Predicate]>) -> Meetings {
    Meetings { distances: Rc::default(), guard }
}

define_index_type! {
struct GroupId = u32;
}

/// Sites whose addresses differ only by constants.
struct Group {
    sites: Vec<SiteId>,
    /// The pointer that they are offsets from.
    base: Option<Factor>,
}

/// Tests pairs, sharing the work and the guards between those of the same groups.
pub(super) struct Tester<'a, 's> {
    scev: &'a mut Scev<'s>,
    sites: &'a IndexVec<SiteId, Site>,
    lasts: &'a [Option<Poly>],
    guarding: Guarding,
    bits: u32,
    /// Whether addresses that differ by more than a constant are compared, or else taken at their worst.
    pub compares_groups: bool,
    groups: IndexVec<GroupId, Group>,
    group_of: IndexVec<SiteId, GroupId>,
    groups_by_base: FxHashMap<Option<Factor>, Vec<GroupId>>,
    /// The bytes that are accessed through each pointer.
    hulls: FxHashMap<Factor, Option<Rc<Footprint>>>,
    by_offset: FxHashMap<([GroupId; 2], [i128; 3], Offset), Option<Meetings>>,
    by_group: FxHashMap<[GroupId; 2], (i128, Option<Meetings>)>,
    by_base: FxHashMap<[Factor; 2], Option<Rc<[Predicate]>>>,
    /// What is assumed where nothing can be proved, and the worst case. They differ only under `ivdep`.
    unknown: Meetings,
    worst: Meetings,
    samples: OnceCell<Samples>,
}

impl<'a, 's> Tester<'a, 's> {
    /// With `ivdep`, what is not proved is taken to happen only within an iteration. Addresses have `bits` bits.
    pub fn new(
        scev: &'a mut Scev<'s>,
        sites: &'a IndexVec<SiteId, Site>,
        lasts: &'a [Option<Poly>],
        guarding: Guarding,
        ivdep: bool,
        bits: u32,
    ) -> Self {
        let (mut groups, mut ids) = (IndexVec::<GroupId, Group>::new(), FxHashMap::default());
        let group_of = sites.iter_enumerated().map(|(id, site)| {
            let group = *ids.entry(site.address.terms()).or_insert(groups.next_idx());
            if group == groups.next_idx() {
                groups.push(Group { sites: Vec::new(), base: scev.base_pointer(&site.address).map(|(base, _)| base) });
            }
            groups[group].sites.push(id);
            group
        });
        let group_of = group_of.collect();
        let mut groups_by_base: FxHashMap<_, Vec<GroupId>> = FxHashMap::default();
        groups.iter_enumerated().for_each(|(id, group)| groups_by_base.entry(group.base).or_default().push(id));
        let (guarding, unknown) = if ivdep { (Guarding::Never, Interval::point(0)) } else { (guarding, Interval::ALL) };
        let [unknown, worst] = [unknown, Interval::ALL]
            .map(|range| Meetings { distances: Rc::from([smallvec![range; lasts.len()]]), guard: Rc::default() });
        Tester {
            scev,
            sites,
            lasts,
            guarding,
            bits,
            groups,
            group_of,
            compares_groups: true,
            groups_by_base,
            hulls: FxHashMap::default(),
            by_offset: FxHashMap::default(),
            by_group: FxHashMap::default(),
            by_base: FxHashMap::default(),
            unknown,
            worst,
            samples: OnceCell::new(),
        }
    }

    /// Adds the pairs that two sites make. Breaks if no other sites of their groups need testing.
    pub fn test(&mut self, first: SiteId, second: SiteId, pairs: &mut Vec<Pair>) -> ControlFlow<()> {
        let (a, b) = (&self.sites[first], &self.sites[second]);
        let groups = [self.group_of[first], self.group_of[second]];
        let offset = b.address.constant() - a.address.constant();
        let touching = Interval::new(1 - b.bytes() - offset, a.bytes() - 1 - offset);
        let Some(Meetings { distances: meetings, guard }) = self.meetings(groups, a, b, touching) else {
            return ControlFlow::Continue(());
        };
        let (zero, before) = (Interval::point(0), pairs.len());
        let is_clear = first == second || groups[0] == groups[1] && !touching.contains(zero);
        for distances in meetings.iter().filter(|distances| self.is_within_trip_counts(distances)) {
            let within_iteration = !is_clear && distances.iter().all(|range| range.contains(zero));
            if within_iteration || distances.iter().any(|&range| range != zero) {
                pairs.push(Pair {
                    first,
                    second,
                    distances: Some(distances.clone()),
                    within_iteration,
                    guard: guard.clone(),
                });
            }
        }
        if pairs.len() == before && !guard.is_empty() {
            pairs.push(Pair { first, second, distances: None, within_iteration: false, guard });
        }
        let are_arrays_apart = meetings.is_empty() && self.groups[groups[0]].base != self.groups[groups[1]].base;
        if are_arrays_apart { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// `None` if their alignment keeps them apart. They touch when the variable parts of their addresses differ by
    /// `touching`.
    fn meetings(&mut self, groups: [GroupId; 2], a: &Site, b: &Site, touching: Interval) -> Option<Meetings> {
        if groups[0] != groups[1] && !self.compares_groups {
            // Within one array, comparing might have proved a dependence, which `ivdep` does not remove.
            let [one, other] = groups.map(|group| self.groups[group].base);
            let are_apart = one.is_some() && other.is_some() && one != other;
            return Some(if are_apart { &self.unknown } else { &self.worst }.clone());
        }
        if let Some(meetings) = self.by_strides(groups, a, b, Offset::Constant) {
            return Some(meetings);
        }
        let (modulus, meetings) = self.by_groups(groups);
        multiples_within(modulus, touching)?;
        Some(
            meetings
                .or_else(|| self.by_strides(groups, a, b, Offset::Interleaved))
                .unwrap_or_else(|| self.unknown.clone()),
        )
    }

    fn is_within_trip_counts(&self, distances: &Distances) -> bool {
        distances.iter().zip(1 as Level..).all(|(range, level)| {
            self.scev.max_trip_count(level).is_none_or(|trips| range.lo < trips.into() && -range.hi < trips.into())
        })
    }

    /// Whether a guard is allowed, and has a fair chance of holding.
    fn accepts(&self, guard: &[Predicate]) -> bool {
        guard.is_empty()
            || self.guarding == Guarding::Freely
                && self.scev.is_plausible(guard, self.samples.get_or_init(|| self.scev.samples(self.lasts)))
    }

    fn by_strides(&mut self, groups: [GroupId; 2], a: &Site, b: &Site, kind: Offset) -> Option<Meetings> {
        if self.groups[groups[0]].base != self.groups[groups[1]].base {
            return None;
        }
        let offset = b.linear.as_ref()?.start.constant() - a.linear.as_ref()?.start.constant();
        let key = (groups, [offset, a.bytes(), b.bytes()], kind);
        if !self.by_offset.contains_key(&key) {
            let found =
                distances(self.scev, a, b, self.lasts, self.bits, kind).filter(|it| self.accepts(&it.predicates));
            self.by_offset.insert(
                key,
                found.map(|it| Meetings { distances: it.value.into_iter().collect(), guard: it.predicates.into() }),
            );
        }
        self.by_offset[&key].clone()
    }

    /// A number that divides every difference of the groups' addresses, constants aside; and their meetings.
    fn by_groups(&mut self, groups: [GroupId; 2]) -> (i128, Option<Meetings>) {
        if let Some(known) = self.by_group.get(&groups) {
            return known.clone();
        }
        let [a, b] = groups.map(|group| &self.sites[self.groups[group].sites[0]].address);
        let [a_moves, b_moves] = [a, b].map(|address| address.filter_terms(|term| self.scev.level_of(term) > 0));
        let fixed = &(a - &a_moves) - &(b - &b_moves);
        // Only a power of two survives the wrapping of addresses.
        let content = gcd(fixed.content(), gcd(a_moves.content(), b_moves.content()));
        let modulus = 1 << content.trailing_zeros().min(self.bits);
        let meetings = self.by_footprints(groups);
        self.by_group.insert(groups, (modulus, meetings.clone()));
        (modulus, meetings)
    }

    fn by_footprints(&mut self, groups: [GroupId; 2]) -> Option<Meetings> {
        if groups[0] == groups[1] {
            return None;
        }
        if let [Some(a), Some(b)] = groups.map(|group| self.groups[group].base)
            && a != b
        {
            if self.guarding == Guarding::Never {
                return None;
            }
            if let Some(meetings) = self.in_place(groups) {
                return Some(meetings);
            }
            if let Some(guard) = self.bases_apart([a.min(b), a.max(b)]) {
                return Some(apart(guard));
            }
        }
        let [a, b] =
            [groups[0].min(groups[1]), groups[0].max(groups[1])].map(|group| self.footprint(group, self.lasts));
        let guard = a.zip(b).and_then(|(a, b)| a.apart(&b, self.bits, self.scev));
        let is_one_array = self.groups[groups[0]].base == self.groups[groups[1]].base;
        let far =
            (is_one_array && !guard.as_ref().is_some_and(Vec::is_empty)).then(|| self.far_apart(groups)).flatten();
        far.or_else(|| guard.filter(|guard| self.accepts(guard)).map(|guard| apart(guard.into())))
    }

    fn footprint(&mut self, group: GroupId, lasts: &[Option<Poly>]) -> Option<Footprint> {
        Footprint::of(self.scev, self.groups[group].sites.iter().map(|&id| &self.sites[id]), lasts)
    }

    /// One test for all that is accessed through two pointers.
    fn bases_apart(&mut self, bases: [Factor; 2]) -> Option<Rc<[Predicate]>> {
        if let Some(known) = self.by_base.get(&bases) {
            return known.clone();
        }
        let [a, b] = bases.map(|base| self.hull(base));
        let guard = a.zip(b).and_then(|(a, b)| a.apart(&b, self.bits, self.scev)).map(Rc::from);
        self.by_base.insert(bases, guard.clone());
        guard
    }

    fn hull(&mut self, base: Factor) -> Option<Rc<Footprint>> {
        if !self.hulls.contains_key(&base) {
            let groups = self.groups_by_base[&Some(base)].clone();
            // An address that may be poison need not lie where its ranges say, and so may not stand for others.
            let is_certain = |&group: &GroupId| self.groups[group].sites.iter().any(|&id| self.sites[id].is_certain);
            let may_merge = groups.len() == 1 || groups.iter().all(is_certain);
            let hull = self.footprint(groups[0], self.lasts).filter(|_| may_merge).and_then(|first| {
                groups[1..].iter().try_fold(first, |hull, &group| {
                    hull.hull(&self.footprint(group, self.lasts)?, &base.into(), self.scev)
                })
            });
            self.hulls.insert(base, hull.map(Rc::new));
        }
        self.hulls[&base].clone()
    }

    /// Whether the first group only reads, and does so before the second in each iteration.
    fn reads_first(&self, groups: [GroupId; 2]) -> bool {
        let [read, other] = groups.map(|group| &self.groups[group].sites);
        read.last() < other.first() && read.iter().all(|&id| !self.sites[id].is_store)
    }

    /// For groups that move by one constant step, what it takes for them not to meet at a range of distances.
    fn apart_at(&mut self, groups: [GroupId; 2], distances: [&Poly; 2]) -> Option<Vec<Predicate>> {
        let [from, to] = groups.map(|group| self.sites[self.groups[group].sites[0]].exact());
        let ([step], [same]) = (&from?.steps[..], &to?.steps[..]) else { return None };
        let step = step.as_constant().filter(|&by| by != 0 && step == same)?;
        let [from, to] = groups.map(|group| self.footprint(group, &[Some(0.into())]));
        from?.apart_at(&to?, step, distances, self.bits, self.scev)
    }

    /// Where a loop reads one array and then writes another at the same pace, a test that lets them be the same.
    fn in_place(&mut self, groups: [GroupId; 2]) -> Option<Meetings> {
        let is_alone = |own: GroupId| self.groups_by_base[&self.groups[own].base].len() == 1;
        let are_few = self.groups[groups[0]].sites.len() * self.groups[groups[1]].sites.len() <= MAX_IN_PLACE_PAIRS;
        let last = self.lasts[0]
            .as_ref()
            .filter(|_| are_few && self.reads_first(groups) && groups.into_iter().all(is_alone))?;
        let guard = self.apart_at(groups, [&-last, &(-1).into()])?;
        Some(Meetings { distances: Rc::from([smallvec![Interval::new(0, Interval::ALL.hi)]]), guard: guard.into() })
    }

    /// Where a loop reads and writes one array at an unknown lag, as a delay line does, a test that the lag is long.
    fn far_apart(&mut self, groups: [GroupId; 2]) -> Option<Meetings> {
        let reach = match &self.lasts[0] {
            Some(last) => self.scev.extreme(Extreme::Min, Sign::Unsigned, last, &FAR.into()),
            None => FAR.into(),
        };
        // Reading ahead of what is written is harmless at any distance.
        let (latest, resumes) = if self.reads_first(groups) { ((-1).into(), 0) } else { (reach.clone(), FAR + 1) };
        let guard = self.apart_at(groups, [&-&reach, &latest]).filter(|guard| self.accepts(guard))?;
        let meetings = [Interval::new(Interval::ALL.lo, -FAR - 1), Interval::new(resumes, Interval::ALL.hi)];
        Some(Meetings { distances: meetings.into_iter().map(|range| smallvec![range]).collect(), guard: guard.into() })
    }
}
