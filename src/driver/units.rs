//! Splits the input files into pieces of work, and reads each piece into its loops.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::parallel::catch_panic;
use super::{Format, Unsolved};
use crate::frontend::{BadProblem, graphml, json, ssp};
use crate::input::{InputError, read_text};
use crate::problem::Problem;

/// What the readers need to know besides the files.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Resource models for GraphML files, in place of those found by name.
    pub resources: Vec<PathBuf>,
}

/// A piece of input that is read in one go: a source file, a line of a `.jsonl` file, a graph with one model.
pub struct Unit(Piece);

enum Piece {
    Json(json::Record),
    GraphMl(graphml::Pair),
    Ssp(PathBuf),
    Unreadable(InputError),
}

/// One loop, or whatever stood in its place.
pub struct Subject {
    /// The name that results carry.
    pub name: String,
    /// The file that it came from.
    pub file: Arc<Path>,
    /// The line on which it starts, if that is known.
    pub line: Option<u32>,
    /// A hash of its input, if that was read.
    pub input_hash: Option<u64>,
    /// What there is to schedule, or why there is nothing.
    pub content: Result<Content, Unsolved>,
}

/// A loop that can be scheduled.
pub enum Content {
    /// A problem, which carries its own machine.
    Problem(Problem),
}

/// A hash as text. The prefix keeps spreadsheets from reading it as a number.
pub fn spell_hash(hash: u64) -> String {
    format!("x{hash:016x}")
}

/// The units of these files, in order. `.jsonl` files are streamed.
pub fn units<'a>(
    files: &'a [Result<PathBuf, InputError>],
    options: &'a ReadOptions,
) -> impl Iterator<Item = Unit> + Send + 'a {
    let pieces = files.iter().flat_map(|file| {
        let split = file.clone().and_then(|path| pieces(path, options));
        split.unwrap_or_else(|error| Box::new([Piece::Unreadable(error)].into_iter()))
    });
    pieces.map(Unit)
}

fn pieces(path: PathBuf, options: &ReadOptions) -> Result<Box<dyn Iterator<Item = Piece> + Send>, InputError> {
    Ok(match Format::of(&path)? {
        Format::Json => {
            let mut records = json::records(&path).peekable();
            records.peek().ok_or_else(|| InputError::in_file(&path, "the file holds no problem"))?;
            Box::new(records.map(|record| record.map_or_else(Piece::Unreadable, Piece::Json)))
        }
        Format::GraphMl => Box::new(graphml::pairs(&path, &options.resources)?.into_iter().map(Piece::GraphMl)),
        Format::Ssp => Box::new([Piece::Ssp(path)].into_iter()),
        Format::C | Format::Llvm => return Err(InputError::in_file(&path, "source files are not read")),
    })
}

impl Unit {
    /// The unit's loops. A fault, even a panic, becomes a subject that says so.
    pub fn read(self) -> Vec<Subject> {
        let file: Arc<Path> = match &self.0 {
            Piece::Json(record) => Arc::clone(&record.path),
            Piece::GraphMl(graphml::Pair { graph: path, .. })
            | Piece::Ssp(path)
            | Piece::Unreadable(InputError { path, .. }) => path.as_path().into(),
        };
        let read = catch_panic(|| self.0.read(&file)).unwrap_or_else(|panic| Err(InputError::in_file(&file, panic)));
        read.unwrap_or_else(|error| vec![Subject::bad(&file, error.into())])
    }
}

impl Piece {
    fn read(self, file: &Arc<Path>) -> Result<Vec<Subject>, InputError> {
        match self {
            Piece::Json(record) => {
                let subject = |problem| Subject::of_problem(file, problem, xxh3_64(record.text.as_bytes()));
                let subject = record.parse().map_or_else(|bad| Subject::bad(file, bad), subject);
                Ok(vec![Subject { line: Some(record.line), ..subject }])
            }
            Piece::GraphMl(pair) => Ok(vec![match pair.read() {
                Ok(problem) => Subject::of_converted(file, problem),
                Err(error) => Subject::bad(file, BadProblem { name: pair.name, error }),
            }]),
            Piece::Ssp(path) => read_ssp(&read_text(&path)?, file),
            Piece::Unreadable(error) => Err(error),
        }
    }
}

fn read_ssp(text: &str, file: &Arc<Path>) -> Result<Vec<Subject>, InputError> {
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

impl Subject {
    /// Whether it is a source loop, to which machines and transformations apply.
    pub fn is_source(&self) -> bool {
        false
    }

    fn new(name: String, file: &Arc<Path>, content: Result<Content, Unsolved>) -> Self {
        Self { name, file: Arc::clone(file), line: None, input_hash: None, content }
    }

    fn of_problem(file: &Arc<Path>, problem: Problem, hash: u64) -> Self {
        Self { input_hash: Some(hash), ..Self::new(problem.name.clone(), file, Ok(Content::Problem(problem))) }
    }

    /// A problem from another format, hashed as JSON because its text may lie in several places.
    fn of_converted(file: &Arc<Path>, problem: Problem) -> Self {
        let hash = xxh3_64(json::to_string(&problem).as_bytes());
        Self::of_problem(file, problem, hash)
    }

    fn bad(file: &Arc<Path>, BadProblem { name, error }: BadProblem) -> Self {
        let line = error.line.filter(|_| error.path == **file);
        Self { line, ..Self::new(name, file, Err(Unsolved::BadInput(error))) }
    }
}
