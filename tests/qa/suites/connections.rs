//! HTTP authentication, trusted certificates and proxies, and the ways to reach a Chrome.

use serde_json::{Value, json};

use super::outside_chrome::OutsideChrome;
use super::project::{Project, outcomes, passing};
use super::relays::{Relay, make_certificates};
use crate::support::checks::assert_has;
use crate::support::sandbox::{Finish, Finished, full_chrome};
use crate::support::site::{Received, Reply};

/// A click that writes, then a request and both kinds of fresh read.
const EVERY_WAY: &str = "steps:
- goal: Click \"Save\"
  assertions:
  - { kind: network, method: POST, path: /save, expected_status: 200 }
  - { kind: persistence, path: /read, expected_status: 200 }
  - { kind: fresh_page, path: /form, assertions: [{ kind: title, expected: Home }] }
- request: { method: POST, path: /call, body: { a: 1 } }
";
const FORM: &str = "<title>Home</title><button onclick='save({a: 1})'>Save</button>";

fn set_network(project: &Project, origins: &[&str], mut network: Value) {
    network["allowed_origins"] =
        origins.iter().map(|it| json!({"origin": it, "methods": ["GET", "POST"]})).collect();
    project.sandbox.write("jevqa/policy.json", json!({"network": network}).to_string());
}

fn run_with_password(project: &Project, password: &str, flags: &[&str]) -> Finished {
    project.command(flags).env("PASSWORD", password).finish()
}

#[test]
fn an_account_answers_the_challenges_of_its_origin_alone() {
    let project = Project::new([]);
    let (site, other) = (&project.site, project.site.other_site());
    site.fallback(|all: &[Received]| match all.last().unwrap().headers.get("authorization") {
        Some(sent) if sent == "Basic YW5uOmdhdGUtcGFzcw==" => Reply::page(FORM),
        _ => Reply::page("Who?").status(401).header("www-authenticate", "Basic realm=\"x\""),
    });
    let account =
        json!([{"origin": "{{base_url}}", "username": "ann", "password_env": "PASSWORD"}]);
    set_network(&project, &["{{base_url}}", &other], json!({"http_auth": account}));
    let refused = [
        "anonymous: true",
        "headers: { Authorization: '' }",
        "headers: { Authorization: Basic eDp5 }",
        &format!("origin: '{other}'"),
    ];
    let refused = refused
        .map(|it| format!("- request: {{ method: GET, path: /no, expected_status: 401, {it} }}\n"));
    project.add_yaml("a", "/form", &(EVERY_WAY.to_owned() + &refused.concat()));

    let run = run_with_password(&project, "gate-pass", &["-vv"]).expect_code(0);
    assert!(!(run.stdout + &run.stderr).contains("gate-pass"));
    assert_has(
        run_with_password(&project, "wrong", &[]).expect_code(2).stderr,
        "refused the account",
    );
    assert_has(project.run(&[]).expect_code(2).stderr, "PASSWORD is not set");
}

#[test]
fn a_proxy_and_a_trusted_authority_lead_only_to_what_the_policy_allows() {
    let project = Project::new([]);
    let site = &project.site;
    let [trusted, untrusted] = ["jevqa/trusted", "untrusted"].map(|name| {
        let folder = project.sandbox.path(name);
        make_certificates(&folder);
        Relay::tls(&folder, &site.url)
    });
    let [trusted_url, untrusted_url] =
        [&trusted, &untrusted].map(|it| format!("https://127.0.0.1:{}", it.port));
    let proxy = Relay::proxy();
    let network = json!({
        "trusted_certificates": ["trusted/ca.pem"],
        "proxy": {"url": format!("http://127.0.0.1:{}", proxy.port), "username": "ann", "password_env": "PASSWORD"},
    });
    set_network(&project, &[&site.url, &trusted_url, &untrusted_url], network);
    site.page("/form", FORM);
    site.page("/denied", "<script>new WebSocket('OTHER_SITE/a'.replace('http', 'ws')); new WebSocket('OTHER_SITE/b'.replace('http', 'wss'))</script>");
    project.add_yaml("a-plain", "/form", EVERY_WAY);
    project.add_yaml("b-trusted", &format!("{trusted_url}/form"), EVERY_WAY);
    project.add_yaml("c-untrusted", &format!("{untrusted_url}/form"), EVERY_WAY);
    project.add_yaml("d-denied", "/denied", EVERY_WAY);

    let run = run_with_password(&project, "proxy-pass", &[]);
    let expected = ["a-plain pass", "b-trusted pass", "c-untrusted blocked", "d-denied blocked"];
    assert_eq!(outcomes(&run.json()), expected, "{}", run.stderr);
    assert_has(&run.stderr, "network.trusted_certificates");
    for line in [
        format!("POST {}/save", site.url),
        format!("GET {}/read", site.url),
        format!("CONNECT 127.0.0.1:{}", trusted.port),
    ] {
        assert_has(proxy.lines(), &line);
    }
    assert!(!proxy.lines().contains("localhost"), "{}", proxy.lines());
    assert_eq!(site.saved(), json!([{"a": 1}, {"a": 1}]));

    let refused =
        run_with_password(&project, "wrong", &["--grep", "a-plain|b-trusted"]).expect_code(2);
    for report in refused.json()["scenarios"].as_array().unwrap() {
        assert_has(report["note"].as_str().unwrap(), "it answered 407");
    }
}

#[test]
fn a_running_chrome_is_reached_over_tls_and_without_its_version_page() {
    let project = Project::new([("a", passing())]);
    project.set_policy(json!({"identity": {"mode": "attach", "attach_profile_name": "mine"}}));
    let chrome = OutsideChrome::start(&project.sandbox, "about:blank");
    let authority = make_certificates(&project.sandbox.path("tls"));
    let front = Relay::tls(&project.sandbox.path("tls"), &chrome.url);
    let socket = chrome
        .socket
        .replace(&chrome.url.replace("http", "ws"), &format!("wss://127.0.0.1:{}", front.port));
    let attach =
        |address: &str| project.command(&["--attach-profile", "mine", "--cdp-url", address]);
    assert_has(attach(&socket).finish().expect_code(3).stderr, "certificate");
    // Only on Linux does this variable name the system's authorities.
    if cfg!(target_os = "linux") {
        attach(&socket).env("SSL_CERT_FILE", authority).finish().expect_code(0);
    }

    project.site.reply("/json/version", Reply::fragment("").status(404));
    attach(&project.site.url).finish().expect_code(3);
    assert_eq!(
        project.site.received("GET", "/devtools/browser")[0].headers["upgrade"],
        "websocket"
    );
}

#[test]
fn a_full_chrome_starts_under_a_long_temporary_folder() {
    let project = Project::new([("a", passing())]);
    let folder = project.sandbox.temp().join("long-".repeat(20));
    std::fs::create_dir(&folder).unwrap();
    let mut command = project.command(&["--chrome-executable"]);
    command.arg(full_chrome().expect("a full Chrome is needed")).env("TMPDIR", &folder);
    command.finish().expect_code(0);
    assert_eq!(folder.read_dir().unwrap().count(), 0);
}

#[test]
fn the_policy_of_a_draft_trusts_the_same_certificates() {
    let project = Project::new([]);
    make_certificates(&project.sandbox.path("jevqa/tls"));
    set_network(&project, &["{{base_url}}"], json!({"trusted_certificates": ["tls/ca.pem"]}));
    project.site.page("/form", "<button onclick='this.after(`Welcome`)'>Greet</button>");
    let mut draft = project.sandbox.jev_qa();
    draft.args(["draft", "--base-url", &project.site.url, "--url", "/form"]);
    draft.args(["--goal", "Click \"Greet\"", "--out", "new/a.yaml"]).finish().expect_code(0);
    assert_has(project.sandbox.read("new/a.policy.yaml"), "../jevqa/tls/ca.pem");
}
