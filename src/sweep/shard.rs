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

    /// Whether this shard runs a loop under a setting. Neighbours go to different shards, which evens the load.
    pub(super) fn owns(self, unit: u32, subject: u32, setting: u32) -> bool {
        let position = u64::from(unit) + u64::from(subject) + u64::from(setting);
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
