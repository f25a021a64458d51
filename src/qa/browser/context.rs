//! One identity in the browser: its cookies, its tabs, its policy and its log.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::{browser, target};
use tokio::sync::Notify;
use url::Url;

use super::connection::{Connection, Session, text};
use super::log::{Entry, Log, LogPosition};
use super::proxy::Proxy;
use super::state::State;
use super::{Browser, BrowserError, BrowserSource, RequestRule};
use crate::qa::contract::{AppOrigins, BrowserSettings, DialogAnswer, Permissions};
use crate::qa::judge;
use crate::qa::model::evidence::{Exchange, Lineage, Traffic};
use crate::qa::model::stop::Stop;
use crate::support::sync::lock;

/// How the current step wants the page's requests and dialogs met.
#[derive(Clone, Default)]
pub(crate) struct StepRules {
    /// The first that intervenes in a request decides it.
    pub request_rules: Vec<Arc<dyn RequestRule>>,
    pub dialog: Option<DialogAnswer>,
    /// Also keep JSON of unknown length in answer to reads, which holds it back until it is whole.
    pub keeps_read_bodies: bool,
    /// The paths of requests that hold nothing up.
    pub background: Vec<String>,
}

impl StepRules {
    pub(super) fn is_background(&self, url: &Url) -> bool {
        self.background.iter().any(|path| judge::path_matches(path, url.path()))
    }
}

pub(super) struct ContextInner {
    pub connection: Connection,
    /// `None` in an attached browser's own profile.
    pub id: Option<String>,
    pub permissions: Arc<Permissions>,
    pub settings: BrowserSettings,
    pub app_origins: AppOrigins,
    pub downloads: Option<PathBuf>,
    state: Mutex<State>,
    pub changed: Notify,
}

impl ContextInner {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Waits until `look` finds something in the state.
    pub(super) async fn until<T>(
        &self,
        mut look: impl FnMut(&mut State) -> Option<T>,
    ) -> Result<T, BrowserError> {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut self.state()) {
                return Ok(found);
            }
            self.ensure_usable()?;
            self.connection.closed.run_until_cancelled(changed).await;
        }
    }

    pub(super) fn ensure_usable(&self) -> Result<(), BrowserError> {
        match self.connection.is_open() {
            true => self.state().fault.clone().map_or(Ok(()), Err),
            false => Err(BrowserError::Closed),
        }
    }

    pub(super) async fn open_tab(self: &Arc<Self>, is_helper: bool) -> Result<Tab, BrowserError> {
        let browser = self.connection.browser();
        let created = browser.call(target::CreateTargetParams {
            browser_context_id: self.id.clone().map(Into::into),
            background: Some(is_helper),
            ..target::CreateTargetParams::new("about:blank")
        });
        let id = text(&created.await?["targetId"]).to_owned();
        self.state().expected.insert(id.clone());
        if is_helper {
            self.state().helpers.insert(id.clone());
        } else {
            self.state().tabs.push(id.clone());
        }
        if self.id.is_none() {
            // It looked like one of the user's when it appeared, so it was let go.
            let attach = target::AttachToTargetParams::new(id.clone());
            browser.call(target::AttachToTargetParams { flatten: Some(true), ..attach }).await?;
        }
        let is_ready = |state: &mut State| {
            let mut targets = state.targets.iter();
            targets.find(|(_, target)| target.id == id && target.is_ready).map(|(id, _)| id.clone())
        };
        let session = self.connection.session(&self.until(is_ready).await?);
        Ok(Tab { shared: self.clone(), id, session })
    }
}

/// Dropping it closes its tabs and forgets its cookies.
pub(crate) struct Context {
    pub(super) shared: Arc<ContextInner>,
    _proxy: Option<Proxy>,
}

/// A handle on one tab.
#[derive(Clone)]
pub(crate) struct Tab {
    pub(super) shared: Arc<ContextInner>,
    pub(super) id: String,
    pub(super) session: Session,
}

impl Context {
    /// A context with one empty tab.
    pub(crate) async fn open(
        browser: &Browser,
        permissions: &Arc<Permissions>,
        settings: &BrowserSettings,
        app_origins: &AppOrigins,
    ) -> Result<Self, BrowserError> {
        let proxy = match browser.source {
            BrowserSource::Launch { .. } => {
                Some(Proxy::start(permissions).await.map_err(|cause| {
                    BrowserError::Other(format!("cannot start the policy's proxy: {cause}"))
                })?)
            }
            BrowserSource::Attach(_) | BrowserSource::Remote(_) => None,
        };
        let id = match browser.is_attached() {
            true => None,
            false => Some(create_isolated(browser, proxy.as_ref()).await?),
        };
        let shared = Arc::new(ContextInner {
            connection: browser.connection.clone(),
            id,
            permissions: permissions.clone(),
            settings: settings.clone(),
            app_origins: app_origins.clone(),
            downloads: browser.downloads.clone(),
            state: Mutex::default(),
            changed: Notify::new(),
        });
        browser.connection.subscribe(&shared);
        let context = Self { shared, _proxy: proxy };
        context.shared.open_tab(false).await?;
        Ok(context)
    }

    /// The tab in front: the newest, unless a step went back to another.
    pub(crate) fn front_tab(&self) -> Result<Tab, BrowserError> {
        self.ensure_usable()?;
        let state = self.shared.state();
        let id = state.tabs.last().ok_or(BrowserError::NoTab)?;
        let frame = state.frames.get(id).ok_or(BrowserError::NoTab)?;
        let session = self.shared.connection.session(&frame.session);
        Ok(Tab { shared: self.shared.clone(), id: id.clone(), session })
    }

    /// Fails if Chrome has gone, or if the log can no longer be trusted.
    pub(crate) fn ensure_usable(&self) -> Result<(), BrowserError> {
        self.shared.ensure_usable()
    }

    pub(crate) fn set_rules(&self, rules: StepRules) {
        self.shared.state().rules = rules;
    }

    /// Whether an address is on an origin that is not the app's.
    pub(crate) fn is_foreign(&self, address: &str) -> bool {
        address.parse().is_ok_and(|url| self.shared.app_origins.is_foreign(&url))
    }

    pub(crate) fn keeps_downloads(&self) -> bool {
        self.shared.downloads.is_some()
    }

    fn log<T>(&self, read: impl FnOnce(&mut Log) -> T) -> T {
        read(&mut self.shared.state().log)
    }

    /// The present end of the log.
    pub(crate) fn position(&self) -> LogPosition {
        self.log(|log| log.position())
    }

    /// What the app did between two marks.
    pub(crate) fn traffic(&self, from: LogPosition, to: LogPosition) -> Traffic {
        self.log(|log| log.traffic(from, to, |entry| !entry.is_own))
    }

    /// As [`Self::traffic`], with our own fresh reads and API calls among the exchanges.
    pub(crate) fn all_traffic(&self, from: LogPosition, to: LogPosition) -> Traffic {
        self.log(|log| log.traffic(from, to, |_| true))
    }

    /// As [`Self::traffic`], with only the requests and console lines that this round led to.
    pub(crate) fn traffic_caused(
        &self,
        from: LogPosition,
        to: LogPosition,
        round: usize,
    ) -> Traffic {
        let state = self.shared.state();
        let is_caused = |lineage: Lineage| lineage.is_caused_by(round);
        // A loop from before the input may be what sends its text, as an autosave does.
        let sends_input = |entry: &Entry| {
            let mut typed = state.typed.values().flatten();
            entry.is_write
                && entry.sent_in == round
                && !entry.exchange.lineage.is_withheld
                && typed.any(|text| judge::carries_text(&entry.exchange, text))
        };
        let keeps = |entry: &Entry| {
            !entry.is_own && (is_caused(entry.exchange.lineage) || sends_input(entry))
        };
        let mut traffic =
            state.log.traffic(from, to, |entry| keeps(entry) && !entry.awaits_cause());
        traffic.console.retain(|line| is_caused(line.lineage));
        traffic
    }

    /// The writes that the app made between two marks, in fresh pages too.
    pub(crate) fn writes(&self, from: LogPosition, to: LogPosition) -> Vec<Exchange> {
        self.log(|log| log.writes(from, to))
    }

    pub(crate) fn has_had_dialog(&self) -> bool {
        self.log(|log| !log.dialogs.is_empty())
    }

    /// Takes what must block the run: a denied request, an unseen write, or an unexpected dialog.
    pub(crate) fn take_violation(&self) -> Option<Stop> {
        self.log(|log| log.violation.take())
    }

    pub(crate) fn take_dialogs(&self) -> Vec<String> {
        self.log(|log| std::mem::take(&mut log.dialogs))
    }

    /// The method and URL of the requests that `drop_origins` refused.
    pub(crate) fn dropped(&self) -> Vec<(String, String)> {
        self.log(|log| log.dropped.iter().cloned().collect())
    }

    /// Returns when the browser reports something, or after `longest`.
    pub(crate) async fn next_event(&self, longest: Duration) {
        let _ = tokio::time::timeout(longest, self.shared.changed.notified()).await;
    }

    /// As dropping it, but returns only when Chrome has done so.
    pub(crate) async fn close(self) {
        self.dispose().await;
    }

    fn dispose(&self) -> impl Future<Output = ()> + use<> {
        let browser = self.shared.connection.browser();
        let mut state = self.shared.state();
        let (tabs, helpers) = (std::mem::take(&mut state.tabs), std::mem::take(&mut state.helpers));
        let calls: Vec<_> = match &self.shared.id {
            Some(id) => vec![browser.call(target::DisposeBrowserContextParams::new(id.clone()))],
            None => (tabs.into_iter().chain(helpers))
                .map(|tab| browser.call(target::CloseTargetParams::new(tab)))
                .collect(),
        };
        // The policy must keep answering until the pages, and their farewell requests, are gone.
        let shared = self.shared.clone();
        async move {
            futures::future::join_all(calls).await;
            drop(shared);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        drop(self.dispose());
    }
}

async fn create_isolated(browser: &Browser, proxy: Option<&Proxy>) -> Result<String, BrowserError> {
    let session = browser.connection.browser();
    let created = session.call(target::CreateBrowserContextParams {
        dispose_on_detach: Some(true),
        proxy_server: proxy.map(|proxy| proxy.address.clone()),
        proxy_bypass_list: proxy.map(|proxy| proxy.bypass_list.clone()),
        ..Default::default()
    });
    let id = text(&created.await?["browserContextId"]).to_owned();
    let behavior = match browser.downloads {
        Some(_) => browser::SetDownloadBehaviorBehavior::AllowAndName,
        None => browser::SetDownloadBehaviorBehavior::Deny,
    };
    let downloads = session.call(browser::SetDownloadBehaviorParams {
        behavior,
        browser_context_id: Some(id.clone().into()),
        download_path: browser.downloads.as_ref().map(|folder| folder.display().to_string()),
        events_enabled: Some(true),
    });
    downloads.await.map(|_| id)
}
