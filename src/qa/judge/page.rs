//! Checks of the page as it is now, and captures from it.

use regex::Regex;
use serde_json::{Map, Value, json};
use unicode_normalization::UnicodeNormalization;

use super::{Judgement, Verified, counted, settle, unknown, unmet};
use crate::qa::contract::{Assertion, PageCapture, Variables};
use crate::qa::evidence::{ElementFacts, PageFacts};
use crate::support::redact::REDACTED;
use crate::support::text::fold_spaces;

const HIDDEN_MATCH: &str = "it holds on an element that a person cannot see";

/// Judges an assertion, as written, on the page and the matches of its selector.
pub(crate) fn page(assertion: &Assertion, variables: &Variables, facts: &PageFacts) -> Judgement {
    // Everything is absent from the browser's own error page.
    if facts.url.starts_with("chrome-error:") {
        return Judgement::unknown("the page did not load");
    }
    let all = facts.elements.as_slice();
    let visible: Vec<_> = all.iter().filter(|element| element.visible).collect();
    settle(|| {
        Ok(match variables.expand_all(assertion)? {
            Assertion::Equals { expected, .. } => {
                raw(all, &expected, "text", |one| json!(one.text_content), |text| *text == expected)
            }
            Assertion::Contains { expected, .. } => {
                let holds = |text: &Value| {
                    text.as_str().zip(expected.as_str()).is_some_and(|(t, e)| t.contains(e))
                };
                raw(all, &expected, "text", |one| json!(one.text_content), holds)
            }
            Assertion::Attribute { expected, .. } => {
                let expected = json!(expected);
                raw(
                    all,
                    &expected,
                    "attribute",
                    |one| json!(one.attribute),
                    |found| *found == expected,
                )
            }
            Assertion::Count { expected, .. } => {
                let verified = require(all.len() == expected, || match_count(all.len()));
                let hidden = all.len() - visible.len();
                let warning =
                    format!("it counts {} that a person cannot see", counted(hidden, "element"));
                Judgement::of(expected, all.len(), verified)
                    .warning((hidden > 0).then_some(warning))
            }
            Assertion::Visible { .. } => {
                let verified = require(!visible.is_empty(), || none_visible(all));
                Judgement::of("visible", visibility(all, &visible), verified)
            }
            Assertion::Hidden { .. } => {
                let detail =
                    || format!("a person can see {}", counted(visible.len(), "matching element"));
                Judgement::of(
                    "hidden",
                    visibility(all, &visible),
                    require(visible.is_empty(), detail),
                )
            }
            Assertion::Text { expected, contains, matches, every, .. } => {
                text(&TextTest { expected, contains, matches }, every, all, &visible)
            }
            Assertion::Value { expected, .. } => value(&expected, control(all, &visible)),
            Assertion::State { checked, enabled, focused, expanded, .. } => {
                state([checked, enabled, focused, expanded], control(all, &visible))
            }
            Assertion::Url(wanted) => super::address::url(&wanted, facts),
            Assertion::Title { expected } => {
                let verified = require(as_read(&expected) == as_read(&facts.title), || {
                    "the title differs".into()
                });
                Judgement::of(expected, &facts.title, verified)
            }
            other => Judgement::unknown(format!("`{}` is not a check of the page", other.kind())),
        })
    })
}

fn require(holds: bool, detail: impl FnOnce() -> String) -> Verified {
    if holds { Ok(()) } else { unmet(detail()) }
}

/// Text as a person reads it: spacing folded, and accents in one encoding.
fn as_read(text: &str) -> String {
    fold_spaces(text).nfc().collect()
}

fn compile(pattern: &str) -> Verified<Regex> {
    Regex::new(pattern).or_else(|_| unknown(format!("`{pattern}` is not a regular expression")))
}

fn match_count(count: usize) -> String {
    match count {
        0 => "nothing matches the selector".into(),
        _ => format!("the selector matches {}", counted(count, "element")),
    }
}

fn none_visible(all: &[ElementFacts]) -> String {
    match all.len() {
        0 => match_count(0),
        count => format!("{}, but a person can see none", match_count(count)),
    }
}

fn visibility(all: &[ElementFacts], visible: &[&ElementFacts]) -> &'static str {
    match (all, visible) {
        ([], _) => "no match",
        (_, []) => "hidden",
        _ => "visible",
    }
}

fn not_one<T>(count: usize) -> Verified<T> {
    let advice = if count > 1 { "; narrow it to one with `within` or `has_text`" } else { "" };
    unmet(match_count(count) + advice)
}

/// The checks of raw DOM, which take hidden elements too.
fn raw(
    all: &[ElementFacts],
    expected: &Value,
    what: &str,
    read: impl Fn(&ElementFacts) -> Value,
    holds: impl Fn(&Value) -> bool,
) -> Judgement {
    let [one] = all else { return Judgement::of(expected, (), not_one(all.len())) };
    let found = read(one);
    let folded = |value: &Value| value.as_str().map(fold_spaces);
    let verified = require(holds(&found), || match folded(&found) == folded(expected) {
        true if what == "text" => "only the spacing differs; a `text` assertion folds it".into(),
        _ => format!("the {what} differs"),
    });
    Judgement::of(expected, found, verified).warning((!one.visible).then_some(HIDDEN_MATCH))
}

struct TextTest {
    expected: Option<String>,
    contains: Option<String>,
    matches: Option<String>,
}

fn text(
    test: &TextTest,
    every: bool,
    all: &[ElementFacts],
    visible: &[&ElementFacts],
) -> Judgement {
    let verify = || {
        let regex = test.matches.as_deref().map(compile).transpose()?;
        let (whole, part) =
            (test.expected.as_deref().map(as_read), test.contains.as_deref().map(as_read));
        let holds = |text: &String| {
            let text = as_read(text);
            whole.as_ref().is_none_or(|whole| text == *whole)
                && part.as_ref().is_none_or(|part| text.contains(part))
                && regex.as_ref().is_none_or(|regex| regex.is_match(&text))
        };
        let differs = |one: &&ElementFacts| !holds(&one.visible_text) && !holds(&one.shown_text);
        match (visible.len(), visible.iter().position(differs)) {
            (0, _) => unmet(none_visible(all)),
            (count @ 2.., _) if !every => not_one(count),
            (_, None) => Ok(()),
            (1, _) => unmet("the text differs"),
            (count, Some(index)) => {
                unmet(format!("the text of match {} of {count} differs", index + 1))
            }
        }
    };
    let expected = match test {
        TextTest { contains: Some(part), .. } => json!({ "contains": part }),
        TextTest { matches: Some(pattern), .. } => json!({ "matches": pattern }),
        TextTest { expected, .. } => json!(expected),
    };
    let observed = match visible {
        [] => Value::Null,
        [one] => json!(one.visible_text),
        many => many.iter().take(20).map(|one| json!(one.visible_text)).collect(),
    };
    Judgement::of(expected, observed, verify())
}

/// The one match. A restyled control may itself be hidden, so that alone does not rule it out.
fn control<'a>(
    all: &'a [ElementFacts],
    visible: &[&'a ElementFacts],
) -> Verified<&'a ElementFacts> {
    match (all, visible) {
        ([one], _) => Ok(one),
        (_, [one]) => Ok(one),
        _ => not_one(all.len()),
    }
}

fn value(expected: &str, control: Verified<&ElementFacts>) -> Judgement {
    let one = match control {
        Ok(one) => one,
        Err(objection) => return Judgement::of(expected, (), Err(objection)),
    };
    let is_expected = |text: &String| text.nfc().eq(expected.nfc());
    let verified = match &one.value {
        None => unmet("the match is not a control that holds a value"),
        Some(held) => require(is_expected(held) || one.value_label.iter().any(is_expected), || {
            "the value differs".into()
        }),
    };
    let shown =
        |text: &str| if one.secret && !text.is_empty() { REDACTED.into() } else { text.to_owned() };
    let observed =
        one.value_label.as_ref().filter(|label| !label.is_empty()).or(one.value.as_ref());
    Judgement::of(shown(expected), observed.map(|text| shown(text)), verified)
        .warning((!one.visible).then_some(HIDDEN_MATCH))
}

fn state(wanted: [Option<bool>; 4], control: Verified<&ElementFacts>) -> Judgement {
    let names = ["checked", "enabled", "focused", "expanded"];
    let asked = |states: [Option<bool>; 4]| -> Map<_, _> {
        let indexes = (0..names.len()).filter(|index| wanted[*index].is_some());
        indexes.map(|index| (names[index].to_owned(), json!(states[index]))).collect()
    };
    let expected = asked(wanted);
    let one = match control {
        Ok(one) => one,
        Err(objection) => return Judgement::of(expected, (), Err(objection)),
    };
    let observed = asked([one.checked, Some(one.enabled), Some(one.focused), one.expanded]);
    let verified = match observed.iter().find(|(name, found)| expected[*name] != **found) {
        None => Ok(()),
        Some((name, Value::Null)) => unmet(format!("the match has no `{name}` state")),
        Some((name, found)) => unmet(format!("`{name}` is {found}")),
    };
    Judgement::of(expected, observed, verified).warning((!one.visible).then_some(HIDDEN_MATCH))
}

/// Reads one of a step's `capture` values. `facts` holds the matches of its selector.
pub(crate) fn page_capture(
    name: &str,
    capture: &PageCapture,
    variables: &Variables,
    facts: &PageFacts,
) -> Judgement {
    settle(|| {
        let pattern = capture.url.as_ref().or(capture.matches.as_ref());
        let pattern = pattern.map(|pattern| variables.expand_regex(pattern)).transpose()?;
        let read = source(capture, facts).and_then(|source| {
            let picked = match pattern.as_deref().map(compile).transpose()? {
                None => Some(source),
                Some(regex) => regex.captures(source).and_then(|found| {
                    found.get(usize::from(found.len() > 1)).map(|part| part.as_str())
                }),
            };
            let picked = picked.filter(|text| !text.is_empty());
            picked.map_or_else(|| unmet(format!("there is nothing to capture as `{name}`")), Ok)
        });
        let expected = json!({ "capture": name, "matches": pattern });
        Ok(match read {
            Ok(text) => {
                let captures = vec![(name.to_owned(), json!(text))];
                Judgement { captures, ..Judgement::of(expected, text, Ok(())) }
            }
            Err(objection) => Judgement::of(expected, (), Err(objection)),
        })
    })
}

fn source<'a>(capture: &PageCapture, facts: &'a PageFacts) -> Verified<&'a str> {
    if capture.url.is_some() {
        return Ok(&facts.url);
    }
    let visible: Vec<_> = facts.elements.iter().filter(|element| element.visible).collect();
    let one = control(&facts.elements, &visible)?;
    match (&capture.attribute, &one.value) {
        (Some(_), _) => Ok(one.attribute.as_deref().unwrap_or_default()),
        _ if one.secret => unknown("a password field cannot be captured"),
        (None, Some(value)) => Ok(value),
        (None, None) => Ok(&one.visible_text),
    }
}
