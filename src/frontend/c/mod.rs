//! C to IR: the system's preprocessor, then `lang-c`, then typing and lowering in one walk.
//!
//! Types have the sizes that they have on the host, whose headers are the ones included.

mod ctype;
mod dialect;
mod lower;
mod nesting;
mod outline;
mod pragmas;
mod preprocess;
mod respell;
mod snippet;
mod syntax;
mod text;
mod tokens;

use std::path::Path;

use lang_c::ast::TranslationUnit;

use super::Source;
use crate::input::{InputError, with_room};
pub use lower::Effect;
pub use outline::{InnerLoop, Nest, Outlined, outline};
pub use preprocess::Options;
use preprocess::preprocess;
use text::Text;

/// Reads a C file. The preprocessor is `cc -E`.
pub fn read(path: &Path, options: &Options) -> Result<Source, InputError> {
    with_syntax(&preprocessed(path, options)?, lower::lower)
}

/// Reads C that has been through the preprocessor. `path` is for messages.
pub fn parse_preprocessed(code: &str, path: &Path) -> Result<Source, InputError> {
    with_syntax(&Text::new(code.into(), path, Vec::new()), lower::lower)
}

fn preprocessed(path: &Path, options: &Options) -> Result<Text, InputError> {
    let flags = options.flags();
    let mut code = preprocess(path, &flags)?;
    if pragmas::may_name_a_macro(&code) {
        // The preprocessor leaves pragmas as they are, so it is asked to list its macros too.
        code = preprocess(path, &[&flags[..], &["-dD".into()]].concat())?;
    }
    with_room(Text::bytes_needed(&code), || Text::new(code, path, flags)).map_err(|why| InputError::in_file(path, why))
}

/// Parses `text` and calls `then` with the faults of any functions left out, on a stack that is deep enough.
fn with_syntax<T: Send>(
    text: &Text,
    then: impl FnOnce(&Text, &TranslationUnit, Vec<InputError>) -> T + Send,
) -> Result<T, InputError> {
    let needs = nesting::needs(text)?;

    let work = || syntax::parse(text).map(|(unit, errors)| then(text, &unit, errors));
    let on_own_stack = || {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(needs.stack).spawn_scoped(scope, work);
            let thread = thread.map_err(|error| InputError::in_file(&text.path, error))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    };
    with_room(needs.heap.saturating_add(needs.stack), on_own_stack)
        .map_err(|why| InputError::in_file(&text.path, why))?
}
