//! `modsched unpack`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use include_dir::{Dir, include_dir};

use super::{CommandError, Ending};

static FOLDERS: [(&str, Dir); 4] = [
    ("data/kernels", include_dir!("$CARGO_MANIFEST_DIR/data/kernels")),
    ("data/machines", include_dir!("$CARGO_MANIFEST_DIR/data/machines")),
    ("examples", include_dir!("$CARGO_MANIFEST_DIR/examples")),
    ("schemas", include_dir!("$CARGO_MANIFEST_DIR/schemas")),
];

/// Named one by one, since their folder also holds results.
const EXPERIMENTS: [(&str, &[u8]); 4] = [
    ("heuristics.toml", include_bytes!("../../reports/heuristics.toml")),
    ("jam.toml", include_bytes!("../../reports/jam.toml")),
    ("machines.toml", include_bytes!("../../reports/machines.toml")),
    ("selects.toml", include_bytes!("../../reports/selects.toml")),
];

/// Write the bundled kernels, machines, experiments, examples and schemas to a folder
#[derive(Args)]
#[command(after_help = "Example:\n  modsched unpack . && modsched sweep data/kernels --out results")]
pub struct Command {
    /// The folder; files that exist there are left alone
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Command {
    pub fn run(self) -> Result<Ending, CommandError> {
        let bundled = FOLDERS.iter().flat_map(|(name, folder)| {
            folder.files().map(move |file| (Path::new(name).join(file.path()), file.contents()))
        });
        let experiments = EXPERIMENTS.map(|(name, contents)| (Path::new("reports").join(name), contents));
        let (mut written, mut kept) = (0, 0);
        for (name, contents) in bundled.chain(experiments) {
            let path = self.folder.join(name);
            if path.exists() {
                kept += 1;
                continue;
            }
            let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&path));
            let filled = created.and_then(|mut file| file.write_all(contents));
            filled.map_err(|error| CommandError::Failure(format!("cannot write {}: {error}", path.display())))?;
            written += 1;
        }
        let _ = writeln!(io::stderr(), "Wrote {written} files under {}; {kept} were there.", self.folder.display());
        Ok(Ending::Clean)
    }
}
