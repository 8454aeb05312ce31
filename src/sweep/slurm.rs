//! A sweep as a Slurm job array, with a job after it that merges the shards.

use std::path::{Path, PathBuf};

use super::{Folder, SweepError, write_whole};

/// A task's own processors: those asked for, or else those that it was given.
const THREADS: &str = r#"export RAYON_NUM_THREADS="${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}""#;

/// What to run on a cluster whose nodes all see the program, the inputs and the folder.
pub struct JobArray<'a> {
    /// The number of shards.
    pub tasks: u32,
    /// The most tasks of an array that may run at once.
    pub max_running: Option<u32>,
    /// The arguments of `modsched sweep` that run the whole sweep.
    pub arguments: &'a [String],
    /// Further options for `sbatch`, such as `--time=1:00:00`.
    pub sbatch_options: &'a [String],
    /// The sweep's output folder.
    pub folder: &'a Folder,
}

impl JobArray<'_> {
    /// Writes the scripts into the folder. Gives the one that submits them; it passes its arguments to the merge's `sbatch`.
    pub fn write_scripts(&self) -> Result<PathBuf, SweepError> {
        let scripts = self.folder.0.join("slurm");
        let here = std::env::current_dir().map_err(SweepError::writing(&scripts))?;
        let program = quote_path(&std::env::current_exe().map_err(SweepError::writing(&scripts))?)?;
        let (arguments, options, tasks) = (quote(self.arguments)?, quote(self.sbatch_options)?, self.tasks);
        let (folder, workplace) = (quote_path(&here.join(&self.folder.0))?, quote_path(&here)?);
        let logs = quote(&[log_pattern(&here.join(&scripts))?])?;
        let throttle = self.max_running.map(|most| format!("%{most}")).unwrap_or_default();

        let shard = format!(
            "cd {workplace}\n{THREADS}\n\
             exec {program} sweep --shard \"$((${{1:-0}} + SLURM_ARRAY_TASK_ID))/{tasks}\" {arguments}\n"
        );
        let merge = format!("{THREADS}\nexec {program} merge {folder}\n");
        let submit = format!(
            "cd {folder}/slurm\ntasks={tasks} throttle={throttle} logs={logs}\n\
             submit() {{ sbatch --open-mode=append --job-name=\"$name\" --output=\"$logs/$log\" {options} \"$@\"; }}\n{}",
            include_str!("submit.sh")
        );
        for (name, body) in [("shard.sh", shard), ("merge.sh", merge), ("submit.sh", submit)] {
            write_whole(&scripts.join(name), |file| write!(file, "#!/bin/sh\nset -eu\n{body}"))?;
        }
        Ok(scripts.join("submit.sh"))
    }
}

/// A folder as part of a log's name. Slurm expands `%` even in the working directory that it puts before a relative name.
fn log_pattern(folder: &Path) -> Result<String, SweepError> {
    match folder.to_string_lossy() {
        text if text.contains('\\') => {
            Err(SweepError::Setting(format!("Slurm cannot log to {text}, as it has a `\\`")))
        }
        text => Ok(text.replace('%', "%%")),
    }
}

fn quote(words: &[String]) -> Result<String, SweepError> {
    shlex::try_join(words.iter().map(String::as_str)).map_err(|error| SweepError::Setting(error.to_string()))
}

fn quote_path(path: &Path) -> Result<String, SweepError> {
    let text = path.to_str().ok_or_else(|| SweepError::Setting(format!("{} is not UTF-8", path.display())))?;
    quote(&[text.into()])
}
