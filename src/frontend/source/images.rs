//! The bytes of globals' initializers.

use super::{Fault, unsupported};

/// The most bytes that the initializers of a file may reach, in all. The contents of any more stay unknown.
const MAX_BYTES: u64 = 64 << 20;

/// Counts the bytes of a file's initializers, since one value far into an array costs all that come before it.
#[derive(Default)]
pub(in crate::frontend) struct Images {
    used: u64,
}

impl Images {
    /// The `count` bytes at `offset` in `image`, which is filled with zeros as far as that.
    pub fn place<'i>(&mut self, image: &'i mut Vec<u8>, offset: u64, count: u64) -> Result<&'i mut [u8], Fault> {
        let end = offset.saturating_add(count);
        let growth = end.saturating_sub(image.len() as u64);
        if growth > MAX_BYTES - self.used {
            return unsupported("an initializer this large");
        }
        self.used += growth;
        image.resize(image.len() + growth as usize, 0);
        Ok(&mut image[offset as usize..end as usize])
    }
}
