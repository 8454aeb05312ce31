//! A list scheduler for long throttled loops. They are one large recurrence, which a search is slow on, and their
//! program order is known to work.

use index_vec::index_vec;

use crate::modulo::{Instance, ModuloTable, Scheduler, Search, Verdict};
use crate::problem::{Cycle, Direction, Times};

/// Each II that fails is raised by this fraction of itself.
const STEP_DIVISOR: u32 = 32;

/// Places the ops in program order, each as early as it fits.
pub(super) struct InOrder;

impl Scheduler for InOrder {
    fn run(&self, search: &mut Search) {
        let mut ii = search.first_ii();
        while search.wants(ii) {
            if let Some(times) = (!search.skips(ii)).then(|| place(search.instance, ii)).flatten() {
                return search.record(ii, Verdict::Found(times));
            }
            ii = (ii + ii / STEP_DIVISOR).min(search.last_ii()).max(ii + 1);
        }
    }
}

fn place(instance: &Instance, ii: u32) -> Option<Times> {
    let (graph, ops) = (&instance.graph, &instance.problem.ops);
    let (mut table, mut times): (_, Times) = (ModuloTable::new(instance, ii), index_vec![0; ops.len()]);
    let ready =
        |times: &Times, op| graph.predecessors(op).iter().map(|arc| times[arc.op] + arc.gap(ii)).fold(0, Cycle::max);
    for (id, op) in ops.iter_enumerated() {
        let earliest = ready(&times, id);
        times[id] = table.first_fit(op.class, earliest, earliest + Cycle::from(ii) - 1, Direction::Forward)?;
        table.reserve(op.class, table.slot(times[id]));
    }
    ops.indices().all(|op| times[op] >= ready(&times, op)).then_some(times)
}
