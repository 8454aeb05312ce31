//! Each variable's part in the constraints.

use crate::modulo::model::Model;
use crate::problem::Groups;

/// What one variable holds of one resource in one slot.
#[derive(Clone, Copy)]
pub struct Hold {
    /// The resource's first cell.
    pub base: u32,
    pub offset: u32,
    pub units: i32,
}

impl Hold {
    /// The cell that it holds when its variable is in `slot`.
    #[inline]
    pub fn cell(&self, slot: u32, ii: i32) -> usize {
        let slot = slot + self.offset;
        (self.base + slot.min(slot.wrapping_sub(ii as u32))) as usize
    }
}

/// A link as seen from one end: that end must be at or after (`sign` 1) or before (-1) `other` by `gap`.
#[derive(Clone, Copy)]
pub struct Tie {
    pub constraint: u32,
    pub other: u32,
    pub gap: i32,
    pub sign: i32,
}

pub fn holds(model: &Model) -> Groups<Hold> {
    let (ii, uses) = (model.ii(), model.uses_by_resource());
    let holds = uses.items().iter().flat_map(|&(variable, held)| {
        let hold = move |cycle| Hold { base: held.resource.raw() * ii, offset: cycle % ii, units: held.units as i32 };
        (held.start..held.end()).map(move |cycle| (variable as usize, hold(cycle)))
    });
    Groups::new(model.variables.len(), holds)
}

/// The first cell of each register file in which a variable starts (-1) or ends (1) a lifetime.
pub fn lifetimes(model: &Model, first_cell: usize) -> Groups<(u32, i32)> {
    let files = (first_cell as u32..).step_by(model.ii() as usize).zip(&model.pressures);
    let ends = files.flat_map(|(base, pressure)| {
        pressure.values.iter().flat_map(move |span| [(span.start as usize, (base, -1)), (span.end as usize, (base, 1))])
    });
    Groups::new(model.variables.len(), ends)
}

pub fn ties(model: &Model, first_constraint: usize) -> Groups<Tie> {
    let ties = (first_constraint as u32..).zip(&model.links).flat_map(|(constraint, link)| {
        let tie = |other, sign| Tie { constraint, other, gap: link.gap as i32, sign };
        [(link.to as usize, tie(link.from, 1)), (link.from as usize, tie(link.to, -1))]
    });
    Groups::new(model.variables.len(), ties)
}
