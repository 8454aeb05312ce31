//! Machines and their resources: reservation tables and the packed words that count their uses.

mod table;

pub use table::{ReservationTable, Resource, ResourceId, Resources, Use};
