//! Every expansion against the opcode that it stands for.

use fastrand::Rng;
use index_vec::IndexVec;

use super::Action;
use super::graph::{Def, Graph, Kind, NodeId, Value, Values};
use crate::ir::Opcode::{self, *};
use crate::ir::{Datum, Type};
use crate::loops::body::InvariantKind;
use crate::loops::body::Invariants;
use crate::resources::Machine;
use crate::resources::machine::Operation;

/// A machine with a slow multiply, no conditional move and none of the optional operations.
fn bare_machine() -> Machine {
    Machine::load_with("r10000", &["cmov=false".parse().unwrap()]).unwrap()
}

/// A graph whose first nodes stand for values of these types.
fn graph_of<'m>(machine: &'m Machine, types: &[Type]) -> (Graph<'m>, Vec<Value>) {
    let mut graph = Graph::new(machine, Invariants::new(IndexVec::new()));
    let unknown = |&ty: &Type| {
        let node = graph.push(Kind::Alias, ty, Values::new());
        graph.value(node)
    };
    let values = types.iter().map(unknown).collect();
    (graph, values)
}

fn evaluate(graph: &Graph, inputs: &[Datum], result: Value) -> Datum {
    let read = |data: &IndexVec<NodeId, Datum>, value: Value| match value.def {
        Def::Node(node) => Datum::Scalar(value.ty.wrap(data[node].bits())),
        Def::Invariant(id) if let InvariantKind::Const(datum) = &graph.invariants.table[id].kind => datum.clone(),
        other => panic!("{other:?} is not expected"),
    };
    let mut data: IndexVec<NodeId, Datum> = inputs.iter().cloned().collect();
    for node in &graph.nodes.raw[inputs.len()..] {
        let Kind::Op(Action::Compute(opcode), operation) = node.kind else { panic!("{node:?} is not expected") };
        assert!(operation != Operation::Routine && !opcode.may_trap(), "{opcode} is left");
        let args: Vec<Datum> = node.args.iter().map(|&arg| read(&data, arg)).collect();
        data.push(opcode.evaluate(node.ty, node.args[0].ty, &args));
    }
    read(&data, result)
}

/// Any value, but often one near a power of two.
fn awkward(ty: Type, random: &mut Rng) -> Datum {
    let magnitude = match random.bool() {
        true => (1i128 << random.u32(..ty.bits())) + random.i128(-2..=2),
        false => random.i128(..) >> random.u32(64..128),
    };
    Datum::int(ty, if random.bool() { magnitude } else { -magnitude })
}

#[test]
fn expansions_compute_their_opcodes() {
    let (machine, mut random) = (bare_machine(), Rng::with_seed(1));
    let opcodes = [
        Select,
        SMin,
        SMax,
        UMin,
        UMax,
        Abs,
        SAddSat,
        SSubSat,
        UAddSat,
        USubSat,
        FunnelLeft,
        FunnelRight,
        Clz,
        Ctz,
        Popcount,
        ByteSwap,
        BitReverse,
    ];
    for (opcode, ty) in opcodes.into_iter().flat_map(|opcode| [8, 16, 32, 64].map(|bits| (opcode, Type::int(bits)))) {
        let mut types = vec![ty; opcode.arity()];
        if opcode == Select {
            types[0] = Type::BOOL;
        }
        let (mut graph, args) = graph_of(&machine, &types);
        let result = graph.pure(opcode, ty, &args);
        assert!(graph.is_settled(), "{opcode}.{ty}");
        assert!(graph.as_computed(result).is_none_or(|(found, _)| found != opcode), "{opcode}.{ty} is not expanded");
        for _ in 0..100 {
            let inputs: Vec<Datum> = types.iter().map(|&ty| awkward(ty, &mut random)).collect();
            assert_eq!(
                evaluate(&graph, &inputs, result),
                opcode.evaluate(ty, types[0], &inputs),
                "{opcode}.{ty} {inputs:?}"
            );
        }
    }
}

fn check_by_constant(
    machine: &Machine,
    opcode: Opcode,
    ty: Type,
    constant: &Datum,
    inputs: impl Iterator<Item = Datum>,
) {
    let (mut graph, args) = graph_of(machine, &[ty]);
    let b = graph.int(ty, constant.bits() as i128);
    let result =
        if opcode == Mul { Some(graph.binary(Mul, args[0], b)) } else { graph.divide_by_constant(opcode, args[0], b) };
    let Some(result) = result else { return assert_eq!(constant.bits(), 0) };
    for input in inputs {
        let args = [input, constant.clone()];
        assert_eq!(evaluate(&graph, &args[..1], result), opcode.evaluate(ty, ty, &args), "{opcode}.{ty} {args:?}");
    }
}

#[test]
fn products_and_quotients_by_constants_are_exact() {
    let (machine, mut random, narrow) = (bare_machine(), Rng::with_seed(2), Type::int(6));
    for opcode in [Mul, UDiv, SDiv, URem, SRem] {
        let all = || (0..64).map(|value| Datum::int(narrow, value));
        all().for_each(|constant| check_by_constant(&machine, opcode, narrow, &constant, all()));
        for ty in [Type::I32, Type::I64].repeat(100) {
            let constant = awkward(ty, &mut random);
            check_by_constant(&machine, opcode, ty, &constant, (0..20).map(|_| awkward(ty, &mut random)));
        }
    }
}
