//! What our own versioned formats share.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::error::InputError;
use super::room::with_room;

/// Refuses a stored format's version unless it is 1, which an absent number also means.
pub(crate) fn check_version(format: &str, version: Option<u64>) -> Result<(), String> {
    match version {
        None | Some(1) => Ok(()),
        Some(other) => Err(format!("this is version {other} of the {format} format; this modsched reads version 1")),
    }
}

/// The most memory that parsing a TOML text takes.
pub(crate) fn toml_bytes(text: &str) -> usize {
    let count = |marks: &[u8]| text.bytes().filter(|byte| marks.contains(byte)).count();
    // Each of the first marks may start a table, and each of the others a value.
    1_000 * count(b"{[.") + 300 * count(b",=\n") + text.len()
}

/// Parses one of our TOML formats. A later version is refused before its keys are.
pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path, format: &str) -> Result<T, InputError> {
    #[derive(Deserialize)]
    struct Header {
        version: Option<Spanned<u64>>,
    }
    let fault = |error: toml::de::Error| {
        InputError::at_offset(path, text, error.span().map_or(0, |span| span.start), error.message())
    };
    let parse = || {
        if let Some(version) = toml::from_str::<Header>(text).map_err(fault)?.version {
            check_version(format, Some(*version.get_ref()))
                .map_err(|message| InputError::at_offset(path, text, version.span().start, message))?;
        }
        toml::from_str(text).map_err(fault)
    };
    with_room(toml_bytes(text), parse).map_err(|why| InputError::in_file(path, why))?
}
