//! The typed SSA form that both front ends produce, with its analyses, passes and reference interpreter.

mod callee;
mod edit;
mod eval;
mod flow;
mod function;
mod hints;
mod inst;
pub mod interp;
mod module;
mod opcode;
pub mod passes;
mod print;
mod substitution;
mod types;
mod verify;

pub use callee::{BulkOp, Callee};
pub use edit::CloneMap;
pub use flow::{Cfg, DomTree, Flow, Loop, LoopForest, LoopId};
pub use function::{Block, BlockId, Function, Param, ValueId};
pub use hints::{FactorHint, LoopHints, SourceLoop};
pub use inst::{Access, Args, Inst, Odds, Op, Terminator};
pub use module::{FunctionId, Global, GlobalId, Layout, Module, Relocation, TypeTag};
pub use opcode::{Flags, FloatPredicate, IntPredicate, Opcode, Reduction, Rounding};
pub(crate) use substitution::Substitution;
pub use types::{Datum, Scalar, Type};
pub use verify::{VerifyError, verify};
