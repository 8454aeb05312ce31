//! Reads the ops and edges of a GraphML file.

use std::borrow::Cow;

use index_vec::IndexVec;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::model::Classes;
use super::xml::{Cursor, Element, resource_key};
use crate::frontend::UniqueNames;
use crate::frontend::problems::reading::check_count;
use crate::input::Fault;
use crate::problem::limits::{MAX_EDGES, MAX_KINDS, MAX_OPS};
use crate::problem::{Edge, EdgeId, EdgeKind, Entity, Op, OpId, Problem};

const NODE_KEYS: [&str; 2] = ["name", "uses_resource"];
const EDGE_KEYS: [&str; 6] = ["distance", "delay", "latency", "deptype", "backward", "id"];

/// Drops a `</graphml>` that nothing opened, with which HatScheT's van Dongen example ends.
pub fn without_stray_end(text: &str) -> &str {
    text.trim_end().strip_suffix("</graphml>").filter(|rest| !rest.contains("<graphml")).unwrap_or(text)
}

pub fn read(cursor: Cursor, classes: &Classes, mut problem: Problem) -> Result<Problem, Fault> {
    let (mut file, mut graph) = (File { cursor, keys: FxHashMap::default() }, Graph::default());
    let (mut node_defaults, mut edge_defaults, mut has_graph) = (Values::default(), Values::default(), false);
    while let Some(element) = file.cursor.next()? {
        if element.is("edge") {
            graph.add_edge(&element, file.data(&element, EDGE_KEYS, &edge_defaults)?)?;
        } else if element.is("node") && element.require("id")? != "modsched_info" {
            graph.add_node(&element, file.data(&element, NODE_KEYS, &node_defaults)?, classes)?;
        } else if element.is("graph") && std::mem::replace(&mut has_graph, true) {
            return Err(second_graph(&element));
        } else if element.is("key") {
            if !graph.ids.is_empty() {
                return Err(element.fault("a <key> must come before the nodes and edges"));
            }
            let default = file.key(&element)?;
            set_default(&element, "node", NODE_KEYS, &mut node_defaults, &default);
            set_default(&element, "edge", EDGE_KEYS, &mut edge_defaults, &default);
        }
    }
    graph.finish(&mut problem)?;
    Ok(problem)
}

fn second_graph(element: &Element) -> Fault {
    element.fault("a file can hold only one <graph>")
}

/// A value for each of a list of keys.
type Values<'a, const N: usize> = [Option<Cow<'a, str>>; N];

/// Takes a key's default if it is one of `known`, and is for this kind of element.
fn set_default<'a, const N: usize>(
    key: &Element,
    kind: &str,
    known: [&str; N],
    defaults: &mut Values<'a, N>,
    value: &Option<Cow<'a, str>>,
) {
    let applies = key.get("for").is_none_or(|domain| domain == "all" || domain == kind);
    if let Some(at) = known.iter().position(|&name| applies && key.get("attr.name").is_some_and(|own| own == name)) {
        defaults[at] = value.clone().or(defaults[at].take());
    }
}

struct File<'a> {
    cursor: Cursor<'a>,
    /// The names of `<key>` declarations by id. HatScheT writes none; graph libraries and editors do.
    keys: FxHashMap<Cow<'a, str>, Option<Cow<'a, str>>>,
}

impl<'a> File<'a> {
    /// Declares a key, and gives its default.
    fn key(&mut self, key: &Element<'a>) -> Result<Option<Cow<'a, str>>, Fault> {
        check_count(self.keys.len(), MAX_KINDS, "keys", key.offset)?;
        self.keys.extend(key.get("id").map(|id| (id.clone(), key.get("attr.name").cloned())));
        while let Some(child) = self.cursor.child(key)? {
            if child.is("default") {
                return self.cursor.text(&child).map(Some);
            }
        }
        Ok(None)
    }

    /// The values of an element's `<data>` children, in the order of `known`.
    fn data<const N: usize>(
        &mut self,
        element: &Element,
        known: [&str; N],
        defaults: &Values<'a, N>,
    ) -> Result<Values<'a, N>, Fault> {
        if let Some((key, _)) = element.attributes.iter().find(|(key, _)| *key != "id" && known.contains(key)) {
            return Err(element.fault(format!("`{key}` must be in a <data key=\"{key}\">, not an attribute")));
        }
        let mut values = [const { None }; N];
        while let Some(child) = self.cursor.child(element)? {
            if child.is("graph") {
                return Err(second_graph(&child));
            } else if child.is("node") || child.is("edge") {
                return Err(child.fault("a node or an edge cannot be inside another"));
            } else if child.is("data") {
                let id = child.require("key")?;
                // A declared key without a name is an editor's drawing data.
                let Some(key) = self.keys.get(id).map_or(Some(id), Option::as_deref) else { continue };
                let unknown = || child.fault(format!("unknown key `{key}`; expected one of {}", known.join(", ")));
                let position = known.iter().position(|&name| name == key).ok_or_else(unknown)?;
                if values[position].replace(self.cursor.text(&child)?).is_some() {
                    return Err(child.fault(format!("duplicate key `{key}`")));
                }
            }
        }
        Ok(std::array::from_fn(|at| values[at].take().or_else(|| defaults[at].clone())))
    }
}

/// What has been read. An edge may come before its nodes.
#[derive(Default)]
struct Graph {
    /// Every node id that has been met, and its op once the node has been.
    ids: IndexMap<Box<str>, Option<OpId>, FxBuildHasher>,
    ops: IndexVec<OpId, Op>,
    op_offsets: IndexVec<OpId, usize>,
    edges: IndexVec<EdgeId, WrittenEdge>,
}

struct WrittenEdge {
    offset: usize,
    /// The positions of its source and target in [`Graph::ids`].
    ends: [u32; 2],
    delay: u32,
    distance: u32,
    kind: EdgeKind,
}

impl Graph {
    fn position(&mut self, element: &Element, attribute: &str) -> Result<usize, Fault> {
        let id = element.require(attribute)?.trim();
        self.ids.get_index_of(id).map(Ok).unwrap_or_else(|| {
            check_count(self.ids.len(), MAX_OPS, "ops", element.offset)?;
            Ok(self.ids.insert_full(id.into(), None).0)
        })
    }

    fn add_node(&mut self, node: &Element, [name, resource]: Values<2>, classes: &Classes) -> Result<(), Fault> {
        let (id, position) = (node.require("id")?.trim(), self.position(node, "id")?);
        let resource = resource.ok_or_else(|| node.fault(format!("node `{id}` has no `uses_resource`")))?;
        let unknown = || node.fault(format!("node `{id}` names the unknown resource `{resource}`"));
        let class = *classes.get(&resource_key(&resource)).ok_or_else(unknown)?;
        self.ops.push(Op { name: name.filter(|name| !name.is_empty()).unwrap_or(id.into()).into(), class });
        match self.ids[position].replace(self.op_offsets.push(node.offset)) {
            Some(_) => Err(node.fault(format!("duplicate node id `{id}`"))),
            None => Ok(()),
        }
    }

    fn add_edge(&mut self, edge: &Element, [distance, delay, latency, kind, ..]: Values<6>) -> Result<(), Fault> {
        check_count(self.edges.len(), MAX_EDGES, "edges", edge.offset)?;
        let ends = [self.position(edge, "source")? as u32, self.position(edge, "target")? as u32];
        if delay.is_some() && latency.is_some() {
            return Err(edge.fault("the edge has both `delay` and its synonym `latency`"));
        }
        let number = |what, text: Option<Cow<str>>| text.map_or(Ok(0), |text| edge.number(what, &text));
        let (delay, distance) = (number("delay", delay.or(latency))?, number("distance", distance)?);
        let kind = match kind.as_deref().unwrap_or("Data") {
            kind if kind.eq_ignore_ascii_case("Data") => EdgeKind::Data,
            kind if kind.eq_ignore_ascii_case("Precedence") => EdgeKind::Order,
            kind => return Err(edge.fault(format!("`deptype` is `{kind}`, not `Data` or `Precedence`"))),
        };
        self.edges.push(WrittenEdge { offset: edge.offset, ends, delay, distance, kind });
        Ok(())
    }

    fn finish(self, problem: &mut Problem) -> Result<(), Fault> {
        problem.ops = self.ops;
        UniqueNames::settle(problem.ops.iter_mut().map(|op| &mut op.name).collect());
        problem.edges.raw.reserve_exact(self.edges.len());
        for &WrittenEdge { offset, ends: [source, target], delay, distance, kind } in &self.edges {
            let end = |which, position: u32| {
                let (id, op) = self.ids.get_index(position as usize).expect("no id is removed");
                op.ok_or_else(|| Fault::new(offset, format!("the edge's {which} is the unknown node `{id}`")))
            };
            let (from, to) = (end("source", source)?, end("target", target)?);
            let latency = i32::try_from(delay.saturating_add(problem.class_of(from).latency)).unwrap_or(i32::MAX);
            problem.edges.push(Edge { from, to, latency, distance, kind });
        }
        problem.validate().map_err(|fault| match fault.entity {
            Entity::Op(op) => Fault::new(self.op_offsets[op], fault.message),
            Entity::Edge(edge) => Fault::new(self.edges[edge].offset, fault.message),
            _ => Fault::new(0, fault.message),
        })
    }
}
