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
pub fn splice(file: &Outlined, mut replacements: Vec<Replacement>) -> String {
    let (text, prefixed) = (&file.text, |code: &str| code.replace('@', &file.free_prefix));
    replacements.sort_by_key(|replacement| replacement.range.start);
    let (mut out, mut done) = (prefixed(include_str!("prelude.h")), 0);
    for Replacement { range, code } in replacements {
        let original = &text[range.clone()];
        let before = &text[text[..range.start].rfind('\n').map_or(0, |end| end + 1)..range.start];
        let first_line = if before.is_empty() {
            original.lines().find(|line| !line.trim_start().starts_with('#'))
        } else {
            Some(before)
        };
        let indent = first_line.map_or("", |line| &line[..line.len() - line.trim_start().len()]);
        let (opening, resumed) = if before.is_empty() { (indent, "") } else { ("", indent) };
        out += &text[done..range.start];
        out += &format!("{opening}{{ if (!MODSCHED_PIPELINED) {{\n{resumed}{original}\n{indent}}} else {{\n");
        out.extend(
            prefixed(&code).lines().map(|line| if line.is_empty() { "\n".into() } else { format!("{indent}{line}\n") }),
        );
        out += &format!("{indent}}} }}");
        done = range.end;
    }
    out + &text[done..]
}
