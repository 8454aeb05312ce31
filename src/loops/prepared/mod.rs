//! A function with the analyses that all its loops share.

mod hoist;
mod origins;
mod readable;

use self::hoist::hoist_memory;
use self::origins::Origins;
pub(super) use self::readable::is_always_readable;
use crate::ir::{BlockId, Flow, Function, LoopHints, LoopId, Module, passes};

/// A function whose loops are canonical, with invariant loads hoisted and invariant stores sunk.
#[derive(Clone, Debug)]
pub struct Prepared<'m> {
    /// The module that it came from.
    pub module: &'m Module,
    /// The function, which does what the original does.
    pub function: Function,
    /// Its control flow.
    pub flow: Flow,
    pub(super) origins: Origins,
}

impl<'m> Prepared<'m> {
    /// Prepares a function of `module`, or a rewritten copy of one, whose loops are canonical.
    pub fn new(module: &'m Module, mut function: Function) -> Prepared<'m> {
        let mut flow = Flow::new(&function);
        let mut origins = Origins::new(&function, &flow);
        if hoist_memory(module, &mut function, &flow, &origins) {
            passes::canonicalize(&mut function);
            flow = Flow::new(&function);
            origins = Origins::new(&function, &flow);
        }
        Prepared { module, function, flow, origins }
    }

    /// The source line on which a loop starts, or else that of its first instruction that has one.
    pub fn line(&self, id: LoopId) -> u32 {
        let marked = self.function[self.flow.loops[id].header].source_loop.as_ref().map(|source| source.line);
        let insts = self.flow.loops.blocks(id).iter().flat_map(|&block| &self.function[block].insts);
        marked.into_iter().chain(insts.map(|&value| self.function[value].line)).find(|&line| line > 0).unwrap_or(0)
    }

    /// The number of instructions in a loop and the loops inside it.
    pub(super) fn size(&self, id: LoopId) -> usize {
        self.flow.loops.blocks(id).iter().map(|&block| self.function[block].insts.len()).sum()
    }

    /// The pragmas on a loop.
    pub fn hints(&self, id: LoopId) -> LoopHints {
        self.function[self.flow.loops[id].header].source_loop.as_ref().map(|source| source.hints).unwrap_or_default()
    }

    /// The loop whose header is `header`.
    pub fn loop_at(&self, header: BlockId) -> Option<LoopId> {
        self.flow.loops.loop_of(header).filter(|&id| self.flow.loops[id].header == header)
    }

    /// Whether `block` runs in every iteration of a loop that goes on to the next.
    pub(super) fn always_runs(&self, id: LoopId, block: BlockId) -> bool {
        self.flow.loops[id].latch.is_some_and(|latch| self.flow.dom.dominates(block, latch))
    }
}
