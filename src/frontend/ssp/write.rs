//! Writes a problem as an `ssp.instance`.

use std::fmt::Write;

use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;

use crate::frontend::export::{op_latencies, refuse_limits};
use crate::frontend::{Inexpressible, UniqueNames};
use crate::problem::{ClassId, EdgeKind, OpId, Problem};
use crate::resources::Use;

/// Writes a `ModuloProblem` with the same feasible IIs. An edge that is longer than its source's
/// latency passes through an added `delay` operation. Ops can hold resources only as they issue.
pub fn to_string(problem: &Problem) -> Result<String, Inexpressible> {
    let graph = refuse_limits(problem).and_then(|()| Graph::of(problem));
    graph.map(|graph| graph.print(problem)).map_err(|what| Inexpressible { format: "ssp", what })
}

#[derive(Default)]
struct Graph {
    /// Operator types' names by class and latency. Delays have no class.
    operators: IndexMap<(Option<ClassId>, u32), String>,
    operator_names: UniqueNames,
    operations: Vec<String>,
}

/// The edges into one op. CIRCT keeps one ordering edge for a pair of ops, so we keep the tightest.
#[derive(Clone, Default)]
struct Incoming {
    values: Vec<(String, u32)>,
    orderings: IndexMap<String, u32>,
}

impl Graph {
    fn of(problem: &Problem) -> Result<Self, String> {
        let (mut graph, latencies) = (Self::default(), op_latencies(problem)?);
        let mut names = UniqueNames::default();
        let labels: IndexVec<OpId, _> = problem.ops.iter().map(|op| symbol(&names.claim(&op.name))).collect();
        let mut incoming: IndexVec<OpId, Incoming> = index_vec![Incoming::default(); labels.len()];
        let mut delays = Vec::new();
        for edge in &problem.edges {
            let (mut value, mut label) = (format!("%{}", edge.from.index()), labels[edge.from].clone());
            if let delay @ 1.. = edge.latency.unsigned_abs() - latencies[edge.from] {
                let source = if edge.kind == EdgeKind::Data { value } else { label };
                (value, label) = (format!("%{}", labels.len() + delays.len()), symbol(&names.claim("delay")));
                delays.push(format!("{value} = operation<{}> {label}({source})", graph.operator(None, "delay", delay)));
            }
            let incoming = &mut incoming[edge.to];
            if edge.kind == EdgeKind::Data {
                incoming.values.push((value, edge.distance));
            } else {
                let distance = incoming.orderings.entry(label).or_insert(edge.distance);
                *distance = edge.distance.min(*distance);
            }
        }
        for (op, Incoming { values, orderings }) in incoming.into_iter_enumerated() {
            let operator = graph.operator(Some(problem.ops[op].class), &problem.class_of(op).name, latencies[op]);
            let dependences: Vec<_> = values.into_iter().chain(orderings).map(dependence).collect();
            let (dependences, uses) = (dependences.join(", "), uses(problem, op, latencies[op])?);
            graph.operations.push(format!(
                "%{} = operation<{operator}> {}({dependences}){uses}",
                op.index(),
                labels[op]
            ));
        }
        graph.operations.append(&mut delays);
        Ok(graph)
    }

    fn operator(&mut self, class: Option<ClassId>, name: &str, latency: u32) -> String {
        self.operators.entry((class, latency)).or_insert_with(|| symbol(&self.operator_names.claim(name))).clone()
    }

    fn print(&self, problem: &Problem) -> String {
        let mut text = format!("ssp.instance {} of \"ModuloProblem\" {{\n  library {{\n", symbol(&problem.name));
        for ((_, latency), name) in &self.operators {
            let _ = writeln!(text, "    operator_type {name} [latency<{latency}>]");
        }
        text += "  }\n  resource {\n";
        for resource in &problem.resources {
            let _ = writeln!(text, "    resource_type {} [limit<{}>]", symbol(&resource.name), resource.count);
        }
        text + "  }\n  graph {\n    " + &self.operations.join("\n    ") + "\n  }\n}\n"
    }
}

fn dependence((source, distance): (String, u32)) -> String {
    if distance == 0 { source } else { format!("{source} [dist<{distance}>]") }
}

fn uses(problem: &Problem, op: OpId, latency: u32) -> Result<String, String> {
    let class = problem.class_of(op);
    let mut symbols = Vec::new();
    for held in &class.table.uses {
        let resource = &problem.resources[held.resource].name;
        if *held != Use::at_issue(held.resource) || class.table.total(held.resource) > 1 {
            return Err(format!("class `{}` holding `{resource}` other than once, in its issue cycle", class.name));
        }
        if latency == 0 {
            return Err(format!(
                "op `{}`, which uses `{resource}` and has a latency or an edge of 0",
                problem.ops[op].name
            ));
        }
        symbols.push(symbol(resource));
    }
    Ok(if symbols.is_empty() { String::new() } else { format!(" uses[{}]", symbols.join(", ")) })
}

fn symbol(name: &str) -> String {
    let starts_bare = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_bare && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte)) {
        return format!("@{name}");
    }
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("@\"{}\"", name.bytes().map(escape).collect::<String>())
}
