//! Loop pragmas as clang, GCC and TI's compilers spell them, and `#pragma pack`.

use rustc_hash::FxHashMap;

use super::text::Text;
use crate::ir::{FactorHint, LoopHints};

/// How many macros are followed to find a count.
const MAX_EXPANSIONS: usize = 16;

/// The words of a line that holds `directive`, with punctuation dropped.
fn words<'a>(line: &'a str, directive: &str) -> Option<Vec<&'a str>> {
    let rest = line.trim_start().strip_prefix(directive)?;
    Some(rest.split(|c: char| c.is_whitespace() || "(),=".contains(c)).filter(|word| !word.is_empty()).collect())
}

/// The offset and the words of each pragma.
pub(super) fn all(text: &Text) -> impl Iterator<Item = (usize, Vec<&str>)> {
    text.lines
        .iter()
        .enumerate()
        .filter_map(|(index, line)| Some((line.start, words(text.line_text(index), "#pragma")?)))
}

/// The indices of the `#pragma` lines that come just before the statement at `offset`, the nearest first.
pub(super) fn lines_before(text: &Text, offset: usize) -> impl Iterator<Item = usize> {
    let index = text.line_index(offset);
    let starts_line = text.code[text.lines[index].start..offset].trim_end().is_empty();
    let has_no_code = move |&index: &usize| {
        starts_line && matches!(text.line_text(index).trim_start().chars().next(), None | Some('#'))
    };
    (0..index).rev().take_while(has_no_code).filter(|&index| words(text.line_text(index), "#pragma").is_some())
}

/// Whether a line is a pragma of OpenMP or OpenACC that shares work or data between threads.
pub(super) fn concerns_threads(line: &str) -> bool {
    words(line, "#pragma")
        .is_some_and(|words| matches!(words[..], ["omp", kind, ..] if kind != "simd") || words.first() == Some(&"acc"))
}

/// Whether a loop pragma in preprocessed `code` has a name where its count should be.
pub(super) fn may_name_a_macro(code: &str) -> bool {
    let is_named = |words: Vec<&str>| {
        let is_understood =
            |count: &dyn Fn(&str) -> Option<u32>| apply(&words, count, &mut LoopHints::default()).is_some();
        !is_understood(&number) && is_understood(&|_| Some(1))
    };
    code.match_indices("#pragma").filter_map(|(at, _)| words(code[at..].lines().next()?, "#pragma")).any(is_named)
}

fn number(word: &str) -> Option<u32> {
    word.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok()
}

/// A directive that takes effect from an offset on.
struct Change<T> {
    offset: usize,
    to: Option<T>,
}

fn in_force<T: Copy>(changes: &[Change<T>], offset: usize) -> Option<T> {
    changes[..changes.partition_point(|change| change.offset < offset)].last()?.to
}

/// What the directives of a file say at each place in it.
pub(super) struct Pragmas<'a> {
    text: &'a Text,
    packing: Vec<Change<u64>>,
    /// The meanings of each macro that stands for one word, if the preprocessor has listed them.
    macros: FxHashMap<&'a str, Vec<Change<&'a str>>>,
}

/// A pragma on a loop that has no effect.
pub(super) struct Ignored {
    pub offset: usize,
    pub why: &'static str,
}

impl<'a> Pragmas<'a> {
    pub fn new(text: &'a Text) -> Pragmas<'a> {
        let mut macros: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, line) in text.lines.iter().enumerate() {
            let directive = words(text.line_text(index), "#define").or_else(|| words(text.line_text(index), "#undef"));
            if let Some([name, meaning @ ..]) = directive.as_deref() {
                let to = if let [word] = meaning { Some(*word) } else { None };
                macros.entry(*name).or_default().push(Change { offset: line.start, to });
            }
        }
        Pragmas { text, packing: packing(text), macros }
    }

    /// The limit that `#pragma pack` puts on the alignment of a field at `offset`.
    pub fn max_alignment(&self, offset: usize) -> Option<u64> {
        in_force(&self.packing, offset)
    }

    /// The hints on the loop at `offset`, and the other pragmas there.
    pub fn loop_hints(&self, offset: usize) -> (LoopHints, Vec<Ignored>) {
        let count = |word: &str| {
            let meanings = std::iter::successors(Some(word), |&word| in_force(self.macros.get(word)?, offset));
            meanings.take(MAX_EXPANSIONS).find_map(number)
        };
        let (mut hints, mut ignored) = (LoopHints::default(), Vec::new());
        for index in lines_before(self.text, offset) {
            let words = words(self.text.line_text(index), "#pragma").unwrap_or_default();
            let why = match words[..] {
                _ if apply(&words, &count, &mut hints).is_some() => continue,
                ["MUST_ITERATE" | "PROB_ITERATE" | "loop_count", ..] => {
                    "this pragma has no effect: a test before the loop checks its trips, and --trip-count says how many to plan for"
                }
                _ => "this pragma is not understood, so it has no effect",
            };
            ignored.push(Ignored { offset: self.text.lines[index].start, why });
        }
        (hints, ignored)
    }
}

/// Adds what a pragma says to `hints`, if it is understood. `count` gives the number that a word stands for.
fn apply(words: &[&str], count: &dyn Fn(&str) -> Option<u32>, hints: &mut LoopHints) -> Option<()> {
    let factor = |word: &str| FactorHint::from_word(word).or_else(|| count(word).map(FactorHint::from_count));
    match words {
        ["unroll"] => hints.unroll = Some(FactorHint::Enable),
        ["nounroll"] => hints.unroll = Some(FactorHint::Disable),
        ["unroll" | "UNROLL", value] | ["GCC", "unroll", value] => hints.unroll = Some(factor(value)?),
        ["unroll_and_jam"] => hints.jam = Some(FactorHint::Enable),
        ["nounroll_and_jam"] => hints.jam = Some(FactorHint::Disable),
        ["unroll_and_jam", value] => hints.jam = Some(factor(value)?),
        ["ivdep"] | ["GCC", "ivdep"] => hints.ivdep = true,
        ["clang", "loop", options @ ..] => {
            let mut apply_option = |option: &[&str]| {
                match option {
                    ["unroll" | "unroll_count", value] => hints.unroll = Some(factor(value)?),
                    ["unroll_and_jam" | "unroll_and_jam_count", value] => hints.jam = Some(factor(value)?),
                    ["pipeline", "disable"] => hints.pipeline_disabled = true,
                    ["pipeline_initiation_interval", value] => {
                        hints.initiation_interval = Some(count(value).filter(|&ii| ii > 0)?)
                    }
                    ["vectorize" | "interleave", "assume_safety"] => hints.ivdep = true,
                    _ => return None,
                }
                Some(())
            };
            let understood = options.chunks(2).filter_map(&mut apply_option).count();
            return (understood * 2 == options.len()).then_some(());
        }
        _ => return None,
    }
    Some(())
}

fn packing(text: &Text) -> Vec<Change<u64>> {
    let (mut changes, mut saved, mut limit) = (Vec::new(), Vec::new(), None);
    for (offset, words) in all(text) {
        let ["pack", arguments @ ..] = &words[..] else { continue };
        let number = arguments.last().and_then(|word| word.parse().ok()).filter(|&bytes: &u64| bytes.is_power_of_two());
        limit = match arguments {
            ["push", ..] => {
                saved.push((arguments.get(1).copied(), limit));
                number.or(limit)
            }
            ["pop", name @ ..] => {
                let named = name.first().and_then(|&name| saved.iter().rposition(|&(own, _)| own == Some(name)));
                saved.truncate(named.map_or(saved.len(), |index| index + 1));
                saved.pop().map_or(limit, |(_, earlier)| earlier)
            }
            [] | ["0"] => None,
            _ => number.or(limit),
        };
        changes.push(Change { offset, to: limit });
    }
    changes
}
