//! Turns a run's raw evidence into its redacted report.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{Settings, listing};
use crate::qa::browser::Browser;
use crate::qa::contract::Contract;
use crate::qa::decide::DeciderFactory;
use crate::qa::judge;
use crate::qa::model::evidence::{Body, Exchange, Headers, Progress, Traffic};
use crate::qa::model::record::{AssertionResult, Candidate, ConsoleRecord, ExchangeRecord};
use crate::qa::model::verdict::Verdict;
use crate::qa::report::{REPORT_VERSION, Report, StepResult};
use crate::support::redact::{REDACTED, Redactor};
use crate::support::text::shorten;

/// The judge sees everything. These limits only keep a report readable.
const LONGEST_TEXT: usize = 4000;
const LARGEST_JSON: usize = 64 << 10;

pub(super) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(super) fn now_ms() -> u64 {
    milliseconds(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub(super) fn new_report(contract: Option<&Contract>) -> Report {
    let fresh_id = || uuid::Uuid::new_v4().to_string();
    let run_id = |contract: &Contract| contract.scenario.run_id.clone().unwrap_or_else(fresh_id);
    let builtin = DeciderFactory::builtin();
    let mut report = Report {
        report_version: REPORT_VERSION.to_owned(),
        scenario_name: contract.map_or("unloaded", |contract| &contract.scenario.name).to_owned(),
        scenario_file: contract.and_then(|contract| contract.path.clone()),
        run_id: contract.map_or("unloaded".to_owned(), run_id),
        model_provider: builtin.provider().to_owned(),
        started_at_ms: now_ms(),
        execution_mode: "isolated".to_owned(),
        warnings: contract.map(Contract::warnings).unwrap_or_default(),
        ..Report::default()
    };
    report.session_stats.jev = serde_json::to_value(builtin.usage()).unwrap_or_default();
    report
}

pub(super) fn describe_setting(report: &mut Report, browser: &Browser, settings: &Settings) {
    report.model_provider = settings.deciders.provider().to_owned();
    report.model_used = settings.deciders.model();
    if browser.is_attached() {
        report.execution_mode = "attach".to_owned();
    }
    let screenshots = settings.screenshots.as_ref();
    let every = screenshots.and_then(|screenshots| screenshots.every);
    let metadata = [
        ("policy_mode", if settings.permissions.policy.goal_only { "goal_only" } else { "policy" }),
        (
            "screenshot_mode",
            screenshots.map_or("disabled", |screenshots| screenshots.mode.as_str()),
        ),
        ("screenshot_every", &every.map_or("1".to_owned(), |every| every.to_string())),
    ];
    report.metadata.extend(metadata.map(|(key, value)| (key.to_owned(), value.to_owned())));
}

pub(super) fn add_stop(report: &mut Report, id: &str, status: Verdict, reason: &str) {
    let note = Some(Redactor::default().text(reason));
    report.steps.push(StepResult { id: id.to_owned(), status, note, ..StepResult::default() });
}

/// Gives the verdict and the totals. The first step that did not go well decides, in cleanup too.
pub(super) fn conclude(report: &mut Report, success: Verdict) {
    let first_trouble = report.steps.iter().find(|step| !step.status.is_success());
    let nothing_ran = report.steps.iter().all(|step| step.cleanup) && success == Verdict::Pass;
    report.verdict = first_trouble
        .map_or(if nothing_ran { Verdict::Blocked } else { success }, |step| step.status);
    report.note = first_trouble.and_then(|step| {
        let note = step.note.clone()?;
        Some(if step.cleanup {
            format!("the steps went well, but not cleanup: {note}")
        } else {
            note
        })
    });
    report.exit = report.verdict.exit_code();
    report.completed_at_ms = now_ms();

    let assertions = || report.steps.iter().flat_map(|step| &step.assertions);
    let has_failed = |assertion: &&AssertionResult| !assertion.passed && !assertion.inconclusive;
    let explain = |assertion: &AssertionResult| {
        format!("{}: {}", assertion.name, assertion.detail.as_deref().unwrap_or("held"))
    };
    let stopped = report.steps.iter().filter(|step| step.status > Verdict::Fail);
    let stopped =
        stopped.map(|step| format!("{}: {}", step.id, step.note.as_deref().unwrap_or_default()));
    let actions = report.steps.iter().flat_map(|step| &step.actions);
    let judgments = actions.filter_map(|action| {
        let (operation, confidence) = (action.operation.as_ref()?, action.confidence?);
        Some(format!("{}: {operation} {} (confidence {confidence:.2})", action.step, action.label))
    });
    let findings: [(&str, Vec<_>); 4] = [
        (
            "observed_facts",
            assertions().filter(|assertion| assertion.passed).map(explain).collect(),
        ),
        ("suspected_defects", assertions().filter(has_failed).map(explain).collect()),
        ("missing_evidence", stopped.collect()),
        ("model_judgments", judgments.collect()),
    ];
    let stats = &mut report.session_stats;
    (stats.assertions_passed, stats.assertions_failed) = (findings[0].1.len(), findings[1].1.len());
    stats.duration_ms = report.completed_at_ms.saturating_sub(report.started_at_ms);
    stats.screenshots_saved = report.screenshots.len();
    for (kind, lines) in findings {
        report.findings.entry(kind.to_owned()).or_default().extend(lines);
    }
}

/// Hides what the run found to be a secret only after the report had it, as when a page shows a
/// password before a step types it.
pub(super) fn redact_again(report: &mut Report, redactor: &Redactor) {
    if !redactor.knows_secrets() {
        return;
    }
    let redact = |text: &mut String| *text = redactor.known_secrets(text);
    for step in &mut report.steps {
        *step = redacted(std::mem::take(step), redactor);
        step.console.iter_mut().for_each(|line| redact(&mut line.text));
        for exchange in &mut step.evidence {
            let ExchangeRecord { url, request_headers, response_headers, .. } = exchange;
            let headers = request_headers.values_mut().chain(response_headers.values_mut());
            headers.chain([url]).for_each(redact);
            exchange.request_body = redactor.json(&exchange.request_body);
            exchange.response_body = redactor.json(&exchange.response_body);
        }
    }
    let Report { warnings, cleanup_notes, left_behind, dropped_requests, findings, .. } = report;
    let lists = [warnings, cleanup_notes, left_behind, dropped_requests];
    lists.into_iter().chain(findings.values_mut()).flatten().for_each(redact);
}

/// Redacts what a step wrote about itself. Its evidence is redacted as it is added.
pub(super) fn redacted(mut step: StepResult, redactor: &Redactor) -> StepResult {
    let redact = |text: &mut String| *text = redactor.text(text);
    let redact_all = |candidates: &mut Vec<Candidate>| {
        candidates.iter_mut().for_each(|each| redact(&mut each.target))
    };
    step.goal.iter_mut().chain(&mut step.note).chain(&mut step.dialogs).for_each(redact);
    redact_all(&mut step.candidates);
    for action in &mut step.actions {
        let texts = action.text.iter_mut().chain(&mut action.target).chain(&mut action.drift);
        texts.chain([&mut action.label]).for_each(redact);
        action.page_url = action.page_url.as_ref().map(|url| redactor.url(url));
        redact_all(&mut action.candidates);
    }
    let assertions = std::mem::take(&mut step.assertions).into_iter();
    step.assertions = assertions.map(|assertion| redacted_assertion(assertion, redactor)).collect();
    step
}

pub(super) fn redacted_assertion(
    assertion: AssertionResult,
    redactor: &Redactor,
) -> AssertionResult {
    AssertionResult {
        expected: shown(&assertion.expected, redactor),
        observed: shown(&assertion.observed, redactor),
        detail: assertion.detail.as_ref().map(|detail| redactor.text(detail)),
        ..assertion
    }
}

/// Text is cut only after it is redacted: half a secret could no longer be found.
fn shown(value: &Value, redactor: &Redactor) -> Value {
    match redactor.json(value) {
        Value::String(text) => shorten(&text, LONGEST_TEXT).into(),
        json if json.to_string().len() > LARGEST_JSON => {
            shorten(&json.to_string(), LONGEST_TEXT).into()
        }
        json => json,
    }
}

pub(super) fn add_evidence(step: &mut StepResult, traffic: &Traffic, redactor: &Redactor) {
    let failed = step.assertions.iter().filter(|assertion| !assertion.passed);
    let blame: Vec<_> = failed.map(|it| (&it.detail, &it.expected, &it.observed)).collect();
    let listed = listing::exchanges(&traffic.exchanges, &json!([step.note, blame]).to_string());
    step.evidence_omitted = traffic.exchanges.len() - listed.len();
    step.evidence = listed.iter().map(|exchange| exchange_record(exchange, redactor)).collect();
    let lines = listing::console_lines(&traffic.console).into_iter().map(|entry| ConsoleRecord {
        level: entry.level.clone(),
        text: shorten(&redactor.text(&entry.text), LONGEST_TEXT),
    });
    step.console = lines.collect();
}

fn exchange_record(exchange: &Exchange, redactor: &Redactor) -> ExchangeRecord {
    let lost =
        [&exchange.request_body, &exchange.response_body].into_iter().find_map(|body| match body {
            Body::Unavailable(code) if *code != "body_not_kept" => Some(*code),
            _ => None,
        });
    let error = match &exchange.progress {
        Progress::Answered => lost,
        Progress::Pending => Some("request_pending_at_capture_deadline"),
        Progress::Cancelled => Some("net::ERR_ABORTED"),
        Progress::Failed(cause) => Some(cause.as_str()),
        Progress::Denied => Some("denied_by_policy"),
    };
    let body_record = |body: Value| {
        redactor.add_tokens_in(&body);
        shown(&body, redactor)
    };
    ExchangeRecord {
        method: exchange.method.clone(),
        url: redactor.url(exchange.url.as_str()),
        status: exchange.status,
        request_headers: headers_record(&exchange.request_headers, redactor),
        request_body: body_record(judge::payload_json(exchange)),
        response_headers: headers_record(&exchange.response_headers, redactor),
        response_body: body_record(judge::response_json(exchange)),
        incomplete: error.is_some(),
        error: error.map(str::to_owned),
        stubbed: exchange.stubbed,
    }
}

fn headers_record(headers: &Headers, redactor: &Redactor) -> BTreeMap<String, String> {
    let redact = |(name, value): (&String, &String)| {
        let is_token = ["token", "secret", "csrf", "xsrf"].iter().any(|word| name.contains(word));
        let value = match (name.as_str(), value.split_once('?')) {
            _ if is_token || redactor.is_sensitive_header(name) => REDACTED.to_owned(),
            ("location" | "referer", Some((place, _))) => {
                format!("{}?{REDACTED}", redactor.text(place))
            }
            _ => redactor.text(value),
        };
        (name.clone(), value)
    };
    headers.iter().map(redact).collect()
}

/// What stood in for the server in a step.
pub(super) fn stub_warnings(traffic: &Traffic) -> Vec<String> {
    let stubbed = traffic.exchanges.iter().filter(|sent| sent.stubbed && sent.method != "OPTIONS");
    stubbed.map(|sent| format!("a stub stood in for {} {}", sent.method, sent.url.path())).collect()
}
