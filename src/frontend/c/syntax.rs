//! Parsing preprocessed text with `lang-c`, around the things that it does not know.

use std::ops::Range;

use lang_c::ast::TranslationUnit;
use lang_c::driver::{Config, parse_preprocessed};
use rustc_hash::FxHashSet;

use super::nesting;
use super::text::Text;
use crate::input::InputError;

/// How many functions with syntax errors are set aside before the file is given up. Each costs another parse.
const MAX_BAD_FUNCTIONS: usize = 10;

const LAYOUT_ATTRIBUTES: [&str; 6] = ["packed", "aligned", "may_alias", "mode", "vector_size", "ext_vector_type"];

/// The syntax tree, and the errors in the functions that were left out of it.
pub(super) fn parse(text: &Text) -> Result<(TranslationUnit, Vec<InputError>), InputError> {
    let code = without_attributes(&text.code);
    let in_system_header = |offset: usize| text.files[text.line_at(offset).file].is_system_header;
    let users_lines = (0..text.lines.len()).filter(|&index| !text.files[text.lines[index].file].is_system_header);
    let users_words: FxHashSet<&str> =
        users_lines.flat_map(|index| nesting::tokens(text.line_text(index))).map(|(_, word)| word).collect();
    let bodies = function_bodies(&code);
    let mut edited = code.clone().into_bytes();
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
    let found = nesting::tokens(text.code.get(offset..).unwrap_or_default()).next();
    let found = found.map_or("the end of the file".into(), |(_, token)| format!("`{token}`"));
    let snippet = text.snippet(offset, "this cannot be parsed as C11", true);
    text.error(offset, &format!("syntax error at {found}\n{snippet}"))
}

/// The name and the braces of each function that has a prototype and a body.
fn function_bodies(code: &str) -> Vec<(&str, Range<usize>)> {
    let mut bodies = Vec::new();
    let (mut depth, mut previous, mut name, mut start) = (0_usize, "", "", None);
    for (offset, token) in nesting::tokens(code) {
        match (token, depth) {
            ("(", 0) => name = previous,
            ("{", 0) => start = (previous == ")" && !name.starts_with("__attribute")).then_some(offset),
            ("}", 1) => bodies.extend(start.take().map(|start| (name, start..offset + 1))),
            _ => {}
        }
        depth = (depth + usize::from(matches!(token, "(" | "{"))).saturating_sub(matches!(token, ")" | "}").into());
        previous = token;
    }
    bodies
}

/// Leaves just the prototype.
fn drop_body(body: &mut [u8]) {
    blank(body);
    body[0] = b';';
}

/// Overwrites code with spaces, keeping its lines and directives.
fn blank(code: &mut [u8]) {
    code.split_mut(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#")).for_each(|line| line.fill(b' '));
}

/// Blanks out the attributes that change no layout, since the parser knows only some of their forms and places.
/// One that follows `struct` is moved before it, for the same reason. Offsets and lines stay as they are.
fn without_attributes(code: &str) -> String {
    let mut edited = code.to_owned().into_bytes();
    let mut tokens = nesting::tokens(code);
    let mut previous = (0, "");
    while let Some((start, token)) = tokens.next() {
        if !matches!(token, "__attribute__" | "__attribute") && !code[start..].starts_with("[[") {
            previous = (start, token);
            continue;
        }
        let (mut depth, mut end, mut matters) = (i32::from(token == "["), start, false);
        for (offset, token) in tokens.by_ref() {
            depth += i32::from(matches!(token, "(" | "[")) - i32::from(matches!(token, ")" | "]"));
            matters |= LAYOUT_ATTRIBUTES.contains(&token.trim_matches('_'));
            end = offset + token.len();
            if depth <= 0 {
                break;
            }
        }
        if !matters {
            blank(&mut edited[start..end]);
        } else if matches!(previous.1, "struct" | "union" | "enum") && !code[previous.0..end].contains('\n') {
            edited[previous.0..end].rotate_left(previous.1.len());
        }
    }
    String::from_utf8_lossy(&edited).into_owned()
}
