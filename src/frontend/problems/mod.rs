//! Problems from and to files, and from a seed. Nothing here knows of source code or the IR.

pub mod dot;
mod export;
pub mod generate;
pub mod graphml;
pub mod json;
mod reading;
pub mod ssp;

pub use export::Inexpressible;
pub use reading::BadProblem;
