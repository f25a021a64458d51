//! Tampers with a page's WebSocket messages. Chrome cannot pause those, so a script in the page does.

use serde::Serialize;
use serde_json::json;

use super::error::{BrowserError, unless_gone};
use super::tab::Tab;

/// What to do with each message that has all the `marks`. See `main_world/requests.js`.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct SocketFault {
    pub marks: Vec<String>,
    pub tampering: SocketTampering,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SocketTampering {
    Drop,
    Repeat,
    /// Replaces the first text with the second.
    Replace(String, String),
}

impl Tab {
    /// Sets the fault of the top document, or ends it. Returns true if the one before met a message.
    pub(crate) async fn set_socket_fault(
        &self,
        fault: Option<&SocketFault>,
    ) -> Result<bool, BrowserError> {
        let Some(world) = unless_gone(self.top_world().await)? else { return Ok(false) };
        let answer = world.call::<Option<bool>>("askPage", json!(["setSocketFault", fault])).await;
        Ok(unless_gone(answer)? == Some(Some(true)))
    }
}
