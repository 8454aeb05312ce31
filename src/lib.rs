//! A software-pipelining modulo scheduler and research workbench.
//!
//! The modules are listed in the order of their layers: each imports only from those before it.

#[cfg(feature = "formats")]
pub mod input;

pub mod resources;

pub mod problem;

pub mod mii;

pub mod modulo;

#[cfg(feature = "source")]
pub mod ir;

#[cfg(feature = "formats")]
pub mod frontend;

#[cfg(feature = "source")]
pub mod scev;

#[cfg(feature = "source")]
pub mod loops;

#[cfg(feature = "source")]
pub mod lower;

#[cfg(feature = "source")]
pub mod codegen;

#[cfg(feature = "source")]
pub mod plan;

#[cfg(feature = "cli")]
pub mod driver;

#[cfg(feature = "cli")]
pub mod sweep;

#[cfg(feature = "cli")]
pub mod report;

#[cfg(feature = "cli")]
pub mod cli;
