//! Builds a [`Model`], one strongly connected component of the network at a time.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::network::{Network, Pressure, Span};
use super::{Model, Variable, reduce};
use crate::mii::{Distances, Link, NoDistances, spend};
use crate::modulo::limits::Limits;
use crate::modulo::{Instance, ModuloTable};
use crate::problem::{ClassId, Cycle, Groups, strong_components};

impl<'i> Model<'i> {
    /// Builds the model. A positive cycle means that no schedule at this II is within the limits.
    ///
    /// The elementary steps are taken from `budget`, whatever the result.
    pub fn new(instance: &'i Instance<'i>, ii: u32, limits: &Limits, budget: &mut u64) -> Result<Self, NoDistances> {
        let network = Network::new(instance, ii, limits);
        let outgoing = Groups::new(network.nodes, network.links.iter().map(|link| (link.from as usize, *link)));
        let (count, component_of) = strong_components(&outgoing, |link| Some(link.to as usize));
        let components = Groups::new(count, (0..).zip(&component_of).map(|(node, &id)| (id as usize, node)));
        spend(budget, 16 * (network.links.len() + network.nodes))?;
        let table = ModuloTable::new(instance, ii);
        let (variables, links, orderings, pressures) = Default::default();
        let mut model =
            Self { instance, table, variables, links, orderings, pressures, network, components, component_of };
        model.add_components(&outgoing, budget)?;
        model.order_free_ops();
        model.renumber_pressures();
        Ok(model)
    }

    fn class_of(&self, node: u32) -> Option<ClassId> {
        let class = self.instance.problem.ops[*self.instance.graph.order().get(node as usize)?].class;
        self.table.constrains(class).then_some(class)
    }

    /// Which nodes become variables. A barrier's start makes the best anchor, and stands in for many links.
    fn kept_nodes(&self) -> Vec<bool> {
        let mut is_kept: Vec<bool> = (0..self.network.nodes as u32).map(|node| self.class_of(node).is_some()).collect();
        let spans = self.network.pressures.iter().flat_map(|pressure| &pressure.values);
        let ends = spans.flat_map(|span| [span.start, span.end]).chain(self.network.origin).map(|node| node as usize);
        let barriers = self.instance.barrier_starts().map(|op| self.instance.graph.position(op));
        ends.chain(barriers).for_each(|node| is_kept[node] = true);
        is_kept
    }

    fn add_components(&mut self, outgoing: &Groups<Link>, budget: &mut u64) -> Result<(), NoDistances> {
        let is_kept = self.kept_nodes();
        let kept = is_kept.iter().zip(0..).filter(|(is_kept, _)| **is_kept);
        let kept = Groups::new(
            self.components.count(),
            kept.map(|(_, node)| (self.component_of[node as usize] as usize, node)),
        );
        let mut largest_first: Vec<usize> = (0..kept.count()).filter(|&id| !kept[id].is_empty()).collect();
        largest_first.sort_by_key(|&id| Reverse(kept[id].len()));
        let mut least_live = vec![0; self.network.pressures.len()];
        for id in largest_first {
            match kept[id] {
                [node] if Some(node) != self.network.origin => {
                    self.variables.push(Variable {
                        node,
                        class: self.class_of(node),
                        earliest: 0,
                        latest: self.anchor_room(),
                    });
                }
                ref nodes => {
                    let distances = self.distances(id, nodes, outgoing, budget)?;
                    self.check_lifetimes(nodes, &distances, &mut least_live)?;
                    self.add_component(nodes, &distances, budget)?;
                }
            }
        }
        Ok(())
    }

    /// The latest time of the next component's anchor: all lie in the first II, and the first at 0.
    fn anchor_room(&self) -> i32 {
        if self.variables.is_empty() { 0 } else { self.ii() as i32 - 1 }
    }

    fn distances(
        &self,
        id: usize,
        kept: &[u32],
        outgoing: &Groups<Link>,
        budget: &mut u64,
    ) -> Result<Distances, NoDistances> {
        let members = &self.components[id];
        let index = |node: u32| members.partition_point(|&member| member < node) as u32;
        let mut links = Vec::new();
        for (from, &node) in (0..).zip(members) {
            let inside =
                outgoing[node as usize].iter().filter(|link| self.component_of[link.to as usize] as usize == id);
            links.extend(inside.map(|link| (from as usize, Link { from, to: index(link.to), gap: link.gap })));
        }
        let kept: Vec<u32> = kept.iter().map(|&node| index(node)).collect();
        Distances::new(&Groups::new(members.len(), links.iter().copied()), &kept, self.ii(), budget)
    }

    /// Adds these nodes' shortest lifetimes to `least_live`, and fails if the registers cannot hold the sum.
    fn check_lifetimes(
        &self,
        nodes: &[u32],
        distances: &Distances,
        least_live: &mut [Cycle],
    ) -> Result<(), NoDistances> {
        for (Pressure { values, limit }, least) in self.network.pressures.iter().zip(least_live) {
            let length = |(start, node): (usize, &u32)| {
                let span = values[values.binary_search_by_key(node, |span| span.start).ok()?];
                Some(Cycle::from(distances.get(start, nodes.binary_search(&span.end).ok()?)))
            };
            *least += nodes.iter().enumerate().filter_map(length).sum::<Cycle>();
            if *least > Cycle::from(*limit) * Cycle::from(self.ii()) {
                return Err(NoDistances::PositiveCycle);
            }
        }
        Ok(())
    }

    fn add_component(&mut self, nodes: &[u32], distances: &Distances, budget: &mut u64) -> Result<(), NoDistances> {
        let (anchor, first, room) = (reduce::best_anchor(distances), self.variables.len(), self.anchor_room());
        for (index, &node) in nodes.iter().enumerate() {
            let earliest = distances.get(anchor, index).max(-distances.span);
            let latest = room + (-distances.get(index, anchor)).min(distances.span);
            self.variables.push(Variable { node, class: self.class_of(node), earliest, latest });
        }
        let renumber = |link: Link| Link { from: first as u32 + link.from, to: first as u32 + link.to, ..link };
        self.links.extend(reduce::essential_links(distances, budget)?.into_iter().map(renumber));
        if self.network.pressures.is_empty() {
            let table = |index: usize| self.variables[first + index].class.map(|class| self.table.requests(class));
            let are_alike = |a, b| table(a).is_some() && table(a) == table(b);
            self.orderings.extend(reduce::dominances(distances, are_alike).into_iter().map(renumber));
        }
        Ok(())
    }

    /// Ops that no link ties down differ only by their tables, and are kept in the order of their slots.
    fn order_free_ops(&mut self) {
        let tied = self.links.iter().map(|link| link.from.max(link.to) + 1).max().unwrap_or(0);
        let mut last_alike = FxHashMap::default();
        for (to, variable) in (0..).zip(&self.variables).skip(tied as usize) {
            let previous = variable.class.and_then(|class| last_alike.insert(self.table.requests(class), to));
            self.orderings.extend(previous.map(|from| Link { from, to, gap: 0 }));
        }
    }

    fn renumber_pressures(&mut self) {
        let mut variable_of = vec![0; self.network.nodes];
        (0..).zip(&self.variables).for_each(|(index, variable)| variable_of[variable.node as usize] = index);
        self.pressures = std::mem::take(&mut self.network.pressures);
        for Span { start, end } in self.pressures.iter_mut().flat_map(|pressure| &mut pressure.values) {
            (*start, *end) = (variable_of[*start as usize], variable_of[*end as usize]);
        }
    }
}
