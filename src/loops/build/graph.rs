//! The tables of a body under construction. Pure ops are folded, shared, and hoisted if they are invariant.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Datum, Flags, Function, Opcode, Type, ValueId};
use crate::loops::body::{Carried, CarriedId, InvariantId, InvariantKind, Invariants, Node, NodeId, NodeKind, Operand};

use crate::loops::reduction::identity;
use crate::scev::Emit;

type Operands = SmallVec<[Operand; 3]>;

pub struct Graph<'a> {
    function: &'a Function,
    pub invariants: Invariants,
    pub ops: IndexVec<NodeId, Node>,
    pub carried: IndexVec<CarriedId, Carried>,

    node_ids: FxHashMap<(Opcode, Type, Flags, Operands), NodeId>,
    /// The instruction that new ops take their line, name and flags from.
    pub origin: Option<ValueId>,
    /// Whether adding -0 or multiplying by 1 may be dropped, although it changes the bits of a NaN.
    pub folds_floats: bool,
}

impl<'a> Graph<'a> {
    pub fn new(function: &'a Function) -> Graph<'a> {
        let (invariants, ops, carried, node_ids) = Default::default();
        Graph { function, invariants, ops, carried, node_ids, origin: None, folds_floats: false }
    }

    pub fn constant(&mut self, datum: Datum, ty: Type) -> InvariantId {
        self.invariants.intern(InvariantKind::Const(datum), ty)
    }

    /// A carried value whose `next` is still to be set.
    pub fn carry(&mut self, initial: InvariantId) -> CarriedId {
        self.carried.push(Carried { initial, next: Operand::Invariant(initial) })
    }

    /// An op that is never shared.
    pub fn push(&mut self, kind: NodeKind, ty: Type, predicate: Option<Operand>, speculable: bool) -> NodeId {
        let origin = self.origin.map(|value| &self.function[value]);
        let (line, name) = origin.map_or((0, None), |inst| (inst.line, inst.name.clone().filter(|_| inst.ty == ty)));
        self.ops.push(Node { kind, ty, predicate, speculable, flags: self.flags(), line, name })
    }

    fn flags(&self) -> Flags {
        self.origin.map_or(Flags::empty(), |value| self.function[value].flags & (Flags::CONTRACT | Flags::REASSOCIATE))
    }

    /// The result of an op that cannot trap.
    pub fn pure(&mut self, opcode: Opcode, ty: Type, args: &[Operand]) -> Operand {
        if let Some(simpler) = self.simplify(opcode, ty, args) {
            return simpler;
        }
        let fixed = |arg: &Operand| if let Operand::Invariant(id) = *arg { Some(id) } else { None };
        let may_hoist = !opcode.may_trap() || matches!(opcode, Opcode::UDiv | Opcode::URem);
        if let Some(args) = args.iter().map(fixed).collect::<Option<SmallVec<[_; 3]>>>().filter(|_| may_hoist) {
            return Operand::Invariant(self.invariants.pure(opcode, ty, args));
        }
        let key = (opcode, ty, self.flags(), Operands::from_slice(args));
        let known = self.node_ids.get(&key).copied();
        let node = known.unwrap_or_else(|| self.push(NodeKind::Pure(opcode, key.3.clone()), ty, None, true));
        self.node_ids.insert(key, node);
        Operand::Node(node)
    }

    pub fn datum(&self, operand: Operand) -> Option<&Datum> {
        let Operand::Invariant(id) = operand else { return None };
        if let InvariantKind::Const(datum) = &self.invariants.table[id].kind { Some(datum) } else { None }
    }

    fn definition(&self, operand: Operand) -> Option<(Opcode, Operands)> {
        let Operand::Node(node) = operand else { return None };
        if let NodeKind::Pure(opcode, args) = &self.ops[node].kind { Some((*opcode, args.clone())) } else { None }
    }

    fn simplify(&mut self, opcode: Opcode, ty: Type, args: &[Operand]) -> Option<Operand> {
        let is = |arg: usize, neutral_for: Opcode| {
            let datum = self.datum(args[arg]).filter(|_| self.folds_floats || !ty.is_float());
            datum.is_some_and(|datum| identity(neutral_for, ty).as_ref() == Some(datum))
        };
        match opcode {
            Opcode::Select if args[1] == args[2] => Some(args[1]),
            Opcode::Select => match self.datum(args[0])? {
                Datum::Scalar(condition) => Some(args[2 - *condition as usize]),
                Datum::Vector(_) => None,
            },
            Opcode::FMulAdd | Opcode::Fma if is(2, Opcode::FAdd) => Some(self.pure(Opcode::FMul, ty, &args[..2])),
            Opcode::PtrAdd | Opcode::Sub | Opcode::Shl | Opcode::LShr if is(1, Opcode::Add) => Some(args[0]),
            _ if args.len() == 2 && is(1, opcode) => Some(args[0]),
            _ if args.len() == 2 && is(0, opcode) => Some(args[1]),
            Opcode::Mul if is(1, Opcode::Add) => Some(args[1]),
            // Constant steps add up, so that an unrolled counter moves once in a pass.
            Opcode::Add | Opcode::PtrAdd if !ty.is_vector() => {
                let step = self.datum(args[1])?.bits();
                let (_, inner) = self.definition(args[0]).filter(|&(inner, _)| inner == opcode)?;
                let total = self.datum(inner[1])?.bits().wrapping_add(step);
                let total = Operand::Invariant(self.int(Type::int(ty.bits()), total as i128));
                Some(self.pure(opcode, ty, &[inner[0], total]))
            }
            _ => None,
        }
    }

    /// An `i1` that is true when `condition` is `value`.
    pub fn equals(&mut self, condition: Operand, value: bool) -> Operand {
        if value {
            return condition;
        }
        match self.definition(condition).and_then(|(opcode, args)| Some((opcode.opposite()?, args))) {
            Some((opcode, args)) => self.pure(opcode, Type::BOOL, &args),
            None => {
                let one = Operand::Invariant(self.int(Type::BOOL, 1));
                self.pure(Opcode::Xor, Type::BOOL, &[condition, one])
            }
        }
    }

    /// `condition`, and also `predicate` if there is one.
    pub fn under(&mut self, predicate: Option<Operand>, condition: Operand) -> Operand {
        predicate.map_or(condition, |predicate| self.pure(Opcode::And, Type::BOOL, &[predicate, condition]))
    }
}

impl Emit for Graph<'_> {
    type Value = InvariantId;

    fn value(&mut self, value: ValueId) -> InvariantId {
        let constant = self.function.as_constant(value).cloned();
        self.invariants
            .intern(constant.map_or(InvariantKind::Value(value), InvariantKind::Const), self.function[value].ty)
    }

    fn int(&mut self, ty: Type, value: i128) -> InvariantId {
        self.constant(Datum::int(ty, value), ty)
    }

    fn apply(&mut self, opcode: Opcode, ty: Type, args: &[InvariantId]) -> InvariantId {
        let args: Operands = args.iter().map(|&arg| Operand::Invariant(arg)).collect();
        match self.pure(opcode, ty, &args) {
            Operand::Invariant(result) => result,
            _ => unreachable!("an op on invariants is hoisted"),
        }
    }
}
