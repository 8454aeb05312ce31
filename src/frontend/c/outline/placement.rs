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

/// How many conditionals are open after a directive, unless it goes on with one that was open before.
fn conditionals_open_after(open: usize, directive: &str) -> Option<usize> {
    match directive {
        _ if directive.starts_with("if") => Some(open + 1),
        _ if directive.starts_with("endif") => open.checked_sub(1),
        _ if directive.starts_with("el") && open == 0 => None,
        _ => Some(open),
    }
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
        let mut start = self.directives_before(own);
        if let Some(index) = pragmas::lines_before(self.text, offset).last() {
            // It may come from a macro.
            let line = Some(self.text.lines[index]).filter(|line| line.is_in_input())?;
            on_line(&self.after, line.number).is_empty().then_some(())?;
            start = start.min(*self.line_starts.get((line.number as usize).checked_sub(1)?)?);
        }
        let mut directives = self.written.get(start..own)?.lines().filter_map(directive);
        (directives.try_fold(0, conditionals_open_after)? == 0).then_some(start)
    }

    /// The start of the directives before `own` that hold its pragmas, with any `#if` that they are in. Those that
    /// are turned off here count too, since another compiler may want them next to a loop.
    fn directives_before(&self, own: usize) -> usize {
        let earlier = &self.before[..self.before.partition_point(|placed| placed.token.offset < own)];
        let first_line = earlier.last().map_or(0, |placed| placed.line as usize);
        let lines =
            &self.line_starts[first_line..self.line_starts.partition_point(|&start| start <= own).max(first_line)];
        let (mut start, mut closed, mut has_pragma) = (own, 0, false);
        for &line in lines.iter().rev() {
            match directive(self.written[line..own].lines().next().unwrap_or_default()) {
                Some(rest) if rest.starts_with("endif") => closed += 1,
                Some(rest) if rest.starts_with("pragma") => has_pragma = true,
                Some(rest) if closed > 0 => closed -= usize::from(rest.starts_with("if")),
                Some(_) => break,
                None => {}
            }
            // What looks like a directive may be in a comment, whose end would then be tokens.
            if closed == 0 && std::mem::take(&mut has_pragma) && tokens(&self.written[line..start]).next().is_none() {
                start = line;
            }
        }
        start
    }
}
