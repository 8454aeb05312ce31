//! Loop control: the ops that count the passes.

use smallvec::smallvec;

use super::Action;
use super::graph::{Kind, Value, Values};
use super::import::Imported;
use crate::ir::{Opcode, Type};
use crate::loops::body::InvariantId;
use crate::resources::machine::{LoopControl, Operation};

/// Adds the ops that close a counted loop.
pub(super) fn close_loop(imported: &mut Imported, passes: InvariantId) {
    let control = imported.graph.machine.loop_control;
    let existing = (control == LoopControl::CompareBranch).then(|| live_induction(imported)).flatten();
    let is_empty = imported.use_counts().iter().all(|&count| count == 0);
    let graph = &mut imported.graph;
    let (args, step) = match control {
        LoopControl::Hardware if !is_empty => return,
        LoopControl::Hardware | LoopControl::Counter => (Values::new(), 0),
        LoopControl::CompareBranch | LoopControl::Decrement => {
            let later = graph.with_int(Opcode::Add, graph.invariant(passes), -1);
            match existing {
                Some((start, step, size)) => {
                    let later = graph.convert(later, step.ty);
                    let span = graph.binary(Opcode::Mul, later, step);
                    let last = graph.binary(if start.ty.is_ptr() { Opcode::PtrAdd } else { Opcode::Add }, start, span);
                    (smallvec![graph.linear(start, step), last], size)
                }
                None => {
                    let (down, zero) = (graph.int(later.ty, -1), graph.int(later.ty, 0));
                    (smallvec![graph.linear(later, down), zero], -1)
                }
            }
        }
    };
    graph.push(Kind::Op(Action::Repeat { step }, Operation::Branch), Type::VOID, args);
}

/// The start and constant step of an induction variable that the loop has anyway, and which cannot lap its range.
fn live_induction(imported: &Imported) -> Option<(Value, Value, i64)> {
    let (graph, counts) = (&imported.graph, imported.use_counts());
    graph.nodes.iter().zip(&counts).find_map(|(node, &count)| match node.kind {
        Kind::Linear { start, step } if count > 0 && start.ty.bits() == 64 => {
            Some((start, step, i16::try_from(graph.as_int(step)?).ok()?.into()))
        }
        _ => None,
    })
}
