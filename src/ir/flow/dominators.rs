//! The dominator tree, by the semi-NCA algorithm.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::Cfg;
use crate::ir::{BlockId, Function};

/// Which blocks every path from the entry to a block must pass.
#[derive(Clone, Debug)]
pub struct DomTree {
    parents: IndexVec<BlockId, Option<BlockId>>,
    /// Each block's subtree, as positions in a preorder of the tree. Empty if unreachable.
    subtrees: IndexVec<BlockId, Range<u32>>,
    preorder: Vec<BlockId>,
    /// Each block's depth, and an ancestor chosen so that any other is a logarithmic number of steps away.
    shortcuts: IndexVec<BlockId, (u32, BlockId)>,
}

impl DomTree {
    /// The dominators of the reachable blocks.
    pub fn new(cfg: &Cfg) -> DomTree {
        let idom = immediate_dominators(cfg);
        let mut parents: IndexVec<BlockId, _> = index_vec![None; cfg.block_count()];
        let mut sizes: IndexVec<BlockId, u32> = index_vec![1; cfg.block_count()];
        for node in (1..idom.len()).rev() {
            let (block, parent) = (cfg.preorder[node].0, cfg.preorder[idom[node]].0);
            parents[block] = Some(parent);
            sizes[parent] += sizes[block];
        }
        let mut subtrees: IndexVec<BlockId, _> = index_vec![0..0; cfg.block_count()];
        let mut next_free: IndexVec<BlockId, u32> = index_vec![0; cfg.block_count()];
        let mut preorder = cfg.reverse_postorder().to_vec();
        let mut shortcuts: IndexVec<BlockId, _> = index_vec![(0, Function::ENTRY); cfg.block_count()];
        for &block in cfg.reverse_postorder() {
            let parent = parents[block].unwrap_or(block);
            let start = next_free[parent];
            next_free[parent] += sizes[block];
            next_free[block] = start + 1;
            subtrees[block] = start..start + sizes[block];
            preorder[start as usize] = block;
            if parent != block {
                // Two shortcuts of equal length make one, as the digits of a skew-binary number do.
                let (depth, near) = shortcuts[parent];
                let (near_depth, far) = shortcuts[near];
                let are_equal = depth - near_depth == near_depth - shortcuts[far].0;
                shortcuts[block] = (depth + 1, if are_equal { far } else { parent });
            }
        }
        DomTree { parents, subtrees, preorder, shortcuts }
    }

    /// The reachable blocks, each followed by those that it dominates.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// The closest other block that dominates `block`.
    pub fn idom(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }

    /// Goes up from `block` for as long as `accept` holds. Once that fails, it must fail all the way to the entry.
    pub fn highest(&self, mut block: BlockId, accept: impl Fn(BlockId) -> bool) -> BlockId {
        while let Some(parent) = self.idom(block).filter(|&parent| accept(parent)) {
            let (_, further) = self.shortcuts[block];
            block = if accept(further) { further } else { parent };
        }
        block
    }

    /// Whether both blocks are reachable and every path to `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        !self.subtrees[b].is_empty() && self.subtrees[a].contains(&self.subtrees[b].start)
    }
}

/// Each block's immediate dominator, with blocks numbered in depth-first preorder.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    let mut numbers: IndexVec<BlockId, usize> = index_vec![0; cfg.block_count()];
    for (number, &(block, _)) in cfg.preorder.iter().enumerate() {
        numbers[block] = number;
    }
    let mut idom: Vec<usize> = cfg.preorder.iter().map(|&(_, parent)| parent).collect();
    let mut ancestor = idom.clone();
    let mut semi: Vec<usize> = (0..idom.len()).collect();
    // The least semidominator on the compressed path from a node up to its ancestor.
    let mut least = semi.clone();
    let mut path = Vec::new();
    for node in (1..idom.len()).rev() {
        for &predecessor in cfg.predecessors(cfg.preorder[node].0) {
            let start = numbers[predecessor];
            path.extend(std::iter::successors(Some(start), |&n| Some(ancestor[n])).take_while(|&n| ancestor[n] > node));
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[ancestor[below]]);
                ancestor[below] = ancestor[ancestor[below]];
            }
            semi[node] = semi[node].min(least[start]);
        }
        least[node] = semi[node];
    }
    for node in 1..idom.len() {
        while idom[node] > semi[node] {
            idom[node] = idom[idom[node]];
        }
    }
    idom
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Terminator, Type};

    #[test]
    fn a_dominator_is_a_block_whose_removal_cuts_off_the_other() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let mut function = Function::new("f", Type::VOID);
            let condition = function.add_param(Type::BOOL);
            let blocks: Vec<BlockId> = (0..random.usize(1..12)).map(|_| function.add_block()).collect();
            for block in &mut function.blocks {
                let [a, b] = [(); 2].map(|()| blocks[random.usize(..blocks.len())]);
                block.terminator =
                    if random.bool() { Terminator::Jump(a) } else { Terminator::branch(condition, a, b) };
            }
            let cfg = Cfg::new(&function);
            let tree = DomTree::new(&cfg);
            for &a in cfg.reverse_postorder() {
                let mut cut = function.clone();
                cut[a].terminator = Terminator::Unreachable;
                let cut = Cfg::new(&cut);
                for &b in cfg.reverse_postorder() {
                    assert_eq!(tree.dominates(a, b), a == b || !cut.is_reachable(b));
                    assert!(!tree.dominates(a, b) || tree.highest(b, |above| tree.dominates(a, above)) == a);
                }
            }
        }
    }
}
