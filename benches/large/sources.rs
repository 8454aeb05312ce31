//! C and LLVM files that are large in one way each, through the readers and the passes, and out again as C.

use std::path::Path;

use modsched::frontend::{c, llvm};

use crate::{Family, Step};

/// A line for each number below `count`, in which `K` stands for that number and `NEXT` for the one after it.
fn each(count: usize, line: &str) -> String {
    (0..count).map(|k| line.replace("NEXT", &(k + 1).to_string()).replace('K', &k.to_string()) + "\n").collect()
}

fn function(statements: &str) -> String {
    format!("int f(int *a, int *b, int n, int x) {{\nint s = 0;\n{statements}return s;\n}}\n")
}

/// A function with `before`, and then a loop around `body`.
fn looped(before: &str, body: &str) -> String {
    function(&format!("{before}for (int i = 0; i < n; i++) {{\n{body}}}\n"))
}

/// An LLVM function with a loop whose `body` goes on to `%out` and then heads that block.
fn llvm_loop(name: &str, body: &str) -> String {
    format!(
        "define void @{name}(ptr %p, i32 %n) !dbg !0 {{\nentry:\n br label %top\ntop:\n %i = phi i32 [0, %entry], [%next, %out]\n\
         {body} %next = add i32 %i, 1\n %more = icmp ne i32 %next, %n\n br i1 %more, label %top, label %end\nend:\n ret void\n}}"
    ) + "\n"
}

const STORE: &str = " store i32 %i, ptr %p\n br label %out\nout:\n";

pub fn families() -> Vec<Family> {
    // Where one loop is huge, the time of `emit --as c` is the planner's, which other families measure.
    let read = |name, make| Family { name, file: "source.c", sizes: [1_000, 10_000], make, steps: vec![read_c()] };
    let emit = |name, make| Family { sizes: [200, 2_000], steps: vec![read_c(), emit_c()], ..read(name, make) };
    let ir = |name, make| Family { file: "source.ll", steps: vec![read_llvm()], ..read(name, make) };
    vec![
        emit("C: many functions", |n| {
            each(n, "int gK[64]; void fK(int n) { for (int i = 0; i < n; i++) gK[i] += K; }")
        }),
        emit("C: many loops in a function", |n| function(&each(n, "for (int i = 0; i < n; i++) *a++ += x + K;"))),
        emit("C: many loops with results", |n| {
            function(&(each(n, "int vK = 0; for (int i = 0; i < n; i++) vK += a[i] ^ K;") + &each(n, "s ^= vK;")))
        }),
        read("C: long body", |n| looped("", &each(n, "s = s * K + a[i + K];"))),
        read("C: long expression", |n| looped("", &format!("s = {}0;", each(n, "a[K] +")))),
        read("C: else-if chain", |n| looped("", &(each(n, "if (a[i] == K) s += b[K]; else") + "s++;"))),
        read("C: nested conditions", |n| looped("", &(each(n, "if (a[K]) { s += x;") + &each(n, "}")))),
        read("C: many cases", |n| looped("", &format!("switch (a[i]) {{ {} }}", each(n, "case K: s += b[K]; break;")))),
        read("C: many exits", |n| looped("", &each(n, "s += b[K]; if (s == x) break;"))),
        read("C: many variables", |n| looped(&each(n, "int vK = b[K];"), &each(n, "if (a[K]) b[i] = vK += a[i];"))),
        read("C: tangled jumps", |n| {
            let jumps: String =
                (0..n).map(|k| format!("l{k}: s += v{k}; if (a[{k}]) goto l{};\n", (7 * k + 3) % n)).collect();
            function(&(each(n, "int vK = b[K];") + &jumps))
        }),
        read("C: many members", |n| {
            format!("struct {{ {} }} g;", each(n, "int mK;")) + &looped("", &each(n, "s += g.mK;"))
        }),
        read("C: big table", |n| {
            format!("const int t[] = {{ {} }};", each(20 * n, "K,")) + &looped("", "s += t[a[i]];")
        }),
        ir("LLVM: many functions", |n| each(n, &llvm_loop("fK", STORE))),
        ir("LLVM: long body", |n| {
            let chain = each(10 * n, " %vNEXT = mul i32 %vK, %i");
            llvm_loop(
                "f",
                &format!(" %v0 = add i32 %i, 1\n{chain} store i32 %v{}, ptr %p\n br label %out\nout:\n", 10 * n),
            )
        }),
        ir("LLVM: many cases", |n| {
            let (cases, blocks) = (each(n, " i32 K, label %cK"), each(n, "cK:\n br label %out"));
            let phi = format!(" %r = phi i32 [0, %top]{}", each(n, ", [K, %cK]").replace('\n', ""));
            llvm_loop(
                "f",
                &format!(" switch i32 %i, label %out [\n{cases} ]\n{blocks}out:\n{phi}\n store i32 %r, ptr %p\n"),
            )
        }),
        ir("LLVM: much metadata", |n| {
            let locations = each(20 * n, "!1K = !DILocation(line: NEXT, column: 1, scope: !0)");
            let stores = each(n, " store i32 K, ptr %p, !dbg !1K");
            llvm_loop("f", &(stores + STORE))
                + "!0 = distinct !DISubprogram(name: \"f\", file: !2, line: 1)\n"
                + &locations
        }),
        ir("LLVM: big table", |n| {
            let table =
                format!("@t = constant [{} x i32] [{}i32 0]\n", 20 * n + 1, each(20 * n, "i32 K,").replace('\n', " "));
            table + &llvm_loop("f", &format!(" store ptr @t, ptr %p\n{STORE}"))
        }),
    ]
}

fn print_ir() -> Step {
    Step::new("emit FILE --as ir --after input")
}

fn read_c() -> Step {
    print_ir().with_library(|input: &Path| {
        let input = input.to_owned();
        move || drop(c::read(&input, &c::Options::default()).unwrap())
    })
}

fn read_llvm() -> Step {
    print_ir().with_library(|input: &Path| {
        let input = input.to_owned();
        move || drop(llvm::read(&input).unwrap())
    })
}

fn emit_c() -> Step {
    Step::new("emit FILE --as c")
}
