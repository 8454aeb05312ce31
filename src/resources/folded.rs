//! Reservation tables packed into words and folded at one II.

use super::{Layout, ReservationTable};

/// What an op adds to one word of one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    /// Slots after the issue slot; less than the II.
    pub offset: u32,
    /// Which of the slot's words.
    pub word: u32,
    /// The units wanted, each in its field.
    pub units: u64,
    /// The guard bits of those fields, which is also the set of resources used.
    pub guards: u64,
}

impl Request {
    /// What a table's requests are sorted by.
    pub(crate) fn place(&self) -> (u32, u32) {
        (self.word, self.offset)
    }

    /// Adds `other` to this one if it is for the same word and slot, and says whether it was.
    #[inline]
    fn absorb(&mut self, other: &Self) -> bool {
        let is_same = self.place() == other.place();
        if is_same {
            (self.units, self.guards) = (self.units + other.units, self.guards | other.guards);
        }
        is_same
    }
}

/// The folded requirements of a list of tables.
#[derive(Clone, Debug, Default)]
pub struct Requirements {
    ends: Vec<u32>,
    requests: Vec<Request>,
}

impl Requirements {
    /// Replaces the contents with `tables` folded at `ii`; an absent table requires nothing.
    ///
    /// `ii` must not be a bad II of any table, so that no request can carry into the next field.
    pub fn fold<'t>(
        &mut self,
        tables: impl ExactSizeIterator<Item = Option<&'t ReservationTable>>,
        layout: &Layout,
        ii: u32,
    ) {
        self.ends.clear();
        self.ends.reserve(tables.len() + 1);
        self.ends.push(0);
        self.requests.clear();
        self.requests.reserve(2 * tables.len());
        for table in tables {
            if let Some(table) = table {
                self.push(table, layout, ii);
            }
            self.ends.push(self.requests.len() as u32);
        }
    }

    /// The requests of the table at `index`, ordered by word and offset.
    #[inline]
    pub fn of(&self, index: usize) -> &[Request] {
        &self.requests[self.ends[index] as usize..self.ends[index + 1] as usize]
    }

    fn push(&mut self, table: &ReservationTable, layout: &Layout, ii: u32) {
        let (first, mut is_sorted) = (self.requests.len(), true);
        for held in table.uses.iter().filter(|held| held.units > 0) {
            let Some(field) = layout.field(held.resource) else { continue };
            for cycle in held.start..held.end() {
                let offset = if cycle < ii { cycle } else { cycle % ii };
                let request =
                    Request { offset, word: field.word, units: field.request(held.units), guards: field.guard() };
                // Nearly always it belongs with the last request or after it.
                let last = self.requests[first..].last_mut();
                is_sorted &= last.as_ref().is_none_or(|last| last.place() <= request.place());
                if !last.is_some_and(|last| last.absorb(&request)) {
                    self.requests.push(request);
                }
            }
        }
        if !is_sorted {
            self.requests[first..].sort_unstable_by_key(Request::place);
            let mut last = first;
            for index in first + 1..self.requests.len() {
                let request = self.requests[index];
                if !self.requests[last].absorb(&request) {
                    last += 1;
                    self.requests[last] = request;
                }
            }
            self.requests.truncate(last + 1);
        }
    }
}
