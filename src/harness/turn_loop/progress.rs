//! Keeps `.jev/progress.md` up to date in the background, so that no turn waits for it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::harness::model::{Status, ToolRecord};
use crate::harness::services::{Events, History, Task};
use crate::harness::session::Project;
use crate::harness::text::terms;
use crate::support::files;

#[derive(Clone, Default)]
struct Latest {
    /// The words of the last write, by which related files are found.
    terms: BTreeSet<String>,
    status: Option<Status>,
}

pub(super) struct ProgressFile {
    latest: tokio::sync::watch::Sender<Latest>,
    writer: tokio::task::JoinHandle<()>,
}

impl ProgressFile {
    pub(super) fn start(
        project: &Project,
        task: &Task,
        history: &History,
        events: &Events,
    ) -> Self {
        let (latest, mut changes) = tokio::sync::watch::channel(Latest::default());
        let writer = Writer {
            path: project.workspace.state_folder().join("progress.md"),
            task: task.clone(),
            history: history.clone(),
            events: events.clone(),
        };
        let writer = tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let writer = writer.clone();
                let latest = changes.borrow_and_update().clone();
                let _ = tokio::task::spawn_blocking(move || writer.write(&latest)).await;
            }
        });
        Self { latest, writer }
    }

    pub(super) fn update(&self, write: &ToolRecord) {
        let words = write.changes.iter().flat_map(|change| terms(&change.diff));
        self.latest.send_modify(|latest| latest.terms = words.collect());
    }

    pub(super) async fn finish(self, status: Status) {
        self.latest.send_modify(|latest| latest.status = Some(status));
        drop(self.latest);
        let _ = self.writer.await;
    }
}

#[derive(Clone)]
struct Writer {
    path: PathBuf,
    task: Task,
    history: History,
    events: Events,
}

impl Writer {
    fn write(&self, latest: &Latest) {
        let written = self.task.files_written();
        let found = self.history.store().matching(&latest.terms, 8).unwrap_or_default();
        let related = found.iter().flat_map(|entry| entry.chunk.paths.clone());
        let related: BTreeSet<_> = related.filter(|path| !written.contains(path)).collect();
        let bullets = |paths: Vec<String>| paths.iter().map(|path| format!("- {path}\n")).collect();
        let status = latest.status.map_or("working".into(), |status| status.to_string());
        let mut note = format!("# Run {}: {status}\n", self.task.run_id);
        let sections: [(&str, String); 4] = [
            ("Task", self.task.goal()),
            ("Plan", self.history.plan().0),
            ("Files written", bullets(written)),
            ("Related files", bullets(related.into_iter().collect())),
        ];
        for (heading, text) in sections.iter().filter(|(_, text)| !text.is_empty()) {
            note.push_str(&format!("\n## {heading}\n\n{}\n", text.trim_end()));
        }
        if let Err(error) = files::write_private(&self.path, note) {
            self.events.notice(error.to_string());
        }
    }
}
