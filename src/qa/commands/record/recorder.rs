//! Turns each of a person's gestures into actions of the journey, and has the page get it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checks::{checks_of, first_passing};
use super::entries::{Marks, SecretVariables, is_secret, variable_of};
use super::journey::Journey;
use super::performer::{FILES, Performer};
use super::picks::{OpenList, Pick, has_list, opened_list, picked_date};
use super::recorded::{Recorded, Target, control_at};
use super::toolbar::Toolbar;
use crate::qa::browser::{Gesture, GestureInput, Spot};
use crate::qa::commands::draft::relative;
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, FieldKind, Node, Observation};
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::Sender;
use crate::support::files;
use crate::support::secret::Secret;

pub(super) struct Recorder {
    pub performer: Performer,
    pub journey: Journey,
    pub marks: Marks,
    secrets: SecretVariables,
    /// The page as the latest action left it.
    pub seen: Arc<Observation>,
    /// The tab that a replay has in front.
    tab: String,
    /// A click on the field that the person has come to. It counts only if it opened something.
    entered: Option<Recorded>,
    /// The field of the journey's last action, while the person is typing in it.
    typing: Option<Node>,
    list: Option<OpenList>,
    /// The folder of the contract.
    folder: PathBuf,
}

impl Recorder {
    pub(super) async fn start(mut performer: Performer, folder: &Path) -> Result<Self, Stop> {
        let seen = performer.look(Vec::new()).await?;
        Ok(Self {
            journey: Journey::new(&performer, &seen),
            tab: performer.person.tabs().pop().unwrap_or_default(),
            performer,
            marks: Marks::default(),
            secrets: SecretVariables::default(),
            seen,
            entered: None,
            typing: None,
            list: None,
            folder: files::resolve(folder),
        })
    }

    /// The page takes input again while the checks of a step are sought.
    pub(super) async fn follow(
        &mut self,
        gesture: &Gesture,
        toolbar: &Toolbar,
    ) -> Result<(), Stop> {
        let stays_in_field = match &gesture.input {
            GestureInput::Enter | GestureInput::Typed { .. } => self.typing == Some(gesture.node()),
            GestureInput::RelayKey { key } => !key.ends_with("Tab"),
            GestureInput::RelayText { .. } => true,
            _ => false,
        };
        let entered = if stays_in_field { Ok(()) } else { Box::pin(self.end_entry()).await };
        self.follow_to_tab(&gesture.tab);
        let mut may_end_step = false;
        let followed = match &gesture.input {
            GestureInput::Enter => Box::pin(self.enter(gesture)).await,
            GestureInput::Typed { text, before } => {
                Box::pin(self.typed(gesture, text, before)).await
            }
            GestureInput::RelayPress
            | GestureInput::RelayKey { .. }
            | GestureInput::RelayText { .. } => {
                async { Ok(self.performer.tab()?.relay(gesture).await?) }.await
            }
            GestureInput::Point => Box::pin(self.point(gesture)).await,
            GestureInput::StopPointing => {
                self.performer.person.set_pointing(false);
                Ok(())
            }
            GestureInput::Move { is_history } => Box::pin(self.moved(*is_history)).await,
            _ => {
                may_end_step = true;
                Box::pin(self.act(gesture, toolbar)).await
            }
        };
        self.performer.person.release(gesture);
        if may_end_step && !self.journey.open.is_empty() {
            Box::pin(self.end_step_if_over()).await;
        }
        entered.and(followed)
    }

    /// Records that the person has closed a tab, or gone to another.
    fn follow_to_tab(&mut self, tab: &str) {
        let tabs = self.performer.person.tabs();
        if tab == self.tab || !tabs.iter().any(|open| open == tab) {
            return;
        }
        let is_closed = !tabs.contains(&self.tab);
        let operation = if is_closed { Operation::CloseTab } else { Operation::SwitchTab };
        // A tab that opened late is in front in a replay too.
        if is_closed || tabs.last() == Some(&self.tab) {
            self.journey.push(Recorded::new(operation, self.seen.clone(), None));
        }
        self.performer.person.note_front_tab(tab);
        tab.clone_into(&mut self.tab);
    }

    fn push(&mut self, action: Recorded) -> Result<(), Stop> {
        let reason =
            "the page got that input, but nothing names its element, so it is not recorded";
        self.journey.push(action).then_some(()).ok_or_else(|| Stop::new(Cause::NoControl, reason))
    }

    async fn enter(&mut self, gesture: &Gesture) -> Result<(), Stop> {
        if self.typing.is_some() {
            return Ok(());
        }
        let page = self.performer.look(Vec::new()).await?;
        // A field that has gone by now is still on the page as it was.
        let found = [page, self.seen.clone()].into_iter().find_map(|page| {
            let control = gesture.nodes(&gesture.spot).find_map(|it| control_at(&page, it))?;
            Some((control.field.is_some().then(|| control.clone())?, page))
        });
        self.entered = None;
        let Some((control, page)) = found else { return Ok(()) };
        let target = self.performer.target(Some(&control), control.node).await;
        let click = Recorded::new(Operation::Click, page, Some(target));
        let is_in_list = self.list.is_some()
            && control_at(&self.seen, control.node).is_some_and(|it| it.focused);
        if has_list(&control) && !is_in_list {
            self.begin_list(click.clone()).await;
        }
        self.entered = Some(click);
        Ok(())
    }

    async fn begin_list(&mut self, field: Recorded) {
        let Some(node) = field.node() else { return };
        if self.list.as_ref().is_some_and(|list| list.field.node() == Some(node)) {
            return;
        }
        let state = async { self.performer.tab().ok()?.list_state(node).await.ok()? };
        let chosen = state.await.unwrap_or_default().chosen;
        self.list =
            Some(OpenList { field, from: self.journey.open.len(), chosen, has_picked: false });
    }

    async fn typed(&mut self, gesture: &Gesture, text: &str, before: &str) -> Result<(), Stop> {
        if self.typing.is_none() {
            let is_here =
                |it: &Recorded| gesture.nodes(&gesture.spot).any(|node| it.node() == Some(node));
            if !self.entered.as_ref().is_some_and(is_here) {
                self.enter(gesture).await?;
            }
            let Some(mut entry) = self.entered.take() else { return Ok(()) };
            let control = entry.target.iter_mut().flat_map(|it| &mut it.control);
            control
                .flat_map(|it| &mut it.field)
                .for_each(|field| before.clone_into(&mut field.value));
            // The page may save as the person types, so the step's evidence begins here.
            let focus = Action { operation: Operation::Focus, target: entry.control().cloned() };
            self.performer.perform(focus, Sender::Caller).await?;
            self.forget_earlier_entry(entry.node());
            self.push(self.with_text(&entry, text))?;
            self.typing = Some(gesture.node());
        } else if let Some(entry) = self.journey.open.pop() {
            let mut longer = self.with_text(&entry, text);
            longer.target = entry.target;
            self.journey.open.push(longer);
        }
        Ok(())
    }

    fn with_text(&self, entry: &Recorded, text: &str) -> Recorded {
        let redactor = self.performer.run.redactor();
        let secret = entry.control().filter(|it| is_secret(it, text, redactor)).map(variable_of);
        Recorded { secret, ..entry.with(Operation::Type(Entry::Literal(text.to_owned()))) }
    }

    /// A text that is typed over before anything has used it needs no action.
    fn forget_earlier_entry(&mut self, field: Option<Node>) {
        let open = &mut self.journey.open;
        let is_entry = |it: &Recorded| {
            it.operation.entry().is_some() || matches!(it.operation, Operation::Check(_))
        };
        let from = open.iter().rposition(|it| !is_entry(it)).map_or(0, |it| it + 1);
        let is_replaced = |it: &Recorded| {
            let is_native = it.control().is_some_and(|it| !has_list(it));
            it.node() == field && is_native && matches!(it.operation, Operation::Type(_))
        };
        if let Some(index) = open[from..].iter().position(is_replaced) {
            open.remove(from + index);
        }
    }

    /// Ends the person's typing in a field, while that still has the focus.
    pub(super) async fn end_entry(&mut self) -> Result<(), Stop> {
        let Some(field) = self.typing.take() else { return Ok(()) };
        let marked = self.marks.marked(&self.journey.open, self.performer.run_id());
        let Some(entry) = self.journey.open.last_mut() else { return Ok(()) };
        let (Some(control), Some(typed)) = (entry.control().cloned(), entry.operation.text())
        else {
            return Ok(());
        };
        let mut text = typed.to_owned();
        if entry.secret.is_some() {
            let secret = Secret::new(text.clone());
            self.performer.run.redactor().add_typed_secret(&secret);
            entry.secret = Some(self.secrets.name(&control, &secret));
        }
        let entering = |text: &str| Action {
            operation: Operation::Type(Entry::Literal(text.to_owned())),
            target: Some(control.clone()),
        };
        let mut sender = Sender::Person;
        if let Some(marked) = marked {
            let is_taken = match marked.strip_prefix(&text) {
                Some(rest) => self.performer.tab()?.append(field, rest).await.unwrap_or(false),
                None => {
                    sender = Sender::Runner;
                    true
                }
            };
            if is_taken {
                self.marks.note(&text, &marked);
                text = marked;
            }
        }
        let action = entering(&text);
        entry.operation = action.operation.clone();
        self.performer.perform(action, sender).await?;
        // What the typing has brought up must not pass for the work of a hover.
        self.seen = self.performer.look(Vec::new()).await?;
        if !has_list(&control) {
            self.end_step_if_over().await;
        }
        Ok(())
    }

    /// Sends a gesture that the page has kept back, and records it.
    async fn act(&mut self, gesture: &Gesture, toolbar: &Toolbar) -> Result<(), Stop> {
        let mut action = self.action_of(gesture).await?;
        let is_second = matches!(gesture.input, GestureInput::Click { is_second: true });
        if action.control().is_some_and(|it| it.disabled) {
            return Ok(());
        }
        if is_second && action.operation == Operation::DoubleClick {
            // The first half may have written, and must not do so twice.
            let is_first_half = |it: &Recorded| {
                it.operation == Operation::Click
                    && it
                        .node()
                        .is_none_or(|node| gesture.nodes(&gesture.spot).any(|it| it == node))
            };
            let is_plain = action.control().is_none_or(is_plain_text);
            if self.journey.open.pop_if(|it| is_first_half(it)).is_none() && !is_plain {
                return Ok(());
            }
        }
        let is_in_list = self.is_list_open().await;
        if !is_in_list {
            self.record_what_revealed(gesture, &action).await?;
        }
        self.entered = None;
        if let Some(field) =
            action.control().filter(|it| has_list(it) && action.operation == Operation::Click)
        {
            let same = self.list.as_ref().is_some_and(|list| list.field.node() == Some(field.node));
            if !same
                && !(is_in_list && control_at(&self.seen, field.node).is_some_and(|it| it.focused))
            {
                self.begin_list(action.clone()).await;
            }
        }
        let is_sure = self.send(gesture, &mut action, is_in_list, toolbar).await?;
        action.dialog = self.performer.person.take_answers().pop();
        self.performer.person.forget_moves();
        // The click may have closed the last tab.
        let now = self.performer.look(Vec::new()).await.unwrap_or_else(|_| self.seen.clone());
        let has_effect = self.performer.has_written()
            || self.performer.has_loaded(&now.url)
            || action.dialog.is_some()
            || has_changed(&action.page, &now);
        self.seen = now;
        if is_in_list && self.follow_list(&action).await? {
            Ok(())
        } else if is_sure || has_effect {
            self.record(action).await
        } else {
            Ok(())
        }
    }

    /// Works out what a gesture is made on, while the page is still as the person saw it.
    async fn action_of(&mut self, gesture: &Gesture) -> Result<Recorded, Stop> {
        let to = match &gesture.input {
            GestureInput::Drag { to } => Some(to),
            _ => None,
        };
        let spots: Vec<&Spot> = [&gesture.spot].into_iter().chain(to).collect();
        let page = self.performer.look_at(gesture, &spots).await?;
        let controls_at = |spot| {
            let all = gesture.nodes(spot).filter_map(|node| control_at(&page, node));
            all.filter(|it| it.role != "scrollable").collect::<Vec<_>>()
        };
        let around = controls_at(&gesture.spot);
        let innermost = around.first().copied();
        let pressed = around.iter().copied().find(|it| !is_plain_text(it)).or(innermost);
        let kind = pressed.and_then(|it| it.field.as_ref()).map(|field| field.kind);
        let (operation, control) = match &gesture.input {
            GestureInput::Click { .. } if kind == Some(FieldKind::Radio) => {
                (Operation::Check(true), pressed)
            }
            GestureInput::Click { .. } if kind == Some(FieldKind::Checkbox) => {
                (Operation::Check(pressed.is_some_and(|it| it.checked != Some(true))), pressed)
            }
            GestureInput::Click { is_second: true } => (Operation::DoubleClick, innermost),
            GestureInput::RightClick => (Operation::RightClick, innermost),
            GestureInput::Drop => (Operation::DropFiles(FILES.into()), innermost),
            GestureInput::Choose { option } => {
                (Operation::Select(Entry::Literal(option.clone())), pressed)
            }
            GestureInput::Drag { .. } => (Operation::Drag(Box::default()), pressed),
            GestureInput::Press { key } => {
                // The focus of a replay is in the last field that it filled.
                let last = self.journey.open.last().and_then(Recorded::node);
                let needs_focus =
                    |it: &&Control| it.node == gesture.node() && Some(it.node) != last;
                let control = innermost.filter(needs_focus).filter(|_| key != "Escape");
                if control.is_none() {
                    return Ok(Recorded::new(Operation::Press(key.clone()), page, None));
                }
                (Operation::Press(key.clone()), control)
            }
            _ => (Operation::Click, pressed),
        };
        let target = self.performer.target(control, gesture.node()).await;
        let mut action = Recorded::new(operation, page.clone(), Some(target));
        if let Some(to) = to {
            let control = controls_at(to).first().copied();
            let node = gesture.nodes(to).next().unwrap_or_default();
            action.destination = Some(self.performer.target(control, node).await);
            let element = Control { node, role: "clickable".into(), ..Control::default() };
            action.operation = Operation::Drag(Box::new(control.cloned().unwrap_or(element)));
        }
        Ok(action)
    }

    /// Gives the page the gesture. Returns true if it counts even though it may change nothing.
    async fn send(
        &mut self,
        gesture: &Gesture,
        action: &mut Recorded,
        is_in_list: bool,
        toolbar: &Toolbar,
    ) -> Result<bool, Stop> {
        let mut target = action.control().cloned();
        let is_control = target.as_ref().is_some_and(|it| !is_plain_text(it));
        // The entry is noted for the list's field, and not for its option.
        let is_whole =
            is_control && !is_in_list && target.as_ref().is_some_and(|it| it.role != "clickable");
        let operation = action.operation.clone();
        match &operation {
            Operation::Press(key) => {
                let is_enter = key.ends_with("Enter");
                self.performer.perform(Action { operation, target: None }, Sender::Runner).await?;
                return Ok(is_enter);
            }
            Operation::DropFiles(_) => {
                let paths = self.performer.tab()?.dropped_files(gesture.document).await?;
                let files = self.note_files(action, &paths);
                self.performer
                    .perform_with(Action { operation, target }, Sender::Runner, files)
                    .await?;
            }
            Operation::Drag(_) if !is_control => return Ok(false),
            Operation::Select(_) | Operation::Drag(_) => {
                let selectors = [&action.target, &action.destination];
                let selectors = selectors.map(|it| it.as_ref().and_then(|it| it.selector.clone()));
                self.performer.perform_on(Action { operation, target }, selectors).await?;
            }
            Operation::Click | Operation::Check(_) if is_whole => {
                let click = Action { operation: Operation::Click, target };
                self.performer.perform(click, Sender::Runner).await?;
            }
            // Each part of such an element may do something else, so the click is made at its point.
            _ => {
                target
                    .iter_mut()
                    .filter(|_| is_in_list)
                    .for_each(|it| it.role = "clickable".into());
                let click = Action { operation: Operation::Click, target };
                self.performer.perform(click, Sender::Caller).await?;
                if !self.performer.tab()?.press_as_made(gesture).await? {
                    let reason = "the page changed before it could get that click; click again";
                    return Err(Stop::new(Cause::InputRefused, reason));
                }
                self.performer.catch_up().await;
            }
        }
        let Ok(Some(chooser)) = self.performer.person.take_chooser().await else {
            return Ok(is_control && action.operation != Operation::RightClick);
        };
        let paths = toolbar.choose_files(&chooser).await;
        if paths.is_empty() {
            return Err(Stop::new(
                Cause::InputRefused,
                "no file was chosen, so nothing is recorded",
            ));
        }
        action.operation = Operation::Upload(FILES.into());
        let upload =
            Action { operation: action.operation.clone(), target: action.control().cloned() };
        let files = self.note_files(action, &paths);
        self.performer.perform_with(upload, Sender::Caller, files).await?;
        self.performer.tab()?.give_chosen(&chooser.input, &paths).await?;
        self.performer.catch_up().await;
        Ok(true)
    }

    /// Gives the action its files as the contract names them, and returns their whole paths.
    fn note_files(&self, action: &mut Recorded, paths: &[PathBuf]) -> Vec<String> {
        let from_contract = |path: &PathBuf| relative(&self.folder, &files::resolve(path));
        action.files = paths.iter().map(|it| from_contract(it).display().to_string()).collect();
        paths.iter().map(|path| path.display().to_string()).collect()
    }

    /// A control that was not there after the last action came of a click into a field, or of a hover.
    async fn record_what_revealed(
        &mut self,
        gesture: &Gesture,
        action: &Recorded,
    ) -> Result<(), Stop> {
        let Some(control) = action.control().filter(|it| !is_plain_text(it)) else { return Ok(()) };
        let is_new = |it: &Control| control_at(&self.seen, it.node).is_none();
        if !is_new(control) || action.page.url != self.seen.url {
            return Ok(());
        }
        if let Some(click) = self.entered.take() {
            return self.push(click);
        }
        let document = gesture.document;
        let hovered = gesture.hovered.iter().map(|&element| Node { document, element });
        let hovered: Vec<_> = hovered.filter_map(|node| control_at(&self.seen, node)).collect();
        let has_opened = |old: &&&Control| {
            let now = control_at(&action.page, old.node);
            old.expanded != Some(true) && now.is_some_and(|it| it.expanded == Some(true))
        };
        let is_in_menu = control.role.starts_with("menuitem");
        let opener = hovered.iter().find(has_opened).or(hovered.first().filter(|_| is_in_menu));
        let Some(opener) = opener.copied().cloned() else { return Ok(()) };
        let target = self.performer.target(Some(&opener), opener.node).await;
        self.push(Recorded::new(Operation::Hover, self.seen.clone(), Some(target)))
    }

    async fn record(&mut self, action: Recorded) -> Result<(), Stop> {
        let opened =
            opened_list(&action.page, &self.seen).filter(|_| action.operation == Operation::Click);
        if let Some(field) = opened {
            let target = self.performer.target(Some(field), field.node).await;
            self.begin_list(Recorded::new(Operation::Click, action.page.clone(), Some(target)))
                .await;
        }
        let is_field =
            |it: &Control| it.field.as_ref().is_some_and(|it| it.kind == FieldKind::Text);
        if action.operation == Operation::Click
            && action.control().is_some_and(is_field)
            && !has_changed(&action.page, &self.seen)
        {
            return Ok(());
        }
        self.push(action)?;
        if let Some((opener, field, entry)) = picked_date(&self.journey.open, &self.seen) {
            let page = self.journey.open[opener].page.clone();
            let target = self.performer.target(Some(field), field.node).await;
            self.journey.open.truncate(opener);
            self.push(Recorded::new(entry, page, Some(target)))?;
        }
        Ok(())
    }

    /// Returns true if the next gesture may pick from a list. Otherwise it forgets the list.
    async fn is_list_open(&mut self) -> bool {
        let Some(node) = self.list.as_ref().and_then(|list| list.field.node()) else {
            return false;
        };
        let state = async { self.performer.tab().ok()?.list_state(node).await.ok()? };
        let state = state.await;
        self.list.take_if(|list| match state.map(|it| it.is_open) {
            Some(Some(is_open)) => !is_open,
            _ => list.has_picked || self.journey.open.len() > list.from + 2,
        });
        self.list.is_some()
    }

    /// Makes a pick of the actions in the open list. Returns true if `action` needs no record of its own.
    async fn follow_list(&mut self, action: &Recorded) -> Result<bool, Stop> {
        let Some((list, node)) =
            self.list.take().and_then(|it| it.field.node().map(|node| (it, node)))
        else {
            return Ok(false);
        };
        let now = async { self.performer.tab().ok()?.list_state(node).await.ok()? }.await;
        let option = action.control().filter(|it| it.role == "option").and_then(Control::label);
        let mut typed = self.journey.open.iter().skip(list.from).rev();
        let query = typed.find_map(|it| it.operation.text());
        let pick = list.pick(now.as_ref(), option, query);
        let choice = |label: &str| Operation::Select(Entry::Literal(label.to_owned()));
        let mut is_recorded = match &pick {
            Some(Pick::Option(label)) => {
                self.journey.open.truncate(list.from);
                self.push(Recorded {
                    dialog: action.dialog.clone(),
                    ..list.field.with(choice(label))
                })?;
                true
            }
            Some(Pick::Removed(label)) => {
                let is_it =
                    |it: &Recorded| it.node() == Some(node) && it.operation == choice(label);
                let index = self.journey.open.iter().position(is_it);
                index.map(|index| self.journey.open.remove(index)).is_some()
            }
            Some(Pick::Created(_)) => false,
            // A `select` closes its list itself.
            None => {
                let closes = action.control().is_none_or(|it| it.node == node || is_plain_text(it));
                list.has_picked && closes && action.operation != Operation::Press("Enter".into())
            }
        };
        is_recorded &= pick.is_some() || !self.performer.has_written();
        if let Some(Pick::Option(label) | Pick::Created(label)) = &pick {
            let target = list.field.control().cloned();
            self.performer
                .perform(Action { operation: choice(label), target }, Sender::Person)
                .await?;
        }
        self.list = match (&pick, now) {
            (None, _) => Some(list),
            (Some(Pick::Option(_) | Pick::Removed(_)), Some(now)) if is_recorded => {
                let from = self.journey.open.len();
                Some(OpenList { from, chosen: now.chosen, has_picked: true, ..list })
            }
            _ => None,
        };
        Ok(is_recorded)
    }

    /// A step ends at a write, at another page, or in another tab.
    async fn end_step_if_over(&mut self) {
        let front = self.performer.person.tabs().pop().unwrap_or_default();
        let has_moved = std::mem::replace(&mut self.tab, front) != self.tab
            || self.seen.url != self.journey.address()
            || self.performer.has_loaded(&self.seen.url);
        if has_moved || self.performer.has_written() {
            self.end_step(true).await;
        }
    }

    async fn end_step(&mut self, infers: bool) {
        (self.list, self.entered) = (None, None);
        Box::pin(self.journey.end_step(&mut self.performer, &self.seen, infers)).await;
    }

    async fn moved(&mut self, is_history: bool) -> Result<(), Stop> {
        self.end_step(false).await;
        self.performer.settle().await?;
        let before = std::mem::replace(&mut self.seen, self.performer.look(Vec::new()).await?);
        self.journey.note_move(is_history, before, &self.seen);
        self.end_step(false).await;
        Ok(())
    }

    async fn point(&mut self, gesture: &Gesture) -> Result<(), Stop> {
        self.performer.person.set_pointing(false);
        let page = self.performer.look(Vec::new()).await?;
        let mut around = gesture.nodes(&gesture.spot).filter_map(|it| control_at(&page, it));
        let control = around.find(|it| it.field.is_some() || it.checked.is_some() || it.disabled);
        let mut target: Target = self.performer.target(control, gesture.node()).await;
        if gesture.spot.text.is_empty() && control.is_none() {
            target.control =
                gesture.nodes(&gesture.spot).find_map(|it| control_at(&page, it)).cloned();
        }
        let candidates = checks_of(&target, &gesture.spot.text, self.performer.run_id());
        let Some(check) = first_passing(&mut self.performer, candidates).await else {
            let reason = "no check fits that; point at a short text, a field or a checkbox";
            return Err(Stop::new(Cause::NoControl, reason));
        };
        self.seen = page;
        self.end_step(true).await;
        self.journey.add_check(check, &self.seen, &self.performer);
        Ok(())
    }

    pub(super) fn undo(&mut self) {
        (self.typing, self.list, self.entered) = (None, None, None);
        self.journey.undo();
    }
}

fn is_plain_text(control: &Control) -> bool {
    matches!(control.role.as_str(), "text" | "cell" | "gridcell") && !is_day(control)
}

/// The days of a calendar are cells that take clicks.
fn is_day(control: &Control) -> bool {
    control.role == "gridcell" && control.name.parse::<u8>().is_ok()
}

fn has_changed(before: &Observation, now: &Observation) -> bool {
    let state = |page: &Observation| {
        let real = page.controls.iter().filter(|it| !is_plain_text(it));
        let states =
            real.map(|it| (it.node, it.checked, it.expanded, it.selected, it.field.clone()));
        (states.collect::<Vec<_>>(), page.url.clone(), page.text.clone(), page.other_tabs)
    };
    state(before) != state(now)
}
