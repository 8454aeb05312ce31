//! Loops that are large in one way each: they get a result, or a limit's message, and their code is right.

use serde_json::Value;

use crate::support::Scratch;

/// A file with a loop of `count` statements, in which `K` stands for the number of each.
fn looped(parameters: &str, count: usize, statement: &str) -> Scratch {
    let body: String = (0..count).map(|k| statement.replace('K', &k.to_string()) + "\n").collect();
    let scratch = Scratch::new();
    scratch.write("k.c", &format!("void f({parameters}, int n) {{ for (int i = 0; i < n; i++) {{\n{body}}} }}"));
    scratch
}

fn row(scratch: &Scratch, flags: &str) -> Value {
    scratch.modsched(&format!("schedule k.c --format json {flags}")).rows().remove(0)
}

#[test]
fn one_guard_does_for_more_pairs_of_accesses_than_the_limit() {
    let scratch = looped("int *y, const int *x", 1_100, "y[2000 * i + K] = x[2000 * i + K];");
    let row = row(&scratch, "--registers unlimited");
    assert_eq!((row["status"].as_str(), row["rec_mii"].as_u64()), (Some("optimal"), Some(1)), "{row}");
}

#[test]
fn dense_dependences_keep_their_order_with_few_edges() {
    let scratch = looped("unsigned *a, const unsigned char *restrict at", 40, "a[at[40 * i + K]] += a[K] + 1;");
    let problem = scratch.modsched("emit k.c --as problem").rows().remove(0);
    let [ops, edges] = ["ops", "edges"].map(|field| problem[field].as_array().unwrap().len());
    assert!(edges < 5 * ops, "{edges} edges for {ops} ops");
    scratch.modsched("verify k.c").all_verified();
}

#[test]
fn a_long_window_is_loaded_again_rather_than_kept_on_the_stack() {
    let scratch = looped("unsigned *restrict y, const unsigned *restrict x", 200, "y[i] += x[i + K] * (2 * K + 7);");
    let row = row(&scratch, "");
    assert!(row["kernel_unroll"].as_u64().unwrap() <= 2, "{row}");
}

#[test]
fn a_factor_that_makes_too_many_instructions_is_refused() {
    let scratch =
        looped("unsigned *y, unsigned s", 1_000, "y[1000 * i + K] = s = ((s ^ K) * s + (s >> 3)) * 7 - (s >> 9);");
    assert_eq!(row(&scratch, "--unroll 64")["reason"], "the loop would have more than 600000 instructions");
}

#[test]
fn a_pipeline_of_hundreds_of_stages_verifies() {
    let scratch = looped("int *restrict y, const int *restrict x", 1, "y[i] = x[i];");
    scratch.modsched("verify k.c --unroll off --registers unlimited --set classes.load.latency=900").all_verified();
}

#[test]
fn distances_in_the_thousands_are_exact() {
    let scratch = looped("unsigned *a", 1, "a[i + 3000] = a[i] + 1;");
    let row = row(&scratch, "--unroll off --registers unlimited --set classes.load.latency=5000");
    assert_eq!(row["rec_mii"], 2, "{row}");
}
