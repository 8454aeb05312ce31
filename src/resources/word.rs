//! Reservation words: one cycle's load on every resource, as bit fields of 64-bit words.
//!
//! A field is preloaded so that one unit too many carries into the guard bit above it. Reserving is an
//! add, releasing a subtract, and overuse one AND.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::ResourceId;

/// Where one resource is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Which of a cycle's words holds it.
    pub word: u32,
    /// The bit that stands for one unit.
    pub shift: u8,
    /// The width without the guard bit.
    pub width: u8,
}

impl Field {
    /// What to add to the word to take `units`.
    pub fn request(self, units: u32) -> u64 {
        u64::from(units) << self.shift
    }

    /// The bit that is set when the resource is overused.
    pub fn guard(self) -> u64 {
        1 << (self.shift + self.width)
    }
}

/// The fields of a set of resources. No field straddles two words.
#[derive(Clone, Debug)]
pub struct Layout {
    fields: IndexVec<ResourceId, Option<Field>>,
    idle: SmallVec<[u64; 2]>,
    guards: SmallVec<[u64; 2]>,
}

impl Layout {
    /// Gives a field to each resource that has a count; the others are never counted.
    pub fn new(counts: impl Iterator<Item = Option<u32>>) -> Self {
        let (mut idle, mut guards) = (SmallVec::from_slice(&[0]), SmallVec::from_slice(&[0]));
        let mut shift = 0;
        let mut allocate = |count: u32| {
            // A full field plus a request for `count` units still fits in `width + 1` bits.
            let width = u32::BITS - count.leading_zeros();
            if shift + width + 1 > u64::BITS {
                idle.push(0);
                guards.push(0);
                shift = 0;
            }
            let word = idle.len() - 1;
            idle[word] |= ((1 << width) - 1 - u64::from(count)) << shift;
            let field = Field { word: word as u32, shift: shift as u8, width: width as u8 };
            guards[word] |= field.guard();
            shift += width + 1;
            field
        };
        let fields = counts.map(|count| count.map(&mut allocate)).collect();
        Self { fields, idle, guards }
    }

    /// The field of a resource, if it is counted.
    pub fn field(&self, resource: ResourceId) -> Option<Field> {
        self.fields[resource]
    }

    /// The bits of the field that has this guard bit.
    pub fn field_below(&self, word: u32, guard: u64) -> u64 {
        let lower_guards = self.guards[word as usize] & (guard - 1);
        guard - (1 << (u64::BITS - lower_guards.leading_zeros()))
    }

    /// The words of a cycle in which nothing is held.
    pub fn idle_cycle(&self) -> &[u64] {
        &self.idle
    }
}
