//! The nouns that people use for kinds of control.

use crate::qa::language::vocabulary::Words;
use crate::qa::model::observation::{Control, FieldKind, Observation};

const NOUNS: Words = Words(
    "button icon link tab checkbox box switch toggle radio field input textbox textarea editor \
     dropdown combobox select option menu menuitem slider control element",
);

pub(super) fn is_noun(word: &str) -> bool {
    NOUNS.has(word)
}

/// Returns `Some(true)` if the noun is the exact word for the control, `Some(false)` if people
/// might use it loosely, and `None` if it does not fit.
pub(super) fn fits(noun: &str, control: &Control, page: &Observation) -> Option<bool> {
    let role = control.role.as_str();
    let kind = control.field.as_ref().map(|field| field.kind);
    let is_one_of = |roles| Words(roles).has(role);
    let (exactly, loosely) = match noun {
        "button" => (
            role == "button",
            is_one_of("clickable menuitem tab switch radio") || looks_like_button(control, page),
        ),
        "link" => (role == "link", is_one_of("clickable menuitem tab treeitem")),
        "tab" => (role == "tab", is_one_of("link button clickable radio")),
        "checkbox" | "switch" => (kind == Some(FieldKind::Checkbox), role == "clickable"),
        "toggle" => (kind == Some(FieldKind::Checkbox), is_one_of("button clickable")),
        "radio" => (kind == Some(FieldKind::Radio), false),
        "field" | "input" | "box" | "textbox" | "textarea" | "editor" | "slider" => {
            (kind.is_some(), false)
        }
        "dropdown" | "combobox" | "select" => {
            (kind == Some(FieldKind::Select) || role == "combobox", is_one_of("button clickable"))
        }
        "option" => (role == "option", kind != Some(FieldKind::Text)),
        "menu" | "menuitem" => (role.starts_with("menuitem"), kind != Some(FieldKind::Text)),
        "icon" => (kind.is_none(), false),
        _ => (true, false),
    };
    (exactly || loosely).then_some(exactly)
}

/// Links are often drawn as buttons. A link to the current page does not count: "Sign in" on a
/// sign-in page is probably navigation, and must not stand in for a missing button.
fn looks_like_button(control: &Control, page: &Observation) -> bool {
    let path = |url: &'_ str| url.split(['?', '#']).next().map(str::to_owned);
    let leads_away = !control.href.is_empty() && path(&control.href) != path(&page.url);
    let is_in_row = !control.row.is_empty() && control.row != control.name;
    control.role == "link" && (leads_away || is_in_row)
}
