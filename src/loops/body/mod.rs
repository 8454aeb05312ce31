//! An innermost loop as straight-line code, independent of any machine.
//!
//! A body is a fast path beside the plain loop, which stays in the function untouched. When control reaches
//! [`Body::header`] from outside the loop and the header's phis have their values:
//!
//! 1. The [`Body::invariants`] are evaluated. Unless [`Body::guard`] holds, the plain loop runs to its end.
//!    It may also do so for any other reason, such as too few passes to fill a pipeline.
//! 2. The [`Body::ops`] run in order, once in each *pass*, until a [`Check`] fails or the [`Count`] is used up.
//! 3. The plain code goes on as the [`Resume`] of that check or count says.

mod display;
mod invariant;
mod order;
mod prune;
mod recall;

use std::sync::Arc;

use index_vec::{IndexVec, define_index_type};
use smallvec::SmallVec;

pub(crate) use invariant::Invariants;
pub use invariant::{Invariant, InvariantKind, evaluate};

use crate::ir::{BlockId, Flags, Opcode, Type, ValueId};

define_index_type! {
    /// Names a [`Node`]. Ids ascend in program order.
    pub struct NodeId = u32;
    DISPLAY_FORMAT = "n{}";
    DEBUG_FORMAT = "n{}";
}
define_index_type! {
    /// Names an [`Invariant`]. Each comes after those that it reads.
    pub struct InvariantId = u32;
    DISPLAY_FORMAT = "k{}";
    DEBUG_FORMAT = "k{}";
}
define_index_type! {
    /// Names a [`Carried`] value.
    pub struct CarriedId = u32;
    DISPLAY_FORMAT = "c{}";
    DEBUG_FORMAT = "c{}";
}
define_index_type! {
    /// Names a [`Stream`].
    pub struct StreamId = u32;
    DISPLAY_FORMAT = "s{}";
    DEBUG_FORMAT = "s{}";
}

/// The fast path of one innermost loop. Nothing in it is dead, and no op has only invariant operands
/// unless it might trap.
#[derive(Clone, Debug)]
pub struct Body {
    /// The header of the plain loop.
    pub header: BlockId,
    /// What is computed once, before the first pass.
    pub invariants: IndexVec<InvariantId, Invariant>,
    /// The `i1` that must hold for the fast path to be right. It implies at least one pass.
    pub guard: Option<InvariantId>,
    /// How many passes run if no check fails. Without it, only a check ends the loop.
    pub count: Option<Count>,
    /// The iterations of the plain loop that one pass does.
    pub unroll: u32,
    /// The ops of one pass.
    pub ops: IndexVec<NodeId, Node>,
    /// The values that one pass hands to the next.
    pub carried: IndexVec<CarriedId, Carried>,
    /// The addresses that advance by a fixed step in each pass.
    pub streams: IndexVec<StreamId, Stream>,
    /// The order that loads and stores must keep among themselves, ascending. What follows from two may be left out.
    pub dependences: Vec<Dependence>,
}

/// The end of a counted loop.
#[derive(Clone, Debug)]
pub struct Count {
    /// The number of passes: an unsigned `i64`.
    pub passes: InvariantId,
    /// Where to go on after the last pass. The plain loop does any iterations that are left.
    pub finish: Resume,
}

/// What an op reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    /// The same value in every pass.
    Invariant(InvariantId),
    /// The result of an earlier op of this pass.
    Node(NodeId),
    /// A value from the pass before.
    Carried(CarriedId),
}

/// A value that is `initial` in the first pass, and then what `next` was in the pass before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Carried {
    /// Its value in the first pass, which also gives its type.
    pub initial: InvariantId,
    /// Any operand: chains and cycles of carried values occur.
    pub next: Operand,
}

/// The address `start + step * pass`, with passes counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    /// A pointer.
    pub start: InvariantId,
    /// Bytes, as an integer of the pointer's width. It is never the constant 0.
    pub step: InvariantId,
}

/// Where a load or store goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// A constant number of bytes from a stream. Accesses that differ by a constant share one stream.
    Stream {
        /// The stream.
        stream: StreamId,
        /// The bytes added to it.
        offset: i64,
    },
    /// Any pointer.
    Computed(Operand),
}

/// One operation of a pass.
#[derive(Clone, Debug)]
pub struct Node {
    /// What it does.
    pub kind: NodeKind,
    /// The type of its result; void for a store or a check.
    pub ty: Type,
    /// An `i1`. Where it is false, the op must not touch memory or trap, and nothing depends on its result.
    /// Only loads, stores and divisions have one.
    pub predicate: Option<Operand>,
    /// Whether this load or division is known not to trap in any pass below the count, even after a failed
    /// check. True for every other pure op, and false for stores and checks.
    pub speculable: bool,
    /// The floating-point freedoms that the input gives. Integer ops wrap.
    pub flags: Flags,
    /// The source line, or 0.
    pub line: u32,
    /// The source variable that holds the result.
    pub name: Option<Arc<str>>,
}

/// What a [`Node`] does.
#[derive(Clone, Debug)]
pub enum NodeKind {
    /// Applies an opcode to operands.
    Pure(Opcode, SmallVec<[Operand; 3]>),
    /// Reads memory.
    Load(Address),
    /// Writes the operand to memory.
    Store(Address, Operand),
    /// Leaves the fast path unless a condition is as predicted.
    Check(Box<Check>),
}

/// A prediction. When it fails, the ops before it in program order have run and those after it have not.
#[derive(Clone, Debug)]
pub struct Check {
    /// An `i1`.
    pub condition: Operand,
    /// The value of the condition for which the pass goes on.
    pub expected: bool,
    /// The share of passes in which it fails and the loop then goes on; 0 for an exit from the loop.
    pub failure_rate: f64,
    /// Where to go on when it fails.
    pub resume: Resume,
}

/// A place in the plain code, with the values that it needs in order to go on from there.
#[derive(Clone, Debug)]
pub struct Resume {
    /// A block of the plain loop.
    pub block: BlockId,
    /// The index in that block of the first instruction to run, never a phi; its length for the terminator.
    pub position: usize,
    /// The values to set first. All are defined in the loop.
    pub bindings: Vec<(ValueId, Binding)>,
    /// Whether the fast path may be entered again, from step 1, when the plain code next reaches the header.
    pub reenter: bool,
}

/// The value that a [`Resume`] sets, in terms of the pass that failed a check or ran last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// What the operand is in that pass.
    Operand(Operand),
    /// `start + step * pass`, wrapped to the type of `start`, with passes counted from 0 at the latest entry.
    /// Only counted loops have these; they need no op in the loop.
    Linear {
        /// An integer or a pointer.
        start: InvariantId,
        /// An integer of the same width.
        step: InvariantId,
    },
}

/// `to` may touch a byte that `from` touched `distance` or more passes before, and so must come after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dependence {
    /// The earlier load or store.
    pub from: NodeId,
    /// The later load or store.
    pub to: NodeId,
    /// The least number of passes between them.
    pub distance: u32,
}

impl Node {
    /// The address of a load or store.
    pub fn address(&self) -> Option<Address> {
        if let NodeKind::Load(address) | NodeKind::Store(address, _) = self.kind { Some(address) } else { None }
    }
}

impl Body {
    /// The type of an operand.
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Invariant(invariant) => self.invariants[invariant].ty,
            Operand::Node(node) => self.ops[node].ty,
            Operand::Carried(carried) => self.invariants[self.carried[carried].initial].ty,
        }
    }

    /// The checks, in program order.
    pub fn checks(&self) -> impl Iterator<Item = (NodeId, &Check)> {
        self.ops.iter_enumerated().filter_map(|(id, node)| match &node.kind {
            NodeKind::Check(check) => Some((id, &**check)),
            _ => None,
        })
    }
}
