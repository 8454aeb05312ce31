//! Scalar replacement: the loads whose value is already in a register, and the stores that need not happen.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::paths::{PathBlockId, Paths, Successors};
use crate::ir::{Type, ValueId};
use crate::loops::Survey;
use crate::loops::memory::{Site, SiteId};
use crate::scev::{Interval, Poly};

/// What becomes of a load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// It is an op.
    Kept,
    /// It is not on the fast path.
    Unreached,
    /// A load of a cell that nothing in the loop writes: it is done once, before the loop.
    Hoisted,
    /// A load of what a site read or wrote this many iterations earlier.
    Forwarded(SiteId, u32),
    /// A store that is overwritten before anything can see it.
    Dead,
    /// A store that ends each way into a join, where one store does for them all.
    Sunk(PathBlockId),
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub treatment: Treatment,
    /// Whether it needs no predicate.
    pub is_certain: bool,
    /// How many checks come before it in an iteration.
    checks_before: u32,
}

#[derive(Debug)]
pub struct Reuse {
    pub uses: IndexVec<SiteId, Use>,
    pub site_of: FxHashMap<ValueId, SiteId>,
    /// The stores that are sunk into each join, in the order of its predecessors.
    pub sunk: FxHashMap<PathBlockId, Vec<SiteId>>,
}

/// Another site that may share a byte with one, when the one is this many iterations later.
struct Overlap {
    other: SiteId,
    distances: Interval,
    within_iteration: bool,
}

struct Finder<'a> {
    survey: &'a Survey<'a>,
    paths: &'a Paths,
    sites: &'a IndexVec<SiteId, Site>,
    /// Each site's address and type.
    cell_of: IndexVec<SiteId, (Poly, Type)>,
    /// The sites on the fast path that touch each cell, in program order.
    cells: FxHashMap<(Poly, Type), Vec<SiteId>>,
    overlaps: IndexVec<SiteId, Vec<Overlap>>,
    reuse: Reuse,
}

impl Reuse {
    pub fn new(survey: &Survey, paths: &Paths, max_distance: u32) -> Reuse {
        let mut finder = Finder::new(survey, paths);
        paths.reached().for_each(|(join, _)| _ = finder.sink_stores(join));
        if !paths.any_check {
            finder.widen_loads();
        }
        for (id, site) in finder.sites.iter_enumerated() {
            if !site.is_store && finder.reuse.uses[id].treatment == Treatment::Kept {
                finder.reuse.uses[id].treatment = finder.treatment_of_load(id, max_distance);
            }
        }
        for (id, site) in finder.sites.iter_enumerated() {
            if site.is_store && finder.reuse.uses[id].treatment == Treatment::Kept && finder.is_overwritten(id) {
                finder.reuse.uses[id].treatment = Treatment::Dead;
            }
        }
        finder.reuse
    }
}

impl<'a> Finder<'a> {
    fn new(survey: &'a Survey<'a>, paths: &'a Paths) -> Finder<'a> {
        let sites = &survey.dependences.sites;
        let site_of: FxHashMap<_, _> = sites.iter_enumerated().map(|(id, site)| (site.value, id)).collect();

        let cell_of: IndexVec<SiteId, _> = sites.iter().map(|site| (site.opened_address(), site.ty)).collect();
        let mut uses =
            index_vec![Use { treatment: Treatment::Unreached, is_certain: false, checks_before: 0 }; sites.len()];
        let (mut cells, mut checks_before) = (FxHashMap::<_, Vec<_>>::default(), 0);
        for (_, here) in paths.reached() {
            for &value in survey.prepared.function.non_phis(here.block) {
                checks_before += u32::from(paths.assumption_on(survey, value).is_some());
                if let Some(&id) = site_of.get(&value) {
                    uses[id] = Use { treatment: Treatment::Kept, is_certain: here.is_certain, checks_before };
                    cells.entry(cell_of[id].clone()).or_default().push(id);
                }
            }
            checks_before += u32::from(here.assumption.is_some());
        }
        let mut overlaps: IndexVec<SiteId, Vec<Overlap>> = sites.iter().map(|_| Vec::new()).collect();
        for pair in &survey.dependences.pairs {
            let (Some(distances), within_iteration) = (&pair.distances, pair.within_iteration) else { continue };
            overlaps[pair.second].push(Overlap { other: pair.first, distances: distances[0], within_iteration });
            overlaps[pair.first].push(Overlap { other: pair.second, distances: -distances[0], within_iteration });
        }
        Finder {
            survey,
            paths,
            sites,
            cell_of,
            cells,
            overlaps,
            reuse: Reuse { uses, site_of, sunk: FxHashMap::default() },
        }
    }

    fn same_cell(&self, id: SiteId) -> &[SiteId] {
        &self.cells[&self.cell_of[id]]
    }

    fn sink_stores(&mut self, join: PathBlockId) -> Option<()> {
        let (function, from) = (&self.survey.prepared.function, &self.paths[join].predecessors);
        let last_store = |&arm: &PathBlockId| {
            let here = Some(&self.paths[arm])
                .filter(|here| matches!(here.successors, Successors::To(_)) && here.assumption.is_none())?;
            let is_ordered = |&&it: &&ValueId| {
                self.reuse.site_of.contains_key(&it) || self.paths.assumption_on(self.survey, it).is_some()
            };
            let last = function[here.block].insts.iter().rfind(is_ordered)?;
            self.reuse.site_of.get(last).copied().filter(|&id| self.sites[id].is_store)
        };
        let stores: Vec<SiteId> = from.iter().filter(|_| from.len() > 1).map(last_store).collect::<Option<_>>()?;
        let &last = stores.last()?;
        let is_alike = |&id: &SiteId| {
            self.cell_of[id] == self.cell_of[last]
                && function[self.sites[id].value].op == function[self.sites[last].value].op
        };
        stores.iter().all(is_alike).then_some(())?;
        stores.iter().for_each(|&id| self.reuse.uses[id].treatment = Treatment::Sunk(join));
        self.reuse.sunk.insert(join, stores);
        Some(())
    }

    /// A load needs no predicate if every way through the iteration touches its cell.
    fn widen_loads(&mut self) {
        for cell in self.cells.values().filter(|cell| cell.len() > 1 && self.sites[cell[0]].exact().is_some()) {
            let is_conditional_load = |&id: &SiteId| !self.sites[id].is_store && !self.reuse.uses[id].is_certain;
            let loads: Vec<SiteId> = cell.iter().copied().filter(is_conditional_load).collect();
            if !loads.is_empty() && self.paths.is_cut_by(cell.iter().map(|&id| self.paths.id_of(self.sites[id].block)))
            {
                loads.into_iter().for_each(|id| self.reuse.uses[id].is_certain = true);
            }
        }
    }

    fn treatment_of_load(&self, load: SiteId, max_distance: u32) -> Treatment {
        let (site, uses) = (&self.sites[load], &self.reuse.uses);
        // A load without a predicate may feed others from outside its own block.
        let dominates = |id: SiteId| {
            !uses[load].is_certain && self.survey.prepared.flow.dom.dominates(self.sites[id].block, site.block)
        };
        let has_value = |id: SiteId| !matches!(uses[id].treatment, Treatment::Sunk(_));
        let earlier = self
            .same_cell(load)
            .iter()
            .rfind(|&&id| id < load && has_value(id) && (uses[id].is_certain || dominates(id)));
        if let Some(&source) = earlier.filter(|&&source| !self.is_clobbered(load, source, 0)) {
            return Treatment::Forwarded(source, 0);
        }
        let Some(linear) = site.exact().filter(|_| self.can_preload(load, 1)) else { return Treatment::Kept };
        if linear.steps[0].is_zero() && self.overlaps[load].is_empty() {
            return Treatment::Hoisted;
        }
        let mut cell = self.cell_of[load].clone();
        for distance in (1..=max_distance).take_while(|&distance| self.can_preload(load, distance)) {
            cell.0 = &cell.0 + &linear.steps[0];
            let source =
                self.cells.get(&cell).and_then(|ids| ids.iter().rfind(|&&id| has_value(id) && uses[id].is_certain));
            if let Some(&source) = source {
                return if self.is_clobbered(load, source, distance) {
                    Treatment::Kept
                } else {
                    Treatment::Forwarded(source, distance)
                };
            }
        }
        Treatment::Kept
    }

    /// Whether the first `count` iterations are sure to do a load, if the pass count allows that many.
    fn can_preload(&self, load: SiteId, count: u32) -> bool {
        let own = self.reuse.uses[load];
        let always = self.survey.prepared.always_runs(self.survey.id, self.sites[load].block);
        let is_reached = !self.survey.exits.any_checked || count == 1 && own.checks_before == 0;
        own.is_certain && (!self.paths.any_check || always && is_reached)
    }

    /// Whether a store may change what `load` reads after `source` ran, `distance` iterations earlier.
    fn is_clobbered(&self, load: SiteId, source: SiteId, distance: u32) -> bool {
        self.overlaps[load].iter().any(|&Overlap { other, distances, within_iteration }| {
            // A sunk store runs at its join, which a load in another arm comes before.
            let is_before = |site: SiteId| match self.reuse.uses[other].treatment {
                Treatment::Sunk(join) => join <= self.paths.id_of(self.sites[site].block),
                _ => other <= site,
            };
            let nearest = i128::from(!(is_before(load) && within_iteration));
            let furthest = i128::from(distance) - i128::from(is_before(source));
            self.reuse.uses[other].treatment != Treatment::Unreached
                && distances.lo.max(nearest) <= distances.hi.min(furthest)
        })
    }

    fn is_overwritten(&self, store: SiteId) -> bool {
        let uses = &self.reuse.uses;
        let is_cover = |&&id: &&SiteId| {
            id > store && self.sites[id].is_store && uses[id].treatment == Treatment::Kept && uses[id].is_certain
        };
        let Some(&cover) = self.same_cell(store).iter().find(is_cover) else { return false };
        let sees = |overlap: &Overlap| {
            let id = overlap.other;
            overlap.within_iteration
                && store < id
                && id < cover
                && !self.sites[id].is_store
                && uses[id].treatment == Treatment::Kept
        };
        uses[store].checks_before == uses[cover].checks_before && !self.overlaps[store].iter().any(sees)
    }
}
