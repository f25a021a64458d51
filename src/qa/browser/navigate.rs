//! Moves between pages and tabs.

use chromiumoxide::cdp::browser_protocol::{page, target};
use url::Url;

use super::connection::{items, text};
use super::context::Tab;
use super::state::Phase;
use super::{ActionError, BrowserError};

impl Tab {
    /// Loads a new document, even where only the fragment differs, and returns once it is parsed.
    pub(crate) async fn navigate(&self, url: &Url) -> Result<(), BrowserError> {
        self.shared.state().typed.remove(&self.id);
        if !self.shared.state().helpers.contains(&self.id) {
            self.shared.state().rounds.begin(false);
        }
        let reply = self.session.call(page::NavigateParams::new(url.as_str())).await?;
        match reply["errorText"].as_str() {
            // An error status with no body is still the app's answer.
            None | Some("" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE") => {}
            Some(_) if reply["isDownload"] == true => return Ok(()),
            Some(cause) => {
                return Err(BrowserError::Navigation {
                    url: url.to_string(),
                    cause: explain(cause),
                });
            }
        }
        if text(&reply["loaderId"]).is_empty() {
            self.expect_navigation();
            self.session.call(page::ReloadParams::default()).await?;
        }
        self.parsed().await
    }

    fn expect_navigation(&self) {
        if let Some(frame) = self.shared.state().frames.get_mut(&self.id) {
            frame.enter(Phase::Navigating);
        }
    }

    async fn parsed(&self) -> Result<(), BrowserError> {
        let is_parsed = |phase| !matches!(phase, Phase::Navigating | Phase::Parsing);
        self.shared
            .until(|state| {
                state.frames.get(&self.id).is_none_or(|frame| is_parsed(frame.phase)).then_some(())
            })
            .await
    }

    pub(crate) async fn back(&self) -> Result<(), ActionError> {
        let history = self.session.call(page::GetNavigationHistoryParams::default()).await?;
        let earlier = history["currentIndex"].as_u64().and_then(|index| index.checked_sub(1));
        let entry = earlier.and_then(|index| items(&history["entries"]).get(index as usize));
        let entry = entry.filter(|entry| text(&entry["url"]).starts_with("http"));
        let id = entry.and_then(|entry| entry["id"].as_i64());
        let id = id.ok_or_else(|| ActionError::Final("this tab has no earlier page".to_owned()))?;
        self.note_input();
        Ok(self
            .deliver(vec![self.session.call(page::NavigateToHistoryEntryParams::new(id))])
            .await?)
    }

    /// Brings forward the tab that was in front before this one.
    pub(crate) async fn switch_away(&self) -> Result<(), ActionError> {
        let other = self.previous_tab()?;
        self.shared.state().tabs.sort_by_key(|tab| *tab == other);
        self.shared.connection.browser().call(target::ActivateTargetParams::new(other)).await?;
        Ok(())
    }

    pub(crate) async fn close_for_previous(&self) -> Result<(), ActionError> {
        self.switch_away().await?;
        self.shared.state().tabs.retain(|tab| *tab != self.id);
        self.shared
            .connection
            .browser()
            .call(target::CloseTargetParams::new(self.id.clone()))
            .await?;
        Ok(())
    }

    fn previous_tab(&self) -> Result<String, ActionError> {
        let other = self.shared.state().tabs.iter().rfind(|tab| **tab != self.id).cloned();
        other.ok_or_else(|| ActionError::Final("no other tab is open".to_owned()))
    }
}

fn explain(cause: &str) -> String {
    let hint = match cause {
        "net::ERR_CONNECTION_REFUSED" => "; is the app running?",
        "net::ERR_NAME_NOT_RESOLVED" => "; check the host's name",
        "net::ERR_UNSAFE_PORT" => "; Chrome refuses this port, so serve the app on another",
        _ if cause.starts_with("net::ERR_CERT") => "; Chrome does not trust its certificate",
        _ => "",
    };
    format!("{cause}{hint}")
}
