//! Runs one scenario: its steps, their checks, and the cleanup of what it made.

mod checks;
mod cleanup;
mod doubts;
mod fresh;
mod journey;
mod late_checks;
mod listing;
mod login;
mod perform;
mod probe;
mod pursue;
mod record;
mod requests;
mod screenshots;
mod seat;
mod secrets;
mod stubs;
mod turn;
mod verify;
mod window;

use std::sync::Arc;

pub(crate) use self::journey::{Faults, Journey, StepEvidence};
pub(crate) use self::login::Logins;
pub(crate) use self::screenshots::{ScreenshotMode, Screenshots};
pub(crate) use self::secrets::declared_secrets;
use crate::qa::browser::Browser;
use crate::qa::contract::{Contract, Permissions};
use crate::qa::decide::DeciderFactory;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::support::deadline::Deadline;
use crate::support::redact::Redactor;

/// What the scenarios of a suite share.
#[derive(Clone)]
pub(crate) struct Settings {
    pub permissions: Arc<Permissions>,
    pub deciders: DeciderFactory,
    pub screenshots: Option<Screenshots>,
    pub logins: Logins,
    /// Gathers the secrets of all the runs, for text that belongs to none of them.
    pub secrets: Redactor,
}

/// Runs a scenario in contexts of its own. Whatever goes wrong is in the report.
pub(crate) async fn scenario(
    browser: &Browser,
    contract: &Contract,
    settings: &Settings,
    deadline: &Deadline,
) -> Report {
    let mut journey = Journey::new(browser, contract, settings, deadline);
    journey.take_steps().await;
    journey.finish().await
}

/// The report of a run that never began.
pub(crate) fn stopped_early(contract: Option<&Contract>, verdict: Verdict, reason: &str) -> Report {
    let mut report = record::new_report(contract);
    record::add_stop(&mut report, "preflight", verdict, reason);
    if let Some(contract) = contract {
        let steps = contract.scenario.steps.iter().chain(&contract.scenario.cleanup);
        report.steps_not_run = steps.map(|step| step.id.clone()).collect();
    }
    record::conclude(&mut report, Verdict::Pass);
    report.findings.clear();
    report
}
