//! Walks a body into a graph, making each op that may trap safe in the way that the machine allows.

use index_vec::IndexVec;
use smallvec::smallvec;

use super::address::{Formed, Streams, accessed_type};

use super::graph::{Def, Graph, Kind, NodeId, Value, Values};
use super::{
    Access, Action, AddressForm, Exit, Files, Output, PointerId, load_operation, operation_of, store_operation,
};
use crate::ir::{Flags, Opcode, Type};
use crate::loops::Body;
use crate::loops::body::Invariants;
use crate::loops::body::{self, Address, Binding, CarriedId, InvariantId, Node, NodeKind, Operand, Resume};
use crate::resources::Machine;
use crate::resources::machine::Operation;

/// How far back a chain of carried values is followed to a load.
const MAX_WIDENED_DISTANCE: usize = 64;

/// A body as a graph.
pub(super) struct Imported<'m> {
    pub graph: Graph<'m>,
    pub pointers: IndexVec<PointerId, InvariantId>,
    /// The end of a counted loop.
    pub finish: Option<Exit>,
    pub live_out: Values,
    /// For each op of the body, its result, or the op itself if it has none.
    pub results: IndexVec<body::NodeId, Value>,
    /// For each op of the body, whether it may be fused with another.
    pub contracts: IndexVec<body::NodeId, bool>,
}

impl Imported<'_> {
    /// How often each node is read by those that are live, counting an effect as a read; 0 for a dead one.
    pub fn use_counts(&self) -> IndexVec<NodeId, u32> {
        let nodes = &self.graph.nodes;
        let mut counts = index_vec::index_vec![0; nodes.len()];
        let mut reads: Vec<NodeId> = nodes.indices().filter(|&node| nodes[node].has_effect()).collect();
        reads.extend(self.live_out.iter().filter_map(|value| value.as_node()));
        while let Some(node) = reads.pop() {
            counts[node] += 1;
            if counts[node] == 1 {
                reads.extend(nodes[node].args.iter().filter_map(|arg| arg.as_node()));
            }
        }
        counts
    }
}

pub(super) fn import<'m>(body: &Body, machine: &'m Machine, files: &Files, non_faulting_loads: bool) -> Imported<'m> {
    let graph = Graph::new(machine, Invariants::new(body.invariants.clone()));
    let wanted = !machine.predication || body.checks().next().is_some();
    let speculation = Speculation { non_faulting: non_faulting_loads && machine.non_faulting_loads && wanted };
    let predicated = |node: &Node| node.predicate.is_some() && speculation.may_trap(node);
    let streams = Streams::plan(&graph, body, files.nominal_ints(), predicated);
    let mut importer = Importer {
        body,
        graph,
        streams,
        speculation,
        carried: IndexVec::new(),
        widened: Vec::new(),
        results: IndexVec::new(),
    };

    importer.carried = body.carried.indices().map(|id| importer.open_carried(id)).collect();
    for (id, node) in body.ops.iter_enumerated() {
        importer.graph.origin = Some(id);
        let result = importer.node(node);
        importer.results.push(result);
    }
    importer.graph.origin = None;
    importer.close_carried();
    let mut live_out = Values::new();
    let finish = body.count.as_ref().map(|count| importer.exit(&count.finish, &mut live_out));

    let Importer { graph, streams, results, .. } = importer;
    let contracts = body.ops.iter().map(|node| node.flags.contains(Flags::CONTRACT)).collect();
    Imported { graph, pointers: streams.pointers, finish, live_out, results, contracts }
}

/// Whether loads are made harmless by their non-faulting form.
#[derive(Clone, Copy)]
struct Speculation {
    non_faulting: bool,
}

impl Speculation {
    /// Whether the op must not run where the plain loop would not run it.
    fn may_trap(self, node: &Node) -> bool {
        !(node.speculable || self.non_faulting && matches!(node.kind, NodeKind::Load(_)))
    }
}

struct Importer<'b, 'm> {
    body: &'b Body,
    graph: Graph<'m>,
    streams: Streams,
    speculation: Speculation,
    carried: IndexVec<CarriedId, Value>,
    /// Carried values that are extended by an opcode, each with the node that carries the result.
    widened: Vec<(Opcode, CarriedId, NodeId)>,
    results: IndexVec<body::NodeId, Value>,
}

impl Importer<'_, '_> {
    fn operand(&self, operand: Operand) -> Value {
        match operand {
            Operand::Invariant(id) => self.graph.invariant(id),
            Operand::Node(id) => self.results[id],
            Operand::Carried(id) => self.carried[id],
        }
    }

    fn open_carried(&mut self, id: CarriedId) -> Value {
        let initial = self.body.carried[id].initial;
        let start = self.graph.invariant(initial);
        if let Some(step) = self.step_of(id) {
            return self.graph.linear(start, step);
        }
        let node = self.graph.push(Kind::Carried { initial }, start.ty, Values::new());
        self.graph.value(node)
    }

    /// What a pass adds to a carried value, if it only adds and subtracts invariants.
    fn step_of(&mut self, id: CarriedId) -> Option<Value> {
        let ty = self.body.type_of(Operand::Carried(id));
        if ty.is_vector() || ty.is_float() || ty.bits() < 2 {
            return None;
        }
        let (mut at, mut step) = (self.body.carried[id].next, self.graph.int(Type::int(ty.bits()), 0));
        while at != Operand::Carried(id) {
            let Operand::Node(node) = at else { return None };
            let NodeKind::Pure(opcode, args) = &self.body.ops[node].kind else { return None };
            let (opcode, rest, term) = match (opcode, &args[..]) {
                (Opcode::Sub, &[rest, Operand::Invariant(term)]) => (Opcode::Sub, rest, term),
                (Opcode::Add | Opcode::PtrAdd, &[rest, Operand::Invariant(term)])
                | (Opcode::Add, &[Operand::Invariant(term), rest]) => (Opcode::Add, rest, term),
                _ => return None,
            };
            (at, step) = (rest, self.graph.binary(opcode, step, self.graph.invariant(term)));
        }
        Some(step)
    }

    /// The extension of a value that was loaded in an earlier pass. It is carried wide, since the load extends for free.
    fn widened(&mut self, opcode: Opcode, ty: Type, operand: Operand) -> Option<Value> {
        let (Opcode::SExt | Opcode::ZExt, Operand::Carried(id), false) = (opcode, operand, ty.is_vector()) else {
            return None;
        };
        if let Some(&(.., node)) =
            self.widened.iter().find(|known| (known.0, known.1, self.graph.nodes[known.2].ty) == (opcode, id, ty))
        {
            return Some(self.graph.value(node));
        }
        let earlier = |operand: &Operand| {
            if let Operand::Carried(id) = *operand { Some(self.body.carried[id].next) } else { None }
        };
        let Operand::Node(origin) = std::iter::successors(Some(operand), earlier).take(MAX_WIDENED_DISTANCE).last()?
        else {
            return None;
        };
        if !matches!(self.body.ops[origin].kind, NodeKind::Load(_)) || self.body.ops[origin].ty == Type::BOOL {
            return None;
        }
        // A register holds a narrow value with zeros above it already.
        let narrow = self.body.carried[id].initial;
        let initial =
            if opcode == Opcode::ZExt { narrow } else { self.graph.invariants.pure(opcode, ty, smallvec![narrow]) };
        let node = self.graph.push(Kind::Carried { initial }, ty, Values::new());
        self.widened.push((opcode, id, node));
        Some(self.graph.value(node))
    }

    fn close_carried(&mut self) {
        let mut index = 0;
        while let Some(&(opcode, id, node)) = self.widened.get(index) {
            let (ty, next) = (self.graph.nodes[node].ty, self.body.carried[id].next);
            let wide =
                self.widened(opcode, ty, next).unwrap_or_else(|| self.graph.pure(opcode, ty, &[self.operand(next)]));
            (self.graph.nodes[node].args, index) = (smallvec![wide], index + 1);
        }
        for (id, carried) in self.body.carried.iter_enumerated() {
            let next = self.operand(carried.next);
            if let Some(node) = self.carried[id].as_node().map(|node| &mut self.graph.nodes[node])
                && matches!(node.kind, Kind::Carried { .. })
            {
                node.args = smallvec![next];
            }
        }
    }

    fn node(&mut self, node: &Node) -> Value {
        match &node.kind {
            NodeKind::Pure(opcode, operands) => {
                let args: Values = operands.iter().map(|&arg| self.operand(arg)).collect();
                match opcode.may_trap() {
                    _ if let Some(wide) = self.widened(*opcode, node.ty, operands[0]) => wide,
                    true => self.divide(node, *opcode, args[0], args[1]),
                    false => self.graph.pure(*opcode, node.ty, &args),
                }
            }
            NodeKind::Load(address) => {
                let (args, access) = self.address(node, *address);
                let non_faulting = !node.speculable && self.speculation.non_faulting;
                let kind = Kind::Op(Action::Load { access, non_faulting }, load_operation(node.ty));
                let load = self.graph.push(kind, node.ty, args);
                self.protect(load, node)
            }
            NodeKind::Store(address, value) => {
                let (mut args, access) = self.address(node, *address);
                args.insert(0, self.operand(*value));
                let store = self.graph.push(Kind::Op(Action::Store(access), store_operation(access.ty)), node.ty, args);
                self.protect(store, node)
            }
            NodeKind::Check(check) => {
                let (condition, sense) = self.graph.without_negation(self.operand(check.condition));
                let mut args = smallvec![condition];
                let exit = Box::new(self.exit(&check.resume, &mut args));
                let action = Action::Check { expected: check.expected == sense, exit };
                let check = self.graph.push(Kind::Op(action, Operation::Branch), Type::VOID, args);
                self.graph.value(check)
            }
        }
    }

    /// The condition that has to keep an op from trapping, on a machine that cannot predicate it.
    fn unpredicated_condition(&self, node: &Node) -> Option<Value> {
        let needed = !self.graph.machine.predication && self.speculation.may_trap(node);
        node.predicate.filter(|_| needed).map(|predicate| self.operand(predicate))
    }

    /// Anchors an op that may trap, and gives it its predicate where the machine has them.
    fn protect(&mut self, id: NodeId, node: &Node) -> Value {
        if self.speculation.may_trap(node) {
            self.graph.nodes[id].anchored = true;
            if let Some(predicate) = node.predicate.filter(|_| self.graph.machine.predication) {
                let (condition, sense) = self.graph.without_negation(self.operand(predicate));
                self.graph.nodes[id].args.push(condition);
                self.graph.nodes[id].runs_if = Some(sense);
            }
        }
        self.graph.value(id)
    }

    fn divide(&mut self, node: &Node, opcode: Opcode, a: Value, mut b: Value) -> Value {
        if let Some(value) = self.graph.divide_by_constant(opcode, a, b) {
            return value;
        }
        if let Some(condition) = self.unpredicated_condition(node) {
            let one = self.graph.int(b.ty, 1);
            b = self.graph.pure(Opcode::Select, b.ty, &[condition, b, one]);
        }
        let machine = self.graph.machine;
        let has_divider = machine.class_of(operation_of(opcode, a.ty, a.ty)) != machine.class_of(Operation::Routine);
        let issued = match opcode {
            Opcode::URem if has_divider => Opcode::UDiv,
            Opcode::SRem if has_divider => Opcode::SDiv,
            _ => opcode,
        };
        let division = self.graph.compute(issued, a.ty, smallvec![a, b]);
        let result = self.protect(division, node);
        if issued == opcode { result } else { self.graph.remainder(a, b, result) }
    }

    fn address(&mut self, node: &Node, address: Address) -> Formed {
        let ty = accessed_type(self.body, node);
        let Some(condition) = self.unpredicated_condition(node) else {
            return match address {
                Address::Stream { stream, offset } => self.streams.form(&mut self.graph, self.body, stream, offset, ty),
                Address::Computed(pointer) => self.graph.match_address(self.operand(pointer), ty),
            };
        };
        let pointer = match address {
            Address::Stream { stream, offset } => {
                let body::Stream { start, step } = self.body.streams[stream];
                let first = self.graph.with_int(Opcode::PtrAdd, self.graph.invariant(start), offset.into());
                self.graph.linear(first, self.graph.invariant(step))
            }
            Address::Computed(pointer) => self.operand(pointer),
        };
        let scratch = Value { def: Def::Scratch, ty: pointer.ty };
        let safe = self.graph.pure(Opcode::Select, pointer.ty, &[condition, pointer, scratch]);
        (smallvec![safe], Access { ty, form: AddressForm::Base, offset: 0 })
    }

    /// Adds to `saved` the values that have to be in registers to go on at `resume`.
    fn exit(&mut self, resume: &Resume, saved: &mut Values) -> Exit {
        let mut output = |binding| {
            let value = match binding {
                Binding::Linear { start, step } => return Output::Linear { start, step },
                Binding::Operand(operand) => self.operand(operand),
            };
            let linear = self.graph.as_linear(value).filter(|_| self.body.count.is_some());
            let linear = linear.and_then(|(start, step)| start.as_invariant().zip(step.as_invariant()));
            match (value.as_invariant(), linear) {
                (Some(invariant), _) => Output::Invariant(invariant),
                (_, Some((start, step))) => Output::Linear { start, step },
                _ => Output::Input(saved.iter().position(|&known| known == value).unwrap_or_else(|| {
                    saved.push(value);
                    saved.len() - 1
                })),
            }
        };
        let bindings = resume.bindings.iter().map(|&(value, binding)| (value, output(binding))).collect();
        Exit { block: resume.block, position: resume.position, reenter: resume.reenter, bindings }
    }
}
