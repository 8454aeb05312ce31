//! Finding a statement of the preprocessed text in the text that the user wrote.

use std::ops::Range;

use crate::frontend::c::text::Text;
use crate::frontend::c::{nesting, pragmas};

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
}

/// The tokens of the input file, before and after preprocessing.
pub(super) struct Placer<'a> {
    text: &'a Text,
    written: &'a str,
    line_starts: Vec<usize>,
    before: Vec<Token<'a>>,
    after: Vec<Token<'a>>,
}

/// The indices of the tokens on a line.
fn on_line(tokens: &[Token], line: u32) -> Range<usize> {
    tokens.partition_point(|token| token.line < line)..tokens.partition_point(|token| token.line <= line)
}

fn same(a: &[Token], b: &[Token]) -> bool {
    a.iter().map(|token| token.text).eq(b.iter().map(|token| token.text))
}

impl<'a> Placer<'a> {
    pub fn new(text: &'a Text, written: &'a str) -> Placer<'a> {
        let line_starts: Vec<usize> =
            std::iter::once(0).chain(written.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let line_of = |offset: usize| line_starts.partition_point(|&start| start <= offset) as u32;
        let before =
            nesting::tokens(written).map(|(offset, text)| Token { text, offset, line: line_of(offset) }).collect();
        let in_file = |(offset, word)| {
            Some(text.line_at(offset)).filter(|line| line.file == 0).map(|line| Token {
                text: word,
                offset,
                line: line.number,
            })
        };
        Placer { text, written, line_starts, before, after: nesting::tokens(&text.code).filter_map(in_file).collect() }
    }

    /// Where the statement at `span` is in the user's text, from its pragmas on.
    ///
    /// Preprocessing keeps lines but not columns. So the first token is found by what precedes it on its line, and
    /// the last by what follows, and neither is found if a macro is among those.
    pub fn locate(&self, span: Range<usize>) -> Option<Range<usize>> {
        let first = self.after.binary_search_by_key(&span.start, |token| token.offset).ok()?;
        let last = self.after.partition_point(|token| token.offset < span.end) - 1;
        let [first_line, last_line] = [first, last].map(|index| self.after[index].line);
        let head = self.after.get(on_line(&self.after, first_line).start..=first)?;
        let tail = self.after.get(last..on_line(&self.after, last_line).end)?;
        let (start, end) = (on_line(&self.before, first_line).start, on_line(&self.before, last_line).end);
        let (own_first, own_last) = ((start + head.len()).checked_sub(1)?, end.checked_sub(tail.len())?);
        let statement = self.before.get(own_first..=own_last)?;
        let depth = |depth: u32, token: &Token| match token.text {
            "(" | "[" | "{" => Some(depth + 1),
            ")" | "]" | "}" => depth.checked_sub(1),
            _ => Some(depth),
        };
        let matches = same(head, &self.before[start..=own_first]) && same(tail, &self.before[own_last..end]);
        (matches && statement.iter().try_fold(0, depth)? == 0).then_some(())?;
        Some(self.with_pragmas(span.start, statement.first()?.offset)?..statement.last()?.offset + 1)
    }

    /// The start of the first pragma on the statement that is at `offset`, and at `own` in the user's text.
    fn with_pragmas(&self, offset: usize, own: usize) -> Option<usize> {
        let Some(index) = pragmas::lines_before(self.text, offset).last() else { return Some(own) };
        let line = self.text.lines[index];
        let start = *self.line_starts.get((line.number as usize).checked_sub(1)?)?;
        let is_other_directive = |line: &str| {
            line.trim_start().strip_prefix('#').is_some_and(|rest| !rest.trim_start().starts_with("pragma"))
        };
        let is_alone = line.file == 0 && on_line(&self.after, line.number).is_empty();
        (is_alone && !self.written.get(start..own)?.lines().any(is_other_directive)).then_some(start)
    }
}
