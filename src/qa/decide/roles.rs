//! The nouns that people use for kinds of control.

use super::vocabulary::Words;
use crate::qa::model::observation::{Control, FieldKind, Observation};

const NOUNS: Words = Words(
    "button icon link tab checkbox box switch toggle radio field input textbox textarea editor \
     dropdown combobox select option menu menuitem slider control element",
);

pub(super) fn is_noun(word: &str) -> bool {
    NOUNS.has(word)
}

/// `None` if nobody would call the control that; else whether it is exactly that.
pub(super) fn fits(noun: &str, control: &Control, page: &Observation) -> Option<bool> {
    let (role, kind) = (control.role.as_str(), control.field.as_ref().map(|field| field.kind));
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

/// Links are often drawn as buttons. One that leads to the page itself is more likely
/// the navigation's twin of a button that is missing, as "Sign in" is on a sign-in page.
fn looks_like_button(control: &Control, page: &Observation) -> bool {
    let path = |url: &'_ str| url.split(['?', '#']).next().map(str::to_owned);
    let leads_away = !control.href.is_empty() && path(&control.href) != path(&page.url);
    let is_in_row = !control.row.is_empty() && control.row != control.name;
    control.role == "link" && (leads_away || is_in_row)
}
