//! The published heuristics. They share the table, the classic bounds and the checker, and none of `auto`'s tricks.

mod fuel;
mod ims;
mod placement;
mod priority;
mod sdc;
mod slack;
mod swing;
mod system;

pub(super) use fuel::Fuel;
pub use ims::Ims;
pub use priority::Priority;
pub use sdc::Sdc;
pub use slack::Slack;
pub use swing::{NodeOrder, Swing};
