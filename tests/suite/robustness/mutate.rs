//! Seeded damage to text.

use fastrand::Rng;

const AWKWARD: [&str; 15] = [
    "0",
    "-1",
    "65",
    "100000",
    "4294967295",
    "99999999999999999999",
    "(",
    "}",
    "[",
    "\"",
    "\n",
    "void",
    "i1",
    "é",
    "*",
];

/// `text` with a few words deleted, swapped, repeated or replaced by awkward ones.
pub fn mutate(text: &str, random: &mut Rng) -> String {
    let mut words = words(text);
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
        // A word of the same kind is the likeliest to get past the syntax.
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

/// Runs of letters and digits, and each other character.
fn words(text: &str) -> Vec<&str> {
    let pieces = text.split_inclusive(|c: char| !c.is_alphanumeric());
    let halves = pieces.map(|piece| piece.split_at(piece.trim_end_matches(|c: char| !c.is_alphanumeric()).len()));
    halves.flat_map(<[&str; 2]>::from).filter(|word| !word.is_empty()).collect()
}

fn kind(word: &str) -> Option<char> {
    word.chars().next().map(|first| match first {
        'a'..='z' | 'A'..='Z' => 'a',
        '0'..='9' => '0',
        other => other,
    })
}
