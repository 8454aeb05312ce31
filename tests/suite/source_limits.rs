//! Source files that would take without end, in time, memory or stack.

use std::process::Command;

use crate::support::{Run, Scratch, run};

const KERNEL: &str = "void kernel(int *a, int n) { while (n--) a[n]++; }\n";

/// Schedules a file, and a good one after it, with a gigabyte of address space.
fn schedule_beside_a_good_file(name: &str, text: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write(name, text).write("good.c", KERNEL);
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -v 1000000; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_modsched")]);
    shell.args(["schedule", "--format", "json", "--jobs", "1", name, "good.c"]).current_dir(scratch.path(""));
    let run = run(shell);
    assert!(run.rows().last().is_some_and(|row| row["status"] == "optimal"), "{text:.80}: {}", run.stderr);
    run
}

/// A line for each number below `count`, in which `K` stands for that number and `NEXT` for the one after it.
fn each(count: usize, line: &str) -> String {
    (0..count).map(|k| line.replace("NEXT", &(k + 1).to_string()).replace('K', &k.to_string()) + "\n").collect()
}

fn returning(expression: &str) -> String {
    format!("typedef int T;\nint f(int a) {{ return {expression}; }}")
}

#[test]
fn what_is_too_large_is_refused_by_its_limit() {
    let nested = |open: &str, inner: &str, close: &str, depth: usize| open.repeat(depth) + inner + &close.repeat(depth);
    let vectors = each(70_000, " store <1024 x i32> splat (i32 K), ptr %p");
    let cases = [
        ("a.c", returning(&nested("a ? 1, 2 : ", "a", "", 30_000)), "open tokens"),
        ("a.c", returning(&nested("(int){1} + ", "a", "", 40_000)), "open tokens"),
        ("a.c", format!("void f(int a) {{ {} ; }}", "if (a) a++, a++; else ".repeat(40_000)), "open tokens"),
        ("a.c", format!("void f(int a) {{ {} ; }}", "if (a) do {} while (0); else ".repeat(40_000)), "open tokens"),
        ("a.c", returning(&"-".repeat(100)), "prefixes"),
        ("a.c", returning(&nested("sizeof(T[", "1", "])", 40)), "types in parentheses"),
        ("a.c", format!("typedef int t0;\n{}", each(1001, "typedef tK tNEXT[1];")), "types nest"),
        ("a.c", returning(&nested("(", &"a + ".repeat(20_000), "a)", 400)), "memory"),
        ("a.c", format!("#define A0 {:?}\n{}A40", "a".repeat(10_000), each(40, "#define ANEXT AK AK")), "128 MiB"),
        (
            "a.c",
            format!("#define A0 1\n#define SAME(x) x\n{}SAME(A40)", each(40, "#define ANEXT AK AK")),
            "preprocessor",
        ),
        ("a.ll", format!("define void @f(ptr %p) {{\n{vectors} ret void\n}}"), "memory"),
        (
            "a.ll",
            format!(
                "%t0 = type {{ i8 }}\n{}define void @f() {{\n{} ret void\n}}",
                each(200, "%tNEXT = type { %tK }"),
                each(200, " %aK = alloca %tK")
            ),
            "types nest",
        ),
    ];
    for (name, text, limit) in cases {
        let run = schedule_beside_a_good_file(name, &text);
        assert!(run.code == 1 && run.stderr.contains(limit), "{text:.80}: {}", run.stderr);
    }
}

#[test]
fn what_is_only_large_on_paper_is_read() {
    let helpers = each(60, "static int hNEXT(int x) { return hK(hK(x)); }");
    let pointers = each(60, "typedef void (*aNEXT)(aK, aK), (*bNEXT)(bK, bK);");
    let cases = [
        each(100, "int gK[1000000000] = { [15000000] = 1 };"),
        format!("static int h0(int x) {{ return x * x + 1; }}\n{helpers}void f(int *a) {{ while (*a) *a = h60(*a); }}"),
        format!("typedef void (*a0)(int), (*b0)(int);\n{pointers}void f(a60 x, b60 y) {{ x = y; }}"),
        format!(
            "struct s0 {{}};\n{}void f(struct s60 *p) {{ *p = p[1]; }}",
            each(60, "struct sNEXT { struct sK a, b; };")
        ),
        each(30_000, "struct sK { struct sNEXT *next; };"),
    ];
    for text in cases {
        schedule_beside_a_good_file("a.c", &text).exits(0);
    }
}
