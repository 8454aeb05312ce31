//! Both source parsers, on files that have been damaged at random.

use std::path::Path;

use fastrand::Rng;
use modsched::frontend::{Source, c, llvm};
use modsched::input::InputError;

/// `text` with a few words deleted, swapped, repeated or replaced by awkward ones.
fn mutate(text: &str, random: &mut Rng) -> String {
    const AWKWARD: [&str; 12] = ["0", "-1", "(", "}", "[", "\"", "\n", "99999999999999999999", "void", "i1", "é", "*"];
    let mut words: Vec<&str> = text
        .split_inclusive([' ', '\n', ',', '(', ')', '[', ']', ';'])
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.len() - 1)))
        .collect();
    words.retain(|word| !word.is_empty());
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
        // A word of the same kind, from nearby, is the likeliest to get past the syntax.
        let kind = |word: &str| {
            word.chars().next().map(|first| {
                if first.is_alphabetic() {
                    'a'
                } else if first.is_numeric() {
                    '0'
                } else {
                    first
                }
            })
        };
        let similar = words[other..].iter().copied().find(|word| kind(word) == kind(words[at]));
        match random.u8(..8) {
            0 => words[at] = "",
            1 => words.swap(at, other),
            2 => words[at] = AWKWARD[random.usize(..AWKWARD.len())],
            _ => words[at] = similar.unwrap_or("0"),
        }
    }
    words.concat()
}

/// Reads mutants of `texts`: `MODSCHED_MUTANTS` of them, or else `count`. Whatever is accepted must be sound IR.
fn survives(texts: &[&str], count: u64, read: impl Fn(&str) -> Result<Source, InputError>) {
    let count = std::env::var("MODSCHED_MUTANTS").map_or(count, |count| count.parse().unwrap());
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..count {
        let mutant = mutate(texts[seed as usize % texts.len()], &mut Rng::with_seed(seed));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(&mutant)));
        let source = outcome.unwrap_or_else(|_| panic!("mutant {seed}:\n{mutant}")).ok();
        for function in source.iter().flat_map(|source| &source.module.functions) {
            modsched::ir::verify(function).unwrap_or_else(|error| panic!("{error}\nmutant {seed}:\n{mutant}"));
        }
        *if source.is_some_and(|source| source.errors.is_empty()) { &mut accepted } else { &mut refused } += 1;
    }
    assert!(accepted > 0 && refused > 0);
}

#[test]
fn the_llvm_reader_survives() {
    survives(&[include_str!("../fixtures/llvm/constructs.ll")], 500, |text| llvm::parse(text, Path::new("mutant.ll")));
}

#[test]
fn the_c_reader_survives() {
    let texts = [
        include_str!("../fixtures/c/control.c"),
        include_str!("../fixtures/c/objects.c"),
        include_str!("../fixtures/c/conversions.c"),
    ];
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    survives(&texts, 60, |text| {
        std::fs::write(&file, text).unwrap();
        c::read(file.path(), &c::Options::default())
    });
}
