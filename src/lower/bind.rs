//! Gives each op a variant of its class: a slot, and any unit that counting cannot leave open.

use index_vec::{IndexVec, index_vec};

use super::MachineOp;
use crate::problem::OpId;
use crate::resources::machine::Variant;
use crate::resources::{Machine, ResourceId};

/// Balances the load, least flexible ops first. Within the load that cannot be avoided, skew shortens paths.
pub(super) fn bind(ops: &mut IndexVec<OpId, MachineOp>, machine: &Machine) {
    let variants = |op: &MachineOp| &machine.classes[op.class].variants;
    let mut order: Vec<OpId> = ops.indices().collect();
    order.sort_by_key(|&op| variants(&ops[op]).len());
    let floor = (ops.len() as u64).div_ceil(machine.issue_width.into());
    let mut load = Load { machine, held: index_vec![0; machine.resources.len()], peak: floor };
    let mut skews: IndexVec<OpId, Option<u32>> = index_vec![None; ops.len()];
    for id in order {
        let op = &ops[id];
        // An op that is more skewed than its producer can issue that much sooner.
        let producer_skew =
            op.producers().filter_map(|(_, from, distance)| skews[from].filter(|_| distance == 0)).min();
        let cost = |variant: &Variant| {
            let (cycles, crowding) = load.with(variant);
            (cycles.max(load.peak), producer_skew.map_or(variant.skew > 0, |skew| variant.skew <= skew), crowding)
        };
        let choices = variants(op).iter().enumerate();
        let Some((index, variant)) = choices.min_by_key(|(_, variant)| cost(variant)) else { continue };
        load.add(variant);
        (ops[id].variant, skews[id]) = (index, Some(variant.skew));
    }
}

struct Load<'m> {
    machine: &'m Machine,
    held: IndexVec<ResourceId, u64>,
    /// The II that the ops bound so far need.
    peak: u64,
}

impl Load<'_> {
    /// The cycles that the busiest of a variant's resources would need, and the sum over all of them in 256ths.
    fn with(&self, variant: &Variant) -> (u64, u64) {
        variant.table.uses.iter().fold((0, 0), |(cycles, crowding), held| {
            let total = self.held[held.resource] + variant.table.total(held.resource);
            let count = u64::from(self.machine.resources[held.resource].count);
            (cycles.max(total.div_ceil(count)), crowding + total * 256 / count)
        })
    }

    fn add(&mut self, variant: &Variant) {
        self.peak = self.peak.max(self.with(variant).0);
        for held in &variant.table.uses {
            self.held[held.resource] += held.total();
        }
    }
}
