//! Keeps both ends of every window off the slots that fixed ops have filled.

use super::literal::{Literal, Side};
use super::trail::{Conflict, Reason, Trail};
use crate::modulo::ModuloTable;
use crate::modulo::model::Model;
use crate::problem::ClassId;
use crate::resources::Request;

#[derive(Clone, Copy)]
struct Reserved {
    variable: u32,
    class: ClassId,
    time: i32,
    slot: u32,
    level: u32,
}

pub struct Timetable<'i> {
    table: ModuloTable<'i>,
    /// The class of each variable that holds resources and is not in the table yet.
    waiting: Vec<Option<ClassId>>,
    classes: Vec<Option<ClassId>>,
    reserved: Vec<Reserved>,
    /// How many of the reserved ops all the windows have been checked against.
    swept: usize,
}

impl<'i> Timetable<'i> {
    pub fn new(model: &Model<'i>) -> Self {
        let classes: Vec<_> = model.variables.iter().map(|variable| variable.class).collect();
        let reserved = Vec::with_capacity(classes.len());
        Self { table: model.table.clone(), waiting: classes.clone(), classes, reserved, swept: usize::MAX }
    }

    /// Moves one end of a window on by a cycle if the op does not fit there, or reserves a fixed op that does.
    #[inline]
    pub fn check(&mut self, side: Side, trail: &mut Trail) -> Result<(), Conflict> {
        let Some(class) = self.waiting[side.variable() as usize] else { return Ok(()) };
        let bound = trail.bound(side);
        let (time, slot) = self.position(side, bound);
        for (request, wanted) in (0..).zip(self.table.requests(class)) {
            let overuse = self.table.overuse(wanted, slot);
            if overuse != 0 {
                let (guard, reserved) = (overuse.trailing_zeros() as u8, self.reserved.len() as u32);
                return trail.assert(Literal { side, bound: bound + 1 }, Reason::Table { request, guard, reserved });
            }
        }
        if bound + trail.bound(side.opposite()) == 0 {
            self.table.reserve(class, slot);
            self.waiting[side.variable() as usize] = None;
            self.reserved.push(Reserved { variable: side.variable(), class, time, slot, level: trail.level() });
        }
        Ok(())
    }

    /// Checks every window if the table has changed, and says whether it had.
    pub fn sweep(&mut self, trail: &mut Trail) -> Result<bool, Conflict> {
        if std::mem::replace(&mut self.swept, self.reserved.len()) == self.reserved.len() {
            return Ok(false);
        }
        Side::all(self.waiting.len()).try_for_each(|side| self.check(side, trail))?;
        Ok(true)
    }

    pub fn undo_to(&mut self, level: u32) {
        while let Some(op) = self.reserved.pop_if(|op| op.level > level) {
            self.table.release(op.class, op.slot);
            self.waiting[op.variable as usize] = Some(op.class);
        }
        self.swept = self.reserved.len();
    }

    /// The literals behind a [`Reason::Table`] for `pushed`.
    pub fn explain(&self, pushed: Literal, (request, guard, reserved): (u32, u8, u32), out: &mut Vec<Literal>) {
        let Some(class) = self.classes[pushed.side.variable() as usize] else { return };
        let (_, slot) = self.position(pushed.side, pushed.bound - 1);
        let (requests, request) = (self.table.requests(class), request as usize);
        let (wanted, layout) = (&requests[request], self.table.layout());
        let (field, cell) = (layout.field_below(wanted.word, 1 << guard), self.table.index(wanted, slot));
        let (sooner, later) = leeway(requests, request, field);
        out.push(Literal { bound: pushed.bound - 1 - if pushed.side.is_lower() { sooner } else { later }, ..pushed });
        let mut load = (layout.idle_cycle()[wanted.word as usize] & field) + (wanted.units & field);
        for holder in &self.reserved[..reserved as usize] {
            let requests = self.table.requests(holder.class);
            let is_there = |held: &Request| self.table.index(held, holder.slot) == cell && held.units & field != 0;
            let Some(index) = requests.iter().position(is_there) else { continue };
            let (sooner, later) = leeway(requests, index, field);
            out.push(Literal::at_least(holder.variable, holder.time - sooner));
            out.push(Literal::at_most(holder.variable, holder.time + later));
            load += requests[index].units & field;
            if load > field {
                return;
            }
        }
    }

    #[inline]
    fn position(&self, side: Side, bound: i32) -> (i32, u32) {
        let time = if side.is_lower() { bound } else { -bound };
        (time, time.rem_euclid(self.table.ii() as i32) as u32)
    }
}

/// How much sooner and later an op could issue and still hold as much of `field` in the cycle of one request.
fn leeway(requests: &[Request], index: usize, field: u64) -> (i32, i32) {
    let own = requests[index];
    let continues = |&(step, other): &(u32, &Request)| {
        other.word == own.word && other.offset.abs_diff(own.offset) == step && other.units & field >= own.units & field
    };
    let after = (1..).zip(&requests[index + 1..]).take_while(continues).count();
    let before = (1..).zip(requests[..index].iter().rev()).take_while(continues).count();
    (after as i32, before as i32)
}
