//! The scripts of `slurm`, run by a stand-in for `sbatch`. tests/system has a real Slurm.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Scratch, command_in, dot_named, run};

/// Notes its arguments, and runs each task at once.
const SBATCH: &str = r#"#!/bin/sh
echo "$*" >> calls
last=1
while [ "${1#--}" != "$1" ]; do
    case $1 in --array=*) last=${1#*=1-} last=${last%%%*} ;; esac
    shift
done
for task in $(seq "$last"); do SLURM_ARRAY_TASK_ID=$task sh "$@" > /dev/null || exit; done
echo "$(grep -c . calls);east"
"#;

#[test]
fn more_tasks_than_an_array_holds_are_split_and_merged() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", &["a", "b", "c", "d", "e", "f"].map(dot_named).concat());
    for (name, script) in [("sbatch", SBATCH), ("scontrol", "#!/bin/sh\necho 'MaxArraySize     = 4'")] {
        fs::set_permissions(scratch.write(name, script).path(name), Permissions::from_mode(0o755)).unwrap();
    }
    let arguments =
        "slurm --tasks 5 --max-running 2 --submit --sbatch=--time=9 sweep -o 'a %b' --redo auto -- in.jsonl";
    let mut command = command_in(&scratch.path("."), arguments);
    command.env("PATH", format!("{}:{}", scratch.path("").display(), std::env::var("PATH").unwrap()));
    run(command).exits(0);
    assert_eq!(scratch.columns("a %b", &["name"]).concat(), "abcdef");
    let endings = [
        "/a %%b/slurm/shard-%a.log --time=9 --parsable --array=1-3%2 shard.sh 0",
        "/a %%b/slurm/shard-3+%a.log --time=9 --clusters=east --parsable --array=1-2%2 shard.sh 3",
        "/a %%b/slurm/merge.log --time=9 --clusters=east --dependency=afterany:1:2 merge.sh",
    ];
    for (call, ending) in itertools::zip_eq(scratch.read("a %b/slurm/calls").lines(), endings) {
        assert!(call.ends_with(ending), "{call}");
    }
    scratch.modsched("slurm --tasks 5 --sbatch=--array=1-5 sweep in.jsonl --out other").exits(2);
}
