//! C to IR: the system's preprocessor, then `lang-c`, then typing and lowering in one walk.
//!
//! Types have the sizes that they have on the host, whose headers are the ones included.

mod ctype;
mod lower;
mod nesting;
mod pragmas;
mod text;

use std::path::{Path, PathBuf};

use lang_c::ast::TranslationUnit;
use lang_c::driver::{Config, SyntaxError, parse_preprocessed};

use super::Source;
use crate::input::InputError;
use crate::ir::passes;
use text::Text;

/// Settings for the preprocessor.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Macros, each `NAME` or `NAME=VALUE`, as for `-D`.
    pub defines: Vec<String>,
    /// Folders to search for headers, as for `-I`.
    pub include_dirs: Vec<PathBuf>,
}

/// Reads a C file. The preprocessor is `cc -E`.
pub fn read(path: &Path, options: &Options) -> Result<Source, InputError> {
    with_syntax(path, options, |text, unit| {
        let mut source = lower::lower(text, unit);
        passes::prepare(&mut source.module);
        source
    })
}

/// Parses a file and calls `then`, on a stack that is deep enough for its nesting.
fn with_syntax<T: Send>(
    path: &Path,
    options: &Options,
    then: impl FnOnce(&Text, &TranslationUnit) -> T + Send,
) -> Result<T, InputError> {
    let text = Text::preprocess(path, options)?;
    let stack = nesting::stack_needed(&text.code).map_err(|(offset, message)| text.error(offset, &message))?;
    let work = || match parse_preprocessed(&Config::with_gcc(), text.code.clone()) {
        Ok(parsed) => Ok(then(&text, &parsed.unit)),
        Err(error) => Err(syntax_error(&text, &error)),
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| InputError::in_file(path, error))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn syntax_error(text: &Text, error: &SyntaxError) -> InputError {
    let found = nesting::tokens(&text.code[error.offset..])
        .next()
        .map_or("the end of the file".into(), |(_, token)| format!("`{token}`"));
    let mut fault = text.error(error.offset, &format!("syntax error at {found}"));
    fault.message += &format!("\n{}", text.snippet(error.offset, "this cannot be parsed as C11", true));
    fault
}
