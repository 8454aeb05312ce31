//! The append-only record of a shard's finished rows: one line of JSON for each, written in one call.
//!
//! A line that a crash or a full disk cut short is dropped on reopening, with all that follows it.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::SweepError;
use crate::input::InputError;

/// Where a row belongs. The results are in this order.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Key {
    /// The piece of input.
    pub unit: u32,
    pub subject: u32,
    pub setting: u32,
    pub solver: u32,
}

/// The offset and the length of one line in a journal.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Hash, Serialize)]
pub struct Span(u64, u32);

/// One line. Its larger parts are generic, so that each reader parses only what it needs.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Line<Row, View> {
    /// A dependence graph, which the rows of several schedulers share.
    Graph(View),
    Row {
        key: Key,
        /// A hash of all that was read for the key's unit.
        input: u64,
        row: Row,
        /// The line of its graph, and its schedule.
        view: Option<(Span, View)>,
    },
    /// The shard is complete.
    End,
    /// The earlier rows of these solvers are to be done again.
    Forget(Vec<u32>),
}

/// A row that is in a journal.
#[derive(Clone, Copy)]
pub struct Entry {
    pub key: Key,
    pub input: u64,
    pub span: Span,
}

/// What a journal holds.
#[derive(Default)]
pub struct Index {
    /// Sorted by key.
    pub entries: Vec<Entry>,
    pub is_complete: bool,
    /// The length of the part that is whole.
    length: u64,
}

impl Index {
    pub fn read(file: &File) -> io::Result<Self> {
        let (mut index, mut reader, mut text) = (Self::default(), BufReader::with_capacity(1 << 16, file), Vec::new());
        while reader.read_until(b'\n', &mut text)? > 0 && text.ends_with(b"\n") {
            let span = Span(index.length, text.len() as u32);
            match serde_json::from_slice::<Line<IgnoredAny, IgnoredAny>>(&text) {
                Ok(Line::Row { key, input, .. }) => index.entries.push(Entry { key, input, span }),
                Ok(Line::Graph(_)) => {}
                Ok(Line::End) => index.is_complete = true,
                Ok(Line::Forget(solvers)) => {
                    index.entries.retain(|entry| !solvers.contains(&entry.key.solver));
                    index.is_complete = false;
                }
                Err(_) => break,
            }
            index.length += text.len() as u64;
            text.clear();
        }
        index.entries.sort_unstable_by_key(|entry| entry.key);
        Ok(index)
    }

    pub fn find(&self, key: Key) -> Option<&Entry> {
        self.entries.binary_search_by_key(&key, |entry| entry.key).ok().map(|position| &self.entries[position])
    }
}

/// The text of one line.
pub fn read_line(mut file: &File, Span(offset, length): Span) -> io::Result<Vec<u8>> {
    let mut text = vec![0; length as usize];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut text)?;
    Ok(text)
}

/// Takes the lock that a running sweep holds on its journal. A file system without locks is let off.
pub fn lock(file: &File, path: &Path) -> Result<(), InputError> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(InputError::in_file(path, "another modsched is running this sweep")),
        Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
    }
}

/// A journal that is open for appending, from any thread.
pub struct Journal {
    path: PathBuf,
    file: File,
    added: Mutex<Added>,
}

struct Added {
    entries: Vec<Entry>,
    /// The length so far, or why writing has stopped: nothing may follow a torn line.
    length: Result<u64, Arc<io::Error>>,
}

impl Journal {
    pub fn open(path: PathBuf) -> Result<(Self, Index), SweepError> {
        let create = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::options().read(true).append(true).create(true).open(&path)
        };
        let file = create().map_err(SweepError::writing(&path))?;
        lock(&file, &path)?;
        let index = Index::read(&file).map_err(|error| InputError::in_file(&path, error))?;
        file.set_len(index.length).map_err(SweepError::writing(&path))?;
        let added = Mutex::new(Added { entries: Vec::new(), length: Ok(index.length) });
        Ok((Self { path, file, added }, index))
    }

    pub fn append(&self, line: &Line<impl Serialize, impl Serialize>) -> Result<Span, SweepError> {
        let mut text = serde_json::to_vec(line).expect("a line has only string keys");
        text.push(b'\n');
        let Added { entries, length } = &mut *self.added.lock().expect("nothing panics under this lock");
        let written = length.clone().and_then(|start| (&self.file).write_all(&text).map(|()| start).map_err(Arc::new));
        *length = written.clone().map(|start| start + text.len() as u64);
        let start = written.map_err(io::Error::other).map_err(SweepError::writing(&self.path))?;
        let span = Span(start, text.len() as u32);
        if let &Line::Row { key, input, .. } = line {
            entries.push(Entry { key, input, span });
        }
        Ok(span)
    }

    /// The index that the journal was opened with, and the rows added since.
    pub fn index(&self, mut index: Index) -> Index {
        index.entries.extend(std::mem::take(&mut self.added.lock().expect("nothing panics under this lock").entries));
        index.entries.sort_unstable_by_key(|entry| entry.key);
        index
    }

    /// Drops the rows of some solvers.
    pub fn forget(&self, solvers: &[u32]) -> Result<(), SweepError> {
        self.append(&Line::<(), ()>::Forget(solvers.into())).map(drop)
    }

    /// Marks the shard complete.
    pub fn end(&self) -> Result<(), SweepError> {
        self.append(&Line::<(), ()>::End).map(drop)
    }
}
