//! A fresh read asks the server, and leaves the page under test as it was.

use serde_json::{Value, json};

use super::{
    Case, Reply, button, click, fresh_page, look, passes_only_if_healthy, posted, seen, step,
    stored, when, with,
};

/// A page with a toast and a field that is never saved. Only the server knows its list.
fn editor() -> Case {
    let save = button("Save", "await save(); toast.textContent = 'Stored'");
    Case::new(&format!(
        "<h1>Editor</h1><label>Draft <input></label>{save}<p id=toast role=status></p>"
    ))
    .replying("/note", Reply::json(json!({"id": 7})))
}

fn save_beside_a_draft(fresh_read: Value) -> Value {
    step(r#"Type "Half a thought" into "Draft" and click "Save""#, &[posted("/save"), fresh_read])
}

fn draft_is(text: &str) -> Value {
    json!({"kind": "value", "selector": {"label": "Draft"}, "expected": text})
}

/// It lists the server's notes and those in its storage, if its storage has a session.
fn notebook(storage: &str, keeps_locally: bool) -> Case {
    let keep = format!("{storage}.notes = '<li>Call the bank';");
    let script =
        format!("localStorage.session = 's1'; await save(); {} draw()", when(keeps_locally, &keep));
    Case::new(&format!(
        "{}<ul></ul><script>async function draw() {{
          if (localStorage.session) $('ul').innerHTML = await (await fetch('/notes')).text() + ({storage}.notes ?? '');
        }}
        draw()</script>",
        button("Add", &script)
    ))
}

fn with_server_that(keeps: bool, case: Case) -> Case {
    case.changing("/notes", Reply::fragment(""), Reply::fragment(when(keeps, "<li>Call the bank")))
}

fn add_and_read_afresh() -> Value {
    click("Add", &[posted("/save"), fresh_page("/", &[seen("Call the bank")])])
}

#[test]
fn persistence_keeps_a_toast_and_an_unsaved_edit() {
    let case = editor();
    let save = save_beside_a_draft(stored("/note", json!({"id": 7})));
    case.steps(&[save, look(&[seen("Stored"), draft_is("Half a thought")])]).passes();
    assert_eq!(case.site.received("GET", "/").len(), 1);
}

#[test]
fn a_fresh_page_keeps_a_toast_and_an_unsaved_edit() {
    let save = save_beside_a_draft(fresh_page("/", &[draft_is("")]));
    let again = click("Save", &[posted("/save"), draft_is("Half a thought")]);
    editor().steps(&[save, look(&[seen("Stored")]), again]).passes();
}

#[test]
fn reload_after_still_loads_the_page_again() {
    let save = save_beside_a_draft(stored("/note", json!({"id": 7})));
    editor().steps(&[with(save, json!({"reload_after": true})), look(&[draft_is("")])]).passes();
}

#[test]
fn a_fresh_page_keeps_the_session_but_not_a_record_that_is_only_in_storage() {
    for storage in ["localStorage", "sessionStorage"] {
        passes_only_if_healthy(
            |broken| with_server_that(!broken, notebook(storage, broken)),
            &[add_and_read_afresh()],
        );
    }
}

#[test]
fn a_fresh_page_leaves_the_storage_of_the_page_under_test_alone() {
    let case = with_server_that(true, notebook("localStorage", true)).replying(
        "/outbox",
        Reply::page("<ul></ul><script>$('ul').innerHTML = localStorage.notes</script>"),
    );
    let outbox = with(look(&[seen("Call the bank")]), json!({"url": "/outbox"}));
    case.steps(&[add_and_read_afresh(), outbox]).passes();
}

#[test]
fn a_fresh_read_goes_past_the_http_cache() {
    let plan =
        |name: &str| Reply::json(json!({"plan": name})).header("cache-control", "max-age=600");
    let page = button("Renew", "save()")
        + "<script>fetch('/plan').then((answer) => answer.json()).then(({plan}) => out.textContent = plan)</script>";
    let app = |broken| {
        Case::new(&page).changing(
            "/plan",
            plan("Active"),
            plan(if broken { "Lapsed" } else { "Active" }),
        )
    };
    for fresh_read in
        [stored("/plan", json!({"plan": "Active"})), fresh_page("/", &[seen("Active")])]
    {
        passes_only_if_healthy(
            app,
            &[look(&[seen("Active")]), click("Renew", &[posted("/save"), fresh_read])],
        );
    }
}

#[test]
fn a_fresh_read_is_never_stubbed() {
    let stubs = json!({"stubs": [{"path": "/notes", "body": "<li>Call the bank"}]});
    let app = |broken: bool| with_server_that(!broken, notebook("localStorage", false));
    passes_only_if_healthy(app, &[with(add_and_read_afresh(), stubs)]);
}

#[test]
fn a_fresh_page_is_not_shown_a_stored_name_or_number_and_stays_signed_in() {
    for (typed, stored) in [("Bea", "name.value"), ("250", "Number(name.value)")] {
        let app = |broken: bool| {
            let script = format!(
                "const name = $('input'); localStorage.user = JSON.stringify({{id: 1, name: {stored}}}); await save()"
            );
            let greeting = "<h1></h1><script>const user = JSON.parse(localStorage.user);
                fetch('/me').then((answer) => answer.text()).then((name) => $('h1').textContent = `Hello, ${name || user.name}`)</script>";
            Case::new(&format!("<label>Name <input></label>{}", button("Save", &script)))
                .replying("/profile", Reply::page(greeting))
                .replying("/me", Reply::fragment(when(!broken, typed)))
        };
        let checks = [posted("/save"), fresh_page("/profile", &[seen(&format!("Hello, {typed}"))])];
        passes_only_if_healthy(
            app,
            &[step(&format!(r#"Type "{typed}" into "Name" and click "Save""#), &checks)],
        );
    }
}

#[test]
fn what_a_fresh_page_stores_does_not_reach_the_page_under_test() {
    let page = button("Save", "save()")
        + "<h1>Editing</h1><script>localStorage.tab = Math.random();
        onstorage = () => $('h1').textContent = 'Open in another tab'</script>";
    let save = click("Save", &[posted("/save"), fresh_page("/", &[seen("Editing")])]);
    Case::new(&page).steps(&[save, look(&[seen("Editing")])]).passes();
}
