//! Asks the server again: the reload, fresh pages, and the retries of every fresh check.

use std::time::Duration;

use tokio::time::Instant;
use url::Url;

use super::checks::Subject;
use super::doubts::Shown;
use super::late_checks::counts_writes;
use super::screenshots::Moment;
use super::turn::Turn;
use super::verify::POLL;
use crate::qa::browser::{BrowserError, FreshTab, Wait};
use crate::qa::contract::{Check, FreshCheck, PageCheck};
use crate::qa::judge::{self, Judgement, Outcome};
use crate::qa::model::evidence::Unfinished;
use crate::qa::model::stop::Stop;

/// A store may catch up late, so a read is repeated, ever less often.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// A new load of a page, and what must hold on it.
struct FreshPage<'a> {
    helper: FreshTab,
    url: Url,
    assertions: &'a [PageCheck],
    /// The assertions with their placeholders filled in.
    checks: Vec<PageCheck>,
    unfinished: Option<Unfinished>,
}

impl Turn<'_, '_> {
    pub(super) async fn verify_afresh(&mut self) -> Result<(), Stop> {
        if self.step.reload_after {
            self.reload().await?;
        }
        let (gives_up, mut pause) = (Instant::now() + self.journey.input_timeout(), FIRST_PAUSE);
        let mut waiting: Vec<_> = self.fresh_checks();
        loop {
            let is_last_look = Instant::now() >= gives_up;
            for (index, assertion) in std::mem::take(&mut waiting) {
                let judgement = match &assertion {
                    FreshCheck::Read(wanted) => self.read_back(wanted).await?,
                    FreshCheck::Page { path, checks: assertions } => {
                        self.load_afresh(path, assertions, pause * 2).await?
                    }
                };
                if judgement.outcome != Outcome::Passed {
                    waiting.push((index, assertion));
                }
                self.note(Subject::Assertion(index), judgement);
            }
            if is_last_look || matches!(self.worst(), Outcome::Passed | Outcome::Failed) {
                return Ok(());
            }
            let left = gives_up.saturating_duration_since(Instant::now());
            self.journey
                .bounded(Duration::MAX, "reading back", tokio::time::sleep(pause.min(left)))
                .await?;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    async fn reload(&mut self) -> Result<(), Stop> {
        self.shoot(Moment::BeforeReload).await;
        let mut rounds = self.journey.rounds_with_counted_writes(&self.context);
        rounds.extend(self.window.input.filter(|_| counts_writes(self.step)).map(|it| it.round));
        self.journey.run_timers_early(&self.context, &rounds).await?;
        self.close_window();
        self.journey.load(&self.context, &self.journey.contract.start_url).await?;
        if !rounds.is_empty() {
            self.journey.settle(&self.context, Wait::Earlier).await?;
        }
        self.reloaded = Some(self.context.position());
        self.shoot(Moment::AfterReload).await;
        Ok(())
    }

    /// One new load, which gets `drawing_time` to draw what is expected.
    pub(super) async fn load_afresh(
        &self,
        path: &str,
        assertions: &[PageCheck],
        drawing_time: Duration,
    ) -> Result<Judgement, Stop> {
        let (url, tab) = (self.address(None, path)?, self.context.front_tab()?);
        let (doing, patience) =
            (format!("loading {} afresh", url.path()), self.journey.input_timeout());
        let checks: Vec<_> =
            assertions.iter().filter_map(|check| self.variables.fill(check).ok()).collect();
        let sought = checks.iter().flat_map(PageCheck::sought_texts);
        let sought = sought.chain([self.variables.run_id().to_owned()]);
        let sought: Vec<_> = sought.filter(|text| text.contains(char::is_alphanumeric)).collect();
        let load = async {
            let helper = tab.open_fresh(&url, &sought).await?;
            let unfinished = helper.tab.finish(Wait::Round, patience).await?;
            Ok::<_, BrowserError>((helper, unfinished))
        };
        let loaded =
            self.journey.bounded(self.journey.longest_wait(), &doing, Box::pin(load)).await;
        self.journey.check(&self.context, &doing)?;
        let ((helper, unfinished), gives_up) = (loaded??, Instant::now() + drawing_time);
        let page = FreshPage { helper, url, assertions, checks, unfinished };
        loop {
            let judgement = self.judge_fresh_page(&page).await?;
            if judgement.outcome == Outcome::Passed {
                return Ok(judgement);
            }
            if Instant::now() >= gives_up {
                return Ok(self.with_storage_advice(&page.helper, judgement).await);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn judge_fresh_page(&self, page: &FreshPage<'_>) -> Result<Judgement, Stop> {
        let FreshPage { helper, url, assertions, checks, unfinished } = page;
        let mut nested = Vec::new();
        for assertion in *assertions {
            nested.push(self.judge_on_page(Some(&helper.tab), assertion).await?);
        }
        let all: Vec<_> = checks.iter().cloned().map(Check::Page).collect();
        let shown = self.journey.persist("checking it", || Shown::read(&helper.tab, &all)).await?;
        let (sent, scenario) = (helper.sent(), &self.journey.contract.scenario);
        for (assertion, judgement) in assertions.iter().zip(&mut nested) {
            let doubt =
                (shown.doubt_about(assertion, Some(url), &sent, &all, scenario)).or_else(|| {
                    judge::doubt_about_unfinished(
                        &Check::Page(assertion.clone()),
                        unfinished.as_ref()?,
                    )
                });
            if let Some(doubt) = doubt.filter(|_| judgement.outcome == Outcome::Passed) {
                *judgement = judgement.clone().in_doubt(doubt);
            }
        }
        Ok(judge::fresh_page(url, &shown.url, helper.tab.document_status(), checks, nested))
    }

    async fn with_storage_advice(&self, helper: &FreshTab, mut judgement: Judgement) -> Judgement {
        let asked = self.journey.persist("checking it", || helper.has_masked_storage()).await;
        if let Some(detail) = judgement.detail.as_mut().filter(|_| asked == Ok(true)) {
            *detail += "; the browser's storage has it, but a fresh page asks the server, so for an \
                        app that keeps it only there, use `reload_after` and check in the next step";
        }
        judgement
    }
}
