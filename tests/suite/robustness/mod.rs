//! The fuzzers' properties, on a few seeded inputs. `MODSCHED_MUTANTS` sets their number, for a longer run.

mod mutate;
mod properties;

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, catch_unwind};

use fastrand::Rng;
use modsched::frontend::generate::{Shape, Tables};
use modsched::frontend::{graphml, json, ssp};
use modsched::problem::Problem;

use properties::Reading;

/// Checks a property on `count` inputs, of which it must accept some and refuse some.
fn holds<T: Debug + RefUnwindSafe>(count: u64, property: fn(&T) -> Reading, make: impl Fn(&mut Rng) -> T) {
    let count = std::env::var("MODSCHED_MUTANTS").map_or(count, |count| count.parse().unwrap());
    let check = |seed| {
        let input = make(&mut Rng::with_seed(seed));
        catch_unwind(|| property(&input)).unwrap_or_else(|_| panic!("seed {seed}: {input:?}"))
    };
    let readings: Vec<_> = (0..count).map(check).collect();
    assert!(readings.contains(&Reading::Accepted) && readings.contains(&Reading::Refused));
}

fn mutant_of<'a>(texts: &'a [&str]) -> impl Fn(&mut Rng) -> String + 'a {
    |random| mutate::mutate(texts[random.usize(..texts.len())], random)
}

/// A small problem that every format can express.
fn plain_problem(random: &mut Rng) -> Problem {
    let tables = Tables::Gapped;
    let shape = Shape { ops: 1..=7, fan_in: 1.5, reach: 4, recurrences: 0.4, cycle_ops: 3, max_distance: 2, tables };
    let mut problem = shape.problem(0, random.u32(..));
    problem.classes.iter_mut().for_each(|class| class.table.uses.truncate(1));
    problem
}

#[test]
fn c() {
    let texts = [
        include_str!("../../fixtures/c/control.c"),
        include_str!("../../fixtures/c/objects.c"),
        include_str!("../../fixtures/c/conversions.c"),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    let preprocessed = texts.map(|text| {
        std::fs::write(&file, text).unwrap();
        let output = std::process::Command::new("cc").args(["-E", "-P", "-xc"]).arg(file.path()).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    });
    holds(150, |text: &String| properties::c_source(text), mutant_of(&preprocessed.each_ref().map(String::as_str)));
}

#[test]
fn llvm() {
    let texts = [include_str!("../../fixtures/llvm/constructs.ll")];
    holds(300, |text: &String| properties::llvm_ir(text), mutant_of(&texts));
}

#[test]
fn json() {
    let make = |random: &mut Rng| mutate::mutate(&json::to_string(&plain_problem(random)), random);
    holds(300, |text: &String| properties::json_problem(text), make);
}

#[test]
fn ssp() {
    let make = |random: &mut Rng| mutate::mutate(&ssp::to_string(&plain_problem(random)).unwrap(), random);
    holds(300, |text: &String| properties::ssp_problems(text), make);
}

#[test]
fn graphml() {
    let make = |random: &mut Rng| {
        let files = graphml::to_files(&plain_problem(random)).unwrap();
        mutate::mutate(&format!("{}{}{}", files.graph, properties::MODEL_SEPARATOR, files.model), random)
    };
    holds(300, |text: &String| properties::graphml_problem(text), make);
}

#[test]
fn machines() {
    let texts = [include_str!("../../../data/machines/vliw4.toml"), include_str!("../../../data/machines/c674x.toml")];
    holds(100, |text: &String| properties::machine(text), mutant_of(&texts));
}

#[test]
fn experiments() {
    let texts = [include_str!("../../../reports/heuristics.toml"), include_str!("../../../reports/selects.toml")];
    holds(100, |text: &String| properties::experiment(text), mutant_of(&texts));
}

#[test]
fn schedulers() {
    // The highest bytes choose sizes at the limits, which are too slow for a debug build.
    let make = |random: &mut Rng| (0..random.usize(20..90)).map(|_| random.u8(..250)).collect();
    holds(100, |bytes: &Vec<u8>| properties::schedulers(bytes), make);
}
