//! Works out which faults apply to a step, and which assertion would catch each.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use serde_json::Value;

use super::faults::{self, Fault, Injection, Tampering};
use crate::qa::browser::RequestRule;
use crate::qa::commands::draft::Inferred;
use crate::qa::contract::{Place, Step, Stub, Variables};
use crate::qa::model::evidence::Exchange;
use crate::qa::run::{Delivery, Hooks, NextAction, StepEvidence};
use crate::support::redact::Redactor;

/// One fault in one step, with what the baseline showed of that step's write.
#[derive(Clone)]
pub(super) struct FaultPlan {
    pub step: usize,
    pub fault: Fault,
    /// An assertion that passed in the baseline, and that this fault would make fail.
    pub suggestion: Option<Value>,
    /// What the user should do if no such assertion was found.
    pub advice: Option<String>,
    write: Exchange,
    route: Stub,
    variables: Variables,
    /// The index of the action that sent the write.
    action: usize,
    /// The entered text to alter.
    text: String,
}

impl FaultPlan {
    /// Plans every fault that applies to the step. Returns `None` if the step signs in or out.
    pub(super) fn all_for(
        index: usize,
        step: &Step,
        evidence: &StepEvidence,
        inferred: &Inferred,
        redactor: &Redactor,
    ) -> Option<Vec<Self>> {
        let Some((write, action)) = inferred.write.as_ref().zip(evidence.writing_actions.last())
        else {
            return Some(Vec::new());
        };
        let has_secret = !step.secrets.is_empty()
            || step.fixtures.keys().any(|key| redactor.is_secret_name(key));
        if is_login(&write.exchange, has_secret) {
            return None;
        }
        let exchange = &write.sent;
        let variables = &evidence.variables;
        let text = write
            .entered
            .iter()
            .find(|text| faults::alter(exchange, text, variables.run_id()).is_some());
        // A write that was refused stored nothing, so losing or altering it changes nothing.
        let was_accepted = write.exchange.status < Some(400);
        let applicable = [
            (Fault::DeadControl, true),
            (Fault::ServerError, exchange.status != Some(500)),
            (Fault::WrongPayload, was_accepted && text.is_some()),
            (Fault::LostWrite, was_accepted),
        ];
        let plan = |(fault, _)| {
            let (suggestion, advice) = remedy(fault, &write.check, inferred.fresh.as_ref());
            Self {
                step: index,
                fault,
                suggestion,
                advice,
                write: exchange.clone(),
                route: route_of(&write.check),
                variables: variables.clone(),
                action: *action,
                text: text.cloned().unwrap_or_default(),
            }
        };
        Some(applicable.into_iter().filter(|(_, applies)| *applies).map(plan).collect())
    }

    fn tampering(&self, current: &Variables) -> Option<Tampering> {
        match self.fault {
            Fault::DeadControl => None,
            Fault::ServerError => Some(Tampering::Answer(faults::server_error(&self.write))),
            Fault::LostWrite => {
                faults::replay(&self.write, &self.variables, current).map(Tampering::Answer)
            }
            Fault::WrongPayload => {
                let named =
                    self.variables.pairs().into_iter().find(|(_, value)| *value == self.text);
                let literal = || self.text.replace(self.variables.run_id(), current.run_id());
                let text = named.and_then(|(name, _)| current.get(&name)).unwrap_or_else(literal);
                Some(Tampering::Alter { text, run_id: current.run_id().to_owned() })
            }
        }
    }
}

fn is_login(write: &Exchange, has_secret: bool) -> bool {
    let path = write.url.path().to_lowercase().replace(['-', '_'], "");
    match path.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default() {
        "login" | "signin" | "logout" | "signout" => true,
        "session" | "sessions" | "token" | "auth" | "authenticate" => has_secret,
        _ => false,
    }
}

/// Returns the assertion that would catch the fault, or else advice on how to write one.
fn remedy(fault: Fault, network: &Value, fresh: Option<&Value>) -> (Option<Value>, Option<String>) {
    let checks_payload = network.get("payload_contains").is_some();
    let check = match fault {
        Fault::DeadControl | Fault::ServerError => Some(network),
        Fault::WrongPayload if checks_payload => Some(network),
        Fault::WrongPayload | Fault::LostWrite => fresh,
    };
    let advice = "put {{run_id}} into a fixture, and read that record back with a `persistence` or \
                  `fresh_page` assertion; none of the app's own reads showed it";
    (check.cloned(), check.is_none().then(|| advice.to_owned()))
}

/// Returns a stub that matches the write in any run. Each path segment with a placeholder becomes
/// `*`.
fn route_of(network: &Value) -> Stub {
    let text = |field: &str| network[field].as_str().map(String::from);
    let path = text("path").unwrap_or_default();
    let segments: Vec<_> =
        path.split('/').map(|segment| if segment.contains("{{") { "*" } else { segment }).collect();
    Stub {
        method: text("method"),
        path: segments.join("/"),
        graphql: text("graphql"),
        ..Stub::default()
    }
}

/// Injects the planned fault into one run.
pub(super) struct FaultInjector {
    plan: FaultPlan,
    injection: OnceLock<Arc<Injection>>,
    has_withheld_input: AtomicBool,
}

impl FaultInjector {
    pub(super) fn new(plan: FaultPlan) -> Self {
        Self { plan, injection: OnceLock::new(), has_withheld_input: AtomicBool::new(false) }
    }

    pub(super) fn was_injected(&self) -> bool {
        self.has_withheld_input.load(Ordering::Relaxed)
            || self.injection.get().is_some_and(|one| one.was_injected())
    }
}

#[async_trait]
impl Hooks for FaultInjector {
    fn request_rule(&self, step: Place, variables: &Variables) -> Option<Arc<dyn RequestRule>> {
        if step != Place::Step(self.plan.step) {
            return None;
        }
        let tampering = self.plan.tampering(variables)?;
        let injection = || Arc::new(Injection::new(self.plan.route.clone(), tampering));
        Some(self.injection.get_or_init(injection).clone())
    }

    async fn before_action(&self, action: NextAction) -> Delivery {
        let committing = NextAction { step: Place::Step(self.plan.step), index: self.plan.action };
        if self.plan.fault != Fault::DeadControl || action != committing {
            return Delivery::Send;
        }
        self.has_withheld_input.store(true, Ordering::Relaxed);
        Delivery::Pretend
    }
}
