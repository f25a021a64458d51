//! Decides which typed texts get the run id, and which are secrets.

use super::recorded::Recorded;
use crate::qa::commands::draft::{is_words, marked, takes_free_text};
use crate::qa::model::observation::Control;
use crate::support::env::{self, Env};
use crate::support::redact::{Redactor, is_password_name};
use crate::support::secret::Secret;

/// A field with one of these words takes a text that exists already.
const GIVEN_TEXT_WORDS: [&str; 6] = ["code", "coupon", "voucher", "captcha", "token", "confirm"];

/// A field whose name ends in one of these takes a secret, however short.
const SECRET_ENDINGS: [&str; 6] =
    ["pin", "cvc", "cvv", "card number", "cardnumber", "security code"];
const SECRET_AUTOCOMPLETES: [&str; 2] = ["cc-number", "cc-csc"];

/// Gives a new record a name of its own, so that each run can make it again.
#[derive(Default)]
pub(super) struct Marks {
    pub is_on: bool,
    /// Each text that got the run id, as it was typed and as it became.
    made: Vec<(String, String)>,
}

impl Marks {
    /// Returns the text with the run id, if it should get it. `step` has the entry as its last action.
    pub(super) fn marked(&self, step: &[Recorded], run_id: &str) -> Option<String> {
        let (entry, earlier) = step.split_last()?;
        let (control, text) = (entry.control()?, entry.operation.text()?);
        let field = control.field.as_ref()?;
        if !self.is_on || entry.secret.is_some() || field.list.is_some() || text.contains(run_id) {
            return None;
        }
        // The person means the record that they named so before.
        if let Some((_, marked)) = self.made.iter().find(|(typed, _)| typed == text) {
            return Some(marked.clone());
        }
        let form = || entry.page.controls.iter().filter(|it| it.form_id == control.form_id);
        let is_marked = |it: &Recorded| it.operation.text().is_some_and(|it| it.contains(run_id));
        let has_mark = earlier.iter().any(is_marked);
        if let Some((name, host)) = text.split_once('@').filter(|_| field.input_type == "email") {
            // A new account needs a new address too. Mail to this one still arrives.
            let signs_up = form().filter(|it| it.is_password()).count() > 1;
            return (has_mark || signs_up).then(|| format!("{name}+{run_id}@{host}"));
        }
        let edits_own_record = form()
            .filter(|it| it.node != control.node)
            .flat_map(|it| &it.field)
            .any(|it| it.value.contains(run_id));
        let label = control.label().unwrap_or_default().to_lowercase();
        let is_given = label.split(' ').any(|word| GIVEN_TEXT_WORDS.contains(&word));
        let names_record = is_words(text) && takes_free_text(control, &entry.page) && !is_given;
        (names_record && !has_mark && !edits_own_record).then(|| marked(text, run_id))
    }

    pub(super) fn note(&mut self, typed: &str, marked: &str) {
        self.made.push((typed.to_owned(), marked.to_owned()));
    }
}

pub(super) fn is_secret(control: &Control, text: &str, redactor: &Redactor) -> bool {
    let name = control.field.as_ref().map(|field| field.name.clone());
    let mut names = control.fixture_key().into_iter().chain(name);
    // What is typed into a list only filters it.
    let plain = control.field.as_ref().filter(|field| field.list.is_none());
    let is_hinted = plain.is_some_and(|field| {
        SECRET_AUTOCOMPLETES.iter().any(|it| field.autocomplete.ends_with(it))
    });
    let is_named = |name: String| {
        redactor.is_secret_under(&name, text) || (plain.is_some() && names_secret(&name))
    };
    !text.is_empty()
        && (control.is_password() || is_hinted || redactor.is_secret(text) || names.any(is_named))
}

/// Returns true if the answer to a `prompt` with this question is a secret.
pub(super) fn is_secret_answer(question: &str, text: &str, redactor: &Redactor) -> bool {
    let is_asked_for = names_secret(question) || question.split_whitespace().any(names_secret);
    !text.is_empty()
        && (is_asked_for || redactor.is_secret(text) || redactor.is_secret_under(question, text))
}

fn names_secret(name: &str) -> bool {
    let words = name.split(|it: char| !it.is_alphabetic()).filter(|it| !it.is_empty());
    let words: String = words.flat_map(|word| [" ", word]).collect();
    let words = words.to_lowercase();
    is_password_name(name) || SECRET_ENDINGS.iter().any(|it| words.ends_with(&format!(" {it}")))
}

/// Returns the environment variable that a field's secret would first be looked for in.
pub(super) fn variable_of(control: &Control) -> String {
    let key = control.fixture_key().unwrap_or_default().to_uppercase();
    let words = key.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let words: Vec<_> = words.take(4).collect();
    format!("QA_{}", if words.is_empty() { "PASSWORD".to_owned() } else { words.join("_") })
}

/// The variables of the secrets that the person has typed.
#[derive(Default)]
pub(super) struct SecretVariables(Vec<(Secret, String)>);

impl SecretVariables {
    /// Returns a variable that has no other value. This process then knows it, for a replay.
    pub(super) fn name(&mut self, control: &Control, secret: &Secret) -> String {
        if let Some((_, name)) = self.0.iter().find(|(known, _)| known == secret) {
            return name.clone();
        }
        let (first, set) = (variable_of(control), Env::load().unwrap_or_default());
        let mut names = [first.clone()].into_iter().chain((2..).map(|it| format!("{first}_{it}")));
        let name = names.find(|name| set.get(name).is_none_or(|it| it.value == *secret));
        let name = name.unwrap_or_default();
        env::remember(&name, secret.clone());
        self.0.push((secret.clone(), name.clone()));
        name
    }
}
