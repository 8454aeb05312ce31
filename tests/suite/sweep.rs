//! `sweep` and the commands around it: resuming, shards, reports and comparisons.

use std::fs;

use crate::support::{Scratch, dot_named};

const SWEEP: &str = "sweep in.jsonl --scheduler ims,swing --registers unlimited,64";

fn corpus(count: u32) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", scratch.modsched(&format!("generate --count {count} --ops 3-12 --seed 1")).exits(0));
    scratch
}

#[test]
fn threads_restarts_and_shards_give_the_same_results() {
    let scratch = corpus(70);
    scratch.modsched(&format!("{SWEEP} --out plain --jobs 1")).exits(0);
    let expected = scratch.columns("plain", &[]);
    assert_eq!(expected.len(), 280);

    // A kill or a full disk leaves a journal that ends anywhere, even inside a line.
    let journal = scratch.path("plain/journal/1-of-1.log");
    let text = fs::read(&journal).unwrap();
    fs::write(&journal, &text[..text.len() / 2]).unwrap();
    fs::remove_file(scratch.path("plain/results.csv")).unwrap();
    let resumed = scratch.modsched(&format!("{SWEEP} --out plain --jobs 3"));
    assert!(resumed.stderr.contains("Resumed"), "{}", resumed.stderr);
    assert_eq!(scratch.columns("plain", &[]), expected);

    scratch.modsched(&format!("{SWEEP} --out a --shard 1/3")).exits(0);
    let early = scratch.modsched("merge a");
    assert!(early.code == 1 && early.stderr.contains("missing or unfinished: 2/3, 3/3"), "{}", early.stderr);
    scratch.modsched(&format!("{SWEEP} --out a --shard 2/3")).exits(0);
    scratch.modsched(&format!("{SWEEP} --out b --shard 0/3")).exits(0);
    scratch.modsched("merge a b --out joined").exits(0);
    assert_eq!(scratch.columns("joined", &[]), expected);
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
    assert_eq!(scratch.columns("out", &["name"]), ["dot"]);
    assert!(scratch.path("out/notes.txt").exists());
}

#[test]
fn an_experiment_expands_its_grids_and_counts_paths_from_its_folder() {
    let scratch = corpus(1);
    fs::create_dir(scratch.path("plans")).unwrap();
    let experiment = "inputs = ['../*.jsonl']\nseeds = [1, 2]\nschedulers = [\n  'swing',\n  { name = 'ims', budget = [2, 3] },\n]\n";
    scratch.write("plans/a.toml", experiment).modsched("sweep plans/a.toml --out out").exits(0);
    let expected = ["swing|1", "ims:budget=2|1", "ims:budget=3|1", "swing|2", "ims:budget=2|2", "ims:budget=3|2"];
    assert_eq!(scratch.columns("out", &["scheduler", "seed"]), expected);

    for (good, bad, message) in [
        ("seeds", "seed", "a.toml:2: unknown field `seed`"),
        ("swing", "sving", "a.toml:4: unknown scheduler `sving`"),
        ("budget", "budgt", "a.toml:5: scheduler `ims`: unknown parameter `budgt`"),
        ("seeds = [1, 2]", "version = 2\nnew = 1", "a.toml:2: this is version 2 of the experiment format"),
        ("seeds = [1, 2]", "name = 'radii 0'\nii = 0", "a.toml:3: II 0 is outside"),
    ] {
        let run =
            scratch.write("plans/a.toml", &experiment.replace(good, bad)).modsched("sweep plans/a.toml --out bad");
        assert!(run.code == 1 && run.stderr.contains(message), "{}", run.stderr);
    }
    scratch.write("plans/a.toml", experiment).modsched("sweep plans/a.toml --out bad --seed 2,2").exits(2);
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::new();
    let names = ["=1+1", "</script><script>boom()", "../x"].map(dot_named).concat().replace("mem", "<img src=x>");
    scratch
        .write("in.jsonl", &names.replace(r#""latency":4"#, r#""latency":1"#))
        .modsched("sweep in.jsonl --out out")
        .exits(0);
    assert_eq!(scratch.columns("out", &["name"]), ["'=1+1", "</script><script>boom()", "../x"]);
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
        "malformed: not JSON at `hello`",
        r#""failed""#,
        r#""optimal""#,
    ];
    assert_eq!(run.rows().len(), expected.len());
    for (row, expected) in run.stdout.lines().zip(expected) {
        assert!(row.contains(expected), "{row}");
    }
}

#[test]
fn an_edited_script_or_another_build_keeps_the_other_rows_when_asked() {
    let scratch = Scratch::new();
    let script =
        |ii| format!(r#"while read -r _; do echo '{{"ii": {ii}, "times": {{"x": 0, "y": 1, "sum": 4}}}}'; done"#);
    let sweep = |flags| scratch.modsched(&format!("sweep in.jsonl --out out -s 'auto,mine=exec:sh s.sh' {flags}"));
    scratch.write("in.jsonl", &dot_named("dot")).write("s.sh", &script(5));
    sweep("").exits(0);
    let first = scratch.columns("out", &["scheduler", "ii", "time_us"]);

    scratch.write("s.sh", &script(4));
    for flags in ["", "--any-build", "--redo auto"] {
        assert!(sweep(flags).stderr.contains("pass --redo mine to keep"), "{flags}");
    }
    sweep("--redo other").exits(2);
    sweep("--redo mine").exits(0);
    let second = scratch.columns("out", &["scheduler", "ii", "time_us"]);
    assert!(first[0] == second[0] && first[1].starts_with("mine|5") && second[1].starts_with("mine|4"));

    scratch.write("out/manifest.toml", &scratch.read("out/manifest.toml").replace("build = \"x", "build = \"y"));
    assert!(sweep("").stderr.contains("another build"));
    assert!(sweep("--any-build").stderr.contains("Resumed: 2 rows"));
    assert!(scratch.read("out/manifest.toml").contains("earlier_builds = [\"y"));
}

#[test]
fn a_redo_that_is_refused_drops_no_row() {
    let scratch = corpus(1);
    scratch
        .write("k.h", "#define K 2")
        .write("k.c", "#include \"k.h\"\nvoid f(int n, int *a) { while (n--) a[n] += K; }");
    scratch.modsched("sweep k.c -s auto,ims --out out").exits(0);
    scratch.write("k.h", "#define K 3");
    assert!(scratch.modsched("sweep k.c -s auto,ims --out out --redo ims").stderr.contains("has changed"));
    scratch.write("k.h", "#define K 2");
    assert!(scratch.modsched("sweep k.c -s auto,ims --out out").stderr.contains("Resumed: 2 rows"));
}

#[test]
fn a_report_replaces_only_a_report() {
    let scratch = corpus(1);
    scratch.write("some.csv", RESULTS).write("summary.md", "mine");
    for arguments in ["report some.csv", "sweep in.jsonl --out ."] {
        assert!(scratch.modsched(arguments).stderr.contains("summary.md: a report would replace this file"));
    }
    fs::rename(scratch.path("summary.md"), scratch.path("notes.md")).unwrap();
    for _ in 0..2 {
        scratch.modsched("report some.csv").exits(0);
    }
}

#[test]
fn problems_that_share_a_name_and_a_line_are_kept_apart_and_suites_are_tabulated() {
    let scratch = corpus(1);
    let slower = dot_named("dot").replace(r#""latency":4"#, r#""latency":9"#);
    scratch.write("in.json", &format!("[{}, {slower}]", dot_named("dot").trim()));
    scratch.modsched("sweep in.json in.jsonl -s auto,sat --out out").exits(0);
    assert!(scratch.read("out/summary.md").contains("| . | 2 | 100.0% | 100.0% |\n| in.jsonl | 1 |"));
}

#[test]
fn the_gains_of_many_machines_are_cut_to_the_extremes() {
    let scratch = Scratch::new();
    let rows: String = (1..=30).map(|n| format!("f:1,m{n}.,optimal,1,1,1,{n}\n")).collect();
    scratch.write("a.csv", &format!("name,machine,status,ops,ii,cost,untransformed_cost\n{rows}"));
    scratch.modsched("report a.csv").exits(0);
    let plot = scratch.read("plots/gains.svg");
    assert!(["m1.", "m30.", "18 more"].iter().all(|label| plot.contains(label)) && !plot.contains("m15."));
}
