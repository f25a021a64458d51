//! Who may talk to the server.

use serde_json::json;

use super::served::{BLOCKED, NOTE, Project};
use crate::support::checks::assert_has;
use crate::support::sandbox::Finish;

#[test]
fn a_request_with_no_token_or_from_another_origin_or_host_is_refused() {
    let project = Project::new(BLOCKED);
    let ui = project.serve(&["ui"]);
    assert!(ui.host.starts_with("127.0.0.1:"));
    let create = json!({"command": "create", "name": "made"}).to_string();
    let port = ui.host.split(':').nth(1).unwrap();
    let routes = [
        ("GET", ""),
        ("GET", "main.js"),
        ("GET", "state"),
        ("GET", "picture"),
        ("POST", "command"),
    ];
    for (method, route) in routes {
        let body = if method == "POST" { &*create } else { "" };
        let short = format!("{}/", &ui.root[..ui.root.len() - 2]);
        for root in ["/", "//", &short, &format!("/{}/", "0".repeat(32)), &format!("/x{}", ui.root)]
        {
            let answer = ui.request(method, &format!("{root}{route}"), "", body);
            assert_eq!(answer.status, 403, "{method} {root}{route}");
            assert!(!(answer.text() + &answer.head).contains(ui.root.trim_matches('/')));
        }
        for header in [
            format!("Origin: {}\r\n", project.site.url),
            "Origin: null\r\n".to_owned(),
            format!("Origin: http://{}.other.test\r\n", ui.host),
            format!("Host: other.test:{port}\r\n"),
            format!("Host: other.test:{port}\r\nOrigin: http://other.test:{port}\r\n"),
            "Host: 127.0.0.1\r\n".to_owned(),
            "Sec-Fetch-Site: same-site\r\nSec-Fetch-Dest: image\r\n".to_owned(),
        ] {
            let answer = ui.request(method, &format!("{}{route}", ui.root), &header, body);
            assert_eq!(answer.status, 403, "{method} {route} with {header}");
        }
    }
    assert!(!project.sandbox.path("jevqa/scenarios/made.yaml").exists());

    let own = format!("Host: localhost:{port}\r\nOrigin: http://localhost:{port}\r\n");
    assert_eq!(ui.request("POST", &format!("{}command", ui.root), &own, &create).status, 200);
    assert!(project.sandbox.path("jevqa/scenarios/made.yaml").exists());
    let page = ui.request(
        "GET",
        &ui.root,
        "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document\r\n",
        "",
    );
    assert_eq!(page.status, 200);
    assert_has(&page.head, "default-src 'none'; script-src 'self'; style-src 'self';");
    assert_has(&page.head, "cache-control: no-store");
    assert_ne!(project.serve(&["ui"]).root, ui.root);
}

#[test]
fn a_start_that_cannot_work_says_why() {
    let project = Project::new(BLOCKED);
    let refusal = |arguments: &[&str]| {
        project.sandbox.jev_qa().args(arguments).finish().expect_code(3).stderr
    };
    let taken = project.site.url.rsplit(':').next().unwrap();
    assert_has(refusal(&["ui", "--port", taken]), "give another with --port");
    assert_has(refusal(&["ui", ".."]), "is outside the project");
    assert_has(refusal(&["run", "--debug", "missing.yaml"]), "missing.yaml");
    assert_has(refusal(&["run", "--debug", "jevqa/policy.json"]), "is not a scenario");
    assert_has(refusal(&["run", "--debug", NOTE, "--watch"]), "cannot be used with");
}
