//! The ops of a pass while they are being lowered. Each is simplified, hoisted or expanded as it is added.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Action, PointerId, operation_of};
use crate::ir::{Opcode, Type};
use crate::loops::body::Invariants;
use crate::loops::body::{self, InvariantId};
use crate::resources::Machine;
use crate::resources::machine::Operation;

define_index_type! {
    /// Names a [`Node`]. Ids ascend in program order.
    pub(super) struct NodeId = u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Def {
    Invariant(InvariantId),
    Node(NodeId),
    Pointer(PointerId),
    Scratch,
}

/// A definition read as some type. Truncation, and some zero extensions, only change the type and cost no op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value {
    pub def: Def,
    pub ty: Type,
}

pub(super) type Values = SmallVec<[Value; 3]>;

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// A machine op.
    Op(Action, Operation),
    /// `initial` in the first pass, and then what the argument was in the pass before.
    Carried { initial: InvariantId },
    /// `start + step * pass`. It becomes an induction variable only if something still reads it at the end.
    Linear { start: Value, step: Value },
    /// The argument, which has absorbed this op.
    Alias,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub ty: Type,
    /// The operands, and then the predicate.
    pub args: Values,
    pub runs_if: Option<bool>,
    pub anchored: bool,
    /// The op of the body that it comes from.
    pub origin: Option<body::NodeId>,
}

#[derive(Clone)]
pub(super) struct Graph<'m> {
    pub machine: &'m Machine,
    pub invariants: Invariants,
    pub nodes: IndexVec<NodeId, Node>,
    /// The op of the body that is being lowered.
    pub origin: Option<body::NodeId>,
    computed: FxHashMap<(Opcode, Type, Values), Value>,
    linears: FxHashMap<(Value, Value), Value>,
}

impl<'m> Graph<'m> {
    pub fn new(machine: &'m Machine, invariants: Invariants) -> Self {
        let (computed, linears) = Default::default();
        Self { machine, invariants, nodes: IndexVec::new(), origin: None, computed, linears }
    }

    pub fn push(&mut self, kind: Kind, ty: Type, args: Values) -> NodeId {
        self.nodes.push(Node { kind, ty, args, runs_if: None, anchored: false, origin: self.origin })
    }

    pub fn value(&self, node: NodeId) -> Value {
        Value { def: Def::Node(node), ty: self.nodes[node].ty }
    }

    pub fn invariant(&self, id: InvariantId) -> Value {
        Value { def: Def::Invariant(id), ty: self.invariants.table[id].ty }
    }

    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        let id = self.invariants.int(ty, value);
        self.invariant(id)
    }

    pub fn as_int(&self, value: Value) -> Option<i128> {
        self.invariants.table[value.as_invariant()?].as_int()
    }

    /// The opcode and operands of the op that gives `value`, if it is read at the op's own width.
    pub fn as_computed(&self, value: Value) -> Option<(Opcode, &[Value])> {
        let node = &self.nodes[value.as_node()?];
        let Kind::Op(Action::Compute(opcode), _) = node.kind else { return None };
        (node.ty.bits() == value.ty.bits() && node.runs_if.is_none()).then_some((opcode, &node.args))
    }

    /// The condition under any negations, and the value that it has when `condition` is true.
    pub fn without_negation(&self, mut condition: Value) -> (Value, bool) {
        let mut sense = true;
        while let Some((Opcode::Xor, &[inner, mask])) = self.as_computed(condition)
            && self.as_int(mask) == Some(-1)
        {
            (condition, sense) = (inner, !sense);
        }
        (condition, sense)
    }

    /// `start + step * pass`, for invariant `start` and `step`.
    pub fn linear(&mut self, start: Value, step: Value) -> Value {
        if self.as_int(step) == Some(0) {
            return start;
        }
        if let Some(known) = self.find_linear(start, step) {
            return known;
        }
        let node = self.push(Kind::Linear { start, step }, start.ty, Values::new());
        self.linears.insert((start, step), self.value(node));
        self.value(node)
    }

    pub fn find_linear(&self, start: Value, step: Value) -> Option<Value> {
        self.linears.get(&(start, step)).copied()
    }

    /// The start and step of a linear value, at the width at which it is read.
    pub fn as_linear(&mut self, value: Value) -> Option<(Value, Value)> {
        let Kind::Linear { start, step } = self.nodes[value.as_node()?].kind else { return None };
        (value.ty.bits() <= start.ty.bits())
            .then(|| (self.convert(start, value.ty), self.convert(step, Type::int(value.ty.bits()))))
    }

    /// An integer or pointer, truncated or extended with zeros.
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        let resized = Type::int(ty.bits());
        let opcode = match ty.bits().cmp(&value.ty.bits()) {
            std::cmp::Ordering::Equal => return self.pure(Opcode::Bitcast, ty, &[value]),
            std::cmp::Ordering::Less => Opcode::Trunc,
            std::cmp::Ordering::Greater => Opcode::ZExt,
        };
        let value = self.pure(Opcode::Bitcast, Type::int(value.ty.bits()), &[value]);
        let value = self.pure(opcode, resized, &[value]);
        self.pure(Opcode::Bitcast, ty, &[value])
    }

    /// `a opcode b`, in the type of `a`.
    pub fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        self.pure(opcode, a.ty, &[a, b])
    }

    /// `a opcode constant`, in the type of `a`.
    pub fn with_int(&mut self, opcode: Opcode, a: Value, constant: i128) -> Value {
        let b = self.int(if opcode == Opcode::PtrAdd { Type::int(a.ty.bits()) } else { a.ty }, constant);
        self.binary(opcode, a, b)
    }

    /// Lowers an opcode that cannot trap, and whatever it expands into.
    pub fn pure(&mut self, opcode: Opcode, ty: Type, args: &[Value]) -> Value {
        let mut args = Values::from_slice(args);
        let rank = |value: Value| (self.as_int(value).is_some(), value.as_invariant().is_some());
        if opcode.is_commutative() && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        if let Some(simpler) = self.simplify(opcode, ty, &args) {
            return simpler;
        }
        if !opcode.may_trap()
            && let Some(invariants) = args.iter().map(|arg| arg.as_invariant()).collect()
        {
            let hoisted = self.invariants.pure(opcode, ty, invariants);
            return self.invariant(hoisted);
        }
        let key = (opcode, ty, args);
        if let Some(&known) = self.computed.get(&key) {
            return known;
        }
        let value = self.rewrite(opcode, ty, &key.2).unwrap_or_else(|| {
            let node = self.compute(opcode, ty, key.2.clone());
            self.value(node)
        });
        self.computed.insert(key, value);
        value
    }

    /// Adds one op as it stands: in its own class if the machine has one, or else as a library routine.
    pub fn compute(&mut self, opcode: Opcode, ty: Type, args: Values) -> NodeId {
        let operation = operation_of(opcode, ty, args[0].ty);
        let vector = ty.is_vector() || args[0].ty.is_vector();
        let native = self.machine.has(operation) && (!vector || self.machine.has(Operation::Vector));
        self.push(Kind::Op(Action::Compute(opcode), if native { operation } else { Operation::Routine }), ty, args)
    }

    /// Whether lowering every op again would leave it as it is.
    pub fn is_settled(&mut self) -> bool {
        self.nodes.indices().all(|id| {
            let Node { kind, ty, args, .. } = self.nodes[id].clone();
            let Kind::Op(Action::Compute(opcode), _) = kind else { return true };
            opcode.may_trap() || self.simplify(opcode, ty, &args).or_else(|| self.rewrite(opcode, ty, &args)).is_none()
        })
    }

    fn rewrite(&mut self, opcode: Opcode, ty: Type, args: &[Value]) -> Option<Value> {
        if ty.is_vector() || args[0].ty.is_vector() {
            return None;
        }
        self.reread(opcode, ty, args[0])
            .or_else(|| self.strength_reduce(opcode, args))
            .or_else(|| self.expand(opcode, ty, args))
    }

    fn simplify(&mut self, opcode: Opcode, ty: Type, args: &[Value]) -> Option<Value> {
        use Opcode::*;
        match (opcode, args.get(1).and_then(|&second| self.as_int(second))) {
            (Bitcast, _) if ty == args[0].ty => Some(args[0]),
            (Add | Sub | PtrAdd | Or | Xor | Shl | LShr | AShr, Some(0)) | (Mul, Some(1)) => Some(args[0]),
            (Mul | And, Some(0)) => Some(args[1]),
            (And, Some(mask @ 1..))
                if let Some((ZExt, &[narrow])) = self.as_computed(args[0])
                    && narrow.ty.bits() > 1 =>
            {
                let masked = self.with_int(And, narrow, mask);
                Some(self.pure(ZExt, ty, &[masked]))
            }
            (Select, _) if args[0].ty == Type::BOOL => {
                let (condition, sense) = self.without_negation(args[0]);
                (!sense).then(|| self.pure(Select, ty, &[condition, args[2], args[1]]))
            }
            _ => None,
        }
    }

    /// A conversion that is only another way to read the same register.
    fn reread(&self, opcode: Opcode, ty: Type, value: Value) -> Option<Value> {
        let node = &self.nodes[value.as_node()?];
        let free = match opcode {
            Opcode::Trunc => ty != Type::BOOL,
            Opcode::Bitcast => !ty.is_float() && !value.ty.is_float(),
            Opcode::SExt => value.ty.bits() > node.ty.bits(),
            Opcode::ZExt if value.ty == Type::BOOL && self.machine.registers.predicate.is_some() => false,
            Opcode::ZExt => value.ty.bits() > node.ty.bits() || value.ty == node.ty && node.clears_high_bits(),
            _ => false,
        };
        free.then_some(Value { ty, ..value })
    }

    /// Keeps sums and invariant multiples of linear values linear, so that each costs one add at most.
    fn strength_reduce(&mut self, opcode: Opcode, args: &[Value]) -> Option<Value> {
        use Opcode::*;
        let (&[a, b], Add | Sub | PtrAdd | Mul | Shl) = (args, opcode) else { return None };
        let step_type = Type::int(a.ty.bits());
        let mut parts = |value: Value| match value.def {
            Def::Invariant(_) => Some((value, self.int(step_type, 0))),
            _ => self.as_linear(value),
        };
        let ((a_start, a_step), (b_start, b_step)) = (parts(a)?, parts(b)?);
        let step = match opcode {
            Mul | Shl => b.as_invariant().map(|_| self.binary(opcode, a_step, b))?,
            _ => self.binary(if opcode == Sub { Sub } else { Add }, a_step, b_step),
        };
        let start = self.binary(opcode, a_start, b_start);
        Some(self.linear(start, step))
    }

    /// Adds a copy of `value`.
    pub fn copy(&mut self, value: Value) -> NodeId {
        let operation = if value.ty.is_float() { Operation::FloatMove } else { Operation::Alu };
        self.push(Kind::Op(Action::Copy, operation), value.ty, smallvec![value])
    }
}

impl Node {
    /// Whether machines leave the bits of its register above its type at zero.
    fn clears_high_bits(&self) -> bool {
        use Opcode::*;
        match self.kind {
            Kind::Op(Action::Load { .. } | Action::Compute(And | LShr | ICmp(_) | FCmp(_)), _) => true,
            Kind::Op(..) | Kind::Linear { .. } => self.ty == Type::I32,
            Kind::Carried { .. } | Kind::Alias => false,
        }
    }

    /// Whether it is kept even if nothing reads it. A load is, since the order of other accesses may hang on it.
    pub fn has_effect(&self) -> bool {
        matches!(
            self.kind,
            Kind::Op(Action::Load { .. } | Action::Store(_) | Action::Check { .. } | Action::Repeat { .. }, _)
        )
    }
}

impl Value {
    pub fn as_invariant(self) -> Option<InvariantId> {
        if let Def::Invariant(id) = self.def { Some(id) } else { None }
    }

    pub fn as_node(self) -> Option<NodeId> {
        if let Def::Node(id) = self.def { Some(id) } else { None }
    }
}
