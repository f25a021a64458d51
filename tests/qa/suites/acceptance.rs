//! The examples against the demo app, with the built-in decider.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::outside_chrome::OutsideChrome;
use super::pages::home_site;
use super::project::outcomes;
use crate::support::checks::{assert_has, eventually};
use crate::support::process::Running;
use crate::support::sandbox::{Finish, Sandbox, prerequisite, repository};
use crate::support::todo::{TodoApp, http};

struct Example {
    sandbox: Sandbox,
    app: TodoApp,
}

impl Example {
    fn new(variant: &str, folder: &str) -> Self {
        let (sandbox, app) = (Sandbox::new(), TodoApp::start(variant));
        for name in ["create.json", "policy.json"] {
            app.copy_into(&sandbox, &repository(folder).join(name));
        }
        Self { sandbox, app }
    }

    fn edit(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let mut content = serde_json::from_str(&self.sandbox.read(file)).unwrap();
        change(&mut content);
        self.sandbox.write(file, content.to_string());
    }

    fn create(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.jev_qa();
        command.args(["run", "--scenario", "create.json", "--policy", "policy.json"]);
        command.args(arguments);
        command
    }
}

fn first_failed(report: &Value) -> &Value {
    let assertions = report["steps"][0]["assertions"].as_array().unwrap();
    assertions.iter().find(|assertion| assertion["passed"] == false).unwrap()
}

#[test]
fn every_example_succeeds_and_leaves_another_record_alone() {
    let (sandbox, app) = (Sandbox::new(), TodoApp::healthy());
    let sentinel = app.add("Buy milk");
    let mut command = sandbox.jev_qa();
    command.args(["run", "--no-screenshots", "--base-url", &app.url, "--policy"]);
    command.arg(repository("examples/suite/policy.yaml")).arg(repository("examples/suite"));
    for name in ["create.json", "lifecycle.json", "validation.json", "explore.json"] {
        command.arg(app.example(&sandbox, name));
    }
    let report = command.finish().expect_code(0).json();
    assert_eq!((&report["totals"]["pass"], &report["totals"]["complete"]), (&json!(6), &json!(1)));
    assert_eq!(report["verdict"], "complete");
    assert_eq!(app.todos(), [sentinel]);
}

#[test]
fn the_demo_catches_each_defect_for_its_own_reason() {
    let sandbox = Sandbox::new();
    let demo = sandbox.jev_qa().arg("demo").finish().expect_code(0);
    let table: Vec<_> = demo.stdout.lines().collect();
    assert_has(table[0], "passed all 3 contracts");
    assert_has(table[1], "caught by create.0.network");
    assert_has(table[2], "caught by create.0.network");
    assert_has(table[3], "caught by create.2.persistence");

    let report: Value = serde_json::from_str(&sandbox.read("artifacts/demo/report.json")).unwrap();
    let [fake, damaged, lost] = [3, 6, 9].map(|run| first_failed(&report["scenarios"][run]));
    assert_eq!(fake["observed"]["status"], 503);
    assert_eq!(damaged["observed"]["status"], 201);
    assert_has(damaged["observed"]["payload"]["title"].as_str().unwrap(), "!uy milk");
    assert_eq!(lost["kind"], "persistence");
    assert_eq!(outcomes(&report).iter().filter(|run| run.ends_with("(healthy) pass")).count(), 3);
    assert_has(sandbox.read("artifacts/demo/report.html"), "data:image/png");
}

#[test]
fn files_in_the_original_format_run_with_the_original_flags() {
    let example = Example::new("healthy", "tests/data/original-format");
    let flags = ["--headless", "--work-dir", "work", "--bu-name", "x", "--report", "out/r.json"];
    let run = example.create(&flags).finish().expect_code(0);
    assert_eq!(run.stdout, example.sandbox.read("out/r.json"));
    let mut report = run.json();
    let as_written = report.to_string();
    report.sort_all_objects();
    assert_eq!(report.to_string(), as_written);
    let facts = ["verdict", "model_provider", "execution_mode", "cleanup_status"];
    assert_eq!(facts.map(|key| &report[key]), ["pass", "builtin", "isolated", "done"]);
    assert_eq!(example.app.todos(), [] as [Value; 0]);
}

#[test]
fn a_one_action_budget_blocks_before_submitting() {
    let example = Example::new("healthy", "examples");
    example.edit("create.json", |scenario| scenario["limits"] = json!({"max_actions": 1}));
    let run = example.create(&[]).finish().expect_code(2);
    assert_has(&run.stderr, "max_actions");
    assert_eq!(run.json()["session_stats"]["actions"], 1);
    assert_eq!(example.app.todos(), [] as [Value; 0]);
}

#[test]
fn attachment_leaves_other_tabs_alone() {
    let (example, other) = (Example::new("healthy", "examples"), home_site());
    let chrome = OutsideChrome::start(&example.sandbox, &format!("{}/mine", other.url));
    let tabs = || {
        let listed = http(&chrome.url, "GET", "/json/list", "").1;
        let targets: Vec<Value> = serde_json::from_str(&listed).unwrap();
        let pages = targets.iter().filter(|target| target["type"] == "page");
        pages.map(|page| json!([page["id"], page["url"], page["title"]])).collect::<Vec<_>>()
    };
    eventually("the person's tab", || tabs().first().is_some_and(|tab| tab[2] == "Home"));
    let before = tabs();
    let identity = json!({"mode": "attach", "attach_profile_name": "mine"});
    example.edit("policy.json", |policy| policy["identity"] = identity);

    let flags = ["--attach-profile", "mine", "--cdp-url", &chrome.url];
    assert_eq!(example.create(&flags).finish().expect_code(0).json()["execution_mode"], "attach");
    eventually("the run's tab to close", || tabs() == before);
    assert_eq!(other.hits("/mine"), 1);
}

#[test]
fn a_headed_run_passes() {
    if !cfg!(target_os = "linux") || !prerequisite(which::which("Xvfb").is_ok(), "Xvfb") {
        return;
    }
    let example = Example::new("healthy", "examples");
    let mut xvfb = Command::new("Xvfb");
    let mut xvfb = Running::start(xvfb.args(["-displayfd", "1", "-screen", "0", "1400x1100x24"]));
    let display = xvfb.first_line();
    let mut command = example.create(&["--headed"]);
    command.env_remove("JEV_QA_CHROME_EXECUTABLE");
    command.env("DISPLAY", format!(":{display}"));
    let report = command.finish().expect_code(0).json();
    let exchanges = report["steps"][0]["evidence"].to_string();
    assert!(exchanges.contains("Chrome/") && !exchanges.contains("HeadlessChrome"), "{exchanges}");
}

#[test]
fn each_screenshot_mode_saves_its_own_states() {
    let phases = |variant, flags: &[&str]| {
        let example = Example::new(variant, "examples");
        let allow =
            |policy: &mut Value| policy["model_disclosure"]["allow_screenshots"] = true.into();
        example.edit("policy.json", allow);
        example.edit("create.json", |scenario| scenario["steps"][0]["reload_after"] = true.into());
        let report = example.create(flags).finish().json();
        let folder = Path::new("artifacts/screenshots").join(report["run_id"].as_str().unwrap());
        let phase = |shot: &Value| {
            let file = Path::new(shot["path"].as_str().unwrap());
            assert!(file.is_absolute() && file.parent().unwrap().ends_with(&folder), "{file:?}");
            assert_eq!(image::image_dimensions(file).unwrap(), (1280, 900));
            shot["phase"].as_str().unwrap().to_owned()
        };
        report["screenshots"].as_array().unwrap().iter().map(phase).collect::<Vec<_>>()
    };
    assert_eq!(phases("healthy", &["--screenshot-mode", "steps"]), ["step_pass"; 2]);
    assert_eq!(phases("healthy", &["--screenshot-mode", "actions"]), ["after_action"; 3]);
    assert_eq!(phases("healthy", &["--screenshot-every", "3"]), ["after_action"]);
    assert_eq!(phases("fake-success", &["--screenshot-mode", "failures"]), ["step_fail"]);
    assert_eq!(phases("healthy", &["--no-screenshots"]), [""; 0]);
    let all = phases("healthy", &[]);
    let action = ["before_action", "after_action"];
    let expected =
        [&["initial"][..], &action, &action, &["before_reload", "after_reload"]].concat();
    assert_eq!(all[..7], expected);
}

#[test]
fn what_the_policy_or_the_flags_rule_out_stops_before_chrome_starts() {
    let attach = json!({"identity": {"mode": "attach", "attach_profile_name": "mine"}});
    let as_mine = "--cdp-url http://127.0.0.1:8767 --attach-profile mine";
    let cases = [
        (json!({}), "--screenshots".to_owned(), 2, "allow_screenshots"),
        (json!({}), "--decider jev".into(), 2, "TYPESAFE_API_KEY"),
        (json!({}), as_mine.into(), 2, "identity.mode is isolated"),
        (attach.clone(), String::new(), 2, "pass --cdp-url"),
        (attach.clone(), format!("{as_mine}s"), 2, "attach_profile_name"),
        (attach, format!("{as_mine} --headless"), 2, "keeps its own mode"),
        (json!({"goal_only": true}), String::new(), 2, "goal_only"),
        (json!({"network": {}}), String::new(), 2, "start_url"),
        (json!({"netwrok": {}}), String::new(), 3, "netwrok"),
    ];
    for (fields, flags, code, cause) in cases {
        let example = Example::new("healthy", "examples");
        let fields = fields.as_object().unwrap().clone();
        example.edit("policy.json", |policy| policy.as_object_mut().unwrap().extend(fields));
        let flags = flags.replace("http://127.0.0.1:8767", &example.app.url);
        let mut command = example.create(&flags.split_whitespace().collect::<Vec<_>>());
        let run = command.env("JEV_QA_CHROME_EXECUTABLE", "no-chrome").finish().expect_code(code);
        assert_has(&run.stderr, cause);
        let report = run.json();
        assert_eq!(report["scenario_name"], "A new todo is saved");
        assert_eq!(report["steps"][0]["id"], "preflight");
    }
}

#[test]
fn a_usage_error_exits_3() {
    let sandbox = Sandbox::new();
    for flags in [
        "--screenshot-every 0",
        "--scenario a.json --workers 2",
        "--scenario a.json b.json",
        "--shard 4/3",
        "--grep (",
    ] {
        let run = sandbox.jev_qa().arg("run").args(flags.split(' ')).finish().expect_code(3);
        assert_has(&run.stderr, flags.split(' ').next().unwrap());
        assert_eq!(run.stdout, "");
    }
    let clashing = ["run", "--screenshot-every", "2", "--screenshot-mode", "steps"];
    let run = sandbox.jev_qa().args(clashing).finish().expect_code(3);
    assert_has(&run.stderr, "--screenshot-every");
    assert_eq!(run.json()["exit"], 3);
}
