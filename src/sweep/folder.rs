//! The layout of a sweep's output folder.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Shard, SweepError};

/// A sweep's output folder.
#[derive(Clone, Debug)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// The results.
    pub fn results(&self) -> PathBuf {
        self.0.join("results.csv")
    }

    /// The record of the version, the settings and the inputs.
    pub fn manifest(&self) -> PathBuf {
        self.0.join("manifest.toml")
    }

    /// The report.
    pub fn page(&self) -> PathBuf {
        self.0.join("index.html")
    }

    /// One plot, as `svg` or `png`.
    pub fn plot(&self, name: &str, extension: &str) -> PathBuf {
        self.0.join(format!("plots/{name}.{extension}"))
    }

    /// The summary, as `md` or `tex`.
    pub fn summary(&self, extension: &str) -> PathBuf {
        self.0.join("summary").with_extension(extension)
    }

    /// One chunk of the schedules that the report shows.
    pub fn views(&self, chunk: usize) -> PathBuf {
        self.0.join(format!("views/{chunk}.js"))
    }

    pub(super) fn journal(&self, shard: Shard) -> PathBuf {
        self.0.join(format!("journal/{}.log", shard.file_stem()))
    }

    /// The shards that have a journal here.
    pub(super) fn shards(&self) -> Vec<Shard> {
        let entries = self.0.join("journal").read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| Shard::from_file_stem(entry.file_name().to_str()?.strip_suffix(".log")?)).collect()
    }

    /// The files here that a sweep writes. The manifest is last, so that it outlives a removal cut short.
    pub(super) fn outputs(&self) -> Vec<PathBuf> {
        let journals = self.shards().into_iter().map(|shard| self.journal(shard));
        let views = (0..).map(|chunk| self.views(chunk)).take_while(|path| path.exists());
        let rest = [self.results(), self.page(), self.summary("md"), self.summary("tex"), self.manifest()];
        journals.chain(views).chain(rest).filter(|path| path.exists()).collect()
    }
}

/// Writes a file whole or not at all, making the folders above it.
pub fn write_whole(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), SweepError> {
    draft(path, fill).and_then(|file| Ok(file.persist(path).map(drop)?)).map_err(SweepError::writing(path))
}

/// A hidden file beside `path`, filled and ready to take its place.
pub(super) fn draft(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let folder = Path::new(".").join(path.with_file_name(""));
    fs::create_dir_all(&folder)?;
    // A temporary file's own permissions would hide it from the user's group.
    let mut file = BufWriter::new(tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?);
    fill(&mut file)?;
    Ok(file.into_inner()?)
}
