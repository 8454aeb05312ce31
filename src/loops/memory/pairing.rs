//! Finds the accesses that are worth testing against each other, without going through all pairs.

use index_vec::IndexVec;
use indexmap::IndexMap;

use super::{Site, SiteId};
use crate::loops::Prepared;
use crate::scev::gcd;

/// Stands for the stride of an address that does not move.
const ENDLESS_PERIOD: i128 = 1 << 100;

/// Accesses to one object through one type, whose addresses differ only by constants.
pub(super) struct Bundle {
    /// In program order.
    all: Vec<SiteId>,
    stores: Vec<SiteId>,
}

/// The bundles of a nest, by object and type.
pub(super) struct Bundles<'a> {
    prepared: &'a Prepared<'a>,
    sites: &'a IndexVec<SiteId, Site>,
    /// In each class, the bundles that write come first.
    classes: Vec<Vec<Bundle>>,
}

impl<'a> Bundles<'a> {
    pub fn new(prepared: &'a Prepared<'a>, sites: &'a IndexVec<SiteId, Site>) -> Self {
        let mut classes: IndexMap<_, IndexMap<_, Vec<SiteId>>> = IndexMap::new();
        for (id, site) in sites.iter_enumerated() {
            let class = classes.entry(prepared.origins.alias_class(&prepared.function, site.value)).or_default();
            class.entry(site.address.terms()).or_default().push(id);
        }
        let bundle =
            |all: Vec<SiteId>| Bundle { stores: all.iter().copied().filter(|&id| sites[id].is_store).collect(), all };
        let mut classes: Vec<Vec<Bundle>> =
            classes.into_values().map(|class| class.into_values().map(bundle).collect()).collect();
        classes.iter_mut().for_each(|class| class.sort_by_key(|bundle| bundle.stores.is_empty()));
        Self { prepared, sites, classes }
    }

    /// Each two bundles that may alias, of which the first writes. A bundle is also paired with itself.
    pub fn pairs(&self) -> impl Iterator<Item = [&Bundle; 2]> {
        let Prepared { module, function, origins, .. } = self.prepared;
        let access = |class: &[Bundle]| self.sites[class[0].all[0]].value;
        self.classes.iter().filter(|class| !class[0].stores.is_empty()).flat_map(move |class| {
            let aliases = move |other: &&Vec<Bundle>| origins.may_alias(module, function, access(class), access(other));
            self.classes.iter().filter(aliases).flat_map(move |other| {
                let writers = class.iter().take_while(|bundle| !bundle.stores.is_empty());
                let pairs = writers.flat_map(move |a| other.iter().map(move |b| [a, b]));
                pairs.filter(|[a, b]| b.stores.is_empty() || a.all[0] <= b.all[0])
            })
        })
    }

    /// Each two accesses of a pair of bundles that may meet and of which one writes, in program order.
    pub fn sites_of<'s>(&'s self, [a, b]: [&'s Bundle; 2]) -> Box<dyn Iterator<Item = [SiteId; 2]> + 's> {
        let in_order = |[x, y]: [SiteId; 2]| [x.min(y), x.max(y)];
        if !std::ptr::eq(a, b) {
            let partners = move |id: SiteId| if self.sites[id].is_store { &b.all } else { &b.stores };
            return Box::new(a.all.iter().flat_map(move |&x| partners(x).iter().map(move |&y| in_order([x, y]))));
        }
        let is_new = |&[store, other]: &[SiteId; 2]| store <= other || !self.sites[other].is_store;
        Box::new(self.within(a).filter(is_new).map(in_order))
    }

    /// Each store of a bundle with each of its accesses that is near it modulo the stride.
    fn within(&self, bundle: &Bundle) -> impl Iterator<Item = [SiteId; 2]> {
        let (period, sites) = (self.period(bundle).unwrap_or(1), self.sites);
        let widest = bundle.all.iter().map(|&id| sites[id].bytes()).fold(1, i128::max);
        let place = move |id: SiteId| sites[id].address.constant().rem_euclid(period);
        let mut by_place = bundle.all.clone();
        by_place.sort_by_cached_key(|&id| place(id));
        bundle.stores.iter().flat_map(move |&store| {
            let from = (place(store) - (widest - 1)).rem_euclid(period);
            let (before, after) = by_place.split_at(by_place.partition_point(|&id| place(id) < from));
            let is_near = |&&id: &&SiteId| (place(id) - from).rem_euclid(period) < widest - 1 + sites[store].bytes();
            after.iter().chain(before).take_while(is_near).map(|&other| [store, other]).collect::<Vec<_>>()
        })
    }

    /// A number of bytes that divides every move of a bundle's addresses.
    fn period(&self, bundle: &Bundle) -> Option<i128> {
        let steps = &self.sites[bundle.all[0]].exact()?.steps;
        let period = steps.iter().try_fold(0, |period, step| Some(gcd(period, step.as_constant()?)))?;
        Some(if period == 0 { ENDLESS_PERIOD } else { period })
    }
}
