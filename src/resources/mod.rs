//! Machines and their resources: reservation tables and the packed words that count their uses.

mod folded;
#[cfg(feature = "formats")]
pub mod machine;
mod table;
#[cfg(test)]
mod tests;
mod word;

#[doc(hidden)]
pub use folded::{Request, Requirements};
#[cfg(feature = "formats")]
pub use machine::{Machine, Override};
pub use table::{ReservationTable, Resource, ResourceId, Resources, Use};
#[doc(hidden)]
pub use word::{Field, Layout};
