//! Lists a page's controls, with each row's text once for all the controls in it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::lines::{clip, quote};
use super::listed::ListedControl;
use crate::qa::model::observation::{Control, LONGEST_QUOTE};
use crate::support::text::one_line;

/// Controls with no value share a line up to this many bytes.
const WIDTH: usize = 200;
const LONGEST_ENTRY: usize = 1000;
/// A shorter text of a row may be in a label by chance.
const SHORTEST_NAME: usize = 3;
const SEPARATORS: &str = " .,:;|/·•›»";

/// One control, or one row with its controls.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    /// Its controls, among the page's.
    pub controls: Range<usize>,
    /// The word `row` with the row's own texts, if it is one.
    pub row: Option<String>,
    /// Names it, whatever its value and state are.
    pub(super) name: String,
    listed: String,
    /// Its form, dialog and frame.
    pub(super) place: String,
    /// The part of the page's text that its line has.
    pub(super) shown: String,
    pub(super) goals: Vec<String>,
    is_field: bool,
}

impl Entry {
    pub(crate) fn line(&self) -> String {
        self.line_with(&self.listed)
    }

    fn line_with(&self, listed: &str) -> String {
        let row = self.row.as_ref().map(|row| format!("{row}: ")).unwrap_or_default();
        clip(&one_line(&(row + listed)), LONGEST_ENTRY)
    }
}

/// The caller must have redacted the controls.
pub(crate) fn entries_of(controls: &[Control]) -> Vec<Entry> {
    let mut twins = HashMap::<_, usize>::new();
    let mut links = HashSet::new();
    // Links to one address count as one, as they do for a goal.
    for it in
        controls.iter().filter(|it| it.href.is_empty() || links.insert((it.label(), &it.href)))
    {
        *twins.entry((&it.role, it.label())).or_default() += 1;
    }
    let has_twin =
        |it: &Control| twins.get(&(&it.role, it.label())).is_some_and(|count| *count > 1);
    // The text around a control that is in no list matters only if it tells it from another.
    let is_in_row =
        |it: &Control| !it.row.is_empty() && !it.is_row && (!it.has_loose_row || has_twin(it));
    // A row that can be clicked comes just before the controls in it.
    let share_row = |one: &Control, next: &Control| {
        let is_same = one.row == next.row && (one.is_row || one.row_position == next.row_position);
        (is_in_row(one) || one.is_row) && is_in_row(next) && is_same
    };
    let mut entries = Vec::new();
    let mut start = 0;
    for group in controls.chunk_by(share_row) {
        let range = start..start + group.len();
        start = range.end;
        let row = group.iter().any(is_in_row).then(|| of_row(group, range.clone())).flatten();
        entries.push(row.unwrap_or_else(|| of_control(&group[0], range)));
    }
    entries
}

fn of_control(control: &Control, controls: Range<usize>) -> Entry {
    let name = name_of(control, &[]);
    let label = control.label().unwrap_or_default();
    let is_whole = label.chars().count() <= LONGEST_QUOTE;
    Entry {
        controls,
        row: None,
        listed: name.clone() + &ListedControl::of(control).condition(),
        name,
        place: place_of(control),
        shown: if is_whole { label.to_owned() } else { String::new() },
        goals: Vec::new(),
        is_field: control.field.is_some(),
    }
}

/// Returns `None` for a row that is nothing but one control, such as an item of a menu.
fn of_row(group: &[Control], controls: Range<usize>) -> Option<Entry> {
    let all = &group[0].row_texts;
    // A grid may make each of its cells a control.
    let is_cell = |it: &Control| {
        ["clickable", "gridcell"].contains(&it.role.as_str())
            && all.contains(&it.name)
            && !it.is_row
    };
    let has_cells = group.iter().filter(|it| is_cell(it)).count() > 1;
    let inner = || group.iter().filter(|it| !(it.is_row || has_cells && is_cell(it)));
    let is_label = |text: &&String| inner().any(|it| [&it.name, &it.text].contains(text));
    let own =
        all.iter().filter(|text| !is_label(text) && !text.chars().all(|c| SEPARATORS.contains(c)));
    let own: Vec<_> = own.map(String::as_str).collect();
    if own.is_empty() && group.len() == 1 {
        return None;
    }
    let texts = own.join(" | ");
    let quoted = quote(&texts);
    let is_whole = !quoted.ends_with("…\"")
        && inner().all(|it| it.name.chars().count() <= LONGEST_QUOTE || !it.text.is_empty());
    let name_in_row = |it: &Control| match ListedControl::of(it).condition() {
        condition if it.is_row => format!("the row itself{condition}"),
        condition if has_cells && is_cell(it) && condition.is_empty() => "clickable cells".into(),
        condition => name_of(it, all) + &condition,
    };
    let mut listed: Vec<_> = group.iter().map(name_in_row).collect();
    listed.dedup();
    let listed = listed.join(", ");
    let is_button = |text: &&String| {
        group.iter().any(|it| it.role == "button" && [&it.name, &it.text].contains(text))
    };
    let name = all.iter().find(|text| !is_button(text)).or(all.first());
    Some(Entry {
        controls,
        name: format!("row {}", quote(name.map_or("", String::as_str))),
        place: place_of(&group[0]),
        shown: if is_whole && quoted.len() + listed.len() < LONGEST_ENTRY - 10 {
            all.concat()
        } else {
            String::new()
        },
        row: Some(if own.is_empty() { "row".to_owned() } else { format!("row {quoted}") }),
        listed,
        goals: Vec::new(),
        is_field: false,
    })
}

/// Returns the control's role and label, without the texts of its row.
fn name_of(control: &Control, row_texts: &[String]) -> String {
    let mut bare = Control {
        row: String::new(),
        form: String::new(),
        dialog: None,
        frame: None,
        ..control.clone()
    };
    let is_repeated = |text: &&String| {
        text.len() >= SHORTEST_NAME
            && ![&control.name, &control.text].contains(text)
            && control.name.contains(*text)
    };
    // A link's label is often the row's own text, in several parts.
    let is_named_by_content =
        control.text.is_empty() && !control.is_icon && control.field.is_none();
    if let Some(text) = row_texts.iter().filter(is_repeated).max_by_key(|text| text.len())
        && !is_named_by_content
    {
        bare.name = if control.is_icon || control.field.is_some() {
            control.name.replace(text, "…")
        } else {
            control.text.clone()
        };
    }
    if !row_texts.is_empty() {
        bare.groups.clear();
    }
    if row_texts.contains(&bare.near) {
        bare.near.clear();
    }
    if control.field.is_none() && !control.role.ends_with("cell") {
        bare.column.clear();
    }
    // The form's and the dialog's names are given once, above their controls.
    bare.groups.retain(|it| *it != control.form && Some(it) != control.dialog.as_ref());
    bare.describe()
}

fn place_of(control: &Control) -> String {
    let form = Some(&control.form).filter(|name| !name.is_empty());
    let places =
        [(form, "form"), (control.dialog.as_ref(), "dialog"), (control.frame.as_ref(), "frame")];
    let named = places.into_iter().filter_map(|(name, kind)| match name?.as_str() {
        "" => Some(format!("in a {kind}")),
        name => Some(format!("in the {} {kind}", quote(name))),
    });
    named.collect::<Vec<_>>().join(" ")
}

/// Returns indented lines, with the entries of a form, dialog or frame under its name.
pub(super) fn lines_of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut previous: Option<&Entry> = None;
    for entry in entries {
        let beside = previous.replace(entry).filter(|it| it.place == entry.place);
        let indent = if entry.place.is_empty() { "  " } else { "    " };
        if beside.is_none() && !entry.place.is_empty() {
            lines.push(format!("  {}:", entry.place));
        }
        let is_like_last = entry.row.is_some()
            && beside.is_some_and(|it| it.row.is_some() && it.listed == entry.listed);
        let line = if is_like_last { entry.line_with("the same") } else { entry.line() };
        let is_short = |it: &Entry| it.row.is_none() && !it.is_field && it.goals.is_empty();
        match lines.last_mut() {
            Some(last)
                if beside.is_some_and(is_short)
                    && is_short(entry)
                    && last.len() + line.len() < WIDTH =>
            {
                last.extend([", ", &line]);
            }
            _ => lines.push(format!("{indent}{line}")),
        }
        lines.extend(entry.goals.iter().map(|goal| format!("{indent}  goal: {}", clip(goal, 300))));
    }
    lines
}

/// Divides the lines into pages of about `limit` bytes, each of which can be read by itself.
pub(super) fn paged_lines(entries: &[Entry], limit: usize) -> Vec<Vec<String>> {
    let size = |entries: &[Entry]| lines_of(entries).iter().map(|it| it.len() + 1).sum::<usize>();
    let mut pages = Vec::new();
    let mut rest = entries;
    while !rest.is_empty() {
        // No entry takes fewer bytes than this, which bounds the search.
        let counts: Vec<_> = (1..=rest.len().min(limit / 4)).collect();
        let fitting = counts.partition_point(|count| size(&rest[..*count]) <= limit);
        let (page, after) = rest.split_at(fitting.max(1));
        pages.push(lines_of(page));
        rest = after;
    }
    pages
}
