//! Finds dependence cycles whose latency exceeds a given multiple of their distance.

use index_vec::{IndexVec, index_vec};

use super::{Direction, Graph};
use crate::problem::{Edge, EdgeKind, OpId};

/// A cycle of edges, each starting where the one before it ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Circuit {
    /// The edges, from the cycle's lowest-numbered op.
    pub edges: Vec<Edge>,
}

impl Circuit {
    /// The sum of the latencies.
    pub fn latency(&self) -> i64 {
        self.edges.iter().map(|edge| i64::from(edge.latency)).sum()
    }

    /// The sum of the distances.
    pub fn distance(&self) -> i64 {
        self.edges.iter().map(|edge| i64::from(edge.distance)).sum()
    }
}

#[derive(Clone, Copy)]
struct Label {
    length: i128,
    parent: Option<(OpId, u32)>,
    walk: u32,
    is_pending: bool,
}

const START: Label = Label { length: 0, parent: None, walk: 0, is_pending: true };

/// Bellman-Ford passes in topological order, watching the tree of longest paths for a cycle.
pub struct CycleFinder<'g> {
    graph: &'g Graph,
    labels: IndexVec<OpId, Label>,
}

impl<'g> CycleFinder<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self { graph, labels: index_vec![START; graph.op_count()] }
    }

    /// A cycle in `component` whose latency over distance is above `latency / distance`, if there is one.
    pub fn steeper_than(&mut self, component: &[OpId], (latency, distance): (i64, i64)) -> Option<Circuit> {
        let position = self.graph.component_of(component[0]);
        component.iter().for_each(|&op| self.labels[op] = START);
        let mut pending = component.len();
        for pass in 0.. {
            for op in Direction::Forward.in_pass(pass).over(component) {
                if !std::mem::take(&mut self.labels[op].is_pending) {
                    continue;
                }
                pending -= 1;
                let from = self.labels[op].length;
                for (index, arc) in self.graph.successors(op).iter().enumerate() {
                    let gain = i128::from(i64::from(arc.latency) * distance - i64::from(arc.distance) * latency);
                    let label = &mut self.labels[arc.op];
                    if from + gain > label.length && self.graph.component_of(arc.op) == position {
                        pending += usize::from(!label.is_pending);
                        *label = Label { length: from + gain, parent: Some((op, index as u32)), ..START };
                    }
                }
            }
            if pending == 0 {
                break;
            }
            if let Some(op) = self.steepest_tree_cycle(component, pass == 0) {
                return Some(self.circuit_through(op));
            }
        }
        None
    }

    /// An op on the steepest cycle among the parents. Every such cycle has a positive gain.
    fn steepest_tree_cycle(&mut self, component: &[OpId], is_fresh: bool) -> Option<OpId> {
        if !is_fresh {
            component.iter().for_each(|&op| self.labels[op].walk = 0);
        }
        let mut steepest: Option<(OpId, i128, i128)> = None;
        for (walk, &start) in (1..).zip(component) {
            // A cycle closes only where this pass went back to an op that it had left behind.
            let mut at = Some(start).filter(|&op| self.labels[op].is_pending);
            while let Some(op) = at.filter(|&op| self.labels[op].walk == 0) {
                self.labels[op].walk = walk;
                at = self.labels[op].parent.map(|(parent, _)| parent);
            }
            if let Some(op) = at.filter(|&op| self.labels[op].walk == walk) {
                let sum = |(l, d), edge: Edge| (l + i128::from(edge.latency), d + i128::from(edge.distance));
                let (latency, distance) = self.tree_cycle(op).fold((0, 0), sum);
                if steepest.is_none_or(|(_, l, d)| latency * d > l * distance) {
                    steepest = Some((op, latency, distance));
                }
            }
        }
        steepest.map(|(op, ..)| op)
    }

    /// The edges of the tree cycle through `start`, last first.
    fn tree_cycle(&self, start: OpId) -> impl Iterator<Item = Edge> {
        let edge_into = move |to: OpId| {
            let (from, index) = self.labels[to].parent?;
            let arc = self.graph.successors(from)[index as usize];
            let kind = if arc.is_data { EdgeKind::Data } else { EdgeKind::Order };
            Some(Edge { from, to, latency: arc.latency, distance: arc.distance, kind })
        };
        std::iter::successors(edge_into(start), move |edge| edge_into(edge.from).filter(|_| edge.from != start))
    }

    fn circuit_through(&self, op: OpId) -> Circuit {
        let mut edges = Vec::with_capacity(8);
        edges.extend(self.tree_cycle(op));
        edges.reverse();
        let first = (0..edges.len()).min_by_key(|&index| edges[index].from).unwrap_or(0);
        edges.rotate_left(first);
        Circuit { edges }
    }
}
