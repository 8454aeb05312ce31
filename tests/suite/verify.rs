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
        let run = modsched(&format!("verify {arguments}"));
        assert!(run.exits(0).ends_with(" passed, 0 failed, 0 not verified, 0 skipped\n"), "{}", run.stdout);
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
