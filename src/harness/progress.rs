//! Keeps `.jev/progress.md` current in the background, so that no turn waits for it.

use std::collections::BTreeSet;

use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::event::Status;
use super::run::Run;
use super::state::terms;
use super::tools::ToolRecord;
use super::turns::files_written;
use crate::support::files;

#[derive(Clone, Default)]
struct Latest {
    /// The words of the last write, from which related files are found.
    terms: BTreeSet<String>,
    status: Option<Status>,
}

pub(super) struct Progress {
    latest: watch::Sender<Latest>,
    writer: JoinHandle<()>,
}

impl Progress {
    pub(super) fn start(run: &Run) -> Self {
        let (latest, mut changes) = watch::channel(Latest::default());
        let run = run.clone();
        let writer = tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let (run, latest) = (run.clone(), changes.borrow_and_update().clone());
                let _ = tokio::task::spawn_blocking(move || write_note(&run, &latest)).await;
            }
        });
        Self { latest, writer }
    }

    pub(super) fn publish(&self, write: &ToolRecord) {
        let words = write.changes.iter().flat_map(|change| terms(&change.diff));
        self.latest.send_modify(|latest| latest.terms = words.collect());
    }

    pub(super) async fn finish(self, status: Status) {
        self.latest.send_modify(|latest| latest.status = Some(status));
        drop(self.latest);
        let _ = self.writer.await;
    }
}

fn write_note(run: &Run, latest: &Latest) {
    let written = files_written(run);
    let found = run.core.store.matching(&latest.terms, 8).unwrap_or_default();
    let related = found.iter().flat_map(|entry| entry.chunk.paths.clone());
    let related: BTreeSet<_> = related.filter(|path| !written.contains(path)).collect();
    let list = |paths: Vec<String>| paths.iter().map(|path| format!("- {path}\n")).collect();
    let status = latest.status.map_or("working".into(), |status| status.to_string());
    let mut note = format!("# Run {}: {status}\n", run.id());
    let sections: [(&str, String); 4] = [
        ("Task", run.goal()),
        ("Plan", run.plan()),
        ("Files written", list(written)),
        ("Related files", list(related.into_iter().collect())),
    ];
    for (heading, text) in sections.iter().filter(|(_, text)| !text.is_empty()) {
        note.push_str(&format!("\n## {heading}\n\n{}\n", text.trim_end()));
    }
    let path = run.core.workspace.state_folder().join("progress.md");
    if let Err(error) = files::write_private(&path, note) {
        run.notice(error.to_string());
    }
}
