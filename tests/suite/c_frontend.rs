//! The C front end: what it computes, what it records, and how it fails.

use std::path::Path;

use fastrand::Rng;
use modsched::frontend::{Source, c};
use modsched::input::InputError;
use modsched::ir::{FactorHint, Flow, LoopHints, Module, Odds, Op, Terminator};

use crate::native::{assert_agrees_with_cc, c_files};
use crate::support::Scratch;

fn read_cleanly(path: &Path) -> Module {
    let source = c::read(path, &c::Options::default()).unwrap();
    assert_eq!((source.errors, source.notes), (vec![], vec![]));
    source.module
}

fn read_text(text: &str) -> Result<Source, InputError> {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    c::read(file.path(), &c::Options::default())
}

#[test]
fn kernels_agree_with_cc() {
    assert_agrees_with_cc(&c_files("data/kernels"), read_cleanly);
}

#[test]
fn traps_agree_with_cc() {
    assert_agrees_with_cc(&c_files("tests/fixtures/traps"), read_cleanly);
}

#[test]
fn the_rest_of_the_language_agrees_with_cc() {
    assert_agrees_with_cc(&c_files("tests/fixtures/c"), read_cleanly);
}

/// A function whose statements jump to one another at random, in loops and into them.
fn tangled_function(random: &mut Rng) -> String {
    const STATEMENTS: usize = 14;
    let mut text = "unsigned kernel(unsigned a, unsigned b) {\nunsigned c = 1, d = 2, fuel = 0;\n".to_string();
    let mut open = 0;
    for label in 0..STATEMENTS {
        let [x, y, z] = [(); 3].map(|()| random.choice(['a', 'b', 'c', 'd']).unwrap());
        let (opens, closes) = (random.u8(..3) == 0, open > 0 && random.bool());
        text += &match random.u8(..4) {
            0 => format!("l{label}: if (fuel++ < 40 && {x} & 2) goto l{};\n", random.usize(..STATEMENTS)),
            1 => format!("l{label}: if ({z} & 4) {x} = {y} * 7 + fuel;\n"),
            2 => format!("l{label}: {x} = {x} * 3 + {y};\n"),
            _ => format!("l{label}: fuel += {x} & 1;\n"),
        };
        match (closes, opens) {
            (true, _) => (text, open) = (text + "}\n", open - 1),
            (_, true) => (text, open) = (text + &format!("while (fuel++ < 40 && {y} % 3) {{\n"), open + 1),
            _ => {}
        }
    }
    text + &"}".repeat(open) + "return a + 31 * (b + 31 * (c + 31 * d));\n}\n"
}

#[test]
fn variables_keep_their_values_across_any_jumps() {
    let (scratch, mut random) = (Scratch::new(), Rng::with_seed(5));
    let names = (0..40).map(|number| format!("tangle{number}.c"));
    let paths: Vec<_> = names.map(|name| scratch.write(&name, &tangled_function(&mut random)).path(&name)).collect();
    assert_agrees_with_cc(&paths, read_cleanly);
}

#[test]
fn loops_come_out_canonical() {
    let module = read_cleanly(Path::new("tests/fixtures/c/control.c"));
    let function = module.function_named("control").unwrap();
    let Flow { cfg, loops, .. } = Flow::new(function);
    assert_eq!(loops.ids().count(), 5);
    for id in loops.ids() {
        assert!(loops[id].preheader.is_some() && function[loops[id].header].source_loop.is_some());
        assert_eq!(function.successors(loops[id].latch.unwrap()).len(), 2);
        for (_, exit) in loops.exits(id, function) {
            assert!(cfg.predecessors(exit).iter().all(|&from| loops.contains(id, from)));
        }
        for &outside in loops.order().iter().filter(|&&block| !loops.contains(id, block)) {
            let mut operands = function.non_phis(outside).iter().flat_map(|&user| &function[user].args);
            assert!(operands.all(|&value| loops.is_invariant(id, function, value)));
        }
    }
}

#[test]
fn pragmas_and_expectations_are_recorded() {
    let text = "void f(int *a, int n) {
        #pragma GCC ivdep
        #pragma unroll_and_jam(4)
        #pragma clang loop unroll(disable) pipeline_initiation_interval(3)
        #pragma omp simd
        for (int i = 0; i < n; i++)
            if (__builtin_expect_with_probability(!a[i], 0, 0.75)) a[i] = 1;
    }";
    let source = read_text(text).unwrap();
    let function = source.module.function_named("f").unwrap();
    let found = function.blocks.iter().find_map(|block| block.source_loop.clone()).unwrap();
    let (unroll, jam) = (Some(FactorHint::Disable), Some(FactorHint::Count(4)));
    let hints = LoopHints { unroll, jam, ivdep: true, pipeline_disabled: false, initiation_interval: Some(3) };
    assert_eq!((found.line, found.hints), (6, hints));
    let is_hinted = |end: &Terminator| matches!(end, Terminator::Branch { odds: Odds::Probability(0.75), line: 7, .. });
    assert!(function.blocks.iter().any(|block| is_hinted(&block.terminator)));
    assert!(matches!(&source.notes[..], [note] if note.contains("omp simd")));
}

#[test]
fn an_unsupported_construct_spoils_only_its_own_loop() {
    let text = "void f(float *a, long double *b, int n) {
        for (int i = 0; i < n; i++) a[i] = b[i];
        for (int j = 0; j < n; j++) a[j] += 1;
    }";
    let source = read_text(text).unwrap();
    let function = source.module.function_named("f").unwrap();
    let loops = Flow::new(function).loops;
    let is_spoilt = |id| {
        let mut insts = loops.blocks(id).iter().flat_map(|&block| &function[block].insts);
        insts.any(|&value| matches!(function[value].op, Op::Unsupported(_)))
    };
    assert_eq!(loops.ids().map(is_spoilt).collect::<Vec<_>>(), [true, false]);
    let [note] = &source.notes[..] else { panic!("{:?}", source.notes) };
    assert!(note.contains("`long double`") && note.contains("a[i] = b[i];") && note.contains("-emit-llvm"), "{note}");
}

#[test]
fn faults_name_their_line_and_lose_no_other_function() {
    let source = read_text("int f(void) {\n  return missing;\n}\nint g(int x) { return x; }\n").unwrap();
    assert!(matches!(&source.errors[..], [error] if error.line == Some(2) && error.message.contains("`missing`")));
    assert!(source.module.function_named("g").is_some());
    let source = read_text("int f(void) {\n  return 1 +;\n}\nint g(int x) { return x; }\n").unwrap();
    assert_eq!((source.errors[0].line, source.module.functions.len()), (Some(2), 1));
    assert_eq!(read_text("int x;\nint 3y;\n").unwrap_err().line, Some(2));
    let missing = read_text("\n\n#include \"absent.h\"\n").unwrap_err();
    assert!(missing.line == Some(3) && missing.message.contains("-I"), "{missing}");
}

#[test]
fn deep_nesting_is_read_or_refused() {
    let body = |open: &str, close: &str, depth: usize| {
        format!("int f(int x) {{ while (x < 9) {}x++;{} return x; }}", open.repeat(depth), close.repeat(depth))
    };
    for text in [
        body("{", "}", 10_000),
        body("if (x & 5) { x += 3;", "}", 10_000),
        body("x += -", "", 1).replace('-', &"- ".repeat(5000)),
    ] {
        let source = read_text(&text).unwrap();
        assert_eq!(source.errors, []);
        modsched::ir::verify(source.module.function_named("f").unwrap()).unwrap();
    }
    let sum = |depth: usize| format!("int f(int x) {{ return {}x{}; }}", "(1 + ".repeat(depth), ")".repeat(depth));
    assert_eq!(read_text(&sum(490)).unwrap().errors, []);
    assert!(read_text(&sum(10_000)).unwrap_err().message.contains("limit"));
    assert!(read_text(&body("{", "}", 200_000)).unwrap_err().message.contains("limit"));
    assert!(read_text(&body("while (x) {", "}", 10_000)).unwrap().errors[0].message.contains("limit"));
}
