//! The dependences between all the accesses of a nest.

use std::rc::Rc;

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::pairing::Bundles;
use super::tester::Tester;
use super::{Distances, Site, SiteId, site};
use crate::loops::{Prepared, Skip};
use crate::scev::{Poly, Predicate, Scev};

/// The most pairs of accesses that may depend on one another.
const MAX_PAIRS: usize = 500_000;
/// With more pairs of addresses than this that differ by other than a constant, none is compared or guarded.
const MAX_COMPARISONS: usize = 65_536;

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
/// They may make several pairs, at different distances.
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
    /// In order of their sites. Where a guard keeps two arrays apart, one pair may stand for all accesses a constant
    /// away.
    pub pairs: Vec<Pair>,
}

impl Dependences {
    /// Analyses the nest of `scev`. Where known, `lasts` bounds each loop's iterations by an invariant of the nest.
    pub fn new(
        prepared: &Prepared,
        scev: &mut Scev,
        lasts: &[Option<Poly>],
        guarding: Guarding,
    ) -> Result<Dependences, Skip> {
        let sites = site::collect(scev, &prepared.flow, lasts, guarding);
        let ivdep = scev.depth() == 1 && prepared.hints(scev.loop_at(1)).ivdep;
        let bundles = Bundles::new(prepared, &sites);
        let mut tester = Tester::new(scev, &sites, lasts, guarding, ivdep, prepared.module.layout.pointer_bits);
        tester.compares_groups = bundles.pairs().nth(MAX_COMPARISONS).is_none();
        let mut pairs = Vec::new();
        for both in bundles.pairs() {
            for [first, second] in bundles.sites_of(both) {
                if tester.test(first, second, &mut pairs).is_break() {
                    break;
                }
                if pairs.len() > MAX_PAIRS {
                    return Err(Skip::TooManyDependences(MAX_PAIRS));
                }
            }
        }
        pairs.sort_by_cached_key(|pair| (pair.first, pair.second));
        Ok(Dependences { sites, pairs })
    }

    /// Whether the addresses or the pairs assume anything.
    pub fn is_guarded(&self) -> bool {
        self.pairs.iter().any(|pair| !pair.guard.is_empty())
            || self.sites.iter().any(|site| !site.predicates.is_empty())
    }

    /// Everything that the addresses and the pairs assume.
    pub fn predicates(&self) -> Vec<Predicate> {
        let mut seen = FxHashSet::default();
        let guards = self.pairs.iter().map(|pair| &pair.guard).filter(|guard| seen.insert(guard.as_ptr()));
        let of_sites = self.sites.iter().flat_map(|site| &site.predicates);
        guards.flat_map(|guard| guard.iter()).chain(of_sites).cloned().collect()
    }
}
