//! The client: one deadline around every part of a call, and at most one retry.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::OnceCell;

use super::endpoint::Endpoint;
use super::question::is_content;
use super::transport::Transport;
use super::usage::Tally;
use super::{Answers, Error, PINNED_MODEL, Questions, Usage, UsageTotals, answer, exchange};
use crate::Deadline;
use crate::support::env::Env;
use crate::support::http;
use crate::support::secret::Secret;

const REPLY_LIMIT: usize = 8 << 20;
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(10);

/// Asks Jev. Clones are cheap, and share connections and usage totals.
#[derive(Debug, Clone)]
pub struct Client {
    shared: Arc<Shared>,
    model: Arc<str>,
    purpose: &'static str,
    caches: bool,
    tally: Arc<Mutex<Tally>>,
}

#[derive(Debug)]
struct Shared {
    endpoint: Endpoint,
    http: OnceCell<reqwest::Client>,
}

/// Builds a [`Client`] from explicit values. It takes no key or URL from the environment.
#[derive(Debug, Default)]
#[must_use]
pub struct ClientBuilder {
    base_url: Option<String>,
    key: Option<Secret>,
    home: Option<PathBuf>,
}

impl ClientBuilder {
    /// Asks a self-hosted server instead of TypeSafe. The URL does not end in `/v1`.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// The key to send.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(Secret::new(key)), ..self }
    }

    /// The folder of the settings and the ledger, in place of `JEV_HOME`.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self { home: Some(folder.into()), ..self }
    }

    /// Checks the values. Nothing is sent.
    pub fn build(self) -> Result<Client, Error> {
        Ok(Client::new(Endpoint::new(self.base_url.as_deref(), self.key)?, PINNED_MODEL))
    }
}

impl Client {
    /// The client for a command that a person typed: the environment, `./.env`, then saved settings.
    ///
    /// A missing key is no error here; see [`Client::is_configured`]. Nothing is sent.
    pub fn from_env() -> Result<Self, Error> {
        let env = Env::load().map_err(|error| Error::Configuration(error.to_string()))?;
        let model = env.get("TYPESAFE_MODEL").or_else(|| env.get("TYPESAFE_DEFAULT_MODEL"));
        let model = model.as_ref().map_or(PINNED_MODEL, |model| model.value.expose().trim());
        Ok(Self::new(Endpoint::from_env(&env)?, model))
    }

    /// A client from explicit values.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    fn new(endpoint: Endpoint, model: &str) -> Self {
        Self {
            shared: Arc::new(Shared { endpoint, http: OnceCell::new() }),
            model: model.into(),
            purpose: "library",
            caches: false,
            tally: Arc::default(),
        }
    }

    /// Whether there is a key, or a server that needs none. It does not say that the key is good.
    pub fn is_configured(&self) -> bool {
        let endpoint = &self.shared.endpoint;
        endpoint.key.is_some() || endpoint.transport == Transport::SelfHosted
    }

    /// The model that is asked.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// A clone that asks another model.
    #[must_use]
    pub fn with_model(&self, model: &str) -> Self {
        Self { model: model.into(), ..self.clone() }
    }

    /// A clone whose totals start at zero and are its own.
    #[must_use]
    pub fn with_fresh_usage(&self) -> Self {
        Self { tally: Arc::default(), ..self.clone() }
    }

    /// A clone whose calls `jev decisions` lists under `purpose`, such as `qa`.
    #[must_use]
    pub fn with_purpose(&self, purpose: &'static str) -> Self {
        Self { purpose, ..self.clone() }
    }

    /// A clone that answers a repeat of a recent request from memory.
    #[must_use]
    pub fn with_cache(&self) -> Self {
        Self { caches: true, ..self.clone() }
    }

    /// What this client and its clones have used.
    pub fn usage(&self) -> UsageTotals {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner).totals()
    }

    /// The key, so that it can be redacted.
    pub(crate) fn key(&self) -> Option<Secret> {
        self.shared.endpoint.key.clone()
    }

    /// Asks `questions` about `state`, which is a JSON string, object or array.
    pub async fn ask(
        &self,
        state: &Value,
        questions: &Questions,
        deadline: &Deadline,
    ) -> Result<Answers, Error> {
        let started = Instant::now();
        let transport = self.shared.endpoint.transport;
        if !self.is_configured() {
            return Err(Error::MissingKey(transport.key_variable().into()));
        }
        if !is_content(state) {
            return Err(Error::InvalidRequest("the state must be text, an object or a list"));
        }
        questions.validate()?;
        let body = transport.request(&self.model, state, questions, false).to_string();
        let mut spent = Usage::NONE;
        let mut attempts = 0;
        loop {
            deadline.check()?;
            let mut attempt = Attempt::start(&self.tally);
            let outcome = deadline.run(self.send(&body, questions, &mut attempt)).await?;
            attempt.succeeded = outcome.is_ok();
            (attempts, spent) = (attempts + 1, spent + attempt.usage);
            let jitter = u64::from(uuid::Uuid::new_v4().as_bytes()[0]);
            let wait = attempt.wait_hint.unwrap_or(Duration::from_millis(250 + jitter));
            drop(attempt);
            let fits = wait < deadline.remaining().min(LONGEST_RETRY_WAIT);
            match outcome {
                Ok(answers) => {
                    return Ok(Answers {
                        usage: spent,
                        attempts,
                        latency: started.elapsed(),
                        ..answers
                    });
                }
                Err(error) if error.is_transient() && attempts == 1 && fits => {
                    deadline.sleep(wait).await?;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn send(
        &self,
        body: &str,
        questions: &Questions,
        attempt: &mut Attempt<'_>,
    ) -> Result<Answers, Error> {
        let Endpoint { transport, url, key } = &self.shared.endpoint;
        let http = self.shared.http.get_or_try_init(|| async { http::client_for(url) }).await;
        let http = http.map_err(|error| exchange::connection_error(&error))?;
        let reply = exchange::post(http, url, key.as_ref(), body.to_owned(), REPLY_LIMIT).await;
        let reply = reply.map_err(|error| exchange::connection_error(&error))?;
        attempt.wait_hint = reply.wait_hint();
        let json = reply.json(REPLY_LIMIT)?;
        attempt.usage = transport.usage(&json);
        Ok(Answers {
            by_id: answer::read(questions, &transport.answers(&self.model, &json)?)?,
            model: json["model"].as_str().map(str::to_owned),
            usage: attempt.usage,
            latency: attempt.started.elapsed(),
            attempts: 1,
            request_id: reply.request_id().map(str::to_owned),
        })
    }
}

/// Counts itself when dropped, so that an abandoned attempt counts too.
struct Attempt<'a> {
    tally: &'a Mutex<Tally>,
    started: Instant,
    usage: Usage,
    wait_hint: Option<Duration>,
    succeeded: bool,
}

impl<'a> Attempt<'a> {
    fn start(tally: &'a Mutex<Tally>) -> Self {
        let usage = Usage::default();
        Self { tally, started: Instant::now(), usage, wait_hint: None, succeeded: false }
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let mut tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        tally.record(self.usage, self.started.elapsed(), self.succeeded);
    }
}
