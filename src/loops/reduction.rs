//! Header phis that accumulate by an operation whose order does not matter.

use rustc_hash::FxHashSet;

use super::Prepared;
use crate::ir::{Datum, Flags, Inst, LoopId, Opcode, Type, ValueId};

/// A phi whose next value is itself combined with things that do not depend on it. Any run of iterations may
/// therefore start from the identity, and be combined with the phi afterwards.
#[derive(Clone, Debug)]
pub(super) struct Reduction {
    pub phi: ValueId,
    /// The only partial result that leaves the loop or the iteration.
    pub next: ValueId,
    /// How to combine two partial results.
    pub opcode: Opcode,
    /// The phi and all that is computed from it.
    pub chain: FxHashSet<ValueId>,
}

impl Reduction {
    /// Recognises `phi` of an innermost loop. Floating point counts if its flags or `reassociate` allow it.
    pub fn of(prepared: &Prepared, id: LoopId, phi: ValueId, reassociate: bool) -> Option<Reduction> {
        let (function, loops) = (&prepared.function, &prepared.flow.loops);
        let next = function[phi].incoming_from(loops[id].latch?)?;
        let (mut chain, mut opcode) = (FxHashSet::from_iter([phi]), None);
        let header_phis = function.phis(loops[id].header);
        for &value in loops.blocks(id).iter().flat_map(|&block| &function[block].insts).skip(header_phis.len()) {
            let inst = &function[value];
            let inputs: Vec<usize> = (0..inst.args.len()).filter(|&arg| chain.contains(&inst.args[arg])).collect();
            match inputs[..] {
                [] => continue,
                [1, 2] if inst.opcode() == Some(Opcode::Select) => {}
                _ if inst.is_phi() && inputs.len() == inst.args.len() => {}
                [input] => {
                    let own = accumulation(inst, input, reassociate)?;
                    opcode = Some(own).filter(|&own| opcode.is_none_or(|earlier| earlier == own));
                    opcode?;
                }
                _ => return None,
            }
            chain.insert(value);
        }
        let tested = loops.blocks(id).iter().filter_map(|&block| function[block].terminator.operand());
        let carried = header_phis.iter().filter(|&&other| other != phi).flat_map(|&other| function[other].args.clone());
        let leaving = loops.exits(id, function).flat_map(|(from, to)| {
            function.phis(to).iter().filter_map(move |&exit| function[exit].incoming_from(from))
        });
        let escapes = tested.chain(carried).chain(leaving.filter(|&value| value != next)).any(|it| chain.contains(&it));
        (chain.contains(&next) && !escapes).then_some(Reduction { phi, next, opcode: opcode?, chain })
    }
}

/// The operation by which `inst` adds to its operand number `input`.
fn accumulation(inst: &Inst, input: usize, reassociate: bool) -> Option<Opcode> {
    use Opcode::*;
    if inst.ty.is_float() && !reassociate && !inst.flags.contains(Flags::REASSOCIATE) {
        return None;
    }
    match (inst.opcode()?, input) {
        (opcode @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul), _) => Some(opcode),
        (Sub, 0) => Some(Add),
        (FSub, 0) | (FMulAdd | Fma, 2) => Some(FAdd),
        _ => None,
    }
}

/// The operand that makes `opcode` return its other operand.
pub(super) fn identity(opcode: Opcode, ty: Type) -> Option<Datum> {
    let top = || 1i128 << (ty.bits() - 1);
    Some(match opcode {
        Opcode::Add | Opcode::Or | Opcode::Xor | Opcode::UMax => Datum::int(ty, 0),
        Opcode::Mul => Datum::int(ty, 1),
        Opcode::And | Opcode::UMin => Datum::int(ty, -1),
        Opcode::SMax => Datum::int(ty, top()),
        Opcode::SMin => Datum::int(ty, !top()),
        Opcode::FAdd => Datum::float(ty, -0.0),
        Opcode::FMul => Datum::float(ty, 1.0),
        _ => return None,
    })
}
