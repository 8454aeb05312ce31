//! Tests that drive the `modsched` binary as a user does.

mod schedule;
mod support;
