//! One JSON line for each event of a run, in `.jev/runs/<run id>.jsonl`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::harness::model::{Event, Record, SCHEMA};
use crate::harness::workspace::sync_folder_of;

const LONGEST_PAUSE_SECONDS: f64 = 2.0;

pub(crate) struct Journal(File);

impl Journal {
    pub(crate) fn create(folder: &Path, run_id: &str) -> Result<Self> {
        let path = folder.join(format!("{run_id}.jsonl"));
        let mut options = File::options();
        options.append(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = fs::create_dir_all(folder).and_then(|()| options.open(&path));
        let file = file.and_then(|file| sync_folder_of(&path).map(|()| file));
        Ok(Self(file.with_context(|| format!("cannot create {}", path.display()))?))
    }

    /// Each line is one write, so a killed run can damage only its last line. The file is synced
    /// before and after each call that may change something.
    pub(crate) fn append(&mut self, record: &Record) -> std::io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        self.0.write_all(&line)?;
        match &record.event {
            Event::ToolStart { tool, .. } if !tool.is_read_only() => self.0.sync_data(),
            Event::ToolEnd(call) if !call.tool.is_read_only() => self.0.sync_data(),
            Event::End(_) => self.0.sync_data(),
            _ => Ok(()),
        }
    }
}

/// A journal's records, with a warning for each problem in the file.
#[derive(Debug, Default)]
pub(crate) struct Recorded {
    pub(crate) records: Vec<Record>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn read(path: &Path) -> Result<Recorded> {
    let name = path.display();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    let mut recorded = Recorded::default();
    for (index, line) in BufReader::new(file).split(b'\n').enumerate() {
        let line = line.with_context(|| format!("cannot read {name}"))?;
        let value = serde_json::from_slice::<Value>(&line).unwrap_or_default();
        if value["type"] == "start" {
            match value["data"]["schema"].as_u64() {
                Some(schema) if schema > u64::from(SCHEMA) => {
                    bail!("{name} has schema {schema}, and this jev replays schema {SCHEMA}")
                }
                Some(_) => {}
                None => recorded.warnings.push(format!("{name} names no schema; reading it as 0")),
            }
        }
        match serde_json::from_value(value) {
            Ok(record) => recorded.records.push(record),
            Err(_) => recorded.warnings.push(format!("{name}:{} is not an event", index + 1)),
        }
    }
    if recorded.records.is_empty() {
        bail!("{name} holds no events");
    }
    Ok(recorded)
}

/// Finds a journal by its path, by the start of its run id, or as `last`.
pub(crate) fn find(state_folder: &Path, name: &str) -> Result<PathBuf> {
    if name.ends_with(".jsonl") {
        return Ok(name.into());
    }
    let entries = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let evals = entries(state_folder.join("eval/journals")).flat_map(entries);
    let journals = entries(state_folder.join("runs")).chain(evals);
    let journals = journals.filter(|path| path.extension().is_some_and(|end| end == "jsonl"));
    if name == "last" {
        let newest = journals.max_by_key(|path| fs::metadata(path).and_then(|m| m.modified()).ok());
        return newest.context("this workspace has no journals");
    }
    let is_named = |path: &PathBuf| {
        path.file_name().is_some_and(|file| file.to_string_lossy().starts_with(name))
    };
    let mut found: Vec<_> = journals.filter(is_named).collect();
    match found.len() {
        0 => bail!("no run {name} under {}", state_folder.display()),
        1 => Ok(found.remove(0)),
        count => bail!("{count} runs begin with {name}; give more of the id"),
    }
}

/// Returns the wait between two events in a replay at `speed`. Without a speed there is no wait.
pub(crate) fn pause(from: &Record, to: &Record, speed: Option<f64>) -> Duration {
    let gap = to.elapsed_ms.saturating_sub(from.elapsed_ms) as f64 / 1e3;
    Duration::from_secs_f64(
        speed.map_or(0.0, |speed| (gap / speed).clamp(0.0, LONGEST_PAUSE_SECONDS)),
    )
}
