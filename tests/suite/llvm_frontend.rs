//! The LLVM IR front end: what it computes, what it records, and how it fails.

use std::fmt::Write;
use std::path::Path;

use modsched::frontend::{Source, llvm};
use modsched::ir::interp::{Activation, Memory};
use modsched::ir::{Datum, FactorHint, Flow, Function, Inst, Odds, Op, Terminator, Type};

use crate::support::Scratch;

const CONSTRUCTS: &str = include_str!("../fixtures/llvm/constructs.ll");

fn parse(text: &str) -> Source {
    llvm::parse(text, Path::new("test.ll")).unwrap()
}

fn instructions(function: &Function) -> impl Iterator<Item = &Inst> {
    function.blocks.iter().flat_map(|block| &block.insts).map(|&value| &function[value])
}

#[test]
fn constructs_compute_what_the_language_reference_says() {
    for text in [CONSTRUCTS.to_string(), CONSTRUCTS.replace('\n', "\r\n\r\n")] {
        let Source { module, errors, .. } = parse(&text);
        assert_eq!(errors, []);
        let cases = [
            ("layout", 0, 14),
            ("vectors", 4, 28),
            ("overflow", 2, 131_071),
            ("overflow", 1 << 15, 8),
            ("cases", 6, 9),
        ];
        for (name, argument, expected) in cases {
            let (function, mut memory) = (module.function_named(name).unwrap(), Memory::new(&module).unwrap());
            let result =
                Activation::new(&module, function, &[Datum::int(Type::I32, argument)], &mut memory).run(&mut memory);
            assert_eq!(result, Ok(Some(Datum::int(Type::I32, expected))), "{name}");
        }
    }
}

#[test]
fn attributes_and_metadata_are_recorded() {
    let module = parse(CONSTRUCTS).module;
    let source_loop =
        |name| module.function_named(name).unwrap().blocks.iter().find_map(|block| block.source_loop.clone()).unwrap();
    let hints = source_loop("cases").hints;
    assert_eq!((hints.unroll, hints.initiation_interval), (Some(FactorHint::Count(4)), Some(3)));
    assert_eq!(source_loop("facts").line, 42);
    let facts = module.function_named("facts").unwrap();
    assert_eq!(
        facts.params.iter().map(|param| (param.noalias, param.dereferenceable)).collect::<Vec<_>>(),
        [(true, 64), (false, 0), (false, 0)]
    );
    let accesses = instructions(facts).filter_map(|inst| match inst.op {
        Op::Load(access) | Op::Store(access) => Some((access.tag, inst.line)),
        _ => None,
    });
    let [(float, 43), (int, 0)] = accesses.collect::<Vec<_>>()[..] else { panic!("{facts}") };
    assert!(!module.tags_may_alias(float, int) && module.tags_may_alias(float, float));
    assert!(instructions(facts).any(|inst| inst.odds == Odds::Unpredictable));
    assert!(
        facts
            .blocks
            .iter()
            .any(|block| matches!(block.terminator, Terminator::Branch { odds: Odds::Probability(0.25), .. }))
    );
}

#[test]
fn an_unknown_instruction_skips_only_its_own_loop() {
    let rows = Scratch::new().write("a.ll", CONSTRUCTS).modsched("schedule a.ll --format json").rows();
    let unknown: Vec<_> = rows.iter().filter(|row| row["name"].as_str().unwrap().starts_with("unknown:")).collect();
    assert!(unknown[0]["status"] == "skipped" && unknown[0]["reason"].as_str().unwrap().contains("atomicrmw"));
    assert_eq!(unknown[1]["status"], "optimal");
}

#[test]
fn a_fault_names_its_line_and_loses_no_other_function() {
    let faults = [
        ("mul i8 %two, %tag", "mul i8 %two, %absent"),
        ("mul i8 %two, %tag", "fmul i8 %two, %tag"),
        ("mul i8 %two, %tag", "mul i8 %two"),
    ];
    for (good, bad) in faults {
        let source = parse(&CONSTRUCTS.replace(good, bad));
        assert!(matches!(&source.errors[..], [error] if error.line == Some(17)), "{:?}", source.errors);
        assert!(Flow::new(source.module.function_named("cases").unwrap()).loops.ids().next().is_some());
    }
    assert_eq!(llvm::parse("\nint main() {}\n", Path::new("c.ll")).unwrap_err().line, Some(2));
}

#[test]
fn ten_thousand_nested_blocks_are_read() {
    const DEPTH: usize = 10_000;
    let mut text = "define void @deep(ptr %p, i32 %n) {\nentry:\n br label %top\ntop:\n %i = phi i32 [0, %entry], [%next, %out0]\n br label %in0\n".to_string();
    for level in 0..DEPTH {
        let inner = level + 1;
        writeln!(text, "in{level}:\n store i32 {level}, ptr %p\n %c{level} = icmp sgt i32 %i, {level}").unwrap();
        writeln!(text, " br i1 %c{level}, label %in{inner}, label %out{level}\nout{inner}:\n br label %out{level}")
            .unwrap();
    }
    text +=
        &format!("in{DEPTH}:\n br label %out{DEPTH}\nout0:\n %next = add i32 %i, 1\n %more = icmp ne i32 %next, %n\n");
    let rows = Scratch::new()
        .write("deep.ll", &(text + " br i1 %more, label %top, label %end\nend:\n ret void\n}\n"))
        .modsched("schedule deep.ll --format json")
        .rows();
    assert!(matches!(&rows[..], [row] if row["status"] != "error"), "{rows:?}");
}

#[test]
fn slice_loops_from_rustc_are_scheduled_and_verified() {
    let scratch = Scratch::new();
    let mut rustc = std::process::Command::new("rustc");
    rustc.args(
        "--edition 2024 --crate-type lib --emit=llvm-ir -O -g -C no-vectorize-loops -C no-vectorize-slp -o".split(' '),
    );
    assert!(rustc.arg(scratch.path("slices.ll")).arg("tests/fixtures/rust/slices.rs").status().unwrap().success());
    let rows = scratch.modsched("schedule slices.ll --format json --jam off --unroll off").rows();
    let mut functions: Vec<&str> =
        rows.iter().map(|row| row["name"].as_str().unwrap().split(':').next().unwrap()).collect();
    functions.dedup();
    // Which of the others stay loops is up to the toolchain.
    for name in ["dot", "saxpy"] {
        assert!(functions.iter().any(|function| function.ends_with(name)), "no {name} in {functions:?}");
    }
    rows.iter().for_each(|row| assert!(row["ii"].is_u64(), "{row}"));
    let verdicts = scratch.modsched("verify slices.ll --format json --jam off --unroll off").rows();
    assert_eq!(verdicts.len(), rows.len());
    verdicts.iter().for_each(|row| assert_eq!(row["verdict"], "passed", "{row}"));
}
