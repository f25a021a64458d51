//! The public API for running scenarios from Rust.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use url::Url;

use super::discover::DEFAULT_SCENARIOS;
use super::runner::Runner;
use super::select::Selection;
use crate::qa::decide::{DeciderOptions, Preference};
use crate::qa::model::verdict::Verdict;
use crate::qa::report::{SuiteReport, terminal};
use crate::qa::run::{BrowserChoice, ScreenshotChoice, Serve, Settings};
use crate::support::deadline::Deadline;
use crate::support::text::printable;

/// Scenarios to run in headless Chrome, under one policy.
///
/// ```no_run
/// use jev_qa::Deadline;
/// use jev_qa::qa::{Suite, Verdict};
///
/// # async fn check() -> Result<(), url::ParseError> {
/// let outcome = Suite::new("jevqa/policy.json")
///     .scenarios(["jevqa/scenarios"])
///     .base_url("http://127.0.0.1:3000".parse()?)
///     .run(&Deadline::never())
///     .await;
/// assert_eq!(outcome.verdict(), Verdict::Pass, "{}", outcome.summary());
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Suite {
    settings: Settings,
    selection: Selection,
}

impl Suite {
    /// Creates a suite of the scenarios in `jevqa/scenarios`, with the built-in decider and no
    /// screenshots.
    pub fn new(policy: impl Into<PathBuf>) -> Self {
        let settings = Settings {
            policy: policy.into(),
            browser: BrowserChoice { headless: Some(true), ..BrowserChoice::default() },
            decider: DeciderOptions { preference: Preference::Builtin, ..Default::default() },
            screenshots: ScreenshotChoice::Never,
            ..Settings::default()
        };
        let selection = Selection { paths: vec![DEFAULT_SCENARIOS.into()], ..Selection::default() };
        Self { settings, selection }
    }

    /// Runs these files and folders instead.
    pub fn scenarios(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.selection.paths = paths.into_iter().map(Into::into).collect();
        self
    }

    /// Runs only scenarios with this tag. If it is called more than once, any of the tags is
    /// enough.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.selection.tags.push(tag.into());
        self
    }

    /// Sets the app's address, for a `start_url` that is a path and a policy's `{{base_url}}`.
    pub fn base_url(mut self, url: Url) -> Self {
        self.settings.base_url = Some(url);
        self
    }

    /// Starts the app with this shell command, waits a minute at most for it, and stops it after.
    pub fn serve(mut self, command: impl Into<String>) -> Self {
        self.settings.serve = Some(Serve::new(command.into()));
        self
    }

    /// Sets how many scenarios run at once. With zero, the number of cores decides.
    pub fn workers(mut self, workers: usize) -> Self {
        self.settings.workers = NonZeroUsize::new(workers);
        self
    }

    /// Saves screenshots under this folder, if the policy allows them.
    pub fn artifacts(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.artifacts = folder.into();
        self.settings.screenshots = ScreenshotChoice::AsPolicyAllows;
        self
    }

    /// Lets Jev decide, if there is a key and the policy allows page text.
    pub fn use_jev(mut self, allowed: bool) -> Self {
        self.settings.decider.preference =
            if allowed { Preference::Auto } else { Preference::Builtin };
        self
    }

    /// Gives the scenarios a project's limits, browser settings and ignored errors.
    #[cfg(feature = "harness")]
    pub(crate) fn defaults(mut self, defaults: crate::qa::contract::ScenarioDefaults) -> Self {
        self.settings.defaults = defaults;
        self
    }

    /// Keeps these secrets from Jev too.
    #[cfg(feature = "harness")]
    pub(crate) fn hiding(mut self, secrets: crate::support::redact::Redactor) -> Self {
        self.settings.decider.hidden = secrets;
        self
    }

    /// Returns what a live session needs to run as these scenarios would.
    #[cfg(feature = "harness")]
    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Runs the scenarios. A bad file, a missing Chrome or an expired deadline is reported in the
    /// outcome.
    pub async fn run(&self, deadline: &Deadline) -> Outcome {
        let mut runner = Runner::new(&self.settings, &|_| {});
        let report = runner.suite(&self.selection, deadline).await;
        runner.close().await;
        Outcome { report }
    }
}

/// What a [`Suite`] found. All of its text is redacted.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub(crate) report: SuiteReport,
}

impl Outcome {
    /// Returns the first of `Error`, `Fail`, `Blocked`, `Complete` and `Pass` that any scenario
    /// has.
    pub fn verdict(&self) -> Verdict {
        self.report.verdict
    }

    /// Returns each failure with its line and its expected and actual values, followed by the
    /// totals.
    pub fn summary(&self) -> String {
        printable(&terminal::suite_summary(&self.report))
    }

    /// Returns the report that `jev-qa run` writes.
    pub fn to_json(&self) -> serde_json::Value {
        // Only a path that is not UTF-8 has no JSON form.
        serde_json::to_value(&self.report).unwrap_or_default()
    }
}
