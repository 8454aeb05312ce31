//! Pipelined loops as C, spliced into the user's own text.
//!
//! A [`Nest`] becomes one block of C: its function, with labels for blocks, and a pipeline before each loop that
//! has one. While it is being written, `@` stands for the prefix that keeps its names apart from the user's.

mod expression;
mod function;
mod machine_op;
mod pipeline;
mod statements;
mod variables;
mod writer;

use std::ops::Range;

use super::Pipeline;
use crate::frontend::c::{Nest, Outlined};
use crate::ir::Function;

/// New C for one statement of a file.
#[derive(Clone, Debug)]
pub struct Replacement {
    range: Range<usize>,
    code: String,
}

impl Replacement {
    /// The code for `nest`. `function` is the nest's, or a rewritten copy, and the pipelines are for loops of it.
    /// They must have been lowered without non-faulting loads.
    pub fn new(file: &Outlined, nest: &Nest, function: &Function, pipelines: &[Pipeline]) -> Replacement {
        Replacement { range: nest.range.clone(), code: function::write(&file.source.module, nest, function, pipelines) }
    }
}

/// The text of `file` with the replacements, which must be of different statements, none inside another.
pub fn splice(file: &Outlined, mut replacements: Vec<Replacement>) -> Vec<u8> {
    let text = &file.text[..];
    let line_end = if text.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    let new = |code: &str| code.replace('@', &file.free_prefix).replace('\n', line_end).into_bytes();
    replacements.sort_by_key(|replacement| replacement.range.start);
    let (mut out, mut done) = (new(include_str!("prelude.h")), 0);
    for Replacement { range, code } in replacements {
        let original = &text[range.clone()];
        let before = text[..range.start].rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        // A statement that starts its line may start with pragmas.
        let mut lines = original.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii_start().starts_with(b"#"));
        let indent = indentation(if before.is_empty() { lines.next().unwrap_or_default() } else { before });
        let (opening, resumed) = if before.is_empty() { (&*indent, "") } else { ("", &*indent) };
        let code: String =
            code.lines().flat_map(|line| [if line.is_empty() { "" } else { &indent }, line, "\n"]).collect();
        out.extend(&text[done..range.start]);
        out.extend(new(&format!("{opening}{{ if (!MODSCHED_PIPELINED) {{\n{resumed}")));
        out.extend(original);
        out.extend(new(&format!("\n{indent}}} else {{\n{code}{indent}}} }}")));
        done = range.end;
    }
    out.extend(&text[done..]);
    out
}

fn indentation(line: &[u8]) -> String {
    line.iter().map(|&byte| char::from(byte)).take_while(|c| matches!(c, ' ' | '\t')).collect()
}
