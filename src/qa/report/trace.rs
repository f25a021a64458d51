//! The trace file: a line with its version, then the events of each run as JSON Lines.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use crate::qa::model::event::TimedEvent;
use crate::support::files;

const TRACE_VERSION: u32 = 1;

pub(crate) struct TraceFile {
    path: PathBuf,
}

impl TraceFile {
    /// Replaces the file with a trace that has no run yet.
    pub(crate) fn create(path: &Path) -> anyhow::Result<Self> {
        files::write_private(path, format!("{}\n", json!({ "trace_version": TRACE_VERSION })))?;
        Ok(Self { path: path.to_owned() })
    }

    /// A run is added only once it has ended, because it may find a secret at any time before.
    pub(crate) fn add_run(&self, events: &[TimedEvent]) -> anyhow::Result<()> {
        let mut lines = Vec::new();
        for event in events {
            serde_json::to_writer(&mut lines, event)?;
            lines.push(b'\n');
        }
        let file = OpenOptions::new().append(true).open(&self.path);
        file.and_then(|mut file| file.write_all(&lines))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
