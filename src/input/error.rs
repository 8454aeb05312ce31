//! Errors that name a file and a line.

use std::fmt;
use std::path::{Path, PathBuf};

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

/// What is wrong at which byte, for a reader that works out files and lines afterwards.
pub(crate) struct Fault {
    pub offset: usize,
    pub message: String,
}

impl Fault {
    pub(crate) fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

/// The line, from 1, that holds a byte offset. It counts from the start, so it is for errors only.
pub fn line_at(text: &[u8], offset: usize) -> u32 {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count() as u32
}

/// Finds the lines of ascending offsets in one pass over a text.
#[derive(Default)]
pub(crate) struct LineCounter {
    offset: usize,
    line_ends: u32,
}

impl LineCounter {
    pub(crate) fn line_at(&mut self, text: &str, offset: usize) -> u32 {
        if offset < self.offset {
            *self = Self::default();
        }
        self.line_ends += line_at(&text.as_bytes()[self.offset..], offset - self.offset) - 1;
        self.offset = offset;
        self.line_ends + 1
    }
}
