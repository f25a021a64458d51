//! Which of a step's texts are passwords, as far as that can be told before they are typed.

use super::goal::{self, Instruction};
use super::{Input, InputValue, Task, fixtures, roles};
use crate::qa::contract::{Step, Variables};
use crate::qa::language::label;
use crate::qa::language::normalize::normalize;
use crate::qa::model::observation::{Control, Observation};
use crate::support::redact::is_password_name;
use crate::support::secret::Secret;

/// Returns the fixtures that belong in a password field of `page`, and the quotations that the goal
/// puts into such a field or into one with a similar name.
pub(crate) fn passwords(step: &Step, variables: &Variables, page: &Observation) -> Vec<Secret> {
    let fields = page.controls.iter().filter(|control| control.is_password());
    let labels: Vec<_> = fields.clone().flat_map(label::labels).collect();
    let mut found = goal::quoted_passwords(
        step.goal.as_deref().unwrap_or_default(),
        &|text| variables.expand(text).unwrap_or_else(|_| text.to_owned()),
        &|name| is_password_name(name) || labels.contains(&normalize(name)),
    );
    let is_password = |name: &str| is_password_name(name) || labels.contains(&normalize(name));
    let task = Task { step: step.clone(), variables: variables.clone(), ..Task::of_goal("") };
    // This runs on every look at the page, and most goals speak of no password.
    let words = step.goal.iter().flat_map(|goal| goal.split(|it: char| !it.is_alphanumeric()));
    let may_have_one = !labels.is_empty() || words.into_iter().any(is_password_name);
    let instructions =
        if may_have_one { goal::read(&task).unwrap_or_default() } else { Vec::new() };
    for (instruction, _) in Instruction::in_every_reading(&instructions, None) {
        if let Instruction::Enter { text, field, .. } = instruction
            && is_password(&without_roles(&field.mention()))
            && !step
                .fixtures
                .keys()
                .chain(step.secrets.keys())
                .any(|key| normalize(key) == normalize(text))
            && !is_password(text)
        {
            found.push(text.clone());
        }
    }
    for action in &step.actions {
        let names =
            action.target().into_iter().flat_map(|it| [&it.label, &it.name, &it.css, &it.testid]);
        if names.flatten().any(|name| is_password(name) || name.to_lowercase().contains("password"))
        {
            found.extend(action.text.iter().filter_map(|text| variables.expand(text).ok()));
        }
    }
    let is_for_password = |key: &&String| {
        let input = Input { key: (*key).clone(), value: InputValue::Secret, is_variable: false };
        let entries = fixtures::bind(&input, page);
        entries.iter().flat_map(|entry| &entry.target).any(Control::is_password)
    };
    if fields.count() > 0 {
        let keys = step.fixtures.keys().filter(is_for_password);
        found.extend(keys.filter_map(|key| variables.get(key)));
    }
    found.into_iter().map(Secret::new).collect()
}

fn without_roles(name: &str) -> String {
    let words = name.split(' ').filter(|word| !roles::is_noun(word) && *word != "text");
    words.collect::<Vec<_>>().join(" ")
}
