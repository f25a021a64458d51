//! Real Turbo and real htmx keep the old page, and its "Archive", until a slow link has loaded.

use serde_json::json;

use super::{Case, Reply, posted, seen, step, with};
use crate::support::sandbox::installed_app_file;

const LATENCIES: [u64; 3] = [0, 1700, 4000];

/// `attributes` go on the body, and hand its links and forms to the library.
#[track_caller]
fn archives_only_the_project(script: &str, attributes: &str) {
    let Some(script) = installed_app_file(&format!("node_modules/{script}")) else { return };
    let library = Reply::of_type("text/javascript", std::fs::read_to_string(script).unwrap());
    let page = |content: &str| {
        Reply::fragment(&format!(
            "<!doctype html><html><head><script src=/library.js></script></head><body {attributes}>{content}</body></html>"
        ))
    };
    let archive = |path| format!("<form method=post action={path}><button>Archive</button></form>");
    let projects =
        format!("<h1>All projects</h1><a href=/projects/7>Harbour</a>{}", archive("/archive-all"));
    for latency in LATENCIES {
        let case = Case::new("")
            .replying("/library.js", library.clone())
            .replying("/", page(&projects))
            .replying(
                "/projects/7",
                page(&format!("<h1>Harbour</h1>{}", archive("/archive-7"))).after(latency),
            )
            .replying("/archive-all", Reply::redirect("/archived"))
            .replying("/archive-7", Reply::redirect("/archived"))
            .replying("/archived", page("<h1>Archived</h1>"));
        let checks =
            [with(posted("/archive-7"), json!({"expected_status": 303})), seen("Archived")];
        let journey = step(r#"Click "Harbour", then click "Archive""#, &checks);
        let run = case.scenario(json!({"limits": {}}), &[journey]);
        assert_eq!(case.site.writes(), ["/archive-7"], "at {latency} ms: {}", run.summary);
        run.passes();
        // A whole page load would fetch the library again, and would not be a test of it.
        assert_eq!(case.site.received("GET", "/library.js").len(), 1);
    }
}

#[test]
fn turbo_gets_the_right_write_at_any_latency() {
    archives_only_the_project("@hotwired/turbo/dist/turbo.es2017-umd.js", "");
}

#[test]
fn htmx_2_gets_the_right_write_at_any_latency() {
    archives_only_the_project("htmx2/dist/htmx.min.js", "hx-boost=true");
}

#[test]
fn htmx_4_gets_the_right_write_at_any_latency() {
    archives_only_the_project("htmx.org/dist/htmx.min.js", "hx-boost:inherited=true");
}
