//! What decides the problem that a loop becomes.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::resources::Machine;

/// A limit on every register file, in place of the machine's or the problem's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterLimit {
    /// At most this many in each file.
    AtMost(u32),
    /// No limit.
    Unlimited,
}

impl RegisterLimit {
    pub(super) fn count(self) -> Option<u32> {
        match self {
            Self::AtMost(count) => Some(count),
            Self::Unlimited => None,
        }
    }
}

impl FromStr for RegisterLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("unlimited") {
            return Ok(Self::Unlimited);
        }
        text.parse().map(Self::AtMost).map_err(|_| format!("`{text}` is neither a number nor `unlimited`"))
    }
}

impl fmt::Display for RegisterLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(count) => count.fmt(f),
            Self::Unlimited => f.write_str("unlimited"),
        }
    }
}

/// The machine, transformations and limits under which loops are scheduled.
#[derive(Clone, Debug)]
pub struct Setting {
    /// The machine for source loops.
    pub machine: Arc<Machine>,
    /// The limit on registers.
    pub registers: Option<RegisterLimit>,
    /// The limit on stages.
    pub max_stages: Option<u32>,
}
