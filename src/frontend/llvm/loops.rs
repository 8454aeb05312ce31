//! Giving each loop its line and its hints.

use rustc_hash::FxHashMap;

use super::reader::Reader;
use crate::ir::{BlockId, Flow, Op, SourceLoop, Terminator, ValueId};

impl Reader<'_, '_> {
    pub fn mark_loops(&mut self) {
        let Flow { cfg, loops, .. } = Flow::new(&self.code.function);
        let label_lines: FxHashMap<BlockId, Option<u32>> =
            self.labels.values().map(|label| (label.block, label.line)).collect();
        for id in loops.ids() {
            let (header, function) = (loops[id].header, &self.code.function);
            let latches = || cfg.predecessors(header).iter().filter(|&&from| loops.loop_of(from) == Some(id));
            let node = latches().find_map(|latch| self.loop_ids.get(latch));
            let mut source =
                node.map_or_else(SourceLoop::default, |node| self.context.metadata.source_loop(node, self.file));
            let tests = latches().chain([&header]).filter_map(|&block| match function[block].terminator {
                Terminator::Branch { line, .. } => Some(line),
                _ => None,
            });
            let label = label_lines.get(&header).copied().flatten().filter(|_| self.file.is_none());
            let insts = function[header].insts.iter().map(|&value| function[value].line);
            let mut lines = [source.line].into_iter().chain(label).chain(tests).chain(insts);
            source.line = lines.find(|&line| line > 0).unwrap_or(function.line);
            source.hints.ivdep =
                loops[id].children.is_empty() && node.is_some_and(|node| self.is_parallel(node, loops.blocks(id)));
            self.code.function[header].source_loop = Some(source);
        }
    }

    /// Whether a loop's node promises that no access in `blocks` depends on another iteration.
    fn is_parallel(&self, node: &str, blocks: &[BlockId]) -> bool {
        let (function, metadata) = (&self.code.function, &self.context.metadata);
        let parallel = metadata.parallel_groups(node);
        let is_covered = |&value: &ValueId| match function[value].op {
            Op::Load(_) | Op::Store(_) => self
                .access_groups
                .get(&value)
                .is_some_and(|node| metadata.access_groups(node).iter().any(|group| parallel.contains(group))),
            _ => !function[value].has_side_effects(),
        };
        !parallel.is_empty() && blocks.iter().flat_map(|&block| &function[block].insts).all(is_covered)
    }
}
