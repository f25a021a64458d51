//! The demo app's HTTP interface, and its page.

use serde_json::json;

use crate::support::samples::sample_bytes;
use crate::support::sandbox::{Finish, Sandbox};
use crate::support::todo::{TodoApp, http};

#[test]
fn a_todo_is_created_changed_and_deleted() {
    let app = TodoApp::healthy();
    let (first, second) = (app.add("  café <b> "), app.add("second"));
    assert_eq!(first, json!({"id": first["id"], "title": "café <b>", "completed": false}));
    assert_eq!(app.todos(), [first.clone(), second.clone()]);

    let path = format!("/api/todos/{}", first["id"].as_str().unwrap());
    app.request("PATCH", &path, r#"{"completed": true}"#);
    let changed = json!({"todo": {"id": first["id"], "title": "new", "completed": true}});
    assert_eq!(app.request("PATCH", &path, r#"{"title": "new"}"#), (200, changed));
    assert_eq!(app.request("DELETE", &path, "").0, 204);
    assert_eq!(app.request("DELETE", &path, "").0, 404);
    assert_eq!(app.todos(), [second]);
}

#[test]
fn bad_requests_are_refused_and_change_nothing() {
    let app = TodoApp::healthy();
    let todo = app.add(&"é".repeat(500));
    let item = format!("/api/todos/{}", todo["id"].as_str().unwrap());
    let titled = |length| json!({"title": "x".repeat(length)}).to_string();
    for (method, path, body, expected) in [
        ("POST", "/api/todos", "", 400),
        ("POST", "/api/todos", "[]", 400),
        ("POST", "/api/todos", &titled(64 * 1024), 400),
        ("POST", "/api/todos", &titled(501), 422),
        ("POST", "/api/todos", r#"{"title": " "}"#, 422),
        ("POST", "/api/todos", r#"{"title": 7}"#, 422),
        ("PATCH", &item, "{}", 400),
        ("PATCH", &item, r#"{"title": "x", "completed": 1}"#, 422),
        ("PATCH", "/api/todos/7", r#"{"completed": true}"#, 404),
        ("GET", &item, "", 405),
        ("GET", "/missing", "", 404),
    ] {
        let (status, answer) = app.request(method, path, body);
        assert_eq!((status, answer["error"].is_string()), (expected, true), "{method} {path}");
    }
    assert!(http(&app.url, "GET", &item, "").0.contains("allow: PATCH,DELETE"));
    assert_eq!(app.todos(), [todo]);
}

#[test]
fn faulty_servers_do_not_save() {
    for (variant, status) in [("fake-success", 503), ("lost-save", 201)] {
        let app = TodoApp::start(variant);
        assert_eq!(
            app.request("GET", "/health", "").1,
            json!({"status": "ok", "variant": variant})
        );
        assert_eq!(app.request("POST", "/api/todos", r#"{"title": "x"}"#).0, status);
        assert!(app.todos().is_empty());
    }
}

#[test]
fn a_stored_database_opens() {
    let app = TodoApp::with_database("healthy", &sample_bytes("todo-1.sqlite3"));
    assert_eq!(app.todos()[0]["title"], "Kept");
}

const ON_A_PHONE: &str = r##"name: The page on a phone
start_url: /
browser: { viewport: { width: 360, height: 740 } }
steps:
  - id: failed-load
    url: /
    stubs: [{ method: GET, path: /api/todos, status: 503, body: down }]
    assertions:
      - { kind: text, selector: { role: alert }, contains: could not be loaded }
      - { kind: hidden, selector: { text: Nothing to do yet } }
  - id: retry
    goal: Click "Try again"
    assertions: [{ kind: count, selector: { testid: todo-row }, expected: 2 }]
  - id: delete
    goal: Double-click "Delete first"
    assertions:
      - { kind: count, selector: { testid: todo-row }, expected: 1 }
      - { kind: text, selector: { role: status }, expected: Todo deleted. }
  - id: create
    goal: Type "third" into "Todo title" and double-click "Create todo"
    assertions: [{ kind: text, selector: { role: status }, expected: Todo created. }]
  - id: blank
    goal: Click "Edit second", type " " into "Edit title" and click "Save changes"
    assertions:
      - kind: text
        selector: { role: alert, within: { testid: todo-edit-form } }
        contains: must not be blank
  - id: cancel
    goal: Press Escape
    assertions:
      - { kind: hidden, selector: { testid: todo-edit-form } }
      - { kind: state, selector: { role: button, name: Edit second }, focused: true }
  - id: save
    goal: Click "Edit second", type "other" into "Edit title" and press Enter
    assertions: [{ kind: state, selector: { role: button, name: Edit other }, focused: true }]
"##;

#[test]
fn the_page_bears_a_failed_load_double_clicks_a_keyboard_and_a_phone() {
    let (app, sandbox) = (TodoApp::healthy(), Sandbox::new());
    app.add("first");
    app.add("second");
    let rule = json!({"origin": app.url, "methods": ["GET", "POST", "PATCH", "DELETE"]});
    sandbox.write("jevqa/policy.json", json!({"network": {"allowed_origins": [rule]}}).to_string());
    sandbox.write("phone.yaml", ON_A_PHONE);
    let flags = ["run", "--scenario", "phone.yaml", "--base-url", &app.url];
    let report = sandbox.jev_qa().args(flags).finish().expect_code(0).json();

    let titles: Vec<_> = app.todos().iter().map(|todo| todo["title"].clone()).collect();
    assert_eq!(titles, ["other", "third"]);
    let edit_box = &report["steps"][6]["actions"][1]["target_box"];
    assert!(edit_box["width"].as_f64() > Some(240.0), "{edit_box}");
}
