//! Preprocessed text, and the way back from it to the user's files and lines.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::respell::{Insertions, respell};
use crate::input::InputError;

/// Where a line of preprocessed text came from.
#[derive(Clone, Copy)]
pub(super) struct Line {
    /// Its offset in the preprocessed text.
    pub start: usize,
    /// An index into [`Text::files`].
    file: usize,
    pub number: u32,
}

impl Line {
    /// Whether it is from the input itself, and not from a header.
    pub fn is_in_input(self) -> bool {
        self.file == 0
    }
}

/// The output of the preprocessor.
pub(super) struct Text {
    /// As the parser is given it. All offsets are into this.
    pub code: String,
    /// As the preprocessor wrote it.
    pub original: String,
    /// How `original` was moved along to give `code`.
    pub insertions: Insertions,
    /// The name of each file that was read, the input first, and whether it is a system header.
    files: IndexMap<String, bool>,
    pub lines: Vec<Line>,
    pub path: PathBuf,
    /// The user's flags for the preprocessor.
    pub flags: Vec<String>,
}

impl Text {
    /// About how much memory it takes to make one of `original`, whose every byte may be a bracket or end a line.
    pub fn bytes_needed(original: &str) -> usize {
        let items = original.bytes().filter(|byte| b"\n([{".contains(byte)).count();
        2 * original.len() + 4 * size_of::<Line>() * items
    }

    pub fn new(original: String, path: &Path, flags: Vec<String>) -> Text {
        let (code, insertions) = respell(&original);
        let (files, lines) = follow_line_markers(&code);
        Text { code, original, insertions, files, lines, path: path.into(), flags }
    }

    /// The index in [`Text::lines`] of the line that holds `offset`.
    pub fn line_index(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.start <= offset).saturating_sub(1)
    }

    pub fn line_at(&self, offset: usize) -> Line {
        self.lines[self.line_index(offset)]
    }

    /// The preprocessed text of the line with this index.
    pub fn line_text(&self, index: usize) -> &str {
        &self.code[self.lines[index].start..self.lines.get(index + 1).map_or(self.code.len(), |line| line.start)]
    }

    /// The name of the header that `line` is from, unless it is from the input.
    pub fn header_of(&self, line: Line) -> Option<&str> {
        self.files.get_index(line.file).filter(|_| !line.is_in_input()).map(|(name, _)| name.as_str())
    }

    pub fn is_in_system_header(&self, line: Line) -> bool {
        self.files.get_index(line.file).is_some_and(|(_, &is_system)| is_system)
    }

    pub fn path_of(&self, line: Line) -> &Path {
        self.header_of(line).map_or(&self.path, Path::new)
    }

    pub fn error(&self, offset: usize, message: &str) -> InputError {
        let line = self.line_at(offset);
        InputError::at_line(self.path_of(line), line.number, message)
    }
}

fn follow_line_markers(code: &str) -> (IndexMap<String, bool>, Vec<Line>) {
    let (mut files, mut lines) = (IndexMap::new(), Vec::new());
    let mut next = Line { start: 0, file: 0, number: 1 };
    for text in code.split_inclusive('\n') {
        lines.push(next);
        next = Line { start: next.start + text.len(), number: next.number.saturating_add(1), ..next };
        let marker = text.strip_prefix("# ").and_then(|rest| rest.split_once(" \""));
        if let Some((number, rest)) = marker
            && let (Ok(number), Some((name, flags))) = (number.parse(), rest.rsplit_once('"'))
        {
            let file = files.entry(name.strip_prefix("./").unwrap_or(name).to_string());
            (next.number, next.file) = (number, file.index());
            file.or_insert(flags.contains('3'));
        }
    }
    lines.push(next);
    (files, lines)
}
