//! Notes that show a line of the user's text.

use std::io::{BufRead, BufReader};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::text::{Line, Text};
use super::tokens::tokens;

/// What a note advises.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Advice {
    None,
    /// To go round through LLVM IR.
    UseClang,
}

/// The user's line that holds `offset`, under `title`.
pub(super) fn snippet(text: &Text, offset: usize, title: &str, advice: Advice) -> String {
    let line = text.line_at(offset);
    let written = written_line(text, line).unwrap_or_else(|| text.line_text(text.line_index(offset)).into());
    let written = written.trim_end();
    // Macros move columns, so the mark goes on the same token if it is there, and otherwise on the whole line.
    let token = tokens(text.code.get(offset..).unwrap_or_default()).next().unwrap_or_default().text;
    let earlier = tokens(text.code.get(line.start..offset).unwrap_or_default()).filter(|other| other.text == token);
    let found = tokens(written).filter(|other| other.text == token).nth(earlier.count());
    let span = found.map_or(written.len() - written.trim_start().len()..written.len(), |it| it.offset..it.end());
    let name = text.path_of(line).display().to_string();
    let snippet = Snippet::source(written).line_start(line.number as usize).path(&name);
    let mut group = Group::with_title(Level::NOTE.primary_title(title))
        .element(snippet.annotation(AnnotationKind::Primary.span(span)));
    let path = text.path.display().to_string();
    if advice == Advice::UseClang
        && let Ok(arguments) = shlex::try_join(text.flags.iter().chain([&path]).map(String::as_str))
    {
        let command =
            format!("clang -O2 -g -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -S -emit-llvm {arguments}");
        group = group.element(Level::HELP.message(format!("make a .ll file and read that instead: {command}")));
    }
    Renderer::plain().render(&[group])
}

fn written_line(text: &Text, line: Line) -> Option<String> {
    // `#line` can name anything, such as a pipe.
    let path = Some(text.path_of(line)).filter(|path| path.is_file())?;
    let mut lines = BufReader::new(std::fs::File::open(path).ok()?).split(b'\n');
    let bytes = lines.nth((line.number as usize).checked_sub(1)?)?.ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}
