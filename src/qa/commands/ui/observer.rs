//! Follows a run through its events and hooks, shows it in the state, and holds back its actions.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use axum::body::Bytes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::rows::Row;
use super::state::{Picture, Ui};
use crate::qa::model::event::{Ending, RunEvent, TimedEvent};
use crate::qa::model::observation::Observation;
use crate::qa::model::stop::Cause;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::{Report, fold};
use crate::qa::run::{Delivery, Hooks, NextAction, PageView, now_ms};
use crate::support::sync::lock;

const SHORTEST_PICTURE_GAP: Duration = Duration::from_millis(150);
/// The wait between pictures grows to this while the page stays the same.
const LONGEST_PICTURE_GAP: Duration = Duration::from_millis(900);
/// A tab that is behind another, or that hangs, gives no picture.
const PICTURE_TIMEOUT: Duration = Duration::from_secs(5);

/// An action that waits until something is sent to it.
pub(super) type HeldAction = (NextAction, oneshot::Sender<()>);

pub(super) struct Observer {
    ui: Arc<Ui>,
    key: String,
    seen: Mutex<Seen>,
    holds_actions: AtomicBool,
    held: mpsc::UnboundedSender<HeldAction>,
}

#[derive(Default)]
struct Seen {
    view: Option<PageView>,
    /// What the decider was last shown.
    page: Observation,
    rows: Vec<Row>,
    /// The events since `rows` was made.
    recent: Vec<TimedEvent>,
    /// It is 2 while a login, which is a run too, sends its events.
    open_runs: usize,
    run_id: String,
    decided: String,
}

impl Observer {
    pub(super) fn new(ui: Arc<Ui>, key: String, held: mpsc::UnboundedSender<HeldAction>) -> Self {
        Self { ui, key, seen: Mutex::default(), holds_actions: false.into(), held }
    }

    pub(super) fn view(&self) -> Option<PageView> {
        lock(&self.seen).view.clone()
    }

    pub(super) fn last_observation(&self) -> Observation {
        lock(&self.seen).page.clone()
    }

    pub(super) fn run_id(&self) -> String {
        lock(&self.seen).run_id.clone()
    }

    /// Describes the action that the decider chose last.
    pub(super) fn decided(&self) -> String {
        lock(&self.seen).decided.clone()
    }

    pub(super) fn hold_actions(&self, holds: bool) {
        self.holds_actions.store(holds, Relaxed);
    }

    /// Forgets the run. Its page leads back here, so nothing is freed until then.
    pub(super) fn forget(&self) {
        *lock(&self.seen) = Seen::default();
    }

    /// Shows the steps of this report in place of those that the events gave, because the run may
    /// have revised one since, or have found that a text is a secret.
    pub(super) fn show_steps(&self, report: &Report) {
        let rows: Vec<_> = report.steps.iter().map(Row::of).collect();
        let mut seen = lock(&self.seen);
        seen.rows.clone_from(&rows);
        seen.recent.clear();
        seen.open_runs = 1;
        self.ui.change_live(|live| live.rows = rows);
    }

    pub(super) fn note_event(&self, event: &RunEvent) {
        let mut seen = lock(&self.seen);
        let doing = match event {
            RunEvent::RunStarted(run) => {
                seen.open_runs += 1;
                if seen.open_runs == 1 {
                    seen.run_id.clone_from(&run.run_id);
                }
                return;
            }
            RunEvent::RunEnded { .. } => {
                seen.open_runs = seen.open_runs.saturating_sub(1);
                return;
            }
            _ if seen.open_runs > 1 => return,
            RunEvent::Waiting { subject } => format!("Waiting for {subject}"),
            RunEvent::Decided { action, .. } => {
                seen.decided.clone_from(action);
                format!("About to {action}")
            }
            // What a check has observed is shown only once its step has ended.
            RunEvent::StepStarted { .. } | RunEvent::Acted(_) | RunEvent::StepEnded { .. } => {
                seen.recent.push(TimedEvent { at_ms: now_ms(), event: event.clone() });
                let rows = [seen.rows.clone(), rows_of(&seen.recent)].concat();
                self.ui.change_live(|live| live.rows = rows);
                String::new()
            }
            _ => return,
        };
        self.ui.change(|state| state.doing = doing);
    }

    /// Takes pictures for as long as it is polled. It spends at most half its time on them.
    pub(super) async fn keep_taking_pictures(self: Arc<Self>) {
        let mut gap = SHORTEST_PICTURE_GAP;
        loop {
            let began = Instant::now();
            let has_changed = self.take_picture().await;
            let is_paused = self.ui.read(|it| it.live.iter().any(|live| live.phase.is_paused()));
            gap = if is_paused && !has_changed { gap * 2 } else { SHORTEST_PICTURE_GAP };
            gap = gap.min(LONGEST_PICTURE_GAP);
            tokio::time::sleep(gap.max(began.elapsed())).await;
        }
    }

    /// Returns true if the page looks different. With nobody watching, it takes none.
    pub(super) async fn take_picture(&self) -> bool {
        let Some(view) = self.view().filter(|_| self.ui.is_watched()) else { return false };
        let taking = async { (view.picture().await, view.address().await) };
        let (png, problem, address) = match tokio::time::timeout(PICTURE_TIMEOUT, taking).await {
            Ok((Ok(png), Ok(address))) => (Some(Bytes::from(png)), None, address),
            Ok((Err(stop), _)) if stop.cause == Cause::Policy => {
                (None, Some(stop.to_string()), String::new())
            }
            _ => return false,
        };
        let is_same = |last: &Picture| last.png == png && last.address == address;
        if address == "about:blank" || self.ui.read(|state| state.picture.iter().any(is_same)) {
            return false;
        }
        let picture = Picture { key: self.key.clone(), number: now_ms(), address, problem, png };
        self.ui.change(|state| state.picture = Some(picture));
        true
    }
}

/// The last row has no verdict if its step has not ended.
fn rows_of(events: &[TimedEvent]) -> Vec<Row> {
    let is_open = events.last().is_some_and(|it| !matches!(it.event, RunEvent::StepEnded { .. }));
    let end = RunEvent::StepEnded {
        ending: Ending::new(None, Verdict::default()),
        check: None,
        candidates: Vec::new(),
        dialogs: Vec::new(),
    };
    let end = is_open.then_some(TimedEvent { at_ms: 0, event: end });
    let report = fold(&[events, end.as_slice()].concat());
    let mut rows: Vec<_> = report.steps.iter().map(Row::of).collect();
    if let Some(last) = rows.last_mut().filter(|_| is_open) {
        last.verdict = None;
    }
    rows
}

#[async_trait]
impl Hooks for Observer {
    fn note_page(&self, page: PageView) {
        lock(&self.seen).view = Some(page);
    }

    fn note_observation(&self, seen: &Observation) {
        lock(&self.seen).page.clone_from(seen);
    }

    async fn before_action(&self, action: NextAction) -> Delivery {
        if self.holds_actions.load(Relaxed) {
            let (release, released) = oneshot::channel();
            let _ = self.held.send((action, release));
            let _ = released.await;
        }
        Delivery::Send
    }
}
