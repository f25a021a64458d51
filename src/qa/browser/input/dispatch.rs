//! What all actions share.

use std::time::Duration;

use chromiumoxide::Command;
use serde_json::json;
use tokio::time::Instant;

use crate::qa::browser::cdp::PendingReply;
use crate::qa::browser::error::{ActionError, BrowserError, unless_gone};
use crate::qa::browser::tab::Tab;
use crate::qa::model::record::Rectangle;

/// How long a widget may take to react to input.
pub(super) const REACTION_TIME: Duration = Duration::from_secs(3);
pub(super) const POLL: Duration = Duration::from_millis(20);

/// An action returns where its target was, or `None` if the page had to be scrolled to it.
pub(crate) type ActionResult = Result<Option<Rectangle>, ActionError>;

impl Tab {
    /// Records that input is being sent, so that work which timed out before is awaited again.
    pub(super) fn note_input(&self) {
        self.context.state().last_input = Some(Instant::now());
    }

    /// Sends a mouse or key event, which a recording can tell from the person's.
    pub(super) fn send_event(&self, event: impl Command) -> PendingReply {
        let (method, mut params) = (event.identifier(), json!(event));
        if let Some(recording) = &self.context.state().recording {
            params["timestamp"] = recording.time_of_input().into();
        }
        self.session.submit(method, params)
    }

    /// Waits until Chrome has handled these events. It is not an error if they close the tab.
    pub(super) async fn await_events(&self, events: Vec<PendingReply>) -> Result<(), BrowserError> {
        unless_gone(futures::future::try_join_all(events).await).map(drop)
    }
}
