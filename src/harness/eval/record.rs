//! The record file of an eval, and the comparison of two.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::grammar::vocabulary::distinct;
use crate::harness::Status;
use crate::support::files;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) task: String,
    pub(super) stage: String,
    pub(super) author: String,
    pub(super) advisor: String,
    pub(super) status: Status,
    pub(super) summary: String,
    pub(crate) check: Check,
    pub(super) turns: u32,
    pub(super) requests: u32,
    pub(super) input_tokens: u64,
    pub(super) duration_ms: u64,
    pub(super) search_width: usize,
    pub(super) run_id: String,
    pub(super) commit: Option<String>,
    pub(super) started_at: jiff::Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) ok: bool,
    reason: String,
}

impl From<Result<String>> for Check {
    fn from(verdict: Result<String>) -> Self {
        Self { ok: verdict.is_ok(), reason: verdict.unwrap_or_else(|error| format!("{error:#}")) }
    }
}

#[derive(Serialize, Deserialize)]
struct RecordFile<T> {
    version: u32,
    records: T,
}

pub(crate) fn save(path: &Path, records: &[Record]) -> Result<()> {
    let text = serde_json::to_string_pretty(&RecordFile { version: VERSION, records })?;
    Ok(files::replace(path, text + "\n")?)
}

pub(crate) fn load(path: &Path) -> Result<Vec<Record>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let text = files::read_text(path, MAX_BYTES)?;
    let name = path.display();
    let not_records = || format!("{name} is not a record file of `jev eval`");
    let Versioned { version } = serde_json::from_str(&text).with_context(not_records)?;
    ensure!(
        version == VERSION,
        "{name} has version {version}, and this jev reads version {VERSION}"
    );
    Ok(serde_json::from_str::<RecordFile<_>>(&text).with_context(not_records)?.records)
}

impl Record {
    fn verdict(&self) -> &'static str {
        if self.check.ok { "pass" } else { "fail" }
    }

    fn seconds(&self) -> f64 {
        self.duration_ms as f64 / 1e3
    }
}

impl std::fmt::Display for Record {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { task, status, turns, requests, check, .. } = self;
        let verdict = self.verdict();
        let seconds = self.seconds();
        let reason = &check.reason;
        let turns = crate::support::text::count(turns, "turn");
        let requests = crate::support::text::count(requests, "request");
        write!(
            formatter,
            "{verdict}  {task}: {reason} ({status}, {turns}, {requests}, {seconds:.1} s)"
        )
    }
}

/// A table with one row for each task of either file.
pub(crate) fn compare(before: &[Record], after: &[Record]) -> String {
    let mut rows = vec![["task", "check", "status", "requests", "seconds"].map(str::to_owned)];
    for task in distinct(before.iter().chain(after).map(|record| &record.task)) {
        let pair = [before, after].map(|records| records.iter().find(|it| it.task == *task));
        let both = |cell: fn(&Record) -> String| {
            pair.map(|record| record.map_or("absent".to_owned(), cell)).join(" → ")
        };
        let figure = |of: fn(&Record) -> f64, decimals: usize| match pair.map(|it| it.map(of)) {
            [Some(a), Some(b)] => {
                format!("{a:.decimals$} → {b:.decimals$} ({:+.decimals$})", b - a)
            }
            pair => pair
                .map(|it| it.map_or("absent".into(), |it| format!("{it:.decimals$}")))
                .join(" → "),
        };
        rows.push([
            task.clone(),
            both(|record| record.verdict().to_owned()),
            both(|record| record.status.to_string()),
            figure(|record| record.requests.into(), 0),
            figure(Record::seconds, 1),
        ]);
    }
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    let line = |row: &[String; 5]| {
        let cells = row.iter().enumerate().map(|(at, cell)| format!("{cell:<0$}", width(at)));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
