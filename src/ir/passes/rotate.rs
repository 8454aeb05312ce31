//! Loop rotation: `while (c) body` becomes `if (c) do body while (c)`.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::canonical::add_exit_phis;
use crate::ir::{BlockId, CloneMap, Flow, Function, LoopId, Terminator, ValueId};

/// The largest header that is worth copying.
const MAX_HEADER: usize = 64;

/// One loop's rotation. The old header becomes its latch, and a copy of it ends the preheader.
struct Rotation {
    preheader: BlockId,
    header: BlockId,
    body: BlockId,
    exit: BlockId,
}

/// Rotates each loop that leaves from its header and not from its latch. Returns whether there was one.
pub(super) fn rotate_loops(function: &mut Function, flow: &Flow) -> bool {
    let rotations: Vec<Rotation> = flow.loops.ids().filter_map(|id| plan(function, flow, id)).collect();
    if rotations.is_empty() {
        return false;
    }
    add_exit_phis(function, flow);
    let mut new_headers: IndexVec<BlockId, Option<BlockId>> = index_vec![None; function.blocks.len()];
    for rotation in &rotations {
        let top = function.split_edge(rotation.header, rotation.body);
        function[top].source_loop = function[rotation.header].source_loop.take();
        new_headers[rotation.header] = Some(top);
    }
    pass_through_new_headers(function, flow, &new_headers);
    for rotation in &rotations {
        copy_header(function, rotation, new_headers[rotation.header].unwrap_or(rotation.body));
    }
    true
}

fn plan(function: &Function, flow: &Flow, id: LoopId) -> Option<Rotation> {
    let found = &flow.loops[id];
    let inside = |block: BlockId| flow.loops.contains(id, block);
    let (body, exit) = match function[found.header].terminator {
        Terminator::Branch { targets: [body, exit] | [exit, body], .. } if !inside(exit) => (body, exit),
        _ => return None,
    };
    let latch_stays = function.successors(found.latch?).iter().all(|&block| inside(block));
    let small = function.non_phis(found.header).len() <= MAX_HEADER;
    (latch_stays && small).then_some(Rotation { preheader: found.preheader?, header: found.header, body, exit })
}

/// Makes each use of an old header's value, outside that header, read a phi of the new header.
fn pass_through_new_headers(function: &mut Function, flow: &Flow, new_headers: &IndexVec<BlockId, Option<BlockId>>) {
    let mut phis = FxHashMap::default();
    let mut rename = |function: &mut Function, value: ValueId, place: BlockId| {
        let Some(header) = function[value].block.filter(|&home| home != place) else { return value };
        let Some(&Some(top)) = new_headers.get(header) else { return value };
        *phis.entry(value).or_insert_with(|| {
            let phi = function.add_phi(top, function[value].ty, &[(header, value)]);
            function[phi].name = function[value].name.clone();
            phi
        })
    };
    for &block in flow.cfg.reverse_postorder() {
        function.rewrite_uses(block, &mut rename);
    }
}

fn copy_header(function: &mut Function, rotation: &Rotation, top: BlockId) {
    let &Rotation { preheader, header, exit, .. } = rotation;
    let mut map = CloneMap::default();
    for value in function[header].insts.clone() {
        if let Some(initial) = function[value].remove_incoming(preheader) {
            map.values.insert(value, initial);
        } else {
            function.clone_inst(value, preheader, &mut map);
        }
    }
    let mut terminator = function[header].terminator.clone();
    terminator.map_operand(|operand| map.value(operand));
    function[preheader].terminator = terminator;
    for phi in [function.phis(top), function.phis(exit)].concat() {
        if let Some(value) = function[phi].incoming_from(header) {
            function[phi].set_incoming(preheader, map.value(value));
        }
    }
}
