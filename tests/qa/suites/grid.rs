//! `--grid` against a stand-in hub in front of a real Chrome. scripts/grid uses a real Grid.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::http::StatusCode;
use axum::routing::{delete, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::processes::{OutsideChrome, Running};
use super::project::{Project, assert_has, failing, outcomes, passing, visit};
use super::site::serve;

struct Hub {
    url: String,
    /// Sessions taken, and sessions freed.
    counts: Arc<[AtomicUsize; 2]>,
    _server: tokio::runtime::Runtime,
}

impl Hub {
    fn answering(status: StatusCode, value: Value) -> Self {
        let counts = Arc::<[AtomicUsize; 2]>::default();
        let answer = |which: usize, status, value: Value| {
            let counts = counts.clone();
            move || async move {
                counts[which].fetch_add(1, SeqCst);
                (status, Json(json!({"value": value})))
            }
        };
        let router = Router::new()
            .route("/wd/hub/session", post(answer(0, status, value)))
            .route("/wd/hub/session/s1", delete(answer(1, StatusCode::OK, Value::Null)));
        let (url, _server) = serve(router);
        Self { url: url + "/wd/hub", counts, _server }
    }

    fn offering(capabilities: Value) -> Self {
        Self::answering(StatusCode::OK, json!({"sessionId": "s1", "capabilities": capabilities}))
    }

    fn counts(&self) -> [usize; 2] {
        self.counts.each_ref().map(|count| count.load(SeqCst))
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
    project.site.await_hit("/never");
    running.signal("INT");
    running.finish().expect_code(2);
    assert_eq!(hub.counts(), [2, 2]);
}

#[test]
fn a_grid_that_cannot_help_says_why_and_keeps_no_slot() {
    let project = Project::new([("a", passing())]);
    let without_cdp = Hub::offering(json!({}));
    assert_has(&project.run(&["--grid", &without_cdp.url]).expect_code(3).stderr, "no se:cdp");
    assert_eq!(without_cdp.counts(), [1, 1]);

    let refusal = json!({"error": "session not created", "message": "No nodes support chrome"});
    let empty = Hub::answering(StatusCode::INTERNAL_SERVER_ERROR, refusal);
    let run = project.run(&["--grid", &empty.url.replace("//", "//me:hunter2@")]).expect_code(3);
    assert_has(&run.stderr, "No nodes support chrome");
    assert!(!(run.stderr + &run.stdout).contains("hunter2"));
}
