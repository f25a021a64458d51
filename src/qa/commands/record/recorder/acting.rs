//! Records a gesture that the page has kept back, and sends it.

use std::path::PathBuf;

use super::Recorder;
use crate::qa::browser::{Gesture, GestureInput, Spot};
use crate::qa::commands::draft::relative;
use crate::qa::commands::record::entries::is_secret_answer;
use crate::qa::commands::record::performer::FILES;
use crate::qa::commands::record::picks::{is_plain_text, opened_list, picked_date};
use crate::qa::commands::record::recorded::{Recorded, control_at};
use crate::qa::commands::record::toolbar::Toolbar;
use crate::qa::contract::DialogAnswer;
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, FieldKind, Node, Observation};
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::Sender;
use crate::support::files;
use crate::support::redact::REDACTED;
use crate::support::secret::Secret;

impl Recorder {
    pub(super) async fn act(&mut self, gesture: &Gesture, toolbar: &Toolbar) -> Result<(), Stop> {
        // Many people click every button twice, and the app must not write twice.
        if matches!(gesture.input, GestureInput::Click { is_second: true }) && self.has_ended_step {
            return Ok(());
        }
        let mut action = self.action_of(gesture).await?;
        if action.control().is_some_and(|it| it.disabled) {
            return Ok(());
        }
        if action.operation == Operation::DoubleClick && !self.take_first_half(gesture, &action) {
            return Ok(());
        }
        let is_in_list = self.is_list_open().await;
        if !is_in_list {
            self.record_what_revealed(gesture, &action).await?;
        }
        self.entered = None;
        if action.operation == Operation::Click {
            self.come_to(&action).await;
        }
        let is_sure = self.send(gesture, &mut action, is_in_list).await?;
        self.follow_dialogs(&mut action, toolbar).await?;
        self.performer.person.forget_moves();
        // The click may have closed the last tab.
        let now = self.performer.look(Vec::new()).await.unwrap_or_else(|_| self.seen.clone());
        let has_effect = self.performer.has_written()
            || self.performer.has_loaded(&now.url)
            || action.dialog.is_some()
            || !action.files.is_empty()
            || has_changed(&action.page, &now);
        self.seen = now;
        if is_in_list && self.follow_list(&action).await? {
            return Ok(());
        }
        if is_sure || has_effect { self.record(action).await } else { Ok(()) }
    }

    /// Makes room for a double click. Returns false if its first half has put something else under
    /// the pointer.
    fn take_first_half(&mut self, gesture: &Gesture, action: &Recorded) -> bool {
        let is_here = |node| gesture.nodes(&gesture.spot).any(|it| it == node);
        let is_first_half =
            |it: &mut Recorded| it.operation == Operation::Click && it.node().is_none_or(is_here);
        self.journey.open.pop_if(is_first_half).is_some()
            || action.control().is_none_or(|it| is_plain_text(it) || it.role == "clickable")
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
        // The text in a label may look clickable, but the click is its field's.
        let mut with_role =
            around.iter().copied().filter(|it| !is_plain_text(it) && it.role != "clickable");
        let ticked = with_role.next().filter(|it| it.field.is_some() && it.checked.is_some());
        let pressed = ticked.or(around.iter().copied().find(|it| !is_plain_text(it))).or(innermost);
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
            action.operation = Operation::Drag(Box::new(control_or_element(control, node)));
        }
        Ok(action)
    }

    /// Gives the page the gesture. Returns true if it counts even though it may change nothing.
    async fn send(
        &mut self,
        gesture: &Gesture,
        action: &mut Recorded,
        is_in_list: bool,
    ) -> Result<bool, Stop> {
        let mut target = action.control().cloned();
        let is_control = target.as_ref().is_some_and(|it| !is_plain_text(it));
        let has_role = is_control && target.as_ref().is_some_and(|it| it.role != "clickable");
        let selectors =
            [&action.target, &action.destination].map(|it| it.as_ref()?.selector.clone());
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
                let target = Some(control_or_element(target.as_ref(), gesture.node()));
                self.performer
                    .perform_with(Action { operation, target }, Sender::Runner, selectors, files)
                    .await?;
            }
            Operation::Select(_) | Operation::Drag(_) => {
                let target = Some(control_or_element(target.as_ref(), gesture.node()));
                self.performer
                    .perform_with(
                        Action { operation, target },
                        Sender::Runner,
                        selectors,
                        Vec::new(),
                    )
                    .await?;
            }
            Operation::Click | Operation::Check(_) if has_role && !is_in_list => {
                let click = Action { operation: Operation::Click, target };
                self.performer.perform(click, Sender::Runner).await?;
            }
            // Each part of such an element may do something else, so the click is made at its point.
            _ => {
                // A pick is noted for the list's field, and not for its option.
                target
                    .iter_mut()
                    .filter(|it| it.role == "option")
                    .for_each(|it| it.role = "clickable".into());
                self.performer
                    .perform(Action { operation: Operation::Click, target }, Sender::Caller)
                    .await?;
                if !self.performer.tab()?.press_as_made(gesture).await? {
                    let reason = "the page changed before it could get that click; click again";
                    return Err(Stop::new(Cause::InputRefused, reason));
                }
                self.performer.catch_up().await;
            }
        }
        Ok(has_role && action.operation != Operation::RightClick)
    }

    /// Adds to the action how the person answered the page's dialog, or its file chooser.
    async fn follow_dialogs(
        &mut self,
        action: &mut Recorded,
        toolbar: &Toolbar,
    ) -> Result<(), Stop> {
        action.dialog = self.performer.person.take_answers().pop();
        if let Some(DialogAnswer::Text(text)) = &mut action.dialog {
            let operation = Operation::Type(Entry::Literal(text.clone()));
            let redactor = self.performer.run.redactor();
            // A step's `dialog` cannot take a secret, so the reviewer gets a note.
            if is_secret_answer(&self.performer.person.question(), text, redactor) {
                redactor.add_typed_secret(&Secret::new(std::mem::replace(text, REDACTED.into())));
            }
            self.performer.perform(Action { operation, target: None }, Sender::Person).await?;
        }
        let Ok(Some(chooser)) = self.performer.person.take_chooser().await else { return Ok(()) };
        let paths = toolbar.choose_files(&chooser).await?;
        self.performer.person.show_front_tab();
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
        self.performer.perform_with(upload, Sender::Caller, [None, None], files).await?;
        self.performer.tab()?.give_chosen(&chooser.input, &paths).await?;
        self.performer.catch_up().await;
        Ok(())
    }

    /// Gives the action its files as the contract names them, and returns their whole paths.
    fn note_files(&self, action: &mut Recorded, paths: &[PathBuf]) -> Vec<String> {
        let from_contract = |path: &PathBuf| relative(&self.folder, &files::resolve(path));
        action.files = paths.iter().map(|it| from_contract(it).display().to_string()).collect();
        paths.iter().map(|path| path.display().to_string()).collect()
    }

    /// A control that was not there after the last action came of a click into a field, or of a
    /// hover.
    async fn record_what_revealed(
        &mut self,
        gesture: &Gesture,
        action: &Recorded,
    ) -> Result<(), Stop> {
        let Some(control) = action.control().filter(|it| !is_plain_text(it)) else { return Ok(()) };
        if control_at(&self.seen, control.node).is_some() || action.page.url != self.seen.url {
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
        let is_click = action.operation == Operation::Click;
        if let Some(field) = opened_list(&action.page, &self.seen).filter(|_| is_click) {
            let target = self.performer.target(Some(field), field.node).await;
            self.come_to(&Recorded::new(Operation::Click, action.page.clone(), Some(target))).await;
        }
        // A click on a field's label only moves the focus.
        let kind = action.control().and_then(|it| it.field.as_ref()).map(|field| field.kind);
        if is_click && kind == Some(FieldKind::Text) && !has_changed(&action.page, &self.seen) {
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
}

/// The run observes an element that is no control if its step has a selector for it.
fn control_or_element(control: Option<&Control>, node: Node) -> Control {
    control.cloned().unwrap_or(Control { node, role: "clickable".into(), ..Control::default() })
}

fn has_changed(before: &Observation, now: &Observation) -> bool {
    let state = |page: &Observation| {
        let real = page.controls.iter().filter(|it| !is_plain_text(it) && it.role != "clickable");
        let states =
            real.map(|it| (it.node, it.checked, it.expanded, it.selected, it.field.clone()));
        (states.collect::<Vec<_>>(), page.url.clone(), page.text.clone(), page.other_tabs)
    };
    state(before) != state(now)
}
