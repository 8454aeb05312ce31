//! Appending IR to a function.

use std::ops::RangeInclusive;

use crate::ir::passes::fold_constants;
use crate::ir::{
    Access, BlockId, BulkOp, Callee, Flags, Function, Inst, IntPredicate, Layout, Odds, Op, Opcode, Terminator, Type,
    ValueId,
};

/// The longest `memcpy` or `memset` that becomes loads and stores.
const MAX_EXPANDED_BYTES: i128 = 64;

/// A function being built, and the place where instructions go.
pub(in crate::frontend) struct Builder {
    pub function: Function,
    pub layout: Layout,
    pub block: BlockId,
    /// The source line given to new instructions.
    pub line: u32,
}

/// One destination of a `switch`.
pub(in crate::frontend) struct Case {
    pub values: Vec<RangeInclusive<i128>>,
    pub target: BlockId,
    /// The odds of coming here, given that no earlier case matched.
    pub odds: Odds,
}

impl Builder {
    pub fn new(function: Function, layout: Layout) -> Builder {
        Builder { line: function.line, function, layout, block: Function::ENTRY }
    }

    pub fn type_of(&self, value: ValueId) -> Type {
        self.function[value].ty
    }

    pub fn push(&mut self, inst: Inst) -> ValueId {
        self.function.append(self.block, inst.at_line(self.line))
    }

    /// Applies `opcode`, giving a constant if the operands are constants.
    pub fn flagged(&mut self, opcode: Opcode, ty: Type, args: &[ValueId], flags: Flags) -> ValueId {
        fold_constants(&mut self.function, opcode, ty, args)
            .unwrap_or_else(|| self.push(Inst::pure(opcode, ty, args).with_flags(flags)))
    }

    pub fn pure(&mut self, opcode: Opcode, ty: Type, args: &[ValueId]) -> ValueId {
        self.flagged(opcode, ty, args, Flags::empty())
    }

    /// Applies a binary `opcode` to `value` and a constant of the same type.
    pub fn with_int(&mut self, opcode: Opcode, value: ValueId, constant: i128) -> ValueId {
        let ty = self.type_of(value);
        let constant = self.function.int(ty, constant);
        let compares = matches!(opcode, Opcode::ICmp(_));
        self.pure(opcode, if compares { Type::BOOL.with_lanes(ty.lanes) } else { ty }, &[value, constant])
    }

    /// An integer at another width, widened by `extension` if need be.
    pub fn resize(&mut self, value: ValueId, ty: Type, extension: Opcode) -> ValueId {
        match ty.bits().cmp(&self.type_of(value).bits()) {
            std::cmp::Ordering::Less => self.pure(Opcode::Trunc, ty, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.pure(extension, ty, &[value]),
        }
    }

    /// The address `bytes` further into the same object.
    pub fn offset(&mut self, address: ValueId, bytes: u64) -> ValueId {
        if bytes == 0 {
            return address;
        }
        let bytes = self.function.int(self.layout.offset(), bytes.into());
        self.flagged(Opcode::PtrAdd, self.layout.pointer(), &[address, bytes], Flags::INBOUNDS)
    }

    pub fn load(&mut self, ty: Type, address: ValueId, access: Access) -> ValueId {
        self.push(Inst::new(Op::Load(access), ty, &[address]))
    }

    pub fn store(&mut self, address: ValueId, value: ValueId, access: Access) {
        self.push(Inst::new(Op::Store(access), Type::VOID, &[address, value]));
    }

    pub fn call(&mut self, callee: Callee, ty: Type, args: &[ValueId]) -> ValueId {
        self.push(Inst::new(Op::Call(callee), ty, args))
    }

    pub fn unsupported(&mut self, what: &str, ty: Type, args: &[ValueId]) -> ValueId {
        self.push(Inst::new(Op::Unsupported(what.into()), ty, args))
    }

    /// Ends the current block.
    pub fn finish(&mut self, terminator: Terminator) {
        self.function[self.block].terminator = terminator;
    }

    pub fn branch(&mut self, condition: ValueId, targets: [BlockId; 2], odds: Odds) {
        self.finish(Terminator::Branch { condition, targets, odds, line: self.line });
    }

    /// Ends the current block with a chain of tests. Returns the edges that reach the cases and the default.
    pub fn switch(&mut self, value: ValueId, cases: &[Case], default: BlockId) -> Vec<(BlockId, BlockId)> {
        let mut edges = Vec::new();
        for case in cases {
            let mut matches = self.function.int(Type::BOOL, 0);
            for range in &case.values {
                let test = if range.start() == range.end() {
                    self.with_int(Opcode::ICmp(IntPredicate::Eq), value, *range.start())
                } else {
                    let above = self.with_int(Opcode::Sub, value, *range.start());
                    self.with_int(Opcode::ICmp(IntPredicate::Ule), above, range.end().wrapping_sub(*range.start()))
                };
                matches = self.pure(Opcode::Or, Type::BOOL, &[test, matches]);
            }
            let next = self.function.add_block();
            self.branch(matches, [case.target, next], case.odds);
            edges.push((std::mem::replace(&mut self.block, next), case.target));
        }
        self.finish(Terminator::Jump(default));
        edges.push((self.block, default));
        edges
    }

    /// Loads and stores if the run is short, or else a call.
    pub fn bulk_memory(&mut self, op: BulkOp, [target, source, count]: [ValueId; 3]) {
        let Some(count @ 0..=MAX_EXPANDED_BYTES) = self.function.as_int(count) else {
            self.call(Callee::Bulk(op), Type::VOID, &[target, source, count]);
            return;
        };
        let mut pieces = Vec::new();
        let mut done = 0;
        while done < count as u64 {
            let ty = Type::int(self.layout.pointer_bits.min(8 << (count as u64 - done).ilog2()));
            let value = if op == BulkOp::Set {
                let byte = self.resize(source, Type::I8, Opcode::ZExt);
                let wide = self.resize(byte, ty, Opcode::ZExt);
                self.with_int(Opcode::Mul, wide, 0x0101_0101_0101_0101)
            } else {
                let address = self.offset(source, done);
                self.load(ty, address, Access::default())
            };
            pieces.push((done, value));
            done += ty.bytes();
        }
        for (offset, value) in pieces {
            let address = self.offset(target, offset);
            self.store(address, value, Access::default());
        }
    }
}

/// What stands for a function that has a fault, so that calls to it still mean something.
pub(in crate::frontend) fn unreadable_function(name: &str) -> Function {
    let mut code = Builder::new(Function::new(name, Type::VOID), Layout::default());
    code.unsupported("a function that could not be read", Type::VOID, &[]);
    code.finish(Terminator::Return(None));
    code.function
}
