//! Walks a body into a graph, making each op that may trap safe in the way that the machine allows.

use index_vec::IndexVec;
use smallvec::smallvec;

use super::address::{Formed, Streams, accessed_type};
use super::graph::{Def, Graph, Kind, NodeId, Value, Values};
use super::invariants::Invariants;
use super::{Access, Action, AddressForm, Exit, Files, Output, PointerId, memory_operation, operation_of};
use crate::ir::{Flags, Opcode, Type};
use crate::loops::Body;
use crate::loops::body::{self, Address, Binding, CarriedId, InvariantId, Node, NodeKind, Operand, Resume};
use crate::resources::Machine;
use crate::resources::machine::{LoopControl, Operation};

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
    let mut importer =
        Importer { body, graph, streams, speculation, carried: IndexVec::new(), results: IndexVec::new() };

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
    let mut imported = Imported { graph, pointers: streams.pointers, finish, live_out, results, contracts };
    if let Some(count) = &body.count {
        close_loop(&mut imported, count.passes);
    }
    imported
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

    fn close_carried(&mut self) {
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
            NodeKind::Pure(opcode, args) => {
                let args: Values = args.iter().map(|&arg| self.operand(arg)).collect();
                match opcode.may_trap() {
                    true => self.divide(node, *opcode, args[0], args[1]),
                    false => self.graph.pure(*opcode, node.ty, &args),
                }
            }
            NodeKind::Load(address) => {
                let (args, access) = self.address(node, *address);
                let non_faulting = !node.speculable && self.speculation.non_faulting;
                let kind = Kind::Op(Action::Load { access, non_faulting }, memory_operation(node.ty, true));
                let load = self.graph.push(kind, node.ty, args);
                self.protect(load, node)
            }
            NodeKind::Store(address, value) => {
                let (mut args, access) = self.address(node, *address);
                args.insert(0, self.operand(*value));
                let store =
                    self.graph.push(Kind::Op(Action::Store(access), memory_operation(access.ty, false)), node.ty, args);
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

/// Adds the ops that close a counted loop.
fn close_loop(imported: &mut Imported, passes: InvariantId) {
    let control = imported.graph.machine.loop_control;
    let existing = (control == LoopControl::CompareBranch).then(|| live_induction(imported)).flatten();
    let is_empty = imported.use_counts().iter().all(|&count| count == 0);
    let graph = &mut imported.graph;
    let (args, step) = match control {
        LoopControl::Hardware if !is_empty => return,
        LoopControl::Hardware | LoopControl::Counter => (Values::new(), 0),
        LoopControl::CompareBranch | LoopControl::Decrement => {
            let later = graph.with_int(Opcode::Add, graph.invariant(passes), -1);
            match existing {
                Some((start, step, size)) => {
                    let later = graph.convert(later, step.ty);
                    let span = graph.binary(Opcode::Mul, later, step);
                    let last = graph.binary(if start.ty.is_ptr() { Opcode::PtrAdd } else { Opcode::Add }, start, span);
                    (smallvec![graph.linear(start, step), last], size)
                }
                None => {
                    let (down, zero) = (graph.int(later.ty, -1), graph.int(later.ty, 0));
                    (smallvec![graph.linear(later, down), zero], -1)
                }
            }
        }
    };
    graph.push(Kind::Op(Action::Repeat { step }, Operation::Branch), Type::VOID, args);
}

/// The start and constant step of an induction variable that the loop has anyway, and which cannot lap its range.
fn live_induction(imported: &Imported) -> Option<(Value, Value, i64)> {
    let (graph, counts) = (&imported.graph, imported.use_counts());
    graph.nodes.iter().zip(&counts).find_map(|(node, &count)| match node.kind {
        Kind::Linear { start, step } if count > 0 && start.ty.bits() == 64 => {
            Some((start, step, i16::try_from(graph.as_int(step)?).ok()?.into()))
        }
        _ => None,
    })
}
