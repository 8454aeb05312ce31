//! The LLVM front end on what clang makes of the C fixtures.
//!
//! These need clang 15 or later, named by `CLANG`: `cargo test --test suite clang:: -- --ignored`.

use std::path::{Path, PathBuf};
use std::process::Command;

use modsched::frontend::llvm;
use modsched::ir::Module;

use crate::native::{assert_agrees_with_cc, c_files};

fn compile(path: &Path, flags: &str) -> Module {
    let mut clang = Command::new(std::env::var_os("CLANG").unwrap_or("clang".into()));
    let output = clang
        .args(["-w", "-ffp-contract=off", "-S", "-emit-llvm", "-o", "-"])
        .args(flags.split(' '))
        .arg(path)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let source = llvm::parse(&String::from_utf8(output.stdout).unwrap(), path).unwrap();
    assert_eq!(source.errors, []);
    source.module
}

fn agrees_with_cc(flags: &str) {
    let paths: Vec<PathBuf> = ["data/kernels", "tests/fixtures/traps"].into_iter().flat_map(c_files).collect();
    assert_agrees_with_cc(&paths, |path| compile(path, flags));
}

#[test]
#[ignore = "needs clang"]
fn unoptimised_ir_agrees_with_cc() {
    agrees_with_cc("-O0 -g");
}

#[test]
#[ignore = "needs clang"]
fn scalar_ir_agrees_with_cc() {
    agrees_with_cc("-O2 -g -fno-vectorize -fno-slp-vectorize -fno-unroll-loops");
}

#[test]
#[ignore = "needs clang"]
fn vectorised_and_unrolled_ir_agrees_with_cc() {
    agrees_with_cc("-O3 -fno-math-errno -fno-discard-value-names");
}
