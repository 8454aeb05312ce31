//! Names the units that each op holds, by a matching in each cycle of the kernel.

use index_vec::{IndexVec, index_vec};

use super::Shape;
use crate::lower::Lowered;
use crate::problem::OpId;
use crate::resources::Machine;
use crate::resources::machine::{UnitId, UnitSet};

/// One unit that an op needs in one cycle.
struct Need {
    slot: u32,
    op: OpId,
    /// Counted from the op's issue.
    cycle: u32,
    choice: UnitSet,
}

/// For each op, its units by the cycle from its issue. A need that a bad schedule leaves unmet is left out.
pub(super) fn assign(lowered: &Lowered, shape: &Shape, machine: &Machine) -> IndexVec<OpId, Vec<(u32, UnitId)>> {
    let mut needs = Vec::new();
    for (op, instruction) in lowered.ops.iter_enumerated() {
        for held in &instruction.variant(machine).units {
            for cycle in held.start..held.start + held.cycles {
                let slot = (shape.cycle(op) + cycle) % shape.ii;
                needs.extend((0..held.count).map(|_| Need { slot, op, cycle, choice: held.choice }));
            }
        }
    }
    needs.sort_by_key(|need| need.slot);
    let mut assigned = index_vec![Vec::new(); lowered.ops.len()];
    for needs in needs.chunk_by(|a, b| a.slot == b.slot) {
        let mut holders = index_vec![None; machine.units.len()];
        for need in 0..needs.len() {
            augment(needs, need, &mut holders, &mut Vec::new());
        }
        for (unit, need) in holders.iter_enumerated().filter_map(|(unit, holder)| Some((unit, &needs[(*holder)?]))) {
            assigned[need.op].push((need.cycle, unit));
        }
    }
    assigned.iter_mut().for_each(|units| units.sort_unstable());
    assigned
}

/// Finds `need` a unit, moving other needs if it must.
fn augment(needs: &[Need], need: usize, holders: &mut IndexVec<UnitId, Option<usize>>, seen: &mut Vec<UnitId>) -> bool {
    let choice = needs[need].choice;
    let free = choice.iter().find(|&unit| holders[unit].is_none());
    let found = free.or_else(|| {
        choice.iter().find(|&unit| {
            !seen.contains(&unit) && {
                seen.push(unit);
                holders[unit].is_some_and(|holder| augment(needs, holder, holders, seen))
            }
        })
    });
    found.inspect(|&unit| holders[unit] = Some(need)).is_some()
}
