//! Splits the input files into pieces of work, and reads each piece into its loops.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::files::InputFormat;
use super::source::{ReadOptions, SourceFile};
use super::subject::{Content, Subject, Unsolved};
use crate::driver::parallel::{Baton, Relay, catch_panic};
use crate::frontend::{BadProblem, UniqueNames, graphml, json, ssp};
use crate::input::{InputError, read_text};

/// A piece of input that is read in one go: a source file, a line of a `.jsonl` file, a graph with one model.
///
/// Pieces must be read, or dropped, in their order or on different threads: a source file waits for the names
/// that the one before it took.
pub struct Piece<'a> {
    file: Arc<Path>,
    part: Part<'a>,
    bytes: u64,
}

enum Part<'a> {
    Source(InputFormat, &'a ReadOptions, Baton<UniqueNames>),
    Json(json::Record),
    GraphMl(graphml::Pair),
    Ssp(Result<ssp::Instance, BadProblem>),
    Unreadable(InputError),
}

/// The pieces of these files, in order. `.jsonl` files are streamed.
pub fn pieces<'a>(
    files: &'a [Result<PathBuf, InputError>],
    options: &'a ReadOptions,
) -> impl Iterator<Item = Piece<'a>> + Send {
    let mut names = Relay::default();
    files.iter().flat_map(move |file| {
        let path = file.as_ref().unwrap_or_else(|error| &error.path);
        let split = file.clone().and_then(|_| {
            catch_panic(|| parts(path, options, &mut names)).map_err(|panic| InputError::in_file(path, panic))?
        });
        let file: Arc<Path> = path.as_path().into();
        let parts = split.unwrap_or_else(|error| one(Part::Unreadable(error)));
        let share = path.metadata().map_or(0, |metadata| metadata.len()) / parts.size_hint().0.max(1) as u64;
        parts.map(move |part| {
            let bytes = if let Part::Json(record) = &part { record.text.len() as u64 + 1 } else { share };
            Piece { file: Arc::clone(&file), part, bytes }
        })
    })
}

type Parts<'a> = Box<dyn Iterator<Item = Part<'a>> + Send + 'a>;

fn one(part: Part<'_>) -> Parts<'_> {
    Box::new([part].into_iter())
}

fn parts<'a>(path: &Path, options: &'a ReadOptions, names: &mut Relay<UniqueNames>) -> Result<Parts<'a>, InputError> {
    Ok(match InputFormat::of(path)? {
        format @ (InputFormat::C | InputFormat::Llvm) => one(Part::Source(format, options, names.baton())),
        InputFormat::Json => {
            let mut records = json::records(path).peekable();
            records.peek().ok_or_else(|| InputError::in_file(path, "the file holds no problem"))?;
            Box::new(records.map(|record| record.map_or_else(Part::Unreadable, Part::Json)))
        }
        InputFormat::GraphMl => Box::new(graphml::pairs(path, &options.resources)?.into_iter().map(Part::GraphMl)),
        InputFormat::Ssp => {
            let (mut instances, file) = (ssp::parse(&read_text(path)?, path), path.to_owned());
            let count = instances.size_hint().0;
            if count == 0 {
                return Err(InputError::in_file(path, "the file holds no `ssp.instance`"));
            }
            Box::new((0..count).map(move |_| {
                let instance = catch_panic(|| instances.next().expect("its length is exact"));
                Part::Ssp(instance.unwrap_or_else(|panic| Err(InputError::in_file(&file, panic).into())))
            }))
        }
    })
}

impl Piece<'_> {
    /// The file that it is in.
    pub fn file(&self) -> &Arc<Path> {
        &self.file
    }

    /// About how many bytes of that file it stands for.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether it is a source file, which may hold any number of loops. Any other piece is one subject.
    pub fn is_source(&self) -> bool {
        matches!(self.part, Part::Source(..))
    }

    /// Gives `visit` the piece's loops, and its source file if it is one. A fault, even a panic, becomes a
    /// subject that says so.
    pub fn read<R>(self, visit: impl FnOnce(&[Subject], Option<&SourceFile>) -> R) -> R {
        let (file, mut source) = (&self.file, None);
        let read = catch_panic(|| self.part.read(file, &mut source));
        match read.unwrap_or_else(|panic| Err(InputError::in_file(file, panic))) {
            Ok((subjects, source)) => visit(&subjects, source),
            Err(error) => visit(&[Subject::bad(file, error.into())], None),
        }
    }
}

type Read<'a> = (Vec<Subject<'a>>, Option<&'a SourceFile>);

impl Part<'_> {
    /// A source file is kept in `keeper`, since its loops borrow from it.
    fn read<'a>(self, file: &Arc<Path>, keeper: &'a mut Option<SourceFile>) -> Result<Read<'a>, InputError> {
        let subjects = match self {
            Part::Source(format, options, names) => {
                return Ok(loops(keeper.insert(SourceFile::read(file, format, options)?), file, names));
            }
            Part::Json(record) => {
                let subject = |problem| Subject::of_problem(file, problem, xxh3_64(record.text.as_bytes()));
                let subject = record.parse().map_or_else(|bad| Subject::bad(file, bad), subject);
                vec![Subject { line: Some(record.line), ..subject }]
            }
            Part::GraphMl(pair) => vec![match pair.read() {
                Ok(problem) => Subject::of_converted(file, problem),
                Err(error) => Subject::bad(file, BadProblem { name: pair.name, error }),
            }],
            Part::Ssp(instance) => vec![of_instance(instance, file)],
            Part::Unreadable(error) => return Err(error),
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

fn of_instance(instance: Result<ssp::Instance, BadProblem>, file: &Arc<Path>) -> Subject<'static> {
    match instance {
        Ok(ssp::Instance::Cyclic(problem)) => Subject::of_converted(file, problem),
        Ok(ssp::Instance::Other { name, kind }) => {
            let reason = format!("a `{kind}` is neither a `CyclicProblem` nor a `ModuloProblem`");
            Subject::new(name, file, Err(Unsolved::Skipped(reason)))
        }
        Err(bad) => Subject::bad(file, bad),
    }
}
