//! The loads and stores of a pass: their streams, the values that replace them, and their dependences.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::if_convert::Converter;
use super::paths::PathBlockId;
use super::reuse::Treatment;
use crate::ir::{Type, ValueId};
use crate::loops::body::{
    Address, CarriedId, Dependence, InvariantId, InvariantKind, NodeId, NodeKind, Operand, Stream, StreamId,
};
use crate::loops::memory::SiteId;
use crate::loops::prepared::is_always_readable;
use crate::loops::{Skip, Survey};
use crate::problem::limits::{MAX_DISTANCE, MAX_EDGES};
use crate::scev::{Expander, Interval, Poly};

#[derive(Default)]
pub struct Accesses {
    /// For each site, what it read or wrote in each iteration so far.
    values: FxHashMap<(SiteId, u32), Operand>,
    /// The op of each site in each iteration, if it has any.
    nodes: IndexVec<SiteId, Vec<NodeId>>,
    /// For a load that is forwarded over `d` iterations, its values in the first `d` iterations of a pass.
    queues: Vec<(SiteId, Vec<CarriedId>)>,
    streams: IndexVec<StreamId, Stream>,
    /// The stream for each variable part of a start and each step, with the constant that its own start includes.
    stream_ids: FxHashMap<(Poly, Poly), (StreamId, i128)>,
}

impl Accesses {
    pub fn new(survey: &Survey) -> Accesses {
        Accesses { nodes: survey.dependences.sites.iter().map(|_| Vec::new()).collect(), ..Accesses::default() }
    }
}

impl Converter<'_, '_> {
    pub fn load(&mut self, load: ValueId, predicate: Option<Operand>) -> Operand {
        let id = self.reuse.site_of[&load];
        let value = match self.reuse.uses[id].treatment {
            Treatment::Hoisted => Operand::Invariant(self.preload(id, 0)),
            Treatment::Forwarded(source, distance) if distance <= self.copy => {
                self.accesses.values[&(source, self.copy - distance)]
            }
            Treatment::Forwarded(_, distance) => Operand::Carried(self.queue(id, distance)),
            _ => self.issue_load(id, predicate.filter(|_| !self.reuse.uses[id].is_certain)),
        };
        self.accesses.values.insert((id, self.copy), value);
        value
    }

    fn issue_load(&mut self, id: SiteId, predicate: Option<Operand>) -> Operand {
        let (prepared, site) = (self.survey.prepared, &self.survey.dependences.sites[id]);
        let (load, ty) = (site.value, site.ty);
        let is_sure = site.exact().is_some()
            && !self.survey.exits.any_checked
            && prepared.always_runs(self.survey.id, site.block);
        let pointer = self.operand(prepared.function[load].args[0]);
        let address = self.stream_address(id).unwrap_or(Address::Computed(pointer));
        let is_readable =
            address == Address::Computed(pointer) && is_always_readable(prepared.module, &prepared.function, load);
        let node =
            self.graph.push(NodeKind::Load(address), ty, predicate.filter(|_| !is_readable), is_sure || is_readable);
        self.record(id, node);
        Operand::Node(node)
    }

    /// Notes the op of a site, and names it after the object that it goes to.
    fn record(&mut self, id: SiteId, node: NodeId) {
        let (prepared, name) = (self.survey.prepared, &mut self.graph.ops[node].name);
        let object =
            prepared.origins.object_name(prepared.module, &prepared.function, self.survey.dependences.sites[id].value);
        *name = object.or(name.take());
        self.accesses.nodes[id].push(node);
    }

    /// What a load reads in one of the first iterations, read before the loop.
    fn preload(&mut self, id: SiteId, iteration: u32) -> InvariantId {
        let site = &self.survey.dependences.sites[id];
        let linear = site.exact().expect("only regular loads are done early");
        let start = &linear.start + &linear.steps[0].map_coefficients(|c| c * i128::from(iteration));
        let pointer = self.survey.prepared.module.layout.pointer();
        let address = self.entry.at_entry(&self.survey.scev, &mut self.graph, &start, &linear.steps[0], pointer);
        let when = self.entry.reaches(&mut self.graph, iteration);
        self.graph.invariants.intern(InvariantKind::Load { address, when }, site.ty)
    }

    /// The carried value that holds what a forwarded load reads in the iteration being walked.
    fn queue(&mut self, id: SiteId, distance: u32) -> CarriedId {
        if self.copy == 0 {
            let initial: Vec<InvariantId> = (0..distance).map(|iteration| self.preload(id, iteration)).collect();
            self.accesses.queues.push((id, initial.into_iter().map(|initial| self.graph.carry(initial)).collect()));
        }
        let queues = &self.accesses.queues;
        queues[queues.partition_point(|&(site, _)| site < id)].1[self.copy as usize]
    }

    pub fn store(&mut self, store: ValueId, predicate: Option<Operand>) {
        let (id, args) = (self.reuse.site_of[&store], &self.survey.prepared.function[store].args);
        let value = self.operand(args[1]);
        self.accesses.values.insert((id, self.copy), value);
        if self.reuse.uses[id].treatment == Treatment::Kept {
            let address = self.stream_address(id).unwrap_or_else(|| Address::Computed(self.operand(args[0])));
            let node = self.graph.push(NodeKind::Store(address, value), Type::VOID, predicate, false);
            self.record(id, node);
        }
    }

    /// Adds the one store that does for those at the end of each way into `join`.
    pub fn store_sunk(&mut self, join: PathBlockId, predicate: Option<Operand>) {
        let Some(ids) = self.reuse.sunk.get(&join) else { return };
        let function = &self.survey.prepared.function;
        let stores: Vec<ValueId> = ids.iter().map(|&id| self.survey.dependences.sites[id].value).collect();
        self.graph.origin = Some(stores[0]);
        let [pointer, value] = [0, 1].map(|arg| {
            let inputs: Vec<ValueId> = stores.iter().map(|&store| function[store].args[arg]).collect();
            self.merge(join, function[inputs[0]].ty, &inputs)
        });
        let address = self.stream_address(ids[0]).unwrap_or(Address::Computed(pointer));
        let node = self.graph.push(NodeKind::Store(address, value), Type::VOID, predicate, false);
        ids.iter().for_each(|&id| self.record(id, node));
    }

    /// The address of a regular site in the iteration being walked, unless the function already has it as an invariant.
    fn stream_address(&mut self, id: SiteId) -> Option<Address> {
        let (prepared, scev, site) = (self.survey.prepared, &self.survey.scev, &self.survey.dependences.sites[id]);
        // A load that has lost its predicate may have poison for its own address where only another way touches its
        // cell.
        let is_widened = self.reuse.uses[id].is_certain && !self.paths[self.paths.id_of(site.block)].is_certain;
        let linear =
            site.exact().filter(|_| is_widened || !self.survey.is_invariant(prepared.function[site.value].args[0]))?;
        let (layout, step) = (prepared.module.layout, &linear.steps[0]);
        let start = (&linear.start + &step.scaled(self.copy.into())?).reduced(layout.pointer_bits);
        let stride = step.scaled(self.unroll.into())?.reduced(layout.pointer_bits);
        if stride.is_zero() {
            let address = self.entry.at_entry(scev, &mut self.graph, &start, step, layout.pointer());
            return Some(Address::Computed(Operand::Invariant(address)));
        }
        let &mut (stream, included) =
            self.accesses.stream_ids.entry((start.variable_part(), step.clone())).or_insert_with(|| {
                let first = self.entry.at_entry(scev, &mut self.graph, &start, step, layout.pointer());
                let step = Expander::new(scev, &mut self.graph).expand(&stride, layout.offset());
                (self.accesses.streams.push(Stream { start: first, step }), start.constant())
            });
        Some(Address::Stream { stream, offset: layout.offset().signed((start.constant() - included) as u128) as i64 })
    }

    /// Feeds the queues of forwarded loads, and returns the streams and the dependences of the whole pass.
    pub fn close_accesses(&mut self) -> Result<(IndexVec<StreamId, Stream>, Vec<Dependence>), Skip> {
        for (id, queue) in &self.accesses.queues {
            let Treatment::Forwarded(source, distance) = self.reuse.uses[*id].treatment else { continue };
            for (&slot, ahead) in queue.iter().zip(self.unroll..) {
                let queued = queue.get(ahead as usize).map(|&later| Operand::Carried(later));
                self.graph.carried[slot].next =
                    queued.unwrap_or_else(|| self.accesses.values[&(source, ahead - distance)]);
            }
        }
        let mut dependences = Vec::new();
        for pair in &self.survey.dependences.pairs {
            let Some(distances) = &pair.distances else { continue };
            let [firsts, seconds] = [pair.first, pair.second].map(|id| &self.accesses.nodes[id]);
            link(firsts, seconds, distances[0], pair.within_iteration, &mut dependences);
            link(seconds, firsts, -distances[0], pair.within_iteration, &mut dependences);
            if dependences.len() > MAX_EDGES {
                return Err(Skip::TooManyDependences(MAX_EDGES));
            }
        }
        dependences.sort_unstable();
        dependences.dedup_by_key(|dependence| (dependence.from, dependence.to));
        Ok((std::mem::take(&mut self.accesses.streams), dependences))
    }
}

/// Adds the dependences between the ops of two sites, one for each iteration of a pass, that meet `range` iterations
/// apart.
fn link(froms: &[NodeId], tos: &[NodeId], range: Interval, within_iteration: bool, dependences: &mut Vec<Dependence>) {
    let (unroll, Some((first_from, first_to))) = (tos.len(), froms.first().zip(tos.first())) else { return };
    let nearest = range.lo.max(i128::from(!(within_iteration && first_from < first_to)));
    // Meetings further apart than a pass after the nearest are between the same ops again.
    let meetings = (range.hi - nearest + 1).clamp(0, unroll as i128) as usize;
    let (passes, copies) =
        ((nearest / unroll as i128).min(MAX_DISTANCE.into()) as u32, (nearest % unroll as i128) as usize);
    for (copy, &from) in froms.iter().enumerate() {
        for later in copy + copies..copy + copies + meetings {
            let (to, distance) = (tos[later % unroll], (passes + (later / unroll) as u32).min(MAX_DISTANCE));
            dependences.extend((from != to).then_some(Dependence { from, to, distance }));
        }
    }
}
