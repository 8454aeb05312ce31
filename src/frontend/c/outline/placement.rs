//! Finding a statement of the preprocessed text in the text that the user wrote.

use std::ops::Range;

use crate::frontend::c::pragmas;
use crate::frontend::c::text::Text;
use crate::frontend::c::tokens::{Token, tokens};

#[derive(Clone, Copy)]
struct Placed<'a> {
    token: Token<'a>,
    line: u32,
}

/// The user's bytes as ASCII with the same offsets, and with every line ended as the preprocessor sees it.
pub(super) fn plain(written: &[u8]) -> String {
    let plain = |(offset, &byte): (usize, &u8)| match byte {
        b'\r' if written.get(offset + 1) != Some(&b'\n') => '\n',
        _ if byte.is_ascii() => byte.into(),
        _ => '?',
    };
    written.iter().enumerate().map(plain).collect()
}

/// What follows the `#` of a directive.
fn directive(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix('#').map(str::trim_start)
}

/// The tokens of the input file, before and after preprocessing.
pub(super) struct Placer<'a> {
    text: &'a Text,
    written: &'a str,
    line_starts: Vec<usize>,
    before: Vec<Placed<'a>>,
    after: Vec<Placed<'a>>,
    /// Whether each line has one place after preprocessing, and its own number there.
    keeps_lines: bool,
}

/// The indices of the tokens on a line.
fn on_line(tokens: &[Placed], line: u32) -> Range<usize> {
    tokens.partition_point(|token| token.line < line)..tokens.partition_point(|token| token.line <= line)
}

fn same(a: &[Placed], b: &[Placed]) -> bool {
    a.iter().map(|placed| placed.token.text).eq(b.iter().map(|placed| placed.token.text))
}

impl<'a> Placer<'a> {
    pub fn new(text: &'a Text, written: &'a str) -> Placer<'a> {
        let line_starts: Vec<usize> =
            std::iter::once(0).chain(written.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let line_of = |offset: usize| line_starts.partition_point(|&start| start <= offset) as u32;
        let before = tokens(written).map(|token| Placed { token, line: line_of(token.offset) }).collect();
        let in_input = |token: Token<'a>| {
            let token = Token { offset: text.insertions.moved(token.offset), ..token };
            let line = text.line_at(token.offset);
            line.is_in_input().then_some(Placed { token, line: line.number })
        };
        let after: Vec<Placed> = tokens(&text.original).filter_map(in_input).collect();
        let renumbers = |rest: &str| rest.starts_with("line") || rest.starts_with(|c: char| c.is_ascii_digit());
        let keeps_lines =
            after.is_sorted_by_key(|placed| placed.line) && !written.lines().filter_map(directive).any(renumbers);
        Placer { text, written, line_starts, before, after, keeps_lines }
    }

    /// Where the statement at `span` is in the user's text, from its pragmas on, or why it cannot be replaced.
    pub fn locate(&self, span: Range<usize>) -> Result<Range<usize>, &'static str> {
        let first_line =
            pragmas::lines_before(self.text, span.start).last().unwrap_or(self.text.line_index(span.start));
        if (first_line..self.text.line_index(span.end))
            .any(|index| pragmas::concerns_threads(self.text.line_text(index)))
        {
            return Err("it has a pragma for threads");
        }
        if !self.keeps_lines {
            return Err("its file uses `#line`, or includes itself");
        }
        self.find(span).ok_or("it is in a header, or starts or ends inside a macro")
    }

    /// Preprocessing keeps lines but not columns. So the first token is found by what precedes it on its line, and
    /// the last by what follows, and neither is found if a macro is among those.
    fn find(&self, span: Range<usize>) -> Option<Range<usize>> {
        let first = self.after.binary_search_by_key(&span.start, |placed| placed.token.offset).ok()?;
        let last = self.after.partition_point(|placed| placed.token.offset < span.end).checked_sub(1)?;
        let [first_line, last_line] = [first, last].map(|index| self.after[index].line);
        let head = self.after.get(on_line(&self.after, first_line).start..=first)?;
        let tail = self.after.get(last..on_line(&self.after, last_line).end)?;
        let (start, end) = (on_line(&self.before, first_line).start, on_line(&self.before, last_line).end);
        let (own_first, own_last) = ((start + head.len()).checked_sub(1)?, end.checked_sub(tail.len())?);
        let statement = self.before.get(own_first..=own_last)?;
        let depth = |depth: usize, placed: &Placed| depth.checked_add_signed(placed.token.depth_change());
        let matches = same(head, &self.before[start..=own_first]) && same(tail, &self.before[own_last..end]);
        (matches && statement.iter().try_fold(0, depth)? == 0).then_some(())?;
        Some(self.with_pragmas(span.start, statement.first()?.token.offset)?..statement.last()?.token.end())
    }

    /// The start of the first pragma on the statement that is at `offset`, and at `own` in the user's text.
    fn with_pragmas(&self, offset: usize, own: usize) -> Option<usize> {
        let Some(index) = pragmas::lines_before(self.text, offset).last() else { return Some(own) };
        let line = self.text.lines[index];
        let start = *self.line_starts.get((line.number as usize).checked_sub(1)?)?;
        let is_other_directive = |line: &str| directive(line).is_some_and(|rest| !rest.starts_with("pragma"));
        let is_alone = line.is_in_input() && on_line(&self.after, line.number).is_empty();
        (is_alone && !self.written.get(start..own)?.lines().any(is_other_directive)).then_some(start)
    }
}
