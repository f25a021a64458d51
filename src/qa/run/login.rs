//! Runs each login scenario once for a whole suite.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::sync::{Mutex, OnceCell};

use super::{Journey, Settings};
use crate::qa::browser::LoginState;
use crate::qa::contract::Contract;
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::support::secret::Secret;

type Attempt = Result<Session, Stop>;
type Attempts = HashMap<Option<PathBuf>, Arc<OnceCell<Attempt>>>;

/// The logins that have been tried. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Logins(Arc<Mutex<Attempts>>);

#[derive(Clone)]
struct Session {
    signed_in: LoginState,
    secrets: Vec<Secret>,
}

impl Journey<'_> {
    pub(super) async fn sign_in(&mut self, login: &Contract) -> Result<LoginState, Stop> {
        const DOING: &str = "signing in";
        let cell =
            self.settings.logins.0.lock().await.entry(login.path.clone()).or_default().clone();
        // A login that failed is not tried again: that could lock the account. One that this
        // scenario's own limit or a lost browser cut short is left for the next scenario to try.
        let attempt = cell.get_or_try_init(|| async {
            let attempt = self.run_login(login).await;
            self.check_time(DOING)?;
            match attempt {
                Err(stop) if !self.browser.is_alive() => Err(stop),
                attempt => Ok(attempt),
            }
        });
        let session = self.bounded(std::time::Duration::MAX, DOING, attempt).await??.clone()?;
        session.secrets.iter().for_each(|secret| self.keep_secret(secret));
        Ok(session.signed_in)
    }

    fn run_login<'a>(&'a self, login: &'a Contract) -> BoxFuture<'a, Attempt> {
        Box::pin(async move {
            let settings = Settings { screenshots: None, ..self.settings.clone() };
            let mut journey = Journey::new(self.browser, login, &settings, &self.deadline);
            // Its requests to a model count in the report of the scenario that needed it first.
            journey.deciders.count_in(&self.deciders);
            journey.take_steps().await;
            let signed_in = match journey.seats.get(&None).filter(|_| journey.has_gone_well()) {
                Some(seat) => {
                    journey.persist("saving a login", || seat.context.login_state()).await
                }
                None => Err(Stop::blocked("the login never opened a page")),
            };
            let secrets = journey.secrets.clone();
            let report = journey.finish().await;
            if report.verdict.is_success() {
                return Ok(Session { signed_in: signed_in?, secrets });
            }
            let name = login
                .path
                .as_ref()
                .map_or(login.scenario.name.clone(), |path| path.display().to_string());
            let note = report.note.unwrap_or_default();
            let reason = format!("the login {name} did not pass: {note}");
            Err(Stop::of_verdict(report.verdict.max(Verdict::Blocked), reason))
        })
    }
}
