//! Follows a custom select or a combobox from its opening to each pick.

use super::Recorder;
use crate::qa::browser::ListState;
use crate::qa::commands::record::picks::{OpenList, Pick, has_list, is_plain_text};
use crate::qa::commands::record::recorded::{Recorded, control_at};
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Node};
use crate::qa::model::stop::Stop;
use crate::qa::run::Sender;

/// A list that does not say whether it is open is taken to be for this many actions.
const MOST_ACTIONS_IN_LIST: usize = 2;

fn choice(label: &str) -> Operation {
    Operation::Select(Entry::Literal(label.to_owned()))
}

impl Recorder {
    async fn list_state(&self, field: Node) -> Option<ListState> {
        self.performer.tab().ok()?.list_state(field).await.ok()?
    }

    fn list_field(&self) -> Option<Node> {
        self.list.as_ref()?.field.node()
    }

    /// Begins to follow the list of the field that this click is on, if it has one.
    pub(super) async fn come_to(&mut self, click: &Recorded) {
        let Some(field) = click.control().filter(|it| has_list(it)) else { return };
        if self.list_field() == Some(field.node) || self.is_inside_list(field).await {
            return;
        }
        let chosen = self.list_state(field.node).await.unwrap_or_default().chosen;
        let from = self.journey.open.len();
        self.list = Some(OpenList { field: click.clone(), from, chosen, has_picked: false });
    }

    /// Returns true for a control that came with the open list, such as the field that filters it.
    pub(super) async fn is_inside_list(&mut self, control: &Control) -> bool {
        let is_new = |list: &OpenList| control_at(&list.field.page, control.node).is_none();
        self.list.as_ref().is_some_and(is_new) && self.is_list_open().await
    }

    /// Returns true if the next gesture may pick from a list. Otherwise it forgets the list.
    pub(super) async fn is_list_open(&mut self) -> bool {
        let Some(field) = self.list_field() else { return false };
        let is_open = self.list_state(field).await.and_then(|state| state.is_open);
        self.list.take_if(|list| match is_open {
            Some(is_open) => !is_open,
            None => list.has_picked || self.journey.open.len() > list.from + MOST_ACTIONS_IN_LIST,
        });
        self.list.is_some()
    }

    /// Makes a pick of the actions in the open list. Returns true if `action` needs no record of its
    /// own.
    pub(super) async fn follow_list(&mut self, action: &Recorded) -> Result<bool, Stop> {
        let Some((node, list)) = self.list_field().zip(self.list.take()) else { return Ok(false) };
        let now = self.list_state(node).await;
        let option = action.control().filter(|it| it.role == "option").and_then(Control::label);
        let mut since = self.journey.open.iter().skip(list.from).rev();
        let query = since.find_map(|it| it.operation.entry().and(it.operation.text()));
        let pick = list.pick(now.as_ref(), option, query);
        let is_recorded = match &pick {
            Some(Pick::Option(label)) => {
                self.journey.open.truncate(list.from);
                self.push(Recorded {
                    dialog: action.dialog.clone(),
                    ..list.field.with(choice(label))
                })?;
                true
            }
            Some(Pick::Removed(label)) if !self.performer.has_written() => {
                let is_it =
                    |it: &Recorded| it.node() == Some(node) && it.operation == choice(label);
                let index = self.journey.open.iter().position(is_it);
                index.map(|index| self.journey.open.remove(index)).is_some()
            }
            Some(_) => false,
            // A `select` closes its list itself.
            None => {
                let closes = action.control().is_none_or(|it| it.node == node || is_plain_text(it));
                list.has_picked && closes && !self.performer.has_written()
            }
        };
        if let Some(Pick::Option(label) | Pick::Created(label)) = &pick {
            let target = list.field.control().cloned();
            self.performer
                .perform(Action { operation: choice(label), target }, Sender::Person)
                .await?;
        }
        self.list = match (&pick, now) {
            (None, _) => Some(list),
            (Some(_), Some(now)) if is_recorded => {
                let from = self.journey.open.len();
                Some(OpenList { from, chosen: now.chosen, has_picked: true, ..list })
            }
            _ => None,
        };
        Ok(is_recorded)
    }
}
