//! Reads the ops and edges of a GraphML file.

use index_vec::IndexVec;
use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::model::Classes;
use super::xml::{File, is_named, resource_key};
use crate::frontend::UniqueNames;
use crate::input::InputError;
use crate::problem::limits::MAX_OPS;
use crate::problem::{Edge, EdgeId, EdgeKind, Entity, Op, OpId, Problem};

/// Drops a `</graphml>` that nothing opened, with which HatScheT's van Dongen example ends.
pub fn without_stray_end(text: &str) -> &str {
    text.trim_end().strip_suffix("</graphml>").filter(|rest| !rest.contains("<graphml")).unwrap_or(text)
}

pub fn read(file: &File, classes: &Classes, mut problem: Problem) -> Result<Problem, InputError> {
    if let Some(second) = file.elements("graph").nth(1) {
        return Err(file.error(second, "a file can hold only one <graph>"));
    }
    let reader = Reader::new(file);
    let nodes = file.elements("node").filter(|node| node.attribute("id") != Some("modsched_info"));
    let nodes: IndexVec<OpId, Node> = nodes.take(MAX_OPS + 1).collect();
    if let Some(&extra) = nodes.get(MAX_OPS) {
        return Err(file.error(extra, format!("there are more than the limit of {MAX_OPS} ops")));
    }
    let (mut ops, mut names) = (FxHashMap::default(), UniqueNames::default());
    for &node in &nodes {
        let id = file.attribute(node, "id")?.trim();
        let op = reader.op(node, id, classes, &mut names)?;
        if ops.insert(id, problem.ops.push(op)).is_some() {
            return Err(file.error(node, format!("duplicate node id `{id}`")));
        }
    }
    let edges: IndexVec<EdgeId, Node> = file.elements("edge").collect();
    problem.edges = edges.iter().map(|&edge| reader.edge(edge, &ops, &problem)).collect::<Result<_, _>>()?;
    problem.validate().map_err(|fault| match fault.entity {
        Entity::Op(op) => file.error(nodes[op], fault),
        Entity::Edge(edge) => file.error(edges[edge], fault),
        _ => file.error(file.root(), fault),
    })?;
    Ok(problem)
}

struct Reader<'a> {
    file: &'a File<'a>,
    /// The names of `<key>` declarations by id. HatScheT writes none; graph libraries and editors do.
    keys: FxHashMap<&'a str, Option<&'a str>>,
    /// Their default values by the kind of element, `node` or `edge`, and by name.
    defaults: FxHashMap<(&'static str, &'a str), &'a str>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a File<'a>) -> Self {
        let mut reader = Self { file, keys: FxHashMap::default(), defaults: FxHashMap::default() };
        for key in file.elements("key") {
            let (name, default) = (key.attribute("attr.name"), key.children().find(|child| is_named(child, "default")));
            reader.keys.extend(key.attribute("id").map(|id| (id, name)));
            let applies = |kind: &&str| key.attribute("for").is_none_or(|domain| domain == "all" || domain == *kind);
            for kind in ["node", "edge"].into_iter().filter(applies) {
                reader.defaults.extend(name.map(|name| (kind, name)).zip(default.map(text)));
            }
        }
        reader
    }

    fn op(&self, node: Node<'a, 'a>, id: &str, classes: &Classes, names: &mut UniqueNames) -> Result<Op, InputError> {
        let [name, resource] = self.data(node, ["name", "uses_resource"])?;
        let resource = resource.ok_or_else(|| self.file.error(node, format!("node `{id}` has no `uses_resource`")))?;
        let unknown = || self.file.error(node, format!("node `{id}` names the unknown resource `{resource}`"));
        let class = *classes.get(&resource_key(resource)).ok_or_else(unknown)?;
        Ok(Op { name: names.claim(name.filter(|name| !name.is_empty()).unwrap_or(id)), class })
    }

    fn edge(&self, node: Node<'a, 'a>, ops: &FxHashMap<&str, OpId>, problem: &Problem) -> Result<Edge, InputError> {
        let file = self.file;
        let end = |which| {
            let id = file.attribute(node, which)?.trim();
            ops.get(id)
                .copied()
                .ok_or_else(|| file.error(node, format!("the edge's {which} is the unknown node `{id}`")))
        };
        let (from, to) = (end("source")?, end("target")?);
        let [distance, delay, latency, kind, ..] =
            self.data(node, ["distance", "delay", "latency", "deptype", "backward", "id"])?;
        if delay.is_some() && latency.is_some() {
            return Err(file.error(node, "the edge has both `delay` and its synonym `latency`"));
        }
        let delay = file.number(node, "delay", delay.or(latency).unwrap_or("0"))?;
        let latency = i32::try_from(delay.saturating_add(problem.class_of(from).latency)).unwrap_or(i32::MAX);
        let kind = match kind.unwrap_or("Data") {
            kind if kind.eq_ignore_ascii_case("Data") => EdgeKind::Data,
            kind if kind.eq_ignore_ascii_case("Precedence") => EdgeKind::Order,
            kind => return Err(file.error(node, format!("`deptype` is `{kind}`, not `Data` or `Precedence`"))),
        };
        Ok(Edge { from, to, latency, distance: file.number(node, "distance", distance.unwrap_or("0"))?, kind })
    }

    /// The values of an element's `<data>` children, in the order of `known`.
    fn data<const N: usize>(
        &self,
        node: Node<'a, 'a>,
        known: [&'a str; N],
    ) -> Result<[Option<&'a str>; N], InputError> {
        let mut values = [None; N];
        if let Some(key) = node.attributes().map(|given| given.name()).find(|key| *key != "id" && known.contains(key)) {
            return Err(self.file.error(node, format!("`{key}` must be in a <data key=\"{key}\">, not an attribute")));
        }
        for data in node.children().filter(|child| is_named(child, "data")) {
            let id = self.file.attribute(data, "key")?;
            // A declared key without a name is an editor's drawing data.
            let Some(key) = self.keys.get(id).copied().unwrap_or(Some(id)) else { continue };
            let unknown =
                || self.file.error(data, format!("unknown key `{key}`; expected one of {}", known.join(", ")));
            let position = known.iter().position(|&name| name == key).ok_or_else(unknown)?;
            if values[position].replace(text(data)).is_some() {
                return Err(self.file.error(data, format!("duplicate key `{key}`")));
            }
        }
        let kind = if is_named(&node, "node") { "node" } else { "edge" };
        Ok(std::array::from_fn(|at| values[at].or_else(|| self.defaults.get(&(kind, known[at])).copied())))
    }
}

fn text<'a>(element: Node<'a, 'a>) -> &'a str {
    element
        .children()
        .filter(Node::is_text)
        .filter_map(|part| Some(part.text()?.trim()))
        .find(|t| !t.is_empty())
        .unwrap_or("")
}
