//! Which decider a run uses. It is chosen once, and never replaced when it fails.

use super::jev::{Jev, JevSettings};
use super::{Builtin, Decider};
use crate::jev::{Client, Error, UsageTotals};
use crate::qa::contract::Policy;
use crate::qa::report::Verdict;
use crate::support::secret::Secret;

pub(crate) const DEFAULT_CONFIDENCE_THRESHOLD: f64 = 0.55;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Preference {
    /// Jev if it is configured and the policy allows page text; else the built-in decider.
    #[default]
    Auto,
    Jev,
    Builtin,
}

#[derive(Debug, Clone)]
pub(crate) struct DeciderOptions {
    pub preference: Preference,
    pub model: Option<String>,
    pub confidence_threshold: f64,
}

impl Default for DeciderOptions {
    fn default() -> Self {
        let confidence_threshold = DEFAULT_CONFIDENCE_THRESHOLD;
        Self { preference: Preference::Auto, model: None, confidence_threshold }
    }
}

/// Why Jev cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct Unavailable {
    pub verdict: Verdict,
    pub reason: String,
}

/// Makes the decider of each run.
#[derive(Debug, Clone)]
pub(crate) struct Deciders {
    jev: Option<JevSettings>,
}

impl Deciders {
    pub(crate) fn builtin() -> Self {
        Self { jev: None }
    }

    pub(crate) fn choose(options: &DeciderOptions, policy: &Policy) -> Result<Self, Unavailable> {
        let disclosure = &policy.model_disclosure;
        let unless_required = |reason: String| match options.preference {
            Preference::Jev => Err(Unavailable { verdict: Verdict::Blocked, reason }),
            Preference::Auto | Preference::Builtin => Ok(Self::builtin()),
        };
        if options.preference == Preference::Builtin {
            return Ok(Self::builtin());
        }
        if !disclosure.allow_page_text {
            return unless_required(
                "Jev needs to read the page: set `model_disclosure.allow_page_text` in the policy, \
                 or use `--decider builtin`"
                    .to_owned(),
            );
        }
        let client = Client::from_env()
            .map_err(|error| Unavailable { verdict: Verdict::Error, reason: error.to_string() })?;
        if !client.is_configured() {
            let missing = Error::MissingKey("TYPESAFE_API_KEY".to_owned());
            return unless_required(format!("{missing}; `--decider builtin` needs none"));
        }
        let client = client.with_purpose("qa");
        let settings = JevSettings {
            client: options.model.as_ref().map_or(client.clone(), |model| client.with_model(model)),
            confidence_threshold: options.confidence_threshold,
            sends_history: disclosure.allow_action_history,
        };
        Ok(Self { jev: Some(settings) })
    }

    /// The same choice, with usage totals that start at zero.
    pub(crate) fn for_run(&self) -> Self {
        let fresh = |jev: &JevSettings| JevSettings {
            client: jev.client.with_fresh_usage(),
            ..jev.clone()
        };
        Self { jev: self.jev.as_ref().map(fresh) }
    }

    pub(crate) fn decider(&self) -> Box<dyn Decider> {
        match &self.jev {
            Some(settings) => Box::new(Jev::new(settings.clone())),
            None => Box::new(Builtin::new()),
        }
    }

    pub(crate) fn provider(&self) -> &'static str {
        if self.jev.is_some() { "typesafe" } else { "builtin" }
    }

    pub(crate) fn model(&self) -> Option<String> {
        self.jev.as_ref().map(|jev| jev.client.model().to_owned())
    }

    pub(crate) fn usage(&self) -> UsageTotals {
        self.jev.as_ref().map(|jev| jev.client.usage()).unwrap_or_default()
    }

    /// The API key, so that it can be redacted.
    pub(crate) fn key(&self) -> Option<Secret> {
        self.jev.as_ref()?.client.key()
    }
}
