//! Dialect files that a user has installed, under `JEV_HOME`.
//!
//! A dialect names a program to run on each draft. It therefore lives with the user and not in a
//! workspace, where a cloned repository or the agent itself could put one.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::Languages;
use crate::support::files;

const MAX_BYTES: u64 = 256 << 10;

pub(crate) struct Installed {
    folder: PathBuf,
}

impl Installed {
    pub(crate) fn under(home: &Path) -> Self {
        Self { folder: home.join("dialects") }
    }

    pub(crate) fn file(&self, id: &str) -> Option<PathBuf> {
        self.files().ok()?.into_iter().find(|file| file.file_stem().is_some_and(|stem| stem == id))
    }

    fn files(&self) -> anyhow::Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
        files.sort();
        Ok(files)
    }

    /// The built-in languages, the installed ones, and those of `extra` dialect files.
    pub(crate) fn languages(&self, extra: &[PathBuf]) -> anyhow::Result<Languages> {
        let mut languages = Languages::builtin();
        for file in self.files()?.iter().chain(extra) {
            add(&mut languages, file)?;
        }
        Ok(languages)
    }

    /// Keeps a copy of a valid dialect file, in place of any with its id, and gives that id.
    pub(crate) fn install(&self, file: &Path) -> anyhow::Result<String> {
        let mut languages = Languages::builtin();
        let (id, text) = add(&mut languages, file)?;
        let copy = self.folder.join(format!("{id}.toml"));
        for other in self.files()?.iter().filter(|other| **other != copy) {
            add(&mut languages, other)?;
        }
        files::replace(&copy, text)?;
        Ok(id)
    }

    pub(crate) fn remove(&self, id: &str) -> anyhow::Result<()> {
        let Some(file) = self.file(id) else {
            bail!("`{id}` is not an installed dialect; `jev ast list` shows those that are");
        };
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))
    }
}

fn add(languages: &mut Languages, file: &Path) -> anyhow::Result<(String, String)> {
    let text = files::read_text(file, MAX_BYTES)?.replace("\r\n", "\n");
    let id = languages.add_dialect(&text);
    Ok((id.with_context(|| format!("cannot use the dialect {}", file.display()))?, text))
}
