//! From a [`Problem`] to one line of JSON.

use std::io;

use serde::{Serialize, Serializer};

use super::document::{self, Document, Entries};
use super::whole::Whole;
use crate::problem::{Class, Edge, Op, Problem, RegisterFile};
use crate::resources::Use;

/// The problem as one line of JSON, without a line end. Reading it gives the same problem.
pub fn to_string(problem: &Problem) -> String {
    let mut bytes = Vec::new();
    write(problem, &mut bytes).expect("a vector takes all");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// As [`to_string`], without holding the text.
pub fn write(problem: &Problem, writer: impl io::Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct WithGraph<'a, Ops, Edges> {
        #[serde(flatten)]
        document: Document<'a>,
        ops: Ops,
        edges: Edges,
    }
    let files = &problem.register_files;
    let implied = matches!(&files.raw[..], [RegisterFile { name, limit: None }] if name == RegisterFile::DEFAULT_NAME);
    let op = |&Op { ref name, class }| document::Op { name: name.into(), class: (&problem.classes[class].name).into() };
    let edge = |&Edge { from, to, latency, distance, kind }| {
        let (from, to) = ((&problem.ops[from].name).into(), (&problem.ops[to].name).into());
        document::Edge { from, to, latency, distance, kind }
    };
    let document = Document {
        _schema: None,
        version: Some(Whole(1)),
        name: Some((&problem.name).into()),
        resources: Entries(problem.resources.iter().map(|each| ((&each.name).into(), Whole(each.count))).collect()),
        register_files: Entries(
            files.iter().filter(|_| !implied).map(|f| ((&f.name).into(), f.limit.map(Whole))).collect(),
        ),
        max_stages: problem.max_stages.map(Whole),
        classes: Entries(problem.classes.iter().map(|each| ((&each.name).into(), class(problem, each))).collect()),
        ops: Vec::new(),
        edges: Vec::new(),
    };
    let (ops, edges) = (Listed(problem.ops.iter().map(op)), Listed(problem.edges.iter().map(edge)));
    Ok(serde_json::to_writer(writer, &WithGraph { document, ops, edges })?)
}

/// An array whose items are made as they are written.
struct Listed<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Listed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

fn class<'a>(problem: &'a Problem, class: &'a Class) -> document::Class<'a> {
    let held = |&Use { resource, start, cycles, units }| {
        let resource = (&problem.resources[resource].name).into();
        document::Use { resource, start, cycles, units }
    };
    let file = &problem.register_files[class.register_file].name;
    document::Class {
        latency: class.latency,
        uses: class.table.uses.iter().map(held).collect(),
        bad_iis: class.bad_iis.iter().copied().map(Whole).collect(),
        register_file: (file != RegisterFile::DEFAULT_NAME).then(|| file.into()),
    }
}
