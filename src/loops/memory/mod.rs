//! Which accesses may touch the same byte, and how many iterations apart.

mod dependence;
mod directed;
mod footprint;
mod hoist;
mod origins;
mod readable;
mod site;
mod tester;
mod vector;

pub use dependence::{Dependences, Guarding, Pair};
pub use directed::Directed;
pub(super) use hoist::hoist_memory;
pub(super) use origins::Origins;
pub(super) use readable::is_always_readable;
pub use site::{Site, SiteId};
pub use vector::Distances;
