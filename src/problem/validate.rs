//! Refuses problems that are malformed, too large, or impossible at every II.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use thiserror::Error;

use super::graph::is_in_program_order;
use super::limits::{MAX_DISTANCE, MAX_EDGES, MAX_KINDS, MAX_LATENCY, MAX_OPS, MAX_UNITS, MAX_USES};
use super::{Class, ClassId, CycleFinder, EdgeId, Graph, OpId, Problem};
use crate::resources::ResourceId;

/// The part of a problem that is at fault, so that a reader can give its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    /// The problem as a whole.
    Problem,
    /// One resource.
    Resource(ResourceId),
    /// One class.
    Class(ClassId),
    /// One op.
    Op(OpId),
    /// One edge.
    Edge(EdgeId),
}

/// Why a problem cannot be scheduled as it stands.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{message}")]
pub struct Invalid {
    /// What is at fault.
    pub entity: Entity,
    /// What is wrong with it, by name.
    pub message: String,
}

fn require(holds: bool, entity: Entity, message: impl FnOnce() -> String) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid { entity, message: message() }) }
}

impl Problem {
    /// Checks that the problem is well formed and within [`limits`](super::limits).
    pub fn validate(&self) -> Result<(), Invalid> {
        self.validate_sizes()?;
        self.classes.iter_enumerated().try_for_each(|(id, class)| self.validate_class(id, class))?;
        self.validate_ops()?;
        self.edges.indices().try_for_each(|id| self.validate_edge(id))?;
        self.validate_zero_distance_cycles()
    }

    fn validate_sizes(&self) -> Result<(), Invalid> {
        for (what, size, limit) in [
            ("ops", self.ops.len(), MAX_OPS),
            ("edges", self.edges.len(), MAX_EDGES),
            ("resources", self.resources.len(), MAX_KINDS),
            ("classes", self.classes.len(), MAX_KINDS),
            ("register files", self.register_files.len(), MAX_KINDS),
        ] {
            require(size <= limit, Entity::Problem, || format!("the problem has {size} {what}; the limit is {limit}"))?;
        }
        require(!self.ops.is_empty(), Entity::Problem, || "the problem has no ops".into())?;
        require(self.max_stages != Some(0), Entity::Problem, || "the stage limit must be at least 1".into())?;
        self.resources.iter_enumerated().try_for_each(|(id, resource)| {
            require(resource.count <= MAX_UNITS, Entity::Resource(id), || {
                format!("resource `{}` has {} units; the limit is {MAX_UNITS}", resource.name, resource.count)
            })
        })
    }

    fn validate_class(&self, id: ClassId, class: &Class) -> Result<(), Invalid> {
        let require = |holds, fault: &dyn Fn() -> String| {
            require(holds, Entity::Class(id), || format!("class `{}` {}", class.name, fault()))
        };
        require(class.latency <= MAX_LATENCY, &|| {
            format!("has latency {}; the limit is {MAX_LATENCY}", class.latency)
        })?;
        require(class.register_file < self.register_files.len(), &|| "names an unknown register file".into())?;
        require(class.table.uses.len() <= MAX_USES, &|| format!("has more than {MAX_USES} uses"))?;
        for held in &class.table.uses {
            require(held.resource < self.resources.len(), &|| "uses an unknown resource".into())?;
            require(held.start.saturating_add(held.cycles) <= MAX_LATENCY && held.units <= MAX_UNITS, &|| {
                let name = &self.resources[held.resource].name;
                format!("holds `{name}` past the limit of {MAX_LATENCY} cycles or {MAX_UNITS} units")
            })?;
        }
        Ok(())
    }

    fn validate_ops(&self) -> Result<(), Invalid> {
        let mut names = FxHashSet::with_capacity_and_hasher(self.ops.len(), Default::default());
        let mut seen: IndexVec<ClassId, bool> = index_vec![false; self.classes.len()];
        for (id, op) in self.ops.iter_enumerated() {
            require(names.insert(op.name.as_str()), Entity::Op(id), || format!("two ops are named `{}`", op.name))?;
            require(op.class < self.classes.len(), Entity::Op(id), || {
                format!("op `{}` has an unknown class", op.name)
            })?;
            let class = &self.classes[op.class];
            if !std::mem::replace(&mut seen[op.class], true)
                && let Some((resource, need)) = class.table.unmet_need(&self.resources)
            {
                let resource = &self.resources[resource];
                let message = format!(
                    "op `{}` of class `{}` needs {need} units of `{}` in one cycle, which has {}",
                    op.name, class.name, resource.name, resource.count
                );
                return Err(Invalid { entity: Entity::Op(id), message });
            }
        }
        Ok(())
    }

    fn validate_edge(&self, id: EdgeId) -> Result<(), Invalid> {
        let (edge, entity) = (&self.edges[id], Entity::Edge(id));
        require(edge.from.max(edge.to) < self.ops.len(), entity, || {
            format!("edge {} names an unknown op", id.index())
        })?;
        require(edge.latency.unsigned_abs() <= MAX_LATENCY && edge.distance <= MAX_DISTANCE, entity, || {
            format!(
                "edge `{}` -> `{}` has latency {} and distance {}; the limits are {MAX_LATENCY} and {MAX_DISTANCE}",
                self.ops[edge.from].name, self.ops[edge.to].name, edge.latency, edge.distance
            )
        })
    }

    fn validate_zero_distance_cycles(&self) -> Result<(), Invalid> {
        if is_in_program_order(&self.edges.raw) {
            return Ok(());
        }
        let edges: Vec<_> = self.edges.iter().filter(|edge| edge.distance == 0).copied().collect();
        let graph = Graph::of_edges(self.ops.len(), &edges);
        let mut finder = CycleFinder::new(&graph);
        let Some(circuit) = graph.components().find_map(|ops| finder.steeper_than(ops, (0, 1))) else { return Ok(()) };
        let closing = self.edges.position(|edge| Some(edge) == circuit.edges.last());
        let (ops, latency) = (self.describe_circuit(&circuit), circuit.latency());
        Err(Invalid {
            entity: closing.map_or(Entity::Problem, Entity::Edge),
            message: format!("the cycle {ops} has distance 0 and latency {latency}, so no II can meet it"),
        })
    }
}
