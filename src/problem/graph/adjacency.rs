//! A problem's edges arranged for walking: arcs by op, and components in topological order.

use super::{Arc, Direction, Groups, strong_components};
use crate::problem::{Edge, EdgeKind, OpId, Problem};

/// The dependence graph of a problem whose edges all name its ops.
#[derive(Clone, Debug)]
pub struct Graph {
    arcs: [Groups<Arc>; 2],
    component_of: Vec<u32>,
    components: Groups<OpId>,
    positions: Vec<u32>,
}

impl Graph {
    /// Builds the graph in time linear in the problem's size.
    ///
    /// # Panics
    ///
    /// If an edge names an op that the problem does not have.
    pub fn new(problem: &Problem) -> Self {
        Self::of_edges(problem.ops.len(), &problem.edges.raw)
    }

    pub(in crate::problem) fn of_edges(ops: usize, edges: &[Edge]) -> Self {
        let arc = |op, edge: &Edge| Arc {
            op,
            latency: edge.latency,
            distance: edge.distance,
            is_data: edge.kind == EdgeKind::Data,
        };
        let successors = Groups::new(ops, edges.iter().map(|edge| (edge.from.index(), arc(edge.to, edge))));
        let predecessors = Groups::new(ops, edges.iter().map(|edge| (edge.to.index(), arc(edge.from, edge))));
        let (count, component_of) = strong_components(&successors, |arc| Some(arc.op.index()));
        let with_component = |op: OpId| (component_of[op.index()] as usize, op);
        let components = if is_in_program_order(edges) {
            Groups::new(count, (0..ops).map(OpId::new).map(with_component))
        } else {
            let (ranks, rank_of) = strong_components(&successors, |arc| (arc.distance == 0).then(|| arc.op.index()));
            let ranked = Groups::new(ranks, (0..ops).map(OpId::new).map(|op| (rank_of[op.index()] as usize, op)));
            Groups::new(count, ranked.items().iter().copied().map(with_component))
        };
        let mut positions = vec![0; ops];
        (0..).zip(components.items()).for_each(|(position, op)| positions[op.index()] = position);
        Self { arcs: [successors, predecessors], component_of, components, positions }
    }

    /// The number of ops.
    pub fn op_count(&self) -> usize {
        self.component_of.len()
    }

    /// The arcs that leave `op` in this direction.
    #[inline]
    pub fn arcs(&self, op: OpId, direction: Direction) -> &[Arc] {
        &self.arcs[direction as usize][op.index()]
    }

    /// The edges out of `op`.
    #[inline]
    pub fn successors(&self, op: OpId) -> &[Arc] {
        self.arcs(op, Direction::Forward)
    }

    /// The edges into `op`.
    #[inline]
    pub fn predecessors(&self, op: OpId) -> &[Arc] {
        self.arcs(op, Direction::Backward)
    }

    /// The strongly connected components in topological order, each ordered by its edges of distance 0.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &[OpId]> + ExactSizeIterator + Clone {
        self.components.iter()
    }

    /// The ops of the component at this position in [`Self::components`].
    #[inline]
    pub fn component(&self, position: usize) -> &[OpId] {
        &self.components[position]
    }

    /// The position of an op's component in [`Self::components`].
    #[inline]
    pub fn component_of(&self, op: OpId) -> usize {
        self.component_of[op.index()] as usize
    }

    /// Every op, component by component.
    pub fn order(&self) -> &[OpId] {
        self.components.items()
    }

    /// Where an op stands in [`Self::order`].
    #[inline]
    pub fn position(&self, op: OpId) -> usize {
        self.positions[op.index()] as usize
    }
}

/// Whether every edge of distance 0 leads to a later op.
pub(in crate::problem) fn is_in_program_order(edges: &[Edge]) -> bool {
    edges.iter().all(|edge| edge.distance > 0 || edge.from < edge.to)
}
