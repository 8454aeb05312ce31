//! What the analyses find in the trap kernels, and that deep control flow does not defeat them.

use crate::support::{Scratch, modsched};

fn findings(trap: &str) -> String {
    modsched(&format!("emit tests/fixtures/traps/{trap}.c --as ir")).exits(0).to_owned()
}

/// Whether one line has all of `parts`, the last at its end.
fn has_line(text: &str, parts: &[&str]) -> bool {
    text.lines().any(|line| parts.iter().all(|part| line.contains(part)) && line.ends_with(parts[parts.len() - 1]))
}

#[test]
fn the_traps_have_the_distances_and_trip_counts_that_their_comments_give() {
    let expected: [(&str, &[&str]); 18] = [
        ("dep-mixed-width", &["flow dependence", "distance 1"]),
        ("dep-rows-overlap", &["distance (0,0)", "if 4*cols <= max(-4*pitch, 4*pitch)"]),
        ("dep-zero-stride", &["distance 0", "if 4 <= max(-4*stride, 4*stride)"]),
        ("dep-zero-stride", &["flow dependence", "distance 1.."]),
        ("epi-offset-and-step", &["= {lo,+,3}", "then lo + 3*div(max(hi, lo + 3) - lo - 1, 3) + 3"]),
        ("jam-backward-diagonal", &["flow dependence", "distance (1,-2), direction (<,>)", "192"]),
        ("jam-factor-limit", &["flow dependence", "distance (2,-1), direction (<,>)", "192"]),
        ("mem-histogram", &["flow dependence", "distance 1.."]),
        ("mem-overlap-no-restrict", &["flow dependence", "distance 1.."]),
        ("mem-store-store", &["output dependence", "distance 1"]),
        ("ok-descending-anti-only", &["anti dependence", "distance 2"]),
        ("ok-distance-eight", &["flow dependence", "distance 8"]),
        ("ok-jam-column-sums", &["flow dependence", "direction (<,=)"]),
        ("ok-jam-flat-diagonal", &["flow dependence", "distance (1,1), direction (<,<)"]),
        ("scev-full-range-count", &["trip count u8(count - 1) + 1, at most 256"]),
        // 183 is -73 modulo 256.
        ("scev-ne-exit-wraps", &["trip count u8(73*first - 73*last - 1) + 1, at most 256"]),
        ("scev-sext-then-zext", &["trip count hi - lo, at most 255"]),
        ("scev-step-over-limit", &["trip count", "if u8(hi) <= 249"]),
    ];
    for (trap, parts) in expected {
        let text = findings(trap);
        assert!(has_line(&text, parts), "{trap} lacks {parts:?}:\n{text}");
    }
    assert!(!findings("ok-descending-anti-only").contains("flow dependence"));
}

/// The ops of the untransformed body of a C function.
fn body_of(source: &str) -> Vec<String> {
    let run = Scratch::new().write("k.c", source).modsched("emit k.c --as ir --after body --jam off --unroll off");
    let ops = run.exits(0).lines().filter_map(|line| line.strip_prefix("  n")?.split_once(" = "));
    ops.map(|(_, op)| op.to_owned()).collect()
}

fn count(ops: &[String], prefix: &str) -> usize {
    ops.iter().filter(|op| op.starts_with(prefix)).count()
}

#[test]
fn accesses_that_both_arms_make_need_no_predicate() {
    let ops = body_of(&std::fs::read_to_string("tests/fixtures/traps/ok-select-both-arms.c").unwrap());
    assert_eq!([count(&ops, "load"), count(&ops, "select"), count(&ops, "store")], [2, 1, 1], "{ops:?}");
    assert!(!ops.iter().any(|op| op.contains(" if ")), "{ops:?}");
}

#[test]
fn values_that_are_needed_again_stay_in_registers() {
    let stencil = body_of(
        "void f(int *restrict y, int *x, int n) { for (int i = 0; i < n; i++) y[i] = x[i] + x[i + 1] + x[i + 3]; }",
    );
    assert_eq!(count(&stencil, "load"), 1, "{stencil:?}");
    let squares = body_of(
        "void f(int *restrict y, int *x, int n) { for (int i = 0; i < n; i++) y[i] = x[i] * x[i] ^ x[i + 1] * x[i + 1]; }",
    );
    assert_eq!([count(&squares, "load"), count(&squares, "mul")], [1, 1], "{squares:?}");
    let recurrence = body_of("void f(int *x, int n) { for (int i = 0; i < n; i++) x[i + 2] = x[i] * 3; }");
    assert_eq!(count(&recurrence, "load"), 0, "{recurrence:?}");
    let total = body_of("void f(int *restrict s, int *x, int n) { for (int i = 0; i < n; i++) *s += x[i]; }");
    assert_eq!([count(&total, "load"), count(&total, "store")], [1, 0], "{total:?}");
}

#[test]
fn bounds_checks_leave_the_kernel() {
    let ops = body_of(
        "int f(int *restrict y, int *x, unsigned long n, unsigned long nx, unsigned long ny) {
            for (unsigned long i = 0; i < n; i++) {
                if (i + 1 >= nx) return -1;
                int sum = x[i] + x[i + 1];
                if (i >= ny) return -2;
                y[i] = sum;
            }
            return 0;
        }",
    );
    assert_eq!([count(&ops, "check"), count(&ops, "icmp"), count(&ops, "store")], [0, 0, 1], "{ops:?}");
}

#[test]
fn a_check_that_an_earlier_one_implies_is_dropped() {
    let ops = body_of(
        "int f(int *restrict y, unsigned char *at, int *x, int n, int size) {
            for (int i = 0; i < n; i++) {
                int k = at[i];
                if (k + 1 >= size) return -1;
                y[2 * i] = x[k + 1];
                if (k >= size) return -2;
                y[2 * i + 1] = x[k];
            }
            return 0;
        }",
    );
    assert_eq!(count(&ops, "check"), 1, "{ops:?}");
}

#[test]
fn a_delay_line_needs_only_a_long_enough_lag() {
    let scratch = Scratch::new();
    scratch.write("k.c", "void f(float *x, int lag, int n) { for (int i = 0; i < n; i++) x[i] += x[i - lag] * 0.5f; }");
    assert!(scratch.modsched("emit k.c --as ir").exits(0).contains("distance 16.. if"));
    scratch.modsched("verify k.c").all_verified();
}

#[test]
fn the_ends_of_a_butterfly_are_told_apart_by_their_stride() {
    let source = "void f(float *x, int h, int n) { for (int i = 0; i < n; i += 2 * h) { float a = x[i], b = x[i + h]; x[i] = a + b; x[i + h] = a - b; } }";
    let scratch = Scratch::new();
    let rows = scratch.write("k.c", source).modsched("schedule k.c --format json --unroll off").rows();
    assert!(rows[0]["rec_mii"].as_u64().unwrap() <= 2, "{}", rows[0]);
    scratch.modsched("verify k.c").all_verified();
}

#[test]
fn ten_thousand_nested_blocks_are_if_converted() {
    const DEPTH: usize = 10_000;
    let mut text = String::from("define void @f(ptr %p, i64 %n) {\nentry:\n  br label %loop\nloop:\n");
    text += "  %i = phi i64 [0, %entry], [%next, %out0]\n  %at = getelementptr i32, ptr %p, i64 %i\n";
    text += "  %x = load i32, ptr %at\n  br label %in0\n";
    for level in 0..DEPTH {
        let deeper = level + 1;
        text += &format!(
            "in{level}:\n  %c{level} = icmp ne i32 %x, {level}\n  br i1 %c{level}, label %in{deeper}, label %out{level}\n"
        );
    }
    text += &format!("in{DEPTH}:\n  store i32 0, ptr %at\n  br label %out{}\n", DEPTH - 1);
    (1..DEPTH).rev().for_each(|level| text += &format!("out{level}:\n  br label %out{}\n", level - 1));
    text += "out0:\n  %next = add i64 %i, 1\n  %more = icmp ne i64 %next, %n\n  br i1 %more, label %loop, label %end\nend:\n  ret void\n}\n";
    let run = Scratch::new().write("deep.ll", &text).modsched("emit deep.ll --as ir --after body");
    assert_eq!(run.exits(0).lines().filter(|line| line.starts_with("  n") && line.contains("= icmp")).count(), DEPTH);
}

#[test]
fn poison_that_is_never_used_proves_nothing() {
    for select in ["cmov", "branch"] {
        crate::support::modsched(&format!("verify tests/fixtures/poison --select {select}")).all_verified();
    }
}

#[test]
fn a_store_that_may_give_memory_a_new_type_stays_in_its_loop() {
    let stores_in_loop = |statement: &str| {
        let source =
            format!("void f(int *a, float *b, int n) {{ for (int i = 0; i < n; i++) {{ {statement} b[i] = 1; }} }}");
        let run = Scratch::new().write("k.c", &source).modsched("emit k.c --as ir --after body --unroll off");
        run.exits(0).lines().filter(|line| line.starts_with("  n") && line.contains("= store")).count()
    };
    assert_eq!([stores_in_loop("*a = i;"), stores_in_loop("*a += i;")], [2, 1]);
}

#[test]
fn ivdep_keeps_a_dependence_that_there_are_too_many_addresses_to_look_for() {
    let offsets: String = (0..365).map(|k| format!("long o{k} = o[{k}];\n")).collect();
    let stores: String = (0..365).map(|k| format!("p[o{k} + 400 * i] = {k};\n")).collect();
    let source = format!(
        "void f(int *restrict a, int *restrict p, const int *restrict o, unsigned char n, long m) {{
            long s = n + 1L; {offsets}
            #pragma GCC ivdep
            for (long i = 0; i < m; i++) {{ a[(i + 1) * s] = a[i * s] / 7 + 1000; {stores} }}
        }}"
    );
    let run = Scratch::new().write("k.c", &source).modsched("emit k.c --as ir");
    assert!(run.exits(0).contains("flow dependence"));
}
