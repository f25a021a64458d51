//! Decides whether a label in a goal is a control's label. Similar spelling is never enough.

use std::sync::LazyLock;

use regex::Regex;

use super::normalize::normalize;
use super::vocabulary::{DESTRUCTIVE, content};
use crate::qa::model::observation::{Control, Observation, has_letters};

static SHORTCUT: LazyLock<Regex> = LazyLock::new(|| {
    let modifier = r"(ctrl|control|cmd|command|alt|option|shift|meta) ?[+-] ?|[⌘⌥⇧⌃] ?\+? ?";
    let pattern = format!(r" ?[(\[](({modifier})+\S+|esc|f\d\d?)[)\]]$| ({modifier})+\S+$");
    Regex::new(&pattern).expect("the pattern is fixed")
});
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" ?[(\[]\d[\d,.]*[k+]?( [^()]*)?[)\]]$| \d[\d,.]*[k+%]?$|^\(?\d[\d,]*\+?\)? ")
        .expect("the pattern is fixed")
});

/// Returns true if `text` has `phrase` as whole words. Both must be normalized.
pub(crate) fn has_words(text: &str, phrase: &str) -> bool {
    places_of(text, phrase).next().is_some()
}

/// Works like `has_words`, but refuses a piece of a longer name: `api` is not in `api-backup`, and
/// `v1.2` is not in `v1.2.1`.
pub(crate) fn has_name(text: &str, phrase: &str) -> bool {
    // A phrase as long as a run id is unique, so a prefix before it does not matter.
    const SHORTEST_ID: usize = 32;
    places_of(text, phrase).any(|(before, after)| {
        let prefix = before.strip_suffix(['-', '_', '.']);
        let suffix = after.strip_prefix(['-', '_']);
        let has_prefix = prefix.is_some_and(|rest| rest.ends_with(char::is_alphanumeric));
        let has_suffix = suffix.is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
            || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric));
        let is_piece = has_prefix || is_in_other_number(before, phrase, after);
        !has_suffix && (!is_piece || phrase.len() >= SHORTEST_ID)
    })
}

/// Returns true if the phrase is part of another number, as 5 is in -5, 5,000 and 1,5.
fn is_in_other_number(before: &str, phrase: &str, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_preceded = before.ends_with(['-', '−'])
        || before.strip_suffix(',').is_some_and(|rest| rest.ends_with(is_digit));
    let goes_on = after.strip_prefix(',').is_some_and(|rest| rest.starts_with(is_digit));
    (phrase.bytes().all(|it| it.is_ascii_digit()) && is_preceded)
        || (phrase.ends_with(is_digit) && goes_on)
}

/// Returns the text before and after each occurrence of `phrase` as whole words.
fn places_of<'a>(text: &'a str, phrase: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    // Chinese and Japanese are written without spaces, so they have no word boundaries.
    let joins = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && c < '\u{2e80}');
    let first = phrase.chars().next();
    let last = phrase.chars().next_back();
    let sides = move |(start, _)| (&text[..start], &text[start + phrase.len()..]);
    text.match_indices(phrase).map(sides).filter(move |(before, after)| {
        let is_joined = (joins(first) && joins(before.chars().next_back()))
            || (joins(last) && joins(after.chars().next()));
        !phrase.is_empty() && !is_joined
    })
}

/// Returns true if `text` has `phrase` between spaces: `qa-1` is in `qa-1 Edit`, but not in
/// `qa-1-copy`.
pub(crate) fn stands_apart(text: &str, phrase: &str) -> bool {
    format!(" {text} ").contains(&format!(" {phrase} "))
}

/// Returns a normalized label without the icon glyphs and dots around its words.
pub(crate) fn without_icons(label: &str) -> &str {
    if !label.chars().any(char::is_alphabetic) {
        return label;
    }
    let mut rest = label;
    while let Some((_, after)) = rest.split_once(' ').filter(|(word, _)| !has_letters(word)) {
        rest = after;
    }
    while let Some((before, _)) = rest.rsplit_once(' ').filter(|(_, word)| !has_letters(word)) {
        rest = before;
    }
    rest.trim_end_matches(['.', '…'])
}

/// Returns a normalized label without its icons, keyboard shortcut and count.
pub(crate) fn core(label: &str) -> String {
    let plain = SHORTCUT.replace(without_icons(label), "");
    let uncounted = COUNT.replace(&plain, "");
    let has_words_left = uncounted.chars().any(char::is_alphabetic);
    without_icons(if has_words_left { &uncounted } else { &plain }).to_owned()
}

/// Works like `core`, but keeps a bare number that is in the same element as the words: "Room 3" is
/// not "Room".
pub(crate) fn core_of(control: &Control, label: &str) -> String {
    let core = core(label);
    let plain = without_icons(label);
    let rest = plain.replacen(&core, "", 1);
    let is_bare_number = rest.trim().chars().all(|c| c.is_ascii_digit() || ",.%".contains(c));
    let is_one_text = || control.row_texts.iter().any(|it| without_icons(&normalize(it)) == plain);
    if is_bare_number && is_one_text() { plain.to_owned() } else { core }
}

/// Returns true if a control's label says that it deletes or undoes something.
pub(crate) fn destroys(control: &Control) -> bool {
    content(&control.name).iter().any(|term| DESTRUCTIVE.has(&term.text))
}

/// Returns the normalized texts that label a control.
pub(crate) fn labels(control: &Control) -> Vec<String> {
    let mut texts = vec![control.name.as_str()];
    match &control.field {
        None => texts.push(&control.text),
        Some(field) => texts.extend([field.placeholder.as_str(), control.text_beside()]),
    }
    // A cell, and an editor that a cell has opened, are known by their column.
    if control.role.ends_with("cell") || (control.field.is_some() && control.name.is_empty()) {
        texts.push(&control.column);
    }
    // A letter such as the B of "Bold" is as much an icon as a symbol is.
    if !has_letters(&control.name) || (control.name.len() == 1 && control.field.is_none()) {
        texts.push(&control.description);
    }
    texts.into_iter().map(normalize).filter(|label| !label.is_empty()).collect()
}

/// How closely a control's label matches a written one. The closest comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Closeness {
    Exact,
    /// The label has a count, a shortcut, an icon or its row's text as well.
    Extended,
    /// The control is a row of a list, and these are some of its words.
    InRow,
}

/// Returns true if a goal that quotes `written` could mean this control.
pub(crate) fn bears_label(control: &Control, written: &str, page: &Observation) -> bool {
    closeness(control, &normalize(written), page).is_some()
}

/// Returns how closely the control matches `wanted`, which must be normalized.
pub(crate) fn closeness(control: &Control, wanted: &str, page: &Observation) -> Option<Closeness> {
    let labels = labels(control);
    if labels.iter().any(|label| label == wanted) {
        return Some(Closeness::Exact);
    }
    let wanted = wanted.strip_suffix('.').filter(|bare| has_letters(bare)).unwrap_or(wanted);
    let mut holding = labels.iter().filter(|label| label.contains(wanted)).peekable();
    holding.peek()?;
    if holding.any(|label| without_icons(label) == wanted || core_of(control, label) == wanted)
        || adds_only_row_text(control, wanted, page)
    {
        return Some(Closeness::Extended);
    }
    is_named_by_part(control, wanted).then_some(Closeness::InRow)
}

/// A row of a list may be named by some of its words, if `RowNaming` agrees. A short label that
/// begins with those words is a different label: "Delete account" is not "Delete".
fn is_named_by_part(control: &Control, wanted: &str) -> bool {
    let name = normalize(&control.name);
    let words = name.split(' ').count();
    let is_entry = matches!(control.role.as_str(), "link" | "clickable" | "option" | "treeitem");
    let is_row = match control.role.as_str() {
        "menuitem" | "button" | "tab" | "option" => control.is_row && words > 3,
        _ => control.is_row || (is_entry && words >= 8 && wanted.contains(' ')),
    };
    let is_longer_command =
        name.starts_with(wanted) && words <= 4 && super::vocabulary::is_verb(wanted);
    control.field.is_none() && is_row && !is_longer_command && has_words(&name, wanted)
}

fn adds_only_row_text(control: &Control, wanted: &str, page: &Observation) -> bool {
    let name = normalize(&control.name);
    if control.is_row {
        return false;
    }
    let Some(extra) = remainder(&name, wanted) else { return false };
    let row = normalize(&control.row);
    // "Delete Bob Stone" is not "Delete Bob Stone Jr" with a word of its row added.
    let is_cut = |text: String| {
        let is_longer = text != name && text.len() > name.len() - wanted.len();
        is_longer && name.contains(&text) && has_words(&text, extra)
    };
    if !has_words(&row.replacen(&name, " ", 1), extra)
        || control.row_texts.iter().map(|text| normalize(text)).any(is_cut)
    {
        return false;
    }
    // A button that shows "Delete account" may well sit under the heading "Account".
    // There the words belong to the row only if other controls are labelled in the same way.
    let is_shown = has_words(&row, &name);
    !is_shown
        || page.controls.iter().filter(|other| other.node != control.node).any(|other| {
            let other_name = normalize(&other.name);
            if other.row == control.row {
                other_name != name && other_name != extra && other_name.ends_with(extra)
            } else {
                let row = normalize(&other.row).replacen(&other_name, " ", 1);
                remainder(&other_name, wanted).is_some_and(|extra| has_words(&row, extra))
            }
        })
}

/// Returns what a name has before or after `wanted`, without the words and marks that join them.
fn remainder<'a>(name: &'a str, wanted: &str) -> Option<&'a str> {
    let is_separator = |c: char| " '-–—:,()".contains(c);
    let after = name.strip_prefix(wanted).filter(|rest| rest.starts_with(is_separator));
    let before = || name.strip_suffix(wanted).filter(|rest| rest.ends_with(is_separator));
    let extra = after.or_else(before)?.trim_matches(is_separator);
    let joined = ["for ", "of ", "to "].iter().find_map(|word| extra.strip_prefix(word));
    Some(joined.unwrap_or(extra).trim_matches(is_separator)).filter(|extra| !extra.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_counts_shortcuts_and_icons_are_extras() {
        for label in ["Inbox 3", "Inbox (12 new)", "✉ Inbox", "Inbox (Ctrl+Shift+I)", "Inbox ⌘I"]
        {
            assert_eq!(core(&normalize(label)), "inbox", "{label}");
        }
        for label in ["Inbox rules", "Inbox (shared)", "Empty inbox", "C++", "+ 1"] {
            assert_eq!(core(&normalize(label)), normalize(label));
        }
    }

    #[test]
    fn words_end_at_their_edges() {
        assert!(has_words("item 70 item 7", "item 7") && has_words("山田太郎の注文", "山田太郎"));
        assert!(!has_words("item 70", "item 7") && !has_words("renée", "ren"));
    }

    #[test]
    fn a_piece_of_a_longer_name_is_no_name() {
        for (text, piece) in
            [("jo.ann@x.com", "ann@x.com"), ("api-prod-backup", "api-prod"), ("v1.2.1", "v1.2")]
        {
            assert!(!has_name(text, piece) && has_name(&format!("{text} ({piece}),"), piece));
        }
        for text in ["owes -5", "5,000", "1,5", "5.2"] {
            assert!(!has_name(text, "5") && has_name(&format!("{text}, 5, 6"), "5"), "{text}");
        }
        let id = "0c3f86fb-665b-4110-aa38-a233346de709";
        assert!(has_name("ann@x.com", "ann") && has_name(&format!("qa-{id}"), id));
    }

    #[test]
    fn a_key_is_its_own_key_and_holds_itself() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabet: Vec<char> = "aÉe\u{301}1 :*“'(+)…⌘山\n".chars().collect();
        for _ in 0..3000 {
            let text: String = (0..8).map(|_| *random.choice(&alphabet).unwrap()).collect();
            let label = normalize(&text);
            assert_eq!(normalize(&label), label);
            assert!(label.is_empty() || has_words(&label, &label), "{label}");
            assert!(label.contains(&core(&label)), "{label}");
        }
    }
}
