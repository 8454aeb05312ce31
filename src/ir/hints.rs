//! What the source says about a loop.

use super::ValueId;

/// A loop as the user wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLoop {
    /// The line on which it starts.
    pub line: u32,
    /// Its pragmas or metadata.
    pub hints: LoopHints,
    /// From a profile: each way in which its conditions came out in one iteration, and how often.
    pub outcomes: Vec<(Vec<(ValueId, bool)>, u64)>,
}

/// The pragmas or metadata on a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoopHints {
    /// `#pragma unroll` and its relatives.
    pub unroll: Option<FactorHint>,
    /// `#pragma unroll_and_jam` and its relatives, on the outer loop.
    pub jam: Option<FactorHint>,
    /// `#pragma GCC ivdep`: memory dependences between iterations that cannot be proved do not exist.
    pub ivdep: bool,
    /// `#pragma clang loop pipeline(disable)`.
    pub pipeline_disabled: bool,
    /// `#pragma clang loop pipeline_initiation_interval(N)`.
    pub initiation_interval: Option<u32>,
}

/// What a pragma asks of a transformation that has a factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FactorHint {
    /// Do not apply it.
    Disable,
    /// Apply it, by any factor.
    Enable,
    /// Apply it by the whole trip count.
    Full,
    /// Apply it by this factor.
    Count(u32),
}

impl FactorHint {
    /// What a stated count asks for. A count of 0 or 1 turns the transformation off.
    pub fn from_count(count: u32) -> FactorHint {
        if count > 1 { FactorHint::Count(count) } else { FactorHint::Disable }
    }

    /// What a word asks for, as clang's pragmas and LLVM's metadata spell it.
    pub fn from_word(word: &str) -> Option<FactorHint> {
        match word {
            "disable" => Some(FactorHint::Disable),
            "enable" => Some(FactorHint::Enable),
            "full" => Some(FactorHint::Full),
            _ => None,
        }
    }
}
