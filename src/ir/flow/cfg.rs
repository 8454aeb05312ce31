//! Predecessors and depth-first orders.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::ir::{BlockId, Function};

/// The blocks that the entry reaches, and the edges between them.
#[derive(Clone, Debug)]
pub struct Cfg {
    predecessors: IndexVec<BlockId, SmallVec<[BlockId; 4]>>,
    reverse_postorder: Vec<BlockId>,
    /// The blocks in the order of their discovery, each with the index here of the block that found it.
    pub(super) preorder: Vec<(BlockId, usize)>,
}

impl Cfg {
    /// Walks `function` from its entry.
    pub fn new(function: &Function) -> Cfg {
        let mut predecessors: IndexVec<BlockId, SmallVec<_>> = index_vec![SmallVec::new(); function.blocks.len()];
        let mut postorder = Vec::with_capacity(function.blocks.len());
        let mut preorder = vec![(Function::ENTRY, 0)];
        // Successors are taken last first, so that the reverse postorder follows the source.
        let mut stack = vec![(0, function.successors(Function::ENTRY))];
        while let Some((number, successors)) = stack.pop() {
            let block = preorder[number].0;
            let Some((&next, rest)) = successors.split_last() else {
                postorder.push(block);
                continue;
            };
            stack.push((number, rest));
            if rest.contains(&next) {
                continue;
            }
            if predecessors[next].is_empty() && next != Function::ENTRY {
                stack.push((preorder.len(), function.successors(next)));
                preorder.push((next, number));
            }
            predecessors[next].push(block);
        }
        postorder.reverse();
        Cfg { predecessors, reverse_postorder: postorder, preorder }
    }

    /// The reachable blocks that may come before `block`, each once.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each after its predecessors but for back edges.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    /// Whether the entry reaches `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        block == Function::ENTRY || self.predecessors.get(block).is_some_and(|blocks| !blocks.is_empty())
    }

    /// Whether some reachable block can lead back to itself.
    pub fn has_cycle(&self) -> bool {
        let mut seen: IndexVec<BlockId, bool> = index_vec![false; self.block_count()];
        self.reverse_postorder.iter().any(|&block| {
            let from_later = self.predecessors(block).iter().any(|&from| !seen[from]);
            seen[block] = true;
            from_later
        })
    }

    /// The size of a table indexed by block.
    pub(super) fn block_count(&self) -> usize {
        self.predecessors.len()
    }
}
