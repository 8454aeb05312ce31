//! Source loops through `schedule`, `emit`, `explain` and `sweep`.

use crate::support::Scratch;

const GATHER: &str = "\
void gather(float *dst, const float *src, const int *at, int n) {
    for (int i = 0; i < n; i++)
        dst[i] = src[at[i]] * SCALE;
}
";

const COPY: &str = "\
#include \"size.h\"
void copy(int *restrict to, const int *restrict a, const int *restrict b) {
    for (int i = 0; i < SIZE; i++)
        to[i] = a[i] + b[i];
}
";

fn copy() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("copy.c", COPY).write("size.h", "#define SIZE 1000\n");
    scratch
}

#[test]
fn emitted_problems_are_the_ones_that_schedule_solves() {
    let (scratch, flags) = (copy(), "--machine cortex-a55 --unroll 2");
    scratch.write("copy.jsonl", scratch.modsched(&format!("emit copy.c --as problem {flags}")).exits(0));
    let rows = scratch.modsched(&format!("schedule copy.c copy.jsonl --format json {flags}")).rows();
    assert_eq!((&rows[0]["name"], &rows[0]["unroll"]), (&"copy:3".into(), &2.into()));
    for field in ["name", "ops", "res_mii", "rec_mii", "ii"] {
        assert_eq!(rows[0][field], rows[1][field], "{field}");
    }
}

#[test]
fn names_are_unique_across_files_and_a_bad_file_spares_the_rest() {
    let scratch = copy();
    scratch.write("b.c", "void f( {").write("a.c", COPY).write("d.c", COPY);
    let run = scratch.modsched("schedule . --format json --jobs 3");
    run.exits(1);
    let names: Vec<_> = run.rows().iter().map(|row| row["name"].clone()).collect();
    assert_eq!(names, ["copy:3", "b", "copy:3#2", "copy:3#3"]);
}

#[test]
fn explain_names_the_cycle_and_the_cure() {
    let run = Scratch::new().write("gather.c", GATHER).modsched("explain gather.c -DSCALE=3 --unroll off");
    for expected in
        ["3 |         dst[i] =", "II < 8 ", "(line 3) must come before the load", "`restrict` on `dst`: II 8 to 2"]
    {
        assert!(run.exits(0).contains(expected), "{}", run.stdout);
    }
}

#[test]
fn explain_names_the_resource_and_the_cure() {
    let run = copy().modsched("explain copy.c --unroll off --set units.mem=1");
    for expected in
        ["`mem` has 3 cycles of work for 1 unit", "2 `load` ops on line 4", "(--set units.mem=2): II 3 to 2"]
    {
        assert!(run.exits(0).contains(expected), "{}", run.stdout);
    }
}

#[test]
fn a_machine_sweep_has_a_pareto_front_and_notices_a_changed_header() {
    let (scratch, sweep) = (copy(), "sweep copy.c --out out --unroll off --set units.mem=1,3");
    scratch.modsched(sweep).exits(0);
    assert_eq!(scratch.columns("out", &["machine", "ii"]), ["vliw4 units.mem=1|3", "vliw4 units.mem=3|2"]);
    assert!(std::fs::read_to_string(scratch.path("out/plots/pareto.svg")).unwrap().contains("Pareto front (mem)"));

    let again = scratch.write("size.h", "#define SIZE 999\n").modsched(sweep);
    assert!(
        again.code == 1 && again.stderr.contains("copy.c, or a file that it needs, has changed"),
        "{}",
        again.stderr
    );
}

#[test]
fn a_profile_turns_a_rare_condition_into_a_branch() {
    let source = "\
int data[1000];
__attribute__((noinline)) int fold(const int *a, int n, int s) {
    for (int i = 0; i < n; i++)
        if (a[i] < 0) s = s * s * s * a[i];
    return s;
}
int train(void) { data[500] = -1; return fold(data, 1000, 3); }
";
    let scratch = Scratch::new();
    scratch.write("fold.c", source);
    let form = |flags| {
        scratch.modsched(&format!("schedule fold.c --loop fold --format json {flags}")).rows()[0]["selects"][0]["form"]
            .clone()
    };
    assert_eq!([form("--unroll off"), form("--unroll off --profile train")], ["cmov", "branch"]);
    let emitted = |flags| scratch.modsched(&format!("emit fold.c --as c --unroll off {flags}")).exits(0).to_owned();
    assert_eq!(emitted("--profile train"), emitted("--profile train --select branch"));
    assert_ne!(emitted("--profile train"), emitted(""));
    assert!(scratch.modsched("schedule fold.c --profile fold").stderr.contains("it takes arguments"));
}

#[test]
fn unpack_writes_the_bundled_files_and_keeps_the_users() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("reports")).unwrap();
    scratch.write("reports/jam.toml", "mine").modsched("unpack .").exits(0);
    assert_eq!(std::fs::read_to_string(scratch.path("reports/jam.toml")).unwrap(), "mine");
    assert!(
        scratch.modsched("schedule data/kernels/saxpy.c -m data/machines/zen3.toml").exits(0).contains("on zen3: II")
    );
}
