//! One fault at each point of a run. `scripts/faults` tries many more points than a test run does.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::checks::eventually;
use crate::support::process::{Running, Signal, processes_using};
use crate::support::sandbox::{Finish, Sandbox, full_chrome, repository};
use crate::support::site::Site;
use crate::support::steering;
use crate::support::system_one::{Reply, SystemOne};
use crate::support::todo::TodoApp;

fn with_fault(sandbox: &Sandbox, fault: &str, arguments: &[&str]) -> Command {
    let relay = repository("tests/data/faulty_chrome.py");
    let script = format!("#!/bin/sh\nexec python3 '{}' \"$@\"\n", relay.display());
    sandbox.install_program("faulty-chrome", &script);
    let mut command = sandbox.jev_qa();
    command.args(arguments).args(["--chrome-executable", "faulty-chrome"]);
    let chrome = which::which("chromium-headless-shell").ok().or_else(full_chrome);
    command.env("CHROME", chrome.expect("a Chrome is needed; scripts/test installs it"));
    command.env("FAULT", fault).env("CALLS", "calls");
    command
}

struct Trial {
    app: TodoApp,
    sandbox: Sandbox,
}

impl Trial {
    /// The create example. It has no cleanup, so that the app's state shows what was written.
    fn new(variant: &str, limits: Value) -> Self {
        let (app, sandbox) = (TodoApp::start(variant), Sandbox::new());
        app.example(&sandbox, "policy.json");
        app.example(&sandbox, "create.json");
        let mut contract: Value = serde_json::from_str(&sandbox.read("create.json")).unwrap();
        (contract["cleanup"], contract["limits"]) = (json!([]), limits);
        sandbox.write("create.json", contract.to_string());
        Self { app, sandbox }
    }

    /// The verdict, once the run has left a whole report and nothing else.
    fn verdict(&self, fault: &str, jev: Option<&SystemOne>) -> (String, String) {
        let arguments = ["run", "--scenario", "create.json", "--policy", "policy.json"];
        let mut command = with_fault(&self.sandbox, fault, &arguments);
        command.arg("--no-screenshots").env("APP", self.app.id().to_string());
        let run = Running::start(command.envs(jev.iter().flat_map(|jev| jev.env()))).finish();
        let saved: Value =
            serde_json::from_str(&self.sandbox.read("artifacts/report.json")).unwrap();
        assert_eq!(saved, run.json(), "{fault}");
        eventually("Chrome to end", || processes_using(&self.sandbox.temp()).is_empty());
        assert_eq!(std::fs::read_dir(self.sandbox.temp()).unwrap().count(), 0, "{fault}");
        (saved["verdict"].as_str().unwrap().to_owned(), run.stderr)
    }
}

/// Evenly spread calls of a healthy run: `JEV_FAULT_POINTS` of them, or else `usual`.
fn points(usual: usize) -> Vec<usize> {
    static CALLS: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        let trial = Trial::new("healthy", json!({}));
        assert_eq!(trial.verdict("refuse 0", None).0, "pass");
        trial.sandbox.read("calls").lines().count()
    });
    let wanted = std::env::var("JEV_FAULT_POINTS").map_or(usual, |count| count.parse().unwrap());
    let count = wanted.min(*CALLS);
    (0..count).map(|index| (2 * index + 1) * *CALLS / (2 * count) + 1).collect()
}

fn sweep(kind: &str, variant: &str, usual: usize, allowed: &[&str]) {
    let limits = json!({"max_seconds": 8, "input_timeout_seconds": 2});
    let mut tally = BTreeMap::<String, usize>::new();
    for point in points(usual) {
        let mut trial = Trial::new(variant, limits.clone());
        let (verdict, summary) = trial.verdict(&format!("{kind} {point}"), None);
        let calls = trial.sandbox.read("calls");
        let context =
            format!("{kind} at call {point}, {:?}:\n{summary}", calls.lines().nth(point - 1));
        assert!(allowed.contains(&verdict.as_str()), "{context}");
        if kind == "freeze-app" {
            trial.app.signal(Signal::CONT);
        }
        if kind != "kill-app" {
            let written = trial.app.todos().len();
            assert!(written == 1 || (written == 0 && verdict != "pass"), "{context}");
        }
        *tally.entry(verdict).or_default() += 1;
    }
    println!("{kind} on the {variant} app: {tally:?}");
}

const NO_FAIL: &[&str] = &["pass", "blocked", "error"];
const NO_PASS: &[&str] = &["fail", "blocked", "error"];

#[test]
fn a_refused_call_fails_no_healthy_app() {
    sweep("refuse", "healthy", 4, NO_FAIL);
}

#[test]
fn a_refused_call_passes_no_broken_app() {
    sweep("refuse", "lost-save", 1, NO_PASS);
}

#[test]
fn a_killed_or_frozen_chrome_fails_no_healthy_app() {
    sweep("kill", "healthy", 3, NO_FAIL);
    sweep("freeze", "healthy", 1, NO_FAIL);
}

#[test]
fn a_broken_app_that_is_killed_or_frozen_does_not_pass() {
    sweep("kill-app", "lost-save", 1, NO_PASS);
    sweep("freeze-app", "lost-save", 1, NO_PASS);
}

#[test]
fn a_model_server_that_dies_or_freezes_at_either_decision_causes_no_write() {
    for (first_lost, freezes) in [(0, false), (0, true), (1, false), (1, true)] {
        let jev = SystemOne::start(move |request| match request.index >= first_lost {
            false => steering::steer(request),
            true if freezes => Reply::Silence,
            true => Reply::HangUp,
        });
        let trial =
            Trial::new("healthy", json!({"model_timeout_seconds": if freezes { 1 } else { 60 }}));
        let (verdict, summary) = trial.verdict("refuse 0", Some(&jev));
        assert_eq!(verdict, if freezes { "blocked" } else { "error" }, "{summary}");
        assert!(trial.app.todos().is_empty());
    }
}

#[test]
fn a_write_that_chrome_pauses_late_is_still_drafted() {
    let (app, sandbox) = (TodoApp::healthy(), Sandbox::new());
    sandbox.jev_qa().args(["init", "--allow-origin", &app.url]).finish().expect_code(0);
    let goal = r#"Type "Tea" into "Todo title" and click "Create todo""#;
    let draft = ["draft", "--url", &app.url, "--goal", goal, "--out", "a.yaml"];
    with_fault(&sandbox, "lag 300", &draft).finish().expect_code(0);
    let text = sandbox.read("a.yaml");
    assert!(text.contains("kind: saved"), "{text}");
}

#[test]
fn a_write_that_chrome_pauses_late_is_counted_or_blocks() {
    let (site, sandbox) = (Site::start(), Sandbox::new());
    site.page("/", r#"<button onclick="save().then(() => save())">Save</button>"#);
    sandbox.jev_qa().args(["init", "--allow-origin", &site.url]).finish().expect_code(0);
    let step = json!({"id": "save", "goal": r#"Click "Save""#, "assertions": [
        {"kind": "network", "method": "POST", "path": "/save", "expected_status": 200}]});
    for (lag, timeout, code, cause) in [
        ("lag 300", 30, 1, "2 requests"),
        ("lag 3500", 30, 1, "2 requests"),
        ("lag 60000", 2, 2, "the page began POST /save"),
    ] {
        let contract = json!({"name": "Once", "start_url": site.url, "steps": [step],
            "limits": {"input_timeout_seconds": timeout}});
        sandbox.write("a.json", contract.to_string());
        let run = with_fault(&sandbox, lag, &["run", "a.json", "--no-screenshots"]).finish();
        let said = &run.expect_code(code).stderr;
        assert!(said.contains(cause), "{lag}: {said}");
    }
}
