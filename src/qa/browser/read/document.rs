//! Reads a tab's address, its HTTP status, its text and its messages.

use serde_json::json;
use url::{Position, Url};

use crate::qa::browser::error::{BrowserError, unless_gone};
use crate::qa::browser::tab::Tab;
use crate::qa::model::evidence::{Exchange, PageFacts, Resource};

impl Tab {
    /// Returns the page's address. On Chrome's own error page, that is the address that failed.
    pub(crate) async fn address(&self) -> Result<Url, BrowserError> {
        let shown = self.location().await?;
        if shown.scheme() != "chrome-error" {
            return Ok(shown);
        }
        let failed = self.latest_exchange(|sent| sent.resource == Resource::Document);
        Ok(failed.map_or(shown, |document| document.url))
    }

    pub(in crate::qa::browser) async fn location(&self) -> Result<Url, BrowserError> {
        let page: PageFacts = self.top_world().await?.call("facts", json!([])).await?;
        Url::parse(&page.url).map_err(|_| BrowserError::Gone)
    }

    /// Returns the HTTP status of the page at this address, whether Chrome or a script fetched it.
    pub(crate) fn status_of(&self, page: &Url) -> Option<u16> {
        let is_page = |sent: &Exchange| {
            let is_markup =
                sent.response_headers.get("content-type").is_some_and(|it| it.contains("html"));
            sent.url[..Position::AfterQuery] == page[..Position::AfterQuery]
                && sent.status.is_some()
                && (sent.resource == Resource::Document || (sent.method == "GET" && is_markup))
        };
        self.latest_exchange(is_page)?.status
    }

    /// Returns the HTTP status of the last document, even if a router has changed the address
    /// since.
    pub(crate) fn document_status(&self) -> Option<u16> {
        self.latest_exchange(|sent| sent.resource == Resource::Document)?.status
    }

    pub(crate) async fn is_blank(&self) -> Result<bool, BrowserError> {
        // Finding closed shadow roots is slow, so it is done only if the page looks blank.
        Ok(self.top_world().await?.call("isBlank", json!([])).await?
            && self.prepared_world(&self.id).await?.call("isBlank", json!([])).await?)
    }

    /// Returns the top document's visible text, up to about `limit` characters.
    pub(crate) async fn text(&self, limit: usize) -> Result<String, BrowserError> {
        self.prepared_world(&self.id).await?.call("readText", json!([limit])).await
    }

    /// Returns each line of the toasts and live regions that are showing.
    pub(crate) async fn message_lines(&self) -> Result<Vec<String>, BrowserError> {
        let mut lines = Vec::new();
        for world in self.worlds_in_use().await? {
            let found = world.call::<Vec<String>>("messageLines", json!([])).await;
            lines.extend(unless_gone(found)?.unwrap_or_default());
        }
        Ok(lines)
    }

    fn latest_exchange(&self, is_wanted: impl Fn(&Exchange) -> bool) -> Option<Exchange> {
        let state = self.context.state();
        let own = state.log.entries.iter().filter(|it| it.frame == self.id && it.token.is_none());
        own.map(|entry| &entry.exchange).rfind(|sent| is_wanted(sent)).cloned()
    }
}
