//! `emit --as c`: the result must compile cleanly, run its kernels, and give the original's bits.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use modsched::driver::{self, Schedulers, Setting, Solver, Target, Unsolved};
use modsched::frontend::c;
use modsched::modulo::Options;
use modsched::plan::Policy;

use crate::native::{Input, Program, c_files};
use crate::signature::entry_point;
use crate::support::{Scratch, modsched};

/// Flags under which undefined behaviour ends the program.
pub const SANITIZED: [&str; 2] = ["-fsanitize=undefined", "-fno-sanitize-recover=all"];
const STRICT: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

/// The setting and solver for a machine, a scheduler, and `--jam`, `--unroll` and `--select`.
pub fn configuration([machine, scheduler, jam, unroll, select]: [&str; 5]) -> (Setting, Solver) {
    let (jam, unroll, select) = (jam.parse().unwrap(), unroll.parse().unwrap(), select.parse().unwrap());
    let target = Arc::new(Target::load(machine, Vec::new()).unwrap());
    // Proofs are not what is being tested.
    let effort = if scheduler == "auto" { 0.01 } else { 1.0 };
    let solver = Schedulers::default().solver(scheduler, None, Options { effort, ..Options::default() }).unwrap();
    (Setting { target, policy: Policy { jam, unroll, select, ..Policy::default() }, rational: false }, solver)
}

/// Asserts that each file's emitted C does what the interpreter does. Returns the files whose kernels never ran.
pub fn check_emitted(paths: &[PathBuf], choices: [&str; 5], flags: &[&str]) -> Vec<PathBuf> {
    let ((setting, solver), options) = (configuration(choices), driver::ReadOptions::default());
    let (mut program, mut expected) = (Program::default(), Vec::new());
    for path in paths {
        let module = c::read(path, &options.c).unwrap().module;
        let function = entry_point(&module, path);
        let cases = Input::defined(&module, function, &[0, 1, 3, 6, 12, 19, 30, 120], &mut Rng::with_seed(2));
        let emitted = driver::emit_c(path, &options, &setting, &solver, |_| true).unwrap().text;
        program.add_unit(str::from_utf8(&emitted).unwrap(), &[&function.name]);
        program.add_calls(function, cases.iter().map(|case| &case.0));
        expected.push((path, cases));
    }
    let mut outputs = program.run(flags).into_iter();
    expected.retain(|(path, cases)| {
        let runs: Vec<_> = outputs.by_ref().take(cases.len()).collect();
        assert!(
            runs.iter().map(|run| &run.0).eq(cases.iter().map(|case| &case.1)),
            "{} with {choices:?}",
            path.display()
        );
        runs.iter().all(|run| run.1 == 0)
    });
    expected.into_iter().map(|(path, _)| path.clone()).collect()
}

#[test]
fn traps_pass_their_own_drivers() {
    let scratch = Scratch::new();
    for kernel in c_files("tests/fixtures/traps") {
        let emitted = modsched(&format!("emit {} --as c --jam 3 --unroll off", kernel.display()));
        scratch.write("emitted.c", emitted.exits(0));
        // One program runs the driver on the original and then on the new code, and says whether the kernel ran.
        let include = |path: &Path, name: &str| {
            format!("#define kernel {name}\n#include \"{}\"\n#undef kernel\n", path.display())
        };
        let both = [
            "#define main drive\n".into(),
            include(&kernel.with_extension("main.c"), "(*chosen)"),
            "#undef main\nstatic int passes;\n#define MODSCHED_KERNEL_PASS() (passes = 1)\n".into(),
            include(&kernel, "old"),
            include(&scratch.path("emitted.c"), "new"),
            "int main(int count, char **words) { chosen = count > 1 && words ? new : old; drive(); return passes; }"
                .into(),
        ]
        .concat();
        let mut cc = std::process::Command::new("cc");
        cc.args(["-std=c11", "-ffp-contract=off"]).args(STRICT).arg(scratch.write("both.c", &both).path("both.c"));
        assert!(cc.arg("-o").arg(scratch.path("both")).status().unwrap().success());
        let run = |args: &[&str]| std::process::Command::new(scratch.path("both")).args(args).output().unwrap();
        let (old, new) = (run(&[]), run(&["new"]));
        assert!(old.stdout == new.stdout, "{}", kernel.display());
        assert_eq!((old.status.code(), new.status.code()), (Some(0), Some(1)), "{}", kernel.display());
    }
}

#[test]
fn kernels_match_without_transformations() {
    let idle = check_emitted(&c_files("data/kernels"), ["vliw4", "auto", "off", "off", "cmov"], &STRICT);
    assert_eq!(idle, [] as [PathBuf; 0]);
}

#[test]
fn the_rest_of_the_language_matches() {
    let idle = check_emitted(&c_files("tests/fixtures/c"), ["cortex-a55", "ims", "off", "off", "auto"], &["-w"]);
    assert_eq!(idle, [] as [PathBuf; 0]);
}

/// Asserts that each line of `text`, but for its indentation, is in a line of `emitted`, in order.
fn assert_keeps_lines(text: &[u8], emitted: &[u8]) {
    let is_end = |byte: &u8| b"\r\n".contains(byte);
    let mut found = emitted.split(is_end);
    for line in text.split(is_end).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()) {
        assert!(found.any(|own| own.windows(line.len()).any(|part| part == line)), "{}", line.escape_ascii());
    }
}

/// The emitted C for `text`, and what became of its only loop.
fn emit(text: &[u8]) -> (Vec<u8>, Result<Vec<String>, Unsolved>) {
    let (scratch, (setting, solver)) = (Scratch::new(), configuration(["vliw4", "ims", "off", "off", "cmov"]));
    std::fs::write(scratch.path("f.c"), text).unwrap();
    let mut emitted =
        driver::emit_c(&scratch.path("f.c"), &driver::ReadOptions::default(), &setting, &solver, |_| true).unwrap();
    (emitted.text, emitted.loops.remove(0).1)
}

#[test]
fn allocated_memory_is_read_before_another_type_overwrites_it() {
    let text = "#include <stdlib.h>
        int drain(int *in, float *out, const char *restrict gaps, int n) {
            int sum = 0;
            for (int i = 0; i < n; i++) { sum += in[i + gaps[i]]; out[i] = 1.5f; }
            return sum;
        }
        int main(void) {
            static char gaps[100];
            int *zeros = calloc(100, sizeof(int));
            return drain(zeros, (float *)zeros, gaps, 100) != 0;
        }";
    let scratch = Scratch::new();
    scratch.write("new.c", scratch.write("old.c", text).modsched("emit old.c --as c --machine zen3").exits(0));
    assert!(scratch.read("new.c").contains("/* Kernel. */"));
    let mut shell = std::process::Command::new("sh");
    assert!(shell.args(["-c", "cc new.c && ./a.out"]).current_dir(scratch.path("")).status().unwrap().success());
}

#[test]
fn an_array_that_has_gone_out_of_scope_is_no_obstacle() {
    let text = b"void g(int *); void f(int *a, int n) { if (n > 4) { int t[n * n]; g(t); }\nwhile (n--) a[n]++;\n}";
    emit(text).1.unwrap();
}

#[test]
fn a_file_is_spliced_however_it_was_saved() {
    let text = "/* Caf~. */\nvoid f(int *a, int n) {\n#ifdef __GNUC__\n#pragma GCC ivdep\n#else\n#pragma ivdep\n#endif\n  \
                for (int i = 0; i < n; i++)\n    a[i] *= 3;\n}\n";
    let edits = [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("/*", "\u{feff}/*"),
        ("  ", "\t"),
        ("  for", "\x0c for"),
        ("*= ", "*= \\\n"),
        ("}\n", "}"),
    ];
    for (from, to) in edits {
        // The comment is in Latin-1.
        let saved: Vec<u8> =
            text.replace(from, to).bytes().map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect();
        let (emitted, outcome) = emit(&saved);
        assert!(outcome.is_ok(), "{to:?}: {outcome:?}");
        assert_keeps_lines(saved.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&saved), &emitted);
        let emitted = String::from_utf8_lossy(&emitted);
        assert_eq!(emitted.lines().count() == emitted.matches("\r\n").count(), to == "\r\n");
        let mut program = Program::default();
        program.add_unit(&emitted, &[]);
        program.run(&STRICT);
    }
}

#[test]
fn a_loop_is_left_as_written_where_new_code_could_mean_something_else() {
    let cases: [(&[u8], &str); 5] = [
        (b"void f(int *a, int n) {\n#pragma omp for\nfor (int i = 0; i < n; i++) a[i]++;\n}", "threads"),
        (b"void f(int *a, int n) {\nwhile (n--) {\n#pragma omp atomic\na[0] += n;\n}\n}", "threads"),
        (b"void f(int *a, int n) {\n#line 4\nwhile (n--) a[n]++;\nwhile (n++) a[n]--;\n}", "#line"),
        (
            b"#ifdef F\nvoid F(int *a, int n) {\nwhile (n--) a[n]++;\n}\n#else\n\
           #define F f\n#include __FILE__\n#undef F\n#define F g\n#include __FILE__\n#endif",
            "itself",
        ),
        (b"void f(char *a, int n) { while (n--) a[n] = \"\xe9\xe8\"[n & 1]; }", "UTF-8"),
    ];
    for (text, reason) in cases {
        let outcome = emit(text).1;
        assert!(matches!(&outcome, Err(Unsolved::Skipped(why)) if why.contains(reason)), "{reason}: {outcome:?}");
    }
}

#[test]
fn the_users_text_is_kept_and_refusals_are_explained() {
    let text = "#define EACH(i) for (int i = 0; i < n; i++)\n/* A comment. */\nvoid f(int *ms_a, int n) {\n    if (n > 2)\n#pragma GCC ivdep\n        \
                for (int i = 0; i < n; i++) ms_a[i] *= 3;\n    else\n        n = 2;\n    EACH(j) ms_a[j]++;\n}\n";
    let run = Scratch::new().write("f.c", text).modsched("emit f.c --as c");
    assert_keeps_lines(text.as_bytes(), run.exits(0).as_bytes());
    assert_eq!(run.stdout.matches("/* Kernel. */").count(), 1);
    assert!(run.stderr.contains("f:9: left as written") && run.stderr.contains("macro"), "{}", run.stderr);
    let mut program = Program::default();
    program.add_unit(&run.stdout, &[]);
    program.run(&STRICT);
}
