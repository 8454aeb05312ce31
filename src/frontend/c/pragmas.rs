//! Loop pragmas as clang and GCC spell them, and `#pragma pack`.

use super::text::Text;
use crate::ir::{FactorHint, LoopHints};

/// The words of a `#pragma` line, with punctuation dropped.
fn words(line: &str) -> Option<Vec<&str>> {
    let rest = line.trim_start().strip_prefix("#pragma")?;
    Some(rest.split(|c: char| c.is_whitespace() || "(),".contains(c)).filter(|word| !word.is_empty()).collect())
}

/// The indices of the `#pragma` lines that come just before the statement at `offset`, the nearest first.
pub(super) fn lines_before(text: &Text, offset: usize) -> impl Iterator<Item = usize> {
    let index = text.line_index(offset);
    let starts_line = text.code[text.lines[index].start..offset].trim().is_empty();
    let has_no_code = move |&index: &usize| {
        starts_line && matches!(text.line_text(index).trim_start().chars().next(), None | Some('#'))
    };
    (0..index).rev().take_while(has_no_code).filter(|&index| words(text.line_text(index)).is_some())
}

/// The hints on the loop at `offset`, and the offsets of the pragmas there that were not understood.
pub(super) fn loop_hints(text: &Text, offset: usize) -> (LoopHints, Vec<usize>) {
    let mut hints = LoopHints::default();
    let is_unknown =
        |&index: &usize| words(text.line_text(index)).and_then(|words| apply(&words, &mut hints)).is_none();
    let unknown = lines_before(text, offset).filter(is_unknown).map(|index| text.lines[index].start).collect();
    (hints, unknown)
}

fn apply(words: &[&str], hints: &mut LoopHints) -> Option<()> {
    match words {
        ["unroll"] => hints.unroll = Some(FactorHint::Enable),
        ["nounroll"] => hints.unroll = Some(FactorHint::Disable),
        ["unroll", count] | ["GCC", "unroll", count] => hints.unroll = Some(factor(count)?),
        ["unroll_and_jam"] => hints.jam = Some(FactorHint::Enable),
        ["nounroll_and_jam"] => hints.jam = Some(FactorHint::Disable),
        ["unroll_and_jam", count] => hints.jam = Some(factor(count)?),
        ["ivdep"] | ["GCC", "ivdep"] => hints.ivdep = true,
        ["clang", "loop", options @ ..] => {
            let understood = options.chunks(2).filter_map(|option| apply_clang_option(option, hints)).count();
            return (understood * 2 == options.len()).then_some(());
        }
        _ => return None,
    }
    Some(())
}

fn apply_clang_option(option: &[&str], hints: &mut LoopHints) -> Option<()> {
    match option {
        ["unroll" | "unroll_count", value] => hints.unroll = Some(factor(value)?),
        ["unroll_and_jam" | "unroll_and_jam_count", value] => hints.jam = Some(factor(value)?),
        ["pipeline", "disable"] => hints.pipeline_disabled = true,
        ["pipeline_initiation_interval", value] => {
            hints.initiation_interval = Some(value.parse().ok().filter(|&ii| ii > 0)?)
        }
        ["vectorize" | "interleave", "assume_safety"] => hints.ivdep = true,
        _ => return None,
    }
    Some(())
}

fn factor(word: &str) -> Option<FactorHint> {
    Some(match word {
        "enable" => FactorHint::Enable,
        "full" => FactorHint::Full,
        "disable" | "0" | "1" => FactorHint::Disable,
        _ => FactorHint::Count(word.parse().ok()?),
    })
}

/// Each offset from which `#pragma pack` sets a new limit, or none, on the alignment of fields.
pub(super) fn packing(text: &Text) -> Vec<(usize, Option<u64>)> {
    let (mut changes, mut saved, mut limit) = (Vec::new(), Vec::new(), None);
    for (index, line) in text.lines.iter().enumerate() {
        let words = words(text.line_text(index)).unwrap_or_default();
        let ["pack", arguments @ ..] = &words[..] else { continue };
        let number = arguments.last().and_then(|word| word.parse().ok()).filter(|&bytes: &u64| bytes > 0);
        limit = match arguments.first() {
            Some(&"push") => {
                saved.push(limit);
                number.or(limit)
            }
            Some(&"pop") => saved.pop().flatten(),
            _ => number,
        };
        changes.push((line.start, limit));
    }
    changes
}
