//! Random loops must do the same in the interpreter, under `cc`, in the simulator and as emitted C.
//!
//! `MODSCHED_BATCHES=FIRST..END` runs those batches whole, in place of a sample of the first four.

mod generate;

use fastrand::Rng;
use modsched::codegen::Program;
use modsched::driver::{self, Unsolved};
use modsched::frontend::c;
use modsched::ir::{Function, Module};
use modsched::loops::Prepared;
use modsched::plan;
use modsched::resources::Machine;

use crate::emitted_c::{SANITIZED, configuration};
use crate::native::{self, Input, Output};
use crate::support::Scratch;

/// The functions in a batch, which share a machine, a scheduler and a policy.
const BATCH: u64 = 16;
/// How many of those are checked when no batches are asked for.
const SAMPLE: u64 = 5;

/// How far the loops of a run got.
#[derive(Debug, Default)]
struct Tally {
    functions: u64,
    nests: u64,
    jammed: u64,
    simulated_kernel_ran: u64,
    emitted_kernel_ran: u64,
}

/// Runs the loop of `function` in the simulator on each case.
fn simulate(
    module: &Module,
    function: &Function,
    cases: &[(Input, Output)],
    (setting, solver): &(driver::Setting, driver::Solver),
    tally: &mut Tally,
) -> Result<(), String> {
    let (prepared, machine) = (Prepared::new(module, function.clone()), &setting.target.machine);
    let Some(id) = prepared.flow.loops.innermost_loops().next() else { return Ok(()) };
    tally.nests += u64::from(prepared.flow.loops[id].depth > 1);
    let Ok(plan) = plan::plan(&prepared, id, &function.name, machine, &setting.policy) else { return Ok(()) };
    let planned = driver::Prepared::Plan(Box::new(plan), machine);
    let driver::Solved::Pipelined(plan, pipelines) = planned.solve(solver).map_err(|why| why.to_string())? else {
        return Ok(());
    };
    let program = Program::new(module, plan.function(), &pipelines, machine);
    let mut passes = 0;
    for (input, expected) in cases {
        let mut fault = "the simulator's result differs".to_string();
        let output = input.execute(module, function.result, |args, memory| {
            let run = program.run(args, memory).map_err(|error| fault = error.to_string()).ok()?;
            passes += run.loops[0].passes;
            Some(run.result)
        });
        if output.as_ref() != Some(expected) {
            return Err(fault);
        }
    }
    tally.jammed += u64::from(plan.jam > 1);
    tally.simulated_kernel_ran += u64::from(passes > 0);
    Ok(())
}

/// Checks one file of functions under one random configuration, and returns its faults.
fn batch(number: u64, size: u64, tally: &mut Tally) -> Vec<String> {
    let mut random = Rng::with_seed(number);
    let mut pick = |options: &[&'static str]| options[random.usize(..options.len())];
    let machines: Vec<&str> = Machine::built_in_names().collect();
    let choices = [
        pick(&machines),
        pick(&["auto", "auto", "ims", "swing", "slack"]),
        pick(&["auto", "2", "2", "2", "3", "3", "4", "llvm"]),
        pick(&["auto", "off", "off", "off", "off", "off", "off", "2", "2", "3"]),
        pick(&["auto", "cmov", "branch", "llvm"]),
    ];
    let configured = configuration(choices);
    let names: Vec<String> = (0..size).map(|index| format!("loop{}", number * BATCH + index)).collect();
    let texts: Vec<String> =
        names.iter().zip(number * BATCH..).map(|(name, seed)| generate::function(name, seed)).collect();
    let (scratch, text) = (Scratch::new(), generate::PRELUDE.to_string() + &texts.concat());
    let path = scratch.write("loops.c", &text).path("loops.c");
    let source = c::read(&path, &c::Options::default()).unwrap();
    assert_eq!(source.errors, [], "{text}");
    let emitted =
        driver::emit_c(&path, &driver::ReadOptions::default(), &configured.0, &configured.1, |_| true).unwrap();
    let crashes = emitted.loops.iter().filter(|(_, outcome)| matches!(outcome, Err(Unsolved::Error(_))));
    let mut faults: Vec<String> = crashes.map(|crash| format!("{choices:?}: {crash:?}")).collect();
    let describe = |index: usize, fault: &str| format!("{choices:?}: {fault}\n{}", texts[index]);

    let functions: Vec<&Function> = names.iter().map(|name| source.module.function_named(name).unwrap()).collect();
    let cases: Vec<_> = functions
        .iter()
        .map(|function| Input::defined(&source.module, function, &[0, 2, 5, 9, 20, 46, 46], &mut random))
        .collect();
    for (index, function) in functions.iter().enumerate() {
        tally.functions += u64::from(!cases[index].is_empty());
        faults.extend(
            simulate(&source.module, function, &cases[index], &configured, tally)
                .err()
                .map(|fault| describe(index, &fault)),
        );
    }
    let mut program = native::Program::default();
    for unit in [&*text, str::from_utf8(&emitted.text).unwrap()] {
        program.add_unit(unit, &names.iter().map(String::as_str).collect::<Vec<_>>());
        functions
            .iter()
            .zip(&cases)
            .for_each(|(function, cases)| program.add_calls(function, cases.iter().map(|case| &case.0)));
    }
    // Random code compares things with themselves, and the harness cannot align an array that is read only as bytes.
    let mut outputs = program.run(&[&SANITIZED[..], &["-w", "-fno-sanitize=alignment"]].concat()).into_iter();
    for version in ["the original", "the emitted C"] {
        for (index, cases) in cases.iter().enumerate() {
            let runs: Vec<(Output, u64)> = outputs.by_ref().take(cases.len()).collect();
            tally.emitted_kernel_ran += u64::from(runs.iter().any(|run| run.1 > 0));
            if !runs.iter().map(|run| &run.0).eq(cases.iter().map(|case| &case.1)) {
                faults.push(describe(index, &format!("{version} under cc differs from the interpreter")));
            }
        }
    }
    faults
}

#[test]
fn random_loops_agree_everywhere() {
    let (range, size) = std::env::var("MODSCHED_BATCHES").map_or(("0..4".into(), SAMPLE), |range| (range, BATCH));
    let (first, end) = range.split_once("..").unwrap();
    let (mut tally, mut faults) = (Tally::default(), 0);
    for number in first.parse().unwrap()..end.parse().unwrap() {
        for fault in batch(number, size, &mut tally) {
            println!("batch {number}, {fault}");
            faults += 1;
        }
    }
    println!("{tally:?}");
    assert_eq!(faults, 0);
    assert!(tally.nests > 0 && tally.jammed > 0, "no nest was jammed");
    assert!(
        tally.simulated_kernel_ran.min(tally.emitted_kernel_ran) * 2 > tally.functions,
        "too few loops were pipelined"
    );
}
