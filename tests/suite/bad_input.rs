//! Files that are too large, endless or not what they seem, in little memory.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Run, Scratch, dot_named, run};

/// Runs the binary with 1 GB of address space.
fn capped(scratch: &Scratch, arguments: &str) -> Run {
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("ulimit -v 1000000; exec \"$0\" {arguments}")).arg(env!("CARGO_BIN_EXE_modsched"));
    command.current_dir(scratch.path("."));
    run(command)
}

#[test]
#[cfg(target_os = "linux")]
fn what_memory_cannot_hold_is_refused_and_spares_the_rest() {
    let scratch = Scratch::new();
    symlink("/dev/zero", scratch.path("endless.jsonl")).unwrap();
    scratch.write("a.json", &dot_named("dot")).write("dense.toml", &format!("a = [{}]", "{},".repeat(1_000_000)));
    let run = capped(&scratch, "schedule endless.jsonl a.json --jobs 64");
    assert!(run.exits(1).starts_with("dot: II 4"));
    assert!(run.stderr.contains("endless.jsonl:1: the line is longer than 128 MiB"), "{}", run.stderr);
    assert!(capped(&scratch, "machine show dense.toml").stderr.contains("dense.toml: this needs"));
}

#[test]
fn an_endless_csv_and_a_huge_grid_are_refused() {
    let scratch = Scratch::new();
    let values = Vec::from_iter(1..=300);
    let grid =
        format!("machines = ['vliw4', 'zen3']\n\n[vary]\nmax_offset = {values:?}\nmispredict_penalty = {values:?}");
    scratch.write("grid.toml", &grid);
    for (arguments, code, said) in [
        ("report /dev/zero --out out", 1, "/dev/zero:1: the row is longer than 16 MiB"),
        ("sweep grid.toml --out out", 1, "grid.toml:3: the experiment has more than 100000 settings"),
        ("generate --ops 100000 --fan-in 40 --reach 1000", 2, "lower --ops or --fan-in"),
    ] {
        let run = capped(&scratch, arguments);
        assert!(run.exits(code).is_empty() && run.stderr.contains(said), "{}", run.stderr);
    }
}

#[test]
fn a_link_back_to_a_folder_is_passed_over() {
    let scratch = Scratch::new();
    symlink(".", scratch.write("a.json", &dot_named("dot")).path("again")).unwrap();
    assert_eq!(scratch.modsched("schedule . --format csv").exits(0).lines().count(), 2);
}

#[test]
fn ir_cannot_put_any_file_in_a_report() {
    let ir = r#"define void @f(ptr %p, i64 %n) !dbg !1 {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  store i64 %i, ptr %p, !dbg !3
  %next = add i64 %i, 1, !dbg !3
  %more = icmp ult i64 %next, %n, !dbg !3
  br i1 %more, label %loop, label %done, !dbg !3
done:
  ret void
}
!1 = distinct !DISubprogram(name: "f", file: !2, line: 1)
!2 = !DIFile(filename: "NAME", directory: ".")
!3 = !DILocation(line: 1, column: 1, scope: !1)
"#;
    for (name, is_shown) in [("f.c", true), ("notes.txt", false)] {
        let scratch = Scratch::new();
        scratch.write(name, "its first line\n").write("a.ll", &ir.replace("NAME", name));
        scratch.modsched("sweep a.ll --out out --shard 1/1").exits(0);
        assert_eq!(scratch.read("out/index.html").contains("its first line"), is_shown);
    }
}
