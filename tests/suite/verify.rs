//! `modsched verify`.

use crate::support::{Scratch, modsched};

const PROBLEM: &str = r#"{"name": "pair", "resources": {"mem": 1},
    "classes": {"load": {"latency": 3, "uses": [{"resource": "mem"}]}},
    "ops": [{"name": "x", "class": "load"}, {"name": "y", "class": "load"}],
    "edges": [{"from": "x", "to": "y", "latency": 3}]}"#;

#[test]
fn jammed_unrolled_and_branching_loops_verify() {
    for arguments in [
        "data/kernels/matmul.c --jam 3 --unroll 2",
        "data/kernels/fir_q15.c --machine cortex-a55",
        "data/kernels/clip.c data/kernels/find_first.c --select branch --unroll 2 --machine skewed",
        "data/kernels/ddot.c --reassociate --fp-contract",
    ] {
        modsched(&format!("verify {arguments}")).all_verified();
    }
}

#[test]
fn structures_of_pointers_are_made_up() {
    let source = "struct row { short *from; int *to; int length; };
        struct image { int mode; struct row *rows; };
        void widen(struct image *image) {
            if (image->mode != 77) return;
            struct row *row = &image->rows[2];
            for (int i = 0; i < row->length; i++) row->to[i] = row->from[i] * 3;
        }";
    let rows = Scratch::new().write("widen.c", source).modsched("verify widen.c --format json").rows();
    assert_eq!((rows.len(), rows[0]["verdict"].as_str()), (1, Some("passed")), "{rows:?}");
}

#[test]
fn somebody_elses_schedule_is_checked() {
    let scratch = Scratch::new();
    for (name, ii, y, code, said) in [
        ("pair", 2, 3, 0, "passed: the schedule at II 2"),
        ("pair", 2, 1, 1, "mine.json:1: edge `x` -> `y`"),
        ("pair", 2, 4, 1, "resource `mem` is overused in slot 0"),
        ("pear", 2, 3, 1, "no problem named `pear`"),
    ] {
        let schedule = format!(r#"{{"name": "{name}", "ii": {ii}, "times": {{"x": 0, "y": {y}}}}}"#);
        let run = scratch
            .write("pair.json", PROBLEM)
            .write("mine.json", &schedule)
            .modsched("verify pair.json --schedule mine.json");
        assert!(format!("{}{}", run.exits(code), run.stderr).contains(said), "{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn a_run_that_verifies_nothing_is_no_success() {
    let hidden = "void f(int *a, unsigned key, int n) {
        if (key * key * 2654435761u == 1234567u) for (int i = 0; i < n; i++) a[i] = i; }";
    let scratch = Scratch::new();
    scratch.write("hidden.c", hidden).write("pair.json", PROBLEM);
    let run = scratch.modsched("verify hidden.c");
    assert!(run.exits(1).contains("not verified") && run.stderr.contains("nothing could be verified"));
    assert!(scratch.modsched("verify hidden.c pair.json").exits(0).contains("1 passed, 0 failed, 1 not verified"));
}

#[test]
fn a_reassociated_sum_of_fused_products_may_round_differently() {
    let source = "double f(const double *a, const double *b, int n) {
        double s = 0; for (int i = 0; i < n; i++) s = __builtin_fma(a[i], b[i], s); return s; }";
    Scratch::new().write("k.c", source).modsched("verify k.c --reassociate").all_verified();
}
