//! The cycles of code that is not pipelined: the longer of its critical path and its busiest resource.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, Op, Opcode, Terminator};
use crate::loops::body::{InvariantId, InvariantKind};
use crate::lower::{Lowered, Source, load_operation, operation_of, store_operation};
use crate::problem::OpId;
use crate::resources::machine::Operation;
use crate::resources::{Machine, ResourceId};

/// The simple ops that an expansion is taken to be.
const EXPANSION_OPS: u64 = 3;

/// Straight-line code, as it is added op by op.
struct StraightCode<'m> {
    machine: &'m Machine,
    held: IndexVec<ResourceId, f64>,
    path: u64,
}

impl<'m> StraightCode<'m> {
    fn new(machine: &'m Machine) -> Self {
        Self { machine, held: index_vec![0.0; machine.resources.len()], path: 0 }
    }

    /// Adds an op whose operands are ready at `ready`, and tells when its result is.
    fn add(&mut self, operation: Operation, ready: u64) -> u64 {
        let Some(class) = self.machine.class_of(operation).map(|class| &self.machine.classes[class]) else {
            if matches!(operation, Operation::Fma | Operation::Fma64) {
                let product = self.add(Operation::FloatMul, ready);
                return self.add(Operation::FloatAdd, product);
            }
            return (0..EXPANSION_OPS).fold(ready, |ready, _| self.add(Operation::Alu, ready));
        };
        for held in class.variants.iter().flat_map(|variant| &variant.table.uses) {
            self.held[held.resource] += held.total() as f64 / class.variants.len() as f64;
        }
        let done = ready + u64::from(class.timing.result - class.timing.operand(0));
        self.path = self.path.max(done);
        done
    }

    fn cycles(&self) -> u64 {
        let busy = self.held.iter().zip(&self.machine.resources).map(|(held, of)| held / f64::from(of.count));
        self.path.max(busy.fold(0.0, f64::max).round() as u64)
    }
}

/// The cycles of one run of a block of plain code. A call counts as a library routine.
pub fn block_cycles(function: &Function, block: BlockId, machine: &Machine) -> u64 {
    let (mut code, mut done) = (StraightCode::new(machine), FxHashMap::default());
    for &value in function.non_phis(block) {
        let inst = &function[value];
        let ready = inst.args.iter().filter_map(|arg| done.get(arg).copied()).max().unwrap_or(0);
        let operation = match inst.op {
            // These vanish into registers and addressing modes.
            Op::Pure(Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::Bitcast | Opcode::PtrAdd) => None,
            Op::Pure(opcode) => Some(operation_of(opcode, inst.ty, function[inst.args[0]].ty)),
            Op::Load(_) => Some(load_operation(inst.ty)),
            Op::Store(_) => Some(store_operation(function[inst.args[1]].ty)),
            Op::Call(_) | Op::Unsupported(_) => Some(Operation::Routine),
            Op::Const(_) | Op::Param(_) | Op::Global(_) | Op::Phi(_) | Op::Alloca => None,
        };
        done.insert(value, operation.map_or(ready, |operation| code.add(operation, ready)));
    }
    if let Terminator::Branch { condition, .. } = function[block].terminator {
        code.add(Operation::Branch, done.get(&condition).copied().unwrap_or(0));
    }
    code.cycles()
}

/// The cycles to compute the invariants, load the registers and test the guard.
pub(super) fn setup_cycles(lowered: &Lowered, machine: &Machine) -> u64 {
    let mut code = StraightCode::new(machine);
    let mut done: IndexVec<InvariantId, u64> = IndexVec::with_capacity(lowered.invariants.len());
    for invariant in &lowered.invariants {
        done.push(match &invariant.kind {
            InvariantKind::Const(_) | InvariantKind::Value(_) => 0,
            InvariantKind::Pure(opcode, args) => {
                let operation = operation_of(*opcode, invariant.ty, lowered.invariants[args[0]].ty);
                code.add(operation, args.iter().map(|&arg| done[arg]).max().unwrap_or(0))
            }
            InvariantKind::Load { address, when } => {
                code.add(load_operation(invariant.ty), done[*address].max(done[*when]))
            }
        });
    }
    for initial in lowered.ops.iter().flat_map(|op| &op.initial) {
        code.add(Operation::Alu, done[*initial]);
    }
    for (source, _) in lowered.fixed_values() {
        if let Source::SpilledInvariant(id) = source {
            code.add(store_operation(lowered.invariants[id].ty), done[id]);
        }
    }
    let tested = lowered.guard.into_iter().chain(lowered.finish.as_ref().map(|finish| finish.passes));
    if let Some(ready) = tested.map(|id| done[id]).max() {
        code.add(Operation::Branch, ready);
    }
    code.cycles()
}

/// The cycles of one pass of a loop's own ops when no two passes overlap, given its resource bound.
pub(super) fn sequential_cycles(lowered: &Lowered, res_mii: u64) -> u64 {
    let problem = &lowered.problem;
    let mut edges: Vec<_> = problem.edges.iter().filter(|edge| edge.distance == 0).collect();
    edges.sort_unstable_by_key(|edge| edge.to);
    let mut issue: IndexVec<OpId, i64> = index_vec![0; problem.ops.len()];
    for edge in edges {
        issue[edge.to] = issue[edge.to].max(issue[edge.from] + i64::from(edge.latency));
    }
    issue.iter().map(|&time| time as u64 + 1).fold(res_mii, u64::max)
}
