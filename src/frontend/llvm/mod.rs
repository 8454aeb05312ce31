//! LLVM's textual IR to IR, with no link to LLVM.
//!
//! The reader goes by lines, as LLVM prints them. It is tolerant: an attribute that it does not know is passed over,
//! and an instruction that it does not know becomes [`Op::Unsupported`](crate::ir::Op::Unsupported).

mod aggregates;
mod calls;
mod function;
mod globals;
mod index;
mod instructions;
mod intrinsics;
mod layout;
mod loops;
mod memory;
mod metadata;
mod operands;
mod reader;
mod terminators;
mod tokens;
mod types;

use std::path::Path;

use super::Source;
use super::source::{Fault, invalid, unreadable_function, unsupported};
use crate::input::{InputError, read_text, with_room};
use crate::ir::{Module, passes};
use globals::Globals;
use index::Index;
use metadata::Metadata;
use reader::Context;
use types::Types;

type Parsed<T> = Result<T, Fault>;

/// A line that is not LLVM IR.
struct BadLine {
    number: u32,
    message: String,
}

impl BadLine {
    fn new(number: u32, message: impl Into<String>) -> BadLine {
        BadLine { number, message: message.into() }
    }
}

/// Reads a `.ll` file.
pub fn read(path: &Path) -> Result<Source, InputError> {
    parse(&read_text(path)?, path)
}

/// Reads the text of a `.ll` file. `path` is only for messages.
pub fn parse(text: &str, path: &Path) -> Result<Source, InputError> {
    with_room(memory::bytes_needed(text), || parse_module(text, path)).map_err(|why| InputError::in_file(path, why))?
}

fn parse_module(text: &str, path: &Path) -> Result<Source, InputError> {
    let error = |bad: BadLine| InputError::at_line(path, bad.number, bad.message);
    let index = Index::new(text).map_err(error)?;
    let mut context = Context {
        index: &index,
        types: Types::new(&index),
        globals: Globals::default(),
        metadata: Metadata::new(&index),
    };
    let mut source =
        Source { module: Module { layout: index.layout.basics, ..Module::default() }, ..Source::default() };
    for body in &index.bodies {
        source.module.functions.push(function::read(&mut context, body).unwrap_or_else(|bad| {
            source.errors.push(error(bad));
            unreadable_function(&readable_name(body.name))
        }));
    }
    source.module.globals = context.globals.finish(&index, &mut context.types);
    source.module.tag_parents = context.metadata.tag_parents;
    passes::prepare(&mut source.module);
    Ok(source)
}

/// A symbol as its source has it, if it comes from Rust.
fn readable_name(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}
