//! `schedule` and `emit` on problem files.

use std::process::Stdio;

use crate::support::{Scratch, command_in, dot_named, modsched, run};

const DOT: &str = "examples/dot.json";

#[test]
fn text_shows_what_binds_and_the_kernel() {
    let run = modsched(&format!("schedule {DOT}"));
    for expected in [
        "dot: II 4, optimal",
        "`mem` has 2 cycles of work for 1 unit\n",
        "sum -> sum has latency 4 over distance 1 (binds)",
        "slot | stage 0",
    ] {
        assert!(run.exits(0).contains(expected), "{}", run.stdout);
    }
}

#[test]
fn bad_input_is_a_row_and_spares_the_rest() {
    let scratch = Scratch::new();
    let bad = dot_named("bad").replace(r#""class":"fma""#, r#""class":"add""#);
    let run =
        scratch.write("a.jsonl", &(bad + &dot_named("good"))).modsched("schedule none.json a.jsonl --format json");
    run.exits(1);
    let statuses: Vec<_> = run.rows().iter().map(|row| format!("{} {}", row["name"], row["status"])).collect();
    assert_eq!(statuses, [r#""none" "error""#, r#""bad" "error""#, r#""good" "optimal""#]);
    assert!(run.stderr.contains("error: a.jsonl:1: op `sum` names the unknown class `add`"), "{}", run.stderr);
}

#[test]
fn limits_reach_the_search() {
    let row = |flags| modsched(&format!("schedule {DOT} --format json {flags}")).rows().remove(0);
    assert_eq!((&row("--ii 6")["ii"], &row("--ii 6")["status"]), (&6.into(), &"feasible".into()));
    assert_eq!(row("--max-ii 3")["status"], "failed");
    assert_eq!(row("--max-stages 1")["stages"], 1);
    assert_eq!(row("--registers 1 --max-ii 8")["status"], "failed");
    assert_eq!(row("--time-limit 9s")["timed_out"], false);
}

#[test]
fn rational_reports_a_fractional_ii() {
    let problem = dot_named("dot").replace(r#""distance":1"#, r#""distance":4"#).replace(r#""mem":1"#, r#""mem":2"#);
    let run = Scratch::new().write("a.json", &problem).modsched("schedule a.json --rational");
    assert!(run.exits(0).starts_with("dot: II 3, optimal; fractional II 3/2 = 1.5"), "{}", run.stdout);
}

#[test]
fn bad_usage_exits_with_2() {
    for flags in ["--scheduler nope", "--scheduler ims:budget=x", "--effort 0", "--jobs 0", "--loop nope"] {
        assert_eq!(modsched(&format!("schedule {DOT} {flags}")).exits(2), "");
    }
}

#[test]
fn results_keep_input_order_on_many_threads() {
    let names: Vec<_> = (0..200).map(|number| format!("p{number}")).collect();
    let text: String = names.iter().map(|name| dot_named(name)).collect();
    let run = Scratch::new().write("a.jsonl", &text).modsched("schedule a.jsonl --format csv --jobs 4");
    assert!(run.exits(0).lines().skip(1).map(|line| line.split(',').next().unwrap()).eq(&names));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", &dot_named("dot"));
    for arguments in [
        "schedule a.jsonl",
        "schedule a.jsonl --format csv",
        "explain a.jsonl",
        "emit a.jsonl --as dot",
        "verify a.jsonl",
        "sweep a.jsonl --out out",
        "compare out out",
        "slurm --tasks 2 sweep a.jsonl --out out",
        "generate",
        "machine list",
        "completions bash",
        "--help",
    ] {
        let mut command = command_in(&scratch.path("."), arguments);
        command.stdout(Stdio::from(std::io::pipe().unwrap().1));
        let run = run(command);
        assert_eq!((run.code, &*run.stderr), (0, ""), "{arguments}");
    }
}

#[test]
fn emitted_problems_read_back_with_the_same_ii() {
    let scratch = Scratch::new();
    scratch.write("in.json", &dot_named("dot").replace(r#"{"resource":"issue"},"#, ""));
    for (kind, file) in [("problem", "a.jsonl"), ("ssp", "a.mlir"), ("resources", "a_RM.xml"), ("graphml", "a.graphml")]
    {
        scratch.write(file, scratch.modsched(&format!("emit in.json --as {kind}")).exits(0));
    }
    let rows = scratch.modsched("schedule a.jsonl a.mlir a.graphml --format json").rows();
    assert_eq!(rows.iter().map(|row| (&row["res_mii"], &row["ii"])).collect::<Vec<_>>(), [(&2.into(), &4.into()); 3]);

    let refused = modsched(&format!("emit {DOT} --as graphml"));
    assert_eq!(refused.exits(1), "");
    assert!(refused.stderr.contains("cannot express the table of class `load`"), "{}", refused.stderr);
}

#[test]
fn a_scheduler_may_have_a_label_and_a_seed_of_its_own() {
    let run = modsched(&format!("schedule {DOT} --seed 1 -s 'Mine = ims:priority=random:seed=2' --format json"));
    assert_eq!((&run.rows()[0]["scheduler"], &run.rows()[0]["ii"]), (&"Mine".into(), &4.into()));
}

#[test]
fn explain_offers_a_conditional_move_for_the_loop_on_a_line() {
    let scratch = Scratch::new();
    let clamp = "for (int i = 0; i < n; i++) s = s > x[i] ? s - 3 : x[i];\n";
    scratch.write("a.c", &format!("int f(int *x, int n, int s) {{\n{clamp}{clamp}return s; }}"));
    let run =
        scratch.modsched("explain a.c --loop 3 --set cmov=false --set predication=false --select cmov --unroll off");
    assert!(run.exits(0).starts_with("f:3 ") && run.stdout.contains("(--set cmov=true)"), "{}", run.stdout);
}

#[test]
fn loops_that_share_a_promise_each_get_its_gain() {
    let loops = "for (int i = 0; i < n; i++) y[i] = t[x[i]];\n".repeat(10);
    let scratch = Scratch::new();
    scratch.write("a.c", &format!("void f(int *y, int *t, int *x, int n) {{\n{loops}}}"));
    let run = scratch.modsched("explain a.c --unroll off");
    assert_eq!(["`restrict` on `y`", "ivdep"].map(|change| run.exits(0).matches(change).count()), [10, 10]);
}
