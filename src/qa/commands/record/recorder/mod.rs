//! Turns each of a person's gestures into actions of the journey, and has the page get it.

mod acting;
mod lists;
mod typing;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checks::{checks_of, first_passing};
use super::entries::{Marks, SecretVariables};
use super::journey::Journey;
use super::performer::Performer;
use super::picks::OpenList;
use super::recorded::{Recorded, control_at};
use super::toolbar::Toolbar;
use crate::qa::browser::{Gesture, GestureInput};
use crate::qa::model::action::Operation;
use crate::qa::model::observation::{Node, Observation};
use crate::qa::model::stop::{Cause, Stop};
use crate::support::files;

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
    /// The latest click or key wrote, or led to another page.
    has_ended_step: bool,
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
            has_ended_step: false,
            folder: files::resolve(&std::path::absolute(folder.join(".")).map_err(Stop::error)?),
        })
    }

    pub(super) async fn follow(
        &mut self,
        gesture: &Gesture,
        toolbar: &Toolbar,
    ) -> Result<(), Stop> {
        let stays_in_field = match &gesture.input {
            GestureInput::Enter | GestureInput::Typed { .. } => self.typing == Some(gesture.node()),
            GestureInput::RelayKey { key } => !key.ends_with("Tab"),
            GestureInput::RelayText { .. } => true,
            GestureInput::RelayPress { .. } => {
                gesture.nodes(&gesture.spot).any(|node| self.typing == Some(node))
            }
            _ => false,
        };
        let ends_entry = self.typing.is_some() && !stays_in_field;
        let entered = if ends_entry { Box::pin(self.end_entry()).await } else { Ok(()) };
        self.follow_to_tab(&gesture.tab);
        let mut may_end_step = false;
        let followed = match &gesture.input {
            GestureInput::Enter => Box::pin(self.enter(gesture)).await,
            GestureInput::Typed { text, before } => {
                Box::pin(self.typed(gesture, text, before)).await
            }
            GestureInput::RelayPress { .. }
            | GestureInput::RelayKey { .. }
            | GestureInput::RelayText { .. } => {
                may_end_step = ends_entry;
                Box::pin(self.relay(gesture, ends_entry)).await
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
        // The page takes input again while the checks of a step are sought.
        self.performer.person.release(gesture);
        self.has_ended_step = may_end_step && Box::pin(self.end_step_if_over()).await;
        entered.and(followed)
    }

    async fn relay(&mut self, gesture: &Gesture, leaves_field: bool) -> Result<(), Stop> {
        self.performer.tab()?.relay(gesture).await?;
        if leaves_field {
            // A field may save its text when it loses the focus.
            self.performer.catch_up().await;
        }
        Ok(())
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

    /// A step ends at a write, at another page, or in another tab. Returns true if it has ended.
    async fn end_step_if_over(&mut self) -> bool {
        let front = self.performer.person.tabs().pop().unwrap_or_default();
        let has_moved = std::mem::replace(&mut self.tab, front) != self.tab
            || self.seen.url != self.journey.address()
            || self.performer.has_loaded(&self.seen.url);
        let is_over = !self.journey.open.is_empty() && (has_moved || self.performer.has_written());
        if is_over {
            self.end_step(true).await;
        }
        is_over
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
        let text = &gesture.spot.text;
        let mut around = gesture.nodes(&gesture.spot).filter_map(|it| control_at(&page, it));
        let control = around.find(|it| {
            let has_state = it.field.is_some() || it.checked.is_some() || it.disabled;
            has_state || (text.is_empty() && it.role != "scrollable")
        });
        let target = self.performer.target(control, gesture.node()).await;
        let candidates = checks_of(&target, text, self.performer.run_id());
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
