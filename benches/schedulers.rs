//! Times the bounds and schedulers on suites of problems, beside the peers' results.
//!
//!     cargo bench --bench schedulers -- SUITE.jsonl [--peers SUITE.csv] [--schedulers auto,ims]
//!         [--rounds N] [--worst N] [--effort X]
//!
//! The peers' table has a `name` column and any of `best_ii`, `cpsat_proved`, `cpsat_us`, `llvm_ii`,
//! `llvm_us`, `llvm_max_live` and `llvm_length`. Each problem is parsed and then scheduled once a round, as
//! the command line does; its time is its least over the rounds.

use std::collections::HashMap;
use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Parser;
use modsched::frontend::json;
use modsched::mii::{rec_mii, res_mii};
use modsched::modulo::{Options, Status, schedule, scheduler_named};
use modsched::problem::{Graph, Problem};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Figures = HashMap<String, f64>;

/// One problem's result.
struct Row {
    name: String,
    ops: usize,
    status: Status,
    lower_bound: u32,
    ii: f64,
    max_live: f64,
    length: f64,
    micros: f64,
    peers: Figures,
}

impl Row {
    fn peer(&self, column: &str) -> f64 {
        self.peers.get(column).copied().unwrap_or(f64::NAN)
    }
}

#[derive(Parser)]
struct Arguments {
    suite: Option<PathBuf>,
    #[arg(long)]
    peers: Option<PathBuf>,
    #[arg(long, value_delimiter = ',', default_value = "bounds,auto,ims,swing")]
    schedulers: Vec<String>,
    #[arg(long, default_value_t = 1)]
    rounds: u32,
    #[arg(long, default_value_t = 0)]
    worst: usize,
    #[arg(long, default_value_t = 1.0)]
    effort: f64,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse_from(std::env::args().filter(|argument| argument != "--bench"));
    let Some(suite) = arguments.suite.as_deref() else {
        println!("schedulers: name a suite of problems; see benches/schedulers.rs");
        return Ok(());
    };
    let peers = arguments.peers.as_deref().map(read_peers).transpose()?.unwrap_or_default();
    let options = Options { effort: arguments.effort, ..Options::default() };
    for name in &arguments.schedulers {
        if name == "bounds" {
            time_bounds(suite)?;
            continue;
        }
        let mut rows = run(suite, name, &options, &peers)?;
        for _ in 1..arguments.rounds {
            let again = run(suite, name, &options, &peers)?;
            rows.iter_mut().zip(again).for_each(|(row, again)| row.micros = row.micros.min(again.micros));
        }
        rows.sort_by(|a, b| b.micros.total_cmp(&a.micros));
        for row in rows.iter().take(arguments.worst) {
            let Row { name, ops, status, lower_bound, ii, micros, .. } = row;
            let best = row.peer("best_ii");
            println!(
                "{micros:10.0} us {ops:5} ops  {status:?}  bound {lower_bound}  II {ii}  best known {best}  {name}"
            );
        }
        let figures = figures(&rows).into_iter().filter(|(_, value)| value.is_finite());
        let figures: Vec<_> = figures.map(|(name, value)| format!("{name}={}", (value * 1e4).round() / 1e4)).collect();
        println!("{name}: {}", figures.join(" "));
    }
    Ok(())
}

fn read_peers(path: &Path) -> Result<HashMap<String, Figures>> {
    let figures = |mut cells: HashMap<String, String>| {
        let name = cells.remove("name").unwrap_or_default();
        (name, cells.into_iter().filter_map(|(column, cell)| Some((column, cell.parse().ok()?))).collect())
    };
    csv::Reader::from_path(path)?.deserialize().map(|cells| Ok(figures(cells?))).collect()
}

fn problems(suite: &Path) -> impl Iterator<Item = Result<Problem>> {
    json::records(suite).map(|record| Ok(record?.parse()?))
}

fn time_bounds(suite: &Path) -> Result<()> {
    let time = |problem: Problem| {
        let started = Instant::now();
        black_box((res_mii(&problem), rec_mii(&Graph::new(&problem))));
        started.elapsed().as_secs_f64() * 1e6
    };
    let micros = problems(suite).map(|problem| problem.map(time)).collect::<Result<Vec<_>>>()?;
    let times = || micros.iter().copied();
    println!("graph, ResMII and RecMII: median_us={:.3} total_s={:.4}", median(times()), times().sum::<f64>() / 1e6);
    Ok(())
}

fn run(suite: &Path, name: &str, options: &Options, peers: &HashMap<String, Figures>) -> Result<Vec<Row>> {
    let scheduler = scheduler_named(name)?;
    let row = |problem: Problem| {
        let outcome = schedule(&problem, &*scheduler, options).map_err(|error| format!("{}: {error}", problem.name))?;
        let found = outcome.schedule.as_ref();
        Ok(Row {
            ops: problem.ops.len(),
            status: outcome.status(),
            lower_bound: outcome.lower_bound,
            ii: found.map_or(f64::INFINITY, |found| found.ii.into()),
            max_live: found.map_or(0, |found| found.max_live(&problem)) as f64,
            length: found.map_or(0, |found| found.length(&problem)) as f64,
            micros: outcome.elapsed.as_secs_f64() * 1e6,
            peers: peers.get(&problem.name).cloned().unwrap_or_default(),
            name: problem.name,
        })
    };
    problems(suite).map(|problem| row(problem?)).collect()
}

/// Shares of the suite and ratios to the peers. A figure whose peer is absent is not finite.
fn figures(rows: &[Row]) -> Vec<(&'static str, f64)> {
    let select = |keep: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| keep(row)).collect::<Vec<_>>();
    let count = |keep: &dyn Fn(&Row) -> bool| select(keep).len() as f64;
    let all = select(&|_| true);
    let by_llvm = select(&|row| row.peer("llvm_ii") > 0.0 && row.status != Status::Failed);
    let same_ii = select(&|row| row.peer("llvm_ii") == row.ii);
    let both_proved = select(&|row| row.peer("cpsat_proved") == 1.0 && row.status == Status::Optimal);
    let speedup = |rows: &[&Row], column| {
        (rows.iter().map(|row| (row.peer(column) / row.micros).ln()).sum::<f64>() / rows.len() as f64).exp()
    };
    let ratio = |rows: &[&Row], ours: fn(&Row) -> f64, column| {
        rows.iter().map(|row| ours(row)).sum::<f64>() / rows.iter().map(|row| row.peer(column)).sum::<f64>()
    };
    vec![
        ("problems", rows.len() as f64),
        ("failed", count(&|row| row.status == Status::Failed)),
        ("open", count(&|row| row.status != Status::Optimal)),
        ("above_best_known", count(&|row| row.ii > row.peer("best_ii"))),
        ("below_best_known", count(&|row| row.ii < row.peer("best_ii"))),
        ("unsound_bounds", count(&|row| f64::from(row.lower_bound) > row.peer("best_ii"))),
        ("median_us", median(rows.iter().map(|row| row.micros))),
        ("total_s", rows.iter().map(|row| row.micros).sum::<f64>() / 1e6),
        ("x_cpsat_geomean", speedup(&both_proved, "cpsat_us")),
        ("x_cpsat_total", 1.0 / ratio(&all, |row| row.micros, "cpsat_us")),
        ("worse_than_llvm", count(&|row| row.ii > row.peer("llvm_ii"))),
        ("x_llvm_geomean", speedup(&by_llvm, "llvm_us")),
        ("x_llvm_total", 1.0 / ratio(&by_llvm, |row| row.micros, "llvm_us")),
        ("live_vs_llvm", ratio(&same_ii, |row| row.max_live, "llvm_max_live")),
        ("length_vs_llvm", ratio(&same_ii, |row| row.length, "llvm_length")),
    ]
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
