//! Dependences in the order in which they happen, and as text.

use super::{Dependences, Distances, Pair, SiteId};
use crate::ir::Function;
use crate::scev::Interval;

/// `to` may touch a byte after `from` did. The first distance that is not 0 is positive.
#[derive(Clone, Debug)]
pub struct Directed {
    pub from: SiteId,
    pub to: SiteId,
    pub distances: Distances,
}

impl Pair {
    /// The dependences of the pair, split by the loop that carries each.
    pub fn directed(&self) -> Vec<Directed> {
        let (Some(mut distances), mut found) = (self.distances.clone(), Vec::new()) else { return Vec::new() };
        for level in 0..distances.len() {
            let backwards = (self.first != self.second)
                .then(|| (self.second, self.first, distances.iter().map(|&it| -it).collect()));
            for (from, to, mut distances) in [(self.first, self.second, distances.clone())].into_iter().chain(backwards)
            {
                distances[level].lo = distances[level].lo.max(1);
                found.extend((distances[level].hi > 0).then_some(Directed { from, to, distances }));
            }
            if !distances[level].contains(Interval::point(0)) {
                return found;
            }
            distances[level] = Interval::point(0);
        }
        found.extend(self.within_iteration.then_some(Directed { from: self.first, to: self.second, distances }));
        found
    }
}

impl Dependences {
    /// A load or store as users know it.
    pub fn describe_site(&self, function: &Function, id: SiteId) -> String {
        let site = &self.sites[id];
        let kind = if site.is_store { "store" } else { "load" };
        match function[site.value].line {
            0 => format!("{kind} {}", site.value),
            line => format!("{kind} {} (line {line})", site.value),
        }
    }

    /// Such as `flow dependence from store v9 (line 4) to load v7 (line 4), distance (1,-2), direction (<,>)`.
    pub fn describe(&self, function: &Function, dependence: &Directed) -> String {
        let kind = match [dependence.from, dependence.to].map(|id| self.sites[id].is_store) {
            [true, true] => "output",
            [true, false] => "flow",
            [false, _] => "anti",
        };
        let [from, to] = [dependence.from, dependence.to].map(|id| self.describe_site(function, id));
        let [distance, direction] =
            [distance, direction].map(|show| dependence.distances.iter().map(show).collect::<Vec<_>>().join(","));
        match dependence.distances.len() {
            1 => format!("{kind} dependence from {from} to {to}, distance {distance}"),
            _ => format!("{kind} dependence from {from} to {to}, distance ({distance}), direction ({direction})"),
        }
    }
}

fn distance(range: &Interval) -> String {
    match (range.lo > Interval::ALL.lo, range.hi < Interval::ALL.hi) {
        _ if range.lo == range.hi => range.lo.to_string(),
        (true, true) => format!("{}..{}", range.lo, range.hi),
        (true, false) => format!("{}..", range.lo),
        (false, true) => format!("..{}", range.hi),
        (false, false) => "*".into(),
    }
}

fn direction(range: &Interval) -> String {
    match (range.lo.signum(), range.hi.signum()) {
        (1, _) => "<",
        (0, 1) => "<=",
        (0, _) => "=",
        (_, 0) => ">=",
        (_, -1) => ">",
        _ => "*",
    }
    .into()
}
