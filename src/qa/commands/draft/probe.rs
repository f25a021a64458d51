//! Tries a suggested check on the open page, to see whether it passes.

use serde_json::{Value, json};
use url::Url;

use super::template::Template;
use crate::qa::contract::{Check, Step, Variables};
use crate::qa::judge::{Judgement, Outcome};
use crate::qa::run::ScenarioRun;

/// Tries checks on the page as one step left it.
pub(super) struct StepProbe<'s> {
    pub run: &'s mut ScenarioRun,
    pub step: &'s Step,
    pub variables: Variables,
    pub template: Template,
    pub origin: url::Origin,
}

impl StepProbe<'_> {
    async fn run_check(&mut self, check: &Value) -> Option<Judgement> {
        let check = Check::of(&serde_json::from_value(check.clone()).ok()?);
        self.run.check(&self.step.role, &check, &self.variables).await.ok()
    }

    /// Runs the check, and returns its judgement only if it passed.
    pub(super) async fn judge(&mut self, check: &Value) -> Option<Judgement> {
        self.run_check(check).await.filter(|judged| judged.outcome == Outcome::Passed)
    }

    /// Returns a `saved` check that passes. It leaves out the fields that the app never shows.
    pub(super) async fn saved(&mut self) -> Option<Value> {
        let whole = json!({ "kind": "saved" });
        let judged = self.run_check(&whole).await?;
        match (judged.outcome, judged.observed.get("never_shown")) {
            (Outcome::Passed, _) => Some(whole),
            (Outcome::Unknown, Some(except)) => {
                self.first_passing(vec![json!({ "kind": "saved", "except": except })]).await
            }
            _ => None,
        }
    }

    pub(super) async fn first_passing(&mut self, checks: Vec<Value>) -> Option<Value> {
        for check in checks {
            if self.judge(&check).await.is_some() {
                return Some(check);
            }
        }
        None
    }

    /// Returns the entered text that holds the run id, in the form that a contract uses.
    pub(super) fn marked_text(&self) -> Option<String> {
        let (typed, written) = self.template.entered().first()?;
        self.template.is_marked(typed).then(|| written.clone())
    }

    /// Returns a path that any run can load, if the URL is on the start URL's origin.
    pub(super) fn address(&self, url: &Url) -> Option<String> {
        if url.origin() == self.origin { self.template.address(url) } else { None }
    }
}
