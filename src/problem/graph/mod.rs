//! A problem's edges arranged for walking: arcs by op, and components in topological order.

mod components;
mod cycles;
mod groups;

use index_vec::{IndexSlice, IndexVec, index_vec};

pub(crate) use components::strong_components;
pub use cycles::Circuit;
pub(crate) use cycles::CycleFinder;
pub(crate) use groups::Groups;

use super::{Cycle, Edge, EdgeKind, OpId, Problem};

/// A time for each op.
pub type Times = IndexVec<OpId, Cycle>;

/// An edge as seen from one of its ends.
#[derive(Clone, Copy, Debug)]
pub struct Arc {
    /// The other end.
    pub op: OpId,
    /// The edge's latency.
    pub latency: i32,
    /// The edge's distance.
    pub distance: u32,
    /// Whether a value flows along it.
    pub is_data: bool,
}

impl Arc {
    /// The least `t[to] - t[from]` at this II.
    #[inline]
    pub fn gap(&self, ii: u32) -> Cycle {
        Cycle::from(self.latency) - self.carry(ii)
    }

    /// The cycles between the two ends' iterations.
    #[inline]
    pub fn carry(&self, ii: u32) -> Cycle {
        Cycle::from(self.distance) * Cycle::from(ii)
    }
}

/// With the edges or against them. Going backward, times are negated, so that one routine serves both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From an op to those that depend on it.
    Forward,
    /// From an op to those that it depends on.
    Backward,
}

impl Direction {
    /// The other direction.
    pub fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    /// 1 forward, -1 backward.
    pub fn sign(self) -> Cycle {
        match self {
            Self::Forward => 1,
            Self::Backward => -1,
        }
    }

    /// The index of the `step`th of `count` things, taken in this direction.
    #[inline]
    pub(crate) fn nth(self, step: usize, count: usize) -> usize {
        match self {
            Self::Forward => step,
            Self::Backward => count - 1 - step,
        }
    }
}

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
    pub fn new(problem: &Problem) -> Self {
        Self::of_edges(problem.ops.len(), &problem.edges.raw)
    }

    pub(super) fn of_edges(ops: usize, edges: &[Edge]) -> Self {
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

    /// For each op, the longest path that ends at it (forward) or starts at it (backward), at least 0.
    pub fn longest_paths(&self, direction: Direction, ii: u32) -> Times {
        let mut times = index_vec![0; self.op_count()];
        self.stretch(direction, ii, &mut times);
        times
    }

    /// Raises `times` as little as makes every edge hold. `ii` must be at least RecMII.
    pub fn stretch(&self, direction: Direction, ii: u32, times: &mut IndexSlice<OpId, [Cycle]>) {
        let count = self.components.count();
        for step in 0..count {
            let ops = self.component(direction.nth(step, count));
            let mut sweep = || {
                let mut raised = false;
                for step in 0..ops.len() {
                    let op = ops[direction.nth(step, ops.len())];
                    let arcs = self.arcs(op, direction.reversed()).iter();
                    let time = arcs.fold(times[op], |time, arc| time.max(times[arc.op] + arc.gap(ii)));
                    raised |= time > times[op];
                    times[op] = time;
                }
                raised
            };
            while sweep() && ops.len() > 1 {}
        }
    }
}

/// Whether every edge of distance 0 leads to a later op.
pub(super) fn is_in_program_order(edges: &[Edge]) -> bool {
    edges.iter().all(|edge| edge.distance > 0 || edge.from < edge.to)
}
