//! From the text of one JSON object to a valid [`Problem`].

use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::document::{self, Document, Entries};
use super::whole::Whole;
use crate::frontend::problems::reading::{BadProblem, place_name};
use crate::input::{InputError, check_version, line_at, with_room};
use crate::problem::{Class, Edge, Entity, Invalid, Op, Problem, RegisterFile, RegisterFileId};
use crate::resources::{Resource, Use};

/// How much of the text at a syntax error is quoted.
const QUOTED_CHARS: usize = 24;

/// Reads and validates one problem. `path` is for messages, and names a problem that has no name.
pub fn parse(text: &str, path: &Path) -> Result<Problem, BadProblem> {
    parse_at(text, path, 1, &|| place_name(path, None))
}

/// As [`parse`], for text that starts on `first_line` of its file, and is called `unnamed` if it has no name.
pub(super) fn parse_at(
    text: &str,
    path: &Path,
    first_line: u32,
    unnamed: &dyn Fn() -> String,
) -> Result<Problem, BadProblem> {
    // The lists, which take the most, grow only while there is room.
    with_room(text.len(), || read(text, path, first_line, unnamed))
        .map_err(|why| InputError::at_line(path, first_line, why))?
}

fn read(text: &str, path: &Path, first_line: u32, unnamed: &dyn Fn() -> String) -> Result<Problem, BadProblem> {
    let bad = |name: Option<&str>, line: u32, message: String| BadProblem {
        name: name.map_or_else(unnamed, String::from),
        error: InputError::at_line(path, first_line - 1 + line, message),
    };
    let document: Document = serde_json::from_str(text).map_err(|error| {
        let Header { name, version } = serde_json::from_str(text).unwrap_or_default();
        match check_version("problem", version) {
            Ok(()) => bad(name.as_deref(), (error.line() as u32).max(1), describe(&error, text)),
            Err(message) => bad(name.as_deref(), 1, message),
        }
    })?;
    let name = document.name.as_deref();
    let problem = Problem::new(name.map_or_else(unnamed, String::from));
    resolve(&document, problem).map_err(|fault| bad(name, line_of(fault.entity, text).unwrap_or(1), fault.message))
}

/// What is worth knowing of a problem that does not parse.
#[derive(Default, Deserialize)]
struct Header {
    name: Option<String>,
    version: Option<u64>,
}

/// The parser's message about `text`, without a line number that is not the file's. It quotes what is not JSON.
pub(super) fn describe(error: &serde_json::Error, text: &str) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let before = &line[..line.floor_char_boundary(error.column().saturating_sub(1))];
    let start = before.trim_end_matches(char::is_alphanumeric).len();
    match line[start..].chars().take(QUOTED_CHARS).filter(|c| !c.is_control()).collect::<String>() {
        found if error.is_syntax() => format!("not JSON at `{found}`: {cause} (column {})", error.column()),
        _ => format!("{cause} (column {})", error.column()),
    }
}

/// Finds an entity by reading the text again, so that a good problem pays nothing for positions.
fn line_of(entity: Entity, text: &str) -> Option<u32> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Outline<'a> {
        #[serde(borrow)]
        resources: Entries<'a, &'a RawValue>,
        classes: Entries<'a, &'a RawValue>,
        ops: Vec<&'a RawValue>,
        edges: Vec<&'a RawValue>,
    }
    let outline: Outline = serde_json::from_str(text).ok()?;
    let part = match entity {
        Entity::Problem => return None,
        Entity::Resource(id) => outline.resources.0[id.index()].1,
        Entity::Class(id) => outline.classes.0[id.index()].1,
        Entity::Op(id) => outline.ops[id.index()],
        Entity::Edge(id) => outline.edges[id.index()],
    };
    Some(line_at(text.as_bytes(), part.get().as_ptr().addr() - text.as_ptr().addr()))
}

/// The positions of the things of one kind, by name.
struct Names<'a> {
    kind: &'static str,
    positions: FxHashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    fn new(
        kind: &'static str,
        names: impl ExactSizeIterator<Item = &'a str>,
        entity: impl Fn(usize) -> Entity,
    ) -> Result<Self, Invalid> {
        let mut positions = FxHashMap::with_capacity_and_hasher(names.len(), FxBuildHasher);
        for (position, name) in names.enumerate() {
            if positions.insert(name, position).is_some() {
                let message = format!("duplicate {kind} name `{name}`");
                return Err(Invalid { entity: entity(position), message });
            }
        }
        Ok(Self { kind, positions })
    }

    fn of_keys<V>(kind: &'static str, entries: &'a Entries<V>, entity: fn(usize) -> Entity) -> Result<Self, Invalid> {
        Self::new(kind, entries.0.iter().map(|(name, _)| &**name), entity)
    }

    fn find<Id: From<usize>>(&self, name: &str, entity: Entity, user: impl Fn() -> String) -> Result<Id, Invalid> {
        let unknown = || Invalid { entity, message: format!("{} names the unknown {} `{name}`", user(), self.kind) };
        self.positions.get(name).map(|&position| position.into()).ok_or_else(unknown)
    }
}

fn resolve(document: &Document, mut problem: Problem) -> Result<Problem, Invalid> {
    check_version("problem", document.version.map(|version| version.0))
        .map_err(|message| Invalid { entity: Entity::Problem, message })?;
    problem.max_stages = document.max_stages.map(|stages| stages.0);
    resolve_machine(document, &mut problem)?;
    resolve_graph(document, &mut problem)?;
    problem.validate()?;
    Ok(problem)
}

fn resolve_machine(document: &Document, problem: &mut Problem) -> Result<(), Invalid> {
    let resources = Names::of_keys("resource", &document.resources, |at| Entity::Resource(at.into()))?;
    let files = Names::of_keys("register file", &document.register_files, |_| Entity::Problem)?;
    let resource = |(name, Whole(count)): &(document::Name, _)| Resource { name: name.to_string(), count: *count };
    problem.resources = document.resources.0.iter().map(resource).collect();
    if !document.register_files.0.is_empty() {
        let file = |(name, limit): &(document::Name, Option<Whole<_>>)| RegisterFile {
            name: name.to_string(),
            limit: limit.map(|limit| limit.0),
        };
        problem.register_files = document.register_files.0.iter().map(file).collect();
    }
    for (name, class) in &document.classes.0 {
        let (entity, user) = (Entity::Class(problem.classes.next_idx()), || format!("class `{}`", &**name));
        let uses = class.uses.iter().map(|&document::Use { ref resource, start, cycles, units }| {
            Ok(Use { resource: resources.find(resource, entity, user)?, start, cycles, units })
        });
        let table = uses.collect::<Result<_, Invalid>>()?;
        let register_file = match class.register_file.as_deref() {
            None | Some(RegisterFile::DEFAULT_NAME) => default_file(&files, problem),
            Some(file) => files.find(file, entity, user)?,
        };
        let bad_iis = class.bad_iis.iter().map(|ii| ii.0).collect();
        problem.classes.push(Class { bad_iis, register_file, ..Class::new(&**name, class.latency, table) });
    }
    Ok(())
}

/// The default register file, which comes last, without a limit, unless it was declared.
fn default_file(declared: &Names, problem: &mut Problem) -> RegisterFileId {
    if let Some(&position) = declared.positions.get(RegisterFile::DEFAULT_NAME) {
        return position.into();
    }
    if problem.register_files.len() == declared.positions.len() {
        problem.register_files.push(RegisterFile { name: RegisterFile::DEFAULT_NAME.into(), limit: None });
    }
    problem.register_files.last_idx()
}

fn resolve_graph(document: &Document, problem: &mut Problem) -> Result<(), Invalid> {
    let classes = Names::of_keys("class", &document.classes, |at| Entity::Class(at.into()))?;
    let ops = Names::new("op", document.ops.iter().map(|op| &*op.name), |at| Entity::Op(at.into()))?;
    problem.ops.raw.reserve_exact(document.ops.len());
    for op in &document.ops {
        let class = classes.find(&op.class, Entity::Op(problem.ops.next_idx()), || format!("op `{}`", &*op.name))?;
        problem.ops.push(Op { name: op.name.to_string(), class });
    }
    let reserved = problem.edges.raw.try_reserve_exact(document.edges.len());
    reserved.map_err(|error| Invalid { entity: Entity::Problem, message: error.to_string() })?;
    for &document::Edge { ref from, ref to, latency, distance, kind } in &document.edges {
        let (entity, user) = (Entity::Edge(problem.edges.next_idx()), || format!("edge `{}` -> `{}`", &**from, &**to));
        let (from, to) = (ops.find(from, entity, user)?, ops.find(to, entity, user)?);
        problem.edges.push(Edge { from, to, latency, distance, kind });
    }
    Ok(())
}
