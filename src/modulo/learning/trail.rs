//! Bounds on the variables, and the history of how each came about.

use super::literal::{Literal, Side};
use crate::modulo::model::Model;

/// Why a bound was raised.
#[derive(Clone, Copy, Debug)]
pub enum Reason {
    Decision,
    /// The other side is at least this one less `gap`.
    Link {
        from: Side,
        gap: i32,
    },
    /// Every other literal of this learnt clause is false.
    Clause(u32),
    /// At the bound before, the op would overuse a field, given the first `reserved` ops in the table.
    Table {
        request: u32,
        guard: u8,
        reserved: u32,
    },
    /// These literals of [`Trail::notes`] hold.
    Noted {
        start: u32,
        end: u32,
    },
}

/// One raising of one bound.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub side: Side,
    pub old: i32,
    pub new: i32,
    pub level: u32,
    previous: u32,
    pub reason: Reason,
}

/// A literal that must hold for `reason`, although its opposite does.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub literal: Option<Literal>,
    pub reason: Reason,
}

const NO_EVENT: u32 = u32::MAX;

pub struct Trail {
    bounds: Vec<i32>,
    /// The bounds that hold without any decision.
    settled: Vec<i32>,
    latest_event: Vec<u32>,
    /// Added to a bound, numbers the literals of all sides from 0.
    offsets: Vec<i32>,
    pub literal_count: usize,
    pub events: Vec<Event>,
    /// Explanations written out by propagators.
    pub notes: Vec<Literal>,
    /// For each decision, the events and notes before it.
    levels: Vec<(usize, usize)>,
}

impl Trail {
    pub fn new(model: &Model) -> Self {
        let bounds: Vec<i32> =
            model.variables.iter().flat_map(|variable| [variable.earliest, -variable.latest]).collect();
        let mut literal_count = 0;
        let number = |side: Side| {
            let offset = literal_count - bounds[side.index()];
            literal_count += 1 - bounds[side.index()] - bounds[side.opposite().index()];
            offset
        };
        let offsets = Side::all(model.variables.len()).map(number).collect();
        Self {
            settled: bounds.clone(),
            latest_event: vec![NO_EVENT; bounds.len()],
            offsets,
            literal_count: literal_count as usize,
            events: Vec::with_capacity(4 * bounds.len()),
            notes: Vec::new(),
            levels: Vec::new(),
            bounds,
        }
    }

    #[inline]
    pub fn bound(&self, side: Side) -> i32 {
        self.bounds[side.index()]
    }

    /// A variable's earliest and latest time.
    #[inline]
    pub fn window(&self, variable: u32) -> (i32, i32) {
        (self.bound(Side::lower(variable)), -self.bound(Side::upper(variable)))
    }

    #[inline]
    pub fn holds(&self, literal: Literal) -> bool {
        self.bound(literal.side) >= literal.bound
    }

    /// Whether a literal holds without any decision.
    #[inline]
    pub fn is_settled(&self, literal: Literal) -> bool {
        self.settled[literal.side.index()] >= literal.bound
    }

    /// A number below `literal_count`, for a literal inside its variable's first window.
    #[inline]
    pub fn number(&self, literal: Literal) -> usize {
        (self.offsets[literal.side.index()] + literal.bound) as usize
    }

    /// The number of decisions in force.
    #[inline]
    pub fn level(&self) -> u32 {
        self.levels.len() as u32
    }

    /// The event that made a literal hold, which must hold and not be settled.
    #[inline]
    pub fn cause(&self, literal: Literal) -> usize {
        let mut index = self.latest_event[literal.side.index()] as usize;
        while self.events[index].old >= literal.bound {
            index = self.events[index].previous as usize;
        }
        index
    }

    /// Makes a literal hold.
    #[inline]
    pub fn assert(&mut self, literal: Literal, reason: Reason) -> Result<(), Conflict> {
        let (side, old) = (literal.side.index(), self.bound(literal.side));
        if old >= literal.bound {
            return Ok(());
        }
        if self.holds(!literal) {
            return Err(Conflict { literal: Some(literal), reason });
        }
        let previous = std::mem::replace(&mut self.latest_event[side], self.events.len() as u32);
        self.events.push(Event { side: literal.side, old, new: literal.bound, level: self.level(), previous, reason });
        self.bounds[side] = literal.bound;
        if self.levels.is_empty() {
            self.settled[side] = literal.bound;
        }
        Ok(())
    }

    /// Writes down literals that hold, as a reason.
    pub fn note(&mut self, literals: impl Iterator<Item = Literal>) -> Reason {
        let start = self.notes.len() as u32;
        self.notes.extend(literals.filter(|literal| self.settled[literal.side.index()] < literal.bound));
        Reason::Noted { start, end: self.notes.len() as u32 }
    }

    pub fn open_level(&mut self) {
        self.levels.push((self.events.len(), self.notes.len()));
    }

    /// Undoes everything after the first `level` decisions. `on_freed` hears of each variable that was fixed.
    pub fn undo_to(&mut self, level: u32, mut on_freed: impl FnMut(u32, i32)) {
        let Some(&(events, notes)) = self.levels.get(level as usize) else { return };
        for event in self.events.drain(events..).rev() {
            let (side, variable) = (event.side.index(), event.side.variable());
            if event.new + self.bounds[event.side.opposite().index()] == 0 {
                on_freed(variable, self.bounds[Side::lower(variable).index()]);
            }
            (self.bounds[side], self.latest_event[side]) = (event.old, event.previous);
        }
        self.notes.truncate(notes);
        self.levels.truncate(level as usize);
    }
}
