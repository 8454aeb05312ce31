//! Tests that drive the `modsched` binary as a user does.

mod c_frontend;
mod codegen;
mod native;
mod layers;
mod schedule;
mod support;
mod sweep;
