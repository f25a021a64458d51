//! Finds the one control that a phrase names, or says why there is not exactly one.

use std::borrow::Cow;
use std::collections::HashSet;

use super::matcher::{Matcher, Position};
use super::places::loose_place_count;
use crate::qa::decide::goal::{GoalPlace, GoalTarget, Pick, PlaceKind, Word, WordKind};
use crate::qa::decide::repeat_guard::is_twin;
use crate::qa::decide::row_naming::RowNaming;
use crate::qa::decide::{NoActionReason, describe, roles};
use crate::qa::language::normalize::normalize;
use crate::qa::language::{label, vocabulary};
use crate::qa::model::observation::{Control, Node, Observation};
use crate::qa::model::operation::Operation;
use crate::qa::model::stop::Cause;

/// What the step has done so far. It decides between controls that match equally well.
#[derive(Debug, Default)]
pub(super) struct RecentActions {
    pub last_target: Option<Control>,
    pub last_field: Option<Control>,
    pub last_operation: Option<Operation>,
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

/// Why an instruction cannot be carried out on this page.
pub(super) enum Miss<'a> {
    /// The search for this phrase's control failed.
    Control(FindError<'a>, Box<GoalTarget>),
    Other(Box<NoActionReason>),
}

impl<'a> FindError<'a> {
    pub(super) fn of(self, target: &GoalTarget) -> Miss<'a> {
        Miss::Control(self, Box::new(target.clone()))
    }
}

impl Miss<'_> {
    pub(super) fn is_absent(&self) -> bool {
        matches!(self, Self::Control(FindError::Absent, _) | Self::Other(_))
    }
}

pub(super) type Found<'a> = Result<&'a Control, FindError<'a>>;

/// Returns `found`, or the result of `second` if nothing matched at all.
pub(super) fn or_absent<'a>(found: Found<'a>, second: impl FnOnce() -> Found<'a>) -> Found<'a> {
    if matches!(found, Err(FindError::Absent)) { second() } else { found }
}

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
        let controls = || self.page.controls.iter().filter(|control| accepts(control));
        let says_it = target.is_blank() && target.says("it");
        match (&target.pick, &self.recent.last_target) {
            (Pick::Known(old), _) => {
                let mut twins: Vec<_> = controls()
                    .filter(|it| is_twin(old, it) && old.row_values == it.row_values)
                    .collect();
                if twins.len() != 1 {
                    twins = controls()
                        .filter(|it| it.node == old.node && it.name == old.name)
                        .collect();
                }
                return self.only(twins);
            }
            (Pick::Focused, _) => {
                return controls()
                    .rfind(|it| it.focused && it.field.is_some())
                    .ok_or(FindError::Absent);
            }
            (_, Some(last)) if says_it => {
                return self.only(controls().filter(|control| control.node == last.node).collect());
            }
            _ => {}
        }
        let matcher = self.matcher(target, implies_role);
        let mut equals = best_matches(&matcher, controls().map(|it| (it, Cow::Borrowed(it))));
        if equals.is_empty() {
            // The values of a row's fields name it only if no row shows that name as text.
            let with_values = controls().filter(|control| !control.row_values.is_empty());
            equals = best_matches(
                &matcher,
                with_values.map(|it| (it, Cow::Owned(with_values_in_row(it)))),
            );
        }
        if equals.is_empty() {
            let mut others = target.otherwise.iter().map(|it| self.find(it, implies_role, accepts));
            return others
                .find(|it| !matches!(it, Err(FindError::Absent)))
                .unwrap_or(Err(FindError::Absent));
        }
        equals.retain(|control| !self.is_of_another_record(control, target));
        if matches!(target.pick, Pick::Both | Pick::All) && !equals.is_empty() {
            return each_of(equals, &target.pick);
        }
        let Err(FindError::Several(mut equals)) = self.only(equals.clone()) else {
            return self.only(equals);
        };
        if let Some(place) = &target.earlier_place
            && let Ok(control) = self.find(&target.clone().within(place), implies_role, accepts)
        {
            return Ok(control);
        }
        let names_place = !target.places.is_empty() || !target.names().is_empty();
        let all = equals.clone();
        let is_innermost = |control: &Control| {
            let holds = |other: &&Control| {
                control.row != control.name
                    && other
                        .outer_rows
                        .iter()
                        .any(|it| !it.is_empty() && control.row.starts_with(it))
                    && other.outer_rows.len() > control.outer_rows.len()
            };
            !names_place || !all.iter().any(holds)
        };
        let has_same_case = |control: &Control| {
            let is_written = |label: &String| match &target.label {
                Some(quoted) => quoted.trim() == label,
                None => target.texts.contains(label),
            };
            [&control.name, &control.text, &control.near].into_iter().any(is_written)
        };
        let is_whole = |control: &Control| control.field.as_ref().is_none_or(|it| !it.is_part);
        narrow(&mut equals, &[&is_innermost, &has_same_case, &is_whole]);
        self.only(equals)
    }

    /// After an action in one row, a command that names no row of its own is not another row's.
    fn is_of_another_record(&self, control: &Control, target: &GoalTarget) -> bool {
        let last = self.recent.last_target.as_ref().and_then(|last| last.row_position);
        let is_other_row = last.zip(control.row_position).is_some_and(|(last, own)| {
            last.list == own.list && last.count == own.count && last.index != own.index
        });
        let is_command = control.is_icon
            || vocabulary::content(&control.name)
                .first()
                .is_some_and(|it| vocabulary::is_verb(&it.text));
        let label = || vocabulary::terms(control.label().unwrap_or(&control.hint));
        let says_more = |word: &Word| {
            word.kind != WordKind::Optional
                && !roles::is_noun(&word.term.text)
                && !label()
                    .iter()
                    .any(|it| it.stem == word.term.stem || it.is_synonym_of(&word.term))
        };
        is_other_row
            && is_command
            && control.field.is_none()
            && (target.earlier_place.is_some() || label::destroys(control))
            && target.pick == Pick::One
            && target.places.is_empty()
            && !target.words.iter().any(says_more)
            && target.label.as_ref().is_none_or(|it| it.split(' ').count() < 3)
            && !control
                .row_texts
                .first()
                .is_some_and(|name| *name != control.name && control.name.contains(name))
    }

    pub(super) fn matcher<'b>(&'b self, target: &'b GoalTarget, implies_role: bool) -> Matcher<'b> {
        Matcher {
            target,
            page: self.page,
            naming: self.naming,
            is_scoped: self.is_scoped,
            implies_role,
        }
    }

    /// Returns true if the step's last action was on a control with this label.
    pub(super) fn was_last(&self, label: &str) -> bool {
        let last = self.recent.last_target.as_ref();
        last.is_some_and(|last| label::closeness(last, &normalize(label), self.page).is_some())
    }

    pub(super) fn is_in(&self, places: &[GoalPlace], control: &Control) -> bool {
        let is_in = |it: &Control| loose_place_count(places, it, self.page, self.naming).is_some();
        is_in(control) || (!control.row_values.is_empty() && is_in(&with_values_in_row(control)))
    }

    /// Returns advice for the user if a name in the phrase is on the page only as a part of a
    /// longer one.
    fn longer_name(&self, target: &GoalTarget) -> Option<String> {
        let rows = target
            .places
            .iter()
            .filter(|it| !matches!(it.kind, PlaceKind::Menu | PlaceKind::Parent));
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
            // A phrase that gives the whole text has missed for another reason.
            let phrase = normalize(&target.written);
            let is_given = |text: &String| {
                let text = normalize(text);
                label::has_words(&text, &wanted) && label::has_words(&phrase, &text)
            };
            let advice = holders.map(|control| {
                let texts = &control.row_texts;
                self.naming.advice(&name, texts).filter(|_| !texts.iter().any(is_given))
            });
            advice.collect::<Option<Vec<_>>>()?.into_iter().next()
        })
    }

    /// Returns the one among equally good matches that the step's earlier actions point to.
    pub(super) fn only(&self, mut controls: Vec<&'a Control>) -> Found<'a> {
        let RecentActions { last_target, last_field, earlier, .. } = self.recent;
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
            last_target.as_ref().is_some_and(|last| last.shares_row_with(control))
        };
        let is_typed_in =
            |control: &Control| control.focused && control.field.is_some() && earlier.is_some();
        narrow(&mut controls, &[&was_opened, &is_in_filled_form, &is_in_last_row, &is_typed_in]);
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

/// Applies each clue that at least one of the controls meets.
fn narrow(controls: &mut Vec<&Control>, clues: &[&dyn Fn(&Control) -> bool]) {
    for clue in clues {
        if controls.iter().any(|control| clue(control)) {
            controls.retain(|control| clue(control));
        }
    }
}

/// Returns what stands for each control that fits best, or for the one at the phrase's position.
pub(super) fn best_matches<'a, T>(
    matcher: &Matcher,
    controls: impl Iterator<Item = (T, Cow<'a, Control>)>,
) -> Vec<T> {
    let fit =
        |(item, control): (T, Cow<'a, Control>)| Some((matcher.fit(&control)?, item, control));
    let mut fits: Vec<_> = controls.filter_map(fit).collect();
    let Some(best) = fits.iter().map(|(fit, ..)| *fit).min() else { return Vec::new() };
    fits.retain(|(fit, ..)| *fit == best);
    let controls: Vec<&Control> = fits.iter().map(|(.., control)| &**control).collect();
    let kept = best.position.map(|position| at_position(position, &controls));
    let items = fits.into_iter().map(|(_, item, _)| item).enumerate();
    items
        .filter(|(index, _)| kept.as_ref().is_none_or(|it| it.contains(index)))
        .map(|(_, it)| it)
        .collect()
}

/// Returns the indexes of the controls at a position.
fn at_position(position: Position, controls: &[&Control]) -> Vec<usize> {
    // Where the page numbers these things itself, a missing number is not a place in the order.
    let is_numbered = |control: &&Control| {
        let first = control.row_texts.first().filter(|_| position.counts_rows);
        first.unwrap_or(&control.name).contains(char::is_numeric)
    };
    if position.is_number
        && (controls.iter().all(is_numbered) || controls.iter().any(|it| it.row.contains('#')))
    {
        return Vec::new();
    }
    if !position.counts_rows || controls.iter().all(|control| control.row_position.is_none()) {
        return position.among(controls.len()).into_iter().collect();
    }
    let is_there = |index: &usize| {
        controls[*index]
            .row_position
            .is_some_and(|row| position.among(row.count) == Some(row.index))
    };
    (0..controls.len()).filter(is_there).collect()
}

/// Returns the controls for "both" or "all". A box that ticks the others is not one of them.
fn each_of<'a>(mut controls: Vec<&'a Control>, pick: &Pick) -> Found<'a> {
    let is_single = |control: &Control| {
        !label::has_words(&normalize(control.label().unwrap_or(&control.hint)), "all")
    };
    let is_in_body = |control: &Control| {
        control.row_position.is_some() || !control.regions.iter().any(|it| it == "table")
    };
    narrow(&mut controls, &[&is_single, &is_in_body, &|control| !control.disabled]);
    match controls[..] {
        [only] if *pick == Pick::All => Ok(only),
        [_] => Err(FindError::Absent),
        _ => Err(FindError::Several(controls)),
    }
}

fn with_values_in_row(control: &Control) -> Control {
    let row = [control.row_values.join(" "), control.row.clone()].join(" ");
    let row_texts = [&control.row_values[..], &control.row_texts].concat();
    Control { row, row_texts, ..control.clone() }
}

pub(super) fn share_a_form(one: &Control, other: &Control) -> bool {
    one.form_id.is_some()
        && one.form_id == other.form_id
        && one.node.document == other.node.document
}
