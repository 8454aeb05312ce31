//! A scheduler in another process, which reads a problem and writes an answer, each as one line of JSON.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use crate::frontend::json::{self, Answer};
use crate::input::MAX_TEXT_BYTES;
use crate::modulo::{ScheduleError, Scheduler, Search, Verdict};
use crate::problem::{Problem, Schedule, Violation, check};

/// How long an answer may take when no time limit is set.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);
/// How long a process may take to exit once its input is closed.
const GRACE: Duration = Duration::from_millis(200);
const UNPOISONED: &str = "nothing panics under this lock";

/// A command, and those of its processes that are idle. Each busy thread has a process of its own.
pub struct External {
    command: Vec<String>,
    folder: PathBuf,
    seed: Option<u64>,
    idle: Mutex<Vec<Process>>,
}

impl External {
    pub fn new(command: &str, folder: &Path, seed: Option<u64>) -> Result<Self, String> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let command = words.ok_or_else(|| format!("`{command}` is not a command: it is empty or has an open quote"))?;
        Ok(Self { command, folder: Path::new(".").join(folder), seed, idle: Mutex::default() })
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.command.iter().map(|word| self.folder.join(word)).filter(|path| path.is_file()).collect()
    }

    pub fn lend<T>(&self, work: impl FnOnce(&dyn Scheduler) -> T) -> Result<(T, Option<Duration>), String> {
        let client = Client { external: self, report: Mutex::new(Ok(None)) };
        let result = work(&client);
        Ok((result, client.report.into_inner().expect(UNPOISONED)?))
    }

    /// Gives a checked schedule, if there is one, and the time that the process reported.
    /// A process that breaks the protocol is ended, and the next problem gets a new one.
    fn ask(&self, problem: &Problem, patience: Duration) -> Result<(Option<Schedule>, Option<Duration>), String> {
        let idle = self.idle.lock().expect(UNPOISONED).pop();
        let mut process = idle.map_or_else(|| self.start(), Ok)?;
        let answer =
            process.ask(json::to_string(problem) + "\n", patience).and_then(|line| read_answer(&line, problem));
        // Left to end by itself, it would complain of a closed pipe.
        let (schedule, time_us) = answer.inspect_err(|_| drop(process.child.kill()))?;
        self.idle.lock().expect(UNPOISONED).push(process);
        match schedule.as_ref().map(|schedule| check(problem, schedule)) {
            // As for our own heuristics, the search records a schedule past a limit as a failed try.
            None | Some(Ok(()) | Err(Violation::Registers { .. } | Violation::Stages { .. })) => {}
            Some(Err(violation)) => return Err(ScheduleError::from(violation).to_string()),
        }
        Ok((schedule, time_us.and_then(|time| Duration::try_from_secs_f64(time / 1e6).ok())))
    }

    fn start(&self) -> Result<Process, String> {
        let mut child = Command::new(&self.command[0])
            .args(&self.command[1..])
            .current_dir(&self.folder)
            .envs(self.seed.map(|seed| ("MODSCHED_SEED", seed.to_string())))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot start `{}`: {error}", self.command[0]))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((requests, pending), (answered, answers)) = (channel(), channel());
        let process = Process { child, requests: Some(requests), answers };
        let started = std::thread::Builder::new().spawn(move || relay(&pending, input, output, &answered));
        started.map(|_| process).map_err(|error| format!("cannot start a thread: {error}"))
    }
}

/// The schedule and the time in a line of a scheduler's output.
fn read_answer(line: &str, problem: &Problem) -> Result<(Option<Schedule>, Option<f64>), String> {
    let answer = Answer::parse(line.trim_start_matches('\u{feff}').trim_end()).map_err(|fault| {
        format!("the scheduler's answer is malformed: {fault}; print one line of JSON, and all else to standard error")
    })?;
    if let Some(other) = answer.name.as_ref().filter(|&name| *name != problem.name) {
        return Err(format!("the scheduler answered for another problem, `{other}`"));
    }
    Ok((answer.schedule(problem).map_err(|fault| format!("the scheduler's answer {fault}"))?, answer.time_us))
}

struct Process {
    child: Child,
    requests: Option<Sender<String>>,
    answers: Receiver<String>,
}

impl Process {
    fn ask(&mut self, request: String, patience: Duration) -> Result<String, String> {
        // If this fails the relay has ended, which the wait reports.
        let _ = self.requests.as_ref().map(|requests| requests.send(request));
        self.answers.recv_timeout(patience).map_err(|error| match error {
            RecvTimeoutError::Timeout => format!(
                "the scheduler gave no answer in {} s; it must flush each line, and --time-limit sets the wait",
                patience.as_secs_f64()
            ),
            RecvTimeoutError::Disconnected => format!("the scheduler ended without an answer ({})", self.end()),
        })
    }

    /// Closes the input, gives the process a moment to exit, and says how it ended.
    fn end(&mut self) -> String {
        self.requests = None;
        let deadline = Instant::now() + GRACE;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = self.child.kill();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// Does the blocking writes and reads, so that the asking thread can give up on them.
fn relay(
    requests: &Receiver<String>,
    mut input: ChildStdin,
    output: ChildStdout,
    answers: &Sender<String>,
) -> Option<()> {
    let mut output = BufReader::new(output);
    for request in requests {
        input.write_all(request.as_bytes()).ok()?;
        let mut line = Vec::new();
        while line.trim_ascii().is_empty() {
            line.clear();
            (&mut output).take(MAX_TEXT_BYTES).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
        }
        answers.send(String::from_utf8_lossy(&line).into_owned()).ok()?;
    }
    None
}

/// The command as a [`Scheduler`] for one loop, which may be asked about in several forms.
struct Client<'a> {
    external: &'a External,
    /// The first time that was reported, or the fault that ended the asking.
    report: Mutex<Result<Option<Duration>, String>>,
}

impl Scheduler for Client<'_> {
    fn run(&self, search: &mut Search) {
        let mut report = self.report.lock().expect(UNPOISONED);
        let Ok(earlier) = *report else { return };
        let allowed = search.first_ii()..=search.options.max_ii.unwrap_or(u32::MAX);
        let answer = self.external.ask(search.instance.problem, search.options.time_limit.unwrap_or(DEFAULT_PATIENCE));
        *report = answer.map(|(schedule, time)| {
            match schedule.filter(|schedule| allowed.contains(&schedule.ii)) {
                Some(Schedule { ii, times }) => search.record(ii, Verdict::Found(times)),
                None => search.record(*allowed.start(), Verdict::GaveUp),
            }
            earlier.or(time)
        });
    }
}
