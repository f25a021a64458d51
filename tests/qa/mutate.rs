//! `jev-qa mutate` and `jev-qa draft`, on the demo app.

use serde_json::{Value, json};

use crate::support::samples::assert_keeps_sample;
use crate::support::sandbox::{Finish, Finished, Sandbox};
use crate::support::site::Site;
use crate::support::todo::TodoApp;

pub const FAULTS: [&str; 4] = ["dead-control", "server-error", "wrong-payload", "lost-write"];
/// Two of the four mutants are caught only when a check times out, so the timeout is short.
pub const SHORT_TIMEOUT: &str = "limits: { input_timeout_seconds: 2 }\n";

/// The outcomes of one step's mutants, which must be those of `FAULTS` in order.
#[track_caller]
pub fn outcomes(mutated: &Finished) -> Vec<String> {
    let mutants = mutated.json()["mutants"].as_array().unwrap().clone();
    let column = |key: &str| {
        mutants.iter().map(|one| one[key].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(column("fault"), FAULTS, "{}", mutated.stderr);
    column("outcome")
}

fn jev_qa(sandbox: &Sandbox, base_url: &str, arguments: &[&str]) -> Finished {
    sandbox.jev_qa().args(arguments).env("JEV_QA_BASE_URL", base_url).finish()
}

fn project(app: &TodoApp) -> Sandbox {
    let sandbox = Sandbox::new();
    jev_qa(&sandbox, &app.url, &["init", "--allow-origin", &app.url]).expect_code(0);
    sandbox
}

#[test]
fn the_create_example_catches_every_mutant_and_touches_no_other_record() {
    let app = TodoApp::healthy();
    let (sandbox, sentinel) = (project(&app), app.add("Not ours"));
    app.example(&sandbox, "create.json");
    let mut contract: Value = serde_json::from_str(&sandbox.read("create.json")).unwrap();
    contract["limits"] = json!({ "input_timeout_seconds": 2 });
    sandbox.write("create.json", contract.to_string());

    let mutated =
        jev_qa(&sandbox, &app.url, &["mutate", "--scenario", "create.json"]).expect_code(0);
    assert_eq!(outcomes(&mutated), ["caught"; 4]);
    assert_eq!(mutated.json()["mutants"][3]["detail"], "create.2.persistence");
    // Only the altered write stays, and the result names it by its run id.
    let [first, altered] = &app.todos()[..] else { panic!("{:?}", app.todos()) };
    let run_id = altered["title"].as_str().unwrap().strip_prefix("Xuy milk ").unwrap();
    let left = mutated.json()["left_behind"].as_array().unwrap().clone();
    assert!(
        *first == sentinel && left.len() == 1 && left[0].as_str().unwrap().contains(run_id),
        "{left:?}"
    );
}

#[test]
fn a_check_of_the_message_alone_needs_the_suggested_assertions() {
    let app = TodoApp::healthy();
    let sandbox = project(&app);
    let weak = format!(
        r#"name: Weak
start_url: /
{SHORT_TIMEOUT}steps:
- id: create
  goal: Enter the title and click "Create todo"
  fixtures: {{ title: "Tea {{{{run_id}}}}" }}
  assertions:
  - {{ kind: text, selector: {{ css: '#create-status' }}, contains: Todo created }}
"#
    );
    sandbox.write("a.yaml", &weak);
    let mutated = jev_qa(&sandbox, &app.url, &["mutate", "a.yaml"]).expect_code(1);
    assert_eq!(outcomes(&mutated), ["caught", "caught", "survived", "survived"]);
    assert_keeps_sample(&mutated.json(), "mutation-1.json", &["left_behind", "detail"]);
    assert_eq!(mutated.json()["mutants"][0]["detail"], "create.0.text");

    let suggested: Vec<_> =
        mutated.stderr.lines().filter(|line| line.starts_with("  - ")).collect();
    sandbox.write("a.yaml", weak + &suggested.join("\n"));
    assert_eq!(
        outcomes(&jev_qa(&sandbox, &app.url, &["mutate", "a.yaml"]).expect_code(0)),
        ["caught"; 4]
    );
}

#[test]
fn a_contract_that_does_not_pass_is_not_mutated() {
    let app = TodoApp::start("fake-success");
    let sandbox = project(&app);
    app.example(&sandbox, "create.json");
    let result = jev_qa(&sandbox, &app.url, &["mutate", "create.json"]).expect_code(2).json();
    assert_eq!(
        (&result["mutants"], &result["baselines"][0]["verdict"]),
        (&json!([]), &json!("fail"))
    );
}

#[test]
fn a_draft_passes_twice_catches_every_mutant_and_fails_on_each_broken_variant() {
    let (app, sandbox) = (TodoApp::healthy(), Sandbox::new());
    let goal = r#"Type "Buy milk" into "Todo title" and click "Create todo""#;
    let draft =
        ["draft", "--url", "/", "--goal", goal, "--allow-origin", &app.url, "--out", "a.yaml"];
    jev_qa(&sandbox, &app.url, &draft).expect_code(0);
    let (text, made) = (sandbox.read("a.yaml"), app.todos());
    let volatile = [made[0]["id"].as_str().unwrap(), &made[0]["title"].as_str().unwrap()[9..]];
    assert!(
        text.starts_with("# DRAFT") && !volatile.iter().any(|value| text.contains(value)),
        "{text}"
    );
    assert!(sandbox.read("a.policy.yaml").contains("methods: [POST], path_prefix: /api/todos"));
    jev_qa(&sandbox, &app.url, &draft).expect_code(3);
    assert_eq!((sandbox.read("a.yaml"), app.todos().len()), (text.clone(), 1));

    sandbox.write("a.yaml", text + SHORT_TIMEOUT);
    let on = |app: &TodoApp, command| {
        jev_qa(&sandbox, &app.url, &[command, "a.yaml", "--policy", "a.policy.yaml"])
    };
    on(&app, "run").expect_code(0);
    // The baseline is the second pass.
    assert_eq!(outcomes(&on(&app, "mutate").expect_code(0)), ["caught"; 4]);
    for variant in ["fake-success", "incorrect-payload", "lost-save"] {
        on(&TodoApp::start(variant), "run").expect_code(1);
    }
}

#[test]
fn a_draft_of_several_goals_follows_its_own_record() {
    let app = TodoApp::healthy();
    let (sandbox, sentinel) = (project(&app), app.add("Buy milk"));
    sandbox.write("fixtures.yaml", "Todo title: Buy milk\npassword: hunter2-unused");
    let goals = [
        r#"Enter the title and click "Create todo""#,
        r#"Click "Complete" in the "Buy milk" row"#,
        r#"Click "Delete" in the "Buy milk" row"#,
    ];
    let draft = ["draft", "--url", "/", "--fixtures", "fixtures.yaml", "--out", "a.yaml", "--goal"];
    jev_qa(&sandbox, &app.url, &[&draft[..], &goals].concat()).expect_code(0);
    let text = sandbox.read("a.yaml");
    for part in ["path: /api/todos/{{todo_id}}", "completed: true", "absent: true"] {
        assert!(text.replace('"', "").contains(part), "{text}");
    }
    assert!(!text.contains("hunter2") && text.matches("kind: persistence").count() == 3, "{text}");
    jev_qa(&sandbox, &app.url, &["run", "a.yaml", "--policy", "a.policy.yaml"]).expect_code(0);
    assert_eq!(app.todos(), [sentinel]);
}

#[test]
fn a_goal_that_the_policy_stops_gives_no_draft() {
    let (app, sandbox) = (TodoApp::healthy(), Sandbox::new());
    sandbox.write("reads.yaml", "network: { allowed_origins: [{ origin: '{{base_url}}' }] }");
    let goal = r#"Type "Tea" into "Todo title" and click "Create todo""#;
    let drafted = jev_qa(
        &sandbox,
        &app.url,
        &["draft", "--url", "/", "--goal", goal, "--policy", "reads.yaml"],
    );
    assert!(drafted.expect_code(2).stderr.contains("the policy denies POST"));
    assert!(app.todos().is_empty() && !sandbox.path("jevqa").exists());
}

/// Drafts `a.yaml` on a page that has a "Name" field and an "Add" button.
fn draft_adding_ada(sandbox: &Sandbox, site: &Site) -> Finished {
    let goal = r#"Type "Ada" into "Name" and click "Add""#;
    let draft =
        ["draft", "--url", "/", "--goal", goal, "--allow-origin", &site.url, "--out", "a.yaml"];
    jev_qa(sandbox, &site.url, &draft).expect_code(0)
}

fn mutate_the_draft(sandbox: &Sandbox, site: &Site) -> Finished {
    sandbox.write("a.yaml", sandbox.read("a.yaml") + SHORT_TIMEOUT);
    jev_qa(sandbox, &site.url, &["mutate", "a.yaml", "--policy", "a.policy.yaml"])
}

#[test]
fn a_graphql_write_among_telemetry_is_drafted_and_a_kept_record_is_not_claimed() {
    let (site, sandbox) = (Site::start(), Sandbox::new());
    site.page(
        "/",
        "<label>Name <input></label><p role=status></p><button onclick=\"(async () => {
           const name = $('input').value;
           await save({query: 'mutation Add($name: String) { add(name: $name) }', variables: {name, at: Date.now()}}, '/graphql');
           await save({query: 'query List { all }'}, '/graphql');
           await save({event: Math.random()}, '/telemetry');
           $('p').textContent = 'Added at ' + Date.now();
         })()\">Add</button>",
    );
    let drafted = draft_adding_ada(&sandbox, &site);
    assert!(drafted.stderr.contains("no fresh read showed that its write was kept"));
    let text = sandbox.read("a.yaml");
    assert!(
        text.contains("graphql: Add")
            && text.contains(r#"{ variables: { name: "Ada-{{run_id}}" } }"#),
        "{text}"
    );
    assert!(!text.contains("telemetry") && !text.contains("Added at"), "{text}");

    let mutated = mutate_the_draft(&sandbox, &site).expect_code(1);
    assert_eq!(outcomes(&mutated), ["caught", "caught", "caught", "survived"]);
    assert!(mutated.json()["mutants"][3]["advice"].is_string());
    // The draft, the baseline and the altered write reached the server, and no other did.
    let sent = site.received("POST", "/graphql");
    let writes: Vec<_> = sent.iter().filter(|request| request.body.contains("mutation")).collect();
    assert!(writes.len() == 3 && writes[2].body.contains("\"Xda-"), "{writes:?}");
}

#[test]
fn a_wrapped_compressed_or_listed_write_is_drafted_and_gets_every_mutant() {
    let gzip = "await new Response(new Blob([JSON.stringify([{name}, null])]).stream().pipeThrough(new CompressionStream('gzip'))).arrayBuffer()";
    let writes = [
        (
            "save({0: {}, 1: {name}}, '/trpc/log.add,note.add?batch=1')".to_owned(),
            "path: /trpc/note.add",
        ),
        (
            format!(
                "fetch('/save', {{method: 'POST', headers: {{'content-encoding': 'gzip'}}, body: {gzip}}})"
            ),
            "- null",
        ),
    ];
    for (write, drafted) in writes {
        let (site, sandbox) = (Site::start(), Sandbox::new());
        let script = format!("(async () => {{ const name = $('input').value; await {write}; }})()");
        site.page(
            "/",
            &format!("<label>Name <input></label><button onclick=\"{script}\">Add</button>"),
        );
        draft_adding_ada(&sandbox, &site);
        let text = sandbox.read("a.yaml");
        assert!(text.contains(drafted) && text.contains(r#"{ name: "Ada-{{run_id}}" }"#), "{text}");
        let mutated = mutate_the_draft(&sandbox, &site).expect_code(1);
        assert_eq!(outcomes(&mutated), ["caught", "caught", "caught", "survived"]);
    }
}
