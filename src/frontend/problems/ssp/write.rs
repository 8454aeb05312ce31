//! Writes a problem as an `ssp.instance`.

use std::fmt::{self, Display, Write};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::frontend::problems::export::{op_latencies, refuse_limits};
use crate::frontend::{Inexpressible, UniqueNames};
use crate::problem::{Class, ClassId, EdgeKind, Problem};
use crate::resources::Use;

/// Writes a `ModuloProblem` with the same feasible IIs. An edge that is longer than its source's
/// latency passes through an added `delay` operation. Ops can hold resources only as they issue.
pub fn to_string(problem: &Problem) -> Result<String, Inexpressible> {
    let graph = refuse_limits(problem).and_then(|()| Graph::of(problem));
    graph.map(|graph| graph.print(problem)).map_err(|what| Inexpressible { format: "ssp", what })
}

/// The problem's ops, followed by the delays.
#[derive(Default)]
struct Graph {
    /// Each operator type's name and `uses` clause, by class and latency. Delays have no class.
    operators: IndexMap<(Option<ClassId>, u32), (String, String), FxBuildHasher>,
    operator_names: UniqueNames,
    operations: Vec<Operation>,
}

struct Operation {
    label: String,
    /// A position in [`Graph::operators`].
    operator: usize,
    /// The source, kind and distance of each edge into it.
    dependences: Vec<(usize, EdgeKind, u32)>,
}

impl Graph {
    fn of(problem: &Problem) -> Result<Self, String> {
        let (mut graph, latencies) = (Self::default(), op_latencies(problem)?);
        for (op, &latency) in problem.ops.iter().zip(&latencies) {
            let class = &problem.classes[op.class];
            let clause = || uses(problem, class, &op.name, latency);
            let operator = graph.operator((Some(op.class), latency), &class.name, clause)?;
            graph.operations.push(Operation { label: op.name.clone(), operator, dependences: Vec::new() });
        }
        // CIRCT keeps one ordering edge for a pair of ops, so we keep the tightest.
        let mut orderings = FxHashMap::default();
        for edge in &problem.edges {
            let mut from = edge.from.index();
            if let delay @ 1.. = edge.latency.unsigned_abs() - latencies[edge.from] {
                let operator = graph.operator((None, delay), "delay", || Ok(String::new()))?;
                let dependences = vec![(from, edge.kind, 0)];
                from = graph.operations.len();
                graph.operations.push(Operation { label: "delay".into(), operator, dependences });
            }
            let into = &mut graph.operations[edge.to.index()].dependences;
            let is_ordering = edge.kind == EdgeKind::Order;
            let at = if is_ordering { *orderings.entry((from, edge.to)).or_insert(into.len()) } else { into.len() };
            match into.get_mut(at) {
                Some((_, _, distance)) => *distance = edge.distance.min(*distance),
                None => into.push((from, edge.kind, edge.distance)),
            }
        }
        UniqueNames::settle(graph.operations.iter_mut().map(|operation| &mut operation.label).collect());
        // The dialect lists values before labels.
        graph.operations.iter_mut().for_each(|into| into.dependences.sort_by_key(|edge| edge.1 == EdgeKind::Order));
        Ok(graph)
    }

    fn operator(
        &mut self,
        key: (Option<ClassId>, u32),
        name: &str,
        uses: impl FnOnce() -> Result<String, String>,
    ) -> Result<usize, String> {
        if let Some(known) = self.operators.get_index_of(&key) {
            return Ok(known);
        }
        Ok(self.operators.insert_full(key, (symbol(&self.operator_names.claim(name)).to_string(), uses()?)).0)
    }

    fn print(&self, problem: &Problem) -> String {
        let mut text = format!("ssp.instance {} of \"ModuloProblem\" {{\n  library {{\n", symbol(&problem.name));
        for ((_, latency), (name, _)) in &self.operators {
            let _ = writeln!(text, "    operator_type {name} [latency<{latency}>]");
        }
        text += "  }\n  resource {\n";
        for resource in &problem.resources {
            let _ = writeln!(text, "    resource_type {} [limit<{}>]", symbol(&resource.name), resource.count);
        }
        text += "  }\n  graph {\n";
        for (number, Operation { label, operator, dependences }) in self.operations.iter().enumerate() {
            let (operator, uses) = &self.operators[*operator];
            let _ = write!(text, "    %{number} = operation<{operator}> {}(", symbol(label));
            for (position, &(from, kind, distance)) in dependences.iter().enumerate() {
                text += if position > 0 { ", " } else { "" };
                let _ = match kind {
                    EdgeKind::Data => write!(text, "%{from}"),
                    EdgeKind::Order => write!(text, "{}", symbol(&self.operations[from].label)),
                };
                if distance > 0 {
                    let _ = write!(text, " [dist<{distance}>]");
                }
            }
            text.extend([")", uses, "\n"]);
        }
        text + "  }\n}\n"
    }
}

fn uses(problem: &Problem, class: &Class, op: &str, latency: u32) -> Result<String, String> {
    let mut symbols = Vec::new();
    for held in &class.table.uses {
        let resource = &problem.resources[held.resource].name;
        if *held != Use::at_issue(held.resource) || class.table.total(held.resource) > 1 {
            return Err(format!("class `{}` holding `{resource}` other than once, in its issue cycle", class.name));
        }
        if latency == 0 {
            return Err(format!("op `{op}`, which uses `{resource}` and has a latency or an edge of 0"));
        }
        symbols.push(symbol(resource).to_string());
    }
    Ok(if symbols.is_empty() { String::new() } else { format!(" uses[{}]", symbols.join(", ")) })
}

fn symbol(name: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let starts_bare = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if starts_bare && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte)) {
            return write!(f, "@{name}");
        }
        f.write_str("@\"")?;
        name.bytes().try_for_each(|byte| match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:02X}"),
        })?;
        f.write_char('"')
    })
}
