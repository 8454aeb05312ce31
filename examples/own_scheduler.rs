//! All of `modsched`, with one more scheduler:
//!
//!     cargo run --release --example own_scheduler -- sweep data/kernels --out mine --scheduler greedy,ims,auto

use std::process::ExitCode;

use modsched::driver::Schedulers;
use modsched::modulo::{Instance, ModuloTable, Scheduler, Search};
use modsched::problem::{Direction, Times};

/// Places each op once, as early as it fits.
struct Greedy;

impl Scheduler for Greedy {
    fn run(&self, search: &mut Search) {
        let instance = search.instance;
        search.ascend(|ii| place(instance, ii).into());
    }
}

fn place(instance: &Instance, ii: u32) -> Option<Times> {
    let (graph, mut table) = (&instance.graph, ModuloTable::new(instance, ii));
    let mut times = graph.longest_paths(Direction::Forward, ii);
    for &op in graph.order() {
        let class = instance.problem.ops[op].class;
        let earliest = graph.predecessors(op).iter().map(|arc| times[arc.op] + arc.gap(ii)).fold(times[op], i64::max);
        times[op] = table.first_fit(class, earliest, earliest + i64::from(ii) - 1, Direction::Forward)?;
        table.reserve(class, table.slot(times[op]));
    }
    let is_met = |op| graph.predecessors(op).iter().all(|arc| times[op] >= times[arc.op] + arc.gap(ii));
    times.indices().all(is_met).then_some(times)
}

fn main() -> ExitCode {
    modsched::cli::main_with(&Schedulers::default().with("greedy", Greedy))
}
