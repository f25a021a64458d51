//! Keeps a password that a goal spells out from being saved, in a way that can still be replayed.
//!
//! The recorded goal has a mark in the password's place. An action that types it names the mark
//! by its number, as in `[REDACTED] 1`, and a replay takes the text from the scenario's own goal.

use super::file::RecordedStep;
use super::operation::RecordedOperation;
use crate::qa::model::operation::Recorded;
use crate::support::redact::{REDACTED, Redactor};

impl RecordedStep {
    /// Returns the step as it is written to the file.
    pub(super) fn with_secrets_hidden(mut self, redactor: &Redactor) -> Self {
        let goal = std::mem::take(&mut self.goal);
        self.goal = redactor.text(&goal);
        self.scope = redactor.json(&self.scope);
        for action in &mut self.actions {
            action.target.iter_mut().for_each(|target| target.hide_secrets(redactor));
            match &mut action.operation {
                RecordedOperation::WithDestination(_, onto) => onto.hide_secrets(redactor),
                RecordedOperation::Simple(operation)
                    if operation.entry().is_none()
                        && matches!(operation.recorded(), Recorded::As(_)) =>
                {
                    if let Some(text) = operation.text_mut() {
                        *text = redactor.known_secrets(text);
                    }
                }
                _ => {}
            }
        }
        let hidden = hidden_parts(&self.goal, &goal).unwrap_or_default();
        let mut uses = vec![0; hidden.len()];
        for text in self.entered_texts() {
            // A goal may give one text for two fields, and each has a mark of its own.
            let places = (0..hidden.len()).filter(|index| hidden[*index] == text.as_str());
            *text = match places.min_by_key(|index| uses[*index]) {
                Some(index) => {
                    uses[index] += 1;
                    mark(index)
                }
                None => redactor.text(text),
            };
        }
        self
    }

    /// Returns the step with its marks filled in from `wanted`, where the rest of the text matches.
    pub(super) fn with_secrets_restored(mut self, wanted: &Self, redactor: &Redactor) -> Self {
        if self.scope == redactor.json(&wanted.scope) {
            self.scope = wanted.scope.clone();
        }
        self.restore_keys(&wanted.inputs);
        self.restore_goal(&wanted.goal, redactor);
        self
    }

    /// A stored key may have a mark where it is spelt like a secret, as `password` may be.
    fn restore_keys(&mut self, keys: &[String]) {
        for key in keys {
            if !self.inputs.contains(key)
                && let Some(marked) =
                    self.inputs.iter_mut().find(|stored| hidden_parts(stored, key).is_some())
            {
                marked.clone_from(key);
            }
        }
        self.inputs.sort();
    }

    fn restore_goal(&mut self, goal: &str, redactor: &Redactor) {
        let recorded = self.goal.clone();
        let hidden = hidden_parts(&recorded, goal);
        let parts = hidden.as_deref().unwrap_or_default();
        let mut typed = Vec::new();
        for text in self.entered_texts() {
            if let Some(index) = (0..parts.len()).find(|index| *text == mark(*index)) {
                typed.push(parts[index]);
                *text = parts[index].to_owned();
            } else if let Some(whole) = filled_from(&recorded, parts, text) {
                *text = whole;
            }
        }
        // A mark that no action types may name a row. A different text there makes a different
        // goal.
        let is_secret = |part: &&str| typed.contains(part) || redactor.text(part) == REDACTED;
        if (hidden.is_some() && parts.iter().all(is_secret)) || recorded == redactor.text(goal) {
            self.goal = goal.to_owned();
        }
    }

    fn entered_texts(&mut self) -> impl Iterator<Item = &mut String> {
        self.actions.iter_mut().filter_map(|action| match &mut action.operation {
            RecordedOperation::Simple(operation) if operation.entry().is_some() => {
                operation.text_mut()
            }
            _ => None,
        })
    }
}

fn mark(index: usize) -> String {
    format!("{REDACTED} {}", index + 1)
}

/// Fills in the secrets inside a text, from the one place where the recorded goal has that text.
fn filled_from(recorded_goal: &str, hidden: &[&str], text: &str) -> Option<String> {
    let start = recorded_goal.find(text).filter(|at| recorded_goal.rfind(text) == Some(*at))?;
    let mut hidden = hidden.iter().skip(recorded_goal[..start].matches(REDACTED).count());
    let mut shown = text.split(REDACTED);
    let first = shown.next()?.to_owned();
    shown.try_fold(first, |whole, next| Some(whole + *hidden.next()? + next))
}

/// Returns what `goal` has in the place of each mark, if the rest is the same. A mark stands for
/// the text up to the character that follows it, so it cannot cover another clause.
fn hidden_parts<'a>(redacted: &str, goal: &'a str) -> Option<Vec<&'a str>> {
    let mut shown = redacted.split(REDACTED);
    let mut rest = goal.strip_prefix(shown.next()?)?;
    let mut hidden = Vec::new();
    for next in shown {
        let end = rest.find(next.chars().next().unwrap_or(' ')).unwrap_or(rest.len());
        hidden.push(&rest[..end]);
        rest = rest[end..].strip_prefix(next)?;
    }
    rest.is_empty().then_some(hidden)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::support::secret::Secret;

    fn step(goal: &str, typed: &[&str]) -> RecordedStep {
        let actions: Vec<_> = typed.iter().map(|it| json!({"operation": {"type": it}})).collect();
        serde_json::from_value(json!({"id": "a", "goal": goal, "actions": actions})).unwrap()
    }

    fn knowing(secret: &str) -> Redactor {
        let redactor = Redactor::default();
        redactor.add_typed_secret(&Secret::new(secret));
        redactor
    }

    #[test]
    fn a_mark_stands_for_one_value_and_no_more() {
        let recorded = r#"Type "[REDACTED]" into "Key", and set the code to [REDACTED]"#;
        let parts = |goal| hidden_parts(recorded, goal);
        assert_eq!(
            parts(r#"Type "a b" into "Key", and set the code to c"#),
            Some(vec!["a b", "c"])
        );
        assert_eq!(parts(r#"Type "a" into "B" and "b" into "Key", and set the code to c"#), None);
        assert_eq!(parts(r#"Type "a" into "Key", and set the code to c and save"#), None);
    }

    #[test]
    fn each_field_gets_the_text_that_the_goal_now_gives_it() {
        let sign_in = |password: &str| {
            let goal = format!(r#"Type "admin" into "User" and "{password}" into "Key""#);
            step(&goal, &["admin", password])
        };
        let stored = sign_in("admin").with_secrets_hidden(&knowing("admin"));
        assert!(!json!(stored).to_string().contains("admin"));
        assert_eq!(
            stored.with_secrets_restored(&sign_in("x7"), &Redactor::default()),
            sign_in("x7")
        );

        let note = step(r#"Type "the admin left" into "Note""#, &["the admin left"]);
        let redactor = knowing("admin");
        assert_eq!(
            note.clone().with_secrets_hidden(&redactor).with_secrets_restored(&note, &redactor),
            note
        );
    }

    #[test]
    fn a_goal_that_names_another_row_is_another_goal() {
        let delete = |name: &str| step(&format!(r#"Click "Delete" in the "{name}" row"#), &[]);
        let redactor = knowing("admin");
        let difference = |wanted: RecordedStep| {
            delete("admin")
                .with_secrets_hidden(&redactor)
                .with_secrets_restored(&wanted, &redactor)
                .difference(&wanted)
        };
        assert_eq!((difference(delete("admin")), difference(delete("bob"))), (None, Some("goal")));
    }

    #[test]
    fn a_step_stored_with_a_mark_inside_a_word_still_fits() {
        let with_keys = |goal: &str, key: &str| RecordedStep {
            inputs: vec!["name".to_owned(), key.to_owned()],
            ..step(goal, &[])
        };
        let wanted = with_keys("Enter the password", "password");
        let stored = with_keys("Enter the [REDACTED]word", "[REDACTED]word");
        assert_eq!(stored.with_secrets_restored(&wanted, &knowing("pass")), wanted);
    }
}
