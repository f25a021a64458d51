//! Shows an open run's page to a person or an agent, and says what they point at.

use super::role_page::READING;
use super::scenario::ScenarioRun;
use super::screenshots::capture;
use crate::qa::decide::goal_for;
use crate::qa::model::observation::Control;
use crate::qa::model::stop::Stop;

/// What lies at a point of the page. It is not redacted.
#[derive(Debug, Clone)]
pub(crate) struct Pointed {
    pub control: Option<Control>,
    /// A sentence that the built-in decider reads back to the control.
    pub goal: Option<String>,
    /// A CSS selector.
    pub selector: String,
    pub text: String,
}

impl ScenarioRun {
    /// The point is in the CSS pixels of the front tab's viewport.
    pub(crate) async fn point_at(&mut self, x: f64, y: f64) -> Result<Option<Pointed>, Stop> {
        let seen = self.observe(None).await?.page;
        let page = self.loaded_page(&None).await?;
        let found = page.read(READING, |tab| async move { tab.element_at(x, y).await }).await?;
        Ok(found.map(|found| {
            let control = seen.controls.iter().find(|it| Some(it.node) == found.control);
            Pointed {
                goal: control.and_then(|control| goal_for(control, &seen)),
                control: control.cloned(),
                selector: found.selector,
                text: found.text,
            }
        }))
    }

    /// Returns the front tab as a PNG, with its secrets painted over.
    pub(crate) async fn picture(&mut self) -> Result<Vec<u8>, Stop> {
        if !self.context.permissions.policy.model_disclosure.allow_screenshots {
            return Err(Stop::policy(
                "the policy does not allow pictures; set model_disclosure.allow_screenshots",
            ));
        }
        let page = self.loaded_page(&None).await?;
        capture(&page, &self.context.permissions, &self.context.secrets).await
    }
}
