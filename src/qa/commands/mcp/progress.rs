//! Tells the client what a long call is doing, so that it keeps waiting.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::{Peer, RoleServer};
use tokio::sync::watch;

use crate::qa::model::event::RunEvent;
use crate::qa::report;
use crate::qa::run::Listener;
use crate::support::text::{one_line, shorten};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_LINE: usize = 160;

/// The latest line about the call under way. Clones share it.
#[derive(Clone, Default)]
pub(super) struct Progress(watch::Sender<String>);

impl Progress {
    pub(super) fn tell(&self, line: &str) {
        self.0.send_replace(shorten(&one_line(line), LONGEST_LINE));
    }

    /// Tells only what the run waits for. The page's words are left out, since a run may learn
    /// later that they held a secret.
    pub(super) fn listener(&self) -> Listener {
        let progress = self.clone();
        Arc::new(move |_, event| {
            if matches!(event, RunEvent::StepStarted { .. } | RunEvent::Waiting { .. }) {
                progress.tell(&report::progress::line(event));
            }
        })
    }

    /// Sends each new line, and repeats one that lasts. It never ends.
    pub(super) async fn send(&self, peer: &Peer<RoleServer>, token: Option<ProgressToken>) {
        let Some(token) = token else { return std::future::pending().await };
        let mut lines = self.0.subscribe();
        for number in 1_u32.. {
            let _ = tokio::time::timeout(LONGEST_PAUSE, lines.changed()).await;
            let line = lines.borrow_and_update().clone();
            let note = ProgressNotificationParam::new(token.clone(), number.into());
            // A client that has gone is noticed by the server's own loop.
            let _ = peer.notify_progress(note.with_message(line)).await;
            tokio::time::sleep(SHORTEST_PAUSE).await;
        }
    }
}
