//! Reads what a tab says, for the report of a step that did not pass.

use serde::Deserialize;
use serde_json::json;

use crate::qa::browser::error::{BrowserError, unless_gone};
use crate::qa::browser::tab::Tab;

/// What `summary` in `read/summary.js` returns.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct DocumentSummary {
    pub url: String,
    pub text: String,
    pub alerts: Vec<String>,
}

impl Tab {
    /// Summarizes the top document and the frames that have been observed. Each text has up to
    /// about `limit` characters.
    pub(crate) async fn summaries(
        &self,
        limit: usize,
    ) -> Result<Vec<DocumentSummary>, BrowserError> {
        let mut summaries = Vec::new();
        for world in self.worlds_in_use().await? {
            let read = world.call::<DocumentSummary>("summary", json!([limit])).await;
            summaries.extend(unless_gone(read)?);
        }
        Ok(summaries)
    }
}
