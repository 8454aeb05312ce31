//! The largest input that is accepted. Within these limits no arithmetic on cycles can overflow.

/// Ops in one problem.
pub const MAX_OPS: usize = 100_000;
/// Edges in one problem.
pub const MAX_EDGES: usize = 5_000_000;
/// Resources, and also classes and register files, in one problem.
pub const MAX_KINDS: usize = 100_000;
/// Uses in one reservation table.
pub const MAX_USES: usize = 1_000;
/// The size of a latency, and the end of a reservation table.
pub const MAX_LATENCY: u32 = 100_000;
/// An edge's distance.
pub const MAX_DISTANCE: u32 = 100_000;
/// Units of one resource.
pub const MAX_UNITS: u32 = 1_000_000;
/// The II.
pub const MAX_II: u32 = 1_000_000;
/// The size of an issue time in a schedule.
pub const MAX_TIME: i64 = 1 << 44;
/// The II times the 64-bit words that one cycle's resources fill.
pub const MAX_TABLE_WORDS: u32 = 1 << 24;
