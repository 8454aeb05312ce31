//! The dependences between all the accesses of a nest.

use std::cell::OnceCell;
use std::rc::Rc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::footprint::Footprint;
use super::vector::{Offset, distances, multiples_within};
use super::{Distances, Site, SiteId, site};
use crate::loops::{Prepared, Skip};
use crate::scev::{Factor, Interval, Level, Poly, Predicate, Samples, Scev, gcd};

/// The most pairs of accesses that may depend on one another.
const MAX_PAIRS: usize = 500_000;

/// Whether what cannot be proved may be left to a test before the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarding {
    /// No: it is assumed at its worst.
    Never,
    /// Yes, wherever there is such a test.
    Freely,
}

impl Guarding {
    pub(crate) fn allows(self, predicates: &[Predicate]) -> bool {
        self == Guarding::Freely || predicates.is_empty()
    }
}

/// Two accesses, one of which writes, that are not proved to be apart.
#[derive(Clone, Debug)]
pub struct Pair {
    /// The first in program order.
    pub first: SiteId,
    /// The second; a store is also paired with itself.
    pub second: SiteId,
    /// The iterations of `second` less those of `first` at which they may share a byte; `None` if they never do.
    pub distances: Option<Distances>,
    /// Whether they may share a byte when every loop is in the same iteration for both.
    pub within_iteration: bool,
    /// What must be tested for that to be all.
    pub guard: Rc<[Predicate]>,
}

/// The accesses of a nest and how they depend on one another.
#[derive(Clone, Debug)]
pub struct Dependences {
    /// The loads and stores.
    pub sites: IndexVec<SiteId, Site>,
    /// In order of their sites.
    pub pairs: Vec<Pair>,
}

impl Dependences {
    /// Analyses the nest of `scev`. Where known, `lasts` bounds the iterations of each loop by an invariant of the nest.
    pub fn new(
        prepared: &Prepared,
        scev: &mut Scev,
        lasts: &[Option<Poly>],
        guarding: Guarding,
    ) -> Result<Dependences, Skip> {
        let blocks = prepared.flow.loops.blocks(scev.loop_at(1));
        let sites = site::collect(scev, blocks, lasts, guarding);
        let ivdep = scev.depth() == 1 && prepared.hints(scev.loop_at(1)).ivdep;
        let mut tester = Tester::new(scev, &sites, lasts, if ivdep { Guarding::Never } else { guarding });
        (tester.bits, tester.ivdep) = (prepared.module.layout.pointer_bits, ivdep);
        let stores: Vec<SiteId> = sites.indices().filter(|&id| sites[id].is_store).collect();
        let (all, mut pairs): (Vec<SiteId>, _) = (sites.indices().collect(), Vec::new());
        for (first, a) in sites.iter_enumerated() {
            let partners = if a.is_store { &all } else { &stores };
            for &second in &partners[partners.partition_point(|&id| id < first)..] {
                if prepared.origins.may_alias(prepared.module, &prepared.function, a.value, sites[second].value) {
                    pairs.extend(tester.pair(first, second));
                }
            }
            if pairs.len() > MAX_PAIRS {
                return Err(Skip::TooManyDependences(MAX_PAIRS));
            }
        }
        Ok(Dependences { sites, pairs })
    }

    /// Everything that the addresses and the pairs assume.
    pub fn predicates(&self) -> Vec<Predicate> {
        let mut guards: Vec<&Rc<[Predicate]>> =
            self.pairs.iter().map(|pair| &pair.guard).filter(|it| !it.is_empty()).collect();
        guards.sort_unstable_by_key(|guard| guard.as_ptr());
        guards.dedup_by_key(|guard| guard.as_ptr());
        let of_sites = self.sites.iter().flat_map(|site| &site.predicates);
        guards.into_iter().flat_map(|guard| guard.iter()).chain(of_sites).cloned().collect()
    }
}

/// Distances, or none, and their guard.
type Verdict = (Option<Distances>, Rc<[Predicate]>);

/// Sites whose addresses differ only by constants.
struct Group {
    sites: Vec<SiteId>,
    /// The pointer that they are offsets from.
    base: Option<Factor>,
}

/// Tests pairs, sharing the work and the guards between those of the same groups.
struct Tester<'a, 's> {
    scev: &'a mut Scev<'s>,
    sites: &'a IndexVec<SiteId, Site>,
    lasts: &'a [Option<Poly>],
    guarding: Guarding,
    bits: u32,
    ivdep: bool,
    groups: Vec<Group>,
    group_of: IndexVec<SiteId, usize>,
    by_offset: FxHashMap<([usize; 2], [i128; 3], Offset), Option<Verdict>>,
    by_group: FxHashMap<[usize; 2], (i128, Option<Verdict>)>,
    by_base: FxHashMap<[Factor; 2], Option<Rc<[Predicate]>>>,
    proved: Rc<[Predicate]>,
    samples: OnceCell<Samples>,
}

impl<'a, 's> Tester<'a, 's> {
    fn new(
        scev: &'a mut Scev<'s>,
        sites: &'a IndexVec<SiteId, Site>,
        lasts: &'a [Option<Poly>],
        guarding: Guarding,
    ) -> Self {
        let (mut groups, mut ids) = (Vec::<Group>::new(), FxHashMap::default());
        let group_of = sites.iter_enumerated().map(|(id, site)| {
            let group = *ids.entry(site.address.terms()).or_insert(groups.len());
            if group == groups.len() {
                groups.push(Group { sites: Vec::new(), base: scev.base_pointer(&site.address).map(|(base, _)| base) });
            }
            groups[group].sites.push(id);
            group
        });
        let group_of = group_of.collect();
        let (by_offset, by_group, by_base) = Default::default();
        let proved = Rc::from([]);
        Tester {
            scev,
            sites,
            lasts,
            guarding,
            bits: 64,
            ivdep: false,
            groups,
            group_of,
            by_offset,
            by_group,
            by_base,
            proved,
            samples: OnceCell::new(),
        }
    }

    fn pair(&mut self, first: SiteId, second: SiteId) -> Option<Pair> {
        let (a, b) = (&self.sites[first], &self.sites[second]);
        let groups = [self.group_of[first], self.group_of[second]];
        let offset = b.address.constant() - a.address.constant();
        let touching = Interval::new(1 - b.bytes() - offset, a.bytes() - 1 - offset);
        let (distances, guard) = match self.by_strides(groups, a, b, Offset::Constant) {
            Some(verdict) => verdict,
            None => {
                let (modulus, verdict) = self.by_groups(groups);
                multiples_within(modulus, touching)?;
                let unknown = if self.ivdep { Interval::point(0) } else { Interval::ALL };
                verdict
                    .or_else(|| self.by_strides(groups, a, b, Offset::Interleaved))
                    .unwrap_or_else(|| (Some(smallvec![unknown; self.lasts.len()]), self.proved.clone()))
            }
        };
        let distances = distances.and_then(|distances| self.within_trip_counts(distances));
        let is_offset_clear = groups[0] == groups[1] && !touching.contains(Interval::point(0));
        let within_iteration = first != second
            && !is_offset_clear
            && distances.iter().flatten().all(|range| range.contains(Interval::point(0)));
        let distances = distances.filter(|it| within_iteration || it.iter().any(|&range| range != Interval::point(0)));
        (distances.is_some() || !guard.is_empty()).then_some(Pair { first, second, distances, within_iteration, guard })
    }

    fn within_trip_counts(&self, mut distances: Distances) -> Option<Distances> {
        for (range, level) in distances.iter_mut().zip(1 as Level..) {
            let Some(most) = self.scev.max_trip_count(level).map(|trips| i128::from(trips) - 1) else { continue };
            if range.lo > most || range.hi < -most {
                return None;
            }
        }
        Some(distances)
    }

    /// Whether a guard is allowed, and has a fair chance of holding.
    fn accepts(&self, guard: &[Predicate]) -> bool {
        guard.is_empty()
            || self.guarding == Guarding::Freely
                && self.scev.is_plausible(guard, self.samples.get_or_init(|| self.scev.samples(self.lasts)))
    }

    fn by_strides(&mut self, groups: [usize; 2], a: &Site, b: &Site, kind: Offset) -> Option<Verdict> {
        if self.groups[groups[0]].base != self.groups[groups[1]].base {
            return None;
        }
        let offset = b.linear.as_ref()?.start.constant() - a.linear.as_ref()?.start.constant();
        let key = (groups, [offset, a.bytes(), b.bytes()], kind);
        if !self.by_offset.contains_key(&key) {
            let found =
                distances(self.scev, a, b, self.lasts, self.bits, kind).filter(|it| self.accepts(&it.predicates));
            self.by_offset.insert(key, found.map(|it| (it.value, it.predicates.into())));
        }
        self.by_offset[&key].clone()
    }

    /// A number that divides every difference of the groups' addresses, constants aside, and what their footprints show.
    fn by_groups(&mut self, groups: [usize; 2]) -> (i128, Option<Verdict>) {
        if let Some(known) = self.by_group.get(&groups) {
            return known.clone();
        }
        let [a, b] = groups.map(|group| &self.sites[self.groups[group].sites[0]].address);
        let [a_moves, b_moves] = [a, b].map(|address| address.filter_terms(|term| self.scev.level_of(term) > 0));
        let fixed = &(a - &a_moves) - &(b - &b_moves);
        // Only a power of two survives the wrapping of addresses.
        let content = gcd(fixed.content(), gcd(a_moves.content(), b_moves.content()));
        let modulus = 1 << content.trailing_zeros().min(self.bits);
        let verdict = self.by_footprints(groups);
        self.by_group.insert(groups, (modulus, verdict.clone()));
        (modulus, verdict)
    }

    fn by_footprints(&mut self, groups: [usize; 2]) -> Option<Verdict> {
        if groups[0] == groups[1] {
            return None;
        }
        if let [Some(a), Some(b)] = groups.map(|group| self.groups[group].base)
            && a != b
        {
            if self.guarding == Guarding::Never {
                return None;
            }
            if let Some(verdict) = self.in_place(groups) {
                return Some(verdict);
            }
            if let Some(guard) = self.bases_apart([a.min(b), a.max(b)]) {
                return Some((None, guard));
            }
        }
        let [a, b] =
            [groups[0].min(groups[1]), groups[0].max(groups[1])].map(|group| self.footprint(group, self.lasts));
        a?.apart(&b?, self.bits, self.scev).filter(|guard| self.accepts(guard)).map(|guard| (None, guard.into()))
    }

    fn footprint(&mut self, group: usize, lasts: &[Option<Poly>]) -> Option<Footprint> {
        Footprint::of(self.scev, self.groups[group].sites.iter().map(|&id| &self.sites[id]), lasts)
    }

    /// One test for all that is accessed through two pointers.
    fn bases_apart(&mut self, bases: [Factor; 2]) -> Option<Rc<[Predicate]>> {
        if let Some(known) = self.by_base.get(&bases) {
            return known.clone();
        }
        let [a, b] = bases.map(|base| {
            let groups: Vec<usize> =
                (0..self.groups.len()).filter(|&group| self.groups[group].base == Some(base)).collect();
            let first = self.footprint(groups[0], self.lasts)?;
            groups[1..]
                .iter()
                .try_fold(first, |hull, &group| hull.hull(&self.footprint(group, self.lasts)?, &base.into(), self.scev))
        });
        let guard = a.zip(b).and_then(|(a, b)| a.apart(&b, self.bits, self.scev)).map(Rc::from);
        self.by_base.insert(bases, guard.clone());
        guard
    }

    /// Where a loop reads one array and then writes another at the same pace, a test that lets them be the same.
    fn in_place(&mut self, groups: [usize; 2]) -> Option<Verdict> {
        let [read, written] = groups.map(|group| &self.groups[group]);
        let is_alone = |own: &Group| self.groups.iter().filter(|group| group.base == own.base).count() == 1;
        let reads_first =
            read.sites.last() < written.sites.first() && read.sites.iter().all(|&id| !self.sites[id].is_store);
        let [from, to] = [read, written].map(|group| self.sites[group.sites[0]].exact());
        let ([step], [Some(last)]) = (&from?.steps[..], self.lasts) else { return None };
        if !reads_first || from?.steps != to?.steps || !is_alone(read) || !is_alone(written) {
            return None;
        }
        let step = step.as_constant().filter(|&step| step != 0)?;
        let [read, written] = groups.map(|group| self.footprint(group, &[Some(0.into())]));
        let guard = read?.never_behind(&written?, step, last, self.bits, self.scev)?;
        Some((Some(smallvec![Interval::new(0, Interval::ALL.hi)]), guard.into()))
    }
}
