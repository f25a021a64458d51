//! What the run has shown to be its own.
//!
//! Cleanup deletes records, and it must never delete one that was there before the run. So a record
//! counts as the run's only if a write that passed its check held the run id, and a captured id
//! only if it came from such a write or from a place on the page that shows the run id. The run
//! also counts what it created and has not removed, to report it as left behind.

use serde_json::Value;
use url::Url;

use super::checks::{CheckResults, StepChecks, Subject};
use crate::qa::contract::{Check, Step, names_in};
use crate::qa::judge;
use crate::qa::model::evidence::Exchange;

#[derive(Default)]
pub(super) struct Ownership {
    /// The names of captures that identify a record of this run.
    captures: Vec<String>,
    /// A write that passed its check held the run id.
    has_written_run_id: bool,
    creations: Vec<Creation>,
    /// The addresses of the DELETE requests that succeeded.
    deleted: Vec<Url>,
    /// A fresh read showed that a write had removed a record.
    has_seen_removal: bool,
}

/// A successful POST that held the run id.
struct Creation {
    description: String,
    /// Its step went as written, so the scenario's cleanup was written with it in mind.
    is_expected: bool,
}

/// What one step did.
pub(super) struct StepEffects<'a> {
    pub step: &'a Step,
    pub checks: &'a StepChecks,
    pub results: &'a CheckResults,
    pub exchanges: &'a [Exchange],
    pub has_gone_well: bool,
    pub is_cleanup: bool,
}

impl Ownership {
    pub(super) fn track_created_records(&mut self, effects: &StepEffects) {
        let created = effects.creations();
        self.has_written_run_id |= effects.has_written_run_id();
        self.track_captures(effects, &created);
        let deletions = effects.exchanges.iter().filter(|it| is_successful_delete(it));
        self.deleted.extend(deletions.map(|exchange| exchange.url.clone()));
        if effects.is_cleanup {
            return;
        }
        // A form deletes with a POST, which only a fresh read can tell from another write.
        let shows_removal =
            created.is_empty() && effects.checks.all.iter().any(Check::shows_removal);
        let has_deleted = effects.exchanges.iter().any(|exchange| {
            is_successful_delete(exchange)
                || (shows_removal && has_succeeded(exchange) && judge::is_write(exchange))
        });
        if has_deleted && effects.has_gone_well {
            let removed = self.creations.pop();
            self.has_seen_removal |= removed.is_some() && shows_removal;
        }
        self.creations.extend(created.iter().map(|exchange| Creation {
            description: format!(
                "the record that step {} created with POST {} (it contains {})",
                effects.step.id,
                exchange.url.path(),
                effects.results.variables.run_id()
            ),
            is_expected: effects.has_gone_well || effects.has_written_run_id(),
        }));
    }

    fn track_captures(&mut self, effects: &StepEffects, created: &[&Exchange]) {
        for result in effects.results.iter() {
            for (name, value) in &result.judgement.captures {
                let is_own = match result.subject {
                    Subject::Capture(_) => self.is_own_page_capture(effects, name, value, created),
                    _ => result.judgement.owns_captures,
                };
                self.captures.retain(|known| known != name);
                if is_own {
                    self.captures.push(name.clone());
                }
            }
        }
    }

    fn is_own_page_capture(
        &self,
        effects: &StepEffects,
        name: &str,
        value: &Value,
        created: &[&Exchange],
    ) -> bool {
        let Some(selector) = &effects.step.capture[name].selector else {
            // The value is from the page's address. An id that the write was sent to is not new.
            let value = value.as_str().map_or(value.to_string(), str::to_owned);
            let was_sent_to_it = |exchange: &&Exchange| {
                exchange.url.as_str().split(['/', '=', '&', '?']).any(|part| part == value)
            };
            return effects.has_written_run_id()
                && !created.is_empty()
                && !created.iter().any(was_sent_to_it);
        };
        let variables = &effects.results.variables;
        let holds_run_id =
            |name: &&str| variables.get(name).is_some_and(|text| text.contains(variables.run_id()));
        let written = serde_json::to_string(selector).unwrap_or_default();
        self.has_written_run_id && names_in(&written).iter().any(holds_run_id)
    }

    /// Whether this cleanup step can only touch what the run made.
    pub(super) fn owns_record_of(&self, step: &Step) -> bool {
        step.is_tied(&self.captures, self.has_written_run_id)
    }

    /// Whether this DELETE found nothing because the run itself had removed the record. A 404 alone
    /// does not show that, since a mistyped path gets one too.
    pub(super) fn has_already_removed(&self, request: &Exchange) -> bool {
        request.method == "DELETE"
            && matches!(request.status, Some(404 | 410))
            && (self.deleted.contains(&request.url)
                || (self.has_seen_removal && self.creations.is_empty()))
    }

    /// Describes what the run made and did not remove.
    pub(super) fn left_behind(&self, has_cleaned_up: bool) -> Vec<String> {
        let describe = |made: &Creation| match (has_cleaned_up, made.is_expected) {
            (true, true) => None,
            // The cleanup may have removed even what its author did not expect.
            (true, false) => Some(format!("{}, unless cleanup removed it", made.description)),
            (false, _) => Some(made.description.clone()),
        };
        let mut left: Vec<_> = self.creations.iter().filter_map(describe).collect();
        left.dedup();
        left
    }
}

impl StepEffects<'_> {
    fn has_written_run_id(&self) -> bool {
        self.results.iter().any(|result| result.judgement.wrote_run_id)
    }

    fn creations(&self) -> Vec<&Exchange> {
        let is_creation = |exchange: &&Exchange| {
            exchange.method == "POST"
                && has_succeeded(exchange)
                && judge::is_write(exchange)
                && judge::payload_json(exchange)
                    .to_string()
                    .contains(self.results.variables.run_id())
        };
        self.exchanges.iter().filter(is_creation).collect()
    }
}

fn has_succeeded(exchange: &Exchange) -> bool {
    !exchange.stubbed && exchange.status.is_some_and(|status| (200..400).contains(&status))
}

fn is_successful_delete(exchange: &Exchange) -> bool {
    exchange.method == "DELETE" && has_succeeded(exchange)
}
