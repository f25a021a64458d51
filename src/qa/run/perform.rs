//! Carries out one chosen action, and records it.

use std::time::Duration;

use super::record;
use super::turn::Turn;
use crate::qa::browser::{ActionError, ActionResult, ClickKind, Tab, TextToEnter, Upload};
use crate::qa::decide::{Choice, NoActionReason};
use crate::qa::model::action::{Action, Argument, Entry, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::record::{ActionRecord, Rectangle};
use crate::qa::model::stop::{Cause, Stop};
use crate::support::redact::REDACTED;
use crate::support::secret::Secret;

pub(super) enum Attempt {
    Delivered,
    /// Nothing was sent, for this reason.
    HeldUp(String),
    /// Nothing was sent, because the page went on changing after it was observed.
    PageMoved,
}

impl Turn<'_, '_> {
    pub(super) async fn attempt(
        &mut self,
        choice: &Choice,
        page: &Observation,
        deciding: Duration,
    ) -> Result<Attempt, Stop> {
        let (action, most) = (&choice.action, self.journey.limits().max_actions);
        if self.journey.report.session_stats.actions >= most as usize {
            let next = action.describe();
            return Err(Stop::blocked(format!(
                "all {most} of limits.max_actions are spent, and the next would {next}"
            )));
        }
        if action.operation.commits() && self.restore_entries().await? {
            self.settle().await?;
            return Ok(Attempt::PageMoved);
        }
        if self.pursuit.actions.is_empty() {
            self.take_baseline().await?;
            self.pursuit.first_address = Some(page.url.clone());
            self.begin_input()?;
        }
        self.keep_password_of(action);
        let announce = |tab: Tab| async move { tab.announce_round().await };
        self.journey.read(&self.context, "reading it", announce).await?;
        let before = self.context.position();
        let faults = self.journey.faults.as_ref();
        let is_swallowed =
            faults.is_some_and(|faults| faults.swallows(self.place, self.pursuit.actions.len()));
        let area = match self.send(action, is_swallowed).await? {
            Ok(area) => area,
            Err(ActionError::Obstacle(obstacle)) => {
                return Ok(Attempt::HeldUp(format!("cannot {}: {obstacle}", action.describe())));
            }
            Err(ActionError::Browser(error)) => return Err(error.into()),
            Err(ActionError::Final(cause)) => {
                self.record(choice, page, None, deciding);
                let reason = format!("cannot {}: {cause}", action.describe());
                return Err(self.give_up(NoActionReason::new(Cause::InputRefused, reason)));
            }
        };
        self.record(choice, page, area, deciding);
        self.pursuit.actions.push((action.clone(), before));
        match (&action.operation, &action.target) {
            (operation, Some(target)) if operation.entry().is_some() => {
                self.pursuit.entered.push((target.node, action.clone()))
            }
            (operation, _) if operation.commits() => self.pursuit.entered.clear(),
            _ => {}
        }
        Ok(Attempt::Delivered)
    }

    /// Enters once more what the page has undone, as late hydration does. Says if it had to.
    async fn restore_entries(&mut self) -> Result<bool, Stop> {
        let mut has_restored = false;
        for (node, mut action) in std::mem::take(&mut self.pursuit.entered) {
            let lost = self
                .journey
                .read(&self.context, "reading it", |tab| async move { tab.lost_entry(node).await });
            let Some((node, target)) = lost.await?.zip(action.target.as_mut()) else { continue };
            target.node = node;
            let what = action.describe();
            if self.send(&action, false).await?.is_err() {
                return Err(Stop::blocked(format!(
                    "the page undid an entry, and it is not possible to {what} again"
                )));
            }
            self.warn(&format!("the page undid an entry, so it was necessary to {what} again"));
            has_restored = true;
        }
        Ok(has_restored)
    }

    /// Input that runs out of time may have been delivered, so that ends the step.
    async fn send(&self, action: &Action, is_swallowed: bool) -> Result<ActionResult, Stop> {
        let (tab, doing) = (self.context.front_tab()?, format!("trying to {}", action.describe()));
        let send = async {
            match &action.target {
                Some(target) if is_swallowed => tab.reach(target.node).await,
                None if is_swallowed => Ok(None),
                Some(target) => self.send_to(&tab, &action.operation, target).await,
                None => self.send_to_page(&tab, &action.operation).await,
            }
        };
        let limit = self.journey.input_timeout() + self.journey.page_timeout();
        self.journey.bounded(limit, &doing, Box::pin(send)).await
    }

    async fn send_to(&self, tab: &Tab, operation: &Operation, target: &Control) -> ActionResult {
        let (node, patience) = (target.node, self.journey.input_timeout());
        match operation {
            Operation::Click => tab.click(node, ClickKind::Single).await,
            Operation::DoubleClick => tab.click(node, ClickKind::Double).await,
            Operation::RightClick => tab.click(node, ClickKind::Right).await,
            Operation::Hover => tab.hover(node).await,
            Operation::Type(entry) => tab.fill(node, &self.text_of(entry)?).await,
            Operation::Select(entry) => tab.select(target, &self.text_of(entry)?, patience).await,
            Operation::TypeOrSelect(entry) => {
                tab.fill_or_select(target, &self.text_of(entry)?, patience).await
            }
            Operation::Check(wanted) => tab.set_checked(node, *wanted).await,
            Operation::Press(chord) => tab.press(Some(node), chord).await,
            Operation::Drag(destination) => tab.drag(node, destination.node).await,
            Operation::ScrollDown => tab.scroll(Some(node), true).await,
            Operation::ScrollUp => tab.scroll(Some(node), false).await,
            Operation::ScrollToBottom => tab.scroll_to_end(Some(node), true, patience).await,
            Operation::ScrollToTop => tab.scroll_to_end(Some(node), false, patience).await,
            Operation::Upload(key) => tab.upload(target, &self.files_of(key)?).await,
            Operation::DropFiles(key) => tab.drop_on(target, &self.files_of(key)?).await,
            other => self.send_to_page(tab, other).await,
        }
    }

    async fn send_to_page(&self, tab: &Tab, operation: &Operation) -> ActionResult {
        match operation {
            Operation::Press(chord) => tab.press(None, chord).await,
            Operation::ScrollDown => tab.scroll(None, true).await,
            Operation::ScrollUp => tab.scroll(None, false).await,
            Operation::ScrollToBottom | Operation::ScrollToTop => {
                let is_down = *operation == Operation::ScrollToBottom;
                tab.scroll_to_end(None, is_down, self.journey.input_timeout()).await
            }
            Operation::ScrollTo(words) => match tab.scroll_to(words).await? {
                true => Ok(None),
                false => Err(ActionError::Final("no list or page has that text".to_owned())),
            },
            Operation::Back => tab.back().await.map(|()| None),
            Operation::SwitchTab => tab.switch_away().await.map(|()| None),
            Operation::CloseTab => tab.close_for_previous().await.map(|()| None),
            Operation::Wait => {
                Ok(tab.until_changed(self.journey.input_timeout() / 3).await.map(|()| None)?)
            }
            _ => Err(ActionError::Final("the decider named no control for it".to_owned())),
        }
    }

    fn files_of(&self, key: &str) -> Result<Vec<Upload>, ActionError> {
        let find = |written: &String| {
            let file = self.variables.expand(written).map(|file| self.journey.contract.file(&file));
            let file = file.map_err(|error| ActionError::Final(error.to_string()))?;
            std::path::absolute(&file)
                .and_then(|path| Ok(Upload { size: path.metadata()?.len(), path }))
                .map_err(|cause| ActionError::Final(format!("{}: {cause}", file.display())))
        };
        self.step.files.get(key).into_iter().flat_map(|files| files.paths()).map(find).collect()
    }

    fn text_of(&self, entry: &Entry) -> Result<TextToEnter, ActionError> {
        let plain = |text: String| TextToEnter { text: Secret::new(text), is_secret: false };
        match entry {
            Entry::Literal(text) => Ok(plain(text.clone())),
            Entry::Input(key) => {
                let secret = self
                    .secrets
                    .get(key)
                    .map(|secret| TextToEnter { text: secret.clone(), is_secret: true });
                let missing = || ActionError::Final(format!("the step has no fixture `{key}`"));
                secret.or_else(|| self.variables.get(key).map(plain)).ok_or_else(missing)
            }
        }
    }

    fn record(
        &mut self,
        choice: &Choice,
        page: &Observation,
        area: Option<Rectangle>,
        deciding: Duration,
    ) {
        let Action { operation, target } = &choice.action;
        let is_password = target
            .iter()
            .flat_map(|target| &target.field)
            .any(|field| field.input_type == "password");
        let text = match operation.argument() {
            Some(Argument::Entry(entry)) => self.text_of(entry).ok().map(|entered| {
                if entered.is_secret || is_password { REDACTED } else { entered.text.expose() }
                    .to_owned()
            }),
            Some(Argument::Files(key)) => {
                self.step.files.get(key).map(|files| files.paths().join(", "))
            }
            Some(Argument::Text(text)) => Some(text.to_owned()),
            Some(Argument::Destination(destination)) => Some(destination.describe()),
            None => None,
        };
        let name = choice.action.operation_name();
        let position = target
            .as_ref()
            .and_then(|target| page.controls.iter().position(|each| each.node == target.node));
        tracing::debug!(action = %self.journey.redactor.text(&choice.action.describe()), "acted");
        self.journey.report.session_stats.actions += 1;
        self.result.actions.push(ActionRecord {
            step: self.step.id.clone(),
            action_id: position.map_or(name.to_lowercase(), |index| format!("e{}", index + 1)),
            label: target
                .as_ref()
                .map_or(name.to_lowercase().replace('_', " "), |target| target.name.clone()),
            kind: choice.action.report_kind().to_owned(),
            text,
            confidence: choice.confidence,
            operation: Some(name.to_owned()),
            target: target.as_ref().map(Control::describe),
            target_box: area,
            page_url: Some(page.url.clone()),
            executed_at_ms: record::now_ms(),
            latency_ms: record::milliseconds(deciding),
            decided_by: choice.decided_by,
            candidates: choice.candidates.clone(),
            drift: choice.drift.clone(),
        });
    }
}
