//! Splits a file into the texts of its problems, so that they can be parsed on any thread.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::read::{describe, parse_at};
use crate::frontend::problems::reading::{BadProblem, place_name};
use crate::input::{InputError, LineCounter, MAX_TEXT_BYTES, decode, read_text};
use crate::problem::Problem;

/// A line up to this long is simply read.
const SHORT_LINE_BYTES: u64 = 1 << 20;

/// The text of one problem, not yet parsed.
#[derive(Clone, Debug)]
pub struct Record {
    /// The file that holds it.
    pub path: Arc<Path>,
    /// The line on which it starts.
    pub line: u32,
    /// The JSON object.
    pub text: String,
    /// How many records start before it on its line.
    earlier: u32,
}

impl Record {
    /// Reads and validates the problem.
    pub fn parse(&self) -> Result<Problem, BadProblem> {
        parse_at(&self.text, &self.path, self.line, &|| match (place_name(&self.path, Some(self.line)), self.earlier) {
            (name, 0) => name,
            (name, earlier) => format!("{name}#{}", earlier + 1),
        })
    }
}

type Records = Box<dyn Iterator<Item = Result<Record, InputError>> + Send>;

/// The records of a file. A `.jsonl` file is streamed, and a bad line costs only itself. Any other
/// file holds one object, several in a row, or an array of them.
pub fn records(path: &Path) -> Records {
    let opened = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl")) {
        File::open(path).map(|file| lines(file, path.into())).map_err(|error| InputError::in_file(path, error))
    } else {
        read_text(path).and_then(|text| values(text, path.into()))
    };
    opened.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
}

fn lines(file: File, path: Arc<Path>) -> Records {
    let mut reader = Some(BufReader::with_capacity(1 << 16, file));
    let all = (1..).map_while(move |line| match next_line(reader.as_mut()?) {
        Ok(Some(bytes)) if bytes.is_empty() => None,
        Ok(Some(bytes)) => Some(line_record(bytes, &path, line)),
        Ok(None) => Some(Err(InputError::at_line(&path, line, too_long()))),
        Err(error) => {
            reader = None;
            Some(Err(InputError::at_line(&path, line, error)))
        }
    });
    Box::new(all.filter(|record| !record.as_ref().is_ok_and(|record| record.text.is_empty())))
}

fn line_record(bytes: Vec<u8>, path: &Arc<Path>, line: u32) -> Result<Record, InputError> {
    let mut text = decode(bytes, path, line)?;
    text.truncate(text.trim_end().len());
    if text == "{" || text == "[" {
        return Err(InputError::at_line(path, line, "a .jsonl file has a whole object on each line; is this .json?"));
    }
    Ok(Record { path: Arc::clone(path), line, text, earlier: 0 })
}

/// The next line, or `None` if it is past the size limit. An error means that no more can be read.
fn next_line(reader: &mut BufReader<File>) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    if reader.take(SHORT_LINE_BYTES).read_until(b'\n', &mut bytes)? < SHORT_LINE_BYTES as usize
        || bytes.ends_with(b"\n")
    {
        return Ok(Some(bytes));
    }
    let most = MAX_TEXT_BYTES - SHORT_LINE_BYTES;
    // A file's long line is measured first, so that it takes no more memory than it must. A pipe's may never end.
    if reader.get_ref().metadata()?.is_file() {
        let rest = reader.skip_until(b'\n')?;
        if rest as u64 > most {
            return Ok(None);
        }
        reader.seek_relative(-(rest as i64))?;
        if bytes.try_reserve_exact(rest).is_err() {
            return reader.skip_until(b'\n').map(|_| None);
        }
    }
    if reader.take(most + 1).read_until(b'\n', &mut bytes)? as u64 > most {
        return Err(io::Error::other(too_long()));
    }
    Ok(Some(bytes))
}

fn too_long() -> String {
    format!("the line is longer than {} MiB, or than there is memory for", MAX_TEXT_BYTES >> 20)
}

fn values(text: String, path: Arc<Path>) -> Result<Records, InputError> {
    let elements = text.trim_start().strip_prefix('[');
    let (is_array, mut offset) = (elements.is_some(), elements.map_or(0, |rest| text.len() - rest.len()));
    if let Some(elements) = elements {
        serde_json::from_str::<IgnoredAny>(&text)
            .map_err(|error| InputError::at_line(&path, error.line() as u32, describe(&error, &text)))?;
        if !elements.trim_start().starts_with(['{', ']']) {
            return Err(InputError::at_offset(&path, &text, offset, "this is not an array of objects"));
        }
    }
    let (mut lines, mut last_line, mut earlier) = (LineCounter::default(), 0, 0);
    Ok(Box::new(std::iter::from_fn(move || {
        let rest = text[offset..].trim_start_matches(|c: char| c.is_ascii_whitespace() || is_array && c == ',');
        if is_array && rest.starts_with(']') {
            return None;
        }
        let start = text.len() - rest.len();
        let line = lines.line_at(&text, start);
        (last_line, earlier) = (line, if line == last_line { earlier + 1 } else { 0 });
        let value = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().next()?;
        // Nothing tells where the next value starts after an error.
        offset = value.as_ref().map_or(text.len(), |value| start + value.get().len());
        let fault = |error: serde_json::Error| {
            InputError::at_line(&path, line - 1 + error.line() as u32, describe(&error, rest))
        };
        Some(
            value
                .map(|value| Record { path: Arc::clone(&path), line, text: value.get().into(), earlier })
                .map_err(fault),
        )
    })))
}
