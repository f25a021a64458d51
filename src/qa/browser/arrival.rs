//! Reads where a tab is, and what kind of page it has there.

use serde_json::json;
use url::{Position, Url};

use super::BrowserError;
use super::context::Tab;
use super::error::unless_gone;
use crate::qa::model::evidence::{Exchange, PageFacts, Resource};

impl Tab {
    /// The page's address. For Chrome's own error page, that is the address that failed.
    pub(crate) async fn address(&self) -> Result<Url, BrowserError> {
        let shown = self.location().await?;
        let failed = || self.latest(|sent| sent.resource == Resource::Document);
        let failed = (shown.scheme() == "chrome-error").then(failed).flatten();
        Ok(failed.map_or(shown, |document| document.url))
    }

    pub(super) async fn location(&self) -> Result<Url, BrowserError> {
        let page: PageFacts = self.top().await?.call("facts", json!([])).await?;
        Url::parse(&page.url).map_err(|_| BrowserError::Gone)
    }

    /// The status with which the page at this address came, loaded or swapped in by a script.
    pub(crate) fn status_of(&self, page: &Url) -> Option<u16> {
        let is_page = |sent: &Exchange| {
            let is_markup =
                sent.response_headers.get("content-type").is_some_and(|it| it.contains("html"));
            sent.url[..Position::AfterQuery] == page[..Position::AfterQuery]
                && sent.status.is_some()
                && (sent.resource == Resource::Document || (sent.method == "GET" && is_markup))
        };
        self.latest(is_page)?.status
    }

    /// The status of the document that was loaded last, wherever a router has gone since.
    pub(crate) fn document_status(&self) -> Option<u16> {
        self.latest(|sent| sent.resource == Resource::Document)?.status
    }

    pub(crate) async fn is_blank(&self) -> Result<bool, BrowserError> {
        // Finding closed shadow roots costs a pass over the page, which only a blank one needs.
        Ok(self.top().await?.call("isBlank", json!([])).await?
            && self.whole_world(&self.id).await?.call("isBlank", json!([])).await?)
    }

    /// Each line of the toasts and live regions that are showing.
    pub(crate) async fn message_lines(&self) -> Result<Vec<String>, BrowserError> {
        let mut lines = Vec::new();
        for world in self.worlds_in_use().await? {
            let found = world.call::<Vec<String>>("messageLines", json!([])).await;
            lines.extend(unless_gone(found)?.unwrap_or_default());
        }
        Ok(lines)
    }

    fn latest(&self, is_wanted: impl Fn(&Exchange) -> bool) -> Option<Exchange> {
        let state = self.shared.state();
        let own = state.log.entries.iter().filter(|it| it.frame == self.id && it.token.is_none());
        own.map(|entry| &entry.exchange).rfind(|sent| is_wanted(sent)).cloned()
    }
}
