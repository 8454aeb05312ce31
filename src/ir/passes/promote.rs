//! Promoting local variables, and the fields of local structures and arrays, from memory to SSA values.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{BlockId, Flow, Function, Inst, Op, Opcode, Substitution, Type, ValueId};

/// A place in a local object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Place {
    /// Its alloca.
    object: ValueId,
    offset: i64,
}

/// A load of a variable.
struct Read {
    load: ValueId,
    place: Place,
    block: BlockId,
    /// What its own block stored before it.
    stored: Option<ValueId>,
}

/// A part of a local object that is only ever loaded and stored whole.
struct Variable {
    ty: Type,
    name: Option<Arc<str>>,
    /// The positions, in the loop forest's order, of the blocks that store to it.
    stores: Vec<usize>,
}

impl Variable {
    /// The position of the last store before `position`, and of the first one from there on.
    fn stores_around(&self, position: usize) -> (Option<usize>, Option<usize>) {
        let (before, after) = self.stores.split_at(self.stores.partition_point(|&store| store < position));
        (before.last().copied(), after.first().copied())
    }
}

/// Promotes every object whose address goes nowhere but to loads and stores. Returns whether there was one.
pub(super) fn promote_variables(function: &mut Function) -> bool {
    if !function[Function::ENTRY].insts.iter().any(|&value| function[value].op == Op::Alloca) {
        return false;
    }
    let flow = Flow::new(function);
    let places = find_places(function, &flow);
    let variables = find_variables(function, &flow, &places);
    if variables.is_empty() {
        return false;
    }
    let mut promoter = Promoter {
        flow: &flow,
        variables,
        at_end: FxHashMap::default(),
        at_start: FxHashMap::default(),
        unfilled: Vec::new(),
    };
    let mut substitution = Substitution::default();
    let mut reads = Vec::new();
    for &block in flow.loops.order() {
        for value in std::mem::take(&mut function[block].insts) {
            let place = function[value].args.first().and_then(|address| places.get(address)).copied();
            match (&function[value].op, place.filter(|place| promoter.variables.contains_key(place))) {
                (Op::Store(_), Some(place)) => promoter.store(function, block, place, function[value].args[1]),
                (Op::Load(_), Some(place)) => {
                    // The load becomes a bitcast of the variable, which folds away if the types agree.
                    function[value].op = Op::Pure(Opcode::Bitcast);
                    function[block].insts.push(value);
                    reads.push(Read {
                        load: value,
                        place,
                        block,
                        stored: promoter.at_end.get(&(place, block)).copied(),
                    });
                }
                _ => function[block].insts.push(value),
            }
        }
    }
    for Read { load, place, block, stored } in reads {
        let current = stored.unwrap_or_else(|| promoter.value_at_start(function, place, block));
        function[load].args[0] = current;
        if function[current].ty == function[load].ty && current != load {
            substitution.set(load, current);
        }
    }
    promoter.fill_phis(function);
    substitution.apply(function);
    true
}

/// The addresses that are a constant offset into an object that the entry block allocates.
fn find_places(function: &Function, flow: &Flow) -> FxHashMap<ValueId, Place> {
    let mut places: FxHashMap<ValueId, Place> = FxHashMap::default();
    for &value in flow.loops.order().iter().flat_map(|&block| &function[block].insts) {
        let inst = &function[value];
        if inst.op == Op::Alloca && inst.block == Some(Function::ENTRY) {
            places.insert(value, Place { object: value, offset: 0 });
        } else if inst.opcode() == Some(Opcode::PtrAdd)
            && let (Some(&Place { object, offset }), Some(more)) =
                (places.get(&inst.args[0]), function.as_int(inst.args[1]))
        {
            places.insert(value, Place { object, offset: offset.wrapping_add(more as i64) });
        }
    }
    places
}

fn find_variables(function: &Function, flow: &Flow, places: &FxHashMap<ValueId, Place>) -> BTreeMap<Place, Variable> {
    let mut variables = BTreeMap::new();
    let mut in_memory = FxHashSet::default();

    for (position, &block) in flow.loops.order().iter().enumerate() {
        in_memory.extend(function[block].terminator.operand().and_then(|value| Some(places.get(&value)?.object)));
        for &value in &function[block].insts {
            let inst = &function[value];
            for (index, &place) in inst.args.iter().enumerate().filter_map(|(i, arg)| Some((i, places.get(arg)?))) {
                let ty = match inst.op {
                    Op::Load(access) if !access.volatile => inst.ty,
                    Op::Store(access) if !access.volatile && index == 0 => function[inst.args[1]].ty,
                    _ if places.contains_key(&value) => continue,
                    _ => Type::OPAQUE,
                };
                let new = || Variable { ty, name: function[place.object].name.clone(), stores: Vec::new() };
                let variable = variables.entry(place).or_insert_with(new);
                variable.stores.extend(matches!(inst.op, Op::Store(_)).then_some(position));
                if ty == Type::OPAQUE || ty.bits() != variable.ty.bits() || ty.lanes != variable.ty.lanes {
                    in_memory.insert(place.object);
                }
            }
        }
    }
    for ((a, variable), b) in variables.iter().zip(variables.keys().skip(1)) {
        if a.object == b.object && b.offset.abs_diff(a.offset) < variable.ty.bytes() {
            in_memory.insert(a.object);
        }
    }
    variables.retain(|place, _| !in_memory.contains(&place.object));
    variables
}

struct Promoter<'a> {
    flow: &'a Flow,
    variables: BTreeMap<Place, Variable>,
    at_end: FxHashMap<(Place, BlockId), ValueId>,
    at_start: FxHashMap<(Place, BlockId), ValueId>,
    /// Phis that have no operands yet.
    unfilled: Vec<(ValueId, Place, BlockId)>,
}

impl Promoter<'_> {
    fn store(&mut self, function: &mut Function, block: BlockId, place: Place, mut value: ValueId) {
        let variable = &self.variables[&place];
        if function[value].ty != variable.ty {
            value = function.append(block, Inst::pure(Opcode::Bitcast, variable.ty, &[value]));
        }
        if function[value].name.is_none() && function[value].block.is_some() {
            function[value].name = variable.name.clone();
        }
        self.at_end.insert((place, block), value);
    }

    fn value_at_start(&mut self, function: &mut Function, place: Place, start: BlockId) -> ValueId {
        let variable = &self.variables[&place];
        let (mut block, mut passed) = (start, Vec::new());
        let value = loop {
            block = self.earliest_with_same_value(variable, block);
            passed.push(block);
            if let Some(&value) = self.at_start.get(&(place, block)) {
                break value;
            }
            let Some(above) = self.flow.dom.idom(block) else { break function.int(variable.ty, 0) };
            if self.may_change_between(variable, above, block) {
                let phi = function.add_phi(block, variable.ty, &[]);
                function[phi].name = variable.name.clone();
                self.unfilled.push((phi, place, block));
                break phi;
            }
            if let Some(&value) = self.at_end.get(&(place, above)) {
                break value;
            }
            block = above;
        };
        self.at_start.extend(passed.into_iter().map(|block| ((place, block), value)));
        value
    }

    /// A dominator of `block`, as high as is plain, from whose start to that of `block` no path has a store.
    fn earliest_with_same_value(&self, variable: &Variable, block: BlockId) -> BlockId {
        let Flow { dom, loops, .. } = self.flow;
        let (previous, next) = variable.stores_around(loops.position(block));
        let mut floor = previous.map_or(0, |store| store + 1);
        if let Some(next) = next {
            if loops.tangle_end(block).is_some_and(|end| next < end) {
                return block;
            }
            // A later store comes back only through the header of a loop that holds both.
            let mut around = loops.loop_of(block).into_iter().flat_map(|id| loops.ancestors(id));
            let holding = around.find(|&id| loops.contains(id, loops.order()[next]));
            floor = floor.max(holding.map_or(0, |id| loops.position(loops[id].header)));
        }
        dom.highest(block, |above| loops.position(above) >= floor)
    }

    /// Whether a store may lie on a path to `block` from its immediate dominator `above`. Such paths keep to the
    /// blocks that are ordered between the two, the loop that `block` heads, and the tangle that it is in.
    fn may_change_between(&self, variable: &Variable, above: BlockId, block: BlockId) -> bool {
        let loops = &self.flow.loops;
        let headed = loops.loop_of(block).filter(|&id| loops[id].header == block);
        let end = loops.position(block) + headed.map_or(0, |id| loops.blocks(id).len());
        let end = end.max(loops.tangle_end(block).unwrap_or(0));
        let (_, next) = variable.stores_around(loops.position(above) + 1);
        self.flow.cfg.predecessors(block).len() > 1 && next.is_some_and(|store| store < end)
    }

    fn fill_phis(&mut self, function: &mut Function) {
        while let Some((phi, place, block)) = self.unfilled.pop() {
            let predecessors = self.flow.cfg.predecessors(block);
            let at_end = |&from: &BlockId| match self.at_end.get(&(place, from)) {
                Some(&value) => value,
                None => self.value_at_start(function, place, from),
            };
            function[phi].args = predecessors.iter().map(at_end).collect();
            function[phi].op = Op::Phi(predecessors.into());
        }
    }
}
