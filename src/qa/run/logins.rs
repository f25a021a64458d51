//! Remembers each login, so that it runs once for a whole suite.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use crate::qa::browser::LoginState;
use crate::qa::contract::Contract;
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::support::secret::Secret;
use crate::support::sync::lock;

#[derive(Clone)]
pub(super) struct Login {
    pub state: LoginState,
    /// What the login typed, which the pages behind it may show.
    pub secrets: Vec<Secret>,
}

/// A login that failed is not tried again, because that could lock the account.
pub(super) type LoginResult = Result<Login, Stop>;

type Results = HashMap<Option<PathBuf>, Arc<OnceCell<LoginResult>>>;

/// Clones share the results.
#[derive(Clone, Default)]
pub(super) struct Logins {
    results: Arc<Mutex<Results>>,
    /// The logins that ended before the app had refused them.
    may_retry: Arc<Mutex<Vec<Option<PathBuf>>>>,
}

impl Logins {
    /// Returns the result that is remembered for `login`, or else awaits `attempt`. An attempt that
    /// was cut short returns the outer `Err`, and leaves the login for the next scenario to try.
    pub(super) async fn get_or_run(
        &self,
        login: &Contract,
        attempt: impl Future<Output = Result<LoginResult, Stop>>,
    ) -> LoginResult {
        let cell = lock(&self.results).entry(login.path.clone()).or_default().clone();
        cell.get_or_try_init(|| attempt).await?.clone()
    }

    /// Takes the report of a login that did not pass. Returns what stops the runs that need it.
    pub(super) fn note_failure(&self, login: &Contract, report: Report) -> Stop {
        if matches!(report.cause, Some(Cause::PageLoad | Cause::Browser)) {
            lock(&self.may_retry).push(login.path.clone());
        }
        let file = login.path.as_ref().map(|path| path.display().to_string());
        let name = file.unwrap_or(report.scenario_name);
        let cause = if report.verdict == Verdict::Error { Cause::Error } else { Cause::Login };
        let note = report.note.unwrap_or_default();
        Stop::new(cause, format!("the login {name} did not pass: {note}"))
    }

    /// Forgets the results of the logins that may be tried again.
    pub(super) fn prepare_retry(&self) {
        for path in std::mem::take(&mut *lock(&self.may_retry)) {
            lock(&self.results).remove(&path);
        }
    }
}
