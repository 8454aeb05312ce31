//! Loads text files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::error::{InputError, line_at};

/// The size of the largest file that is read whole, and of the longest line of one that is streamed.
pub const MAX_TEXT_BYTES: u64 = 128 << 20;

/// Reads a UTF-8 file, without its byte-order mark. Line ends stay as they are.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    let fault = |error| InputError::in_file(path, error);
    let file = File::open(path).map_err(fault)?;
    let length = file.metadata().map_err(fault)?.len();
    check_length(length, path, 1)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize).map_err(|error| InputError::in_file(path, error))?;
    file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).map_err(fault)?;
    decode(bytes, path, 1)
}

fn check_length(bytes: u64, path: &Path, line: u32) -> Result<(), InputError> {
    let message = || format!("the text from here is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    if bytes > MAX_TEXT_BYTES { Err(InputError::at_line(path, line, message())) } else { Ok(()) }
}

/// Turns the bytes of `path` that start on `first_line` into text.
pub(crate) fn decode(bytes: Vec<u8>, path: &Path, first_line: u32) -> Result<String, InputError> {
    check_length(bytes.len() as u64, path, first_line)?;
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let line = first_line - 1 + line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        InputError::at_line(path, line, "this is not UTF-8 text; save the file as UTF-8")
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}
