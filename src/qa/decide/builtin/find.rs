//! Finds the one control that a phrase names, or says why there is not exactly one.

use std::collections::HashSet;

use super::fit::{self, Matcher, Position};
use crate::qa::decide::goal::{GoalPlace, GoalTarget, PlaceKind};
use crate::qa::decide::row_naming::RowNaming;
use crate::qa::decide::{NoActionReason, describe};
use crate::qa::language::normalize::normalize;
use crate::qa::language::{label, vocabulary};
use crate::qa::model::observation::{Control, Node, Observation};
use crate::qa::model::stop::Cause;

/// What the step has done so far. It decides between controls that match equally well.
#[derive(Debug, Default)]
pub(super) struct RecentActions {
    pub last_target: Option<Control>,
    pub last_field: Option<Control>,
    /// The controls that were there before the last click, hover or key.
    pub earlier: Option<HashSet<Node>>,
}

#[derive(Debug)]
pub(super) enum FindError<'a> {
    Absent,
    Several(Vec<&'a Control>),
    Disabled(&'a Control),
}

#[derive(Clone, Copy)]
pub(super) struct Finder<'a> {
    pub page: &'a Observation,
    pub recent: &'a RecentActions,
    pub naming: &'a RowNaming,
    pub is_scoped: bool,
}

pub(super) type Found<'a> = Result<&'a Control, FindError<'a>>;

impl<'a> Finder<'a> {
    pub(super) fn control(
        &self,
        target: &GoalTarget,
        accepts: impl Fn(&Control) -> bool,
    ) -> Found<'a> {
        self.find(target, false, &accepts)
    }

    /// Works like `control`, for a verb that says what kind of field is meant.
    pub(super) fn field(
        &self,
        target: &GoalTarget,
        accepts: impl Fn(&Control) -> bool,
    ) -> Found<'a> {
        self.find(target, true, &accepts)
    }

    fn find(
        &self,
        target: &GoalTarget,
        implies_role: bool,
        accepts: &dyn Fn(&Control) -> bool,
    ) -> Found<'a> {
        let controls = self.page.controls.iter().filter(|control| accepts(control));
        let says_it = target.is_blank() && target.words.iter().any(|word| word.term.text == "it");
        if says_it && let Some(last) = &self.recent.last_target {
            return self.only(controls.filter(|control| control.node == last.node).collect());
        }
        let matcher = Matcher {
            target,
            page: self.page,
            naming: self.naming,
            is_scoped: self.is_scoped,
            implies_role,
        };
        let fits: Vec<_> =
            controls.filter_map(|control| Some((matcher.fit(control)?, control))).collect();
        let best = fits.iter().map(|(fit, _)| *fit).min().ok_or(FindError::Absent)?;
        let equals: Vec<_> =
            fits.into_iter().filter(|(fit, _)| *fit == best).map(|(_, it)| it).collect();
        self.only(match best.position {
            Some(Position::Index(index)) => equals.get(index).copied().into_iter().collect(),
            Some(Position::Last) => equals.last().copied().into_iter().collect(),
            None => equals,
        })
    }

    pub(super) fn is_in(&self, places: &[GoalPlace], control: &Control) -> bool {
        fit::loose_place_count(places, control, self.page, self.naming).is_some()
    }

    /// Returns advice for the user if a name in the phrase is on the page only as a part of a
    /// longer one.
    fn longer_name(&self, target: &GoalTarget) -> Option<String> {
        let rows = target.places.iter().filter(|it| it.kind != PlaceKind::Menu);
        let names = rows.map(|place| place.text.clone()).chain(target.names());
        let names =
            names.map(|name| (name, false)).chain(target.label.clone().map(|it| (it, true)));
        names.into_iter().find_map(|(name, is_label)| {
            let wanted = normalize(&name);
            let holds = |control: &&Control| {
                (!is_label || control.is_row || control.checked.is_some())
                    && label::has_words(&normalize(&control.row), &wanted)
            };
            let holders = self.page.controls.iter().filter(holds);
            let advice = holders.map(|control| self.naming.advice(&name, &control.row_texts));
            advice.collect::<Option<Vec<_>>>()?.into_iter().next()
        })
    }

    /// Returns the one among equally good matches that the step's earlier actions point to.
    pub(super) fn only(&self, mut controls: Vec<&'a Control>) -> Found<'a> {
        let RecentActions { last_target, last_field, earlier } = self.recent;
        let was_opened = |control: &Control| {
            let is_of_overlay = control.dialog.is_some()
                || control.form_id.is_some()
                || control.field.is_some()
                || control.role.starts_with("menuitem")
                || control.role == "option";
            is_of_overlay && earlier.as_ref().is_some_and(|nodes| !nodes.contains(&control.node))
        };
        let is_in_filled_form = |control: &Control| {
            last_field.as_ref().is_some_and(|field| share_a_form(field, control))
        };
        let is_in_last_row = |control: &Control| {
            last_target.as_ref().is_some_and(|last| !last.row.is_empty() && last.row == control.row)
        };
        let is_typed_in =
            |control: &Control| control.focused && control.field.is_some() && earlier.is_some();
        let clues: [&dyn Fn(&Control) -> bool; 4] =
            [&was_opened, &is_in_filled_form, &is_in_last_row, &is_typed_in];
        for clue in clues {
            if controls.iter().any(|control| clue(control)) {
                controls.retain(|control| clue(control));
            }
        }
        match controls[..] {
            [] => Err(FindError::Absent),
            [first, ref rest @ ..]
                if rest.iter().all(|other| self.link_to_same_page(first, other)) =>
            {
                if first.disabled { Err(FindError::Disabled(first)) } else { Ok(first) }
            }
            _ => Err(FindError::Several(controls)),
        }
    }

    /// Links that act on their row may share an address, and differ in what their script sends.
    fn link_to_same_page(&self, one: &Control, other: &Control) -> bool {
        let page = |url: &'a str| url.split('#').next();
        let acts =
            vocabulary::DESTRUCTIVE.has(normalize(&one.name).split(' ').next().unwrap_or_default());
        one.href == other.href
            && one.href.starts_with("http")
            && (one.href.split('#').next() != page(&self.page.url) || one.href.contains("#/"))
            && (!acts || one.row == other.row)
    }

    pub(super) fn explain(&self, error: FindError, target: &GoalTarget) -> NoActionReason {
        let phrase = &target.written;
        match error {
            FindError::Absent => {
                let hint = match &self.page.modal {
                    Some(name) => {
                        format!(
                            "the dialog \"{name}\" is open, so only the controls in it can be used"
                        )
                    }
                    None if target.label.is_some() => "a quoted label must be exact".to_owned(),
                    None => "quote the label that the control shows".to_owned(),
                };
                let hint = self.longer_name(target).unwrap_or(hint);
                let reason = format!("no control matches `{phrase}`; {hint}");
                NoActionReason {
                    candidates: describe::nearest(phrase, &self.page.controls),
                    seek: target.text_to_scroll_to(),
                    ..NoActionReason::new(Cause::NoControl, reason)
                }
            }
            FindError::Several(controls) => {
                let reason = format!(
                    "{} controls match `{phrase}`; say in the goal where the control is (`in the \
                     \"…\" row`, `dialog` or `form`) or what it is (`button` or `link`), or give \
                     the step a `scope`",
                    controls.len()
                );
                NoActionReason::new(Cause::AmbiguousControl, reason)
                    .with_candidates(describe::candidates(controls))
            }
            FindError::Disabled(control) => {
                let reason = format!(
                    "{} is disabled; add the action that enables it to the goal",
                    control.describe()
                );
                NoActionReason::new(Cause::InputRefused, reason)
                    .with_candidates(describe::candidates([control]))
            }
        }
    }
}

pub(super) fn share_a_form(one: &Control, other: &Control) -> bool {
    one.form_id.is_some()
        && one.form_id == other.form_id
        && one.node.document == other.node.document
}
