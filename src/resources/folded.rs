//! Reservation tables packed into words and folded at one II.

use std::cmp::Ordering;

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
        let first = self.requests.len();
        for held in table.uses.iter().filter(|held| held.units > 0) {
            let Some(field) = layout.field(held.resource) else { continue };
            for cycle in held.start..held.end() {
                let offset = if cycle < ii { cycle } else { cycle % ii };
                self.add(
                    first,
                    Request { offset, word: field.word, units: field.request(held.units), guards: field.guard() },
                );
            }
        }
    }

    /// Adds `request` to the sorted list that starts at `first`.
    #[inline]
    fn add(&mut self, first: usize, request: Request) {
        let key = |request: &Request| (request.word, request.offset);
        let own = &mut self.requests[first..];
        // Nearly always it belongs with the last request or after it.
        let place = match own.last().map(|last| key(last).cmp(&key(&request))) {
            None | Some(Ordering::Less) => return self.requests.push(request),
            Some(Ordering::Equal) => Ok(own.len() - 1),
            Some(Ordering::Greater) => own.binary_search_by_key(&key(&request), key),
        };
        match place {
            Ok(index) => {
                (own[index].units, own[index].guards) =
                    (own[index].units + request.units, own[index].guards | request.guards)
            }
            Err(index) => self.requests.insert(first + index, request),
        }
    }
}
