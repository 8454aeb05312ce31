//! The schedulers that hand the model of each II to an outside solver.

mod ascend;
mod ilp;
mod sat;
mod size;

pub use ilp::Ilp;
pub use sat::Sat;
