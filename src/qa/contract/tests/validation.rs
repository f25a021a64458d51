use super::*;

#[test]
fn problems_of_every_stage_are_reported_together() {
    let text = r#"name: n
start_url: /
limits: { max_actions: 0 }
steps:
  - id: a
    gaol: Save "{{titel}}"
    fixtures: { title: x }
    assertions:
      - { kind: visable, selector: { css: p } }
      - { kind: network, method: PSOT, path: /a, expected_status: created }
      - { kind: text, selector: { role: buton }, matches: "(" }
      - { kind: status, method: DELETE, path: /a, expected_status: 204 }
      - { kind: attribute, selector: { css: p }, name: x }
cleanup:
  - { id: b, request: { method: DELETE, path: /a/1 } }
"#;
    let reads = policy("network: { allowed_origins: [{ origin: '{{base_url}}' }] }").unwrap();
    let expected = [
        "3: limits.max_actions: must be at least 1",
        "6: steps[0].gaol: there is no such field; did you mean `goal`?",
        "6: steps[0].goal: {{titel}} is not a capture or a fixture of this step; did you mean `title`?",
        "9: steps[0].assertions[0]: the kind `visable` is not known; did you mean `visible`?",
        "10: steps[0].assertions[1].expected_status: expected a whole number, but found `created`",
        "10: steps[0].assertions[1].method: `PSOT` is not an HTTP method; did you mean `POST`?",
        "11: steps[0].assertions[2].selector.role: `buton` is not an ARIA role; did you mean `button`?",
        "11: steps[0].assertions[2].matches: not a regular expression: unclosed group",
        "12: steps[0].assertions[3].path: the policy denies DELETE /a",
        "13: steps[0].assertions[4].expected: this field is missing",
        "15: cleanup[0].request: this cleanup is not tied to the run",
        "15: cleanup[0].request.path: the policy denies DELETE http://app.test:3000/a/1",
    ];
    assert_lines(&review("s.yaml", text, Some(&reads)).0, &expected);
}

#[test]
fn a_check_that_could_never_fail_is_refused() {
    let cases = [
        ("{ kind: no_request, method: POST, path: api/todos }", ".path"),
        ("{ kind: no_request, method: POST, path: '/todos?a=1' }", ".path"),
        ("{ kind: no_request, method: POST, path: '/todos/**' }", ".path"),
        ("{ kind: no_request, method: CREATE, path: /todos }", ".method"),
        ("{ kind: hidden, selector: { role: popup } }", ".selector.role"),
        ("{ kind: hidden, selector: {} }", ".selector"),
        ("{ kind: text, selector: { css: p } }", ":"),
        ("{ kind: text, selector: { css: p }, contains: ' ' }", ".contains"),
        ("{ kind: state, selector: { css: p } }", ":"),
        ("{ kind: url }", ":"),
        ("{ kind: url, matches: '' }", ".matches"),
        ("{ kind: no_errors, ignore: [''] }", ".ignore"),
        ("{ kind: persistence, path: /a }", ".contains"),
        ("{ kind: persistence, path: /a, contains: {} }", ".contains"),
        ("{ kind: persistence, path: //b.test/a, expected_status: 404 }", ".path"),
        ("{ kind: persistence, path: /a, query: 'mutation { a }', contains: { a: 1 } }", ".query"),
        ("{ kind: fresh_page, path: /, assertions: [] }", ".assertions"),
        ("{ kind: fresh_page, path: /, assertions: [{ kind: no_errors }] }", ".assertions[0].kind"),
    ];
    for (assertion, field) in cases {
        let errors = review("s.yaml", &with_step(&format!("assertions: [{assertion}]")), None).0;
        assert_lines(&errors, &[&format!("4: steps[0].assertions[0]{field}")]);
    }
    let errors = review("s.yaml", &with_step("goal: Click it"), None).0;
    assert_lines(&errors, &["4: steps[0].assertions: a contract's step needs at least one"]);
}

#[test]
fn a_name_is_known_only_from_where_it_gets_its_value() {
    let post =
        "{ kind: network, method: POST, path: /a, expected_status: 201, capture: { id: $.id } }";
    let title = "{ kind: title, expected: '{{id}}' }";
    let read = "{ kind: persistence, path: /a, headers: { X-Key: '{{id}}' }, contains: { a: 1 } }";
    let cases = [
        (format!("assertions: [{title}, {post}]"), None),
        (
            format!("goal: '{{{{id}}}}', assertions: [{post}]"),
            Some("goal: {{id}} is captured only after"),
        ),
        (format!("capture: {{ id: {{ url: a }} }}, assertions: [{read}]"), None),
        (
            format!("capture: {{ id: {{ url: a }} }}, assertions: [{title}]"),
            Some("assertions[0].expected"),
        ),
        (format!("secrets: {{ id: KEY }}, assertions: [{read}]"), None),
        (
            format!("secrets: {{ id: KEY }}, assertions: [{title}]"),
            Some("assertions[0].expected: {{id}} is a secret"),
        ),
        (format!("fixtures: {{ id: '{{{{7*7}}}}' }}, assertions: [{title}]"), None),
        (
            format!("fixtures: {{ id: '{{{{b}}}}', b: '{{{{id}}}}' }}, assertions: [{title}]"),
            Some("fixtures: the fixture"),
        ),
        (format!("fixtures: {{ id: x }}, assertions: [{post}]"), Some("assertions[0].capture.id")),
    ];
    for (step, problem) in cases {
        let expected = problem.map(|problem| format!("4: steps[0].{problem}"));
        let errors = review("s.yaml", &with_step(&step), None).0;
        assert_lines(&errors, expected.as_deref().as_slice());
    }
}

#[test]
fn an_unknown_name_blocks_a_run_but_the_file_loads() {
    let contract =
        load("s.yaml", &with_step("assertions: [{ kind: title, expected: '{{nope}}' }]"));
    let refusal = contract.check_against(&Permissions::unrestricted()).unwrap_err();
    assert!(refusal.to_string().contains("{{nope}}"));
}

#[test]
fn cleanup_must_be_tied_to_the_run() {
    let errors = |payload: &str, cleanup: &str| {
        let write = format!(
            "fixtures: {{ title: '{payload}' }}, assertions: [{{ kind: network, method: POST, path: /a, \
             expected_status: 201, payload_contains: {{ t: '{{{{title}}}}' }}, capture: {{ id: $.id }} }}]"
        );
        let cleanup =
            format!("cleanup: [{{ id: b, {cleanup}, assertions: [{{ kind: no_errors }}] }}]");
        review("s.yaml", &(with_step(&write) + &cleanup), None).0.len()
    };
    let tied = [
        "goal: Delete, scope: { css: '#row-{{id}}' }",
        "goal: Delete, scope: { text: '{{mark}}' }, fixtures: { mark: '{{run_id}}' }",
        "goal: Delete, url: '/a/{{id}}'",
        "request: { method: DELETE, path: '/a/{{id}}' }",
    ];
    for cleanup in tied {
        assert_eq!(
            (errors("qa {{run_id}}", cleanup), errors("fixed", cleanup)),
            (0, 1),
            "{cleanup}"
        );
    }
    for cleanup in [
        "goal: 'Delete {{id}}'",
        "goal: Delete, scope: { css: li }",
        "goal: Delete, url: '/?q={{run_id}}'",
    ] {
        assert_eq!(errors("qa {{run_id}}", cleanup), 1, "{cleanup}");
    }
}

#[test]
fn only_what_the_policy_is_sure_to_deny_is_reported() {
    let rules = "[{ origin: '{{base_url}}' }, { origin: '{{base_url}}', methods: [PUT], path_prefix: /api/todos }]";
    let permissions = policy(&format!("network: {{ allowed_origins: {rules} }}")).unwrap();
    let denied = |path: &str| {
        let step = format!(
            "fixtures: {{ x: y }}, assertions: [{{ kind: status, method: PUT, path: '{path}', expected_status: 200 }}]"
        );
        !review("s.yaml", &with_step(&step), Some(&permissions)).0.is_empty()
    };
    let paths =
        ["/api/todos/{{x}}", "/api/*/1", "/{{x}}", "/api/users/{{x}}", "/api/todos2", "/api"];
    assert_eq!(paths.map(denied), [false, false, false, true, true, true]);
}

#[test]
fn a_login_is_checked_with_its_scenario() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    let plain = with_step("assertions: [{ kind: no_errors }]");
    let load = |name: &str| Contract::load(&folder.path().join(name), Some(&base()));
    write("good.yaml", plain.clone());
    write(
        "bad.yaml",
        with_step("secrets: { Password: 'hunter 2' }, assertions: [{ kind: no_errors }]"),
    );
    write("a.yaml", format!("{plain}login: good.yaml"));
    write("b.yaml", format!("{plain}logins: {{ x: bad.yaml, y: b.yaml, z: none.yaml }}"));
    assert_eq!(load("a.yaml").unwrap().login.unwrap().scenario.name, "n");
    let message = load("b.yaml").unwrap_err().to_string();
    for part in [
        "logins.y: a login cannot",
        "logins.z: cannot read",
        "bad.yaml:4: steps[0].secrets.Password",
    ] {
        assert!(message.contains(part), "{message}");
    }
    assert!(!message.contains("hunter"));
}

#[test]
fn an_action_has_one_operation_with_what_it_needs() {
    for (fields, problem) in [
        ("goal: Save, actions: [{ press: Enter }]", "actions: give `goal` or `actions`"),
        ("actions: [{ click: { css: a }, press: Enter }]", "actions[0]: give exactly one"),
        ("actions: [{ fill: { css: a } }]", "actions[0].fill: this needs `text`"),
        ("actions: [{ press: hello }]", "actions[0].press: expected a key"),
        (
            "secrets: { k: K }, actions: [{ type: 'a{{k}}' }]",
            "actions[0].type: a secret is typed alone",
        ),
    ] {
        let step = with_step(&format!("{fields}, assertions: [{{ kind: no_errors }}]"));
        assert_lines(&review("s.yaml", &step, None).0, &[&format!("4: steps[0].{problem}")]);
    }
}
