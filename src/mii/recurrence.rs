//! RecMII: the II that the steepest dependence cycle needs.
//!
//! Newton's method on the cycle ratio: find a cycle steeper than the best so far, take its ratio, and
//! repeat until there is none. All arithmetic is on integers.

use crate::problem::{Circuit, CycleFinder, Graph, OpId};

/// The bound from dependence cycles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecMii {
    /// The bound, at least 1; `u64::MAX` if the cycle has distance 0, which no II can meet.
    pub ii: u64,
    /// The cycle with the greatest latency over distance, if any has a positive latency.
    pub critical: Option<Circuit>,
}

/// The RecMII of a valid problem's graph.
pub fn rec_mii(graph: &Graph) -> RecMii {
    let mut finder = CycleFinder::new(graph);
    let largest = graph.components().max_by_key(|ops| ops.len()).unwrap_or_default();
    // The largest component tends to hold the steepest cycle, which the others then only have to pass.
    let others = graph.components().filter(|ops| ops.first() != largest.first());
    bound(std::iter::once(largest).chain(others).fold(None, |best, ops| steepen(graph, &mut finder, ops, best)))
}

/// The RecMII of each component on its own.
pub fn component_rec_miis(graph: &Graph) -> Vec<RecMii> {
    let mut finder = CycleFinder::new(graph);
    graph.components().map(|ops| bound(steepen(graph, &mut finder, ops, None))).collect()
}

fn steepen(graph: &Graph, finder: &mut CycleFinder, ops: &[OpId], mut best: Option<Circuit>) -> Option<Circuit> {
    if ops.len() > 1 || ops.iter().any(|&op| graph.successors(op).iter().any(|arc| arc.op == op)) {
        while let Some(steeper) = finder.steeper_than(ops, ratio(best.as_ref())) {
            best = Some(steeper);
        }
    }
    best
}

fn ratio(circuit: Option<&Circuit>) -> (i64, i64) {
    circuit.map_or((0, 1), |circuit| (circuit.latency(), circuit.distance()))
}

fn bound(critical: Option<Circuit>) -> RecMii {
    let (latency, distance) = ratio(critical.as_ref());
    let ii = if distance == 0 { u64::MAX } else { (latency as u64).div_ceil(distance as u64).max(1) };
    RecMii { ii, critical }
}
