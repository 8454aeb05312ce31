//! Turns the live part of a graph into a list of ops, and carried values into distances between passes.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::graph::{Def, Graph, Kind, Node, NodeId, Value};
use super::import::Imported;
use super::pruner::Pruner;
use super::{Action, Exit, Files, Finish, Input, Lowered, MachineOp, MemoryOrder, Output, Source};
use crate::ir::{Opcode, Type};
use crate::loops::Body;
use crate::loops::body::{self, InvariantId};
use crate::problem::{OpId, Problem};
use crate::resources::Machine;
use crate::resources::machine::Operation;

/// Every machine takes constants up to this size, such as shift amounts, in the instruction.
const MIN_IMMEDIATE: u32 = 127;

/// The result has no variants and no problem yet.
pub(super) fn linearise(mut imported: Imported, body: &Body, name: &str, files: Files) -> Lowered {
    let places = Places::find(&mut imported);
    let Imported { graph, pointers, finish, live_out, results, .. } = imported;
    let Graph { machine, invariants, nodes, .. } = graph;
    let mut ids = index_vec![None; nodes.len()];
    for (index, &node) in places.order.iter().enumerate() {
        ids[node] = Some(OpId::new(index));
    }
    let mut writer = Writer { machine, body, files, places: &places, ids, pruner: Pruner::new(invariants.table) };

    let guard = body.guard.map(|guard| writer.pruner.keep(guard));
    let finish = body.count.as_ref().zip(finish).map(|(count, exit)| Finish {
        passes: writer.pruner.keep(count.passes),
        live_out: live_out.iter().map(|&value| writer.input(value)).collect(),
        exit: writer.exit(exit),
    });
    let pointers = pointers.into_iter().map(|start| writer.pruner.keep(start)).collect();
    let ops = places.order.iter().filter_map(|&id| writer.op(id, &nodes[id])).collect();
    let op_of = |node: body::NodeId| results[node].as_node().and_then(|node| writer.ids[node]);
    let orders = body.dependences.iter();
    let memory_order = orders
        .filter_map(|d| Some(MemoryOrder { from: op_of(d.from)?, to: op_of(d.to)?, distance: d.distance }))
        .collect();
    let (invariants, problem) = (writer.pruner.kept, Problem::new(name));
    Lowered {
        header: body.header,
        unroll: body.unroll,
        invariants,
        guard,
        finish,
        pointers,
        ops,
        files,
        problem,
        memory_order,
    }
}

/// Which op holds each live value, and from how many passes before.
struct Places {
    of: IndexVec<NodeId, Option<(NodeId, u32)>>,
    /// What each op is taken to have given before the first pass.
    initial: IndexVec<NodeId, Vec<InvariantId>>,
    /// The ops, in program order.
    order: Vec<NodeId>,
}

impl Places {
    fn find(imported: &mut Imported) -> Self {
        let counts = imported.use_counts();
        let live: Vec<NodeId> = counts.indices().filter(|&node| counts[node] > 0).collect();
        let graph = &mut imported.graph;
        let mut places = Self {
            of: index_vec![None; counts.len()],
            initial: index_vec![Vec::new(); counts.len()],
            order: Vec::new(),
        };
        for &node in &live {
            places.add_induction(graph, node, &counts);
        }
        for &node in &live {
            match graph.nodes[node].kind {
                Kind::Op(..) if places.of[node].is_none() => {
                    places.of[node] = Some((node, 0));
                    places.order.push(node);
                }
                Kind::Alias => places.of[node] = graph.nodes[node].args[0].as_node().map(|load| (load, 0)),
                _ => {}
            }
        }
        // An induction variable that no op reads ahead steps last, when its old value is no longer needed.
        let ahead: FxHashSet<NodeId> =
            places.of.iter().flatten().filter(|place| place.1 == 0).map(|place| place.0).collect();
        places.order.sort_by_key(|node| !ahead.contains(node));
        let mut visited = index_vec![false; counts.len()];
        for &node in &live {
            places.follow_carried(graph, node, &mut visited);
        }
        places
    }

    /// Makes a linear value the previous result of an add. The same value one pass on is then that add's result.
    fn add_induction(&mut self, graph: &mut Graph, node: NodeId, counts: &IndexVec<NodeId, u32>) {
        let (Kind::Linear { start, step }, None) = (graph.nodes[node].kind.clone(), self.of[node]) else { return };
        let opcode = if start.ty.is_ptr() { Opcode::PtrAdd } else { Opcode::Add };
        let second = graph.binary(opcode, start, step);
        if let Some(ahead) = graph.find_linear(second, step).and_then(Value::as_node).filter(|&ahead| counts[ahead] > 0)
        {
            self.of[ahead].get_or_insert((node, 0));
        }
        graph.nodes[node].args = smallvec![graph.value(node), step];
        graph.nodes[node].kind = Kind::Op(Action::Compute(opcode), Operation::Alu);
        self.of[node] = Some((node, 1));
        self.initial[node].extend(start.as_invariant());
        self.order.push(node);
    }

    /// Places a chain of carried values, from its far end.
    fn follow_carried(&mut self, graph: &mut Graph, first: NodeId, visited: &mut IndexVec<NodeId, bool>) {
        let (mut chain, mut at) = (Vec::new(), Some(first));
        while let Some(node) = at
            && let Kind::Carried { initial } = graph.nodes[node].kind
            && !std::mem::replace(&mut visited[node], true)
        {
            chain.push((node, initial));
            at = graph.nodes[node].args[0].as_node();
        }
        for (node, initial) in chain.into_iter().rev() {
            let next = graph.nodes[node].args[0];
            // An op's earlier results can stand for the value only if they are wide enough and start out the same.
            let shared = next.as_node().and_then(|next| self.of[next]).filter(|&(op, distance)| {
                graph.nodes[op].ty.bits() >= graph.invariants.table[initial].ty.bits()
                    && self.initial[op].get(distance as usize).is_none_or(|&other| other == initial)
            });
            let (op, distance) = shared.unwrap_or_else(|| {
                let copy = graph.copy(next);
                self.of.push(Some((copy, 0)));
                self.initial.push(Vec::new());
                self.order.push(copy);
                (copy, 0)
            });
            if self.initial[op].len() == distance as usize {
                self.initial[op].push(initial);
            }
            self.of[node] = Some((op, distance + 1));
        }
    }
}

struct Writer<'a> {
    machine: &'a Machine,
    body: &'a Body,
    files: Files,
    places: &'a Places,
    ids: IndexVec<NodeId, Option<OpId>>,
    pruner: Pruner,
}

impl Writer<'_> {
    fn op(&mut self, id: NodeId, node: &Node) -> Option<MachineOp> {
        let Kind::Op(action, operation) = &node.kind else { return None };
        let action = match action.clone() {
            Action::Check { expected, exit } => Action::Check { expected, exit: Box::new(self.exit(*exit)) },
            other => other,
        };
        let origin = node.origin.map(|origin| &self.body.ops[origin]);
        Some(MachineOp {
            action,
            inputs: node.args.iter().map(|&arg| self.input(arg)).collect(),
            runs_if: node.runs_if,
            ty: node.ty,
            file: (node.ty != Type::VOID).then(|| self.files.holding(node.ty)),
            initial: self.places.initial[id].iter().map(|&initial| self.pruner.keep(initial)).collect(),
            anchored: node.anchored,
            class: self.machine.class_of(*operation).expect("only operations that the machine has are selected"),
            variant: 0,
            line: origin.map_or(0, |origin| origin.line),
            name: origin.and_then(|origin| origin.name.clone()),
        })
    }

    fn input(&mut self, Value { def, ty }: Value) -> Input {
        let source = match def {
            Def::Invariant(id) => {
                let id = self.pruner.keep(id);
                let small = |value: i128| value.unsigned_abs() <= self.machine.max_offset.max(MIN_IMMEDIATE).into();
                if self.pruner.kept[id].as_int().is_some_and(small) {
                    Source::Immediate(id)
                } else {
                    Source::Invariant(id)
                }
            }
            Def::Node(node) => {
                let place = self.places.of[node].and_then(|(op, distance)| Some((self.ids[op]?, distance)));
                let (op, distance) = place.expect("every live value has a place");
                Source::Result { op, distance }
            }
            Def::Pointer(pointer) => Source::Pointer(pointer),
            Def::Scratch => Source::Scratch,
        };
        Input { source, ty }
    }

    fn exit(&mut self, mut exit: Exit) -> Exit {
        for (_, output) in &mut exit.bindings {
            match output {
                Output::Invariant(id) => *id = self.pruner.keep(*id),
                Output::Linear { start, step } => (*start, *step) = (self.pruner.keep(*start), self.pruner.keep(*step)),
                Output::Input(_) => {}
            }
        }
        exit
    }
}
