//! Drops dependences that others imply, where there are so many that the schedulers would be slow on them.

use index_vec::{IndexVec, index_vec};

use super::{Body, Dependence, NodeId, NodeKind};

/// An access with no more dependences than this keeps them all.
const FEW: usize = 16;

impl Body {
    /// Drops each dependence of an access that follows from the one on the nearest store and one of that store's own.
    /// Both span less of the program than what they imply, so they may be dropped in their turn.
    pub(in crate::loops) fn drop_implied_dependences(&mut self) {
        let mut from: IndexVec<NodeId, &[Dependence]> = index_vec![&[]; self.ops.len()];
        self.dependences.chunk_by(|a, b| a.from == b.from).for_each(|own| from[own[0].from] = own);
        let mut kept = Vec::new();
        for own in &from {
            let stores = own.iter().filter(|it| matches!(self.ops[it.to].kind, NodeKind::Store(..)));
            let nearest = stores.min_by_key(|it| (it.distance, it.to)).filter(|_| own.len() > FEW);
            let is_implied = |direct: &Dependence, first: &Dependence| {
                let onward = from[first.to];
                let second = onward.binary_search_by_key(&direct.to, |it| it.to);
                second.is_ok_and(|second| first.distance + onward[second].distance <= direct.distance)
            };
            kept.extend(own.iter().filter(|direct| !nearest.is_some_and(|first| is_implied(direct, first))));
        }
        self.dependences = kept;
    }
}
