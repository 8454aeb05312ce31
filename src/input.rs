//! What every reader shares: loading a text file, and errors that name a file and a line.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The size of the largest file that is read whole, and of the longest line of one that is streamed.
pub const MAX_TEXT_BYTES: u64 = 128 << 20;

/// A fault in a user's file. It prints as `file:line: message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InputError {
    /// The file, as the user named it.
    pub path: PathBuf,
    /// The line, from 1, unless the whole file is at fault.
    pub line: Option<u32>,
    /// What is wrong, naming the thing at fault.
    pub message: String,
}

impl InputError {
    /// A fault of a whole file.
    pub fn in_file(path: impl AsRef<Path>, message: impl ToString) -> Self {
        Self { path: path.as_ref().into(), line: None, message: message.to_string() }
    }

    /// A fault on one line.
    pub fn at_line(path: impl AsRef<Path>, line: u32, message: impl ToString) -> Self {
        Self { line: Some(line), ..Self::in_file(path, message) }
    }

    /// A fault at a byte offset of the file's text.
    pub fn at_offset(path: impl AsRef<Path>, text: &str, offset: usize, message: impl ToString) -> Self {
        Self::at_line(path, line_at(text.as_bytes(), offset), message)
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.message),
            None => write!(f, "{}: {}", self.path.display(), self.message),
        }
    }
}

/// The line, from 1, that holds a byte offset. It counts from the start, so it is for errors only.
pub fn line_at(text: &[u8], offset: usize) -> u32 {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count() as u32
}

/// Reads a UTF-8 file, without its byte-order mark. Line ends stay as they are.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| InputError::in_file(path, error))?;
    decode(bytes, path, 1)
}

/// Turns the bytes of `path` that start on `first_line` into text.
pub(crate) fn decode(bytes: Vec<u8>, path: &Path, first_line: u32) -> Result<String, InputError> {
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        let message = format!("the text from here is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
        return Err(InputError::at_line(path, first_line, message));
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let line = first_line - 1 + line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        InputError::at_line(path, line, "this is not UTF-8 text; save the file as UTF-8")
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Refuses a stored format's version unless it is 1, which an absent number also means.
pub fn check_version(format: &str, version: Option<u64>) -> Result<(), String> {
    match version {
        None | Some(1) => Ok(()),
        Some(other) => Err(format!("this is version {other} of the {format} format; this modsched reads version 1")),
    }
}
