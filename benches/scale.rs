//! Times `auto` on generated loops of 100 to 10,000 ops whose recurrences stay small.
//!
//!     cargo bench --bench scale [-- SCHEDULER]
//!
//! Each size has five loops of each kind of table; the times are the median and the worst of the five.

use std::error::Error;

use modsched::frontend::generate::{Shape, Tables};
use modsched::modulo::{Options, Status, schedule, scheduler_named};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LOOPS: u32 = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let name = std::env::args().skip(1).find(|argument| argument != "--bench").unwrap_or_else(|| "auto".into());
    let scheduler = scheduler_named(&name)?;
    println!(
        "{:8} {:>6} {:>10} {:>10} {:>9} {:>7} {:>9}",
        "tables", "ops", "median ms", "worst ms", "ns an op", "proved", "II/bound"
    );
    for tables in [Tables::Simple, Tables::Long, Tables::Gapped] {
        for ops in [100, 300, 1_000, 3_000, 10_000] {
            let shape = Shape {
                ops: ops..=ops,
                fan_in: 1.5,
                reach: 20,
                recurrences: 0.05,
                cycle_ops: 5,
                max_distance: 2,
                tables,
            };
            let (mut millis, mut proved, mut excess) = (Vec::new(), 0, 1.0_f64);
            for number in 0..LOOPS {
                let outcome = schedule(&shape.problem(1, number), &*scheduler, &Options::default())?;
                millis.push(outcome.elapsed.as_secs_f64() * 1e3);
                proved += u32::from(outcome.status() == Status::Optimal);
                excess = excess.max(
                    outcome.schedule.map_or(f64::INFINITY, |found| found.ii.into()) / f64::from(outcome.lower_bound),
                );
            }
            millis.sort_by(f64::total_cmp);
            let (kind, median, worst) = (format!("{tables:?}"), millis[millis.len() / 2], millis[millis.len() - 1]);
            println!(
                "{kind:8} {ops:6} {median:10.3} {worst:10.3} {:9.0} {proved:5}/{LOOPS} {excess:9.3}",
                median * 1e6 / ops as f64
            );
        }
    }
    Ok(())
}
