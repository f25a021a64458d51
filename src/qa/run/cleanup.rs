//! Removes what this run made, and nothing else.

use serde_json::Value;
use url::Url;

use super::Journey;
use super::checks::{Check, Subject};
use super::turn::Turn;
use crate::qa::contract::{Part, Place, Step, names_in};
use crate::qa::judge;
use crate::qa::model::evidence::{Exchange, Traffic};
use crate::qa::model::record::CleanupStatus;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::StepResult;
use crate::support::deadline::Stopped;

/// What the run has shown to be its own.
#[derive(Default)]
pub(super) struct Ownership {
    /// The names of captures that identify a record of this run.
    captures: Vec<String>,
    /// A write that passed its check held the run id.
    wrote_run_id: bool,
    creations: Vec<Creation>,
    /// The addresses of the DELETE requests that succeeded.
    deleted: Vec<Url>,
    /// A fresh read showed that a write had removed a record.
    saw_removal: bool,
}

impl Ownership {
    /// Whether this DELETE found nothing because the run itself had removed the record.
    /// A 404 alone does not show that, since a mistyped path gets one too.
    pub(super) fn has_already_removed(&self, request: &Exchange) -> bool {
        request.method == "DELETE"
            && matches!(request.status, Some(404 | 410))
            && (self.deleted.contains(&request.url)
                || (self.saw_removal && self.creations.is_empty()))
    }
}

/// A successful POST that held the run id.
struct Creation {
    words: String,
    /// Its step went as written, so the cleanup was written for it.
    is_foreseen: bool,
}

impl Turn<'_, '_> {
    /// Passes on the step's captures, and notes which of them, and which writes, are the run's.
    pub(super) fn claim_effects(&mut self, traffic: &Traffic) {
        let run_id = self.variables.run_id().to_owned();
        let created: Vec<_> =
            traffic.exchanges.iter().filter(|exchange| is_creation(exchange, &run_id)).collect();
        let wrote_here = self.checks.iter().any(|check| check.judgement.wrote_run_id);
        self.journey.ownership.wrote_run_id |= wrote_here;
        for check in &self.checks {
            for (name, value) in &check.judgement.captures {
                let is_owned = check.judgement.owns_captures
                    || self.owns_from_page(check, value, wrote_here, &created);
                let owned = &mut self.journey.ownership.captures;
                owned.retain(|known| known != name);
                owned.extend(is_owned.then(|| name.clone()));
                self.journey.variables.capture(name, value.clone());
            }
        }
        let Ownership { creations, deleted, saw_removal, .. } = &mut self.journey.ownership;
        let deletions =
            traffic.exchanges.iter().filter(|it| it.method == "DELETE" && succeeded(it));
        deleted.extend(deletions.map(|exchange| exchange.url.clone()));
        let is_foreseen = self.result.status.is_success() || wrote_here;
        let shows_it_gone = created.is_empty() && self.step.checks().any(|it| it.shows_removal());
        let has_deleted = traffic.exchanges.iter().any(|exchange| {
            succeeded(exchange)
                && (exchange.method == "DELETE" || (shows_it_gone && judge::is_write(exchange)))
        });
        if has_deleted && self.result.status.is_success() && !self.result.cleanup {
            *saw_removal |= creations.pop().is_some() && shows_it_gone;
        }
        if !self.result.cleanup {
            creations.extend(created.into_iter().map(|exchange| Creation {
                words: format!(
                    "what POST {} made in step {}, marked {run_id}",
                    exchange.url.path(),
                    self.step.id
                ),
                is_foreseen,
            }));
        }
    }

    fn owns_from_page(
        &self,
        check: &Check,
        value: &Value,
        wrote_here: bool,
        created: &[&Exchange],
    ) -> bool {
        let Subject::Capture(name) = &check.subject else { return false };
        let Some(selector) = &self.step.capture[name].selector else {
            // An id that the write was sent to was there before it.
            let value = value.as_str().map_or(value.to_string(), str::to_owned);
            let names_it = |exchange: &&Exchange| {
                exchange.url.as_str().split(['/', '=', '&', '?']).any(|part| part == value)
            };
            return wrote_here && !created.is_empty() && !created.iter().any(names_it);
        };
        let written = serde_json::to_string(selector).unwrap_or_default();
        let holds_run_id = |name: &&str| {
            self.variables.get(name).is_some_and(|text| text.contains(self.variables.run_id()))
        };
        self.journey.ownership.wrote_run_id && names_in(&written).iter().any(holds_run_id)
    }
}

fn succeeded(exchange: &Exchange) -> bool {
    !exchange.stubbed && exchange.status.is_some_and(|status| (200..400).contains(&status))
}

fn is_creation(exchange: &Exchange, run_id: &str) -> bool {
    let sent = || judge::payload_json(exchange).to_string();
    exchange.method == "POST"
        && succeeded(exchange)
        && judge::is_write(exchange)
        && sent().contains(run_id)
}

impl Journey<'_> {
    pub(super) async fn clean_up(&mut self) {
        let contract = self.contract;
        let mut page_is_in_doubt = !self.has_gone_well();
        let mut skipped = false;
        for (index, step) in contract.scenario.cleanup.iter().enumerate() {
            let (obstacle, is_owned) = (self.obstacle_to_cleanup(), self.owns_record_of(step));
            // A run that leaves its record behind is no success, however well its steps went.
            let is_green = self.report.steps.iter().all(|step| step.status.is_success());
            if let Some(obstacle) = obstacle.as_ref().filter(|_| is_owned && is_green) {
                self.report.steps.push(StepResult {
                    id: step.id.clone(),
                    status: Verdict::Blocked,
                    line: contract.line_of(Place::Cleanup(index), Part::Step),
                    cleanup: true,
                    note: Some(obstacle.clone()),
                    ..StepResult::default()
                });
                continue;
            }
            let unowned = "no passing write shows that its record is this run's own";
            if let Some(reason) = obstacle.or((!is_owned).then(|| unowned.to_owned())) {
                self.report.cleanup_notes.push(format!("{}: skipped, because {reason}", step.id));
                self.report.steps_not_run.push(step.id.clone());
                skipped = true;
                continue;
            }
            // A step that went wrong may have left a dialog open, or a page that never finishes.
            let url = step.url.clone().or(page_is_in_doubt.then(|| contract.start_url.to_string()));
            let seat = self.seats.get_mut(&step.role).filter(|_| step.goal.is_some());
            let url = url.or(seat.and_then(|seat| seat.must_reload.take()).map(String::from));
            let result = self.take(&Step { url, ..step.clone() }, Place::Cleanup(index)).await;
            page_is_in_doubt = result.is_none_or(|result| !result.status.is_success());
        }
        if self.report.steps.last().is_some_and(|last| last.cleanup) {
            self.conclude_steps().await;
        }
        self.account_for_cleanup(skipped);
    }

    fn owns_record_of(&self, step: &Step) -> bool {
        let Ownership { captures, wrote_run_id, .. } = &self.ownership;
        step.is_tied(captures, *wrote_run_id) && (!self.seats.is_empty() || self.has_gone_well())
    }

    fn obstacle_to_cleanup(&self) -> Option<String> {
        if let Err(stopped) = self.deadline.check() {
            Some(match stopped {
                Stopped::Cancelled => "the run was interrupted before getting to it".to_owned(),
                Stopped::TimedOut => format!(
                    "the run's time ran out before getting to it; limits.max_seconds is {}",
                    self.limits().max_seconds.0
                ),
            })
        } else if !self.browser.is_alive() {
            Some("Chrome has gone".to_owned())
        } else {
            None
        }
    }

    fn account_for_cleanup(&mut self, skipped: bool) {
        let report = &mut self.report;
        let ran: Vec<_> = report.steps.iter().filter(|step| step.cleanup).collect();
        report.cleanup_notes.extend(ran.iter().map(|step| match &step.note {
            Some(note) => format!("{}: {}: {note}", step.id, step.status.as_str()),
            None => format!("{}: done", step.id),
        }));
        report.cleanup_status = match (ran.iter().any(|step| !step.status.is_success()), skipped) {
            (true, _) => CleanupStatus::Failed,
            (false, true) => CleanupStatus::Skipped,
            (false, false) if ran.is_empty() => CleanupStatus::None,
            (false, false) => CleanupStatus::Done,
        };
        let status = report.cleanup_status;
        let left = self
            .ownership
            .creations
            .iter()
            .filter(|made| status != CleanupStatus::Done || !made.is_foreseen);
        // Cleanup that went well may have removed even what its author did not foresee.
        let doubt = if status == CleanupStatus::Done { "perhaps " } else { "" };
        report.left_behind =
            left.map(|made| format!("{doubt}{}", self.redactor.text(&made.words))).collect();
        report.left_behind.dedup();
        if status == CleanupStatus::Failed {
            self.warn("cleanup failed, so what this run made may still be there");
        }
    }
}
