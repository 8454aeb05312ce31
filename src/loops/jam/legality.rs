//! The greatest factor by which jamming keeps every memory dependence in order.

use super::JamObstacle;
use super::shape::NestShape;
use crate::loops::Prepared;
use crate::loops::memory::{Dependences, Directed, SiteId};

/// That factor and the dependence that sets it, if there is any limit.
pub fn limit(prepared: &Prepared, shape: &NestShape, dependences: &Dependences) -> Option<(u32, JamObstacle)> {
    let stretch = |site: SiteId| shape.stretch_of.get(&dependences.sites[site].block).copied();
    let is_reversed = |it: &Directed| {
        let (Some(from), Some(to)) = (stretch(it.from), stretch(it.to)) else { return false };
        // Within a group of outer iterations, the inner loops decide the order, and then the place in the text.
        let shared = &it.distances[1..shape.depth_of(from).min(shape.depth_of(to))];
        it.distances[0].lo > 0 && shared.iter().find(|range| range.lo != 0).map_or(to < from, |range| range.lo < 0)
    };
    let reversed = dependences.pairs.iter().flat_map(|pair| pair.directed()).filter(is_reversed);
    let nearest = reversed.min_by_key(|it| it.distances[0].lo)?;
    let most = u32::try_from(nearest.distances[0].lo).ok()?;
    Some((most, JamObstacle::Dependence(dependences.describe(&prepared.function, &nearest))))
}
