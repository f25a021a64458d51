//! Puts our entries into a host's settings and takes them out again.
//!
//! `installs.json` in `JEV_HOME` remembers what we wrote, to tell it from what the user changed.
//! It keeps no copy of a host's file, which may hold other programs' keys.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::settings_text::Slot;
use super::{Host, Launcher, Part};
use crate::support::files;

const VERSION: u64 = 1;
/// Claude Code keeps its history in its settings file.
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Absent,
    Installed,
    /// We wrote it and nobody has edited it, but it names another program, home or key variable.
    Outdated,
    /// Someone else wrote or edited it, so we leave it alone.
    Modified,
}

/// One entry of a host, before and after an operation.
#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub(crate) host: Host,
    pub(crate) part: Part,
    pub(crate) file: PathBuf,
    pub(crate) before: State,
    pub(crate) after: State,
    pub(crate) entry: Value,
}

#[derive(Debug, Serialize, Deserialize)]
struct Records {
    version: u64,
    installs: Vec<Record>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Record {
    file: PathBuf,
    part: Part,
    /// Two hosts share a project's `.mcp.json`.
    hosts: BTreeSet<Host>,
    entry: Value,
    /// How many of the containers around the entry were there before it.
    kept_depth: usize,
    created_file: bool,
    #[serde(default)]
    was_empty: bool,
    created_folder: bool,
}

/// Collects edits in memory. Nothing is written before [`Installer::apply`], so if one file cannot
/// be parsed, no file is changed.
pub(crate) struct Installer {
    launcher: Launcher,
    project: Option<PathBuf>,
    records_path: PathBuf,
    records: Vec<Record>,
    /// `None` deletes the file.
    edits: BTreeMap<PathBuf, Option<String>>,
    emptied_folders: Vec<PathBuf>,
}

impl Installer {
    pub(crate) fn new(launcher: Launcher, project: Option<PathBuf>) -> anyhow::Result<Self> {
        let records_path = Path::new(&launcher.home).join("installs.json");
        let parse = |text: String| {
            let document: Value = serde_json::from_str(&text)?;
            ensure!(document["version"] == VERSION, "its version needs a newer jev");
            Ok(serde_json::from_value::<Records>(document)?.installs)
        };
        let records = read(&records_path).and_then(|text| text.map(parse).transpose());
        let records = records.context(records_path.display().to_string())?.unwrap_or_default();
        let edits = BTreeMap::new();
        let emptied_folders = Vec::new();
        Ok(Self { launcher, project, records_path, records, edits, emptied_folders })
    }

    pub(crate) fn status(&mut self, host: Host) -> anyhow::Result<Vec<Change>> {
        self.for_each_part(host, [Part::Hook, Part::Mcp], |_, _, change| Ok(change.before))
    }

    pub(crate) fn install(&mut self, host: Host) -> anyhow::Result<Vec<Change>> {
        self.for_each_part(host, [Part::Hook, Part::Mcp], Self::install_part)
    }

    pub(crate) fn restore(&mut self, host: Host) -> anyhow::Result<Vec<Change>> {
        self.for_each_part(host, [Part::Mcp, Part::Hook], Self::restore_part)
    }

    fn for_each_part(
        &mut self,
        host: Host,
        parts: [Part; 2],
        operation: impl Fn(&mut Self, Slot, &Change) -> anyhow::Result<State>,
    ) -> anyhow::Result<Vec<Change>> {
        let one = |part| {
            let mut file = host.file(part, self.project.as_deref())?;
            // A user's settings may be a link into a dotfiles folder, so we follow it. A link in a
            // project is refused when the file is written.
            if self.project.is_none() && file.is_symlink() {
                file = file.canonicalize().context(file.display().to_string())?;
            }
            let slot = Slot { host, part };
            let name = file.display().to_string();
            let entry = host.entry(part, &self.launcher)?;
            let before = self.state(slot, &file, &entry).context(name.clone())?;
            let change = Change { host, part, file, before, after: before, entry };
            Ok(Change { after: operation(self, slot, &change).context(name)?, ..change })
        };
        parts.into_iter().map(one).collect()
    }

    fn state(&self, slot: Slot, file: &Path, wanted: &Value) -> anyhow::Result<State> {
        let is_written = |entry: &Value| {
            self.records.iter().any(|record| record.file == file && record.entry == *entry)
        };
        Ok(match slot.find(&self.text(slot, file)?)? {
            None => State::Absent,
            Some((_, entry)) if entry == *wanted => State::Installed,
            Some((_, entry)) if is_written(&entry) => State::Outdated,
            Some(_) => State::Modified,
        })
    }

    fn current(&self, file: &Path) -> anyhow::Result<Option<String>> {
        self.edits.get(file).cloned().map_or_else(|| read(file), Ok)
    }

    fn text(&self, slot: Slot, file: &Path) -> anyhow::Result<String> {
        let text = self.current(file)?.filter(|text| !text.is_empty());
        Ok(text.unwrap_or_else(|| slot.blank().to_owned()))
    }

    /// Removes the entry's record from the list and returns it. If there is none, makes one from
    /// the file's present state.
    fn take_record(&mut self, slot: Slot, change: &Change) -> anyhow::Result<Record> {
        let Change { file, part, entry, .. } = change;
        let known = self.records.iter().position(|r| r.file == *file && r.part == *part);
        Ok(match known {
            Some(index) => self.records.remove(index),
            None => Record {
                file: file.clone(),
                part: *part,
                hosts: BTreeSet::new(),
                entry: entry.clone(),
                kept_depth: slot.path().len(),
                created_file: self.current(file)?.is_none(),
                was_empty: self.current(file)?.is_some_and(|text| text.is_empty()),
                created_folder: file.parent().is_some_and(|folder| !folder.exists()),
            },
        })
    }

    fn install_part(&mut self, slot: Slot, change: &Change) -> anyhow::Result<State> {
        if change.before == State::Modified {
            return Ok(State::Modified);
        }
        let mut record = self.take_record(slot, change)?;
        if change.before != State::Installed {
            let mut text = self.text(slot, &change.file)?;
            if change.before == State::Outdated {
                text = slot.remove(&text, record.kept_depth)?;
            }
            (text, record.kept_depth) = slot.add(&text, &change.entry)?;
            self.edits.insert(change.file.clone(), Some(text));
        }
        record.hosts.insert(slot.host);
        self.records.push(Record { entry: change.entry.clone(), ..record });
        Ok(State::Installed)
    }

    fn restore_part(&mut self, slot: Slot, change: &Change) -> anyhow::Result<State> {
        if change.before == State::Modified {
            return Ok(State::Modified);
        }
        let mut record = self.take_record(slot, change)?;
        record.hosts.remove(&slot.host);
        if !record.hosts.is_empty() {
            self.records.push(record);
            return Ok(change.before);
        }
        if change.before != State::Absent {
            let text = slot.remove(&self.text(slot, &change.file)?, record.kept_depth)?;
            let is_blank = text == slot.blank();
            let restored = if is_blank && record.created_file {
                None
            } else if is_blank && record.was_empty {
                Some(String::new())
            } else {
                Some(text)
            };
            self.edits.insert(change.file.clone(), restored);
            if record.created_folder {
                self.emptied_folders.extend(change.file.parent().map(Path::to_owned));
            }
        }
        Ok(State::Absent)
    }

    pub(crate) fn apply(self) -> anyhow::Result<()> {
        for (file, text) in &self.edits {
            match text {
                Some(text) => files::replace(file, text)?,
                None => {
                    fs::remove_file(file).context(format!("cannot remove {}", file.display()))?
                }
            }
        }
        for folder in &self.emptied_folders {
            // This fails, as it should, if the host has put something there since.
            let _ = fs::remove_dir(folder);
        }
        let records = Records { version: VERSION, installs: self.records };
        Ok(files::write_private(
            &self.records_path,
            serde_json::to_string_pretty(&records)? + "\n",
        )?)
    }
}

/// Returns the file's exact text, with any byte-order mark, or `None` if the file does not exist.
fn read(file: &Path) -> anyhow::Result<Option<String>> {
    match files::read_bytes(file, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(String::from_utf8(bytes?)?)),
    }
}
