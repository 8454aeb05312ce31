//! A source file, and its innermost loops.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3DefaultBuilder, xxh3_64};

use super::files::InputFormat;
use crate::frontend::{Source, c, llvm};
use crate::input::{InputError, read_text};
use crate::ir::interp::Memory;
use crate::ir::{Flow, Function, LoopId};
use crate::loops;
use crate::plan::Profile;

/// The most lines of source that are shown for one loop.
const MAX_EXCERPT_LINES: u32 = 60;
/// An IR file may name any file as its source. Only those with these extensions are shown, as reports get shared.
const SOURCE_EXTENSIONS: [&str; 19] = [
    "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "inc", "inl", "m", "mm", "f95", "cl", "cu", "rs", "zig", "f",
    "f90",
];

/// What the readers need to know besides the files.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Resource models for GraphML files, in place of those found by name.
    pub resources: Vec<PathBuf>,
    /// Settings for the C preprocessor.
    pub c: c::Options,
    /// A function with no arguments, which is run to count the branches of the file that defines it.
    pub profile: Option<String>,
}

/// A C or LLVM file that has been read.
pub struct SourceFile {
    /// Its IR, and what the front end had to say.
    pub source: Source,
    pub(super) hash: u64,
    text: Lines,
    /// The other files that its loops are written in, once they have been shown.
    others: Mutex<FxHashMap<String, Option<Lines>>>,
}

/// A text whose lines can be found without counting from its start each time.
struct Lines {
    text: String,
    starts: OnceLock<Vec<usize>>,
}

impl Lines {
    fn new(text: String) -> Self {
        Self { text, starts: OnceLock::new() }
    }

    fn get(&self, first: u32, last: u32) -> Option<String> {
        let find = || [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let start = *self.starts.get_or_init(find).get(first.checked_sub(1)? as usize)?;
        Some(self.text[start..].lines().take((last - first + 1) as usize).collect::<Vec<_>>().join("\n"))
    }
}

/// One innermost loop.
#[derive(Clone)]
pub struct SourceLoop<'a> {
    /// The function as the front end gave it.
    pub original: &'a Function,
    /// The function with its analyses, which all its loops and settings share.
    pub function: Arc<loops::Prepared<'a>>,
    /// The loop, in that.
    pub id: LoopId,
    file: &'a SourceFile,
}

impl SourceFile {
    pub(in crate::driver) fn read(path: &Path, format: InputFormat, options: &ReadOptions) -> Result<Self, InputError> {
        let (mut source, text, hash);
        if format == InputFormat::C {
            // The text is only for show; the preprocessor copes with comments that are not UTF-8.
            (text, source) = (read_text(path).unwrap_or_default(), c::read(path, &options.c)?);
            // The IR stands in for the headers and macros.
            hash = Xxh3DefaultBuilder.hash_one((&text, &source.module));
        } else {
            text = read_text(path)?;
            (source, hash) = (llvm::parse(&text, path)?, xxh3_64(text.as_bytes()));
        }
        if let Some(driver) = &options.profile {
            profile(&mut source, path, driver)?;
        }
        Ok(Self { source, hash, text: Lines::new(text), others: Mutex::default() })
    }

    /// The innermost loops of one of its functions, by line.
    pub(super) fn loops<'a>(&'a self, original: &'a Function) -> Vec<SourceLoop<'a>> {
        if Flow::new(original).loops.ids().next().is_none() {
            return Vec::new();
        }
        let function = Arc::new(loops::Prepared::new(&self.source.module, original.clone()));
        let innermost = function.flow.loops.innermost_loops();
        let mut loops: Vec<_> =
            innermost.map(|id| SourceLoop { original, function: Arc::clone(&function), id, file: self }).collect();
        loops.sort_by_cached_key(SourceLoop::line);
        loops
    }
}

fn is_source_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SOURCE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) && path.is_file()
}

/// Runs `driver`, and gives the branches the odds that they had.
fn profile(source: &mut Source, path: &Path, driver: &str) -> Result<(), InputError> {
    let Some(function) = source.module.function_named(driver) else {
        source.notes.push(format!("note: {}: not profiled, as it does not define `{driver}`", path.display()));
        return Ok(());
    };
    let fault = |why: String| InputError::at_line(path, function.line, format!("cannot profile `{driver}`: {why}"));
    if !function.params.is_empty() {
        return Err(fault("it takes arguments".into()));
    }
    let mut profile = Profile::new(&source.module);
    let run = Memory::new(&source.module).and_then(|mut memory| profile.run(driver, &[], &mut memory));
    run.map_err(|trap| fault(trap.to_string()))?;
    profile.apply(&mut source.module);
    Ok(())
}

impl SourceLoop<'_> {
    /// The line on which it starts.
    pub fn line(&self) -> u32 {
        self.function.line(self.id)
    }

    /// The text from its nest's first line to its own last, with the number of that first line.
    pub fn excerpt(&self) -> Option<(u32, String)> {
        let loops::Prepared { function, flow, .. } = &*self.function;
        let near = self.line().saturating_sub(MAX_EXCERPT_LINES / 3).max(1)..=self.line();
        let first =
            flow.loops.ancestors(self.id).map(|id| self.function.line(id)).filter(|line| near.contains(line)).min();
        let first = first.unwrap_or(self.line());
        let lines = flow
            .loops
            .blocks(self.id)
            .iter()
            .flat_map(|&block| &function[block].insts)
            .map(|&value| function[value].line);
        let last = lines.filter(|&line| line < first + MAX_EXCERPT_LINES).fold(self.line(), u32::max);
        let Some(other) = &function.file else { return Some((first, self.file.text.get(first, last)?)) };
        let read = || read_text(Some(Path::new(other)).filter(|path| is_source_file(path))?).ok().map(Lines::new);
        let mut others = self.file.others.lock().expect("nothing panics under this lock");
        Some((first, others.entry(other.clone()).or_insert_with(read).as_ref()?.get(first, last)?))
    }
}
