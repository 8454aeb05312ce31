//! Giving each loop a preheader, one latch, dedicated exits and exit phis.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Flow, Function, LoopId, ValueId};

/// Adds the blocks that canonical loops need, and returns the analyses of the result.
pub(super) fn add_loop_blocks(function: &mut Function) -> Flow {
    let mut flow = Flow::new(function);
    for add in [add_dedicated_exits, add_preheaders_and_latches] {
        let blocks = function.blocks.len();
        add(function, &flow);
        if function.blocks.len() != blocks {
            flow = Flow::new(function);
        }
    }
    flow
}

fn add_dedicated_exits(function: &mut Function, flow: &Flow) {
    for &block in flow.cfg.reverse_postorder() {
        let predecessors = flow.cfg.predecessors(block);
        let left = |from: BlockId| flow.loops.loop_of(from).filter(|&id| !flow.loops.contains(id, block));
        let mut leaving: Vec<_> = predecessors.iter().filter_map(|&from| Some((left(from)?, from))).collect();
        leaving.sort_unstable();
        for group in leaving.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() < predecessors.len()) {
            function.join_edges(&group.iter().map(|&(_, from)| from).collect::<Vec<_>>(), block);
        }
    }
}

fn add_preheaders_and_latches(function: &mut Function, flow: &Flow) {
    for id in flow.loops.ids() {
        let found = &flow.loops[id];
        for (present, inside) in [(found.preheader, false), (found.latch, true)] {
            if present.is_none() {
                let edges = flow.cfg.predecessors(found.header).iter().copied();
                let edges: Vec<_> = edges.filter(|&from| flow.loops.contains(id, from) == inside).collect();
                function.join_edges(&edges, found.header);
            }
        }
    }
}

/// Makes every use outside a value's loop go through a phi in an exit block.
pub(super) fn add_exit_phis(function: &mut Function, flow: &Flow) {
    let mut closer = Closer { flow, phis: FxHashMap::default(), unclosed: Vec::new() };
    for &block in flow.cfg.reverse_postorder() {
        function.rewrite_uses(block, |function, value, place| closer.close(function, value, place));
        while let Some(phi) = closer.unclosed.pop() {
            function.rewrite_operands(phi, |function, value, place| closer.close(function, value, place));
        }
    }
}

struct Closer<'a> {
    flow: &'a Flow,
    phis: FxHashMap<(ValueId, BlockId), ValueId>,
    /// New phis whose operands are still to be looked at.
    unclosed: Vec<ValueId>,
}

impl Closer<'_> {
    /// What stands for `value` in `block`.
    fn close(&mut self, function: &mut Function, mut value: ValueId, block: BlockId) -> ValueId {
        let loops = &self.flow.loops;
        while let Some(id) = function[value].block.and_then(|home| loops.loop_of(home)) {
            if loops.contains(id, block) {
                break;
            }
            value = self.phi_after(function, id, value, block);
        }
        value
    }

    /// The phi for `value` in the first block after the loop that dominates `block`. That is an exit, or else
    /// a block where exits meet, whose operands are then closed in their turn.
    fn phi_after(&mut self, function: &mut Function, id: LoopId, value: ValueId, block: BlockId) -> ValueId {
        let Flow { dom, loops, .. } = self.flow;
        let end = loops.position(loops[id].header) + loops.blocks(id).len();
        let block = dom.highest(block, |above| loops.position(above) >= end);
        *self.phis.entry((value, block)).or_insert_with(|| {
            let incoming: Vec<_> = self.flow.cfg.predecessors(block).iter().map(|&from| (from, value)).collect();
            let phi = function.add_phi(block, function[value].ty, &incoming);
            function[phi].name = function[value].name.clone();
            self.unclosed.push(phi);
            phi
        })
    }
}
