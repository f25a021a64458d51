//! The one place where Chrome is started: on first use, and again after it has died.

use std::sync::Arc;

use tokio::sync::Mutex;
use url::Url;

use super::grid;
use crate::qa::browser::{Browser, BrowserSource};
use crate::qa::model::stop::Stop;
use crate::support::deadline::Deadline;

/// A running Chrome, with its session if it is on a Grid.
pub(crate) struct Chrome {
    pub(super) browser: Browser,
    session: Option<grid::Session>,
}

impl Chrome {
    async fn close(&self) {
        self.browser.close().await;
        if let Some(session) = &self.session {
            session.release().await;
        }
    }
}

enum Provider {
    Local(BrowserSource),
    Grid { hub: Url, headless: bool },
}

/// Holds at most one Chrome at a time.
pub(crate) struct ChromeSlot {
    provider: Provider,
    /// A failed start is remembered, so that each worker does not wait for it in turn.
    current: Mutex<Option<Result<Arc<Chrome>, Stop>>>,
}

impl ChromeSlot {
    pub(super) fn local(source: BrowserSource) -> Self {
        Self { provider: Provider::Local(source), current: Mutex::default() }
    }

    pub(super) fn on_grid(hub: Url, headless: bool) -> Self {
        Self { provider: Provider::Grid { hub, headless }, current: Mutex::default() }
    }

    pub(crate) async fn get(&self, deadline: &Deadline) -> Result<Arc<Chrome>, Stop> {
        let mut current = self.current.lock().await;
        let is_dead = |started: &mut Result<Arc<Chrome>, _>| {
            started.as_ref().is_ok_and(|chrome| !chrome.browser.is_alive())
        };
        if let Some(Ok(dead)) = current.take_if(is_dead) {
            tracing::debug!("the browser stopped answering; starting another");
            dead.close().await;
        }
        match &*current {
            Some(started) => started.clone(),
            None => current.insert(self.start(deadline).await.map(Arc::new)).clone(),
        }
    }

    async fn start(&self, deadline: &Deadline) -> Result<Chrome, Stop> {
        let (source, session) = match &self.provider {
            Provider::Local(source) => (source.clone(), None),
            Provider::Grid { hub, headless } => {
                let (session, cdp) = grid::Session::open(hub, *headless, deadline).await?;
                (BrowserSource::Remote(cdp), Some(session))
            }
        };
        match Browser::start(&source, deadline).await {
            Ok(browser) => Ok(Chrome { browser, session }),
            Err(error) => {
                if let Some(session) = session {
                    session.release().await;
                }
                deadline.check()?;
                Err(Stop::error(error))
            }
        }
    }

    pub(super) async fn close(&self) {
        let current = self.current.lock().await.take();
        if let Some(Ok(chrome)) = current {
            chrome.close().await;
        }
    }
}
