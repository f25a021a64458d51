//! Which decider a run uses. It is chosen once, and never replaced when it fails.

use std::sync::Arc;

use super::exact::Exact;
use super::given::GivenActions;
use super::jev::{Jev, JevSettings};
use super::recording::{Recording, RecordingMode, Replay};
use super::{Builtin, Decider, FinishedRun, RecordingOutcome};
use crate::jev::{Client, Error, UsageTotals};
use crate::qa::contract::{Contract, Policy};
use crate::qa::model::stop::Stop;
use crate::support::redact::Redactor;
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
    pub recordings: RecordingMode,
    /// The caller's secrets, which Jev must not get even if a page shows them.
    pub hidden: Redactor,
}

impl Default for DeciderOptions {
    fn default() -> Self {
        let confidence_threshold = DEFAULT_CONFIDENCE_THRESHOLD;
        Self {
            preference: Preference::Auto,
            model: None,
            confidence_threshold,
            recordings: RecordingMode::Replay,
            hidden: Redactor::default(),
        }
    }
}

/// What chooses the actions that no recording supplies. Its name is a report's `model_provider`.
#[derive(Debug, Clone, strum::IntoStaticStr)]
enum Backend {
    #[strum(serialize = "builtin")]
    Builtin,
    #[strum(serialize = "typesafe")]
    Jev(Box<JevSettings>),
}

/// Makes the decider of each run.
#[derive(Debug, Clone)]
pub(crate) struct DeciderFactory {
    backend: Backend,
    recordings: RecordingMode,
    recording: Option<Arc<Recording>>,
}

impl DeciderFactory {
    pub(crate) fn builtin() -> Self {
        Self { backend: Backend::Builtin, recordings: RecordingMode::Replay, recording: None }
    }

    pub(crate) fn choose(options: &DeciderOptions, policy: &Policy) -> Result<Self, Stop> {
        let disclosure = &policy.model_disclosure;
        let builtin = Self { recordings: options.recordings, ..Self::builtin() };
        let unless_required = |reason: String| match options.preference {
            Preference::Jev => Err(Stop::policy(reason)),
            Preference::Auto | Preference::Builtin => Ok(builtin.clone()),
        };
        if options.preference == Preference::Builtin || options.recordings == RecordingMode::Frozen
        {
            return Ok(builtin);
        }
        if !disclosure.allow_page_text {
            return unless_required(
                "Jev needs to read the page: set `model_disclosure.allow_page_text` in the policy, \
                 or use `--decider builtin`"
                    .to_owned(),
            );
        }
        let client = Client::from_env().map_err(Stop::error)?;
        if !client.is_configured() {
            let missing = Error::MissingKey("TYPESAFE_API_KEY".to_owned());
            return unless_required(format!("{missing}; `--decider builtin` needs none"));
        }
        let client = client.with_purpose("qa");
        let settings = JevSettings {
            client: options.model.as_ref().map_or(client.clone(), |model| client.with_model(model)),
            confidence_threshold: options.confidence_threshold,
            sends_history: disclosure.allow_action_history,
            hidden: options.hidden.clone(),
        };
        Ok(Self { backend: Backend::Jev(Box::new(settings)), ..builtin })
    }

    /// Returns a copy whose usage totals start at zero.
    pub(crate) fn for_run(&self) -> Self {
        let mut factory = self.clone();
        match &mut factory.backend {
            Backend::Builtin => {}
            Backend::Jev(settings) => settings.client = settings.client.with_fresh_usage(),
        }
        factory
    }

    /// Counts this run's requests in the totals of another run.
    pub(crate) fn count_in(&mut self, other: &Self) {
        self.backend = other.backend.clone();
    }

    /// Returns a copy that uses the recording beside the scenario's file.
    pub(crate) fn with_recording_of(&self, contract: &Contract) -> Result<Self, String> {
        let timeout = contract.scenario.limits.input_timeout_seconds.duration();
        let recording =
            contract.recording_file().map(|path| Recording::open(path, self.recordings, timeout));
        Ok(Self { recording: recording.transpose()?.flatten().map(Arc::new), ..self.clone() })
    }

    /// Warns of each drift, and writes the recording if that is due.
    pub(crate) fn finish_recording(
        &self,
        run: &FinishedRun,
        redactor: &Redactor,
    ) -> RecordingOutcome {
        self.recording.as_ref().map(|it| it.finish(run, redactor)).unwrap_or_default()
    }

    pub(crate) fn decider(&self) -> Box<dyn Decider> {
        let decider: Box<dyn Decider> = match &self.backend {
            Backend::Builtin => Box::new(Builtin::new()),
            Backend::Jev(settings) => Box::new(Jev::new(JevSettings::clone(settings))),
        };
        let exact = Exact::new(match &self.recording {
            Some(recording) => Box::new(Replay::new(recording.clone(), decider)),
            None => decider,
        });
        Box::new(GivenActions::new(Box::new(exact)))
    }

    pub(crate) fn provider(&self) -> &'static str {
        (&self.backend).into()
    }

    pub(crate) fn model(&self) -> Option<String> {
        match &self.backend {
            Backend::Builtin => None,
            Backend::Jev(settings) => Some(settings.client.model().to_owned()),
        }
    }

    pub(crate) fn usage(&self) -> UsageTotals {
        match &self.backend {
            Backend::Builtin => UsageTotals::default(),
            Backend::Jev(settings) => settings.client.usage(),
        }
    }

    /// Returns the API key, so that it can be redacted.
    pub(crate) fn key(&self) -> Option<Secret> {
        match &self.backend {
            Backend::Builtin => None,
            Backend::Jev(settings) => settings.client.key(),
        }
    }
}
