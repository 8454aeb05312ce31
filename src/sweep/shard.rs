//! One of several equal parts of a sweep.

use std::fmt;
use std::str::FromStr;

/// Part `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    pub(super) count: u32,
    pub(super) index: u32,
}

impl Shard {
    /// The whole sweep.
    pub const WHOLE: Self = Self { count: 1, index: 1 };
    /// The most shards that a sweep can have.
    pub const MAX_COUNT: u32 = 100_000;

    /// Whether this shard runs a loop under one of its `settings`. Neighbours go to different shards, and each loop
    /// starts at another setting, which evens the load.
    pub(super) fn owns(self, piece: u32, subject: u32, setting: u32, settings: u32) -> bool {
        let (number, settings) = (u64::from(piece) + u64::from(subject), u64::from(settings));
        let position = number * settings + (number + u64::from(setting)) % settings;
        position % u64::from(self.count) + 1 == u64::from(self.index)
    }

    pub(super) fn file_stem(self) -> String {
        format!("{}-of-{}", self.index, self.count)
    }

    pub(super) fn from_file_stem(stem: &str) -> Option<Self> {
        stem.replace("-of-", "/").parse().ok()
    }
}

impl FromStr for Shard {
    type Err = String;

    /// Reads `I/N`. `0/N` is `N/N`, so that a job array may count from 0 or from 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((0, count @ 1..=Self::MAX_COUNT)) => Ok(Self { count, index: count }),
            Some((index, count @ 1..=Self::MAX_COUNT)) if index <= count => Ok(Self { count, index }),
            _ => Err(format!("expected I/N, with I from 1 to N and N at most {}", Self::MAX_COUNT)),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn shards_have_equal_parts_even_if_they_outnumber_the_loops() {
        for index in 1..=100 {
            let shard = Shard { count: 100, index };
            assert_eq!(
                iproduct!(0..20, 0..10).filter(|&(piece, setting)| shard.owns(piece, 0, setting, 10)).count(),
                2
            );
        }
    }
}
