//! Gathers what the rules of evidence need to know of checks that hold, and applies the rules.

use url::Url;

use super::checks::{Subject, traffic_checks};
use super::turn::Turn;
use crate::qa::browser::{BrowserError, Tab};
use crate::qa::contract::{Check, PageCheck, Scenario};
use crate::qa::judge::{self, Arrival, Judgement, MessageAge, MissingProof, Outcome, PassedCheck};
use crate::qa::model::evidence::{Exchange, Resource};
use crate::qa::model::stop::Stop;

/// A check that held on a new message, and the lines of all the messages at that time.
pub(super) struct SeenMessage {
    index: usize,
    judgement: Judgement,
    lines: Vec<String>,
}

/// What a tab shows, as far as checks of absence and of the address depend on it.
pub(super) struct Shown {
    pub url: Url,
    status: Option<u16>,
    is_blank: bool,
}

impl Shown {
    pub(super) async fn read(tab: &Tab, checks: &[Check]) -> Result<Self, BrowserError> {
        let url = tab.address().await?;
        let is_blank = checks.iter().filter_map(Check::as_page).any(PageCheck::expects_nothing)
            && tab.is_blank().await?;
        Ok(Self { status: tab.status_of(&url), url, is_blank })
    }

    /// Why this check, which holds, shows nothing on this page.
    pub(super) fn doubt_about(
        &self,
        assertion: &PageCheck,
        asked_for: Option<&Url>,
        sent: &[Exchange],
        checks: &[Check],
        scenario: &Scenario,
    ) -> Option<String> {
        let Self { url, status, is_blank } = self;
        let page = Arrival {
            url,
            asked_for,
            status: *status,
            is_blank: *is_blank,
            sent,
            checks,
            ignored: &scenario.ignore_errors,
            background: &scenario.background,
        };
        page.doubt_about(assertion)
    }
}

impl Turn<'_, '_> {
    fn judgement_of(&self, index: usize) -> Option<&Judgement> {
        let check = self.checks.iter().find(|check| check.subject == Subject::Assertion(index));
        check.map(|check| &check.judgement)
    }

    pub(super) fn doubt(&mut self, index: usize, reason: impl Into<String>) {
        let judgement = self.judgement_of(index).cloned().unwrap_or(Judgement::unknown(""));
        self.note(Subject::Assertion(index), judgement.in_doubt(reason));
    }

    async fn message_lines(&self) -> Result<Vec<String>, Stop> {
        let read = |tab: Tab| async move { tab.message_lines().await };
        self.journey.read(&self.context, "checking it", read).await
    }

    /// The checks that hold on a new message now, which may be gone when the work is finished.
    pub(super) async fn look_for_messages(&self) -> Result<Vec<SeenMessage>, Stop> {
        let mut seen = Vec::new();
        let checks = self.page_checks().into_iter().filter(|(_, it)| it.looks_for_words());
        let checks: Vec<_> = checks.collect();
        if checks.is_empty() {
            return Ok(seen);
        }
        // These come first, so that a message which replaces the wanted one is never among them.
        let lines = self.message_lines().await?;
        for (index, assertion) in checks {
            let judgement = self.judge_on_page(None, &assertion).await?;
            if judgement.outcome == Outcome::Passed && judgement.message == Some(MessageAge::New) {
                seen.push(SeenMessage { index, judgement, lines: lines.clone() });
            }
        }
        Ok(seen)
    }

    pub(super) fn remember_messages(&mut self, seen: Vec<SeenMessage>) {
        self.seen_messages.retain(|old| seen.iter().all(|new| new.index != old.index));
        self.seen_messages.extend(seen);
    }

    /// Lets a check stand whose message has gone, unless the app took the message back.
    pub(super) async fn excuse_gone_messages(&mut self) -> Result<(), Stop> {
        let has_gone = |seen: &&SeenMessage| {
            self.judgement_of(seen.index).is_some_and(|now| now.outcome != Outcome::Passed)
        };
        let gone: Vec<_> = self.seen_messages.iter().filter(has_gone).collect();
        if gone.is_empty() {
            return Ok(());
        }
        let (lines, sent) = (self.message_lines().await?, self.caused().exchanges);
        let excused =
            gone.into_iter().filter(|seen| judge::may_have_gone(&sent, &seen.lines, &lines));
        for (index, judgement) in
            excused.map(|it| (it.index, it.judgement.clone())).collect::<Vec<_>>()
        {
            self.note(Subject::Assertion(index), judgement);
        }
        Ok(())
    }

    /// Whether something must be absent that was absent already when the input began. It may then
    /// be missing only because the page has yet to load it.
    pub(super) fn absence_depends_on_load(&self) -> bool {
        let mut baseline = self.pursuit.baseline.iter();
        baseline.any(|(index, before)| {
            Check::of(&self.step.assertions[*index])
                .as_page()
                .is_some_and(PageCheck::expects_nothing)
                && before.outcome == Outcome::Passed
        })
    }

    /// Puts absence, and the address, in doubt on a page that is not the whole one.
    pub(super) async fn doubt_partial_page(&mut self) -> Result<(), Stop> {
        let written: &Vec<_> = &self.step.checks().collect();
        if !written.iter().filter_map(Check::as_page).any(PageCheck::depends_on_whole_page) {
            return Ok(());
        }
        let read = |tab: Tab| async move { Shown::read(&tab, written).await };
        let shown = self.journey.read(&self.context, "checking it", read).await?;
        let mut sent = self.traffic().exchanges;
        let last_load =
            sent.iter().rposition(|it| it.resource == Resource::Document && it.url == shown.url);
        sent.drain(..last_load.unwrap_or_default());
        if let Some(input) = self.window.input {
            // The reads of a page that the input has left, or that showed the thing, do not count.
            let has_stayed = self.pursuit.first_address.as_deref() == Some(shown.url.as_str());
            let counts_load = has_stayed && self.absence_depends_on_load();
            sent.retain(|it| counts_load || it.lineage.round >= input.round);
        }
        let checks = [self.window.earlier_checks.clone(), self.expanded_checks()].concat();
        let (asked_for, contract) = (self.window.asked_for.clone(), self.journey.contract);
        for (index, assertion) in self.page_checks() {
            if let Some(doubt) = shown.doubt_about(
                &assertion,
                asked_for.as_ref(),
                &sent,
                &checks,
                &contract.scenario,
            ) {
                self.doubt(index, doubt);
            }
        }
        Ok(())
    }

    /// Whether the input before this step's made a write that this step does not forbid.
    fn follows_other_write(&self) -> bool {
        let before = &self.journey.seats[&self.step.role].window;
        let caused = before.caused(&self.context, self.window.from);
        let forbids = |(_, check)| {
            judge::traffic(&check, &self.variables, &caused).outcome != Outcome::Passed
        };
        caused.exchanges.iter().any(judge::is_write)
            && !traffic_checks(self.step, true).into_iter().any(forbids)
    }

    /// Puts checks in doubt that show nothing of the step's input. Returns true if it did.
    pub(super) async fn doubt_missing_proof(&mut self) -> Result<bool, Stop> {
        if !self.pursuit.actions.iter().any(|(action, _)| action.operation.commits()) {
            return Ok(false);
        }
        let has_earlier_input = self.journey.seats[&self.step.role].has_had_input;
        let written: Vec<_> = self.step.checks().collect();
        let checks = written.iter().enumerate().map(|(index, check)| {
            let before = self.pursuit.baseline.iter().find(|(each, _)| *each == index);
            let message = self.judgement_of(index).and_then(|judgement| judgement.message);
            PassedCheck {
                check,
                passed_before: before.is_some_and(|(_, it)| it.outcome == Outcome::Passed),
                message: message.filter(|_| has_earlier_input),
            }
        });
        let checks: Vec<_> = checks.collect();
        let has_written = self.caused().exchanges.iter().any(judge::is_write);
        let Some(missing) = judge::missing_proof(&checks, has_written, self.follows_other_write())
        else {
            return Ok(false);
        };
        let index = match missing {
            MissingProof::OldMessage(index) => index,
            MissingProof::NothingNew => {
                let had_effect = |tab: Tab| async move { tab.had_effect().await };
                // Once the page has answered, it has said what led to each request before that.
                let end = self.context.position();
                if self.journey.read(&self.context, "checking it", had_effect).await?
                    || judge::has_activity(&self.window.caused(&self.context, end))
                    || self.context.has_had_dialog()
                {
                    return Ok(false);
                }
                0
            }
        };
        self.doubt(index, missing.explanation());
        Ok(true)
    }
}
