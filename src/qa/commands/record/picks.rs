//! Makes one entry of the clicks and keys that open a list or a calendar and pick from it.

use super::recorded::{Recorded, control_at};
use crate::qa::browser::ListState;
use crate::qa::model::action::{Entry, Operation};
use crate::qa::model::observation::{Control, FieldKind, ListKind, Observation};

/// A month has more days than this.
const FEWEST_DAYS: usize = 27;

/// A custom select or a combobox that the person has come to.
pub(super) struct OpenList {
    /// Its field, on the page as it was then.
    pub field: Recorded,
    /// How many actions the open step had before the person began with it.
    pub from: usize,
    pub chosen: Vec<String>,
    pub has_picked: bool,
}

/// What a gesture did to a list.
#[derive(Debug, PartialEq)]
pub(super) enum Pick {
    Option(String),
    /// The typed text became a new option, which a `select` would not find.
    Created(String),
    Removed(String),
}

/// A search box's suggestions are no values, and a native select has a gesture of its own.
pub(super) fn has_list(control: &Control) -> bool {
    control.field.as_ref().is_some_and(|field| {
        field.list == Some(ListKind::Options)
            || (field.kind == FieldKind::Select && field.options.is_empty())
    })
}

/// Returns the field whose list a click has opened, which may lie beside the point of the click.
pub(super) fn opened_list<'a>(before: &'a Observation, now: &Observation) -> Option<&'a Control> {
    let mut open = now.controls.iter().filter(|it| has_list(it) && it.expanded == Some(true));
    open.find_map(|it| control_at(before, it.node).filter(|old| old.expanded != Some(true)))
}

impl OpenList {
    /// `option` is the label of the option that was clicked, and `query` is what was typed before.
    pub(super) fn pick(
        &self,
        now: Option<&ListState>,
        option: Option<&str>,
        query: Option<&str>,
    ) -> Option<Pick> {
        let chosen = now.map_or(&self.chosen, |now| &now.chosen);
        let added = chosen.iter().find(|it| !self.chosen.contains(it)).map(String::as_str);
        let removed = self.chosen.iter().find(|it| !chosen.contains(it));
        Some(match (added, option) {
            (Some(added), _) if query == Some(added) && option != Some(added) => {
                Pick::Created(added.to_owned())
            }
            (None, Some(option)) if removed.is_some_and(|it| it == option) => {
                Pick::Removed(option.to_owned())
            }
            // A count or a description after the label may not last.
            (Some(added), Some(option)) if option.starts_with(added) => Pick::Option(added.into()),
            (_, Some(label)) | (Some(label), None) => Pick::Option(label.to_owned()),
            (None, None) => Pick::Removed(removed?.clone()),
        })
    }
}

fn is_day(control: &Control) -> bool {
    let is_number = |text: &str| text.parse::<u8>().is_ok_and(|it| (1..=31).contains(&it));
    control.field.is_none() && (is_number(&control.text) || is_number(&control.name))
}

/// The days of a calendar are cells too, but they take clicks.
pub(super) fn is_plain_text(control: &Control) -> bool {
    match control.role.as_str() {
        "gridcell" => !is_day(control),
        role => role == "text" || role == "cell",
    }
}

fn has_calendar(page: &Observation) -> bool {
    page.controls.iter().filter(|it| is_day(it)).count() > FEWEST_DAYS
}

/// If the last of the actions has filled a field from a calendar, this returns the index of the one
/// that opened the calendar, the field as it was then, and its entry.
pub(super) fn picked_date<'a>(
    actions: &'a [Recorded],
    now: &Observation,
) -> Option<(usize, &'a Control, Operation)> {
    let last =
        actions.last().filter(|it| it.operation == Operation::Click && has_calendar(&it.page))?;
    let is_in_calendar = |it: &Recorded| {
        it.operation == Operation::Click
            && has_calendar(&it.page)
            && it.control().is_none_or(|it| it.field.is_none())
    };
    let opener = actions.iter().rposition(|it| !is_in_calendar(it))?;
    let before = Some(&actions[opener]).filter(|it| it.operation == Operation::Click)?;
    let value = |control: &Control| {
        let field =
            control.field.as_ref().filter(|it| it.kind == FieldKind::Text && !it.is_part)?;
        Some(field.value.clone())
    };
    let mut filled = before.page.controls.iter().filter_map(|old| {
        let text = value(control_at(now, old.node)?)?;
        (text.contains(char::is_numeric) && Some(&text) != value(old).as_ref())
            .then_some((old, text))
    });
    let (field, text) = filled.next().filter(|_| last.control().is_some_and(is_day))?;
    filled.next().is_none().then_some((opener, field, Operation::Type(Entry::Literal(text))))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_pick_is_what_the_field_gained_or_lost() {
        let pick = |before: &[&str], after: &[&str], option, query| {
            let texts = |all: &[&str]| all.iter().map(|it| (*it).to_owned()).collect();
            let field = Recorded::new(Operation::Click, Arc::default(), None);
            let list = OpenList { field, from: 0, chosen: texts(before), has_picked: false };
            list.pick(Some(&ListState { chosen: texts(after), is_open: None }), option, query)
        };
        let option = |label: &str| Some(Pick::Option(label.to_owned()));
        assert_eq!(pick(&["Go"], &["Go", "Rust"], None, None), option("Rust"));
        assert_eq!(pick(&[], &["US"], Some("United States"), Some("uni")), option("United States"));
        assert_eq!(pick(&[], &["Open"], Some("Open 12"), None), option("Open"));
        assert_eq!(pick(&["Go"], &["Go"], Some("Go"), None), option("Go"));
        assert_eq!(pick(&["Go"], &["Go"], None, Some("Ru")), None);
        assert_eq!(pick(&["Go"], &[], Some("Go"), None), Some(Pick::Removed("Go".into())));
        let created = pick(&[], &["Fig"], Some("Create \"Fig\""), Some("Fig"));
        assert_eq!(created, Some(Pick::Created("Fig".into())));
    }
}
