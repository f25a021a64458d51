//! The runner's own requests have the page's login, and a login has all that the page stored.

use ring::hmac;
use serde_json::{Value, json};

use super::project::{Project, outcomes};
use crate::support::sandbox::Finish;
use crate::support::site::{Received, Reply, Site};

const AT_HOME: &str = "assertions: [{ kind: title, expected: Home }]";

fn header(request: &Received, name: &str) -> String {
    request.headers.get(name).map_or("none", |value| value.to_str().unwrap()).to_owned()
}

fn headers_sent(site: &Site, method: &str, path: &str, name: &str) -> Vec<String> {
    site.received(method, path).iter().map(|request| header(request, name)).collect()
}

/// A step that reads `path`. `more` holds further fields of the request.
fn get(path: &str, more: &str) -> String {
    format!("request: {{ method: GET, path: '{path}', {more} }}")
}

fn allow(project: &Project, origins: &[&String]) {
    let rules: Value =
        origins.iter().map(|it| json!({"origin": it, "methods": ["GET", "POST"]})).collect();
    project
        .sandbox
        .write("jevqa/policy.json", json!({"network": {"allowed_origins": rules}}).to_string());
}

#[test]
fn the_newest_token_of_a_role_goes_only_to_the_origin_that_got_it() {
    let project = Project::new([]);
    let (site, other) = (&project.site, Site::start());
    allow(&project, &[&site.url, &other.url]);
    let cors = Reply::json(json!({})).header("access-control-allow-origin", "*");
    other.fallback(move |_| cors.clone().header("access-control-allow-headers", "*"));
    let call = "const call = (path) => fetch(path, {headers: {authorization: `Bearer ${localStorage.token}`, 'x-auth-token': 'x-' + localStorage.token}})";
    site.page("/in", &format!("<title>Home</title><script>{call}; localStorage.token = location.hash.slice(1) + '-first'; call('/me')</script>"));
    site.page(
        "/app",
        &format!(
            "<title>Home</title><script>{call}</script>
        <button onclick='localStorage.token = `ann-renewed`; call(`/moved`)'>Renew</button>
        <button onclick='localStorage.clear(); this.remove()'>Sign out</button>"
        ),
    );
    site.reply("/moved", Reply::redirect(&format!("{}/landed", other.url)));
    site.route("/api", |all| {
        Reply::json(
            json!({"echo": header(all.last().unwrap(), "authorization").replace("Bearer ", "")}),
        )
    });
    for name in ["ann", "bob"] {
        project.add_yaml(
            &format!("_{name}"),
            &format!("/in#{name}"),
            &format!("steps: [{{ {AT_HOME} }}]"),
        );
    }
    let read = "assertions: [{ kind: persistence, path: /api, expected_status: 200 }]";
    let steps = [
        read.to_owned(),
        format!("as: bob, {read}"),
        "goal: 'Click \"Renew\"'".to_owned(),
        get("/api", ""),
        get("/own", &format!("origin: '{}'", other.url)),
        get("/api", "headers: { Authorization: Given }"),
        get("/api", "headers: { Authorization: '' }"),
        "assertions: [{ kind: persistence, path: /api, anonymous: true, expected_status: 200 }]"
            .to_owned(),
        format!("goal: 'Click \"Sign out\"', {read}"),
    ];
    let steps = steps.map(|step| format!("- {{ {step} }}\n")).concat();
    project.add_yaml(
        "a",
        "/app",
        &format!("login: _ann.yaml\nlogins: {{ bob: _bob.yaml }}\nsteps:\n{steps}"),
    );

    let run = project.run(&[]).expect_code(0);
    let expected = [
        "Bearer ann-first",
        "Bearer bob-first",
        "Bearer ann-renewed",
        "Given",
        "none",
        "none",
        "none",
    ];
    assert_eq!(headers_sent(site, "GET", "/api", "authorization"), expected);
    assert_eq!(headers_sent(&other, "GET", "/landed", "x-auth-token"), ["x-ann-renewed"]);
    for name in ["authorization", "x-auth-token"] {
        assert_eq!(headers_sent(&other, "GET", "/own", name), ["none"]);
    }
    for token in ["ann-first", "bob-first", "ann-renewed"] {
        assert!(!run.stdout.contains(token), "{token}");
    }
}

#[test]
fn a_csrf_token_is_taken_from_wherever_its_latest_value_is() {
    let project = Project::new([]);
    let site = &project.site;
    let page = |head: &str, name: &str, token: &str| {
        Reply::page(&format!(
            "<title>Home</title>{head}<button onclick=\"fetch('/page', {{method: 'POST', headers: {{'{name}': {token}}}}})\">Send</button>"
        ))
    };
    let next = |all: &[Received]| {
        format!("next-{}", all.iter().filter(|it| it.path == all.last().unwrap().path).count())
    };
    site.reply("/plain", page("", "x-csrf-token", "'first'"));
    site.route("/by-header", move |all| Reply::json(json!({})).header("x-csrf-token", &next(all)));
    site.route("/by-body", move |all| Reply::json(json!({"csrfToken": next(all)})));
    site.reply("/cookie", page("", "x-xsrf-token", "'a=1'").header("set-cookie", "my-guard=a%3D1"));
    site.route("/by-cookie", move |all| {
        Reply::json(json!({})).header("set-cookie", &format!("my-guard={}", next(all)))
    });
    site.route("/meta", move |all| {
        page(&format!("<meta name=csrf-token content={}>", next(all)), "x-csrf-token", "'sent'")
    });
    site.reply("/form", page("", "", "").header("set-cookie", "csrftoken=unsent"));
    let post = |path| format!("request: {{ method: POST, path: {path} }}");
    let send = format!("{{ goal: 'Click \"Send\"', {AT_HOME} }}");
    for (name, start) in [("header", "/plain"), ("body", "/plain"), ("cookie", "/cookie")] {
        let post = post(format!("/by-{name}"));
        project.add_yaml(name, start, &format!("steps: [{send}, {{ {post} }}, {{ {post} }}]"));
    }
    let write = post("/by-meta".into());
    let steps = format!("steps: [{{ {write} }}, {send}, {{ {write}, url: /meta }}, {{ {write} }}]");
    project.add_yaml("meta", "/meta", &steps);
    project.add_yaml("form", "/form", &format!("steps: [{{ {} }}]", post("/by-form".into())));

    project.run(&[]).expect_code(0);
    assert_eq!(headers_sent(site, "POST", "/by-header", "x-csrf-token"), ["first", "next-1"]);
    assert_eq!(headers_sent(site, "POST", "/by-body", "x-csrf-token"), ["first", "next-1"]);
    assert_eq!(headers_sent(site, "POST", "/by-cookie", "x-xsrf-token"), ["a=1", "next-1"]);
    assert_eq!(
        headers_sent(site, "POST", "/by-meta", "x-csrf-token"),
        ["next-1", "sent", "next-2"]
    );
    assert_eq!(headers_sent(site, "POST", "/by-form", "x-csrftoken"), ["unsent"]);
}

#[test]
fn a_login_in_indexed_db_is_carried_and_its_token_goes_only_to_its_issuer() {
    let project = Project::new([]);
    let (site, api) = (&project.site, Site::start());
    api.reply(
        "/login",
        Reply::json(json!({"jwt": "issued-1"})).header("access-control-allow-origin", "*"),
    );
    api.fallback(|all| {
        let is_known = header(all.last().unwrap(), "authorization") == "Bearer issued-1";
        Reply::json(json!({})).status(if is_known { 200 } else { 401 })
    });
    site.page("/in", &format!(
        "<script type=module>
        const {{jwt}} = await (await fetch('{}/login', {{method: 'POST'}})).json();
        const key = (canExport) => crypto.subtle.generateKey({{name: 'HMAC', hash: 'SHA-256'}}, canExport, ['sign']);
        const [open, sealed] = [await key(true), await key(false)];
        const opening = indexedDB.open('auth', 3);
        opening.onupgradeneeded = () => {{
          const users = opening.result.createObjectStore('users', {{keyPath: 'id', autoIncrement: true}});
          users.createIndex('byName', 'name');
          users.put({{name: 'Ann', accessToken: jwt, since: new Date(5), bytes: new Uint8Array([7]), roles: new Map([['a', 1n]]), file: new Blob(['x']), open}});
          opening.result.createObjectStore('keys').put(sealed, 'sealed');
        }};
        opening.onsuccess = () => document.title = 'Home';</script>",
        api.url
    ));
    site.page("/app", "<script>indexedDB.open('auth').onsuccess = ({target: {result: db}}) => {
        db.transaction('users').objectStore('users').index('byName').get('Ann').onsuccess = ({target: {result: it}}) =>
          document.title = [db.version, it.id, it.since.getTime(), it.bytes[0], it.roles.get('a'), it.file.size, it.open.type].join(' ') }</script>");
    project.add_yaml("_in", "/in", &format!("steps: [{{ {AT_HOME} }}]"));
    let stranger = api.other_site();
    allow(&project, &[&site.url, &api.url, &stranger]);
    let read = get("/notes", &format!("origin: '{}'", api.url));
    let refused = get("/other", &format!("origin: '{stranger}', expected_status: 401"));
    let title = "assertions: [{ kind: title, expected: 3 1 5 7 1 1 secret }]";
    project.add_yaml(
        "a",
        "/app",
        &format!(
            "login: _in.yaml\nsteps: [{{ {title} }}, {{ {read} }}, {{ {read} }}, {{ {refused} }}]"
        ),
    );

    let run = project.run(&[]).expect_code(0);
    assert_eq!(
        headers_sent(&api, "GET", "/notes", "authorization"),
        ["none", "Bearer issued-1", "Bearer issued-1"]
    );
    assert_eq!(headers_sent(&api, "GET", "/other", "authorization"), ["none"]);
    assert!(!run.stdout.contains("issued-1"));
}

/// The codes that the seed `12345678901234567890` gives around now.
fn recent_codes() -> Vec<Value> {
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, b"12345678901234567890");
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 30;
    let code = |period: u64| {
        let tag = hmac::sign(&key, &period.to_be_bytes());
        let four = &tag.as_ref()[usize::from(tag.as_ref()[19] & 15)..][..4];
        format!("{:06}", (u32::from_be_bytes(four.try_into().unwrap()) & 0x7fff_ffff) % 1_000_000)
            .into()
    };
    (now - 4..=now).map(code).collect()
}

#[test]
fn a_one_time_code_is_typed_and_neither_it_nor_its_seed_is_shown() {
    const SEED: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
    let project = Project::new([]);
    project.site.page("/code", &format!(
        "<label>Code <input></label><button onclick='save({{n: $(`input`).value}}); console.log(`{SEED}`, $(`input`).value)'>Verify</button>"
    ));
    let step = |variable| {
        format!(
            "steps:\n- goal: Enter the code and click \"Verify\"\n  secrets: {{ Code: {{ totp: {variable} }} }}\n  \
         assertions: [{{ kind: network, method: POST, path: /save, expected_status: 200 }}]"
        )
    };
    project.add_yaml("a", "/code", &step("SEED"));
    project.add_yaml("b", "/code", &step("NO_SEED"));
    let mut command = project.command(&["-vv", "--trace", "trace.jsonl"]);
    command
        .env("SEED", format!("otpauth://totp/App:ann?secret={SEED}&issuer=App"))
        .env("NO_SEED", "hunter-1");
    let run = command.finish().expect_code(2);
    assert_eq!(outcomes(&run.json()), ["a pass", "b blocked"]);
    let code = &project.site.saved()[0]["n"];
    assert!(recent_codes().contains(code), "{code}");
    let shown = run.stdout + &run.stderr + &project.sandbox.read("trace.jsonl");
    assert!(shown.contains("NO_SEED is not a seed"));
    let code = regex::Regex::new(&format!(r"\b{}\b", code.as_str().unwrap())).unwrap();
    assert!(!code.is_match(&shown) && !shown.contains(SEED) && !shown.contains("hunter-1"));
}
