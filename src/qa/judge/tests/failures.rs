use super::*;
use crate::qa::model::evidence::{ConsoleEntry, Resource};

/// Whether a step with these fields fails on this traffic.
fn fails(step: Value, seen: &Traffic) -> bool {
    let step = serde_json::from_value(with(&json!({ "id": "a" }), step)).unwrap();
    let judged = unexplained_failure(&step, &["/noise".into()], &variables(), seen);
    judged
        .inspect(|judged| {
            assert!(
                judged.outcome == Failed
                    && judged.detail.as_ref().unwrap().contains("`ignore_errors`")
            )
        })
        .is_some()
}

fn lost(request: &str, cause: &str) -> Exchange {
    unanswered(bare(request, 0), Progress::Failed(cause.into()))
}

fn refused(query: &str) -> Exchange {
    exchange(
        "POST /gql",
        json!({ "query": query }),
        200,
        json!({ "errors": [{ "message": "no" }] }),
    )
}

fn logged(level: &str, text: &str) -> ConsoleEntry {
    let (level, text) = (level.into(), text.into());
    ConsoleEntry { level, text, url: String::new(), foreign: false, lineage: Default::default() }
}

#[test]
fn a_page_or_write_of_the_apps_must_not_fail() {
    let mixed = json!([{ "result": {} }, { "error": { "data": { "httpStatus": 500 } } }]);
    let miss = json!({ "errors": [{ "message": "PersistedQueryNotFound" }] });
    let preflight = |method| {
        headed(lost("OPTIONS /a", "ConnectionRefused"), "access-control-request-method", method)
    };
    let cases = [
        (bare("POST /a", 500), true),
        (preflight("PUT"), true),
        (preflight("GET"), false),
        (lost("PUT /a", "ConnectionRefused"), true),
        (Exchange { resource: Resource::Document, ..bare("GET /a", 503) }, true),
        (headed(bare("GET /a", 500), "accept", "text/html, application/xhtml+xml"), true),
        (exchange("POST /trpc/a,b?batch=1", json!({}), 207, mixed), true),
        (refused("mutation { a }"), true),
        (refused("{ a }"), false),
        (exchange("POST /gql", json!({ "operationName": "A" }), 200, miss), false),
        (bare("POST /a", 422), false),
        (bare("GET /a", 500), false),
        (bare("POST /noise", 500), false),
        (foreign(bare("POST /a", 500)), false),
        (lost("POST /a", "net::ERR_BLOCKED_BY_CLIENT"), false),
        (unanswered(bare("POST /a", 0), Progress::Cancelled), false),
        (unanswered(bare("POST /a", 0), Progress::Denied), false),
    ];
    for (exchange, expected) in cases {
        assert_eq!(
            fails(json!({}), &window(std::slice::from_ref(&exchange))),
            expected,
            "{exchange:?}"
        );
    }
    assert!(fails(json!({}), &Traffic { unrecorded: vec![bare("POST /a", 500)], ..window(&[]) }));
}

#[test]
fn a_check_or_stub_explains_only_the_failure_that_it_names() {
    let status = |method, path, status| json!({ "assertions": [{ "kind": "status", "method": method, "path": path, "expected_status": status }] });
    let write = window(&[bare("POST /a/7", 500)]);
    assert!(
        !fails(status("POST", "/a/{{id}}", 500), &write)
            && fails(status("POST", "/b", 500), &write)
    );
    assert!(!fails(json!({ "assertions": [{ "kind": "no_errors", "ignore": ["/a/"] }] }), &write));
    let page = window(&[Exchange { resource: Resource::Document, ..bare("GET /a", 500) }]);
    assert!(!fails(status("GET", "/a", 500), &page) && fails(status("GET", "/a", 200), &page));
    let stubbed = window(&[Exchange { stubbed: true, ..bare("POST /a/7", 500) }]);
    let stub = |path| json!({ "stubs": [{ "path": path, "status": 500 }] });
    assert!(!fails(stub("/a/*"), &stubbed) && fails(stub("/b"), &stubbed));
    assert!(fails(json!({ "stubs": [{ "path": "/a/*", "delay_seconds": 1 }] }), &write));
    let named = |name| json!({ "assertions": [{ "kind": "network", "method": "POST", "path": "/gql", "graphql": name, "expected_status": 200 }] });
    let mutation = window(&[refused("mutation A { a }")]);
    assert!(!fails(named("A"), &mutation) && fails(named("B"), &mutation));
}

#[test]
fn an_exception_counts_unless_it_is_anothers_or_only_tells_of_a_cancellation() {
    let thrown = |text| logged("exception", text);
    let cut_off = || thrown("Uncaught (in promise) TypeError: Failed to fetch\n    at a.js");
    let cases = [
        (vec![thrown("Uncaught TypeError: x")], true),
        (vec![cut_off()], true),
        (vec![logged(ConsoleEntry::DROPPED, ""), cut_off()], false),
        (vec![logged("error", "x")], false),
        (vec![ConsoleEntry { foreign: true, ..thrown("Uncaught x") }], false),
        (vec![thrown("Uncaught x at /noise.js")], false),
        (vec![thrown("Uncaught (in promise) AbortError: signal is aborted")], false),
        (vec![thrown("ResizeObserver loop completed with undelivered notifications.")], false),
    ];
    for (console, expected) in cases {
        let seen = Traffic { console, ..window(&[]) };
        assert_eq!(fails(json!({}), &seen), expected, "{seen:?}");
    }
}

#[test]
fn no_errors_counts_a_missing_asset_and_what_is_kept_out_of_the_evidence() {
    let check = json!({ "kind": "no_errors" });
    let script = |status| Exchange { resource: Resource::Script, ..bare("GET /a.js", status) };
    let seen =
        [script(200), script(404), bare("GET /me", 401), lost("GET /a", "ConnectionRefused")];
    assert_eq!(seen.map(|one| outcome(&check, &[one])), [Passed, Failed, Passed, Failed]);
    let unrecorded = |status| {
        on(&check, &Traffic { unrecorded: vec![bare("POST /a", status)], ..window(&[]) }).outcome
    };
    assert_eq!([200, 500].map(unrecorded), [Passed, Failed]);
}
