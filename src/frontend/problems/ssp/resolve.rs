//! Looks up an instance's symbols and builds its problem.

use rustc_hash::FxHashMap;

use super::Instance;
use super::symbols::Symbol;
use super::syntax::{self, Operation, Properties, Source, Tables, TypeKind};
use crate::frontend::UniqueNames;
use crate::input::Fault;
use crate::problem::{Class, ClassId, Edge, EdgeKind, Entity, Op, OpId, Problem};
use crate::resources::{Resource, ResourceId, Use};

pub fn instance(instance: &syntax::Instance, tables: &Tables, name: &str) -> Result<Instance, Fault> {
    let has_limits = match tables.symbols.text(instance.kind) {
        "CyclicProblem" => false,
        "ModuloProblem" => true,
        kind => return Ok(Instance::Other { name: name.into(), kind: kind.into() }),
    };
    let operations = &instance.graph.operations;
    let mut builder = Builder { instance, tables, has_limits, problem: Problem::new(name), seen: Seen::default() };
    builder.seen.sources.reserve(2 * operations.len());
    for operation in operations {
        builder.add_op(operation).map_err(|message| Fault::new(operation.offset, message))?;
    }
    for (to, operation) in operations.iter().enumerate() {
        builder.add_edges(to.into(), operation).map_err(|message| Fault::new(operation.offset, message))?;
    }
    let mut problem = builder.problem;
    UniqueNames::settle(problem.ops.iter_mut().map(|op| &mut op.name).collect());
    problem.validate().map_err(|fault| {
        let offset = match fault.entity {
            Entity::Op(op) => operations[op.index()].offset,
            Entity::Edge(edge) => operations[problem.edges[edge].to.index()].offset,
            _ => instance.offset,
        };
        Fault::new(offset, fault.message)
    })?;
    Ok(Instance::Cyclic(problem))
}

struct Builder<'a> {
    instance: &'a syntax::Instance,
    tables: &'a Tables,
    has_limits: bool,
    problem: Problem,
    seen: Seen<'a>,
}

#[derive(Default)]
struct Seen<'a> {
    sources: FxHashMap<Source, OpId>,
    resources: FxHashMap<Symbol, ResourceId>,
    classes: FxHashMap<(Symbol, Vec<ResourceId>), ClassId>,
    /// The class that some references, as they were written, came to.
    spellings: FxHashMap<(Symbol, &'a [Symbol]), ClassId>,
    class_names: UniqueNames,
    resource_names: UniqueNames,
}

impl Builder<'_> {
    fn add_op(&mut self, operation: &Operation) -> Result<(), String> {
        let spelling =
            (operation.operator.ok_or("the operation has no operator type")?, self.instance.graph.uses(operation));
        let class = self.seen.spellings.get(&spelling).copied().map_or_else(|| self.class(spelling), Ok)?;
        self.seen.spellings.insert(spelling, class);
        let id = self.problem.ops.next_idx();
        for source in operation.result.map(Source::Value).into_iter().chain(operation.label.map(Source::Label)) {
            if self.seen.sources.insert(source, id).is_some() {
                return Err(format!("duplicate name `{}`", self.spell(source)));
            }
        }
        let name = operation.label.or(operation.result).map(|name| self.tables.symbols.text(name).into());
        self.problem.ops.push(Op { name: name.unwrap_or_else(|| format!("op{}", id.index())), class });
        Ok(())
    }

    fn add_edges(&mut self, to: OpId, operation: &Operation) -> Result<(), String> {
        for &(source, distance) in self.instance.graph.dependences(operation) {
            let from =
                *self.seen.sources.get(&source).ok_or_else(|| format!("unknown operation `{}`", self.spell(source)))?;
            let latency = i32::try_from(self.problem.class_of(from).latency).unwrap_or(i32::MAX);
            let kind = if matches!(source, Source::Value(_)) { EdgeKind::Data } else { EdgeKind::Order };
            self.problem.edges.push(Edge { from, to, latency, distance, kind });
        }
        Ok(())
    }

    /// One class for each operator type and list of limited resources.
    fn class(&mut self, (operator, uses): (Symbol, &[Symbol])) -> Result<ClassId, String> {
        let name = self.tables.symbols.last(operator);
        let (operator, properties) = self.look_up(TypeKind::Operator, operator)?;
        let latency = properties.latency.ok_or_else(|| format!("operator type `@{name}` has no latency"))?;
        let used = uses.iter().map(|&resource| self.look_up(TypeKind::Resource, resource));
        let mut used = used.collect::<Result<Vec<_>, _>>()?;
        // Before the dialect had resources, the operator type carried the limit.
        if self.instance.resources.is_none() {
            used.push((operator, properties));
        }
        used.retain(|_| self.has_limits);
        let limited = used.into_iter().filter_map(|(symbol, properties)| Some((symbol, properties.limit?)));
        let resources: Vec<_> = limited.map(|(symbol, count)| self.resource(symbol, count)).collect();
        Ok(*self.seen.classes.entry((operator, resources)).or_insert_with_key(|(_, resources)| {
            let table = resources.iter().copied().map(Use::at_issue).collect();
            self.problem.classes.push(Class::new(self.seen.class_names.claim(name), latency, table))
        }))
    }

    fn resource(&mut self, symbol: Symbol, count: u32) -> ResourceId {
        *self.seen.resources.entry(symbol).or_insert_with(|| {
            let name = self.seen.resource_names.claim(self.tables.symbols.last(symbol));
            self.problem.resources.push(Resource { name, count })
        })
    }

    /// Tries the instance's own library, then the instance, then each scope around it.
    fn look_up(&self, kind: TypeKind, reference: Symbol) -> Result<(Symbol, Properties), String> {
        let Tables { symbols, types } = self.tables;
        let (own, what) = match kind {
            TypeKind::Operator => (self.instance.operators, "operator"),
            TypeKind::Resource => (self.instance.resources, "resource"),
        };
        let found = own.into_iter().chain(symbols.outwards(self.instance.symbol)).find_map(|scope| {
            let symbol = symbols.within(scope, reference)?;
            Some((symbol, *types.get(&(kind, symbol))?))
        });
        found.ok_or_else(|| format!("unknown {what} type `{}`", symbols.spell(reference)))
    }

    fn spell(&self, source: Source) -> String {
        match source {
            Source::Value(value) => self.tables.symbols.text(value).into(),
            Source::Label(label) => format!("@{}", self.tables.symbols.text(label)),
        }
    }
}
