//! What users stored with release 0.1.0 opens whole. That release wrote or read every file of the fixture, so none
//! may be made again.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::support::Scratch;

fn stored() -> Scratch {
    let (scratch, root) = (Scratch::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1"));
    for entry in WalkDir::new(&root).min_depth(1).into_iter().map(Result::unwrap) {
        let copy = scratch.path(entry.path().strip_prefix(&root).unwrap().to_str().unwrap());
        if entry.file_type().is_dir() { fs::create_dir(copy) } else { fs::copy(entry.path(), copy).map(drop) }.unwrap();
    }
    scratch
}

#[test]
fn a_problem_and_its_schedule() {
    let scratch = stored();
    assert_eq!(scratch.modsched("emit problem.jsonl --as problem").exits(0), scratch.read("problem.jsonl"));
    assert!(scratch.modsched("schedule problem.jsonl").exits(0).starts_with("=stored: II 5, optimal"));
    assert!(scratch.modsched("verify problem.jsonl --schedule schedule.json").exits(0).contains("1 passed"));
}

#[test]
fn a_machine_and_an_experiment() {
    let scratch = stored();
    scratch.modsched("sweep experiment.toml --out again").exits(0);
    let settings =
        ["name", "machine", "scheduler", "status", "seed", "unroll_policy", "register_limit", "machine_cost"];
    assert_eq!(scratch.columns("again", &settings), scratch.columns("sweep", &settings));
    let manifest = |folder: &str| scratch.read(&format!("{folder}/manifest.toml")).parse::<toml::Table>().unwrap();
    assert_eq!(manifest("again")["settings"], manifest("sweep")["settings"]);
}

#[test]
fn results_journals_and_shards() {
    let scratch = stored();
    let (rows, summary) = (scratch.columns("sweep", &[]), scratch.read("sweep/summary.md"));
    let views = scratch.read("sweep/views/0.js");
    scratch.modsched("report sweep").exits(0);
    assert!(summary.lines().all(|line| scratch.read("sweep/summary.md").contains(line)));
    assert!(scratch.read("sweep/index.html").contains("<h1>Stored</h1>"));
    for folder in ["sweep", "shards"] {
        scratch.modsched(&format!("merge {folder} --out {folder}-merged")).exits(0);
        assert_eq!(scratch.columns(&format!("{folder}-merged"), &[]), rows);
        assert_eq!(scratch.read(&format!("{folder}-merged/views/0.js")), views);
    }
    assert!(scratch.modsched("compare sweep shards-merged").exits(0).ends_with("0 new, 6 the same\n"));
}
