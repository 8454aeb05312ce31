//! Functions: the tables that own values and blocks.

use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut};

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::{Datum, GlobalId, Inst, Op, Opcode, SourceLoop, Terminator, Type};

index_vec::define_index_type! {
    /// A value of a [`Function`], and the instruction that defines it.
    pub struct ValueId = u32;
    DISPLAY_FORMAT = "v{}";
    DEBUG_FORMAT = "v{}";
}

index_vec::define_index_type! {
    /// A block of a [`Function`].
    pub struct BlockId = u32;
    DISPLAY_FORMAT = "b{}";
    DEBUG_FORMAT = "b{}";
}

/// A straight run of instructions.
#[derive(Clone, Debug, Default, Hash)]
pub struct Block {
    /// The instructions in order, phis first.
    pub insts: Vec<ValueId>,
    /// How it ends.
    pub terminator: Terminator,
    /// On a loop's header, the source loop that it came from.
    pub source_loop: Option<SourceLoop>,
}

/// A parameter of a function.
#[derive(Clone, Debug, Hash)]
pub struct Param {
    /// Its value.
    pub value: ValueId,
    /// `restrict`: memory that is written, and accessed through this pointer, is accessed through no other.
    pub noalias: bool,
    /// The bytes from this pointer on that are known to be readable.
    pub dereferenceable: u64,
}

/// A function in SSA form. Index it by [`ValueId`] or [`BlockId`].
///
/// Entries are never removed from the tables: a block that the entry does not reach, and an instruction
/// that no block lists, are simply dead.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name in the source.
    pub name: String,
    /// The file that its lines refer to, if that is not the input itself.
    pub file: Option<String>,
    /// The source line of its definition.
    pub line: u32,
    /// Its parameters.
    pub params: Vec<Param>,
    /// The type that it returns.
    pub result: Type,
    /// The definition of each value.
    pub values: IndexVec<ValueId, Inst>,
    /// The blocks, starting with [`Function::ENTRY`].
    pub blocks: IndexVec<BlockId, Block>,
    /// Constants and global addresses, so that each has one id.
    floating: FxHashMap<(Type, Op), ValueId>,
}

impl Function {
    /// The block where a call starts. Nothing jumps to it.
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

    /// A function with no parameters and an empty entry block.
    pub fn new(name: impl Into<String>, result: Type) -> Function {
        Function {
            name: name.into(),
            file: None,
            line: 0,
            params: Vec::new(),
            result,
            values: IndexVec::new(),
            blocks: index_vec::index_vec![Block::default()],
            floating: FxHashMap::default(),
        }
    }

    /// Adds a parameter about which nothing is known.
    pub fn add_param(&mut self, ty: Type) -> ValueId {
        let value = self.values.push(Inst::new(Op::Param(self.params.len() as u32), ty, &[]));
        self.params.push(Param { value, noalias: false, dereferenceable: 0 });
        value
    }

    /// Adds an empty block that ends in [`Terminator::Unreachable`].
    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default())
    }

    /// The one value that stands for this constant.
    pub fn constant(&mut self, ty: Type, datum: Datum) -> ValueId {
        self.intern(ty, Op::Const(datum))
    }

    /// The integer or pointer constant `value`, wrapped to `ty`.
    pub fn int(&mut self, ty: Type, value: i128) -> ValueId {
        self.constant(ty, Datum::int(ty, value))
    }

    /// The one value that stands for the address of `global`.
    pub fn global(&mut self, pointer: Type, global: GlobalId) -> ValueId {
        self.intern(pointer, Op::Global(global))
    }

    pub(super) fn intern(&mut self, ty: Type, op: Op) -> ValueId {
        *self.floating.entry((ty, op)).or_insert_with_key(|(_, op)| self.values.push(Inst::new(op.clone(), ty, &[])))
    }

    /// Adds `inst` at the end of `block`.
    pub fn append(&mut self, block: BlockId, inst: Inst) -> ValueId {
        self.insert(block, self[block].insts.len(), inst)
    }

    /// Adds `inst` to `block` so that it has the position `index`.
    pub fn insert(&mut self, block: BlockId, index: usize, inst: Inst) -> ValueId {
        let value = self.values.push(Inst { block: Some(block), ..inst });
        self[block].insts.insert(index, value);
        value
    }

    /// Adds a phi after the other phis of `block`.
    pub fn add_phi(&mut self, block: BlockId, ty: Type, incoming: &[(BlockId, ValueId)]) -> ValueId {
        let (blocks, args) = incoming.iter().copied().unzip();
        self.insert(block, self.phis(block).len(), Inst { args, ..Inst::new(Op::Phi(blocks), ty, &[]) })
    }

    /// The phis of `block`.
    pub fn phis(&self, block: BlockId) -> &[ValueId] {
        let insts = &self[block].insts;
        &insts[..insts.partition_point(|&value| self[value].is_phi())]
    }

    /// The instructions of `block` after its phis.
    pub fn non_phis(&self, block: BlockId) -> &[ValueId] {
        &self[block].insts[self.phis(block).len()..]
    }

    /// The instructions that some block lists.
    pub fn insts(&self) -> impl Iterator<Item = ValueId> + Clone + '_ {
        self.blocks.iter().flat_map(|block| &block.insts).copied()
    }

    /// Which values are needed, by a side effect, by a terminator or by one of `roots`.
    pub fn live_values(&self, roots: impl IntoIterator<Item = ValueId>) -> IndexVec<ValueId, bool> {
        let effects = self.insts().filter(|&value| self[value].has_side_effects());
        let tested = self.blocks.iter().filter_map(|block| block.terminator.operand());
        self.sources(effects.chain(tested).chain(roots), |_| true)
    }

    /// Marks `roots`, and the operands of each marked value that `follow` accepts.
    pub fn sources(
        &self,
        roots: impl IntoIterator<Item = ValueId>,
        follow: impl Fn(&Inst) -> bool,
    ) -> IndexVec<ValueId, bool> {
        let (mut marked, mut work) = (index_vec![false; self.values.len()], Vec::from_iter(roots));
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut marked[value], true) && follow(&self[value]) {
                work.extend_from_slice(&self[value].args);
            }
        }
        marked
    }

    /// The condition that `value` is the negation of.
    pub fn negated(&self, value: ValueId) -> Option<ValueId> {
        let inst = &self[value];
        (inst.opcode() == Some(Opcode::Xor) && inst.ty == Type::BOOL && self.as_int(inst.args[1]) == Some(-1))
            .then(|| inst.args[0])
    }

    /// The blocks that may follow `block`.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self[block].terminator.successors()
    }

    /// The datum of a constant.
    pub fn as_constant(&self, value: ValueId) -> Option<&Datum> {
        if let Op::Const(datum) = &self[value].op { Some(datum) } else { None }
    }

    /// The signed value of a scalar integer or pointer constant.
    pub fn as_int(&self, value: ValueId) -> Option<i128> {
        let ty = self[value].ty;
        match self.as_constant(value)? {
            Datum::Scalar(bits) if ty.is_int() || ty.is_ptr() => Some(ty.signed(*bits)),
            _ => None,
        }
    }
}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Function { name, file, line, params, result, values, blocks, floating: _ } = self;
        (name, file, line, params, result, values, blocks).hash(state);
    }
}

impl Index<ValueId> for Function {
    type Output = Inst;

    fn index(&self, value: ValueId) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<ValueId> for Function {
    fn index_mut(&mut self, value: ValueId) -> &mut Inst {
        &mut self.values[value]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}

impl IndexMut<BlockId> for Function {
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block]
    }
}
