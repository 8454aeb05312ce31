//! Looks up an instance's symbols and builds its problem.

use rustc_hash::FxHashMap;

use super::syntax::{self, Operation, Properties, Source, Symbol, TypeKind, Types};
use super::{Fault, Instance};
use crate::frontend::UniqueNames;
use crate::problem::{Class, ClassId, Edge, EdgeKind, Entity, Op, OpId, Problem};
use crate::resources::{Resource, ResourceId, Use};

pub fn instance(instance: syntax::Instance, types: &Types, name: &str) -> Result<Instance, Fault> {
    if !["CyclicProblem", "ModuloProblem"].contains(&&*instance.kind) {
        return Ok(Instance::Other { name: name.into(), kind: instance.kind });
    }
    let mut builder = Builder { instance: &instance, types, problem: Problem::new(name), seen: Seen::default() };
    for operation in &instance.operations {
        builder.add_op(operation).map_err(|message| Fault::new(operation.offset, message))?;
    }
    for (to, operation) in instance.operations.iter().enumerate() {
        builder.add_edges(to.into(), operation).map_err(|message| Fault::new(operation.offset, message))?;
    }
    let problem = builder.problem;
    problem.validate().map_err(|fault| {
        let offset = match fault.entity {
            Entity::Op(op) => instance.operations[op.index()].offset,
            Entity::Edge(edge) => instance.operations[problem.edges[edge].to.index()].offset,
            _ => instance.offset,
        };
        Fault::new(offset, fault.message)
    })?;
    Ok(Instance::Cyclic(problem))
}

struct Builder<'a> {
    instance: &'a syntax::Instance<'a>,
    types: &'a Types,
    problem: Problem,
    seen: Seen<'a>,
}

#[derive(Default)]
struct Seen<'a> {
    sources: FxHashMap<Source<'a>, OpId>,
    resources: FxHashMap<Symbol, ResourceId>,
    classes: FxHashMap<(Symbol, Vec<ResourceId>), ClassId>,
    op_names: UniqueNames,
    class_names: UniqueNames,
    resource_names: UniqueNames,
}

impl<'a> Builder<'a> {
    fn add_op(&mut self, operation: &Operation<'a>) -> Result<(), String> {
        let (class, id) = (self.class(operation)?, self.problem.ops.next_idx());
        for source in operation.result.map(Source::Value).into_iter().chain(operation.label.clone().map(Source::Label))
        {
            if self.seen.sources.insert(source.clone(), id).is_some() {
                return Err(format!("duplicate name `{}`", spell(&source)));
            }
        }
        let name = operation.label.as_deref().or(operation.result).map_or(format!("op{}", id.index()), String::from);
        self.problem.ops.push(Op { name: self.seen.op_names.claim(&name), class });
        Ok(())
    }

    fn add_edges(&mut self, to: OpId, operation: &Operation<'a>) -> Result<(), String> {
        for (source, distance) in &operation.dependences {
            let from =
                *self.seen.sources.get(source).ok_or_else(|| format!("unknown operation `{}`", spell(source)))?;
            let latency = i32::try_from(self.problem.class_of(from).latency).unwrap_or(i32::MAX);
            let kind = if matches!(source, Source::Value(_)) { EdgeKind::Data } else { EdgeKind::Order };
            self.problem.edges.push(Edge { from, to, latency, distance: *distance, kind });
        }
        Ok(())
    }

    /// One class for each operator type and list of limited resources.
    fn class(&mut self, operation: &Operation) -> Result<ClassId, String> {
        let name = operation.operator.last().ok_or("the operation has no operator type")?;
        let (operator, properties) = self.look_up(TypeKind::Operator, &operation.operator)?;
        let latency = properties.latency.ok_or_else(|| format!("operator type `@{name}` has no latency"))?;
        let mut used =
            operation.uses.iter().map(|r| self.look_up(TypeKind::Resource, r)).collect::<Result<Vec<_>, _>>()?;
        // Before the dialect had resources, the operator type carried the limit.
        if self.instance.resources.is_none() {
            used.push((operator.clone(), properties));
        }
        let limited = used.into_iter().filter(|_| self.instance.kind == "ModuloProblem");
        let limited = limited.filter_map(|(symbol, properties)| Some((symbol, properties.limit?)));
        let resources: Vec<_> = limited.map(|(symbol, count)| self.resource(symbol, count)).collect();
        Ok(*self.seen.classes.entry((operator, resources)).or_insert_with_key(|(_, resources)| {
            let table = resources.iter().copied().map(Use::at_issue).collect();
            self.problem.classes.push(Class::new(self.seen.class_names.claim(name), latency, table))
        }))
    }

    fn resource(&mut self, symbol: Symbol, count: u32) -> ResourceId {
        *self.seen.resources.entry(symbol).or_insert_with_key(|symbol| {
            let name = self.seen.resource_names.claim(&symbol[symbol.len() - 1]);
            self.problem.resources.push(Resource { name, count })
        })
    }

    /// Tries the instance's own library, then the instance, then each scope around it.
    fn look_up(&self, kind: TypeKind, reference: &[String]) -> Result<(Symbol, Properties), String> {
        let (own, what) = match kind {
            TypeKind::Operator => (&self.instance.operators, "operator"),
            TypeKind::Resource => (&self.instance.resources, "resource"),
        };
        let around = (1..=self.instance.symbol.len()).rev().map(|depth| &self.instance.symbol[..depth]);
        let found = own.as_deref().into_iter().chain(around).find_map(|scope| {
            let key = (kind, [scope, reference].concat());
            self.types.get(&key).map(|&properties| (key.1, properties))
        });
        found.ok_or_else(|| format!("unknown {what} type `@{}`", reference.join("::@")))
    }
}

fn spell(source: &Source) -> String {
    match source {
        Source::Value(value) => value.to_string(),
        Source::Label(label) => format!("@{label}"),
    }
}
