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
mod metadata;
mod operands;
mod terminators;
mod tokens;
mod types;

use std::path::Path;

use super::Source;
use crate::input::{InputError, read_text};
use crate::ir::{Function, Module, Terminator, Type, passes};
use globals::Globals;
use index::Index;
use metadata::Metadata;
use types::Types;

/// Why a statement cannot be read.
#[derive(Debug)]
enum Fault {
    /// It is IR that is not modelled, by name. Only the loops that hold it are lost.
    Unsupported(String),
    /// It is not IR. Its function is lost.
    Invalid(String),
}

type Parsed<T> = Result<T, Fault>;

fn unsupported<T>(what: impl Into<String>) -> Parsed<T> {
    Err(Fault::Unsupported(what.into()))
}

fn invalid<T>(message: impl Into<String>) -> Parsed<T> {
    Err(Fault::Invalid(message.into()))
}

/// What the functions of a file share. Types, globals and metadata are each read when first used.
struct Context<'a> {
    index: &'a Index<'a>,
    types: Types<'a>,
    globals: Globals<'a>,
    metadata: Metadata<'a>,
}

/// Reads a `.ll` file.
pub fn read(path: &Path) -> Result<Source, InputError> {
    parse(&read_text(path)?, path)
}

/// Reads the text of a `.ll` file. `path` is only for messages.
pub fn parse(text: &str, path: &Path) -> Result<Source, InputError> {
    let index = Index::new(text).map_err(|(line, message)| InputError::at_line(path, line, message))?;
    let mut context = Context {
        index: &index,
        types: Types::new(&index),
        globals: Globals::default(),
        metadata: Metadata::new(&index),
    };
    let mut source =
        Source { module: Module { layout: index.layout.basics, ..Module::default() }, ..Source::default() };
    for body in &index.bodies {
        source.module.functions.push(function::read(&mut context, body).unwrap_or_else(|(line, message)| {
            source.errors.push(InputError::at_line(path, line, message));
            unreadable(body.name)
        }));
    }
    source.module.globals = context.globals.finish(&index, &mut context.types);
    source.module.tag_parents = context.metadata.tag_parents;
    passes::prepare(&mut source.module);
    Ok(source)
}

/// What stands for a function that has a fault, so that calls to it still mean something.
fn unreadable(name: &str) -> Function {
    let mut code = super::builder::Builder::new(Function::new(readable_name(name), Type::VOID), Default::default());
    code.unsupported("a function that could not be read", Type::VOID, &[]);
    code.finish(Terminator::Return(None));
    code.function
}

/// A symbol as its source has it, if it comes from Rust.
fn readable_name(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}
