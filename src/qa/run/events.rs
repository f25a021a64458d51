//! Sends a run's events: redacts each one, tells the listener, and keeps it for the report.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

use super::redaction::redact;
use crate::qa::model::event::{Ending, RunDescription, RunEvent, TimedEvent, WaitingFor};
use crate::qa::model::record::ActionRecord;
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::{self, Report};
use crate::support::redact::Redactor;
use crate::support::sync::lock;
use crate::support::text::one_line;

/// Gets the scenario's name and each event as it is sent.
pub(crate) type Listener = Arc<dyn Fn(&str, &RunEvent) + Send + Sync>;

/// A run that has ended.
pub(crate) struct RunResult {
    pub events: Vec<TimedEvent>,
    /// What the events fold into.
    pub report: Report,
}

/// Clones send to the same log.
#[derive(Clone)]
pub(super) struct EventLog {
    events: Arc<Mutex<Vec<TimedEvent>>>,
    scenario_name: Arc<str>,
    redactor: Redactor,
    listener: Option<Listener>,
    /// What `-v` calls the run. A name may be made from a goal that holds a password, so this is
    /// the file or the run id. A run that was refused is not logged.
    log_label: Option<Arc<str>>,
    started: Instant,
    started_at_ms: u64,
}

impl EventLog {
    pub(super) fn start(
        run: RunDescription,
        redactor: Redactor,
        listener: Option<Listener>,
    ) -> Self {
        let file = run.scenario_file.as_ref().map(|file| file.display().to_string());
        let log = Self {
            events: Arc::default(),
            scenario_name: redactor.known_secrets(&run.scenario_name).into(),
            redactor,
            listener,
            log_label: (!run.refused).then(|| file.unwrap_or(run.run_id.clone()).into()),
            started: Instant::now(),
            started_at_ms: now_ms(),
        };
        log.send(RunEvent::RunStarted(run));
        log
    }

    pub(super) fn listener(&self) -> Option<Listener> {
        self.listener.clone()
    }

    pub(super) fn send(&self, mut event: RunEvent) {
        redact(&mut event, &self.redactor);
        if self.is_repeat(&event) {
            return;
        }
        if let Some(label) = &self.log_label {
            let line = || self.redactor.known_secrets(&report::progress::line(&event));
            tracing::debug!("{}", one_line(&format!("{label}: {}", line())));
        }
        if let Some(listener) = &self.listener {
            listener(&self.scenario_name, &event);
        }
        let at_ms = self.started_at_ms + milliseconds(self.started.elapsed());
        let mut events = lock(&self.events);
        if matches!(event, RunEvent::Exchanges(_)) {
            // The step's actions may quote a token that only its traffic has revealed. The redactor
            // keeps only the latest tokens, so this cannot wait for the end of the run.
            let is_in_step =
                |it: &&mut TimedEvent| !matches!(it.event, RunEvent::StepStarted { .. });
            for sent in events.iter_mut().rev().take_while(is_in_step) {
                redact(&mut sent.event, &self.redactor);
            }
        }
        events.push(TimedEvent { at_ms, event });
    }

    /// A run that polls would otherwise say the same thing many times a second.
    fn is_repeat(&self, event: &RunEvent) -> bool {
        let events = lock(&self.events);
        let mut recent = events.iter().rev().take_while(|sent| sent.event.is_progress());
        let kind = std::mem::discriminant;
        recent.find(|sent| kind(&sent.event) == kind(event)).is_some_and(|it| it.event == *event)
    }

    pub(super) fn waiting(&self, subject: WaitingFor) {
        self.send(RunEvent::Waiting { subject });
    }

    pub(super) fn warn(&self, text: impl Into<String>) {
        self.send(RunEvent::Warning { text: text.into() });
    }

    /// Sends the start and the end of a step that could do nothing.
    pub(super) fn send_stopped_step(&self, id: &str, stop: &Stop) {
        let id = id.to_owned();
        self.send(RunEvent::StepStarted { id, goal: None, file: None, line: None, cleanup: false });
        self.send_step_stop(stop);
    }

    /// Ends the current step before it has reached a page.
    pub(super) fn send_step_stop(&self, stop: &Stop) {
        self.send(RunEvent::StepEnded {
            ending: Ending::new(Some(stop), Verdict::Pass),
            check: None,
            candidates: Vec::new(),
            dialogs: Vec::new(),
        });
    }

    /// The run's actions so far, without the first `count`.
    pub(super) fn actions_after(&self, count: usize) -> Vec<ActionRecord> {
        let events = lock(&self.events);
        let actions = events.iter().filter_map(|sent| match &sent.event {
            RunEvent::Acted(action) => Some(action),
            _ => None,
        });
        actions.skip(count).cloned().collect()
    }

    /// Folds the steps that have ended so far. The report has no verdict of its own yet.
    pub(super) fn report_so_far(&self) -> Report {
        let mut events = lock(&self.events).clone();
        self.redact_again(&mut events);
        report::fold(&events)
    }

    fn redact_again(&self, events: &mut [TimedEvent]) {
        if self.redactor.knows_secrets() {
            events.iter_mut().for_each(|sent| redact(&mut sent.event, &self.redactor));
        }
    }

    /// Sends the last event, and folds the events into the report. All are redacted again first,
    /// because a page may have shown a secret before the run could know that it was one.
    pub(super) fn finish(&self, last: RunEvent) -> RunResult {
        self.send(last);
        let mut events = std::mem::take(&mut *lock(&self.events));
        self.redact_again(&mut events);
        RunResult { report: report::fold(&events), events }
    }
}

pub(super) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn now_ms() -> u64 {
    milliseconds(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}
