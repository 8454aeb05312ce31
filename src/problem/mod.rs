//! The modulo scheduling problem as plain data, its schedules, and the independent checker.

mod check;
mod graph;
pub mod limits;
mod schedule;
#[cfg(test)]
mod tests;
mod validate;

use index_vec::{IndexVec, define_index_type, index_vec};

pub(crate) use check::check_limits;
pub use check::{Violation, check};
pub use graph::{Arc, Circuit, Direction, Graph};
pub(crate) use graph::{CycleFinder, Groups, strong_components};
pub(crate) use schedule::whole_iis;
pub use schedule::{Lifetime, Schedule, Times};
pub use validate::{Entity, Invalid};

use crate::resources::{ReservationTable, Resource, ResourceId, Resources, Use};

define_index_type! {
    /// Names an [`Op`].
    pub struct OpId = u32;
}
define_index_type! {
    /// Names a [`Class`].
    pub struct ClassId = u32;
}
define_index_type! {
    /// Names an [`Edge`].
    pub struct EdgeId = u32;
}
define_index_type! {
    /// Names a [`RegisterFile`].
    pub struct RegisterFileId = u32;
}

/// A point in time, or a signed span of it, in cycles.
pub type Cycle = i64;

/// One loop body on one machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The name that results carry.
    pub name: String,
    /// What ops compete for.
    pub resources: Resources,
    /// Where values live. [`Problem::new`] starts with one unlimited file.
    pub register_files: IndexVec<RegisterFileId, RegisterFile>,
    /// The kinds of op.
    pub classes: IndexVec<ClassId, Class>,
    /// The ops of one iteration.
    pub ops: IndexVec<OpId, Op>,
    /// The dependences.
    pub edges: IndexVec<EdgeId, Edge>,
    /// The most stages that a schedule may have.
    pub max_stages: Option<u32>,
}

/// A set of registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterFile {
    /// The name that users see.
    pub name: String,
    /// The most values that may be alive in it at once.
    pub limit: Option<u32>,
}

impl RegisterFile {
    /// The name of the file that holds the results of classes that name no other.
    pub const DEFAULT_NAME: &str = "default";
}

/// What ops of one kind have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    /// The name that users see.
    pub name: String,
    /// Cycles from issue to completion. It counts towards a schedule's length; edges carry their own.
    pub latency: u32,
    /// What an op holds, and when.
    pub table: ReservationTable,
    /// IIs that are forbidden besides those at which the table collides with itself.
    pub bad_iis: Vec<u32>,
    /// Where the result lives.
    pub register_file: RegisterFileId,
}

impl Class {
    /// A class with no declared bad II, whose result lives in the first register file.
    pub fn new(name: impl Into<String>, latency: u32, table: ReservationTable) -> Self {
        Self { name: name.into(), latency, table, bad_iis: Vec::new(), register_file: RegisterFileId::new(0) }
    }
}

/// One operation of the loop body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Op {
    /// Unique in its problem.
    pub name: String,
    /// Its kind.
    pub class: ClassId,
}

/// A dependence: `t[to] + distance * II >= t[from] + latency`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    /// The earlier op.
    pub from: OpId,
    /// The later op.
    pub to: OpId,
    /// The least number of cycles between them; may be zero or negative.
    pub latency: i32,
    /// How many iterations later `to` is.
    pub distance: u32,
    /// Whether a value flows.
    pub kind: EdgeKind,
}

impl Edge {
    /// `to` reads the result of `from` in the same iteration, `latency` cycles later at the soonest.
    pub fn data(from: OpId, to: OpId, latency: i32) -> Self {
        Self { from, to, latency, distance: 0, kind: EdgeKind::Data }
    }

    /// `to` issues `latency` cycles after `from` at the soonest, and no value flows.
    pub fn order(from: OpId, to: OpId, latency: i32) -> Self {
        Self { kind: EdgeKind::Order, ..Self::data(from, to, latency) }
    }

    /// The same edge, but to the iteration that is `distance` later.
    pub fn carried(self, distance: u32) -> Self {
        Self { distance, ..self }
    }
}

/// Whether an [`Edge`] carries a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum EdgeKind {
    /// `to` reads the result of `from`, which stays in a register until then.
    #[default]
    Data,
    /// Any other ordering.
    Order,
}

impl Problem {
    /// An empty problem with one unlimited register file.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            resources: Resources::new(),
            register_files: index_vec![RegisterFile { name: RegisterFile::DEFAULT_NAME.into(), limit: None }],
            classes: IndexVec::new(),
            ops: IndexVec::new(),
            edges: IndexVec::new(),
            max_stages: None,
        }
    }

    /// Adds a resource of `count` interchangeable units.
    pub fn add_resource(&mut self, name: impl Into<String>, count: u32) -> ResourceId {
        self.resources.push(Resource { name: name.into(), count })
    }

    /// Adds a kind of op, as [`Class::new`] makes it.
    pub fn add_class(&mut self, name: impl Into<String>, latency: u32, uses: impl IntoIterator<Item = Use>) -> ClassId {
        self.classes.push(Class::new(name, latency, uses.into_iter().collect()))
    }

    /// Adds an op. Its name must be new.
    pub fn add_op(&mut self, name: impl Into<String>, class: ClassId) -> OpId {
        self.ops.push(Op { name: name.into(), class })
    }

    /// The class of an op.
    pub fn class_of(&self, op: OpId) -> &Class {
        &self.classes[self.ops[op].class]
    }

    /// The ops of a cycle by name, as in `a -> b -> a`.
    pub fn describe_circuit(&self, circuit: &Circuit) -> String {
        let ops = circuit.edges.iter().chain(circuit.edges.first()).map(|edge| self.ops[edge.from].name.as_str());
        ops.collect::<Vec<_>>().join(" -> ")
    }

    /// Gives every register file this limit, or none.
    pub fn limit_registers(&mut self, limit: Option<u32>) {
        for file in &mut self.register_files {
            file.limit = limit;
        }
    }
}
