//! What the distances of one component say about how to model it.

use std::cell::Cell;

use crate::mii::{Distances, Link, NoDistances, spend};
use crate::problem::Cycle;

/// The node around which the others' windows are narrowest.
pub fn best_anchor(distances: &Distances) -> usize {
    let nodes = 0..distances.size();
    let width = |a: usize, b: usize| -Cycle::from(distances.get(a, b) + distances.get(b, a));
    nodes.clone().min_by_key(|&a| nodes.clone().map(|b| width(a, b)).sum::<Cycle>()).unwrap_or(0)
}

/// Few links that together imply every distance. The steps are taken from `budget`.
pub fn essential_links(distances: &Distances, budget: &mut u64) -> Result<Vec<Link>, NoDistances> {
    let link = |from: usize, to: usize| Link { from: from as u32, to: to as u32, gap: distances.get(from, to).into() };
    let (mut links, mut leaders) = (Vec::new(), Vec::new());
    for node in 0..distances.size() {
        // Nodes at a fixed distance from each other would each make the other's links look redundant.
        match leaders.iter().find(|&&leader| distances.get(leader, node) + distances.get(node, leader) == 0) {
            Some(&leader) => links.extend([link(leader, node), link(node, leader)]),
            None => leaders.push(node),
        }
    }
    let (mut implied, mut candidates) = (vec![0; distances.size()], Vec::new());
    for (index, &from) in leaders.iter().enumerate() {
        implied.fill(i32::MIN);
        candidates.clear();
        // The nodes that come next in order tend to lie on the paths to the others, so they go first.
        for &to in leaders[index + 1..].iter().chain(&leaders[..index]) {
            let (gap, by_others) = (distances.get(from, to), implied[to]);
            if gap > by_others {
                candidates.push(to);
                distances.cover(&mut implied, to, gap);
                implied[to] = by_others;
            }
        }
        spend(budget, 4 * implied.len() + candidates.len() * implied.len() / 6)?;
        links.extend(candidates.iter().filter(|&&to| distances.get(from, to) > implied[to]).map(|&to| link(from, to)));
    }
    Ok(links)
}

/// Orders two like ops if the first is at least as free to be early and as pressed not to be late.
///
/// Exchanging such a pair when it is out of order breaks nothing, so some schedule has every pair in order.
/// The orderings are optional, so the search stops once it has cost as much as a few passes over the distances.
pub fn dominances(distances: &Distances, are_alike: impl Fn(usize, usize) -> bool) -> Vec<Link> {
    const PASSES: usize = 64;
    let (nodes, steps) = (0..distances.size(), Cell::new(0));
    let dominates = |a: usize, b: usize| {
        // The ops' own neighbours, which are near them in order, are the likeliest to tell them apart.
        let others = (b + 1..nodes.end).chain((0..b).rev()).filter(|&other| other != a);
        let mut others = others.inspect(|_| steps.set(steps.get() + 1));
        distances.get(b, a) <= distances.get(a, b)
            && others.all(|x| distances.get(a, x) >= distances.get(b, x) && distances.get(x, a) <= distances.get(x, b))
    };
    // Ops that dominate each other form a chain, and other ops need a link only to its first.
    let (mut links, mut follows_twin) = (Vec::<Link>::new(), vec![false; nodes.end]);
    for a in nodes.clone().take_while(|_| steps.get() < PASSES * nodes.end * nodes.end) {
        let first = links.len();
        for b in nodes.clone().filter(|&b| distances.get(a, b) < 0 && are_alike(a, b)) {
            if follows_twin[b] || !dominates(a, b) {
                continue;
            }
            let is_twin = dominates(b, a);
            if (a < b || !is_twin) && !links[first..].iter().any(|link| dominates(link.to as usize, b)) {
                links.push(Link { from: a as u32, to: b as u32, gap: 0 });
                follows_twin[b] = is_twin;
                if is_twin {
                    break;
                }
            }
        }
    }
    links
}
