//! The target's `datalayout` string.

use std::collections::BTreeMap;

use crate::ir::Layout;

/// The sizes and alignments of a target's types. Sizes are in bits and alignments in bytes.
pub(super) struct DataLayout {
    pub basics: Layout,
    /// The size and alignment of a pointer, by address space.
    pointers: BTreeMap<u32, (u32, u64)>,
    /// Alignments by kind (`i`, `f` or `v`) and size.
    alignments: BTreeMap<(char, u64), u64>,
    pub aggregate_align: u64,
    /// Whether some pointer of the usual width has bits that indexing leaves alone.
    pub has_narrow_indices: bool,
}

impl Default for DataLayout {
    fn default() -> DataLayout {
        DataLayout {
            basics: Layout::default(),
            pointers: [(0, (64, 8))].into(),
            alignments: [(('i', 8), 1), (('i', 16), 2), (('i', 32), 4), (('i', 64), 4)].into(),
            aggregate_align: 1,
            has_narrow_indices: false,
        }
    }
}

impl DataLayout {
    pub fn parse(text: &str) -> Option<DataLayout> {
        let (mut layout, mut narrowly_indexed) = (DataLayout::default(), Vec::new());
        for item in text.split('-').filter(|item| !item.is_empty()) {
            let mut characters = item.chars();
            let kind = characters.next()?;
            let mut numbers = characters.as_str().split(':').map(|field| field.trim_start_matches(char::is_alphabetic));
            let mut next =
                || numbers.next().and_then(|field| if field.is_empty() { Some(0) } else { field.parse::<u32>().ok() });
            let bytes = |bits: u32| u64::from(bits / 8).max(1);
            match kind {
                'e' | 'E' => layout.basics.big_endian = kind == 'E',
                'p' => {
                    let (space, bits, align, _preferred, index_bits) = (next()?, next()?, next()?, next(), next());
                    layout.pointers.insert(space, (bits, bytes(align)));
                    narrowly_indexed.extend(index_bits.filter(|&index| index != bits).map(|_| bits));
                }

                'i' | 'f' | 'v' => layout.alignments.extend([((kind, next()?.into()), bytes(next()?))]),
                'a' => layout.aggregate_align = next().and_then(|_| next()).map(bytes)?,
                _ => {}
            }
        }
        let bits = layout.pointer(0).0;
        (layout.basics.pointer_bits, layout.has_narrow_indices) = (bits, narrowly_indexed.contains(&bits));
        ((8..=64).contains(&bits) && bits.is_multiple_of(8)).then_some(layout)
    }

    /// The size and alignment of a pointer into an address space.
    pub fn pointer(&self, space: u32) -> (u32, u64) {
        *self.pointers.get(&space).unwrap_or(&self.pointers[&0])
    }

    /// An integer is aligned as the next size that is listed, or else as the largest.
    pub fn integer_align(&self, bits: u64) -> u64 {
        let larger = self.alignments.range(('i', bits)..=('i', u64::MAX)).next();
        larger.or_else(|| self.alignments.range(('i', 0)..('i', bits)).next_back()).map_or(1, |(_, &align)| align)
    }

    /// A number (`f`) or vector (`v`) whose size is not listed is aligned to its size.
    pub fn natural_align(&self, kind: char, bits: u64) -> u64 {
        self.alignments.get(&(kind, bits)).copied().unwrap_or(bits.div_ceil(8).next_power_of_two())
    }
}
