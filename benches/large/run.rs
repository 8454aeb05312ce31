//! Runs a family's steps at both sizes, and prints a row for each.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use wait4::Wait4;

use crate::{Family, Step};

/// When this is set, the benchmark only times one step's library call on that input.
pub const CALL_INPUT: &str = "MODSCHED_CALL_INPUT";
const OWN_BINARY: &str = env!("CARGO_BIN_EXE_modsched");
/// A command is stopped after this many seconds of CPU time.
const PATIENCE: u32 = 30;

pub struct Runner {
    binary: PathBuf,
    scratch: TempDir,
}

struct Usage {
    /// CPU time; infinite if the command was stopped.
    millis: f64,
    megabytes: f64,
    is_success: bool,
    library_millis: Option<f64>,
}

impl Runner {
    pub fn new() -> Self {
        let binary = std::env::var_os("MODSCHED_BINARY").unwrap_or(OWN_BINARY.into());
        println!("{:60} {:>8} {:>8} {:>6} {:>5}  library ms", "CPU ms", "usual", "large", "ratio", "MB");
        Self { binary: binary.into(), scratch: tempfile::tempdir().unwrap() }
    }

    pub fn time(&mut self, family: &Family, steps: &[&Step]) {
        if steps.is_empty() {
            return;
        }
        let root = std::env::var_os("MODSCHED_KEEP").map_or(self.scratch.path().into(), PathBuf::from);
        let inputs = family.sizes.map(|size| {
            let input = root.join(format!("{}-{size}", family.name.replace(' ', "-"))).join(family.file);
            fs::create_dir_all(input.parent().unwrap()).unwrap();
            fs::write(&input, (family.make)(size)).unwrap();
            (input, size)
        });
        let [small, large] = inputs.each_ref().map(|(input, _)| fs::metadata(input).unwrap().len() as f64 / 1e3);
        println!("{}: {} and {} ({small:.0} and {large:.0} kB)", family.name, family.sizes[0], family.sizes[1]);
        for step in steps {
            let [usual, large] = inputs.each_ref().map(|(input, size)| self.run(family, step, input, *size));
            let (name, ratio) = (step.arguments.replace(" FILE", ""), large.millis / usual.millis);
            print!("  {name:58} {:8.1} {:8.1} {ratio:6.1} {:5.0}", usual.millis, large.millis, large.megabytes);
            [usual.library_millis, large.library_millis].iter().flatten().for_each(|millis| print!(" {millis:8.2}"));
            println!("{}", if usual.is_success && large.is_success { "" } else { "  (failed)" });
        }
    }

    fn run(&self, family: &Family, step: &Step, input: &Path, size: usize) -> Usage {
        let (folder, file) = (input.parent().unwrap(), input.file_name().unwrap().to_str().unwrap());
        let line = step.arguments.replace("FILE", file).replace("SIZE", &size.to_string());
        let (arguments, output) = line.split_once(" > ").unwrap_or((&line, "output"));
        let mut command = Command::new("sh");
        command.args(["-c", &format!("ulimit -t {PATIENCE}; exec \"$0\" {arguments} --jobs 1")]).arg(&self.binary);
        command.current_dir(folder).stdout(File::create(folder.join(output)).unwrap()).stderr(Stdio::null());
        let ended = command.spawn().and_then(|child| child.wait4()).unwrap();
        let has_finished = ended.status.code().is_some();
        let millis =
            if has_finished { (ended.rusage.utime + ended.rusage.stime).as_secs_f64() * 1e3 } else { f64::INFINITY };
        let has_call = step.library.is_some() && has_finished && self.binary == Path::new(OWN_BINARY);
        // A child is charged its parent's peak memory, so the call is made in a process of its own.
        let library_millis = has_call.then(|| {
            let mut itself = Command::new(std::env::current_exe().unwrap());
            let output = itself.args([family.name, &step.arguments]).env(CALL_INPUT, input).output().unwrap();
            String::from_utf8_lossy(&output.stdout).trim().parse().unwrap()
        });
        Usage {
            millis,
            megabytes: ended.rusage.maxrss as f64 / 1e6,
            is_success: ended.status.success(),
            library_millis,
        }
    }
}
