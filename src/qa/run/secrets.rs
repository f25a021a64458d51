//! Finds a run's secrets as early as they can be known.

use super::Journey;
use super::turn::Turn;
use crate::qa::contract::{Contract, Step, Variables};
use crate::qa::decide::passwords;
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::support::env::Env;
use crate::support::redact::Redactor;
use crate::support::secret::Secret;

/// A shorter fixture under a name such as `Show password` may be a checkbox's state or an option.
const SHORTEST_CREDENTIAL: usize = 10;

/// The values of the `secrets` of a contract and its logins, as far as they are set.
pub(crate) fn declared_secrets(contract: &Contract) -> Vec<Secret> {
    let logins = contract.login.iter().chain(contract.logins.values()).map(|login| &**login);
    let steps = logins.chain([contract]).flat_map(|each| each.scenario.all_steps());
    let env = Env::load().unwrap_or_default();
    let names = steps.flat_map(|(_, step)| step.secrets.values());
    names.filter_map(|name| Some(env.get(name)?.value)).collect()
}

/// The texts of a step that its wording, or the fields of `page`, show to be secrets.
fn secrets_in(
    step: &Step,
    variables: &Variables,
    page: &Observation,
    redactor: &Redactor,
) -> Vec<Secret> {
    let named = step.fixtures.keys().filter_map(|key| {
        let text = variables.get(key)?;
        let is_secret = redactor.is_secret_name(key)
            || (redactor.is_sensitive_field(key) && text.len() >= SHORTEST_CREDENTIAL);
        is_secret.then(|| Secret::new(text))
    });
    named.chain(passwords(step, variables, page)).collect()
}

impl Journey<'_> {
    /// A page may show a secret before the step that types it.
    pub(super) fn keep_foreseen_secrets(&mut self) {
        let contract = self.contract;
        declared_secrets(contract).iter().for_each(|secret| self.keep_secret(secret));
        for (_, step) in contract.scenario.all_steps() {
            self.keep_secrets_of(step, &Observation::default());
        }
    }

    /// Call it before a model is shown the step or the page.
    pub(crate) fn keep_secrets_of(&mut self, step: &Step, page: &Observation) {
        let variables = self.variables.for_step(step).unwrap_or_else(|_| self.variables.clone());
        for secret in secrets_in(step, &variables, page, &self.redactor) {
            self.keep_secret(&secret);
        }
    }
}

impl Turn<'_, '_> {
    /// What goes into a password field is a secret, whatever supplied it.
    pub(super) fn keep_password_of(&mut self, action: &Action) {
        let text = match &action.operation {
            Operation::Type(Entry::Literal(text)) => Some(text.clone()),
            Operation::Type(Entry::Input(key)) => self.variables.get(key),
            _ => None,
        };
        if let Some(text) = text
            && action.target.as_ref().is_some_and(Control::is_password)
        {
            self.journey.keep_secret(&Secret::new(text));
        }
    }
}
