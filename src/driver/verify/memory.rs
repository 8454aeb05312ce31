//! Sparse byte memory, and the objects that divide its addresses.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::recipe::InputSite;
use crate::ir::interp::Trap;
use crate::ir::{GlobalId, Layout};

const PAGE: u64 = 64;

/// Bytes, each of which may be unknown.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Bytes(FxHashMap<u64, [Option<u8>; PAGE as usize]>);

impl Bytes {
    /// The pieces of `address..address + size` that lie in one page: the page, and the range in it and in the whole.
    fn pieces(address: u64, size: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
        (address / PAGE..(address + size as u64).div_ceil(PAGE)).map(move |page| {
            let (start, end) = (address.max(page * PAGE), (address + size as u64).min((page + 1) * PAGE));
            let from = |base: u64| (start - base) as usize..(end - base) as usize;
            (page, from(page * PAGE), from(address))
        })
    }

    pub fn read(&self, address: u64, into: &mut [Option<u8>]) {
        for (page, within, part) in Self::pieces(address, into.len()) {
            if let Some(page) = self.0.get(&page) {
                into[part].copy_from_slice(&page[within]);
            }
        }
    }

    /// Sets the bytes that are given.
    pub fn write(&mut self, address: u64, bytes: &[Option<u8>]) {
        for (page, within, part) in Self::pieces(address, bytes.len()) {
            let page = self.0.entry(page).or_insert([None; PAGE as usize]);
            page[within].iter_mut().zip(&bytes[part]).for_each(|(old, new)| *old = new.or(*old));
        }
    }

    /// The lowest address at which two memories differ, with the byte in each.
    pub fn first_difference(&self, other: &Self) -> Option<(u64, [Option<u8>; 2])> {
        let pages = self.0.keys().chain(other.0.keys());
        let page = *pages.filter(|page| self.0.get(page) != other.0.get(page)).min()?;
        let bytes = |index: u64| [self, other].map(|memory| memory.0.get(&page).and_then(|page| page[index as usize]));
        (0..PAGE).map(|index| (page * PAGE + index, bytes(index))).find(|(_, [a, b])| a != b)
    }
}

/// How an object came to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Argument(usize),
    Global(GlobalId),
    Local,
    /// A pointer to it was read from memory or returned by a call.
    Reached,
}

#[derive(Clone)]
pub(super) struct Object {
    pub site: InputSite,
    pub origin: Origin,
    /// The offsets that may be accessed.
    pub extent: Range<i64>,
    /// Whether the extent still grows to cover each access.
    pub grows: bool,
    /// Whether a second pointer may point into it.
    pub may_overlap: bool,
    /// The largest access to it inside the loop, in bytes.
    pub loop_access: u64,
}

/// Objects, far apart. An object's offset 0 is in the middle of its share of the addresses.
#[derive(Clone)]
pub(super) struct Objects {
    pub all: Vec<Object>,
    /// The logarithm of each one's share.
    share: u32,
    capacity: usize,
}

impl Objects {
    pub fn new(layout: Layout) -> Self {
        let share = layout.pointer_bits.min(64) * 5 / 8;
        Self { all: Vec::new(), share, capacity: (1 << (layout.pointer_bits.min(64) - share - 1).min(20)) - 1 }
    }

    /// Adds an object of a known size, or else one that grows, and returns its index.
    pub fn add(&mut self, site: InputSite, origin: Origin, size: Option<u64>) -> Result<usize, Trap> {
        if self.all.len() == self.capacity || size.is_some_and(|size| size > self.reach() as u64) {
            return Err(Trap::Exhausted);
        }
        let (extent, grows) = (0..size.unwrap_or(0) as i64, size.is_none());
        self.all.push(Object { site, origin, extent, grows, may_overlap: true, loop_access: 0 });
        Ok(self.all.len() - 1)
    }

    pub fn address(&self, object: usize) -> u64 {
        (2 * object as u64 + 3) << (self.share - 1)
    }

    /// The object nearest to an address, and the offset in it.
    pub fn locate(&self, address: u64) -> Option<(usize, i64)> {
        let object = ((address >> self.share) as usize).checked_sub(1).filter(|&object| object < self.all.len())?;
        Some((object, address.wrapping_sub(self.address(object)) as i64))
    }

    /// Like [`Self::locate`], for an access, which must be within the object or make it grow.
    pub fn access(&mut self, address: u64, bytes: u64) -> Result<(usize, i64), Trap> {
        let out_of_bounds = || Trap::OutOfBounds { address, bytes };
        let (index, start) = self.locate(address).ok_or_else(out_of_bounds)?;
        let (reach, end, object) = (self.reach(), start + bytes as i64, &mut self.all[index]);
        if object.grows && -reach <= start && end <= reach {
            let known = if object.extent.is_empty() { start..end } else { object.extent.clone() };
            object.extent = known.start.min(start)..known.end.max(end);
        }
        if object.extent.start <= start && end <= object.extent.end { Ok((index, start)) } else { Err(out_of_bounds()) }
    }

    /// How far from its offset 0 an object may extend: a small part of its share, so that a wild index misses.
    fn reach(&self) -> i64 {
        1 << (self.share - 2).min(28)
    }
}
