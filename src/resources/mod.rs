//! Machines and their resources: reservation tables and the packed words that count their uses.

mod folded;
mod table;
mod word;

pub use folded::{Request, Requirements};
pub use table::{ReservationTable, Resource, ResourceId, Resources, Use};
pub use word::{Field, Layout};
