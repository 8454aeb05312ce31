//! Writes a problem as HatScheT's two files.

use std::fmt::{self, Display, Write};

use index_vec::IndexVec;
use indexmap::IndexMap;

use super::xml::resource_key;
use crate::frontend::problems::export::{op_latencies, refuse_limits};
use crate::frontend::{Inexpressible, UniqueNames};
use crate::problem::{Class, ClassId, EdgeKind, OpId, Problem};
use crate::resources::{ResourceId, Use};

/// The texts of a graph and of its model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Files {
    /// The GraphML file.
    pub graph: String,
    /// The resource model.
    pub model: String,
}

/// Writes a problem that has the same schedules. Each op can use one unit of one resource, from its issue.
pub fn to_files(problem: &Problem) -> Result<Files, Inexpressible> {
    let written = refuse_limits(problem).and_then(|()| units(problem));
    let (units, of_op) = written.map_err(|what| Inexpressible { format: "HatScheT's GraphML", what })?;
    Ok(Files { graph: graph(problem, &units, &of_op), model: model(&units) })
}

/// What makes ops share one of HatScheT's resources.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Limited(ResourceId),
    Unlimited(ClassId),
}

/// One of HatScheT's resources.
struct Unit {
    name: String,
    limit: i64,
    latency: u32,
    blocking_time: u32,
}

type Units = IndexMap<Owner, Unit>;

fn units(problem: &Problem) -> Result<(Units, IndexVec<OpId, Owner>), String> {
    let (mut units, mut of_op, mut names) = (Units::new(), IndexVec::new(), UniqueNames::default());
    for (op, latency) in op_latencies(problem)?.into_iter_enumerated() {
        let Class { name: class, table, .. } = problem.class_of(op);
        let (owner, name, limit, blocking_time) = match table.uses[..] {
            [] => (Owner::Unlimited(problem.ops[op].class), class, -1, 0),
            [Use { resource: id, start: 0, cycles: cycles @ 1.., units: 1 }] => {
                (Owner::Limited(id), &problem.resources[id].name, problem.resources[id].count.into(), cycles)
            }
            _ => return Err(format!("the table of class `{class}`: an op can hold only one unit of one resource")),
        };
        let new = || Unit { name: names.claim(&resource_key(name)), limit, latency, blocking_time };
        let unit = units.entry(owner).or_insert_with(new);
        if unit.blocking_time != blocking_time {
            return Err(format!("ops that hold `{name}` for different numbers of cycles"));
        }
        unit.latency = unit.latency.min(latency);
        of_op.push(owner);
    }
    Ok((units, of_op))
}

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

fn graph(problem: &Problem, units: &Units, of_op: &IndexVec<OpId, Owner>) -> String {
    let mut xml = format!("{DECLARATION}\n<graphml>\n  <graph edgedefault=\"directed\">\n");
    for (id, op) in problem.ops.iter_enumerated() {
        let (name, resource) = (data("name", escape(&op.name)), data("uses_resource", escape(&units[&of_op[id]].name)));
        let _ = writeln!(xml, "    <node id=\"{}\">\n{name}{resource}    </node>", id.index());
    }
    for (id, edge) in problem.edges.iter().enumerate() {
        let delay = data("delay", edge.latency.unsigned_abs() - units[&of_op[edge.from]].latency);
        let kind = data("deptype", if edge.kind == EdgeKind::Data { "Data" } else { "Precedence" });
        let distance = data("distance", edge.distance);
        let (from, to) = (edge.from.index(), edge.to.index());
        let _ = writeln!(
            xml,
            "    <edge id=\"{id}\" source=\"{from}\" target=\"{to}\">\n{delay}{distance}{kind}    </edge>"
        );
    }
    xml + "  </graph>\n</graphml>\n"
}

fn model(units: &Units) -> String {
    let mut xml = format!("{DECLARATION}\n<ModelInformation Version=\"1.0\">\n  <Resources>\n");
    for Unit { name, limit, latency, blocking_time } in units.values() {
        let _ = writeln!(
            xml,
            r#"    <Resource name="{}" limit="{limit}" latency="{latency}" blockingTime="{blocking_time}" physicalDelay="0"/>"#,
            escape(name)
        );
    }
    xml + "  </Resources>\n</ModelInformation>\n"
}

fn data(key: &str, value: impl Display) -> impl Display {
    fmt::from_fn(move |f| writeln!(f, "      <data key=\"{key}\">{value}</data>"))
}

fn escape(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\n' | '\r' | '\t' => write!(f, "&#{};", u32::from(c)),
            c if c.is_control() => f.write_char(char::REPLACEMENT_CHARACTER),
            c => f.write_char(c),
        })
    })
}
