//! Natural loops and their nesting.

use std::ops::{Index, Range};

use index_vec::{IndexVec, index_vec};

use itertools::Itertools;

use super::{Cfg, DomTree};
use crate::ir::{BlockId, Function, ValueId};

index_vec::define_index_type! {
    /// A loop of a [`LoopForest`]. A loop's id is above its parent's.
    pub struct LoopId = u32;
    DISPLAY_FORMAT = "L{}";
    DEBUG_FORMAT = "L{}";
}

/// A header, and the blocks that it dominates and that lead back to it.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The only block that is entered from outside.
    pub header: BlockId,
    /// The only block outside that leads to the header, if it leads nowhere else. Canonical loops have one.
    pub preheader: Option<BlockId>,
    /// The only block inside that leads to the header. Canonical loops have one.
    pub latch: Option<BlockId>,
    /// The loop directly around this one.
    pub parent: Option<LoopId>,
    /// The loops directly inside this one, in program order.
    pub children: Vec<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Whether its own blocks hold a cycle with several entries, which is no natural loop.
    pub irreducible: bool,
    /// Its blocks in [`LoopForest::order`].
    span: Range<usize>,
}

/// The natural loops of a function. Index it by [`LoopId`].
#[derive(Clone, Debug)]
pub struct LoopForest {
    loops: IndexVec<LoopId, Loop>,
    innermost: IndexVec<BlockId, Option<LoopId>>,
    order: Vec<BlockId>,
    positions: IndexVec<BlockId, usize>,
    /// The runs of `order` that hold a cycle with several entries, and that no edge leaves backwards.
    tangles: Vec<Range<usize>>,
}

impl LoopForest {
    /// Finds the loops of `function`.
    pub fn new(function: &Function, cfg: &Cfg, dom: &DomTree) -> LoopForest {
        let mut forest = LoopForest {
            loops: cfg.reverse_postorder().iter().filter_map(|&block| loop_at(block, function, cfg, dom)).collect(),
            innermost: index_vec![None; function.blocks.len()],
            order: cfg.reverse_postorder().to_vec(),
            positions: index_vec![usize::MAX; function.blocks.len()],
            tangles: Vec::new(),
        };
        let sizes = forest.claim_blocks(cfg, dom);
        forest.lay_out(cfg, &sizes);
        forest.mark_irreducible(cfg, dom);
        forest
    }

    /// All the loops in program order, each before those inside it.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        (0..self.loops.len()).map(LoopId::new)
    }

    /// The loops that hold no other, in program order.
    pub fn innermost_loops(&self) -> impl Iterator<Item = LoopId> + '_ {
        self.ids().filter(|&id| self[id].children.is_empty())
    }

    /// The innermost loop that holds `block`.
    pub fn loop_of(&self, block: BlockId) -> Option<LoopId> {
        self.innermost.get(block).copied().flatten()
    }

    /// `id` and the loops around it, from the inside out.
    pub fn ancestors(&self, id: LoopId) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(Some(id), |&id| self[id].parent)
    }

    /// All reachable blocks, each after its predecessors but for back edges, with every loop's blocks together.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// Where a reachable block is in [`LoopForest::order`].
    pub fn position(&self, block: BlockId) -> usize {
        self.positions[block]
    }

    /// If a cycle that is no natural loop may lead back to `block`, a position from which on no block does.
    pub fn tangle_end(&self, block: BlockId) -> Option<usize> {
        let position = self.position(block);
        let tangle = self.tangles.get(self.tangles.partition_point(|tangle| tangle.end <= position))?;
        tangle.contains(&position).then_some(tangle.end)
    }

    /// The part of [`LoopForest::order`] that is in a loop or the loops inside it. The header is first.
    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        &self.order[self[id].span.clone()]
    }

    /// Whether `block` is in a loop or the loops inside it. A block made after the analysis is in none.
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.positions.get(block).is_some_and(|position| self[id].span.contains(position))
    }

    /// Whether `value` is defined outside a loop.
    pub fn is_invariant(&self, id: LoopId, function: &Function, value: ValueId) -> bool {
        function[value].block.is_none_or(|block| !self.contains(id, block))
    }

    /// The edges `(inside, outside)` that leave a loop, in program order.
    pub fn exits<'a>(&'a self, id: LoopId, function: &'a Function) -> impl Iterator<Item = (BlockId, BlockId)> + 'a {
        let edges =
            self.blocks(id).iter().flat_map(|&from| function.successors(from).iter().map(move |&to| (from, to)));
        edges.filter(move |&(_, to)| !self.contains(id, to))
    }

    /// Gives each block to its innermost loop and each loop to its parent. Returns the loops' sizes in blocks.
    fn claim_blocks(&mut self, cfg: &Cfg, dom: &DomTree) -> IndexVec<LoopId, usize> {
        let mut sizes: IndexVec<LoopId, usize> = index_vec![1; self.loops.len()];
        let mut outermost: IndexVec<LoopId, LoopId> = self.ids().collect();
        let mut work = Vec::new();
        for id in self.ids().rev() {
            let header = self[id].header;
            self.innermost[header] = Some(id);
            work.extend(cfg.predecessors(header).iter().filter(|&&block| dom.dominates(header, block)));
            while let Some(block) = work.pop() {
                let Some(mut inner) = self.innermost[block] else {
                    self.innermost[block] = Some(id);
                    sizes[id] += 1;
                    work.extend(cfg.predecessors(block));
                    continue;
                };
                while outermost[inner] != inner {
                    inner = std::mem::replace(&mut outermost[inner], id);
                }
                if inner != id {
                    outermost[inner] = id;
                    self.loops[inner].parent = Some(id);
                    sizes[id] += sizes[inner];
                    work.extend(cfg.predecessors(self[inner].header));
                }
            }
        }
        sizes
    }

    fn lay_out(&mut self, cfg: &Cfg, sizes: &IndexVec<LoopId, usize>) {
        let mut next_free = vec![0; self.loops.len() + 1];
        let mut take = |owner: Option<LoopId>, count: usize, starts: Option<LoopId>| {
            let slot = |id: Option<LoopId>| id.map_or(0, |id| id.index() + 1);
            let start = next_free[slot(owner)];
            next_free[slot(owner)] += count;
            if starts.is_some() {
                next_free[slot(starts)] = start;
            }
            start..start + count
        };
        for &block in cfg.reverse_postorder() {
            if let Some(id) = self.innermost[block].filter(|&id| self[id].header == block) {
                self.loops[id].span = take(self[id].parent, sizes[id], Some(id));
                if let Some(parent) = self[id].parent {
                    self.loops[id].depth = self[parent].depth + 1;
                    self.loops[parent].children.push(id);
                }
            }
            self.positions[block] = take(self.innermost[block], 1, None).start;
            self.order[self.positions[block]] = block;
        }
    }

    fn mark_irreducible(&mut self, cfg: &Cfg, dom: &DomTree) {
        // The latest run of blocks that edges lead back over, and whether one of those closes no natural loop.
        let (mut run, mut is_tangled) = (0..0, false);
        for (position, &block) in self.order.iter().enumerate() {
            if position >= run.end {
                run = position..position + 1;
            }
            for &from in cfg.predecessors(block).iter().filter(|&&from| self.positions[from] >= position) {
                run.end = run.end.max(self.positions[from] + 1);
                if dom.dominates(block, from) {
                    continue;
                }
                is_tangled = true;
                let around = self.loop_of(block).and_then(|id| self.ancestors(id).find(|&id| self.contains(id, from)));
                if let Some(id) = around {
                    self.loops[id].irreducible = true;
                }
            }
            if position + 1 == run.end && std::mem::take(&mut is_tangled) {
                self.tangles.push(run.clone());
            }
        }
    }
}

/// The loop whose header is `header`, as far as the header's own edges tell.
fn loop_at(header: BlockId, function: &Function, cfg: &Cfg, dom: &DomTree) -> Option<Loop> {
    let edges =
        |back: bool| cfg.predecessors(header).iter().copied().filter(move |&b| dom.dominates(header, b) == back);
    let only = |back: bool| edges(back).exactly_one().ok();
    edges(true).next()?;
    let preheader = only(false).filter(|&block| function.successors(block).len() == 1);
    let latch = only(true);
    Some(Loop {
        header,
        preheader,
        latch,
        parent: None,
        children: Vec::new(),
        depth: 1,
        irreducible: false,
        span: 0..0,
    })
}

impl Index<LoopId> for LoopForest {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}
