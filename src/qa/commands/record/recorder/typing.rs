//! Makes one entry of all that a person types into a field.

use super::Recorder;
use crate::qa::browser::Gesture;
use crate::qa::commands::record::entries::{is_secret, variable_of};
use crate::qa::commands::record::picks::has_list;
use crate::qa::commands::record::recorded::{Recorded, control_at, generalized};
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Node};
use crate::qa::model::stop::Stop;
use crate::qa::run::Sender;
use crate::support::secret::Secret;

fn typing(text: &str) -> Operation {
    Operation::Type(Entry::Literal(text.to_owned()))
}

impl Recorder {
    /// Looks at the page as the person comes to a field.
    pub(super) async fn enter(&mut self, gesture: &Gesture) -> Result<(), Stop> {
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
        self.come_to(&click).await;
        self.entered = Some(click);
        // The page may save as the person types, so the step's evidence begins here.
        let focus = Action { operation: Operation::Focus, target: Some(control) };
        self.performer.perform(focus, Sender::Caller).await
    }

    pub(super) async fn typed(
        &mut self,
        gesture: &Gesture,
        text: &str,
        before: &str,
    ) -> Result<(), Stop> {
        if self.typing.is_some() {
            let longer = self.journey.open.pop().map(|entry| self.with_text(&entry, text));
            self.journey.open.extend(longer);
            return Ok(());
        }
        let is_here =
            |it: &Recorded| gesture.nodes(&gesture.spot).any(|node| it.node() == Some(node));
        if !self.entered.as_ref().is_some_and(is_here) {
            self.enter(gesture).await?;
        }
        let Some(mut entry) = self.entered.take() else { return Ok(()) };
        let control = entry.target.iter_mut().flat_map(|it| &mut it.control);
        control.flat_map(|it| &mut it.field).for_each(|field| before.clone_into(&mut field.value));
        self.forget_earlier_entry(entry.node());
        self.push(self.with_text(&entry, text))?;
        self.typing = Some(gesture.node());
        Ok(())
    }

    fn with_text(&self, entry: &Recorded, text: &str) -> Recorded {
        let redactor = self.performer.run.redactor();
        let secret = entry.control().filter(|it| is_secret(it, text, redactor)).map(variable_of);
        Recorded { secret, ..entry.with(typing(text)) }
    }

    /// A text that is typed over before anything has used it needs no action.
    fn forget_earlier_entry(&mut self, field: Option<Node>) {
        let open = &mut self.journey.open;
        let is_entry = |it: &Recorded| {
            it.operation.entry().is_some() || matches!(it.operation, Operation::Check(_))
        };
        let from = open.iter().rposition(|it| !is_entry(it)).map_or(0, |it| it + 1);
        let is_replaced = |it: &Recorded| {
            let is_plain = it.control().is_some_and(|it| !has_list(it));
            it.node() == field && is_plain && matches!(it.operation, Operation::Type(_))
        };
        if let Some(index) = open[from..].iter().position(is_replaced) {
            open.remove(from + index);
        }
    }

    /// Ends the person's typing in a field, while that still has the focus.
    pub(in crate::qa::commands::record) async fn end_entry(&mut self) -> Result<(), Stop> {
        let Some(field) = self.typing.take() else { return Ok(()) };
        let Some(control) = self.journey.open.last().and_then(Recorded::control).cloned() else {
            return Ok(());
        };
        let is_filter = self.is_inside_list(&control).await;
        if !is_filter {
            let sender = self.complete_entry(field, &control).await?;
            let operation = self.journey.open.last().map_or(typing(""), |it| it.operation.clone());
            self.performer
                .perform(Action { operation, target: Some(control.clone()) }, sender)
                .await?;
        }
        // What the typing has brought up must not pass for the work of a hover.
        self.seen = self.performer.look(Vec::new()).await?;
        if !is_filter && !has_list(&control) {
            self.end_step_if_over().await;
        }
        Ok(())
    }

    /// Gives the entry its secret's variable, or the run id. Returns who gives the page its text.
    async fn complete_entry(&mut self, field: Node, control: &Control) -> Result<Sender, Stop> {
        let run_id = self.performer.run_id();
        let marked = self.marks.marked(&self.journey.open, run_id);
        let before = control.field.as_ref().map_or("", |field| &field.value);
        let replaces_older_text = !before.trim().is_empty() && !before.contains(run_id);
        if before.contains(run_id) {
            self.journey.drafter().note_renamed(generalized(before, run_id));
        }
        let Some(entry) = self.journey.open.last_mut() else { return Ok(Sender::Person) };
        let text = entry.operation.text().unwrap_or_default().to_owned();
        if entry.secret.is_some() {
            let secret = Secret::new(text.clone());
            self.performer.run.redactor().add_typed_secret(&secret);
            entry.secret = Some(self.secrets.name(control, &secret));
        }
        let Some(marked) = marked else { return Ok(Sender::Person) };
        let sender = match marked.strip_prefix(&text) {
            None => Sender::Runner,
            Some(rest) if self.performer.tab()?.append(field, rest).await.unwrap_or(false) => {
                Sender::Person
            }
            Some(_) => return Ok(Sender::Person),
        };
        self.marks.note(&text, &marked);
        entry.operation = typing(&marked);
        if replaces_older_text {
            self.journey.drafter().note_edit();
        }
        Ok(sender)
    }
}
