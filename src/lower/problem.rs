//! The scheduling problem of a lowered loop: its classes, its edges and its register limits.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::{Action, File, Lowered, MachineOp, MemoryOrder};

use crate::problem::{Class, Edge, EdgeId, EdgeKind, Op, OpId, Problem, RegisterFile, RegisterFileId};
use crate::resources::{Machine, ResourceId, Use};

pub(super) fn build(lowered: &Lowered, machine: &Machine) -> Problem {
    let mut problem = Problem::new(lowered.problem.name.clone());
    problem.max_stages = lowered.problem.max_stages;
    let fixed = lowered.fixed_counts();
    let register_file =
        |file: File| RegisterFile { name: file.to_string(), limit: lowered.files.room(file, fixed[file as usize]) };
    problem.register_files = lowered.files.iter().map(register_file).collect();
    add_ops(&mut problem, lowered, machine);
    add_data_edges(&mut problem.edges, &lowered.ops, machine);
    problem.edges.extend(lowered.memory_order.iter().map(|order| memory_edge(order, &lowered.ops, machine)));
    add_check_edges(&mut problem.edges, lowered);
    problem
}

/// Adds the ops, with only the classes and resources that they use.
fn add_ops(problem: &mut Problem, lowered: &Lowered, machine: &Machine) {
    let mut resources: IndexVec<ResourceId, Option<ResourceId>> = index_vec![None; machine.resources.len()];
    let mut classes = FxHashMap::default();
    for (id, op) in lowered.ops.iter_enumerated() {
        let file = op.file.filter(|&file| file != File::Stack).unwrap_or(File::Int);
        let latency = op.done_at(machine);
        let class = *classes.entry((op.class, op.variant, file, latency)).or_insert_with(|| {
            let (class, variant) = (&machine.classes[op.class], op.variant(machine));
            let uses = variant.table.uses.iter().map(|&held| {
                let add = || problem.resources.push(machine.resources[held.resource].clone());
                Use { resource: *resources[held.resource].get_or_insert_with(add), ..held }
            });
            let table = uses.collect();
            let mut name = class.name.clone();
            if !variant.name.is_empty() {
                name = format!("{name}@{}", variant.name);
            }
            if file != File::Int {
                name = format!("{name}:{file}");
            }
            while problem.classes.iter().any(|other| other.name == name) {
                name.push('\'');
            }
            let register_file = RegisterFileId::new(lowered.files.iter().take_while(|&other| other != file).count());
            problem.classes.push(Class { name, latency, table, bad_iis: class.declared_bad_iis.clone(), register_file })
        });
        let variable = op.name.as_ref().map(|name| format!("_{name}")).unwrap_or_default();
        problem.ops.push(Op { name: format!("{}_{}{variable}", op.mnemonic(), id.index()), class });
    }
}

/// A reader never issues before its writer, and shares its cycle only from the same slot or a later one.
fn latency(from: &MachineOp, to: &MachineOp, cycles: i32, machine: &Machine) -> i32 {
    cycles.max(i32::from(from.variant(machine).slot > to.variant(machine).slot))
}

fn add_data_edges(edges: &mut IndexVec<EdgeId, Edge>, ops: &IndexVec<OpId, MachineOp>, machine: &Machine) {
    for (to, reader) in ops.iter_enumerated() {
        let first = edges.len();
        for (index, from, distance) in reader.producers() {
            let cycles = ops[from].done_at(machine) as i32 - reader.reads_at(index, machine) as i32;
            let latency = latency(&ops[from], reader, cycles, machine);
            let kind = if ops[from].file == Some(File::Stack) { EdgeKind::Order } else { EdgeKind::Data };
            match edges.raw[first..].iter_mut().find(|edge| (edge.from, edge.distance) == (from, distance)) {
                Some(same) => same.latency = same.latency.max(latency),
                None => _ = edges.push(Edge { from, to, latency, distance, kind }),
            }
        }
    }
}

/// A load sees the stores that are complete by its cycle, and not those that complete later.
fn memory_edge(order: &MemoryOrder, ops: &IndexVec<OpId, MachineOp>, machine: &Machine) -> Edge {
    let MemoryOrder { from, to, distance } = *order;
    let gap = i32::from(matches!(ops[to].action, Action::Store(_)));
    let cycles = ops[from].touches_memory_at(machine) as i32 - ops[to].touches_memory_at(machine) as i32 + gap;
    let latency = latency(&ops[from], &ops[to], cycles, machine);
    Edge { from, to, latency, distance, kind: EdgeKind::Order }
}

/// Checks resolve in program order, across passes too, and an anchored op issues after the check before it.
fn add_check_edges(edges: &mut IndexVec<EdgeId, Edge>, lowered: &Lowered) {
    let Some((last, _)) = lowered.checks().last() else { return };
    let (mut from, mut distance) = (last, 1);
    for (to, op) in lowered.ops.iter_enumerated() {
        let is_check = matches!(op.action, Action::Check { .. });
        if op.anchored || is_check && to != from {
            edges.push(Edge { from, to, latency: i32::from(op.anchored), distance, kind: EdgeKind::Order });
        }
        if is_check {
            (from, distance) = (to, 0);
        }
    }
}
