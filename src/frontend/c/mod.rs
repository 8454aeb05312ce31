//! C to IR: the system's preprocessor, then `lang-c`, then typing and lowering in one walk.
//!
//! Types have the sizes that they have on the host, whose headers are the ones included.

mod ctype;
mod lower;
mod nesting;
mod outline;
mod pragmas;
mod syntax;
mod text;

use std::path::{Path, PathBuf};

use lang_c::ast::TranslationUnit;

use super::Source;
use crate::input::InputError;
pub use outline::{Effect, InnerLoop, Nest, Outlined, outline};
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
    with_syntax(path, options, lower::lower)
}

/// Reads C that has been through the preprocessor. `path` is for messages.
pub fn parse_preprocessed(code: &str, path: &Path) -> Result<Source, InputError> {
    with_syntax_of(&Text::new(code.into(), path, String::new()), path, lower::lower)
}

/// Parses a file and calls `then` with the faults of any functions left out, on a stack that is deep enough for its nesting.
fn with_syntax<T: Send>(
    path: &Path,
    options: &Options,
    then: impl FnOnce(&Text, &TranslationUnit, Vec<InputError>) -> T + Send,
) -> Result<T, InputError> {
    with_syntax_of(&Text::preprocess(path, options)?, path, then)
}

fn with_syntax_of<T: Send>(
    text: &Text,
    path: &Path,
    then: impl FnOnce(&Text, &TranslationUnit, Vec<InputError>) -> T + Send,
) -> Result<T, InputError> {
    let stack = nesting::stack_needed(&text.code).map_err(|(offset, message)| text.error(offset, &message))?;
    let work = || syntax::parse(text).map(|(unit, errors)| then(text, &unit, errors));
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| InputError::in_file(path, error))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
