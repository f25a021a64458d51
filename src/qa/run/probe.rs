//! Tries an assertion that is in no scenario, for those who propose assertions.

use std::time::Duration;

use url::Url;

use super::Journey;
use super::turn::Turn;
use crate::qa::contract::{AppOrigins, Assertion, Check, FreshCheck, Place, Step, Variables};
use crate::qa::judge::Judgement;
use crate::qa::model::stop::Stop;
use crate::qa::report::StepResult;

/// How long a fresh page that has settled gets to draw what is looked for.
const DRAWING_TIME: Duration = Duration::from_millis(300);

impl Journey<'_> {
    pub(crate) fn start_url(&self) -> &Url {
        &self.contract.start_url
    }

    pub(crate) fn app_origins(&self) -> &AppOrigins {
        &self.contract.app_origins
    }

    /// Judges a check of the page or a fresh read once, in the context of a step that has been
    /// taken. The page stays as it is, and the report gets no result.
    pub(crate) async fn probe(
        &mut self,
        step: &Step,
        assertion: &Assertion,
        variables: &Variables,
    ) -> Result<Judgement, Stop> {
        let step = Step { role: step.role.clone(), ..Step::default() };
        let mut turn = Turn::prepare(self, &step, Place::Step(0), StepResult::default()).await?;
        turn.variables = variables.clone();
        match &Check::of(assertion) {
            Check::Fresh(FreshCheck::Read(wanted)) => turn.read_back(wanted).await,
            Check::Fresh(FreshCheck::Page { path, checks: assertions }) => {
                turn.load_afresh(path, assertions, DRAWING_TIME).await
            }
            Check::Page(check) => turn.judge_on_page(None, check).await,
            Check::Traffic(_) => Ok(Judgement::unknown("a check of traffic cannot be probed")),
        }
    }

    /// Where the step's role is now.
    pub(crate) async fn page_url(&self, step: &Step) -> Option<Url> {
        let context = &self.seats.get(&step.role)?.context;
        let facts =
            self.read(context, "reading it", |tab| async move { tab.facts(None, None).await });
        facts.await.ok()??.url.parse().ok()
    }
}
