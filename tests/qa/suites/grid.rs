//! `--grid` against a stand-in hub in front of a real Chrome. scripts/grid uses a real Grid.

use serde_json::{Value, json};

use super::outside_chrome::OutsideChrome;
use super::project::{Project, failing, outcomes, passing, visit};
use crate::support::checks::assert_has;
use crate::support::process::{Running, Signal};
use crate::support::site::{Reply, Site};

const SESSIONS: &str = "/wd/hub/session";
const SESSION: &str = "/wd/hub/session/s1";

struct Hub {
    url: String,
    site: Site,
}

impl Hub {
    fn answering(status: u16, value: Value) -> Self {
        let site = Site::start();
        site.reply(SESSIONS, Reply::json(json!({"value": value})).status(status));
        site.reply(SESSION, Reply::json(json!({"value": null})));
        Self { url: format!("{}/wd/hub", site.url), site }
    }

    fn offering(capabilities: Value) -> Self {
        Self::answering(200, json!({"sessionId": "s1", "capabilities": capabilities}))
    }

    /// Counts the sessions that were asked for, and those that were freed.
    fn counts(&self) -> [usize; 2] {
        [self.site.received("POST", SESSIONS).len(), self.site.received("DELETE", SESSION).len()]
    }
}

#[test]
fn a_slot_serves_many_scenarios_and_is_freed_even_after_ctrl_c() {
    let project = Project::new([("a", passing()), ("b", failing())]);
    let chrome = OutsideChrome::start(&project.sandbox, "about:blank");
    let hub = Hub::offering(json!({"se:cdp": chrome.socket}));
    let flags = ["--grid", &hub.url, "--workers", "1"];
    assert_eq!(outcomes(&project.run(&flags).expect_code(1).json()), ["a pass", "b fail"]);
    assert_eq!(hub.counts(), [1, 1]);

    project.add("a", visit("/never"));
    let mut running = Running::start(&mut project.command(&flags));
    project.site.wait_for_request("/never");
    running.end_with(Signal::INT).expect_code(2);
    assert_eq!(hub.counts(), [2, 2]);
}

#[test]
fn a_grid_that_cannot_help_says_why_and_keeps_no_slot() {
    let project = Project::new([("a", passing())]);
    let without_cdp = Hub::offering(json!({}));
    assert_has(&project.run(&["--grid", &without_cdp.url]).expect_code(3).stderr, "no se:cdp");
    assert_eq!(without_cdp.counts(), [1, 1]);

    let refusal = json!({"error": "session not created", "message": "No nodes support chrome"});
    let empty = Hub::answering(500, refusal);
    let run = project.run(&["--grid", &empty.url.replace("//", "//me:hunter2@")]).expect_code(3);
    assert_has(&run.stderr, "No nodes support chrome");
    assert!(!(run.stderr + &run.stdout).contains("hunter2"));
}
