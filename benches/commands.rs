//! Times start-up, a sweep on two cores, and a sweep of a million rows.
//!
//!     cargo bench --bench commands -- [startup] [cores] [million] [PROBLEMS.jsonl...]
//!
//! With no arguments it runs the three named parts. For each file it gives the time that reading,
//! checking and printing add to scheduling.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

struct Usage {
    wall_s: f64,
    megabytes: f64,
}

/// A scratch folder to run the binary in.
struct Bench(tempfile::TempDir);

impl Bench {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs the binary, with its output going to the file `into`.
    fn run(&self, arguments: &str, into: &str) -> Usage {
        let mut command = Command::new(env!("CARGO_BIN_EXE_modsched"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path());
        command.stdout(File::create(self.path(into)).unwrap()).stderr(Stdio::null());
        let started = Instant::now();
        let ended = command.spawn().and_then(|child| child.wait4()).unwrap();
        assert!(ended.status.success(), "`modsched {arguments}` failed");
        Usage { wall_s: started.elapsed().as_secs_f64(), megabytes: ended.rusage.maxrss as f64 / 1e6 }
    }

    fn median_wall_s(&self, arguments: &str, runs: usize) -> f64 {
        let mut times: Vec<_> = (0..runs).map(|_| self.run(arguments, "out").wall_s).collect();
        times.sort_by(f64::total_cmp);
        times[runs / 2]
    }

    fn startup(&self) {
        self.run("generate --ops 20", "small.json");
        println!("schedule, one problem of 20 ops: {:.2} ms", 1e3 * self.median_wall_s("schedule small.json", 101));
    }

    fn cores(&self) {
        self.run("generate --count 8000 --ops 20-200", "cores.jsonl");
        let sweep = |jobs| format!("sweep cores.jsonl -s ims,swing,slack --out cores --overwrite --jobs {jobs}");
        let [one, two] = [1, 2].map(|jobs| self.median_wall_s(&sweep(jobs), 3));
        println!("sweep of 24,000 rows: {one:.2} s on one core, {two:.2} s on two: {:.2}x", one / two);
    }

    fn million(&self) {
        self.run("generate --count 500000 --ops 4-16", "million.jsonl");
        let Usage { wall_s, megabytes } = self.run("sweep million.jsonl -s ims,swing --out million", "out");
        println!("sweep of 1,000,000 rows, with its report: {wall_s:.1} s, {megabytes:.0} MB");
    }

    fn overhead(&self, problems: &Path) {
        let path = fs::canonicalize(problems).unwrap();
        let path = shlex::try_quote(path.to_str().unwrap()).unwrap();
        let usage = self.run(&format!("schedule {path} --scheduler swing --format json --jobs 1"), "out");
        let rows = fs::read_to_string(self.path("out")).unwrap();
        let time_us = |row| serde_json::from_str::<serde_json::Value>(row).unwrap()["time_us"].as_f64();
        let scheduling = rows.lines().filter_map(time_us).sum::<f64>() / 1e6;
        let (added, megabytes) = (usage.wall_s - scheduling, usage.megabytes);
        println!("{}: {added:.2} s added to {scheduling:.2} s of scheduling, {megabytes:.0} MB", problems.display());
    }
}

fn main() {
    let bench = Bench(tempfile::tempdir().unwrap());
    let mut parts: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if parts.is_empty() {
        parts = ["startup", "cores", "million"].map(String::from).into();
    }
    for part in parts {
        match &*part {
            "startup" => bench.startup(),
            "cores" => bench.cores(),
            "million" => bench.million(),
            file => bench.overhead(file.as_ref()),
        }
    }
}
