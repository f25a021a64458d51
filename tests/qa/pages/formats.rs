//! The fields of a scenario that need a browser to mean anything.

use serde_json::json;

use super::Case;

const SECRET: &str = "pa55 w&rd/é\"+";
const LOGIN_PAGE: &str = r#"<label>User <input id=user></label><label>Password <input type=password id=word></label>
    <button onclick="document.cookie = 'user=' + user.value; localStorage.token = 'local'; sessionStorage.token = 'session';
      console.log(word.value); save({word: word.value}, '/session?word=' + encodeURIComponent(word.value))">Sign in</button>"#;

fn write_login(case: &Case, user: &str) {
    case.site.page("/login", LOGIN_PAGE);
    case.sandbox.write(".env", format!("WORD='{SECRET}'"));
    let step = json!({
        "id": "sign-in", "goal": "Enter the user and password and click \"Sign in\"",
        "fixtures": {"User": user}, "secrets": {"Password": "WORD"},
        "assertions": [{"kind": "status", "method": "POST", "path": "/session", "expected_status": 200}],
    });
    case.sandbox.write(
        &format!("{user}.json"),
        json!({"name": user, "start_url": "/login", "steps": [step]}).to_string(),
    );
}

#[test]
fn each_role_has_its_own_login_with_its_cookies_and_storage() {
    let case = Case::new(
        r#"<button onclick="save([document.cookie, localStorage.token, sessionStorage.token])">Save</button>"#,
    );
    write_login(&case, "ann");
    write_login(&case, "bob");
    let step =
        |id, role| format!(r#"{{id: {id}, {role} goal: 'Click "Save"', assertions: [SAVED]}}"#);
    let steps =
        [step("a", ""), step("b", "as: viewer,"), step("c", "as: twin,"), step("d", "")].join(",");
    case.run(&format!(
        "login: ann.json, logins: {{viewer: bob.json, twin: ann.json}}, steps: [{steps}]"
    ))
    .passes();
    let expected = ["ann", "bob", "ann", "ann"]
        .map(|user| json!([format!("user={user}"), "local", "session"]));
    assert_eq!(case.site.saved(), json!(expected));
    assert_eq!(case.site.received("POST", "/session").len(), 2);
}

#[test]
fn a_login_that_does_not_pass_blocks_and_says_why() {
    let case = Case::new("");
    write_login(&case, "ann");
    case.sandbox.write(".env", "");
    case.run("login: ann.json, steps: [{id: a, assertions: [{kind: url, path: /}]}]")
        .ends("blocked", "WORD is not set");
}

#[test]
fn a_secret_reaches_the_app_and_no_output() {
    let mut case = Case::new(&format!("{LOGIN_PAGE}<p id=echo></p><script>word.oninput = () => document.title = echo.textContent = word.value</script>")).with_short_timeout();
    write_login(&case, "ann");
    case.arguments =
        ["-v", "--html", "report.html", "--junit", "junit.xml"].map(String::from).into();
    let run = case.step(r#"goal: 'Enter the password and click "Sign in"', secrets: {Password: WORD}, assertions: [{kind: text, selector: {css: p}, expected: other}]"#);
    assert_eq!(case.site.received("POST", "/session")[0].body, json!({"word": SECRET}).to_string());
    let run = run.ends("fail", "the text differs");
    assert_eq!(run.report["steps"][0]["assertions"][0]["observed"], "[REDACTED]");
    for output in [
        run.summary,
        run.report.to_string(),
        case.sandbox.read("report.html"),
        case.sandbox.read("junit.xml"),
    ] {
        assert!(!output.contains("pa55"), "{output}");
    }
}

#[test]
fn screenshots_paint_over_secret_fields_and_echoes() {
    let mut case = Case::new(
        r#"<style>* { margin:0; border:0; padding:0; display:block } style, script, head { display:none } input, p { height:50px; width:200px; background:white }</style>
        <input aria-label=Code oninput="$('p').textContent = this.value"><p></p><input aria-label=Name>"#,
    );
    case.sandbox.write(".env", "CODE=sesame");
    case.policy["model_disclosure"] = json!({"allow_screenshots": true});
    let run = case
        .step("goal: Enter the code, secrets: {Code: CODE}, assertions: [{kind: url, path: /}]")
        .passes();
    let path =
        run.report["screenshots"].as_array().unwrap().last().unwrap()["path"].as_str().unwrap();
    let picture = image::open(path).unwrap().into_luma8();
    assert_eq!([25, 75, 125].map(|y| picture.get_pixel(150, y).0[0] < 64), [true, true, false]);
}

#[test]
fn api_calls_set_up_and_clean_up_with_cookies_and_secrets() {
    let case = Case::new(
        "<meta http-equiv=Content-Security-Policy content=\"connect-src 'none'\"><script>document.cookie = 'user=ann'</script>",
    );
    case.site.page("/items/7", "<h1>Seven</h1>");
    case.sandbox.write(".env", "TOKEN=t0ken-value");
    let run = case.run(
        r#"steps: [{id: seed, request: {method: POST, path: /items, body: {name: "qa-{{run_id}}"}, capture: {id: $.id}},
                 url: "/items/{{id}}", assertions: [{kind: visible, selector: {role: heading, name: Seven}}]}],
        cleanup: [{id: remove, secrets: {token: TOKEN},
                   request: {method: DELETE, origin: OTHER_SITE, path: "/items/{{id}}", headers: {Authorization: "Bearer {{token}}"}}}]"#,
    );
    assert_eq!(run.passes().report["cleanup_status"], "done");
    let (created, deleted) =
        (&case.site.received("POST", "/items")[0], &case.site.received("DELETE", "/items/7")[0]);
    assert_eq!(created.headers["cookie"], "user=ann");
    assert_eq!(created.headers["content-type"], "application/json");
    assert_eq!(deleted.headers["authorization"], "Bearer t0ken-value");
    assert!(!created.headers.keys().any(|name| name.as_str().contains("jev")));
}

#[test]
fn cleanup_touches_only_what_the_run_made() {
    let scenario = r#"steps: [{id: save, goal: 'Enter the name and click "Save"', fixtures: {Name: "qa-{{run_id}}"}, capture: {id: {url: '/items/(\d+)'}},
          assertions: [{kind: network, method: POST, path: "/items/*", expected_status: 303, payload_contains: {name: "{{Name}}"}}]}],
        cleanup: [{id: remove, request: {method: DELETE, path: "/items/{{id}}"}}]"#;
    for (action, status, deletions) in [("new", "done", 1), ("7", "skipped", 0)] {
        let case = Case::new(&format!(
            "<form method=post action='/items/{action}?status=303&to=%2Fitems%2F7'><label>Name <input name=name></label><button>Save</button></form>"
        ));
        let run = case.run(scenario).passes();
        assert_eq!(run.report["cleanup_status"], status);
        assert_eq!(run.report["left_behind"].as_array().unwrap().len(), 1 - deletions);
        assert_eq!(case.site.received("DELETE", "/items/7").len(), deletions);
    }
}

#[test]
fn stubs_answer_or_fail_the_app_but_never_a_fresh_read() {
    let case = Case::new(
        r#"<p></p><button onclick="save().then((reply) => reply.text(), () => 'Offline').then((text) => $('p').textContent = text)">Save</button>"#,
    );
    let step = |stub: &str, shown: &str| {
        format!(
            r#"goal: 'Click "Save"', stubs: [{{path: /save, {stub}}}], assertions: [{{kind: text, selector: {{css: p}}, expected: {shown}}},
            {{kind: persistence, path: /save, contains: {{id: 7}}}}]"#
        )
    };
    case.step(&step("status: 503, body: Busy, delay_seconds: 0.2", "Busy")).passes().warns("stub");
    case.step(&step("fail: true", "Offline")).passes();
    assert_eq!(case.site.saved(), json!([]));
}

#[test]
fn a_fresh_page_is_uncached_and_must_end_well_on_its_own_path() {
    let case = Case::new(r#"<iframe src="/list?header=cache-control:max-age=999"></iframe>"#)
        .with_short_timeout();
    case.site.page("/list", "<h1>Items</h1>");
    let step = |path| {
        format!(
            "assertions: [{{kind: fresh_page, path: '{path}', assertions: [{{kind: hidden, selector: {{text: Gone}}}}]}}]"
        )
    };
    case.step(&step("/list?header=cache-control:max-age=999")).passes();
    assert_eq!(case.site.received("GET", "/list").len(), 2);
    case.step(&step("/list?status=500")).ends("fail", "500");
    case.step(&step("/private?status=302&to=/list")).ends("blocked", "ended at /list");
}

#[test]
fn absence_on_a_fresh_page_waits_for_its_slow_list() {
    let mut case = Case::new("");
    case.input_timeout = 4.0;
    case.site.page("/list", "<p></p><script>fetch('/items?delay=2500').then(() => $('p').textContent = 'Milk')</script>");
    case.step("assertions: [{kind: fresh_page, path: /list, assertions: [{kind: hidden, selector: {text: Milk}}]}]").ends("fail", "fresh load");
}

#[test]
fn live_values_states_and_the_browsers_settings_are_checked() {
    let case = Case::new(
        r#"<label>Name <input autofocus value=old></label><input type=checkbox aria-label=Agree checked disabled><ul><li>a1<li>a2</ul><script>
        $('input').value = 'live'; const {locale, timeZone} = Intl.DateTimeFormat().resolvedOptions();
        document.title = [innerWidth, locale, navigator.language, timeZone, matchMedia('(prefers-color-scheme: dark)').matches].join(' ');</script>"#,
    );
    case.run(
        r#"browser: {viewport: {width: 400, height: 700}, locale: de-DE, timezone: Asia/Tokyo, color_scheme: dark},
        steps: [{id: look, assertions: [{kind: title, expected: 400 de-DE de-DE Asia/Tokyo true}, {kind: value, selector: {label: Name}, expected: live},
          {kind: state, selector: {label: Name}, focused: true}, {kind: state, selector: {role: checkbox, name: Agree}, checked: true, enabled: false},
          {kind: text, selector: {role: listitem, within: {css: ul}}, matches: '^a\d$', every: true}]}]"#,
    )
    .passes();
}
