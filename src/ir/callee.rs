//! The targets of calls.

use std::fmt;
use std::sync::Arc;

use super::{FunctionId, Module};

/// The target of a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function of the same module.
    Defined(FunctionId),
    /// A function known only by name.
    External(Arc<str>),
    /// `(target, source or byte, count)`. It keeps no copy of a pointer, and has no result.
    Bulk(BulkOp),
    /// A function that a name and these arguments do not reach, such as one behind a pointer, by description.
    Opaque(Arc<str>),
    /// Stands before the source loop with this number, and is passed the variables that are in scope there.
    Marker(usize),
    /// In a loop that was taken out of its function, stands for its effect with this number on that function.
    Effect(usize),
}

/// An operation on a run of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BulkOp {
    /// `memcpy`.
    Copy,
    /// `memmove`.
    Move,
    /// `memset`.
    Set,
}

impl BulkOp {
    /// The operation that a function of the C library does.
    pub fn named(name: &str) -> Option<BulkOp> {
        [BulkOp::Copy, BulkOp::Move, BulkOp::Set].into_iter().find(|op| op.name() == name)
    }

    /// Its name in the C library.
    pub fn name(self) -> &'static str {
        match self {
            BulkOp::Copy => "memcpy",
            BulkOp::Move => "memmove",
            BulkOp::Set => "memset",
        }
    }
}

impl fmt::Display for Callee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Callee::Defined(id) => write!(f, "#{}", id.index()),
            Callee::External(name) | Callee::Opaque(name) => f.write_str(name),
            Callee::Bulk(op) => f.write_str(op.name()),
            Callee::Marker(number) => write!(f, "(loop {number})"),
            Callee::Effect(number) => write!(f, "(effect {number})"),
        }
    }
}

impl Module {
    /// What to call `callee` in a message.
    pub fn callee_name(&self, callee: &Callee) -> String {
        if let Callee::Defined(id) = callee { self.functions[*id].name.clone() } else { callee.to_string() }
    }
}
