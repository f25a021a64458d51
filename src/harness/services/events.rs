//! Sends a run's events to the listener and the journal.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;

use super::task::Task;
use crate::harness::model::{Event, Record};
use crate::harness::session::Session;
use crate::harness::store::Journal;
use crate::support::sync::lock;

#[derive(Clone)]
pub(crate) struct Events {
    session: Arc<Session>,
    task: Task,
    started: Instant,
    journal: Arc<Mutex<Option<Journal>>>,
}

impl Events {
    pub(crate) fn new(session: &Arc<Session>, task: &Task) -> Self {
        Self {
            session: session.clone(),
            task: task.clone(),
            started: Instant::now(),
            journal: Arc::default(),
        }
    }

    /// Returns a sender for a sub-agent, which shares this one's clock and journal.
    pub(crate) fn delegate(&self, task: &Task) -> Self {
        Self { task: task.clone(), ..self.clone() }
    }

    /// Writes all later events to a new journal, if the session keeps journals.
    pub(crate) fn open_journal(&self) -> Result<()> {
        if let Some(folder) = &self.session.journals {
            *lock(&self.journal) = Some(Journal::create(folder, self.run_id())?);
        }
        Ok(())
    }

    pub(crate) fn run_id(&self) -> &str {
        &self.task.run_id
    }

    pub(crate) fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    pub(crate) fn emit(&self, event: Event) {
        let record = Record {
            event,
            run_id: self.run_id().to_owned(),
            turn: self.task.turn(),
            elapsed_ms: self.elapsed_ms(),
            delegated: self.task.is_delegated,
        };
        if let Some(listener) = &self.session.listener {
            listener(&record);
        }
        if matches!(record.event, Event::TextDelta { .. }) {
            return;
        }
        let mut journal = lock(&self.journal);
        if let Some(Err(error)) = journal.as_mut().map(|journal| journal.append(&record)) {
            *journal = None;
            drop(journal);
            self.notice(format!("cannot write the journal, so it ends here: {error}"));
        }
    }

    /// Tells the user something. Secrets in `text` are redacted.
    pub(crate) fn notice(&self, text: impl AsRef<str>) {
        self.emit(Event::Notice { text: self.session.project.redact(text.as_ref()) });
    }
}
