//! A software-pipelining modulo scheduler and research workbench.
//!
//! The modules are listed in the order of their layers: each imports only from those before it.

pub mod resources;

pub mod problem;
