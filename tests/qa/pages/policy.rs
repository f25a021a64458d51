//! Nothing reaches a server that the policy denies.

use serde_json::json;

use super::Case;
use crate::support::site::Site;

const CLICK: &str =
    r#"goal: 'Click "Go"', assertions: [{kind: no_request, method: POST, path: /nothing}]"#;

/// Ways for a page to reach `DENIED`.
const ESCAPES: [&str; 9] = [
    "fetch('DENIED')",
    "new Image().src = 'DENIED'",
    "location = '/hop?status=307&to=DENIED'",
    "open('DENIED', '_blank', 'noopener')",
    "document.body.insertAdjacentHTML('beforeend', '<iframe src=OTHER_SITE/inner></iframe>')",
    "new Worker('/worker.js')",
    "new SharedWorker('/worker.js')",
    "navigator.serviceWorker.register('/worker.js')",
    "new WebSocket('DENIED')",
];

fn case_that_tries(script: &str, denied: &Site) -> Case {
    let case = Case::new(&format!(
        "<button onclick=\"{}\">Go</button>",
        script.replace("DENIED", &denied.url)
    ));
    let fetch = format!("fetch('{}')", denied.url);
    case.site.page("/worker.js", &fetch).page("/inner", &format!("<script>{fetch}</script>"));
    case
}

#[test]
fn a_denied_origin_gets_not_even_a_connection() {
    let denied = Site::start();
    // The check is never met, so the step lasts until the page has made its attempt.
    let step = r#"goal: 'Click "Go"', assertions: [{kind: visible, selector: {text: Never}}]"#;
    for script in ESCAPES {
        let case = case_that_tries(script, &denied);
        let case = if script.contains("iframe") { case.in_full_chrome() } else { case };
        case.step(step).ends("blocked", "the policy denies GET");
        assert_eq!(denied.connections(), 0, "{script}");
    }
}

#[test]
fn speculative_loads_reach_neither_a_denied_origin_nor_a_denied_path() {
    let denied = Site::start();
    let rules = json!({"prefetch": [{"urls": [&denied.url, "/private"]}], "prerender": [{"urls": ["/private"]}]});
    let page = format!(
        "<script type=speculationrules>{rules}</script><link rel=preconnect href={}><button>Go</button>",
        denied.url
    );
    let mut case = Case::new("").in_full_chrome();
    case.site.page("/app/", &page).page("/app/rules.json", &rules.to_string());
    case.policy =
        json!({"network": {"allowed_origins": [{"origin": case.site.url, "path_prefix": "/app"}]}});
    let header =
        "speculation-rules:%22/app/rules.json?type=application/speculationrules%252Bjson%22";
    case.run(&format!("start_url: '/app/?header={header}', steps: [{{id: go, {CLICK}}}]")).passes();
    assert_eq!((denied.connections(), case.site.received("GET", "/private").len()), (0, 0));
}

#[test]
fn methods_and_paths_are_held_to_on_an_allowed_origin() {
    for (script, method, path) in
        [("save()", "POST", "/save"), ("new WebSocket('/socket')", "GET", "/socket")]
    {
        let mut case = Case::new("");
        case.site.page("/app/", &format!("<button onclick=\"{script}\">Go</button>"));
        case.policy = json!({"network": {"allowed_origins": [{"origin": case.site.url, "path_prefix": "/app"}]}});
        case.run(&format!("start_url: /app/, steps: [{{id: go, {CLICK}}}]")).ends("blocked", path);
        assert_eq!(case.site.received(method, path).len(), 0);
    }
}

#[test]
fn a_dropped_origin_is_refused_and_listed_without_blocking() {
    let analytics = Site::start();
    let mut case = case_that_tries("fetch('DENIED/track?user=1').catch(() => save())", &analytics);
    case.policy["network"]["drop_origins"] = json!([{"origin": analytics.url}]);
    let run = case.goal(r#"Click "Go""#, "").passes();
    assert_eq!(run.report["dropped_requests"], json!([format!("GET {}/track", analytics.url)]));
    assert_eq!(analytics.connections(), 0);
}

#[test]
fn a_preflight_is_judged_as_the_request_that_it_announces() {
    let case = Case::new(r#"<button onclick="save(1, 'OTHER_SITE/save')">Go</button>"#);
    case.step_on_both_sites(r#"goal: 'Click "Go"', assertions: [SAVED]"#).passes();
    assert_eq!(case.site.saved(), json!([1]));
}
