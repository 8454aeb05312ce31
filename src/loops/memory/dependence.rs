//! The dependences between all the accesses of a nest.

use std::rc::Rc;

use index_vec::IndexVec;

use super::tester::Tester;
use super::{Distances, Site, SiteId, site};
use crate::loops::{Prepared, Skip};
use crate::scev::{Poly, Predicate, Scev};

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
    /// In order of their sites.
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
        let blocks = prepared.flow.loops.blocks(scev.loop_at(1));
        let sites = site::collect(scev, blocks, lasts, guarding);
        let ivdep = scev.depth() == 1 && prepared.hints(scev.loop_at(1)).ivdep;
        let mut tester = Tester::new(scev, &sites, lasts, guarding, ivdep, prepared.module.layout.pointer_bits);
        let stores: Vec<SiteId> = sites.indices().filter(|&id| sites[id].is_store).collect();
        let (all, mut pairs): (Vec<SiteId>, _) = (sites.indices().collect(), Vec::new());
        for (first, a) in sites.iter_enumerated() {
            let partners = if a.is_store { &all } else { &stores };
            for &second in &partners[partners.partition_point(|&id| id < first)..] {
                if prepared.origins.may_alias(prepared.module, &prepared.function, a.value, sites[second].value) {
                    tester.test(first, second, &mut pairs);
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
