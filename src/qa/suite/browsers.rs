//! Keeps a browser ready: starts it on first use, and replaces it when it dies.

use std::sync::Arc;

use tokio::sync::Mutex;
use url::Url;

use super::grid;
use crate::qa::browser::{Browser, BrowserSource};
use crate::qa::model::stop::Stop;
use crate::support::deadline::Deadline;

enum Provider {
    Local(BrowserSource),
    Grid { hub: Url, headless: bool },
}

pub(super) struct Browsers {
    provider: Provider,
    /// A failed start is remembered, so that each worker does not wait for it in turn.
    current: Mutex<Option<Result<Arc<Lease>, Stop>>>,
}

pub(super) struct Lease {
    browser: Browser,
    session: Option<grid::Session>,
}

impl Lease {
    pub(super) fn browser(&self) -> &Browser {
        &self.browser
    }

    async fn close(&self) {
        self.browser.close().await;
        if let Some(session) = &self.session {
            session.release().await;
        }
    }
}

impl Browsers {
    pub(super) fn local(source: BrowserSource) -> Self {
        Self { provider: Provider::Local(source), current: Mutex::default() }
    }

    pub(super) fn on_grid(hub: Url, headless: bool) -> Self {
        Self { provider: Provider::Grid { hub, headless }, current: Mutex::default() }
    }

    pub(super) async fn lease(&self, deadline: &Deadline) -> Result<Arc<Lease>, Stop> {
        let mut current = self.current.lock().await;
        let is_dead = |held: &mut Result<Arc<Lease>, _>| {
            held.as_ref().is_ok_and(|lease| !lease.browser.is_alive())
        };
        if let Some(Ok(dead)) = current.take_if(is_dead) {
            tracing::debug!("the browser stopped answering; starting another");
            dead.close().await;
        }
        match &*current {
            Some(held) => held.clone(),
            None => current.insert(self.start(deadline).await.map(Arc::new)).clone(),
        }
    }

    async fn start(&self, deadline: &Deadline) -> Result<Lease, Stop> {
        let (source, session) = match &self.provider {
            Provider::Local(source) => (source.clone(), None),
            Provider::Grid { hub, headless } => {
                let (session, cdp) = grid::Session::open(hub, *headless, deadline).await?;
                (BrowserSource::Remote(cdp), Some(session))
            }
        };
        match Browser::start(&source, deadline).await {
            Ok(browser) => Ok(Lease { browser, session }),
            Err(error) => {
                if let Some(session) = session {
                    session.release().await;
                }
                Err(deadline.check().map_or_else(Stop::from, |()| Stop::error(error)))
            }
        }
    }

    pub(super) async fn close(self) {
        if let Some(Ok(lease)) = self.current.into_inner() {
            lease.close().await;
        }
    }
}
