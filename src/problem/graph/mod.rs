//! The dependence graph, and the walks over it that bounds and schedulers share.

mod adjacency;
mod arc;
mod components;
mod cycles;
mod groups;
mod paths;

pub use adjacency::Graph;
pub(super) use adjacency::is_in_program_order;
pub use arc::{Arc, Direction};
pub(crate) use components::strong_components;
pub use cycles::Circuit;
pub(crate) use cycles::CycleFinder;
pub(crate) use groups::Groups;
