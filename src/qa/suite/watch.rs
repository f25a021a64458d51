//! Notices saved files, by polling: it works alike on every system and across mounted folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Selection, discover};
use crate::support::deadline::{Deadline, Stopped};

const POLL: Duration = Duration::from_millis(250);

type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

pub(crate) struct Watcher {
    selection: Selection,
    /// Files and folders whose change touches every scenario.
    shared: Vec<PathBuf>,
    /// What the runs themselves write.
    outputs: Vec<PathBuf>,
    seen: (Stamps, Stamps),
}

impl Watcher {
    pub(crate) fn new(selection: Selection, shared: Vec<PathBuf>, outputs: &[&Path]) -> Self {
        let outputs = outputs.iter().filter_map(|path| std::path::absolute(path).ok()).collect();
        let mut watcher = Self { selection, shared, outputs, seen: Default::default() };
        watcher.seen = watcher.look();
        watcher
    }

    /// Waits until files have changed and then kept still. Returns what to run again.
    pub(crate) async fn next(&mut self, deadline: &Deadline) -> Result<Selection, Stopped> {
        let mut previous = self.seen.clone();
        loop {
            deadline.sleep(POLL).await?;
            let now = self.look();
            if now != std::mem::replace(&mut previous, now.clone()) {
                continue;
            }
            let (scenarios, shared) = std::mem::replace(&mut self.seen, now);
            if shared != self.seen.1 {
                return Ok(self.selection.clone());
            }
            let saved = self.seen.0.iter().filter(|(file, now)| scenarios.get(*file) != Some(now));
            let saved: Vec<_> = saved.map(|(file, _)| file.as_path()).collect();
            if !saved.is_empty() {
                return Ok(self.selection.limited_to(saved));
            }
        }
    }

    fn look(&self) -> (Stamps, Stamps) {
        let (mut scenarios, mut shared) = Default::default();
        for file in discover(&self.selection.paths).unwrap_or_default() {
            self.stamp(&file, &mut scenarios);
        }
        self.shared.iter().for_each(|path| self.stamp(path, &mut shared));
        (scenarios, shared)
    }

    fn stamp(&self, path: &Path, stamps: &mut Stamps) {
        let Ok(facts) = fs::metadata(path) else { return };
        if std::path::absolute(path).is_ok_and(|path| self.outputs.contains(&path)) {
            return;
        }
        if !facts.is_dir() {
            stamps.insert(path.to_owned(), (facts.modified().ok(), facts.len()));
            return;
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            let is_generated = name == "node_modules" || name.ends_with(".recording.json");
            if !is_link && !is_generated && !name.starts_with('.') {
                self.stamp(&entry.path(), stamps);
            }
        }
    }
}
