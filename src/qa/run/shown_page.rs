//! Reads how a tab came by its page, for the judge to decide whether that page is whole.

use url::Url;

use crate::qa::browser::{BrowserError, Tab};
use crate::qa::contract::{Check, Scenario};
use crate::qa::judge::Arrival;
use crate::qa::model::evidence::Exchange;

/// What a tab shows, as far as checks of absence and of the address depend on it.
pub(super) struct ShownPage {
    pub url: Url,
    status: Option<u16>,
    is_blank: bool,
}

impl ShownPage {
    pub(super) async fn read(tab: &Tab, checks_absence: bool) -> Result<Self, BrowserError> {
        let url = tab.address().await?;
        let is_blank = checks_absence && tab.is_blank().await?;
        Ok(Self { status: tab.status_of(&url), url, is_blank })
    }

    pub(super) fn arrival<'a>(
        &'a self,
        asked_for: Option<&'a Url>,
        sent: &'a [Exchange],
        checks: &'a [Check],
        scenario: &'a Scenario,
    ) -> Arrival<'a> {
        Arrival {
            url: &self.url,
            asked_for,
            status: self.status,
            is_blank: self.is_blank,
            sent,
            checks,
            ignored: &scenario.ignore_errors,
            background: &scenario.background,
        }
    }
}
