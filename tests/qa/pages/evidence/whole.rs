//! Absence proves nothing on a page that is blank, is an error, or is not the one that was asked for.

use serde_json::{Value, json};

use super::{
    Case, Reply, at, broken, button, click, fresh_page, look, no_button, passes_only_if_healthy,
    posted, read, seen, step, unseen, when, with,
};

const REPORTS: &str = "<h1>Reports</h1>";

fn with_reports(reply: Reply) -> Case {
    Case::new("<h1>Home</h1><a href=/reports>Open reports</a>")
        .replying("/reports", reply)
        .replying("/login", Reply::page("<h1>Sign in</h1>"))
}

fn on_reports(checks: &[Value]) -> [Value; 1] {
    [with(look(checks), json!({"url": "/reports"}))]
}

/// A page whose list is empty if the server refuses to give it.
fn list_answered_with(status: u16) -> Case {
    let page = "<h1>Team</h1><ul></ul><script>
        fetch('/members').then((answer) => $('ul').innerHTML = answer.ok ? '<li>Ann' : '')</script>";
    Case::new(page).replying("/members", Reply::json(json!([])).status(status))
}

#[test]
fn nothing_is_absent_from_a_first_page_that_came_with_an_error_status() {
    let app = |broken| {
        let error = Reply::page("<h1>Server error</h1>").status(500);
        Case::new("").replying("/", if broken { error } else { Reply::page(REPORTS) })
    };
    passes_only_if_healthy(app, &[look(&[no_button("Edit")])]);
}

#[test]
fn absence_on_an_error_page_needs_a_check_of_its_status_or_content() {
    let case = with_reports(Reply::page("<h1>Not allowed</h1>").status(403));
    case.steps(&on_reports(&[no_button("Edit"), read("/reports", 403)])).passes();
    case.steps(&on_reports(&[no_button("Edit"), seen("Not allowed")])).passes();
    let none = json!({"kind": "count", "selector": {"role": "button"}, "expected": 0});
    broken(case).steps(&on_reports(&[none])).ends("blocked", "403");
}

#[test]
fn an_error_page_does_not_pass_on_its_address_alone() {
    let app = |broken| with_reports(Reply::page(REPORTS).status(if broken { 404 } else { 200 }));
    passes_only_if_healthy(app, &[click("Open reports", &[at("/reports")])]);
}

#[test]
fn nothing_is_absent_from_a_page_that_the_app_emptied() {
    let app = |broken| {
        let removal = if broken { "document.body.replaceChildren()" } else { "row.remove()" };
        let remove = button("Remove", &format!("await save(); {removal}"));
        Case::new(&format!("<h1>Tasks</h1>{remove}<ul><li id=row>Water plants<li>Pay rent</ul>"))
    };
    passes_only_if_healthy(app, &[click("Remove", &[posted("/save"), unseen("Water plants")])]);
}

#[test]
fn nothing_is_absent_from_a_page_that_never_drew() {
    let app = |broken: bool| {
        let draw = when(!broken, "root.innerHTML = '<h1>Reports</h1>'");
        Case::new(&format!(
            "<title>Reports</title><div id=root></div><p hidden>Loading</p><script>{draw}</script>"
        ))
    };
    passes_only_if_healthy(app, &[look(&[no_button("Edit")])]);
}

#[test]
fn absence_on_a_first_page_that_was_sent_elsewhere_blocks() {
    let app = |broken| {
        let first = if broken { Reply::redirect("/login") } else { Reply::page(REPORTS) };
        with_reports(Reply::page("")).replying("/", first)
    };
    passes_only_if_healthy(app, &[look(&[no_button("Edit")])]);
}

#[test]
fn absence_where_a_steps_address_was_sent_elsewhere_needs_a_check_of_the_address_or_content() {
    let by_script =
        Reply::page("<script>fetch('/me').then(() => location.replace('/login'))</script>");
    for redirect in [Reply::redirect("/login"), by_script] {
        let case = with_reports(redirect);
        case.steps(&on_reports(&[no_button("Edit"), at("/login")])).passes();
        case.steps(&on_reports(&[no_button("Edit"), seen("Sign in")])).passes();
        broken(case).steps(&on_reports(&[no_button("Edit")])).ends("blocked", "/login");
    }
}

#[test]
fn a_router_that_changes_only_the_fragment_has_sent_the_page_elsewhere() {
    let app = |broken| {
        let leave = when(broken, "location.replace('#/login')");
        with_reports(Reply::page(&format!("<h1>Acme</h1><script>{leave}</script>")))
    };
    passes_only_if_healthy(
        app,
        &[with(look(&[no_button("Edit")]), json!({"url": "/reports#/all"}))],
    );
}

#[test]
fn a_fresh_page_that_the_router_sends_to_its_login_shows_nothing_of_the_list() {
    // The broken app keeps its session in a variable, so a fresh load is signed out.
    let app = |broken: bool| {
        let page = format!(
            r#"<main></main><script>let token = {};
            async function route() {{
              if (location.hash === '#/login') {{
                $('main').innerHTML = '<h1>Sign in</h1><button onclick="token = true; location.hash = `#/notes`">Enter</button>';
              }} else if (!token) location.replace('#/login');
              else $('main').innerHTML = '<h1>Notes</h1>' + await (await fetch('/notes')).text();
            }}
            onhashchange = route; route()</script>"#,
            !broken
        );
        let note = Reply::fragment(
            r#"<p>Old draft <button onclick="save(); this.parentNode.remove()">Remove</button>"#,
        );
        Case::new(&page).changing(
            "/notes",
            note.clone(),
            if broken { note } else { Reply::fragment("") },
        )
    };
    let start = json!({"start_url": "/#/notes"});
    let checks = [posted("/save"), fresh_page("/#/notes", &[unseen("Old draft")])];
    app(false).scenario(start.clone(), &[click("Remove", &checks)]).passes();
    let steps = [step(r#"Click "Enter", then click "Remove""#, &checks)];
    broken(app(true)).scenario(start, &steps).ends("blocked", "fresh_page");
}

#[test]
fn where_a_click_leads_is_the_apps_choice() {
    with_reports(Reply::redirect("/login"))
        .steps(&[click("Open reports", &[unseen("Home")])])
        .passes();
}

#[test]
fn absence_blocks_where_a_read_of_the_pages_own_was_refused() {
    let gone = [look(&[seen("Team"), unseen("Bob")])];
    list_answered_with(200).steps(&gone).passes();
    for status in [401, 403, 500] {
        Case { input_timeout: 2.0, ..list_answered_with(status) }
            .steps(&gone)
            .ends("blocked", "/members");
    }
}

#[test]
fn absence_holds_where_a_check_names_the_refused_read() {
    list_answered_with(403).steps(&[look(&[read("/members", 403), unseen("Bob")])]).passes();
}

#[test]
fn a_missing_picture_or_another_sites_refusal_is_not_a_refused_read() {
    let page = "<h1>Team</h1><img src='/avatar?status=404' alt=''><script>fetch('OTHER_SITE/ads?status=403')</script>";
    Case::new(page).steps(&[look(&[unseen("Bob")])]).passes();
}

#[test]
fn absence_holds_once_a_refused_read_has_been_made_again_with_success() {
    let page = "<h1>Team</h1><script>fetch('/members').then(() => save({}, '/renew')).then(() => fetch('/members'))</script>";
    let members = Reply::json(json!([]));
    Case::new(page)
        .changing("/members", members.clone().status(401), members)
        .steps(&[look(&[unseen("Bob")])])
        .passes();
}

#[test]
fn absence_blocks_where_a_retry_a_refetch_or_a_script_was_refused() {
    let scripts = [
        "for (let n = 0; n < 4; n++) { await fetch('/list?status=500'); await new Promise((go) => setTimeout(go, 500)); }",
        "await save(); await fetch('/list?status=404')",
        "document.head.appendChild(document.createElement('script')).src = '/list?status=500'",
    ];
    for script in scripts {
        let page = button("Show", &format!("out.textContent = 'Loading'; {script}"));
        broken(Case::new(&page)).steps(&[click("Show", &[unseen("Bob")])]).ends("blocked", "/list");
    }
}
