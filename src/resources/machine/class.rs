//! An instruction class: its timing, and the ways in which it can hold the machine's units.

use super::{SlotId, UnitUse};
use crate::resources::{ReservationTable, Resources};

/// When an op reads and writes, in cycles from its issue and before any skew.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Timing {
    /// When the result is available.
    pub result: u32,
    /// When each operand is read. Those past the end are read at issue.
    pub operands: Vec<u32>,
    /// When a load reads memory.
    pub load_access: u32,
    /// When a stored value can be read back.
    pub store_available: u32,
    /// When the last instruction of a multi-instruction op issues.
    pub last_issue: u32,
    /// Whether the op waits for a pending write to its destination, which it would otherwise race.
    pub write_interlock: bool,
}

impl Timing {
    /// When the operand at `index` is read.
    pub fn operand(&self, index: usize) -> u32 {
        self.operands.get(index).copied().unwrap_or(0)
    }
}

/// One way to run a class, with every choice made that counting cannot leave open.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The slot and units that set it apart; empty if the class has no other variant.
    pub name: String,
    /// Its issue slot, on a skewed machine.
    pub slot: Option<SlotId>,
    /// That slot's skew.
    pub skew: u32,
    /// The units that it needs.
    pub units: Vec<UnitUse>,
    /// The same need in counted resources.
    pub table: ReservationTable,
}

/// The scheduling information that a group of operations shares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineClass {
    /// Its name in the machine file; the first, if identical classes were merged.
    pub name: String,
    /// When it reads and writes.
    pub timing: Timing,
    /// The ways to run it; never empty.
    pub variants: Vec<Variant>,
    /// IIs that the machine file forbids, ascending.
    pub declared_bad_iis: Vec<u32>,
}

impl MachineClass {
    /// The IIs at which no variant can be scheduled, ascending: the declared ones and those derived from the tables.
    pub fn bad_iis(&self, resources: &Resources) -> Vec<u32> {
        let mut bad = self.variants[0].table.bad_iis(resources);
        bad.retain(|&ii| self.variants.iter().all(|variant| variant.table.self_collision(resources, ii).is_some()));
        bad.extend(&self.declared_bad_iis);
        bad.sort_unstable();
        bad.dedup();
        bad
    }
}
