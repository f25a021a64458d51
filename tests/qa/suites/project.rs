//! A project laid out as `init` makes it, with scenarios for the test site.

use std::process::Command;

use serde_json::{Value, json};

use super::pages::home_site;
use crate::support::checks::eventually;
use crate::support::process::processes_using;
use crate::support::sandbox::{Finish, Finished, Sandbox};
use crate::support::site::Site;

pub struct Project {
    pub sandbox: Sandbox,
    pub site: Site,
}

/// Passes if the page at `path` is titled Home.
pub fn visit(path: &str) -> Value {
    let assertions = json!([{"kind": "title", "expected": "Home"}]);
    json!({"start_url": path, "steps": [{"id": "look", "assertions": assertions}]})
}

pub fn passing() -> Value {
    visit("/")
}

pub fn failing() -> Value {
    let mut scenario = with(passing(), "limits", json!({"input_timeout_seconds": 0.2}));
    scenario["steps"][0]["assertions"][0]["expected"] = "Elsewhere".into();
    scenario
}

pub fn with(mut scenario: Value, field: &str, value: Value) -> Value {
    scenario[field] = value;
    scenario
}

/// Each scenario of a suite's report, as `name verdict`.
pub fn outcomes(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let outcome = |run: &Value| text(&run["scenario_name"]) + " " + &text(&run["verdict"]);
    report["scenarios"].as_array().unwrap().iter().map(outcome).collect()
}

impl Project {
    pub fn new(scenarios: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let project = Self { sandbox: Sandbox::new(), site: home_site() };
        project.set_policy(json!({}));
        scenarios.into_iter().for_each(|(name, scenario)| project.add(name, scenario));
        project
    }

    /// A policy that allows the site, and has these fields besides.
    pub fn set_policy(&self, fields: Value) {
        let site = json!({"origin": "{{base_url}}", "methods": ["GET", "POST"]});
        let policy = with(fields, "network", json!({"allowed_origins": [site]}));
        self.sandbox.write("jevqa/policy.json", policy.to_string());
    }

    pub fn add(&self, name: &str, scenario: Value) {
        let scenario = with(scenario, "name", name.into());
        self.sandbox.write(&format!("jevqa/scenarios/{name}.json"), format!("{scenario:#}"));
    }

    /// Adds a scenario that starts at `start_url`, given as the YAML of its other fields.
    pub fn add_yaml(&self, name: &str, start_url: &str, fields: &str) {
        let text = format!("name: {name}\nstart_url: {start_url}\n{fields}");
        self.sandbox.write(&format!("jevqa/scenarios/{name}.yaml"), text);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.jev_qa();
        command.env("JEV_QA_BASE_URL", &self.site.url).arg("run").args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.command(arguments).finish()
    }

    pub fn merge(&self, arguments: &[&str]) -> Finished {
        self.sandbox.jev_qa().arg("merge").args(arguments).finish()
    }

    pub fn saved_report(&self) -> Value {
        serde_json::from_str(&self.sandbox.read("artifacts/report.json")).unwrap()
    }

    #[track_caller]
    pub fn assert_no_chrome_left(&self) {
        eventually("Chrome to end", || processes_using(&self.sandbox.temp()).is_empty());
    }

    #[track_caller]
    pub fn assert_nothing_left(&self) {
        self.assert_no_chrome_left();
        let left: Vec<_> = std::fs::read_dir(self.sandbox.temp()).unwrap().flatten().collect();
        assert!(left.is_empty(), "left in the temporary folder: {left:?}");
    }
}
