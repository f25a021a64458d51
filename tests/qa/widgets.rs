//! An app made of real component libraries, in `tests/apps/widgets`.

use serde_json::Value;

use crate::support::checks::assert_has;
use crate::support::process::{Running, Signal};
use crate::support::sandbox::{Finish, Finished, Sandbox, installed_app_file, node, repository};

const FOLDER: &str = "tests/apps/widgets";

struct Widgets {
    url: String,
    server: Running,
    sandbox: Sandbox,
}

impl Widgets {
    /// `None` if the app is not built.
    fn start() -> Option<Self> {
        installed_app_file("dist/widgets.js")?;
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(node()?);
        let mut server = Running::start(command.arg(repository(FOLDER).join("server.mjs")));
        Some(Self { url: server.first_line(), server, sandbox })
    }

    /// The scenarios share the app's data, so they run one at a time.
    fn run(&self, paths: &[impl AsRef<str>]) -> Finished {
        let folder = repository(FOLDER);
        let mut command = self.sandbox.jev_qa();
        command.env("WIDGETS_PASSWORD", "widgets-demo").arg("run");
        command.args(paths.iter().map(|path| folder.join(path.as_ref())));
        command.arg("--policy").arg(folder.join("journeys/policy.yaml"));
        command.args(["--base-url", &self.url, "--workers", "1", "--no-screenshots"]).finish()
    }

    /// Ends the server, and gives the method and path of each write that it got.
    fn writes(mut self) -> Vec<String> {
        self.server.end_with(Signal::KILL).stdout.lines().skip(1).map(str::to_owned).collect()
    }
}

#[test]
fn what_the_app_does_not_do_does_not_pass() {
    let Some(widgets) = Widgets::start() else { return };
    let finished = widgets.run(&["must-not-pass"]);
    // The record is on a later page of the list, and each of the others asks for a missing option.
    let expected = [
        ("absent-on-a-later-page", "fail", "persistence"),
        ("missing-option-in-a-dialog", "blocked", "Atlantis"),
        ("option-does-not-exist", "blocked", "Pistachio"),
        ("value-of-missing-option", "blocked", "Atlantis"),
    ];
    let reports = finished.json()["scenarios"].as_array().unwrap().clone();
    let text = |report: &Value, key: &str| report[key].as_str().unwrap_or_default().to_owned();
    let outcomes: Vec<_> =
        reports.iter().map(|it| [text(it, "scenario_name"), text(it, "verdict")]).collect();
    assert_eq!(outcomes, expected.map(|(name, verdict, _)| [name, verdict]), "{}", finished.stderr);
    for (report, (_, _, cause)) in reports.iter().zip(expected) {
        assert_has(text(report, "note"), cause);
    }
    assert_eq!(widgets.writes(), [""; 0]);
}

/// `scripts/real-apps widgets` runs all the journeys.
#[test]
fn each_librarys_widgets_are_driven() {
    let Some(widgets) = Widgets::start() else { return };
    let journeys = [
        "antd-6-long-list",
        "dnd-1-sort",
        "mui-3-multiple",
        "mui-5-date-typed",
        "radix-2-submenu",
        "select-3-async",
        "select-4-create",
    ];
    widgets.run(&journeys.map(|name| format!("journeys/{name}.yaml"))).expect_code(0);
}
