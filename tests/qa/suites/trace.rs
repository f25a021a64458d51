//! `--trace`, and the causes that reports give.

use serde_json::{Value, json};

use super::project::{Project, failing, passing, with};
use crate::support::checks::assert_has;

fn trace_of(project: &Project) -> Vec<Value> {
    let text = project.sandbox.read("trace.jsonl");
    let mut lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(lines.next(), Some(json!({"trace_version": 1})));
    lines.collect()
}

fn clicking(label: &str) -> Value {
    let saved =
        json!({"kind": "status", "method": "POST", "path": "/save", "expected_status": 200});
    let step = json!({"id": "save", "goal": format!("Click \"{label}\""), "assertions": [saved]});
    json!({"start_url": "/form", "steps": [step]})
}

#[test]
fn a_trace_has_each_event_of_a_step_in_order() {
    let project = Project::new([("a", clicking("Save"))]);
    project.site.page("/form", "<button onclick=\"save({})\">Save</button>");
    let report = project.run(&["--trace", "trace.jsonl"]).expect_code(0).json();

    let events = trace_of(&project);
    let name = |event: &Value| event.get("for").unwrap_or(&event["event"]).clone();
    assert_eq!(
        events.iter().map(name).collect::<Vec<_>>(),
        [
            "run_started",
            "step_started",
            "page_load",
            "page_work",
            "observed",
            "decided",
            "acted",
            "page_work",
            "requested",
            "exchanges",
            "checked",
            "step_ended",
            "page_work",
            "cleanup_ended",
            "run_ended"
        ]
    );
    assert!(events.is_sorted_by_key(|event| event["at_ms"].as_u64().unwrap()));
    assert_eq!(events[9]["exchanges"], report["scenarios"][0]["steps"][0]["evidence"]);
}

#[test]
fn the_runs_of_a_suite_do_not_mix_and_one_that_was_refused_is_there_too() {
    let project = Project::new([("a", passing()), ("b", failing()), ("c", json!({"steps": 1}))]);
    project.run(&["--trace", "trace.jsonl", "--workers", "2"]).expect_code(3);
    let events = trace_of(&project);
    let runs = events.split_inclusive(|event| event["event"] == "run_ended");
    let mut runs: Vec<_> = runs
        .map(|run| format!("{} {}", run[0]["scenario_name"], run.last().unwrap()["verdict"]))
        .collect();
    runs.sort();
    assert_eq!(runs, [r#""a" "pass""#, r#""b" "fail""#, r#""unloaded" "error""#]);
}

#[test]
fn a_trace_replaces_neither_an_input_nor_another_report() {
    let project = Project::new([("a", passing())]);
    let scenario = project.sandbox.read("jevqa/scenarios/a.json");
    let run = project.run(&["--trace", "jevqa/scenarios/a.json"]).expect_code(3);
    assert_has(&run.stderr, "would overwrite the scenario");
    assert_eq!(project.sandbox.read("jevqa/scenarios/a.json"), scenario);
    let run = project.run(&["--trace", "artifacts/report.json"]).expect_code(3);
    assert_has(&run.stderr, "--trace and --report both name");
}

#[test]
fn a_block_names_its_cause_in_the_report_and_the_terminal() {
    let hurried = |scenario| with(scenario, "limits", json!({"input_timeout_seconds": 0.3}));
    let mut unset = clicking("Save");
    unset["steps"][0]["secrets"] = json!({"Key": "NOT_SET"});
    let project = Project::new([
        ("a", hurried(clicking("Publish"))),
        ("b", hurried(clicking("Locked"))),
        ("c", hurried(clicking("Twin"))),
        ("d", clicking("Ask")),
        ("e", unset),
    ]);
    project.site.page(
        "/form",
        "<button disabled>Locked</button><button>Twin</button><button>Twin</button>\
         <button onclick=\"confirm('Sure?')\">Ask</button>",
    );
    let run = project.run(&[]).expect_code(2);
    let causes = ["no_control", "input_refused", "ambiguous_control", "dialog", "missing_value"];
    for (index, cause) in causes.into_iter().enumerate() {
        let report = &run.json()["scenarios"][index];
        assert_eq!([&report["cause"], &report["steps"][0]["cause"]], [cause; 2], "{}", run.stderr);
        assert_has(&run.stderr, &format!("[{cause}]"));
    }
}
