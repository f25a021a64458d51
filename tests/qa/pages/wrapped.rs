//! A request is matched by what it does, however it is wrapped.

use super::Case;

const OVERRIDE: &str =
    "fetch('/notes/7', {method: 'POST', body: new URLSearchParams({_method: 'delete'})})";
const BATCH: &str = "save({0: {title: 'a'}, 1: {}}, '/trpc/note.save,note.drop?batch=1')";

fn clicking(script: &str) -> Case {
    Case::new(&format!(r#"<button onclick="(async () => {{ {script} }})()">Go</button>"#))
}

fn step(checks: &str) -> String {
    format!(r#"goal: 'Click "Go"', assertions: [{checks}]"#)
}

#[test]
fn a_forbidden_write_does_not_hide_in_a_wrapping() {
    let never = step(
        "{kind: no_request, method: DELETE, path: /notes/*}, {kind: no_request, method: POST, path: /trpc/note.drop},
        {kind: no_request, method: POST, path: /graphql, graphql: Drop}",
    );
    let harmless = [
        &OVERRIDE.replace("delete", "patch"),
        &BATCH.replace("drop", "pin"),
        "save({query: 'mutation Pin { a }'}, '/graphql')",
    ];
    clicking(&harmless.join(";")).step(&never).passes();
    clicking(OVERRIDE).step(&never).ends("fail", "DELETE /notes/*");
    clicking(BATCH).step(&never).ends("fail", "note.drop");
    let persisted = clicking("save({documentId: 'sha256:77aa', variables: {id: 7}}, '/graphql')");
    persisted.with_short_timeout().step(&never).ends("blocked", "may be Drop");
}

#[test]
fn checks_and_stubs_reach_a_wrapped_call() {
    let case = clicking(&format!("{OVERRIDE}; {BATCH}"));
    let checks = step(
        "{kind: status, method: DELETE, path: /notes/7, expected_status: 409},
        {kind: network, method: POST, path: /trpc/note.save, expected_status: 200, payload_contains: {title: a}}",
    );
    case.step(&format!("stubs: [{{method: DELETE, path: /notes/*, status: 409}}], {checks}"))
        .passes();
    assert!(case.site.received("POST", "/notes/7").is_empty());
}

#[test]
fn a_persisted_query_that_missed_is_one_write_and_an_answer_with_errors_is_none() {
    let run = |answer: &str, repeats: usize| {
        let script = format!(
            "const hashed = {{operationName: 'Rename', extensions: {{persistedQuery: {{version: 1, sha256Hash: '77aa'}}}}}};
            const to = (answer) => '/graphql?body=' + JSON.stringify(answer);
            await save(hashed, to({{errors: [{{message: 'PersistedQueryNotFound'}}]}}));
            for (let n = 0; n < {repeats}; n++) await save({{...hashed, query: 'mutation Rename {{ ok }}'}}, to({answer}));"
        );
        clicking(&script)
            .step(&step("{kind: network, method: POST, path: /graphql, expected_status: 200}"))
    };
    run("{data: {ok: true}}", 1).passes();
    run("{data: {ok: true}}", 2).ends("fail", "2 requests");
    run("{errors: [{message: 'not allowed'}]}", 1).ends("fail", "not allowed");
}
