//! Splits the input files into pieces of work, and reads each piece into its loops.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::parallel::{Baton, Relay, catch_panic};
use super::{Content, Format, SourceFile, Subject, Unsolved};
use crate::frontend::{BadProblem, UniqueNames, c, graphml, json, ssp};
use crate::input::{InputError, read_text};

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

/// A piece of input that is read in one go: a source file, a line of a `.jsonl` file, a graph with one model.
///
/// Units must be read, or dropped, in their order or on different threads: a source file waits for the names
/// that the one before it took.
pub struct Unit<'a> {
    file: Arc<Path>,
    piece: Piece<'a>,
}

enum Piece<'a> {
    Source(Format, &'a ReadOptions, Baton<UniqueNames>),
    Json(json::Record),
    GraphMl(graphml::Pair),
    Ssp,
    Unreadable(InputError),
}

/// The units of these files, in order. `.jsonl` files are streamed.
pub fn units<'a>(
    files: &'a [Result<PathBuf, InputError>],
    options: &'a ReadOptions,
) -> impl Iterator<Item = Unit<'a>> + Send {
    let mut names = Relay::default();
    files.iter().flat_map(move |file| {
        let path = file.as_ref().unwrap_or_else(|error| &error.path);
        let split = file.clone().and_then(|_| pieces(path, options, &mut names));
        let file: Arc<Path> = path.as_path().into();
        split
            .unwrap_or_else(|error| one(Piece::Unreadable(error)))
            .map(move |piece| Unit { file: Arc::clone(&file), piece })
    })
}

type Pieces<'a> = Box<dyn Iterator<Item = Piece<'a>> + Send + 'a>;

fn one(piece: Piece<'_>) -> Pieces<'_> {
    Box::new([piece].into_iter())
}

fn pieces<'a>(path: &Path, options: &'a ReadOptions, names: &mut Relay<UniqueNames>) -> Result<Pieces<'a>, InputError> {
    Ok(match Format::of(path)? {
        format @ (Format::C | Format::Llvm) => one(Piece::Source(format, options, names.baton())),
        Format::Json => {
            let mut records = json::records(path).peekable();
            records.peek().ok_or_else(|| InputError::in_file(path, "the file holds no problem"))?;
            Box::new(records.map(|record| record.map_or_else(Piece::Unreadable, Piece::Json)))
        }
        Format::GraphMl => Box::new(graphml::pairs(path, &options.resources)?.into_iter().map(Piece::GraphMl)),
        Format::Ssp => one(Piece::Ssp),
    })
}

impl Unit<'_> {
    /// The file that it is in.
    pub fn file(&self) -> &Arc<Path> {
        &self.file
    }

    /// Gives `visit` the unit's loops, and its source file if it is one. A fault, even a panic, becomes a
    /// subject that says so.
    pub fn read<R>(self, visit: impl FnOnce(&[Subject], Option<&SourceFile>) -> R) -> R {
        let (file, mut source) = (&self.file, None);
        let read = catch_panic(|| self.piece.read(file, &mut source));
        match read.unwrap_or_else(|panic| Err(InputError::in_file(file, panic))) {
            Ok((subjects, source)) => visit(&subjects, source),
            Err(error) => visit(&[Subject::bad(file, error.into())], None),
        }
    }
}

type Read<'a> = (Vec<Subject<'a>>, Option<&'a SourceFile>);

impl Piece<'_> {
    /// A source file is kept in `keeper`, since its loops borrow from it.
    fn read<'a>(self, file: &Arc<Path>, keeper: &'a mut Option<SourceFile>) -> Result<Read<'a>, InputError> {
        let subjects = match self {
            Piece::Source(format, options, names) => {
                return Ok(loops(keeper.insert(SourceFile::read(file, format, options)?), file, names));
            }
            Piece::Json(record) => {
                let subject = |problem| Subject::of_problem(file, problem, xxh3_64(record.text.as_bytes()));
                let subject = record.parse().map_or_else(|bad| Subject::bad(file, bad), subject);
                vec![Subject { line: Some(record.line), ..subject }]
            }
            Piece::GraphMl(pair) => vec![match pair.read() {
                Ok(problem) => Subject::of_converted(file, problem),
                Err(error) => Subject::bad(file, BadProblem { name: pair.name, error }),
            }],
            Piece::Ssp => instances(&read_text(file)?, file)?,
            Piece::Unreadable(error) => return Err(error),
        };
        Ok((subjects, None))
    }
}

fn loops<'a>(source: &'a SourceFile, file: &Arc<Path>, mut names: Baton<UniqueNames>) -> Read<'a> {
    let mut errors = source.source.errors.clone();
    let mut loops = Vec::new();
    for function in &source.source.module.functions {
        match catch_panic(|| source.loops(function)) {
            Ok(found) => loops.extend(found),
            Err(panic) => {
                errors.push(InputError::at_line(file, function.line, format!("`{}`: {panic}", function.name)))
            }
        }
    }
    let subjects = loops.into_iter().map(|found| {
        let name = names.get().claim(&format!("{}:{}", found.original.name, found.line()));
        let line = Some(found.line()).filter(|_| found.original.file.is_none());
        Subject { line, input_hash: Some(source.hash), ..Subject::new(name, file, Ok(Content::Source(found))) }
    });
    (subjects.chain(errors.into_iter().map(|error| Subject::bad(file, error.into()))).collect(), Some(source))
}

fn instances(text: &str, file: &Arc<Path>) -> Result<Vec<Subject<'static>>, InputError> {
    let subject = |instance| match instance {
        Ok(ssp::Instance::Cyclic(problem)) => Subject::of_converted(file, problem),
        Ok(ssp::Instance::Other { name, kind }) => {
            let reason = format!("a `{kind}` is neither a `CyclicProblem` nor a `ModuloProblem`");
            Subject::new(name, file, Err(Unsolved::Skipped(reason)))
        }
        Err(bad) => Subject::bad(file, bad),
    };
    let subjects: Vec<_> = ssp::parse(text, file).into_iter().map(subject).collect();
    if subjects.is_empty() { Err(InputError::in_file(file, "the file holds no `ssp.instance`")) } else { Ok(subjects) }
}
