//! The shape of a machine file, once its layers are merged.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::{AddressMode, LoopControl, Operation};
use crate::input::Fault;

/// Entries by name.
pub(super) type Named<T> = BTreeMap<Spanned<String>, T>;

/// The entries in the order in which they were written.
pub(super) fn in_file_order<T>(entries: &Named<T>) -> Vec<(&Spanned<String>, &T)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|(name, _)| name.span().start);
    entries
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Description {
    pub name: Option<String>,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub sources: Vec<String>,
    #[serde(default)]
    pub assumed: Vec<String>,
    #[serde(default)]
    pub predication: bool,
    #[serde(default)]
    pub cmov: bool,
    #[serde(default)]
    pub non_faulting_loads: bool,
    pub addressing: Option<Vec<AddressMode>>,
    pub max_offset: Option<u32>,
    #[serde(default)]
    pub loop_control: LoopControl,
    #[serde(default)]
    pub mispredict_penalty: Cycles,
    #[serde(default)]
    pub write_interlock: bool,
    pub units: Spanned<Named<Spanned<u32>>>,
    #[serde(default)]
    pub slots: Named<SlotEntry>,
    pub registers: FileEntries,
    pub classes: Spanned<Named<ClassEntry>>,
}

/// A time or a duration, within a limit that keeps every sum of them in range.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "i64")]
pub(super) struct Cycles(pub u32);

impl TryFrom<i64> for Cycles {
    type Error = String;

    fn try_from(cycles: i64) -> Result<Self, String> {
        const MAX: u32 = 10_000;
        let within = u32::try_from(cycles).ok().filter(|&cycles| cycles <= MAX);
        within.map(Self).ok_or_else(|| format!("{cycles} cycles is outside 0 to {MAX}"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { count = 2, skew = 1 }")]
pub(super) struct SlotEntry {
    pub count: Spanned<u32>,
    #[serde(default)]
    pub skew: Cycles,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { int = { count = 32 } }")]
pub(super) struct FileEntries {
    pub int: FileEntry,
    pub float: Option<FileEntry>,
    pub predicate: Option<FileEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { count = 32 }")]
pub(super) struct FileEntry {
    pub count: Spanned<u32>,
    pub rotating: Option<Rotating>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "`rotating` is true, false or a number of registers")]
pub(super) enum Rotating {
    All(bool),
    UpTo(u32),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of `ops`, `latency` and `uses`")]
pub(super) struct ClassEntry {
    pub ops: Vec<Spanned<Operation>>,
    pub latency: Option<Cycles>,
    #[serde(default)]
    pub operand_times: Vec<Cycles>,
    pub load_access: Option<Cycles>,
    pub store_available: Option<Cycles>,
    #[serde(default)]
    pub last_issue: Cycles,
    pub issue: Option<Share>,
    pub write_interlock: Option<bool>,
    #[serde(default)]
    pub uses: Vec<Spanned<UseEntry>>,
    #[serde(default)]
    pub one_of: Vec<Vec<Spanned<UseEntry>>>,
    pub slots: Option<Vec<Spanned<String>>>,
    #[serde(default)]
    pub bad_iis: Vec<u32>,
}

/// How much of the issue width an op takes.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "`issue` is a number or \"all\"")]
pub(super) enum Share {
    Count(u32),
    Whole(All),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum All {
    All,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a use is a unit's name, or { unit, start, cycles, count } with whole numbers from 0 to 10000"
)]
pub(super) enum UseEntry {
    AtIssue(String),
    Timed { unit: String, start: Option<Cycles>, cycles: Option<Cycles>, count: Option<u16> },
}

/// A fault's offset counts through the merged text.
pub(super) type Built<T> = Result<T, Fault>;

pub(super) fn fault<T>(at: &Spanned<T>, message: impl Into<String>) -> Fault {
    Fault::new(at.span().start, message)
}

pub(super) fn require<T>(holds: bool, at: &Spanned<T>, message: impl FnOnce() -> String) -> Built<()> {
    if holds { Ok(()) } else { Err(fault(at, message())) }
}
