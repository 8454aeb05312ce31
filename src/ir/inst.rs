//! Instructions and terminators.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{BlockId, Callee, Datum, Flags, GlobalId, Opcode, Type, TypeTag, ValueId};

/// The operands of an instruction.
pub type Args = SmallVec<[ValueId; 4]>;

/// The definition of one value.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Its operands, in the order that [`Op`] gives.
    pub args: Args,
    /// What the input promises about it.
    pub flags: Flags,
    /// For a select, what is known of its condition.
    pub odds: Odds,
    /// The source line, or 0.
    pub line: u32,
    /// The source variable that holds it.
    pub name: Option<Arc<str>>,
    /// Where it runs. Constants, parameters and globals are in no block, and available everywhere.
    pub block: Option<BlockId>,
}

impl Inst {
    /// An instruction that is in no block yet and has no flags.
    pub fn new(op: Op, ty: Type, args: &[ValueId]) -> Inst {
        let args = Args::from_slice(args);
        Inst { op, ty, args, flags: Flags::empty(), odds: Odds::Unknown, line: 0, name: None, block: None }
    }

    /// An instruction that applies `opcode`.
    pub fn pure(opcode: Opcode, ty: Type, args: &[ValueId]) -> Inst {
        Inst::new(Op::Pure(opcode), ty, args)
    }

    /// The same instruction with `flags`.
    pub fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags, ..self }
    }

    /// The same instruction at source line `line`.
    pub fn at_line(self, line: u32) -> Inst {
        Inst { line, ..self }
    }

    /// The opcode of a pure instruction.
    pub fn opcode(&self) -> Option<Opcode> {
        if let Op::Pure(opcode) = self.op { Some(opcode) } else { None }
    }

    /// Whether this is a phi.
    pub fn is_phi(&self) -> bool {
        matches!(self.op, Op::Phi(_))
    }

    /// A phi's predecessors, each with the value that it brings. Empty for anything else.
    pub fn incoming(&self) -> impl Iterator<Item = (BlockId, ValueId)> + '_ {
        let blocks: &[BlockId] = if let Op::Phi(blocks) = &self.op { blocks } else { &[] };
        blocks.iter().copied().zip(self.args.iter().copied())
    }

    /// The value that a phi takes when control comes from `block`.
    pub fn incoming_from(&self, block: BlockId) -> Option<ValueId> {
        self.incoming().find(|&(from, _)| from == block).map(|(_, value)| value)
    }

    /// The block in which operand `index` is read: for a phi, the predecessor that brings it.
    pub fn use_block(&self, index: usize) -> Option<BlockId> {
        if let Op::Phi(blocks) = &self.op { blocks.get(index).copied() } else { self.block }
    }

    /// Makes a phi take `value` when control comes from `block`, in place of any earlier value.
    pub fn set_incoming(&mut self, block: BlockId, value: ValueId) {
        let Op::Phi(blocks) = &mut self.op else { return };
        match blocks.iter().position(|&from| from == block) {
            Some(index) => self.args[index] = value,
            None => {
                blocks.push(block);
                self.args.push(value);
            }
        }
    }

    /// Removes a phi's entry for `block`, and returns its value.
    pub fn remove_incoming(&mut self, block: BlockId) -> Option<ValueId> {
        let Op::Phi(blocks) = &mut self.op else { return None };
        let index = blocks.iter().position(|&from| from == block)?;
        blocks.remove(index);
        Some(self.args.remove(index))
    }

    /// Keeps only the entries of a phi that `keep` accepts.
    pub fn retain_incoming(&mut self, mut keep: impl FnMut(BlockId, ValueId) -> bool) {
        let Op::Phi(blocks) = &mut self.op else { return };
        let mut kept = 0;
        for index in 0..blocks.len() {
            if keep(blocks[index], self.args[index]) {
                (blocks[kept], self.args[kept]) = (blocks[index], self.args[index]);
                kept += 1;
            }
        }
        blocks.truncate(kept);
        self.args.truncate(kept);
    }

    /// Whether this may change memory or be observed, so that it must run even if its result is unused.
    pub fn has_side_effects(&self) -> bool {
        match &self.op {
            Op::Load(access) => access.volatile,
            Op::Store(_) | Op::Call(_) | Op::Unsupported(_) => true,
            Op::Const(_) | Op::Param(_) | Op::Global(_) | Op::Pure(_) | Op::Phi(_) | Op::Alloca => false,
        }
    }
}

/// What an instruction does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant. Undefined values are zero.
    Const(Datum),
    /// The function's parameter with this index.
    Param(u32),
    /// The address of a global: an object distinct from all others.
    Global(GlobalId),
    /// A pure operation.
    Pure(Opcode),
    /// Takes `args[i]` when control comes from the `i`-th block. Each predecessor appears once.
    Phi(SmallVec<[BlockId; 4]>),
    /// `(address)`.
    Load(Access),
    /// `(address, value)`.
    Store(Access),
    /// `(bytes)`: a new object, distinct from all others, that lives until the function returns.
    Alloca,
    /// A call with `args` as arguments. It may read and write any memory.
    Call(Callee),
    /// A construct that is not modelled, by name. It may do anything; a loop that holds one is skipped.
    Unsupported(Arc<str>),
}

/// What is known about a load or store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// Whether it must run exactly as written, in order with other volatile accesses.
    pub volatile: bool,
    /// The source type through which memory is accessed: see [`Module::tags_may_alias`](super::Module::tags_may_alias).
    pub tag: Option<TypeTag>,
}

/// What is known of a condition.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Odds {
    /// Nothing.
    #[default]
    Unknown,
    /// It is true with this probability.
    Probability(f32),
    /// The input says that it cannot be predicted.
    Unpredictable,
}

impl Hash for Odds {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        if let Odds::Probability(p) = self {
            p.abs().to_bits().hash(state);
        }
    }
}

impl Odds {
    /// The odds of the opposite condition.
    pub fn inverse(self) -> Odds {
        if let Odds::Probability(p) = self { Odds::Probability(1.0 - p) } else { self }
    }
}

/// How a block ends. Front ends turn a `switch` into branches.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub enum Terminator {
    /// Goes on to a block.
    Jump(BlockId),
    /// Goes on to one of two blocks.
    Branch {
        /// An `i1`.
        condition: ValueId,
        /// Where to go if it is true, and if it is false.
        targets: [BlockId; 2],
        /// What is known of the condition.
        odds: Odds,
        /// The source line, or 0.
        line: u32,
    },
    /// Leaves the function.
    Return(Option<ValueId>),
    /// Is never reached by a valid run, as after a call that does not return.
    #[default]
    Unreachable,
}

impl Terminator {
    /// A branch about which nothing is known.
    pub fn branch(condition: ValueId, if_true: BlockId, if_false: BlockId) -> Terminator {
        Terminator::Branch { condition, targets: [if_true, if_false], odds: Odds::Unknown, line: 0 }
    }

    /// The blocks that may come next.
    pub fn successors(&self) -> &[BlockId] {
        match self {
            Terminator::Jump(target) => std::slice::from_ref(target),
            Terminator::Branch { targets, .. } => targets,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }

    /// The blocks that may come next, for rewriting.
    pub fn successors_mut(&mut self) -> &mut [BlockId] {
        match self {
            Terminator::Jump(target) => std::slice::from_mut(target),
            Terminator::Branch { targets, .. } => targets,
            Terminator::Return(_) | Terminator::Unreachable => &mut [],
        }
    }

    /// The value that it reads.
    pub fn operand(&self) -> Option<ValueId> {
        match self {
            Terminator::Branch { condition: value, .. } | Terminator::Return(Some(value)) => Some(*value),
            _ => None,
        }
    }

    /// Replaces the value that it reads, if there is one.
    pub fn map_operand(&mut self, replace: impl FnOnce(ValueId) -> ValueId) {
        if let Terminator::Branch { condition: value, .. } | Terminator::Return(Some(value)) = self {
            *value = replace(*value);
        }
    }
}
