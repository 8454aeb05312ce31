//! Running the binary, and scratch files for it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// What one run of the binary gave.
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Standard output, once the exit status is seen to be `code`.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &str {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        &self.stdout
    }

    /// Checks that `verify` passed every loop, and skipped none.
    #[track_caller]
    pub fn all_verified(&self) {
        let said = self.exits(0);
        assert!(said.contains(": passed: ") && said.ends_with(" 0 failed, 0 not verified, 0 skipped\n"), "{said}");
    }

    /// The results that `--format json` printed.
    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// The binary, with arguments split as a shell would, ready to run in `folder`.
pub fn command_in(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_modsched"));
    command.current_dir(folder).args(shlex::split(arguments).unwrap());
    command
}

/// Runs the binary in the project's root.
pub fn modsched(arguments: &str) -> Run {
    run(command_in(Path::new(env!("CARGO_MANIFEST_DIR")), arguments))
}

/// Runs a command to its end.
pub fn run(mut command: Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// A temporary folder to run the binary in.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        std::fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The named columns of a sweep's results, or all but the times.
    pub fn columns(&self, folder: &str, names: &[&str]) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.path(folder).join("results.csv")).unwrap();
        let header = reader.headers().unwrap().clone();
        let is_wanted = |name: &str| if names.is_empty() { name != "time_us" } else { names.contains(&name) };
        let rows = reader.records().map(|record| {
            let record = record.unwrap();
            header.iter().zip(&record).filter(|cell| is_wanted(cell.0)).map(|cell| cell.1).collect::<Vec<_>>().join("|")
        });
        rows.collect()
    }

    pub fn modsched(&self, arguments: &str) -> Run {
        run(command_in(self.0.path(), arguments))
    }
}

/// The dot product as one line of JSON, under another name.
pub fn dot_named(name: &str) -> String {
    let mut problem: serde_json::Value = serde_json::from_str(include_str!("../../examples/dot.json")).unwrap();
    problem["name"] = name.into();
    format!("{problem}\n")
}
