//! Addressing modes: for streams, which advance by a fixed step, and for computed addresses.

use index_vec::{IndexVec, index_vec};
use smallvec::smallvec;

use super::graph::{Def, Graph, Value, Values};
use super::{Access, AddressForm, PointerId};
use crate::ir::{Opcode, Type};
use crate::loops::Body;
use crate::loops::body::{Address, InvariantId, InvariantKind, Node, NodeKind, StreamId};
use crate::resources::machine::AddressMode;

/// One in so many integer registers may be a post-incremented pointer, with and without offsets to use instead.
const POINTER_SHARE_WITH_OFFSETS: usize = 3;
const POINTER_SHARE: usize = 2;
/// A stream gets pointers while those past its second, times the ops of the body, are within this for each register.
const POINTER_OPS_PER_REGISTER: usize = 6;

/// The inputs that form an address, and how.
pub(super) type Formed = (Values, Access);

/// How the accesses of one stream get their addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Plan {
    /// Each advances a pointer of its own. That costs a register each, and no op.
    PostIncrement,
    /// Invariant bases, and an index that several streams share, multiplied by this.
    SharedIndex(u8),
    /// Offsets from one induction variable.
    Induction,
}

pub(super) struct Streams {
    plans: IndexVec<StreamId, Plan>,
    pub pointers: IndexVec<PointerId, InvariantId>,
}

impl Streams {
    /// `registers` is the size of the integer file; `predicated` tells which accesses will keep a predicate.
    pub fn plan(graph: &Graph, body: &Body, registers: u32, predicated: impl Fn(&Node) -> bool) -> Self {
        let machine = graph.machine;
        let mut accesses: IndexVec<StreamId, Vec<(&Node, i64)>> = index_vec![Vec::new(); body.streams.len()];
        for node in &body.ops {
            if let Some(Address::Stream { stream, offset }) = node.address() {
                accesses[stream].push((node, offset));
            }
        }
        let mut plans = index_vec![Plan::Induction; body.streams.len()];
        let mut order: Vec<StreamId> = accesses.indices().filter(|&stream| !accesses[stream].is_empty()).collect();
        order.sort_by_key(|&stream| accesses[stream].len());
        let mut spare = registers as usize
            / if machine.addresses(AddressMode::Offset) { POINTER_SHARE_WITH_OFFSETS } else { POINTER_SHARE };
        // In a long body one add matters less than the registers that a shared pointer saves.
        let is_worth_pointers = |accesses: usize| {
            !machine.addresses(AddressMode::Offset)
                || accesses.saturating_sub(2) * body.ops.len() <= POINTER_OPS_PER_REGISTER * registers as usize
        };
        let mut indexable = Vec::new();
        for stream in order {
            let (uses, step) = (&accesses[stream], body.streams[stream].step);
            if machine.addresses(AddressMode::PostIncrement)
                && uses.len() <= spare
                && is_worth_pointers(uses.len())
                && !uses.iter().any(|(node, _)| predicated(node))
            {
                spare -= uses.len();
                plans[stream] = Plan::PostIncrement;
            } else if machine.addresses(AddressMode::IndexedOffset) || uses.iter().all(|access| access.1 == uses[0].1) {
                let size = accessed_type(body, uses[0].0).bytes();
                let same_size = uses.iter().all(|(node, _)| accessed_type(body, node).bytes() == size);
                let constant = body.invariants[step].as_int();
                let whole =
                    constant.is_some_and(|step| same_size && graph.can_scale(size) && step % i128::from(size) == 0);
                let scale = if whole { size as u8 } else { 1 };
                if scale > 1 || machine.addresses(AddressMode::Indexed) {
                    indexable.push((constant.map(|step| step / i128::from(scale)).ok_or(step), stream, scale));
                }
            }
        }
        indexable.sort_unstable();
        for &(_, stream, scale) in indexable.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1).flatten() {
            plans[stream] = Plan::SharedIndex(scale);
        }
        Self { plans, pointers: IndexVec::new() }
    }

    /// The address of one access to a stream.
    pub fn form(&mut self, graph: &mut Graph, body: &Body, stream: StreamId, offset: i64, ty: Type) -> Formed {
        let (start, step) = (graph.invariant(body.streams[stream].start), graph.invariant(body.streams[stream].step));
        match self.plans[stream] {
            Plan::PostIncrement => {
                let first = graph.with_int(Opcode::PtrAdd, start, offset.into());
                let pointer = self.pointers.next_idx();
                self.pointers.extend(first.as_invariant());
                let inputs = smallvec![Value { def: Def::Pointer(pointer), ty: start.ty }, step];
                (inputs, Access { ty, form: AddressForm::PostIncrement, offset: 0 })
            }
            Plan::SharedIndex(scale) => {
                let step = graph.with_int(Opcode::AShr, step, scale.ilog2().into());
                let zero = graph.int(step.ty, 0);
                let index = graph.linear(zero, step);
                let (base, offset) = graph.displace(start, offset, AddressMode::IndexedOffset);
                (smallvec![base, index], Access { ty, form: AddressForm::Indexed { scale, signed: true }, offset })
            }
            Plan::Induction => {
                let pointer = graph.linear(start, step);
                graph.based(pointer, offset, ty)
            }
        }
    }
}

impl Graph<'_> {
    /// The best mode for a computed address.
    pub(super) fn match_address(&mut self, address: Value, ty: Type) -> Formed {
        let (address, offset) = self.without_offset(address);
        if let Some((Opcode::PtrAdd, &[base, index])) = self.as_computed(address)
            && let Some((index, form)) = self.match_index(index, ty)
        {
            let (base, inner) = self.without_offset(base);
            let offset = offset.wrapping_add(inner);
            if offset == 0 || base.as_invariant().is_some() || self.fits(offset, AddressMode::IndexedOffset) {
                let (base, offset) = self.displace(base, offset, AddressMode::IndexedOffset);
                return (smallvec![base, index], Access { ty, form, offset });
            }
        }
        self.based(address, offset, ty)
    }

    fn match_index(&self, bytes: Value, ty: Type) -> Option<(Value, AddressForm)> {
        let (index, scale) = match self.as_computed(bytes) {
            Some((Opcode::Shl, &[index, amount]))
                if self.can_scale(ty.bytes()) && self.as_int(amount) == Some(ty.bytes().ilog2().into()) =>
            {
                (index, ty.bytes() as u8)
            }
            _ => self.machine.addresses(AddressMode::Indexed).then_some((bytes, 1))?,
        };
        Some(match self.as_computed(index) {
            Some((opcode @ (Opcode::SExt | Opcode::ZExt), &[word])) if word.ty == Type::I32 => {
                (word, AddressForm::Indexed { scale, signed: opcode == Opcode::SExt })
            }
            _ => (index, AddressForm::Indexed { scale, signed: true }),
        })
    }

    /// Splits the constants off a sum.
    fn without_offset(&self, mut address: Value) -> (Value, i64) {
        let mut total = 0i64;
        loop {
            let hoisted = address.as_invariant().map(|id| &self.invariants.table[id].kind);
            let (base, offset) = match (hoisted, self.as_computed(address)) {
                (Some(InvariantKind::Pure(Opcode::PtrAdd, args)), _) => {
                    (self.invariant(args[0]), self.invariant(args[1]))
                }
                (_, Some((Opcode::PtrAdd, &[base, offset]))) => (base, offset),
                _ => return (address, total),
            };
            let Some(offset) = self.as_int(offset) else { return (address, total) };
            (address, total) = (base, total.wrapping_add(offset as i64));
        }
    }

    fn based(&mut self, base: Value, offset: i64, ty: Type) -> Formed {
        let (base, offset) = self.displace(base, offset, AddressMode::Offset);
        (smallvec![base], Access { ty, form: AddressForm::Base, offset })
    }

    /// Leaves `offset` for the instruction if `mode` takes it, and otherwise adds it to `base`.
    fn displace(&mut self, base: Value, offset: i64, mode: AddressMode) -> (Value, i64) {
        if self.fits(offset, mode) { (base, offset) } else { (self.with_int(Opcode::PtrAdd, base, offset.into()), 0) }
    }

    fn fits(&self, offset: i64, mode: AddressMode) -> bool {
        self.machine.addresses(mode) && offset.unsigned_abs() <= self.machine.max_offset.into()
    }

    fn can_scale(&self, size: u64) -> bool {
        self.machine.addresses(AddressMode::Scaled) && matches!(size, 2 | 4 | 8)
    }
}

/// The type that a load or store has in memory.
pub(super) fn accessed_type(body: &Body, node: &Node) -> Type {
    if let NodeKind::Store(_, value) = node.kind { body.type_of(value) } else { node.ty }
}
