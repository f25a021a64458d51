//! Evidence of requests is whole, whatever else the page does.

use serde_json::json;

use super::{Case, saves};

const SAVE: &str = r#"Click "Save""#;
const NO_SAVE: &str =
    r#"goal: 'Click "Save"', assertions: [{kind: no_request, method: POST, path: /save}]"#;

#[test]
fn streams_long_polls_and_workers_do_not_block() {
    let page = r#"<button onclick="save(1)">Save</button><img src="/logo?type=image/png"><script>
        new EventSource('/events');
        (async () => { for (;;) await fetch('/poll?delay=60000'); })();
        new Worker(URL.createObjectURL(new Blob([`fetch('${location.origin}/from-worker')`])));
        const typeahead = new AbortController(); fetch('/search?delay=9000', {signal: typeahead.signal}).catch(() => {}); typeahead.abort();
        </script>"#;
    saves(page, SAVE, "", json!(1));
}

#[test]
fn a_write_through_a_service_worker_is_seen() {
    let case = Case::new(
        r#"<button disabled onclick="save(1)">Save</button><script>
        navigator.serviceWorker.oncontrollerchange = () => $('button').disabled = false;
        navigator.serviceWorker.register('/worker.js');</script>"#,
    );
    case.site.page("/worker.js", "onactivate = () => clients.claim(); onfetch = (event) => event.respondWith(fetch(event.request));");
    case.goal(SAVE, "").passes();
    case.step(NO_SAVE).ends("fail", "no_request");
    assert_eq!(case.site.saved(), json!([1, 1]));
}

#[test]
fn a_body_is_kept_though_the_page_leaves_at_once() {
    let case = Case::new(
        r#"<button onclick="save().then((reply) => reply.json()).then(() => location = '/?' + Math.random())">Save</button>"#,
    );
    let step = |number| {
        format!(
            r#"{{id: s{number}, goal: 'Click "Save"', assertions: [{{kind: network, method: POST, path: /save, expected_status: 200, response_contains: {{id: 7}}}}]}}"#
        )
    };
    case.run(&format!("steps: [{}]", (0..50).map(step).collect::<Vec<_>>().join(","))).passes();
    assert_eq!(case.site.received("POST", "/save").len(), 50);
}

#[test]
fn a_204_and_an_unread_body_are_complete() {
    let page = r#"<button onclick="fetch('/a?status=204', {method: 'DELETE'}); fetch('/b?status=404', {cache: 'no-store'})">Delete</button>"#;
    let checks = "{kind: status, method: DELETE, path: /a, expected_status: 204},
        {kind: network, method: GET, path: /b, expected_status: 404, response_contains: {id: 7}}";
    Case::new(page).step(&format!(r#"goal: 'Click "Delete"', assertions: [{checks}]"#)).passes();
}

#[test]
fn each_hop_of_a_redirect_is_evidence() {
    let case = Case::new(
        r#"<form method=post action="/save?status=303&to=/done"><input name=a value="é &"><button>Save</button></form>"#,
    );
    case.site.page("/done", "<h1>Done</h1>");
    let checks = "{kind: network, method: POST, path: /save, expected_status: 303, payload_contains: {a: é &}},
        {kind: status, method: GET, path: /done, expected_status: 200}, {kind: url, path: /done}";
    case.step(&format!(r#"goal: 'Click "Save"', assertions: [{checks}]"#)).passes();
}

#[test]
fn a_slow_write_is_waited_for_and_sent_once() {
    saves(r#"<button onclick="save(1, '/save?delay=3000')">Save</button>"#, SAVE, "", json!(1));
}

#[test]
fn a_write_that_is_never_answered_blocks_and_is_not_sent_again() {
    let case = Case::new(r#"<button onclick="save(1, '/save?delay=60000')">Save</button>"#)
        .with_short_timeout();
    case.goal(SAVE, "").ends("blocked", "/save");
    case.step(r#"goal: 'Click "Save"', assertions: [{kind: visible, selector: {text: Saved}}]"#)
        .ends("blocked", "unanswered");
    assert_eq!(case.site.saved(), json!([1, 1]));
}

#[test]
fn bodies_of_blobs_form_data_and_beacons_are_read() {
    let page = r#"<button onclick="const form = new FormData(); form.append('a', 'one'); form.append('f', new File(['x'], 'f.txt'));
        fetch('/form', {method: 'POST', body: form});
        navigator.sendBeacon('/beacon', new Blob([JSON.stringify({a: 'two'})], {type: 'application/json'}))">Save</button>"#;
    let checks = "{kind: network, method: POST, path: /form, expected_status: 200, payload_contains: {a: one}},
        {kind: network, method: POST, path: /beacon, expected_status: 200, payload_contains: {a: two}}";
    Case::new(page).step(&format!(r#"goal: 'Click "Save"', assertions: [{checks}]"#)).passes();
}

#[test]
fn graphql_operations_are_told_apart() {
    let page = r#"<button onclick="for (const [kind, name] of [['query', 'List'], ['mutation', 'Add'], ['query', 'List']])
        save({operationName: name, query: `${kind} ${name} { id }`}, '/graphql?body={%22data%22:{%22items%22:[{%22id%22:7}]}}')">Save</button>"#;
    let case = Case::new(page);
    case.site.page("/read.json", r#"{"data": {"items": [{"id": 7}]}}"#);
    let checks = "{kind: network, method: POST, path: /graphql, graphql: Add, expected_status: 200},
        {kind: no_request, method: POST, path: /graphql, graphql: Remove},
        {kind: persistence, path: /read.json, query: '{ items { id } }', records_path: $.data.items, contains: {id: 7}}";
    case.step(&format!(r#"goal: 'Click "Save"', assertions: [{checks}]"#)).passes();
    assert_eq!(case.site.received("POST", "/read.json")[0].body, r#"{"query":"{ items { id } }"}"#);
}

#[test]
fn websocket_messages_are_evidence() {
    let page = r#"<button disabled onclick="socket.send(JSON.stringify({say: 'hi'}))">Send</button>
        <script>const socket = new WebSocket('/socket'); socket.onopen = () => $('button').disabled = false;</script>"#;
    let step = |check: &str| format!(r#"goal: 'Click "Send"', assertions: [{check}]"#);
    let both = "{kind: websocket, direction: sent, contains: {say: hi}}, {kind: websocket, direction: received, contains: hi}";
    Case::new(page).step(&step(both)).passes();
    Case::new(page)
        .step(&step("{kind: websocket, direction: sent, contains: hi, absent: true}"))
        .ends("fail", "sent");
}
