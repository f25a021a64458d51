//! Asks the server again: the reload, fresh pages, and the retries of every fresh check.

use std::time::Duration;

use tokio::time::Instant;
use url::Url;

use super::screenshots::Moment;
use super::turn::Turn;
use super::verify::{POLL, Subject};
use crate::qa::browser::{BrowserError, Helper};
use crate::qa::contract::{Assertion, Basis};
use crate::qa::judge::{self, Judgement, Outcome};
use crate::qa::stop::Stop;

/// A store may catch up late, so a read is repeated, ever less often.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

impl Turn<'_, '_> {
    pub(super) async fn verify_afresh(&mut self) -> Result<(), Stop> {
        let reads_back = |assertion: &Assertion| matches!(assertion, Assertion::Persistence(_));
        if self.step.reload_after || self.step.assertions.iter().any(reads_back) {
            self.reload().await?;
        }
        let (gives_up, mut pause) = (Instant::now() + self.journey.input_timeout(), FIRST_PAUSE);
        let mut waiting: Vec<_> = self.assertions_on(Basis::Fresh).collect();
        loop {
            let is_last_look = Instant::now() >= gives_up;
            for (index, assertion) in std::mem::take(&mut waiting) {
                let judgement = match assertion {
                    Assertion::Persistence(wanted) => self.read_back(wanted).await?,
                    Assertion::FreshPage { path, assertions } => {
                        self.load_afresh(path, assertions, pause * 2).await?
                    }
                    _ => continue,
                };
                if judgement.outcome != Outcome::Held {
                    waiting.push((index, assertion));
                }
                self.note(Subject::Assertion(index), judgement);
            }
            if is_last_look || matches!(self.worst(), Outcome::Held | Outcome::Broken) {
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
        // After a step that only checks, an earlier step's window is still open.
        self.journey.close_windows();
        self.close_window();
        self.journey.load(&self.context, &self.journey.contract.start_url).await?;
        self.shoot(Moment::AfterReload).await;
        Ok(())
    }

    /// One new load, which gets `drawing_time` to draw what is expected.
    pub(super) async fn load_afresh(
        &self,
        path: &str,
        assertions: &[Assertion],
        drawing_time: Duration,
    ) -> Result<Judgement, Stop> {
        let (url, tab) = (self.address(None, path)?, self.context.front()?);
        let (doing, patience) =
            (format!("loading {} afresh", url.path()), self.journey.input_timeout());
        let load = async {
            let helper = tab.open_fresh(&url).await?;
            helper.tab.settle_fully(patience).await?;
            if assertions.iter().any(Assertion::expects_nothing) {
                helper.tab.finish_loading(patience).await.or_else(BrowserError::unless_gone)?;
            }
            Ok::<_, BrowserError>(helper)
        };
        let helper = self
            .journey
            .bounded(patience + self.journey.page_timeout(), &doing, Box::pin(load))
            .await;
        self.journey.check(&self.context, &doing)?;
        let (helper, gives_up) = (helper??, Instant::now() + drawing_time);
        loop {
            let judgement = self.judge_fresh_page(&helper, &url, assertions).await?;
            if judgement.outcome == Outcome::Held || Instant::now() >= gives_up {
                return Ok(judgement);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn judge_fresh_page(
        &self,
        helper: &Helper,
        wanted: &Url,
        assertions: &[Assertion],
    ) -> Result<Judgement, Stop> {
        let mut nested = Vec::new();
        for assertion in assertions {
            let judgement = self.judge_on_page(Some(&helper.tab), assertion).await?;
            let is_vacuous = judgement.outcome == Outcome::Held && assertion.expects_nothing();
            nested.push(match helper.failed_read().filter(|_| is_vacuous) {
                Some(read) => Judgement::unknown(format!(
                    "the page's own {} {} failed, so what it lacks shows nothing",
                    read.method,
                    read.url.path()
                )),
                None => judgement,
            });
        }
        let shown = self.facts_for(Some(&helper.tab), None, None).await?.ok();
        let document = helper.document();
        // Chrome shows a page of its own for an error with no body.
        let shown = shown
            .and_then(|page| Url::parse(&page.url).ok())
            .filter(|url| url.scheme().starts_with("http"));
        let landed = shown.or(document.as_ref().map(|document| document.url.clone()));
        let status = document.and_then(|document| document.status);
        Ok(judge::fresh_page(wanted, landed.as_ref().unwrap_or(wanted), status, nested))
    }
}
