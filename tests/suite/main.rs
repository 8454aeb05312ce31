//! Tests across modules: some drive the `modsched` binary as a user does, and some call the library.

mod analysis;
mod assumptions;
mod bad_input;
mod c_frontend;
mod clang;
mod codegen;
mod emitted_c;
mod large_loops;
mod layers;
mod llvm_frontend;
mod native;
mod planning;
mod random_loops;
mod robustness;
mod schedule;
mod signature;
mod slurm;
mod source_limits;
mod sources;
mod stored;
mod support;
mod sweep;
mod verify;
