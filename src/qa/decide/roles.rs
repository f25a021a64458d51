//! The nouns that people use for kinds of control.

use crate::qa::language::vocabulary::Words;
use crate::qa::model::observation::{Control, FieldKind, Observation};

const NOUNS: Words = Words(
    "button icon link tab checkbox box switch toggle radio field input textbox textarea editor \
     dropdown combobox select option menu menuitem slider control element spinner spinbutton \
     stepper listbox picker datepicker selector searchbox hyperlink tickbox btn cell arrow chevron",
);
/// These nouns say little after another: "select box", "radio button", "dropdown list".
const GENERAL_NOUNS: Words =
    Words("box field input list menu button picker area control element bar widget option item");
/// These words say what a field takes: "the date", "the search box".
const FIELD_TYPES: Words =
    Words("text date time search number numeric code pin otp password email phone url list range");

pub(super) fn is_noun(word: &str) -> bool {
    let singular = ["es", "s"].into_iter().filter_map(|ending| word.strip_suffix(ending));
    singular.chain([word]).any(|word| NOUNS.has(word))
}

pub(super) fn is_general_noun(stem: &str) -> bool {
    GENERAL_NOUNS.has(stem)
}

pub(super) fn is_field_type(stem: &str) -> bool {
    FIELD_TYPES.has(stem)
}

/// Returns true if the control is a field of the type that the word names.
pub(super) fn has_field_type(word: &str, control: &Control) -> bool {
    let Some(field) = &control.field else { return false };
    let is_type = |types| Words(types).has(&field.input_type);
    let is_stepped = Words("slider spinbutton").has(&control.role);
    let says_search = |text: &&String| text.to_lowercase().starts_with("search");
    match word {
        "text" => {
            field.kind == FieldKind::Text
                && control.role != "slider"
                && !is_type("date time datetime-local color")
        }
        "date" | "time" => control.moment_kind() == Some(word),
        "search" => {
            field.kind == FieldKind::Text
                && (control.role == "searchbox"
                    || field.name == "q"
                    || [&control.name, &field.placeholder, &control.form, &field.id]
                        .iter()
                        .any(says_search))
        }
        "number" | "numeric" => is_stepped,
        "range" => control.role == "slider",
        "code" | "pin" | "otp" => {
            is_type("code")
                || (field.is_part && field.value.len() < 2 && control.role == "textbox")
                || field.autocomplete == "one-time-code"
        }
        "list" => field.kind == FieldKind::Select || field.list.is_some(),
        "phone" => is_type("tel"),
        _ => field.input_type == word,
    }
}

/// Returns `Some(true)` if the noun is the exact word for the control, `Some(false)` if people
/// might use it loosely, and `None` if it does not fit.
pub(super) fn fits(noun: &str, control: &Control, page: &Observation) -> Option<bool> {
    let role = control.role.as_str();
    let kind = control.field.as_ref().map(|field| field.kind);
    let is_one_of = |roles| Words(roles).has(role);
    let has_list = has_field_type("list", control) || role == "combobox";
    let (exactly, loosely) = match noun {
        "button" | "btn" => (
            role == "button",
            is_one_of("clickable menuitem tab switch radio") || looks_like_button(control, page),
        ),
        "link" | "hyperlink" => (role == "link", is_one_of("clickable menuitem tab treeitem")),
        "tab" => (role == "tab", is_one_of("link button clickable radio")),
        "checkbox" | "tickbox" => {
            (role == "checkbox", kind == Some(FieldKind::Checkbox) || role == "clickable")
        }
        "switch" | "toggle" => {
            (role == "switch", kind == Some(FieldKind::Checkbox) || is_one_of("button clickable"))
        }
        "radio" => (kind == Some(FieldKind::Radio), false),
        "textbox" => (has_field_type("text", control), kind.is_some()),
        "textarea" | "editor" => {
            let is_input = control.field.as_ref().is_some_and(|it| !it.input_type.is_empty());
            (has_field_type("text", control) && !is_input, kind.is_some())
        }
        "field" | "input" => (kind == Some(FieldKind::Text), kind.is_some()),
        "box" => (kind.is_some() && kind != Some(FieldKind::Radio), kind.is_some()),
        "slider" => (role == "slider", kind.is_some()),
        "spinner" | "spinbutton" | "stepper" => (role == "spinbutton", kind.is_some()),
        "searchbox" => (has_field_type("search", control), false),
        "datepicker" => (control.moment_kind() == Some("date"), kind.is_some()),
        "dropdown" | "combobox" | "select" | "listbox" | "selector" | "picker" => (
            has_list,
            is_one_of("button clickable")
                || (noun == "picker" && kind.is_some())
                || control.expanded.is_some(),
        ),
        "option" => (role == "option", kind != Some(FieldKind::Text)),
        "menu" | "menuitem" => (role.starts_with("menuitem"), kind != Some(FieldKind::Text)),
        "icon" | "arrow" | "chevron" => (kind.is_none(), control.checked.is_some()),
        "cell" => (role.ends_with("cell"), !control.column.is_empty()),
        _ => (true, false),
    };
    (exactly || loosely).then_some(exactly)
}

/// Returns true if the noun, with no label, can name this control.
pub(super) fn names_alone(noun: &str, control: &Control, page: &Observation) -> bool {
    let kind = control.field.as_ref().map(|field| field.kind);
    let is_near_enough = match noun {
        "button" | "link" => control.role == "clickable" && !control.is_row,
        "checkbox" | "tickbox" | "switch" | "toggle" => kind == Some(FieldKind::Checkbox),
        "dropdown" | "menu" => control.expanded.is_some() || kind == Some(FieldKind::Select),
        "field" | "input" => kind == Some(FieldKind::Select),
        "icon" => return control.is_icon,
        "arrow" | "chevron" => return control.is_icon && control.expanded.is_some(),
        _ => false,
    };
    is_near_enough || fits(noun, control, page) == Some(true)
}

/// Links are often drawn as buttons. A link to the current page does not count: "Sign in" on a
/// sign-in page is probably navigation, and must not stand in for a missing button.
fn looks_like_button(control: &Control, page: &Observation) -> bool {
    let path = |url: &'_ str| url.split(['?', '#']).next().map(str::to_owned);
    let leads_away = !control.href.is_empty() && path(&control.href) != path(&page.url);
    let is_in_row = !control.row.is_empty() && control.row != control.name;
    control.role == "link" && (leads_away || is_in_row)
}
