use std::sync::{Arc, Mutex};

use crate::qa::model::event::{Ending, RunDescription, RunEvent, WaitingFor};
use crate::qa::model::verdict::Verdict;
use crate::qa::run::events::{EventLog, RunResult};
use crate::support::redact::Redactor;
use crate::support::secret::Secret;

fn finish(log: &EventLog) -> RunResult {
    log.finish(RunEvent::RunEnded {
        ending: Ending::new(None, Verdict::Pass),
        dropped_requests: Vec::new(),
        usage: serde_json::Value::Null,
        recording: None,
    })
}

#[test]
fn a_listener_gets_no_known_secret_and_the_result_has_none_that_was_found_later() {
    let redactor = Redactor::default();
    redactor.add_typed_secret(&Secret::new("known-early"));
    let heard = Arc::new(Mutex::new(String::new()));
    let shared = heard.clone();
    let listener =
        move |_: &str, event: &RunEvent| *shared.lock().unwrap() += &format!("{event:?}");
    let log =
        EventLog::start(RunDescription::default(), redactor.clone(), Some(Arc::new(listener)));

    log.warn("the page shows known-early and found-later");
    assert!(heard.lock().unwrap().contains("the page shows [REDACTED] and"));
    redactor.add_typed_secret(&Secret::new("found-later"));
    let result = finish(&log);
    assert_eq!(result.report.warnings, ["the page shows [REDACTED] and [REDACTED]"]);
    assert!(!format!("{:?}", result.events).contains("found-later"));
}

#[test]
fn polling_sends_only_what_has_changed() {
    let log = EventLog::start(RunDescription::default(), Redactor::default(), None);
    for controls in [1, 1, 1, 2, 2] {
        log.send(RunEvent::Observed { controls });
        log.waiting(WaitingFor::Control);
    }
    let events = finish(&log).events;
    let progress = events.iter().filter(|sent| sent.event.is_progress());
    let lines: Vec<_> = progress.map(|it| crate::qa::report::progress::line(&it.event)).collect();
    let waiting = "waiting for a control that fits the goal";
    assert_eq!(lines, ["observed 1 control", waiting, "observed 2 controls"]);
}
