//! The rules that every function obeys: types, the shape of phis, and definitions before uses.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::{BlockId, Cfg, DomTree, Function, Op, Opcode, Terminator, Type, ValueId};

/// A broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in {function}, {entity}: {rule}")]
pub struct VerifyError {
    /// The function's name.
    pub function: String,
    /// The instruction or block at fault, as it prints.
    pub entity: String,
    /// Its source line, or 0.
    pub line: u32,
    /// What is wrong with it.
    pub rule: &'static str,
}

/// Checks the reachable part of `function`.
pub fn verify(function: &Function) -> Result<(), VerifyError> {
    let cfg = Cfg::new(function);
    let mut positions = index_vec![usize::MAX; function.values.len()];
    for &block in cfg.reverse_postorder() {
        function[block].insts.iter().enumerate().for_each(|(position, &value)| positions[value] = position);
    }
    let verifier = Verifier { function, cfg: &cfg, dom: DomTree::new(&cfg), positions };
    let error = |entity, line, rule| VerifyError { function: function.name.clone(), entity, line, rule };
    for &block in cfg.reverse_postorder() {
        for (position, &value) in function[block].insts.iter().enumerate() {
            let fault = |rule| error(format!("`{}`", function.definition(value)), function[value].line, rule);
            verifier.inst(block, position, value).map_err(fault)?;
        }
        verifier.terminator(block).map_err(|rule| error(format!("the end of {block}"), 0, rule))?;
    }
    Ok(())
}

struct Verifier<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    dom: DomTree,
    positions: IndexVec<ValueId, usize>,
}

fn require(holds: bool, rule: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(rule) }
}

impl Verifier<'_> {
    fn inst(&self, block: BlockId, position: usize, value: ValueId) -> Result<(), &'static str> {
        let function = self.function;
        let inst = &function[value];
        require(inst.block == Some(block) && self.positions[value] == position, "it is listed in the wrong place")?;
        let types: SmallVec<[Type; 4]> = inst.args.iter().map(|&arg| function[arg].ty).collect();
        let is_address = |ty: Type| ty.is_ptr() && !ty.is_vector();
        let well_typed = match (&inst.op, &types[..]) {
            (Op::Pure(opcode), _) => opcode.accepts(inst.ty, &types),
            (Op::Phi(blocks), _) => blocks.len() == types.len() && types.iter().all(|&ty| ty == inst.ty),
            (Op::Load(_), &[address]) => is_address(address) && inst.ty.bits() > 0,
            (Op::Store(_), &[address, stored]) => is_address(address) && stored.bits() > 0,
            (Op::Alloca, &[size]) => size.is_int() && is_address(inst.ty),
            (Op::Call(_) | Op::Unsupported(_), _) => true,
            _ => false,
        };
        require(well_typed, "its operands have the wrong types")?;
        if !inst.is_phi() {
            return inst.args.iter().try_for_each(|&arg| self.available(arg, block, position));
        }
        require(position == 0 || function[function[block].insts[position - 1]].is_phi(), "a phi must come first")?;
        let live = || inst.incoming().filter(|&(from, _)| self.cfg.is_reachable(from));
        let mut named: SmallVec<[BlockId; 4]> = live().map(|(from, _)| from).collect();
        let mut actual: SmallVec<[BlockId; 4]> = self.cfg.predecessors(block).into();
        named.sort_unstable();
        actual.sort_unstable();
        require(named == actual && !actual.is_empty(), "a phi must name each predecessor once")?;
        live().try_for_each(|(from, arg)| self.available(arg, from, usize::MAX))
    }

    fn terminator(&self, block: BlockId) -> Result<(), &'static str> {
        let terminator = &self.function[block].terminator;
        require(!terminator.successors().contains(&Function::ENTRY), "nothing may jump to the entry")?;
        let ty = terminator.operand().map_or(Type::VOID, |value| self.function[value].ty);
        match terminator {
            Terminator::Branch { .. } => require(ty == Type::BOOL, "a condition must be an i1")?,
            Terminator::Return(_) => require(ty == self.function.result, "it returns the wrong type")?,
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
        terminator.operand().map_or(Ok(()), |value| self.available(value, block, usize::MAX))
    }

    fn available(&self, value: ValueId, block: BlockId, position: usize) -> Result<(), &'static str> {
        let inst = &self.function[value];
        let available = match inst.block {
            None => matches!(inst.op, Op::Const(_) | Op::Param(_) | Op::Global(_)),
            Some(home) if home == block => self.positions[value] < position,
            Some(home) => self.positions[value] != usize::MAX && self.dom.dominates(home, block),
        };
        require(available, "it uses a value that is not defined on every path to it")
    }
}

impl Opcode {
    /// Whether this opcode can take operands of types `args` and give a `result`.
    pub fn accepts(self, result: Type, args: &[Type]) -> bool {
        use Opcode::*;
        if args.len() != self.arity() || result.bits() == 0 || args.iter().any(|ty| ty.bits() == 0) {
            return false;
        }
        let first = args[0];
        let uniform = args.iter().all(|&ty| ty == first);
        let condition = Type::BOOL.with_lanes(result.lanes);

        match self {
            Bitcast => first.total_bits() == result.total_bits(),
            Select => (first == Type::BOOL || first == condition) && args[1] == result && args[2] == result,
            ExtractLane => result == first.with_lanes(1) && args[1].is_scalar_int(),
            InsertLane => result == first && args[1] == first.with_lanes(1) && args[2].is_scalar_int(),
            Shuffle => first == args[1] && result == first.with_lanes(args[2].lanes) && args[2].is_int(),
            Reduce(_) => first.is_int() && result == first.with_lanes(1),
            _ if first.lanes != result.lanes => false,
            PtrAdd => {
                result.is_ptr() && first == result && args[1] == Type::int(result.bits()).with_lanes(result.lanes)
            }
            ICmp(_) => uniform && !first.is_float() && result == condition,
            FCmp(_) => uniform && first.is_float() && result == condition,
            Trunc => first.is_int() && result.is_int() && result.bits() < first.bits(),
            ZExt | SExt => first.is_int() && result.is_int() && result.bits() > first.bits(),
            FResize => first.is_float() && result.is_float() && first != result,
            SIntToFloat | UIntToFloat => first.is_int() && result.is_float(),
            FloatToSInt | FloatToUInt => first.is_float() && result.is_int(),
            FAdd | FSub | FMul | FDiv | Fma | FMulAdd | FNeg | FAbs | CopySign | FSqrt | FMin | FMax | FRound(_) => {
                uniform && first == result && result.is_float()
            }
            _ => uniform && first == result && result.is_int(),
        }
    }
}
