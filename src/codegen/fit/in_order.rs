//! A list scheduler for long loops that spill. A search is slow on them, and their program order is known to work.

use index_vec::index_vec;

use crate::modulo::{FullSlots, Instance, ModuloTable, Scheduler, Search, Verdict};
use crate::problem::{Cycle, Direction, Times};

/// An II at which the ops find no room is raised by this fraction of itself, and one that takes too many registers by
/// the second.
const STEP_DIVISOR: u32 = 32;
const PACED_STEP_DIVISOR: u32 = 8;

/// Places the ops in program order, each as early as it fits. If that takes too many registers, it spreads them
/// evenly over ever longer IIs.
pub(super) struct InOrder;

impl Scheduler for InOrder {
    fn run(&self, search: &mut Search) {
        let (mut ii, mut is_paced) = (search.first_ii(), false);
        while search.wants(ii) {
            if let Some(times) = (!search.skips(ii)).then(|| place(search.instance, ii, is_paced)).flatten() {
                search.record(ii, Verdict::Found(times));
                if !std::mem::replace(&mut is_paced, true) {
                    continue;
                }
            }
            let step = ii / if is_paced { PACED_STEP_DIVISOR } else { STEP_DIVISOR };
            ii = (ii + step).min(search.last_ii()).max(ii + 1);
        }
    }
}

fn place(instance: &Instance, ii: u32, is_paced: bool) -> Option<Times> {
    let (graph, ops) = (&instance.graph, &instance.problem.ops);
    let (mut table, mut times): (_, Times) = (ModuloTable::new(instance, ii), index_vec![0; ops.len()]);
    let ready =
        |times: &Times, op| graph.predecessors(op).iter().map(|arc| times[arc.op] + arc.gap(ii)).fold(0, Cycle::max);
    let mut full_slots = FullSlots::default();
    for (id, op) in ops.iter_enumerated() {
        let pace = if is_paced { id.index() as Cycle * Cycle::from(ii) / ops.len() as Cycle } else { 0 };
        let earliest = ready(&times, id).max(pace);
        times[id] = full_slots.first_fit(&table, op.class, earliest, Cycle::MAX, Direction::Forward)?;
        table.reserve(op.class, table.slot(times[id]));
    }
    ops.indices().all(|op| times[op] >= ready(&times, op)).then_some(times)
}
