//! Writes a problem's dependence graph for Graphviz.

use std::borrow::Cow;
use std::fmt::Write;

use rustc_hash::FxHashSet;

use crate::problem::{Edge, EdgeKind, Problem};

/// The graph in DOT, with the `critical` edges in red. Edges that carry no value are dashed.
pub fn to_string(problem: &Problem, critical: &[Edge]) -> String {
    let critical: FxHashSet<_> = critical.iter().collect();
    let mut dot = format!("digraph \"{}\" {{\n  node [shape=box];\n", escape(&problem.name));
    for (id, op) in problem.ops.iter_enumerated() {
        let (name, class) = (escape(&op.name), escape(&problem.class_of(id).name));
        let _ = writeln!(dot, "  n{} [label=\"{name}\\n{class}\"];", id.index());
    }
    for edge in &problem.edges {
        let _ = write!(dot, "  n{} -> n{} [label=\"{}", edge.from.index(), edge.to.index(), edge.latency);
        let _ = match edge.distance {
            0 => write!(dot, "\""),
            distance => write!(dot, ", distance {distance}\", constraint=false"),
        };
        dot += if edge.kind == EdgeKind::Order { ", style=dashed" } else { "" };
        dot += if critical.contains(edge) { ", color=red, penwidth=2];\n" } else { "];\n" };
    }
    dot + "}\n"
}

fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(['\\', '"', '&', '\n']) {
        return text.into();
    }
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n").into()
}
