//! Goes back in a tab's history, and switches between tabs.

use chromiumoxide::cdp::browser_protocol::{page, target};

use crate::qa::browser::cdp::{items, text};
use crate::qa::browser::error::ActionError;
use crate::qa::browser::tab::Tab;

impl Tab {
    pub(crate) async fn back(&self) -> Result<(), ActionError> {
        let history = self.session.call(page::GetNavigationHistoryParams::default()).await?;
        let earlier = history["currentIndex"].as_u64().and_then(|index| index.checked_sub(1));
        let entry = earlier.and_then(|index| items(&history["entries"]).get(index as usize));
        let entry = entry.filter(|entry| text(&entry["url"]).starts_with("http"));
        let id = entry.and_then(|entry| entry["id"].as_i64());
        let id = id.ok_or_else(|| ActionError::Final("this tab has no earlier page".to_owned()))?;
        self.note_input();
        Ok(self
            .await_events(vec![self.session.call(page::NavigateToHistoryEntryParams::new(id))])
            .await?)
    }

    /// Brings forward the tab that was in front before this one.
    pub(crate) async fn switch_away(&self) -> Result<(), ActionError> {
        let other = self.previous_tab()?;
        self.context.state().tabs.sort_by_key(|tab| *tab == other);
        self.context.connection.browser().call(target::ActivateTargetParams::new(other)).await?;
        Ok(())
    }

    /// Closes this tab, and brings the previous one to the front.
    pub(crate) async fn close_for_previous(&self) -> Result<(), ActionError> {
        self.switch_away().await?;
        self.context.state().tabs.retain(|tab| *tab != self.id);
        self.context
            .connection
            .browser()
            .call(target::CloseTargetParams::new(self.id.clone()))
            .await?;
        Ok(())
    }

    fn previous_tab(&self) -> Result<String, ActionError> {
        let other = self.context.state().tabs.iter().rfind(|tab| **tab != self.id).cloned();
        other.ok_or_else(|| ActionError::Final("no other tab is open".to_owned()))
    }
}
