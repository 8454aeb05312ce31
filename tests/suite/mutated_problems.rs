//! Damaged problem files give an error with a line, or a problem that every scheduler survives.
//!
//! `MODSCHED_MUTATIONS` sets the number of cases, for a longer run.

use std::path::Path;

use fastrand::Rng;
use modsched::frontend::{graphml, json, ssp};
use modsched::input::InputError;
use modsched::modulo::{self, Options, SCHEDULERS};
use modsched::problem::Problem;
use modsched::sweep::{Shape, Tables};

use crate::support::Scratch;

const NUMBERS: [&str; 10] = ["0", "1", "2", "3", "7", "-1", "65", "1000", "100000", "4294967295"];

fn mutate(text: &str, rng: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..4) {
        let digits: Vec<_> = text.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at).collect();
        let start = rng.usize(..=text.len());
        let end = text.len().min(start + rng.usize(..40));
        match (rng.u8(..6), rng.choice(digits)) {
            (0, _) => drop(text.drain(start..end)),
            (1, _) => text.insert_str(rng.usize(..=text.len()), &text.clone()[start..end]),
            (2, _) | (_, None) => text.insert(start, rng.char(' '..='~')),
            (_, Some(digit)) => text.replace_range(digit..=digit, NUMBERS[rng.usize(..NUMBERS.len())]),
        }
    }
    text
}

fn damaged_forms(problem: &Problem, scratch: &Scratch, rng: &mut Rng) -> Vec<Result<Problem, InputError>> {
    let mut read = vec![json::parse(&mutate(&json::to_string(problem), rng), Path::new("a")).map_err(|bad| bad.error)];
    let mut plain = problem.clone();
    plain.classes.iter_mut().for_each(|class| class.table.uses.truncate(1));
    for instance in ssp::parse(&mutate(&ssp::to_string(&plain).unwrap(), rng), Path::new("a")) {
        match instance {
            Ok(ssp::Instance::Cyclic(problem)) => read.push(Ok(problem)),
            Ok(ssp::Instance::Other { .. }) => {}
            Err(bad) => read.push(Err(bad.error)),
        }
    }
    let mut files = graphml::to_files(&plain).unwrap();
    let damaged = if rng.bool() { &mut files.graph } else { &mut files.model };
    *damaged = mutate(damaged, rng);
    scratch.write("a.graphml", &files.graph).write("a_RM.xml", &files.model);
    read.push(graphml::pairs(&scratch.path("a.graphml"), &[]).unwrap()[0].read());
    read
}

#[test]
fn damaged_files_never_panic() {
    let cases = std::env::var("MODSCHED_MUTATIONS").map_or(300, |cases| cases.parse().unwrap());
    let shape = Shape {
        ops: 1..=7,
        fan_in: 1.5,
        reach: 4,
        recurrences: 0.4,
        cycle_ops: 3,
        max_distance: 2,
        tables: Tables::Gapped,
    };
    let (scratch, options) = (Scratch::new(), Options { effort: 0.1, max_ii: Some(300), ..Options::default() });
    let (mut scheduled, mut refused) = (0, 0);
    for case in 0..cases {
        let mut rng = Rng::with_seed(case.into());
        for read in damaged_forms(&shape.problem(0, case), &scratch, &mut rng) {
            match read {
                Ok(problem) => {
                    let name = SCHEDULERS[rng.usize(..SCHEDULERS.len())].name;
                    let outcome = modulo::schedule(&problem, &*modulo::scheduler_named(name).unwrap(), &options);
                    let is_wrong = matches!(outcome, Err(modulo::ScheduleError::Rejected(_)));
                    assert!(!is_wrong, "{name}: {outcome:?}\n{}", json::to_string(&problem));
                    scheduled += 1;
                }
                Err(error) => {
                    assert!(error.line.is_some(), "case {case}: {error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(scheduled > cases / 10 && refused > cases / 10, "{scheduled} scheduled, {refused} refused");
}
