//! The Jev client for advice. It needs the user's consent, caches answers, and keeps calls small.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::private::Scrubber;
use crate::Deadline;
use crate::jev::settings::{self, Settings};
use crate::jev::{Client, Envelope, Error, Limits, Questions};
use crate::support::env::Env;

const LIMITS: Limits = Limits { questions: 128, request_bytes: 24 << 10, reply_bytes: 256 << 10 };
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    /// Someone typed the command, which is consent to use a key from the environment.
    Person,
    /// A hook or MCP server. It may call Jev only after `jev setup`, and ignores the project's
    /// `.env`.
    Host,
}

#[derive(Debug, Clone)]
pub(crate) struct Advisor {
    pub(crate) caller: Caller,
    pub(crate) home: PathBuf,
    pub(crate) settings: Settings,
    pub(crate) client: Client,
}

/// Jev's finding, with the call's metadata.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Advice<T> {
    #[serde(flatten)]
    pub(crate) finding: T,
    /// Always true: this result permits nothing and proves nothing.
    advisory_only: bool,
    #[serde(flatten)]
    pub(crate) envelope: Envelope,
}

impl<T> Advice<T> {
    pub(super) fn new(finding: T, envelope: Envelope) -> Self {
        Self { finding, advisory_only: true, envelope }
    }
}

impl Advisor {
    pub(crate) fn load(caller: Caller) -> Result<Self, Error> {
        let env = match caller {
            Caller::Person => Env::load().map_err(|e| Error::Configuration(e.to_string()))?,
            Caller::Host => Env::default(),
        };
        let home = settings::home()?;
        let settings = Settings::load(&home)?;
        let client = Client::resolve(&env, &settings, &home)?.with_limits(LIMITS).with_cache();
        Ok(Self { caller, home, settings, client })
    }

    fn may_ask(&self) -> bool {
        self.caller == Caller::Person || self.settings.enabled
    }

    pub(crate) async fn ask(
        &self,
        purpose: &'static str,
        state: &Value,
        questions: &Questions,
        deadline: &Deadline,
    ) -> Envelope {
        if !self.may_ask() {
            return Error::Disabled.into();
        }
        let client = self.client.with_purpose(purpose);
        Envelope::ask(&client, state, questions, &deadline.within(TIME_LIMIT)).await
    }

    /// Returns a scrubber that also removes our own key. It unlocks no keyring without consent.
    pub(super) async fn scrubber(&self, deadline: &Deadline) -> Scrubber {
        let credential = &self.client.endpoint().credential;
        let key = if self.may_ask() || !credential.is_in_keyring() {
            self.client.key_within(deadline).await.ok().flatten()
        } else {
            None
        };
        Scrubber::new(key.as_ref())
    }
}
