//! Folds a run's events into its report. It copies and counts, and decides nothing.

use super::model::{REPORT_VERSION, Report, StepResult, Wait};
use crate::qa::model::event::{
    Ending, RunDescription, RunEvent, StepTraffic, TimedEvent, WaitingFor,
};
use crate::qa::model::record::AssertionResult;
use crate::qa::model::verdict::Verdict;

pub(crate) fn fold(events: &[TimedEvent]) -> Report {
    let mut builder = Builder::default();
    for TimedEvent { at_ms, event } in events {
        builder.add(*at_ms, event.clone());
    }
    builder.finish()
}

#[derive(Default)]
struct Builder {
    report: Report,
    /// The step that has started and not ended.
    step: StepResult,
    step_started_at_ms: u64,
    /// The step's last wait has not ended.
    is_waiting: bool,
    missing_screenshots: Vec<String>,
    is_refused: bool,
}

impl Builder {
    fn add(&mut self, at_ms: u64, event: RunEvent) {
        self.time_waits(at_ms, &event);
        let report = &mut self.report;
        match event {
            RunEvent::RunStarted(run) => {
                self.is_refused = run.refused;
                *report = started(run, at_ms);
            }
            RunEvent::StepStarted { id, goal, file, line, cleanup } => {
                self.step = StepResult { id, goal, file, line, cleanup, ..StepResult::default() };
                self.step_started_at_ms = at_ms;
            }
            RunEvent::Waiting { .. } | RunEvent::Observed { .. } | RunEvent::Decided { .. } => {}
            RunEvent::Acted(action) => self.step.actions.push(action),
            RunEvent::Requested { requests } => {
                if let Some(wait) = self.step.waits.last_mut() {
                    wait.requests = requests;
                }
            }
            RunEvent::Page(page) => self.step.page = Some(page),
            RunEvent::Screenshot(screenshot) => report.screenshots.push(screenshot),
            RunEvent::ScreenshotFailed { reason } => self.missing_screenshots.push(reason),
            RunEvent::Exchanges(traffic) => set_traffic(&mut self.step, traffic),
            RunEvent::Checked(check) => self.step.assertions.push(check),
            RunEvent::StepEnded { ending, check, candidates, dialogs } => {
                let mut step = std::mem::take(&mut self.step);
                step.duration_ms = at_ms.saturating_sub(self.step_started_at_ms);
                set_ending(&mut step, ending);
                report.steps.push(StepResult { check, candidates, dialogs, ..step });
            }
            RunEvent::StepRevised { step, ending, check, traffic } => {
                let Some(step) = report.steps.get_mut(step) else { return };
                set_ending(step, ending);
                if let Some(check) = check {
                    set_deciding_check(step, check);
                }
                if let Some(traffic) = traffic {
                    set_traffic(step, traffic);
                }
            }
            RunEvent::StepSkipped { id } => report.steps_not_run.push(id),
            RunEvent::Warning { text } if report.warnings.contains(&text) => {}
            RunEvent::Warning { text } => report.warnings.push(text),
            RunEvent::CleanupEnded { status, notes, left_behind } => {
                report.cleanup_status = status;
                report.cleanup_notes =
                    notes.iter().map(|note| format!("{}: {}", note.step, note.text)).collect();
                report.left_behind = left_behind;
            }
            RunEvent::RunEnded { ending, dropped_requests, usage, recording } => {
                report.verdict = ending.verdict;
                report.cause = ending.cause;
                report.note = ending.note;
                report.completed_at_ms = at_ms;
                report.dropped_requests =
                    dropped_requests.iter().map(|it| format!("{} {}", it.method, it.url)).collect();
                report.session_stats.jev = usage;
                if let Some(file) = recording {
                    report.metadata.insert("recording".to_owned(), file.display().to_string());
                }
            }
        }
    }

    /// A wait lasts until the next event. The search for a control goes on through its own looks
    /// at the page, and through choices that cannot be sent yet.
    fn time_waits(&mut self, at_ms: u64, event: &RunEvent) {
        let mut open = self.step.waits.last_mut().filter(|_| self.is_waiting);
        if let Some(wait) = &mut open {
            // A picture is announced once it is saved, and taking it was no part of the wait.
            let end = if let RunEvent::Screenshot(it) = event { it.captured_at_ms } else { at_ms };
            wait.duration_ms = end.saturating_sub(wait.started_at_ms);
        }
        let open = open.map(|wait| wait.subject);
        self.is_waiting = open == Some(WaitingFor::Control) && event.is_progress();
        if let RunEvent::Waiting { subject } = *event {
            self.is_waiting = true;
            if open != Some(subject) {
                self.step.waits.push(Wait {
                    subject,
                    after_actions: self.step.actions.len(),
                    started_at_ms: at_ms,
                    duration_ms: 0,
                    requests: Vec::new(),
                });
            }
        }
    }

    fn finish(self) -> Report {
        let Self { mut report, missing_screenshots, is_refused, .. } = self;
        let checks = || report.steps.iter().flat_map(|step| &step.assertions);
        let passed: Vec<_> = checks().filter(|check| check.passed).map(explain).collect();
        let failed: Vec<_> =
            checks().filter(|check| !check.passed && !check.inconclusive).map(explain).collect();

        report.exit = report.verdict.exit_code();
        let stats = &mut report.session_stats;
        stats.duration_ms = report.completed_at_ms.saturating_sub(report.started_at_ms);
        stats.actions = report.steps.iter().map(|step| step.actions.len()).sum();
        stats.assertions_passed = passed.len();
        stats.assertions_failed = failed.len();
        stats.screenshots_saved = report.screenshots.len();
        if !is_refused {
            let findings = [
                ("observed_facts", passed),
                ("suspected_defects", failed),
                ("missing_evidence", [missing_screenshots, stopped_steps(&report)].concat()),
                ("model_judgments", model_judgments(&report)),
            ];
            report.findings.extend(findings.map(|(kind, lines)| (kind.to_owned(), lines)));
        }
        report
    }
}

fn started(run: RunDescription, at_ms: u64) -> Report {
    Report {
        report_version: REPORT_VERSION.to_owned(),
        scenario_name: run.scenario_name,
        scenario_file: run.scenario_file,
        run_id: run.run_id,
        model_provider: run.model_provider,
        model_used: run.model_used,
        started_at_ms: at_ms,
        execution_mode: if run.attached { "attach" } else { "isolated" }.to_owned(),
        metadata: run.metadata,
        warnings: run.warnings,
        ..Report::default()
    }
}

fn set_ending(step: &mut StepResult, ending: Ending) {
    step.status = ending.verdict;
    step.cause = ending.cause;
    step.note = ending.note;
}

fn set_traffic(step: &mut StepResult, traffic: StepTraffic) {
    step.evidence = traffic.exchanges;
    step.evidence_omitted = traffic.omitted;
    step.console = traffic.console;
}

fn set_deciding_check(step: &mut StepResult, check: AssertionResult) {
    step.check = Some(check.name.clone());
    match step.assertions.iter_mut().find(|listed| listed.name == check.name) {
        Some(listed) => *listed = check,
        None => step.assertions.push(check),
    }
}

fn explain(check: &AssertionResult) -> String {
    format!("{}: {}", check.name, check.detail.as_deref().unwrap_or("held"))
}

fn stopped_steps(report: &Report) -> Vec<String> {
    let stopped = report.steps.iter().filter(|step| step.status > Verdict::Fail);
    stopped.map(|step| format!("{}: {}", step.id, step.note.as_deref().unwrap_or(""))).collect()
}

fn model_judgments(report: &Report) -> Vec<String> {
    let actions = report.steps.iter().flat_map(|step| &step.actions);
    let judgments = actions.filter_map(|action| {
        let operation = action.operation.as_ref()?;
        let confidence = action.confidence?;
        Some(format!("{}: {operation} {} (confidence {confidence:.2})", action.step, action.label))
    });
    judgments.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::qa::model::stop::Cause;

    fn report_of(events: Value) -> Report {
        let mut events = events;
        for (at_ms, event) in events.as_array_mut().unwrap().iter_mut().enumerate() {
            event["at_ms"] = json!(at_ms * 10);
        }
        fold(&serde_json::from_value::<Vec<TimedEvent>>(events).unwrap())
    }

    #[test]
    fn a_revision_replaces_the_check_and_a_skipped_step_has_no_result() {
        let failed = json!({"name": "save.0.network", "passed": false, "detail": "sent twice"});
        let report = report_of(json!([
            {"event": "step_started", "id": "save", "cleanup": false},
            {"event": "acted", "step": "save"},
            {"event": "checked", "name": "save.0.network", "passed": true},
            {"event": "step_ended", "verdict": "pass", "candidates": [], "dialogs": []},
            {"event": "step_started", "id": "next", "cleanup": false},
            {"event": "step_revised", "step": 0, "verdict": "fail", "cause": "failed_check",
             "check": failed},
            {"event": "step_skipped", "id": "next"},
            {"event": "run_ended", "verdict": "fail", "dropped_requests": [], "usage": null},
        ]));

        let [step] = &report.steps[..] else { panic!("{:?}", report.steps) };
        assert_eq!((step.status, step.cause), (Verdict::Fail, Some(Cause::FailedCheck)));
        assert_eq!((step.assertions.len(), step.duration_ms), (1, 30));
        assert_eq!(report.steps_not_run, ["next"]);
        assert_eq!(report.findings["suspected_defects"], ["save.0.network: sent twice"]);
        assert_eq!((report.exit, report.session_stats.actions), (1, 1));
    }

    #[test]
    fn a_stored_trace_folds_into_the_report_that_was_written_with_it() {
        let trace = include_str!("../../../tests/data/formats/trace-1.jsonl");
        let report = include_str!("../../../tests/data/formats/trace-1.report.json");
        let events = trace.lines().skip(1).map(|line| serde_json::from_str(line).unwrap());
        let mut folded = fold(&events.collect::<Vec<_>>());
        // The stored report lists no waits.
        folded.steps.iter_mut().for_each(|step| step.waits.clear());
        assert_eq!(folded, serde_json::from_str(report).unwrap());
    }

    #[test]
    fn each_wait_has_its_length_and_its_place_among_the_actions() {
        let report = report_of(json!([
            {"event": "step_started", "id": "save", "cleanup": false},
            {"event": "waiting", "for": "page_load"},
            {"event": "observed", "controls": 0},
            {"event": "waiting", "for": "control"},
            {"event": "observed", "controls": 1},
            {"event": "decided", "action": "click", "decided_by": "builtin"},
            {"event": "acted", "step": "save"},
            {"event": "waiting", "for": "page_work"},
            {"event": "requested", "requests": ["POST /save → 200"]},
            {"event": "step_ended", "verdict": "pass", "candidates": [], "dialogs": []},
            {"event": "waiting", "for": "page_work"},
        ]));
        let waits = report.steps[0].waits.iter();
        let waits =
            waits.map(|it| (it.subject, it.after_actions, it.duration_ms, it.requests.len()));
        let expected = [
            (WaitingFor::PageLoad, 0, 10, 0),
            (WaitingFor::Control, 0, 30, 0),
            (WaitingFor::PageWork, 1, 10, 1),
        ];
        assert_eq!(waits.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn events_that_stop_before_the_end_of_the_run_are_no_pass() {
        let report = report_of(json!([
            {"event": "step_started", "id": "save", "cleanup": false},
            {"event": "step_ended", "verdict": "pass", "candidates": [], "dialogs": []},
        ]));
        assert_eq!((report.verdict, report.exit), (Verdict::Error, 3));
    }
}
