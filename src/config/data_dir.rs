//! The data folder, where a local service leaves what local commands need to reach it.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

const KEY_FILE: &str = "admin.key";
const URL_FILE: &str = "url";

#[derive(Debug, Clone)]
pub struct DataDir(PathBuf);

impl DataDir {
    /// The given folder, else the usual one. The demo has a usual folder of its own.
    pub fn new(given: Option<&Path>, demo: bool) -> anyhow::Result<Self> {
        let path = match given {
            Some(path) if demo => path.join("demo"),
            Some(path) => path.to_owned(),
            None => dirs::data_dir()
                .context("there is no home folder to keep data in; give --data-dir")?
                .join(if demo { "edgewatch-demo" } else { "edgewatch" }),
        };
        Ok(Self(std::path::absolute(path)?))
    }

    /// The folder of the local service: of the real one if it is running, else of the demo if that is.
    pub fn of_running_service(given: Option<&Path>) -> Option<Self> {
        let folders = [false, true].into_iter().filter_map(|demo| Self::new(given, demo).ok());
        folders.into_iter().find(|folder| folder.url().is_some())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn create(&self) -> anyhow::Result<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        made.with_context(|| format!("cannot make the data folder {}", self.0.display()))
    }

    pub fn key_path(&self) -> PathBuf {
        self.0.join(KEY_FILE)
    }

    pub fn admin_key(&self) -> Option<String> {
        self.read(KEY_FILE)
    }

    pub fn save_admin_key(&self, key: &str) -> anyhow::Result<()> {
        self.write(KEY_FILE, key).map(drop)
    }

    /// Where the service that uses this folder listens, if it is running.
    pub fn url(&self) -> Option<String> {
        let held = File::open(self.0.join(URL_FILE)).ok()?.try_lock_shared();
        self.read(URL_FILE).filter(|_| matches!(held, Err(TryLockError::WouldBlock)))
    }

    /// The address counts for as long as the file stays open. After a crash it does not, so that no
    /// command sends the admin key to whatever takes the port next.
    pub fn publish_url(&self, url: &str) -> anyhow::Result<File> {
        self.write(URL_FILE, url)
    }

    fn read(&self, name: &str) -> Option<String> {
        let text = std::fs::read_to_string(self.0.join(name)).ok()?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Owner-only from its first byte, whole or absent after a crash, and locked while it is open.
    fn write(&self, name: &str, line: &str) -> anyhow::Result<File> {
        let path = self.0.join(name);
        let write = || -> anyhow::Result<File> {
            self.create()?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            writeln!(file, "{line}")?;
            file.as_file().sync_all()?;
            file.as_file().lock()?;
            Ok(file.persist(&path)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
