//! The typed SSA form that both front ends produce, with its analyses, passes and reference interpreter.

mod function;
mod hints;
mod inst;
mod module;
mod opcode;
mod types;

pub use function::{Block, BlockId, Function, Param, ValueId};
pub use hints::{FactorHint, LoopHints, SourceLoop};
pub use inst::{Access, Args, Callee, Inst, Odds, Op, Terminator};
pub use module::{FunctionId, Global, GlobalId, Layout, Module, Relocation, TypeTag};
pub use opcode::{Flags, FloatPredicate, IntPredicate, Opcode, Reduction, Rounding};
pub use types::{Datum, Scalar, Type};
