//! The only code that speaks CDP: launch, observe, act, police, capture.
//!
//! Nothing here takes a deadline. Every operation is safe to drop, so callers bound it.

mod aim;
mod arrival;
mod choose;
mod compression;
mod connection;
mod console;
mod context;
mod discovery;
mod dom_handles;
mod downloads;
mod early_timers;
mod error;
mod events;
mod facts;
mod fill;
mod formatting;
mod fresh;
mod intercept;
mod interference;
mod keyboard;
mod launch;
mod log;
mod navigate;
mod observe;
mod pointer;
mod proxy;
mod rounds;
mod screenshot;
mod settle;
mod state;
mod storage;
mod targets;
mod transport;
mod upload;
mod world;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::GetVersionParams;
use url::Url;

use self::connection::Connection;
pub(crate) use self::context::{Context, StepRules, Tab};
pub(crate) use self::discovery::find_chrome;
pub(crate) use self::error::{ActionError, BrowserError, Obstacle};
pub(crate) use self::fill::TextToEnter;
pub(crate) use self::fresh::{FreshTab, OwnRequest};
pub(crate) use self::interference::{Handling, RequestOverride, RequestRule, StubResponse};
use self::launch::Process;
pub(crate) use self::log::LogPosition;
pub(crate) use self::observe::{ObserveOptions, ScopedObservation};
pub(crate) use self::pointer::{ActionResult, ClickKind};
pub(crate) use self::settle::{TIMEOUTS_PER_WAIT, Wait};
pub(crate) use self::storage::LoginState;
use self::transport::Transport;
pub(crate) use self::upload::Upload;
use crate::support::deadline::Deadline;

const START_TIMEOUT: Duration = Duration::from_secs(60);

/// Which Chrome to drive.
#[derive(Debug, Clone)]
pub(crate) enum BrowserSource {
    /// A new process with a temporary profile. Without an executable, one is looked for.
    Launch { executable: Option<PathBuf>, headless: bool },
    /// New tabs in the profile of a running Chrome, with its cookies.
    Attach(Url),
    /// Isolated contexts in a Chrome that may be on another machine.
    Remote(Url),
}

/// One Chrome. Dropping it ends the process, if it is ours.
pub(crate) struct Browser {
    connection: Connection,
    source: BrowserSource,
    /// Where downloads are saved, if Chrome shares our disk.
    downloads: Option<PathBuf>,
    process: Mutex<Option<Process>>,
}

impl Browser {
    pub(crate) async fn start(
        source: &BrowserSource,
        deadline: &Deadline,
    ) -> Result<Self, BrowserError> {
        let started = deadline.within(START_TIMEOUT).run(Self::connect(source, true)).await;
        started.map_err(BrowserError::NotStarted)?
    }

    async fn connect(source: &BrowserSource, wants_sandbox: bool) -> Result<Self, BrowserError> {
        let (transport, process) = match source {
            BrowserSource::Launch { executable, headless } => {
                let executable = find_chrome(executable.as_deref(), *headless)?;
                let (transport, process) =
                    Process::spawn(&executable, *headless, wants_sandbox).await?;
                (transport, Some(process))
            }
            BrowserSource::Attach(url) | BrowserSource::Remote(url) => {
                (Transport::connect(url).await?, None)
            }
        };
        let connection = Connection::open(transport);
        let greeting = connection.browser().call(GetVersionParams::default());
        let watching = targets::watch_browser(&connection);
        if let Err(error) = greeting.await.and(watching.await) {
            if wants_sandbox && process.as_ref().is_some_and(Process::lacked_sandbox) {
                tracing::warn!("this system gives Chrome no sandbox, so it runs without one");
                return Box::pin(Self::connect(source, false)).await;
            }
            return Err(process.map_or(error, |process| process.explain_exit()));
        }
        let downloads = process.as_ref().map(Process::downloads);
        Ok(Self { connection, source: source.clone(), downloads, process: Mutex::new(process) })
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.connection.is_open()
    }

    /// Gives up on a Chrome that no longer answers, so that a suite starts another.
    pub(crate) async fn drop_if_unresponsive(&self, patience: Duration) {
        let greeting = self.connection.browser().call(GetVersionParams::default());
        if tokio::time::timeout(patience, greeting).await.is_err() {
            self.connection.close();
        }
    }

    pub(crate) fn is_attached(&self) -> bool {
        matches!(self.source, BrowserSource::Attach(_))
    }

    /// Disconnects, and ends the process and removes its profile if they are ours.
    pub(crate) async fn close(&self) {
        self.connection.close();
        let process = crate::support::sync::lock(&self.process).take();
        if let Some(process) = process {
            process.end().await;
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.connection.close();
    }
}
