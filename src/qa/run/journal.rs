//! Notes what a role enters and what its page showed before, for `saved` and `deleted`.
//!
//! A run keeps a journal only if it has such a check, or keeps evidence.

use url::Url;

use super::context::Sender;
use super::entries::{Acting, entry_in};
use super::looks::Looker;
use super::requests::Requester;
use super::role_page::{READING, RolePage};
use super::window::Window;
use crate::qa::browser::{LogPosition, Tab};
use crate::qa::contract::{DialogAnswer, FreshCheck, RUN_ID};
use crate::qa::judge::{self, Input, InputAction, Look, Purpose, Sent};
use crate::qa::model::action::Operation;
use crate::qa::model::content::{Entered, EntryKind, Held};
use crate::qa::model::evidence::{Direction, Exchange, Resource};
use crate::qa::model::observation::{Control, FieldKind, Observation};
use crate::qa::model::stop::Stop;

const MOST_NEW_TEXTS: usize = 20;

#[derive(Default)]
pub(super) struct Journal {
    actions: Vec<NotedAction>,
    entered: Vec<Entered>,
    /// The page as it was before the action with this index.
    pages: Vec<(usize, Look)>,
    /// The fresh looks that the latest step with input took before it wrote.
    pub baselines: Vec<Look>,
    /// The page as the latest step left it.
    pub ending: Option<Look>,
    /// The lines of the toasts and live regions that its input brought.
    pub new_messages: Vec<String>,
    /// The text that names the row of the latest action in one.
    row: String,
    /// The fields as they were before a click in a calendar, which fills one of them.
    before_pick: Vec<Control>,
    /// A check has dealt with the values so far, or the runner has left their page.
    is_closed: bool,
}

struct NotedAction {
    action: InputAction,
    is_entry: bool,
    round: usize,
    /// The end of the log just before it.
    position: LogPosition,
    page: Option<Url>,
}

impl Journal {
    /// The next step with input begins with no values of earlier steps.
    pub(super) fn close(&mut self) {
        self.is_closed = true;
    }

    /// Call it before each attempt at an action.
    pub(super) async fn before(&mut self, acting: &Acting<'_>) -> Result<(), Stop> {
        let page = &acting.context.page;
        let index = self.actions.len();
        if acting.is_first {
            if std::mem::take(&mut self.is_closed) {
                (self.entered, self.pages, self.row) = Default::default();
            }
            self.baselines.clear();
        }
        self.note_pick(acting.seen);
        // An entry changes little but its own field, which must not count as the page's.
        let is_made = acting.context.run.part.sender == Sender::Person;
        if acting.is_first || !(is_made || self.actions.last().is_some_and(|last| last.is_entry)) {
            self.pages.retain(|(action, _)| *action != index);
            self.pages.push((index, shown_page(page).await?));
        }
        self.take_baselines(acting).await
    }

    /// Only a fresh look that has a record before a step, and lacks it afterwards, proves a removal.
    async fn take_baselines(&mut self, acting: &Acting<'_>) -> Result<(), Stop> {
        let Acting { context, variables, .. } = *acting;
        let requester =
            Requester { page: &context.page, contract: &context.run.contract, variables };
        let mut wanted = Vec::new();
        for (_, check) in context.checks.fresh() {
            match variables.fill(check) {
                Ok(FreshCheck::Deleted { text, on }) => wanted.push((on, Some(text))),
                // The run id shows that a record is new, so its page need not be seen before.
                Ok(FreshCheck::Saved { on: Some(on), .. }) if !context.step.uses(RUN_ID) => {
                    wanted.push((Some(on), None));
                }
                _ => {}
            }
        }
        // A draft has yet to learn whether the step removes the run's record.
        if context.run.keeps_evidence && wanted.is_empty() && !context.checks.follows_input() {
            wanted.push((None, Some(variables.run_id().to_owned())));
        }
        let Some((_, shown)) = self.pages.last() else { return Ok(()) };
        for (on, text) in wanted {
            let (purpose, url) = match &on {
                Some(path) => (Purpose::Given, requester.address(None, path)?),
                None if text.as_ref().is_some_and(|it| shown.mentions(it)) => {
                    (Purpose::Earlier, shown.url.clone())
                }
                None => continue,
            };
            let is_known = |look: &Look| look.root == url.as_str();
            if !self.baselines.iter().any(is_known)
                && (on.is_some() || acting.action.operation.commits())
            {
                let looker = Looker::new(requester, text.iter().cloned().collect(), text.clone());
                let has_it = |look: &Look| text.as_ref().is_none_or(|text| look.mentions(text));
                self.baselines.extend(looker.page(purpose, &url, &has_it, &|_| false).await?);
            }
        }
        Ok(())
    }

    /// Call it once the action has been sent. `position` is the end of the log just before it.
    pub(super) async fn after(
        &mut self,
        acting: &Acting<'_>,
        position: LogPosition,
        round: usize,
    ) -> Result<(), Stop> {
        let Acting { action, seen, .. } = *acting;
        let target = action.target.as_ref();
        let part = acting.context.run.part;
        let previous =
            self.actions.last().filter(|_| part.continues && part.sender == Sender::Person);
        let position = previous.map_or(position, |previous| previous.position);
        // What a `prompt` is answered with is entered too.
        if let Ok(Some(DialogAnswer::Text(text))) =
            acting.variables.fill(&acting.context.step.dialog)
            && acting.is_first
        {
            self.add(Entered { text, ..Entered::default() }, &Held::default());
        }
        if let Some(row) = target.and_then(|target| acting.row_of(target)) {
            self.row = row;
        }
        let held = match target
            .filter(|target| target.field.is_some() && action.operation.entry().is_some())
        {
            Some(Control { node, .. }) => {
                let node = *node;
                acting
                    .context
                    .page
                    .read(READING, |tab| async move { tab.held_by(node).await })
                    .await?
            }
            None => Held::default(),
        };
        let values = acting.values(&held);
        let is_entry = !values.is_empty();
        values.into_iter().for_each(|value| self.add(value, &held));
        let is_day = |it: &Control| {
            it.role == "gridcell" || it.text.parse::<u8>().is_ok() || it.name.parse::<u8>().is_ok()
        };
        if !is_entry && action.operation == Operation::Click && target.is_some_and(is_day) {
            // The sections of a date change with it, and are no values of their own.
            let is_whole = |it: &&Control| it.field.as_ref().is_some_and(|field| !field.is_part);
            self.before_pick = seen.controls.iter().filter(is_whole).cloned().collect();
        }
        let clicked = match target.and_then(Control::label) {
            _ if is_entry || !action.operation.commits() => "",
            Some(label) if action.operation == Operation::Click => label,
            _ => action.operation_name(),
        };
        let action = InputAction { clicked: clicked.to_owned() };
        self.actions.push(NotedAction {
            action,
            is_entry,
            round,
            position,
            page: seen.url.parse().ok(),
        });
        Ok(())
    }

    fn add(&mut self, mut value: Entered, held: &Held) {
        value.action = self.actions.len();
        value.row.clone_from(&self.row);
        let is_same_field = |old: &&mut Entered| {
            (&old.field, &old.names, &old.row) == (&value.field, &value.names, &value.row)
        };
        let mut overwrites = !value.previous.trim().is_empty();
        for old in self.entered.iter_mut().filter(is_same_field) {
            overwrites &= old.overwrites || old.text != value.previous;
            old.is_replaced |= match value.kind {
                EntryKind::Addition | EntryKind::File => false,
                EntryKind::Choice => {
                    !held.chosen.iter().any(|(label, _)| *label == old.text && *label != value.text)
                }
                EntryKind::Tick(_) | EntryKind::Secret => true,
                // A field that was emptied has handed its text on, as one for tags does.
                EntryKind::Text => !value.previous.is_empty(),
            };
        }
        self.entered.push(Entered { overwrites, ..value });
    }

    fn note_pick(&mut self, seen: &Observation) {
        for old in std::mem::take(&mut self.before_pick) {
            let now = seen
                .controls
                .iter()
                .find(|it| it.node == old.node)
                .and_then(|it| it.field.as_ref());
            let was = old.field.as_ref().map_or("", |field| &field.value);
            if let Some(field) = now
                .filter(|it| it.kind == FieldKind::Text && !it.value.is_empty() && it.value != was)
            {
                self.add(Entered { text: field.value.clone(), ..entry_in(&old) }, &Held::default());
                let action = self.actions.len().saturating_sub(1);
                self.entered.last_mut().into_iter().for_each(|value| value.action = action);
            }
        }
    }

    /// Notes the page as the step leaves it.
    pub(super) async fn end_step(&mut self, page: &RolePage) -> Result<(), Stop> {
        let mut look = shown_page(page).await?;
        let since = self.actions.last().map_or(page.browser.position(), |last| last.position);
        let sent = page.browser.traffic(since, page.browser.position()).exchanges;
        // The answer to a form is not what its address shows when it is loaded.
        let answer =
            sent.iter().rfind(|it| it.resource == Resource::Document && it.url == look.url);
        look.status = answer.filter(|it| it.method != "GET").and_then(|it| it.status);
        self.ending = Some(look);
        self.new_messages =
            page.read(READING, |tab| async move { tab.message_lines().await }).await?;
        Ok(())
    }

    /// Returns what has been entered and sent up to `end`, for the step whose window this is.
    pub(super) fn input(&self, page: &RolePage, window: &Window, end: LogPosition) -> Input {
        let round = window.input.map_or(usize::MAX, |input| input.round);
        let own_from = self.actions.partition_point(|noted| noted.round < round);
        let from = self.entered.first().map_or(own_from, |first| first.action.min(own_from));
        let mut input = Input {
            actions: self.actions.iter().map(|noted| noted.action.clone()).collect(),
            own_from,
            entered: self.entered.iter().filter(|_| window.input.is_some()).cloned().collect(),
            lookups: self.reads(page, usize::MAX).iter().map(judge::response_json).collect(),
            ..Input::default()
        };
        for (action, noted) in self.actions.iter().enumerate().skip(from) {
            let next = self.actions.get(action + 1).map_or(end, |next| next.position);
            let traffic = page.browser.traffic(noted.position, next);
            let messages = traffic.messages.iter().filter(|it| it.direction == Direction::Sent);
            let messages =
                messages.filter_map(|it| Some(judge::socket_call(noted.page.as_ref()?, &it.text)));
            let exchanges = messages.chain(traffic.exchanges.iter().cloned());
            input.sent.extend(exchanges.map(|exchange| Sent { action, exchange }));
            let is_hidden = traffic.unrecorded.iter().any(|it| !it.foreign && judge::is_write(it));
            let hidden =
                is_hidden.then(|| "`capture_origins` keeps a write out of the evidence".to_owned());
            input.gap = input.gap.or(traffic.gap).or(hidden);
        }
        input
    }

    /// Returns the latest answer to each read that the app made before the action with this index.
    pub(super) fn reads(&self, page: &RolePage, action: usize) -> Vec<Exchange> {
        let end = self.actions.get(action).map_or(page.browser.position(), |noted| noted.position);
        let mut reads: Vec<Exchange> = Vec::new();
        for read in page.browser.traffic(LogPosition::default(), end).exchanges {
            let is_json =
                read.response_headers.get("content-type").is_some_and(|it| it.contains("json"));
            if is_json
                && read.resource == Resource::Data
                && !read.foreign
                && !read.stubbed
                && !judge::is_write(&read)
                && read.status < Some(300)
                && read.method != "OPTIONS"
            {
                reads
                    .retain(|old| (&old.url, &old.request_body) != (&read.url, &read.request_body));
                reads.push(read);
            }
        }
        reads
    }

    /// Returns the pages as they were from the step of this action up to the action.
    pub(super) fn pages_before(&self, action: usize) -> Vec<&Look> {
        let round = self.actions.get(action).map_or(0, |noted| noted.round);
        let from = self.actions.partition_point(|noted| noted.round < round);
        self.pages
            .iter()
            .filter(|(at, _)| (from..=action).contains(at))
            .map(|(_, look)| look)
            .collect()
    }

    /// Returns the texts of the page that were not there before the action with this index.
    pub(super) fn new_texts(&self, action: usize) -> Vec<String> {
        let Some((ending, before)) = self.ending.as_ref().zip(self.pages_before(action).pop())
        else {
            return Vec::new();
        };
        ending.texts().filter(|text| !before.mentions(text)).take(MOST_NEW_TEXTS).collect()
    }

    pub(super) fn address_at(&self, action: usize) -> Option<&Url> {
        self.actions.get(action)?.page.as_ref()
    }
}

async fn shown_page(page: &RolePage) -> Result<Look, Stop> {
    let read = |tab: Tab| async move {
        Ok(Look::of_page(Purpose::Earlier, &tab.address().await?, tab.content().await?.content))
    };
    page.read(READING, read).await
}
