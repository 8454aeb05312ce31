//! `sweep` and the commands around it: resuming, shards, reports and comparisons.

use std::fs;

use crate::schedule::dot_named;
use crate::support::Scratch;

const SWEEP: &str = "sweep in.jsonl --scheduler ims,swing --registers unlimited,64";

fn corpus(count: u32) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", scratch.modsched(&format!("generate --count {count} --ops 3-12 --seed 1")).exits(0));
    scratch
}

/// The named columns of a sweep's results, or all but the times.
pub fn columns(scratch: &Scratch, folder: &str, names: &[&str]) -> Vec<String> {
    let mut reader = csv::Reader::from_path(scratch.path(folder).join("results.csv")).unwrap();
    let header = reader.headers().unwrap().clone();
    let is_wanted = |name: &str| if names.is_empty() { name != "time_us" } else { names.contains(&name) };
    let rows = reader.records().map(|record| {
        let record = record.unwrap();
        header.iter().zip(&record).filter(|cell| is_wanted(cell.0)).map(|cell| cell.1).collect::<Vec<_>>().join("|")
    });
    rows.collect()
}

#[test]
fn threads_restarts_and_shards_give_the_same_results() {
    let scratch = corpus(70);
    scratch.modsched(&format!("{SWEEP} --out plain --jobs 1")).exits(0);
    let expected = columns(&scratch, "plain", &[]);
    assert_eq!(expected.len(), 280);

    // A kill or a full disk leaves a journal that ends anywhere, even inside a line.
    let journal = scratch.path("plain/journal/1-of-1.log");
    let text = fs::read(&journal).unwrap();
    fs::write(&journal, &text[..text.len() / 2]).unwrap();
    fs::remove_file(scratch.path("plain/results.csv")).unwrap();
    let resumed = scratch.modsched(&format!("{SWEEP} --out plain --jobs 3"));
    assert!(resumed.stderr.contains("Resumed"), "{}", resumed.stderr);
    assert_eq!(columns(&scratch, "plain", &[]), expected);

    scratch.modsched(&format!("{SWEEP} --out a --shard 1/3")).exits(0);
    let early = scratch.modsched("merge a");
    assert!(early.code == 1 && early.stderr.contains("missing or unfinished: 2/3, 3/3"), "{}", early.stderr);
    scratch.modsched(&format!("{SWEEP} --out a --shard 2/3")).exits(0);
    scratch.modsched(&format!("{SWEEP} --out b --shard 0/3")).exits(0);
    scratch.modsched("merge a b --out joined").exits(0);
    assert_eq!(columns(&scratch, "joined", &[]), expected);
    let views = |folder: &str| fs::read(scratch.path(folder).join("views/1.js")).unwrap();
    assert_eq!(views("joined"), views("plain"));
}

#[test]
fn other_results_are_neither_mixed_in_nor_overwritten() {
    let scratch = corpus(2);
    scratch.modsched("sweep in.jsonl --out out --shard 1/2").exits(0);
    let refuses = |arguments: &str, why: &str| {
        let run = scratch.modsched(arguments);
        assert!(run.code == 1 && run.stderr.contains(why), "{}", run.stderr);
    };
    refuses("sweep in.jsonl --out out --effort 2", "another `effort`");
    refuses("sweep typo.jsonl --out out --overwrite", "typo.jsonl");
    scratch.write("in.jsonl", &dot_named("dot"));
    refuses("sweep in.jsonl --out out", "in.jsonl has changed");
    scratch.modsched("sweep in.jsonl --out other --shard 2/2").exits(0);
    refuses("merge out other", "in.jsonl has changed");
    scratch.write("some.csv", RESULTS);
    refuses("report some.csv --out out", "holds another sweep");
    scratch.write("results.csv", "mine");
    refuses("sweep in.jsonl --out .", "not this sweep's");

    scratch.write("out/notes.txt", "mine").modsched("sweep in.jsonl --out out --overwrite").exits(0);
    assert_eq!(columns(&scratch, "out", &["name"]), ["dot"]);
    assert!(scratch.path("out/notes.txt").exists());
}

#[test]
fn an_experiment_expands_its_grids_and_counts_paths_from_its_folder() {
    let scratch = corpus(1);
    fs::create_dir(scratch.path("plans")).unwrap();
    let experiment = "inputs = ['../*.jsonl']\nseeds = [1, 2]\nschedulers = [\n  'swing',\n  { name = 'ims', budget = [2, 3] },\n]\n";
    scratch.write("plans/a.toml", experiment).modsched("sweep plans/a.toml --out out").exits(0);
    let expected = ["swing|1", "ims:budget=2|1", "ims:budget=3|1", "swing|2", "ims:budget=2|2", "ims:budget=3|2"];
    assert_eq!(columns(&scratch, "out", &["scheduler", "seed"]), expected);

    for (good, bad, message) in [
        ("seeds", "seed", "a.toml:2: unknown field `seed`"),
        ("swing", "sving", "a.toml:4: unknown scheduler `sving`"),
        ("budget", "budgt", "a.toml:5: scheduler `ims`: unknown parameter `budgt`"),
        ("seeds = [1, 2]", "version = 2\nnew = 1", "version 2 of the experiment format"),
    ] {
        let run =
            scratch.write("plans/a.toml", &experiment.replace(good, bad)).modsched("sweep plans/a.toml --out bad");
        assert!(run.code == 1 && run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::new();
    let names = ["=1+1", "</script><script>boom()", "../x"].map(dot_named).concat().replace("mem", "<img src=x>");
    scratch
        .write("in.jsonl", &names.replace(r#""latency":4"#, r#""latency":1"#))
        .modsched("sweep in.jsonl --out out")
        .exits(0);
    assert_eq!(columns(&scratch, "out", &["name"]), ["'=1+1", "</script><script>boom()", "../x"]);
    let text = |name: &str| fs::read_to_string(scratch.path(name)).unwrap();
    let page = text("out/index.html");
    assert!(page.contains(r#""=1+1""#) && !page.contains("<script>boom") && !page.contains("<img"));
    assert!(text("out/plots/bottlenecks.svg").contains("&lt;img src=x&gt;"));
    assert_eq!(fs::read_dir(scratch.path(".")).unwrap().count(), 2);
}

const RESULTS: &str = "\
name,scheduler,status,ops,lower_bound,ii,time_us
a,fast_one,optimal,5,2,2,1
a,slow,feasible,5,1,2,9
b,fast_one,failed,5,3,,1
b,slow,optimal,5,4,4,9
";

#[test]
fn a_report_is_drawn_from_the_csv_and_counts_failures() {
    let scratch = Scratch::new();
    scratch.write("some.csv", RESULTS).modsched("report some.csv --out out").exits(0);
    let summary = fs::read_to_string(scratch.path("out/summary.md")).unwrap();
    assert!(summary.contains("| fast\\_one | 2 | 50.0% | 50.0% | 1 | 0 | 1.414 |"), "{summary}");
    assert!(summary.contains("| slow | 2 | 100.0% | 50.0% | 0 | 0 | 1.000 |"), "{summary}");
    assert!(fs::read_to_string(scratch.path("out/summary.tex")).unwrap().contains("fast\\_one & 2 & 50.0\\%"));
    assert!(fs::read(scratch.path("out/plots/wins.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn compare_fails_on_a_regression_only() {
    let scratch = Scratch::new();
    scratch.write("old.csv", RESULTS).write("new.csv", &RESULTS.replace("failed,5,3,", "feasible,5,3,6.0"));
    let better = "better  b (fast_one): failed -> II 6\n0 worse, 0 missing, 1 better, 0 new, 3 the same\n";
    assert_eq!(scratch.modsched("compare old.csv new.csv").exits(0), better);
    assert!(scratch.modsched("compare new.csv old.csv").exits(1).starts_with("worse   b (fast_one): II 6 -> failed"));
    scratch.write("fewer.csv", &RESULTS.replace("b,slow,optimal,5,4,4,9\n", ""));
    assert!(scratch.modsched("compare old.csv fewer.csv").exits(1).starts_with("missing b (slow)"));
}

#[test]
fn compare_follows_a_source_loop_to_its_new_line() {
    let scratch = Scratch::new();
    scratch.write("old.csv", "name,machine,status,ii,unroll,cost\nf:3,a,optimal,2,1,2.5\nf:9,a,optimal,4,1,4.5\n");
    scratch.write("new.csv", "name,machine,status,ii,unroll,cost\nf:9,b,optimal,2,1,2.6\nf:15,b,optimal,6,2,3.5\n");
    assert!(scratch.modsched("compare old.csv new.csv").exits(0).starts_with("better  f:15: 4.5 cycles (II 4) -> 3.5"));
}

#[test]
fn a_misbehaving_external_scheduler_costs_one_row() {
    let scratch = Scratch::new();
    let script = r#"while read -r problem; do case "$problem" in
        *crash*) exit 3;;
        *hang*) exec sleep 20;;
        *wrong*) echo '{"ii": 4, "times": {"x": 0, "y": 0, "sum": 5}}';;
        *noise*) echo hello;;
        *quits*) echo '{"status": "failed"}';;
        *) echo '{"ii": 4, "times": {"x": 0, "y": 1, "sum": 4}}';;
    esac; done"#;
    scratch
        .write("s.sh", script)
        .write("in.jsonl", &["crash", "hang", "wrong", "noise", "quits", "fine"].map(dot_named).concat());
    let run = scratch.modsched("schedule in.jsonl --scheduler 'exec:sh s.sh' --time-limit 2 --format json");
    run.exits(1);
    let expected = [
        "exit status: 3",
        "no answer in 2 s",
        "`mem` is overused in slot 0",
        "malformed",
        r#""failed""#,
        r#""optimal""#,
    ];
    assert_eq!(run.rows().len(), expected.len());
    for (row, expected) in run.stdout.lines().zip(expected) {
        assert!(row.contains(expected), "{row}");
    }
}
