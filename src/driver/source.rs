//! A source file, and its innermost loops.

use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::{Format, ReadOptions};
use crate::frontend::{Source, c, llvm};
use crate::input::{InputError, read_text};
use crate::ir::interp::Memory;
use crate::ir::{Flow, Function, LoopId};
use crate::loops;
use crate::plan::Profile;

/// The most lines of source that are shown for one loop.
const MAX_EXCERPT_LINES: u32 = 60;

/// A C or LLVM file that has been read.
pub struct SourceFile {
    /// Its IR, and what the front end had to say.
    pub source: Source,
    pub(super) hash: u64,
    text: String,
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
    pub(super) fn read(path: &Path, format: Format, options: &ReadOptions) -> Result<Self, InputError> {
        let (mut source, text, hash);
        if format == Format::C {
            // The text is only for show; the preprocessor copes with comments that are not UTF-8.
            (text, source) = (read_text(path).unwrap_or_default(), c::read(path, &options.c)?);
            // The IR stands in for the headers and macros.
            hash = xxh3_64(format!("{text}{:?}", source.module).as_bytes());
        } else {
            text = read_text(path)?;
            (source, hash) = (llvm::parse(&text, path)?, xxh3_64(text.as_bytes()));
        }
        if let Some(driver) = &options.profile {
            profile(&mut source, path, driver)?;
        }
        Ok(Self { source, hash, text })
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
        let other = function.file.as_ref().map(|file| read_text(file.as_ref())).transpose().ok()?;
        let text = other.as_ref().unwrap_or(&self.file.text).lines().skip(first.checked_sub(1)? as usize);
        Some((first, text.take((last - first + 1) as usize).collect::<Vec<_>>().join("\n")))
    }
}
