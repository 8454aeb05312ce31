//! The choice of jam factor, unroll factor and select form, and the policies and pragmas that steer it.

use serde_json::Value;

use crate::support::{Scratch, modsched};

const ROW_SUMS: &str = "void f(int n, int m, float (*restrict a)[512], const float *restrict x, float *restrict y) {
    OUTER
    for (int i = 0; i < n; i++) {
        float sum = 0;
        INNER
        for (int j = 0; j < m; j++)
            sum += a[i][j] * x[j];
        y[i] = sum;
    }
}";

/// A C file, planned with some flags.
struct Planned {
    row: Value,

    scratch: Scratch,
    flags: String,
}

impl Planned {
    fn new(source: &str, flags: &str) -> Planned {
        let scratch = Scratch::new();
        let row =
            scratch.write("k.c", source).modsched(&format!("schedule k.c --format json {flags}")).rows().remove(0);
        Planned { row, scratch, flags: flags.into() }
    }

    fn text(&self) -> String {
        self.scratch.modsched(&format!("schedule k.c {}", self.flags)).exits(0).to_owned()
    }

    fn trap(name: &str, flags: &str) -> Planned {
        Planned::new(&std::fs::read_to_string(format!("tests/fixtures/traps/{name}.c")).unwrap(), flags)
    }

    fn with_pragmas(outer: &str, inner: &str, flags: &str) -> Planned {
        Planned::new(&ROW_SUMS.replace("OUTER", outer).replace("INNER", inner), flags)
    }

    #[track_caller]
    fn has(&self, field: &str, value: impl Into<Value>) -> &Self {
        assert_eq!(self.row[field], value.into(), "{field} in\n{}", self.text());
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "no `{words}` in\n{}", self.text());
        self
    }

    #[track_caller]
    fn verifies(&self) {
        self.scratch.modsched(&format!("verify k.c {}", self.flags)).all_verified();
    }

    fn cycles(&self) -> f64 {
        self.row["cycles_per_iteration"].as_f64().unwrap()
    }

    fn form(&self) -> &str {
        self.row["selects"][0]["form"].as_str().unwrap()
    }
}

#[test]
fn legality_goes_by_factor_and_a_refused_loop_is_still_scheduled() {
    Planned::trap("jam-factor-limit", "--jam 2").has("jam", 2).verifies();
    Planned::trap("jam-factor-limit", "--jam 3").has("jam", 1).has("status", "optimal").says("distance (2,-1)");
    Planned::trap("jam-backward-diagonal", "--jam 2").has("jam", 1).says("distance (1,-2)");
    Planned::trap("jam-outer-scalar", "--jam 2").has("jam", 1).says("`last` carries a result");
    for trap in ["ok-jam-column-sums", "ok-jam-flat-diagonal", "dep-rows-overlap"] {
        Planned::trap(trap, "--jam 5 --unroll off").has("jam", 5).verifies();
    }
}

#[test]
fn nests_of_other_shapes_are_refused_with_their_reason() {
    let nest = |inner: &str| {
        Planned::new(&format!("void f(int n, int a[][64]) {{ for (int i = 0; i < n; i++) {{ {inner} }} }}"), "--jam 2")
    };
    nest("for (int j = 0; j < i; j++) a[i][j]++;").has("jam", 1).says("bounds of the inner loop vary");
    nest("for (int j = 0; j < n; j++) { if (a[i][j]) break; a[i][j]++; }").has("jam", 1).says("early exit");
    nest("extern void g(void); g(); for (int j = 0; j < n; j++) a[i][j]++;").has("jam", 1).says("calls `g`");
    // The code after the inner loop feeds the next row's inner loop.
    nest("for (int j = 0; j < n; j++) a[i][j] += 2; a[i + 1][0] = 7;").has("jam", 1).says("it would reverse");
}

#[test]
fn a_sum_over_the_whole_nest_is_split_only_where_that_is_exact_or_asked_for() {
    let sum = |ty: &str, flags| {
        let nest = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) s += a[i][j];";
        Planned::new(&format!("{ty} f(int n, int m, {ty} a[][64]) {{ {ty} s = 3; {nest} return s; }}"), flags)
    };
    sum("unsigned", "--jam 3").has("jam", 3).verifies();
    sum("float", "--jam 3").has("jam", 1).has("cycles_per_iteration", 4.0);
    sum("float", "--jam 3 --reassociate").has("jam", 3).verifies();
}

#[test]
fn a_pointer_or_an_index_that_runs_on_from_row_to_row_does_not_prevent_jamming() {
    for element in ["*a++", "a[k++]"] {
        let source = format!(
            "void f(int n, int m, float *restrict y, const float *a, const float *x) {{
                int k = 0;
                for (int i = 0; i < n; i++) {{
                    float sum = 0;
                    for (int j = 0; j < m; j++) sum += {element} * x[j];
                    *y++ = sum;
                }}
            }}"
        );
        Planned::new(&source, "--jam 4").has("jam", 4).verifies();
    }
}

#[test]
fn a_test_that_only_some_rows_make_is_not_moved_ahead_of_the_nest() {
    let source = "void f(int n, int m, int k, int *restrict y, const int *x, int *restrict seen) {
        for (int i = 0; i < n; i++) {
            int sum = 0, j = 0;
            if (x[i] > 0) { seen[i] = 1; if (k - 1 <= 0) continue; }
            do sum += x[j]; while (++j < m);
            y[i] = sum;
        }
    }";
    Planned::new(source, "--jam 2").has("jam", 1).verifies();
    Planned::new(&source.replace("if (x[i] > 0)", ""), "--jam 2").has("jam", 2).verifies();
}

#[test]
fn matrix_multiply_keeps_the_floating_point_units_busy() {
    let rows = modsched("schedule data/kernels/matmul.c --format json").rows();
    // Each iteration has a product and a sum for the two units.
    assert!(rows[0]["cost"].as_f64().unwrap() < 1.0 / 0.9, "{}", rows[0]);
}

#[test]
fn two_outer_loops_are_jammed_when_both_have_a_count() {
    let source = "void f(int n, int (*restrict c)[32], int (*restrict a)[32], int (*restrict b)[32]) {
        #pragma unroll_and_jam(2)
        for (int i = 0; i < n; i++)
            #pragma unroll_and_jam(3)
            for (int j = 0; j < n; j++)
                for (int k = 0; k < n; k++)
                    c[i][j] += (a[i][k] & 255) * (b[k][j] & 255);
    }";
    Planned::new(source, "--unroll off").has("jam", 6).verifies();
}

#[test]
fn pragmas_steer_and_the_command_line_overrides_them() {
    Planned::with_pragmas("#pragma unroll_and_jam(3)", "", "").has("jam", 3);
    Planned::with_pragmas("#pragma unroll_and_jam(3)", "", "--jam 2").has("jam", 2).says("--jam 2 overrides it");
    Planned::with_pragmas("#pragma nounroll_and_jam", "", "").has("jam", 1).says("a pragma disables it");
    Planned::with_pragmas("#pragma nounroll", "", "").has("jam", 1).says("has an unroll pragma");
    Planned::with_pragmas("", "#pragma unroll 3", "--jam off").has("unroll", 3).verifies();
    Planned::with_pragmas("", "#pragma clang loop pipeline(disable)", "").has("status", "skipped");
    Planned::with_pragmas("", "#pragma clang loop pipeline_initiation_interval(7)", "").has("ii", 7);
    Planned::with_pragmas("", "#pragma clang loop pipeline_initiation_interval(2)", "").has("ii", 4).says("is not met");
    Planned::new(&ROW_SUMS.replace("OUTER", "").replace("INNER", "").replace("i < n", "i < 3"), "--jam 8")
        .has("jam", 3);
}

#[test]
fn ivdep_removes_only_what_is_not_proved() {
    let scatter = "void f(int n, int *x, int *restrict at) { PRAGMA for (int i = 0; i < n; i++) x[at[i]] *= 3; }";
    let rec_mii =
        |source: &str, pragma| Planned::new(&source.replace("PRAGMA", pragma), "--unroll off").row["rec_mii"].as_u64();
    assert!(rec_mii(scatter, "") > Some(4) && rec_mii(scatter, "\n#pragma GCC ivdep\n") == Some(1));
    assert!(rec_mii(&scatter.replace("x[at[i]] *= 3", "x[i + 1] = x[i] * x[i]"), "\n#pragma GCC ivdep\n") > Some(1));
}

#[test]
fn llvm_jams_only_for_a_load_that_rows_share() {
    assert!(Planned::with_pragmas("", "", "--jam llvm").row["jam"].as_u64() > Some(1));
    Planned::trap("ok-jam-flat-diagonal", "--jam llvm").has("jam", 1).says("no load's address is invariant");
}

#[test]
fn llvm_branches_round_a_load_that_a_cmov_would_fold() {
    let source = "void f(int n, int *restrict y, int *a, int *b) { for (int i = 0; i < n; i++) { int v = b[i]; y[i] = a[i] > 7 ? v : 0; } }";
    let folded = Planned::new(source, "--select llvm");
    assert_eq!(folded.says("1 seen, 0 skipped, 1 converted").form(), "branch");
    assert_eq!(Planned::new(&source.replace("b[i]", "b[i] * 3"), "--select llvm").form(), "cmov");
}

#[test]
fn unrolling_reaches_a_fraction_and_splits_integer_reductions() {
    let copy = "void f(int n, int *restrict z, int *x, int *y) { for (int i = 0; i < n; i++) z[i] = x[i] ^ y[i]; }";
    assert_eq!([Planned::new(copy, "--unroll off").cycles(), Planned::new(copy, "").cycles()], [2.0, 1.5]);
    let product = "unsigned f(int n, unsigned *x) { unsigned p = 1; for (int i = 0; i < n; i++) p *= x[i]; return p; }";
    let split = Planned::new(product, "");
    assert!(split.cycles() <= 1.0 && Planned::new(product, "--unroll off").cycles() == 3.0);
    split.verifies();
}

#[test]
fn a_guard_is_kept_only_where_it_lowers_the_ii() {
    assert!(Planned::trap("mem-overlap-no-restrict", "--unroll off").says("guarded").cycles() <= 2.0);
    let serial = "void f(int n, float *y, float *x) { float s = 1; for (int i = 0; i < n; i++) y[i] = s = (s * s + 1) * s * s + x[i]; }";
    Planned::new(serial, "--unroll off").says("its guard does not lower the II");
}

#[test]
fn a_condition_becomes_a_branch_below_its_flip_rate() {
    let source = "void f(int n, float *restrict y, float *x) {
        for (int i = 0; i < n; i++) { float v = x[i]; if (CONDITION) v = 1 / (v + 1 / v); y[i] = v; }
    }";
    let with = |condition, flags| Planned::new(&source.replace("CONDITION", condition), flags);
    assert_eq!(with("v > 9", "").says("a branch is faster below a mispredict rate of").form(), "cmov");
    assert_eq!(with("v > 9", "--mispredict-rate 0.01").form(), "branch");
    assert_eq!(with("__builtin_unpredictable(v > 9)", "--select branch").form(), "cmov");
    let hinted = with("__builtin_expect_with_probability(v > 9, 1, 0.01)", "");
    assert_eq!(hinted.form(), "branch");
    hinted.verifies();
}

#[test]
fn a_pipeline_is_no_deeper_than_its_loop_is_long() {
    let source = "void f(float *restrict y, const float *restrict x) {
        for (int i = 0; i < 4; i++) y[i] = x[i] > 9 ? 0 : (x[i] * 3 + 1) * x[i] - 2; }";
    for flags in ["--machine cortex-a55 --unroll off", "--machine hexagon --select branch"] {
        let planned = Planned::new(source, flags);
        assert!(planned.row["min_trip_count"].as_u64().unwrap() <= 4, "{}", planned.text());
        planned.verifies();
    }
}

#[test]
fn a_profile_runs_a_function_that_is_named_like_one_of_the_library() {
    let source = "int a[200], b[200];
        double pow(double x, double y) {
            if (y > 0) return pow(x, y - 1);
            for (int i = 0; i < 200; i++) b[i] = a[i] > x ? a[i] / 7 * b[i] / 3 : 1;
            return 0;
        }
        void drive(void) { pow(5, 1); }";
    assert_eq!([Planned::new(source, "").form(), Planned::new(source, "--profile drive").form()], ["cmov", "branch"]);
}
