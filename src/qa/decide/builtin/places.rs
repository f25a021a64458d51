//! Decides whether a control is where a phrase says: in that row, column, form, section or region.

use crate::qa::decide::goal::{GoalPlace, PlaceKind};
use crate::qa::decide::row_naming::RowNaming;
use crate::qa::language::label;
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{Term, Words, terms};
use crate::qa::model::observation::{Control, Observation, has_letters};

/// Returns the names of the form, group, list, dialog and frame that hold a control.
pub(super) fn container_names(control: &Control) -> impl Iterator<Item = &str> {
    let group = control.field.as_ref().map_or("", |field| &field.group);
    [&control.form, group, &control.list]
        .into_iter()
        .chain(control.dialog.as_deref())
        .chain(control.frame.as_deref())
}

/// A labelled field of a group is known by that group, and not by what else stands near it.
fn row_of(control: &Control) -> &str {
    let is_of_group =
        control.field.is_some() && !control.name.is_empty() && !control.groups.is_empty();
    if control.has_loose_row && is_of_group { "" } else { &control.row }
}

fn surrounding_texts(control: &Control) -> impl Iterator<Item = &str> {
    // A long description is help text, which speaks of other things too.
    let is_caption = control.description.split(' ').count() <= 4;
    let description = if is_caption { &control.description } else { "" };
    [row_of(control), description, control.text_beside()]
        .into_iter()
        .chain(container_names(control))
}

pub(super) fn surroundings(control: &Control, with_name: bool) -> Vec<Term> {
    let name = with_name.then_some(control.name.as_str());
    surrounding_texts(control).chain(name).flat_map(terms).collect()
}

/// Returns the names of what holds a control's whole list: its section, column and groups.
pub(super) fn further_texts(control: &Control) -> impl Iterator<Item = &str> {
    // A tree's item is in its parent, but a reply's buttons are not those of the comment above it.
    let is_item = control.is_row || control.role == "link" || control.checked.is_some();
    let parents = control.outer_rows.iter().filter(move |_| is_item);
    [&control.section, &control.column]
        .into_iter()
        .chain(&control.groups)
        .chain(parents)
        .map(String::as_str)
}

/// A heading far above such a control does not say that its record is the one to delete.
pub(super) fn destroys_row(control: &Control) -> bool {
    control.row_position.is_some() && (label::destroys(control) || !has_letters(&control.name))
}

/// Returns the kind of region that a word names, and those that people may also mean by it.
fn regions_named(word: &str) -> Option<(&'static str, Words)> {
    Some(match word {
        "footer" => ("footer", Words("")),
        "header" => ("header", Words("navigation toolbar table")),
        "sidebar" => ("sidebar", Words("navigation tree")),
        "nav" | "navbar" | "navigation" => ("navigation", Words("header sidebar menu")),
        "toolbar" => ("toolbar", Words("header menu")),
        "pagination" | "pager" | "paginator" => ("pagination", Words("")),
        "breadcrumb" => ("breadcrumb", Words("")),
        "toast" | "snackbar" => ("message", Words("")),
        "tree" => ("tree", Words("")),
        _ => return None,
    })
}

/// Returns how far the control is from the region that a word names, where 0 is inside it. Returns
/// `None` if the page has such a region elsewhere.
pub(super) fn distance_from_region(
    word: &str,
    control: &Control,
    page: &Observation,
) -> Option<usize> {
    let is_in = |control: &Control, kind: &str| control.regions.iter().any(|it| it == kind);
    let Some((kind, alike)) = regions_named(word) else {
        let kind = match word {
            "table" | "grid" => "table",
            "menu" => "menu",
            "top" => "header",
            "bottom" => "footer",
            "notification" | "alert" | "banner" => "message",
            _ => return Some(0),
        };
        return Some(usize::from(!is_in(control, kind)));
    };
    let is_in_footer = kind != "footer" && kind != "pagination" && is_in(control, "footer");
    if is_in(control, kind) {
        Some(usize::from(is_in_footer))
    } else if control.regions.iter().any(|it| alike.has(it)) && !is_in_footer {
        Some(1)
    } else {
        (!page.controls.iter().any(|other| is_in(other, kind))).then_some(2)
    }
}

/// Returns `None` unless the control is in all these places. Otherwise it counts the matches that
/// are only part of a longer text.
pub(super) fn loose_place_count(
    places: &[GoalPlace],
    control: &Control,
    page: &Observation,
    naming: &RowNaming,
) -> Option<usize> {
    let each = places.iter().map(|place| {
        let wanted = normalize(&place.text);
        let group = control.field.as_ref().map_or("", |field| &field.group);
        let texts: Vec<&str> = match place.kind {
            PlaceKind::Row if control.row.is_empty() => vec![&control.name],
            PlaceKind::Row => vec![&control.row],
            PlaceKind::Form => [&control.form, group]
                .into_iter()
                .chain(control.groups.iter().map(String::as_str))
                .collect(),
            PlaceKind::Frame => vec![control.frame.as_deref()?],
            PlaceKind::Dialog if page.modal.is_some() => {
                let opens = |line: &&str| normalize(line).starts_with(&wanted);
                page.text.lines().filter(opens).chain([control.dialog.as_deref()?]).collect()
            }
            PlaceKind::Parent => {
                let own = Some(&control.row).filter(|_| !control.is_row);
                let mut parents =
                    own.into_iter().chain(control.outer_rows.last()).chain(control.groups.last());
                let is_inside = parents.any(|text| label::has_name(&normalize(text), &wanted));
                // A menu that is drawn apart from its parent does not say whose it is.
                return (is_inside || control.outer_rows.is_empty())
                    .then_some(usize::from(!is_inside));
            }
            PlaceKind::Column if !control.column.is_empty() => vec![&control.column],
            PlaceKind::Section | PlaceKind::Column => {
                let titled = Some(&*control.row).filter(|row| normalize(row).starts_with(&wanted));
                let named =
                    control.groups.iter().chain(control.outer_rows.last()).map(String::as_str);
                [&control.section, &control.form, group]
                    .into_iter()
                    .chain(titled)
                    .chain(named)
                    .collect()
            }
            PlaceKind::Dialog => vec![control.dialog.as_deref()?],
            PlaceKind::Menu | PlaceKind::Any => {
                surrounding_texts(control).chain([&*control.name]).collect()
            }
        };
        let is_further_out = || {
            let is_whole = |text: &str| label::core(&normalize(text)) == wanted;
            matches!(place.kind, PlaceKind::Any | PlaceKind::Menu)
                && (is_whole(&control.column)
                    || (!destroys_row(control) && further_texts(control).any(is_whole)))
        };
        let holding: Vec<_> = texts
            .into_iter()
            .map(normalize)
            .filter(|text| label::has_name(text, &wanted))
            .collect();
        // A part of a heading will do, unless another heading is that whole name.
        let is_whole = |text: &String| label::core(text) == wanted || *text == wanted;
        if matches!(place.kind, PlaceKind::Section | PlaceKind::Column)
            && !holding.iter().any(is_whole)
            && page.headings.iter().any(|heading| normalize(heading) == wanted)
            && label::has_words(&normalize(&control.section), &wanted)
        {
            return None;
        }
        let holds = |text: &str| label::has_words(&normalize(text), &wanted);
        let is_in_row_only = || {
            holds(&control.row) && !container_names(control).any(|name| normalize(name) == wanted)
        };
        let has_duplicate = || {
            let is_duplicate = |it: &Control| it.name == control.name && it.row != control.row;
            control.field.is_none() && page.controls.iter().any(is_duplicate)
        };
        let names_row = match place.kind {
            _ if holding.is_empty() => return is_further_out().then_some(2),
            PlaceKind::Row => !control.row.is_empty() || holds(&control.row_texts.join(" ")),
            // A card may be a form or a section, under its record's name.
            PlaceKind::Any if control.dialog.is_none() && has_duplicate() => is_in_row_only(),
            PlaceKind::Any | PlaceKind::Form | PlaceKind::Section
                if control.dialog.is_none() && label::destroys(control) =>
            {
                is_in_row_only()
            }
            PlaceKind::Any => holds(&control.row) && !container_names(control).any(holds),
            _ => false,
        };
        if names_row && !naming.accepts(&wanted, &control.row_texts) {
            return None;
        }
        // A captured name may be part of a longer one, but a row that has it whole comes first.
        let is_part = names_row
            && !naming.is_called_part(&wanted)
            && !naming.is_whole(&wanted, &control.row_texts);
        let stands_apart = holding.iter().any(|text| label::stands_apart(text, &wanted));
        Some(usize::from(!stands_apart) + usize::from(is_part))
    });
    each.sum()
}
