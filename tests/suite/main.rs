//! Tests that drive the `modsched` binary as a user does.

mod c_frontend;
mod codegen;
mod layers;
mod native;
mod schedule;
mod support;
mod sweep;
mod verify;
