//! Times the way from LLVM IR text to all its scheduling problems, beside `opt` merely reading and verifying it.
//!
//!     cargo bench --bench llvm_front -- OPT PATH...
//!
//! `OPT` is LLVM's `opt`, and each `PATH` is a `.ll` file or a folder of them. Both sides use one thread, and each
//! is credited with its best of five runs.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use modsched::driver::find_files;
use modsched::frontend::llvm;
use modsched::ir::Cfg;
use modsched::loops::{Guarding, Prepared, Recipe, Survey};
use modsched::lower;
use modsched::resources::Machine;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNS: usize = 5;

fn best_time<T>(mut work: impl FnMut() -> T) -> (Duration, T) {
    let mut run = || {
        let start = Instant::now();
        let result = work();
        (start.elapsed(), result)
    };
    (0..RUNS).map(|_| run()).min_by_key(|run| run.0).expect("there is a run")
}

/// Makes the problem of each innermost loop as it is written, and returns how many there were.
fn problems(path: &Path, machine: &Machine) -> usize {
    let module = llvm::read(path).expect("the file is LLVM IR").module;
    let count = |function| {
        let prepared = Prepared::new(&module, Clone::clone(function));
        let loops = prepared.flow.loops.innermost_loops();
        let bodies =
            loops.filter_map(|id| Survey::new(&prepared, id, Guarding::Freely).ok()?.body(&Recipe::default()).ok());
        bodies.map(|body| lower::lower(&body, "loop", machine, &lower::Options::default())).map(black_box).count()
    };
    module.functions.iter().filter(|function| Cfg::new(function).has_cycle()).map(count).sum()
}

fn main() {
    let args: Vec<PathBuf> = std::env::args_os().skip(1).filter(|arg| arg != "--bench").map(PathBuf::from).collect();
    let [opt, paths @ ..] = &args[..] else {
        return eprintln!("usage: cargo bench --bench llvm_front -- OPT PATH...");
    };
    let files: Vec<PathBuf> = find_files(paths).into_iter().map(|file| file.expect("the path exists")).collect();
    let verify = |file: &Path| {
        let status = Command::new(opt).args(["-passes=verify", "-disable-output"]).arg(file).status();
        assert!(status.expect("opt runs").success());
    };
    let empty = tempfile::NamedTempFile::new().expect("a temporary file");
    let (peer, ()) = best_time(|| files.iter().for_each(|file| verify(file)));
    let (start_up, ()) = best_time(|| files.iter().for_each(|_| verify(empty.path())));
    let machine = Machine::load("vliw4").expect("it is built in");
    let (reading, ()) = best_time(|| files.iter().for_each(|file| drop(llvm::read(file))));
    let (all, count) = best_time(|| files.iter().map(|file| problems(file, &machine)).sum::<usize>());

    println!("{} files, {count} problems", files.len());
    let net = peer.saturating_sub(start_up);
    let rows = [
        ("opt -passes=verify", peer),
        ("  less its start-up", net),
        ("modsched, text to clean IR", reading),
        ("modsched, text to problems", all),
    ];
    for (name, time) in rows {
        println!("{name:28}{:9.1} ms", time.as_secs_f64() * 1e3);
    }
    println!("{:.2}x opt, {:.2}x opt without start-up", peer.div_duration_f64(all), net.div_duration_f64(all));
}
