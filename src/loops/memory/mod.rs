//! Which accesses may touch the same byte, and how many iterations apart.

mod dependence;
mod directed;
mod footprint;

mod pairing;

mod site;
mod tester;
mod vector;

pub use dependence::{Dependences, Guarding, Pair};
pub use directed::Directed;

pub use site::{Site, SiteId};
pub use vector::Distances;
