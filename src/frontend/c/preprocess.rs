//! Running the system's preprocessor, within limits.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::input::{InputError, MAX_TEXT_BYTES};

/// Spells the extensions that the parser lacks in terms that it has.
const SPELLINGS: [&str; 5] = [
    "-D__int128=long __attribute__((mode(TI)))",
    "-D__int128_t=__int128",
    "-D__uint128_t=unsigned __int128",
    "-D__thread=_Thread_local",
    "-Dasm=__asm__",
];

/// The processor time and memory that the preprocessor gets, and one more second and 16 more MiB for each MiB of
/// the file. Macros can expand without end and write nothing, so the limit on its output is not enough.
const MAX_SECONDS: u64 = 5;
const MAX_MIB: u64 = 900;
/// How much of its complaints is read.
const MAX_MESSAGE_BYTES: u64 = 1 << 20;

/// Settings for the preprocessor.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Macros, each `NAME` or `NAME=VALUE`, as for `-D`.
    pub defines: Vec<String>,
    /// Folders to search for headers, as for `-I`.
    pub include_dirs: Vec<PathBuf>,
}

impl Options {
    /// As a C compiler takes them.
    pub(super) fn flags(&self) -> Vec<String> {
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        defines.chain(self.include_dirs.iter().map(|dir| format!("-I{}", dir.display()))).collect()
    }
}

/// What `cc -E` makes of a file. Bytes that are not UTF-8 become U+FFFD.
pub(super) fn preprocess(path: &Path, flags: &[String]) -> Result<String, InputError> {
    let size = std::fs::metadata(path).map_err(|error| InputError::in_file(path, error))?.len();
    let too_long = |what: &str| {
        InputError::in_file(path, format!("{what} is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20))
    };
    if size > MAX_TEXT_BYTES {
        return Err(too_long("the file"));
    }
    let (seconds, mib) = (MAX_SECONDS + (size >> 20), MAX_MIB + 16 * (size >> 20));
    // A limit that is lower already stays.
    let script =
        format!("{{ ulimit -c 0; ulimit -t {seconds}; ulimit -v {}; }} 2>/dev/null; exec cc \"$@\"", mib << 10);
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", &script, "sh", "-E", "-std=gnu11", "-w", "-Wfatal-errors", "-x", "c"])
        .args(SPELLINGS)
        .args(flags);
    // The dot keeps a name that starts with a dash from being taken as an option.
    command.arg(Path::new(".").join(path)).env("LC_ALL", "C");
    let cannot_run = |why: String| InputError::in_file(path, format!("cannot run the C preprocessor `cc`: {why}"));
    let output = bounded_output(command).map_err(|error| cannot_run(error.to_string()))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    let is_spent = ["Killed", "signal", "out of memory", "memory exhausted", "Cannot allocate memory"];
    match output.status.code() {
        _ if output.stdout.len() as u64 > MAX_TEXT_BYTES => Err(too_long("the preprocessed text")),
        Some(0) => Ok(String::from_utf8(output.stdout)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())),
        Some(126 | 127) => Err(cannot_run(complaints.trim().into())),
        _ if let Some(error) = complaints.lines().find_map(located_error) => Err(error),
        code if code.is_none() || is_spent.iter().any(|sign| complaints.contains(sign)) => Err(InputError::in_file(
            path,
            format!(
                "the C preprocessor passed its limit of {seconds} s or {mib} MiB; a macro or `#include` may not end"
            ),
        )),
        _ => Err(InputError::in_file(path, format!("the C preprocessor failed: {}", complaints.trim()))),
    }
}

/// Like [`Command::output`], but closes each pipe once it has given too much, which ends the writer.
fn bounded_output(mut command: Command) -> std::io::Result<std::process::Output> {
    fn read(pipe: Option<impl Read>, limit: u64) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        pipe.map_or(Ok(0), |pipe| pipe.take(limit).read_to_end(&mut bytes)).map(|_| bytes)
    }
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let complaints = std::thread::Builder::new().spawn(|| read(stderr, MAX_MESSAGE_BYTES));
    let (stdout, status) = (read(stdout, MAX_TEXT_BYTES + 1), child.wait()?);
    let stderr = complaints?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    Ok(std::process::Output { status, stdout: stdout?, stderr })
}

/// The error on a line `file:line:column: error: message`.
fn located_error(line: &str) -> Option<InputError> {
    let (place, message) = line.split_once(": fatal error: ").or_else(|| line.split_once(": error: "))?;
    let (file, numbers) = place.split_once(':')?;
    let number = numbers.split(':').next()?.parse().ok()?;
    let is_missing = message.ends_with("No such file or directory") || message.ends_with("file not found");
    let advice = if is_missing { "; name its folder with -I" } else { "" };
    Some(InputError::at_line(file.strip_prefix("./").unwrap_or(file), number, format!("{message}{advice}")))
}
