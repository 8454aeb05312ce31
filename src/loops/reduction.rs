//! Header phis that accumulate by an operation whose order does not matter.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Prepared;
use crate::ir::{Datum, Flags, Function, Inst, Loop, LoopId, Opcode, Type, ValueId};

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

/// Which reductions may be reordered, so that a pass adds to each accumulator only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// None.
    Off,
    /// Those on integers, and those on floating point that the input allows to be reassociated.
    Allowed,
    /// All, although that changes how floating point rounds.
    All,
}

/// Finds the reductions of one innermost loop.
pub(super) struct Reductions<'a> {
    function: &'a Function,
    own: &'a Loop,
    users: FxHashMap<ValueId, Vec<ValueId>>,
    /// The values that branches test, and those that leave the loop.
    tested: FxHashSet<ValueId>,
    leaving: FxHashSet<ValueId>,
    reassociate: bool,
}

impl<'a> Reductions<'a> {
    /// Floating point counts if its flags or `reassociate` allow it.
    pub fn new(Prepared { function, flow, .. }: &'a Prepared, id: LoopId, reassociate: bool) -> Self {
        let (blocks, mut users) = (flow.loops.blocks(id), FxHashMap::<_, Vec<_>>::default());
        for &user in blocks.iter().flat_map(|&block| &function[block].insts) {
            function[user].args.iter().for_each(|&arg| users.entry(arg).or_default().push(user));
        }
        let tested = blocks.iter().filter_map(|&block| function[block].terminator.operand()).collect();
        let leaving = flow.loops.exits(id, function).flat_map(|(from, to)| {
            function.phis(to).iter().filter_map(move |&exit| function[exit].incoming_from(from))
        });
        Self { function, own: &flow.loops[id], users, tested, leaving: leaving.collect(), reassociate }
    }

    /// The reduction that a header phi starts, if it does.
    pub fn of(&self, phi: ValueId) -> Option<Reduction> {
        let (next, chain) = (self.function[phi].incoming_from(self.own.latch?)?, self.chain(phi)?);
        let mut opcodes = Vec::new();
        for inst in chain.iter().filter(|&&value| value != phi).map(|&value| &self.function[value]) {
            let inputs: Vec<usize> = inst.args.iter().positions(|arg| chain.contains(arg)).collect();
            match inputs[..] {
                [1, 2] if inst.opcode() == Some(Opcode::Select) => {}
                _ if inst.is_phi() && inputs.len() == inst.args.len() => {}
                [input] => opcodes.push(accumulation(inst, input, self.reassociate)?),
                _ => return None,
            }
        }
        let escapes = |value: &ValueId| self.tested.contains(value) || *value != next && self.leaving.contains(value);
        let opcode = opcodes.into_iter().all_equal_value().ok()?;
        (chain.contains(&next) && !chain.iter().any(escapes)).then_some(Reduction { phi, next, opcode, chain })
    }

    /// All that an iteration computes from `phi`, unless some of it plainly is no part of a reduction.
    fn chain(&self, phi: ValueId) -> Option<FxHashSet<ValueId>> {
        let (mut chain, mut pending) = (FxHashSet::from_iter([phi]), vec![phi]);
        while let Some(value) = pending.pop() {
            for &user in self.users.get(&value).into_iter().flatten().filter(|&&user| chain.insert(user)) {
                let inst = &self.function[user];
                let belongs = match inst.opcode() {
                    None => inst.is_phi() && inst.block != Some(self.own.header),
                    Some(Opcode::Select) => true,
                    Some(_) => {
                        accumulation(inst, inst.args.iter().position(|&arg| arg == value)?, self.reassociate).is_some()
                    }
                };
                pending.push(belongs.then_some(user)?);
            }
        }
        Some(chain)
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
