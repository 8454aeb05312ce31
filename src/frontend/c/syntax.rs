//! Parsing preprocessed text with `lang-c`, leaving out the functions that it cannot parse.

use std::ops::Range;

use lang_c::ast::TranslationUnit;
use lang_c::driver::{Config, parse_preprocessed};
use rustc_hash::FxHashSet;

use super::snippet::{Advice, snippet};
use super::text::Text;
use super::tokens::tokens;
use crate::input::InputError;

/// How many functions with syntax errors are set aside before the file is given up. Each costs another parse.
const MAX_BAD_FUNCTIONS: usize = 10;

/// The syntax tree, and the errors in the functions that were left out of it.
pub(super) fn parse(text: &Text) -> Result<(TranslationUnit, Vec<InputError>), InputError> {
    let in_system_header = |offset: usize| text.is_in_system_header(text.line_at(offset));
    let users_lines = (0..text.lines.len()).filter(|&index| !text.is_in_system_header(text.lines[index]));
    let users_words: FxHashSet<&str> =
        users_lines.flat_map(|index| tokens(text.line_text(index))).map(|word| word.text).collect();
    let bodies = function_bodies(&text.code);
    let mut edited = text.code.clone().into_bytes();
    // Headers of intrinsics define thousands of functions, in terms that the parser lacks.
    let unused = bodies.iter().filter(|(name, body)| in_system_header(body.start) && !users_words.contains(name));
    unused.for_each(|(_, body)| drop_body(&mut edited[body.clone()]));
    let (mut errors, mut dropped) = (Vec::new(), 0);
    loop {
        let offset = match parse_preprocessed(&Config::with_gcc(), String::from_utf8_lossy(&edited).into_owned()) {
            Ok(parsed) => return Ok((parsed.unit, errors)),
            Err(error) => error.offset,
        };
        match bodies.iter().find(|(_, body)| body.contains(&offset) && edited[body.start] == b'{') {
            Some((_, body)) if dropped < MAX_BAD_FUNCTIONS => drop_body(&mut edited[body.clone()]),
            _ => return Err(errors.into_iter().next().unwrap_or_else(|| syntax_error(text, offset))),
        }
        errors.extend((!in_system_header(offset)).then(|| syntax_error(text, offset)));
        dropped += 1;
    }
}

fn syntax_error(text: &Text, offset: usize) -> InputError {
    let found = tokens(text.code.get(offset..).unwrap_or_default()).next();
    let found = found.map_or("the end of the file".into(), |token| format!("`{:.40}`", token.text));
    let snippet = snippet(text, offset, "this cannot be parsed as C11", Advice::UseClang);
    text.error(offset, &format!("syntax error at {found}\n{snippet}"))
}

/// The name and the braces of each function that has a prototype and a body.
fn function_bodies(code: &str) -> Vec<(&str, Range<usize>)> {
    let mut bodies = Vec::new();
    let (mut depth, mut previous, mut name, mut start) = (0_usize, "", "", None);
    for token in tokens(code) {
        match (token.text, depth) {
            ("(", 0) => name = previous,
            ("{", 0) => start = (previous == ")" && !name.starts_with("__attribute")).then_some(token.offset),
            ("}", 1) => bodies.extend(start.take().map(|start| (name, start..token.end()))),
            _ => {}
        }
        depth = depth.saturating_add_signed(token.depth_change());
        previous = token.text;
    }
    bodies
}

/// Leaves just the prototype, with the body's lines and directives.
fn drop_body(body: &mut [u8]) {
    body.split_mut(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#")).for_each(|line| line.fill(b' '));
    body[0] = b';';
}
