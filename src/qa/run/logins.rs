//! Remembers each login, so that it runs once for a whole suite.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use crate::qa::browser::LoginState;
use crate::qa::contract::Contract;
use crate::qa::model::stop::Stop;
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

    pub(super) fn allow_retry(&self, login: &Contract) {
        lock(&self.may_retry).push(login.path.clone());
    }

    /// Forgets the results of the logins that may be tried again.
    pub(super) fn prepare_retry(&self) {
        for path in std::mem::take(&mut *lock(&self.may_retry)) {
            lock(&self.results).remove(&path);
        }
    }
}
