//! New instructions in a function.

use crate::ir::{BlockId, Function, Inst, IntPredicate, Opcode, Terminator, Type, ValueId};
use crate::scev::Emit;

/// Adds instructions at the end of a block.
pub struct Appender<'a> {
    pub function: &'a mut Function,
    pub block: BlockId,
}

impl Appender<'_> {
    pub fn is_nonzero(&mut self, word: ValueId) -> ValueId {
        let zero = self.int(Type::I64, 0);
        self.apply(Opcode::ICmp(IntPredicate::Ne), Type::BOOL, &[word, zero])
    }

    /// Goes on in a new block if `condition` is `value`, and otherwise at `refused`.
    pub fn require(&mut self, condition: ValueId, value: bool, refused: BlockId) {
        let next = self.function.add_block();
        let (if_true, if_false) = if value { (next, refused) } else { (refused, next) };
        self.function[std::mem::replace(&mut self.block, next)].terminator =
            Terminator::branch(condition, if_true, if_false);
    }
}

impl Emit for Appender<'_> {
    type Value = ValueId;

    fn value(&mut self, value: ValueId) -> ValueId {
        value
    }

    fn int(&mut self, ty: Type, value: i128) -> ValueId {
        self.function.int(ty, value)
    }

    fn apply(&mut self, opcode: Opcode, ty: Type, args: &[ValueId]) -> ValueId {
        self.function.append(self.block, Inst::pure(opcode, ty, args))
    }
}
