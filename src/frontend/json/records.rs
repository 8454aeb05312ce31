//! Splits a file into the texts of its problems, so that they can be parsed on any thread.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::read::{describe, offset_in, parse_at};
use crate::frontend::BadProblem;
use crate::input::{InputError, MAX_TEXT_BYTES, decode, line_at, read_text};
use crate::problem::Problem;

/// The text of one problem, not yet parsed.
#[derive(Clone, Debug)]
pub struct Record {
    /// The file that holds it.
    pub path: Arc<Path>,
    /// The line on which it starts.
    pub line: u32,
    /// The JSON object.
    pub text: String,
}

impl Record {
    /// Reads and validates the problem.
    pub fn parse(&self) -> Result<Problem, BadProblem> {
        parse_at(&self.text, &self.path, self.line)
    }
}

/// The records of a file. A `.jsonl` file is streamed, and a bad line costs only itself. Any other
/// file holds one object, several in a row, or an array of them.
pub fn records(path: &Path) -> Box<dyn Iterator<Item = Result<Record, InputError>> + Send> {
    let opened = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl")) {
        File::open(path).map(|file| lines(file, path.into())).map_err(|error| InputError::in_file(path, error))
    } else {
        read_text(path).map(|text| Box::new(values(&text, &path.into()).into_iter()) as Box<_>)
    };
    opened.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
}

fn lines(file: File, path: Arc<Path>) -> Box<dyn Iterator<Item = Result<Record, InputError>> + Send> {
    let mut reader = Some(BufReader::with_capacity(1 << 16, file));
    let all = (1..).map_while(move |line| match next_line(reader.as_mut()?) {
        Ok(bytes) if bytes.is_empty() => None,
        Ok(bytes) => Some(decode(bytes, &path, line).map(|mut text| {
            text.truncate(text.trim_end().len());
            Record { path: Arc::clone(&path), line, text }
        })),
        Err(error) => {
            reader = None;
            Some(Err(InputError::at_line(&path, line, error)))
        }
    });
    Box::new(all.filter(|record| !record.as_ref().is_ok_and(|record| record.text.is_empty())))
}

/// The next line, cut just past the size limit.
fn next_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_TEXT_BYTES + 1).read_until(b'\n', &mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT_BYTES && !bytes.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    Ok(bytes)
}

fn values(text: &str, path: &Arc<Path>) -> Vec<Result<Record, InputError>> {
    let values: Vec<serde_json::Result<&RawValue>> = if text.trim_start().starts_with('[') {
        serde_json::from_str(text)
            .map_or_else(|error| vec![Err(error)], |all: Vec<_>| all.into_iter().map(Ok).collect())
    } else {
        serde_json::Deserializer::from_str(text).into_iter().collect()
    };
    let (mut line, mut counted) = (1, 0);
    let record = |value: serde_json::Result<&RawValue>| {
        let value = value.map_err(|error| InputError::at_line(path, error.line() as u32, describe(&error)))?;
        let start = offset_in(text, value);
        line += line_at(&text.as_bytes()[counted..], start - counted) - 1;
        counted = start;
        Ok(Record { path: Arc::clone(path), line, text: value.get().into() })
    };
    values.into_iter().map(record).collect()
}
