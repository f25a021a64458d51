//! From a session to a contract that passes and catches its mutants.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::*;
use crate::support::todo::TodoApp;

type Notes = Arc<Mutex<BTreeMap<usize, (String, String)>>>;

/// An app with four kinds of page, which the server draws: home, list, form and note.
fn notes_app() -> (Site, Notes) {
    let (site, notes) = (Site::start(), Notes::default());
    site.page("/", "<h1>Office</h1><a href=/notes>Notes</a>");
    site.page(
        "/new",
        "<h1>New note</h1><form method=post action=/notes><label>Title <input name=title></label>
         <label>Shelf <select name=shelf><option>Home<option>Work</select></label>
         <button>Save</button></form>",
    );
    let kept = notes.clone();
    site.fallback(move |all| {
        let (request, mut notes) = (all.last().unwrap(), kept.lock().unwrap());
        let form: BTreeMap<_, _> = url::form_urlencoded::parse(request.body.as_bytes()).collect();
        let id = request.path.strip_prefix("/notes/").and_then(|id| id.parse().ok());
        match (request.is_write(), id) {
            (true, None) => {
                notes.insert(all.len(), (form["title"].to_string(), form["shelf"].to_string()));
                Reply::redirect(&format!("/notes/{}", all.len()))
            }
            (true, Some(id)) => {
                notes.remove(&id);
                Reply::redirect("/notes")
            }
            (false, Some(id)) => notes.get(&id).map_or(Reply::page("Gone").status(404), |note| {
                Reply::page(&format!(
                    "<h1>{}</h1><p>Shelf: {}</p><a href=/notes>Back</a>",
                    note.0, note.1
                ))
            }),
            (false, None) => {
                let row = |(id, (title, shelf)): (&usize, &(String, String))| {
                    let remove = format!(
                        "<form method=post action=/notes/{id}><button>Delete</button></form>"
                    );
                    format!("<tr><td><a href=/notes/{id}>{title}</a><td>{shelf}<td>{remove}")
                };
                let rows: String = notes.iter().map(row).collect();
                Reply::page(&format!(
                    "<h1>Notes</h1><a href=/new>New note</a><table>{rows}</table>"
                ))
            }
        }
    });
    (site, notes)
}

#[test]
fn an_agent_goes_from_an_empty_project_to_a_contract_that_catches_every_mutant() {
    let (sandbox, (site, notes)) = (Sandbox::new(), notes_app());
    let Some(mut agent) = Agent::start(&sandbox, &[]) else { return };
    let first_page = json!({"url": format!("{}/", site.url)});
    let advice = agent.refused("open", first_page.clone(), "no policy");
    let command = advice.lines().last().unwrap().trim().strip_prefix("jev-qa ").unwrap();
    sandbox.jev_qa().args(command.split(' ')).finish().expect_code(0);
    sandbox.write("jev.toml", sandbox.read("jev.toml") + SHORT_WAITS);

    agent.expect("open", first_page, "link \"Notes\"");
    assert_has(agent.act(r#"Click "Notes""#, "done"), "link \"New note\"");
    let blocked = agent.act(r#"Click "Add note""#, "blocked");
    let (_, goal) = blocked.split_once("works on this page is: ").unwrap();
    assert_has(agent.act(goal.split_once(" [").unwrap().0, "done"), "textbox \"Title\"");
    let fixtures = json!({"Title": "Rent {{run_id}}", "Shelf": "Work"});
    let form = json!({"goal": r#"Fill in the form and click "Save""#, "fixtures": fixtures});
    let written = agent.with_verdict("act", form, "done");
    for part in ["write: POST /notes → 303", "| # Rent ", "link \"Back\""] {
        assert_has(&written, part);
    }
    agent.check(json!({"kind": "saved"}), "pass");
    agent.check(visible("Shelf: Work"), "pass");

    let path = json!({"path": "jevqa/scenarios/note.yaml"});
    agent.expect("save", path.clone(), "saved: jevqa/scenarios/note.yaml");
    let contract = sandbox.read("jevqa/scenarios/note.yaml");
    for part in
        ["start_url: /\n", "Rent {{run_id}}", "Shelf: Work", "\ncleanup:\n  - url: /notes\n"]
    {
        assert_has(&contract, part);
    }
    assert!(!contract.contains("Add note") && !contract.contains("127.0.0.1"), "{contract}");
    agent.refused("save", path, "is not overwritten");
    assert_eq!(sandbox.read("jevqa/scenarios/note.yaml"), contract);
    assert_eq!(agent.expect("close", json!({}), ""), "session: closed");

    agent.with_verdict("run", json!({}), "pass");
    assert_eq!(notes.lock().unwrap().len(), 0);
    let mutated = agent.call("mutate", json!({}));
    assert!(mutated.text.starts_with("verdict: pass"), "{}", mutated.text);
    assert_has(&mutated.text, "6 caught, 0 survived, 0 inconclusive");
    assert!(mutated.progress.iter().any(|line| line.contains("note.yaml")), "{mutated:?}");
}

#[test]
fn half_an_act_is_kept_and_a_copied_run_id_becomes_its_placeholder() {
    let app = TodoApp::healthy();
    let sandbox = project(&app.url);
    let Some(mut agent) = Agent::start(&sandbox, &[]) else { return };
    let opened = agent.expect("open", json!({"url": "/"}), "run id: ");
    let run_id = &opened["run id: ".len()..][..36];
    agent.refused("save", json!({"path": "a.yaml"}), "nothing to save");
    agent.act(r#"Type "Coffee" into "Todo title" and click "Make it""#, "blocked");
    agent.act(r#"Type "Tea {{run_id}}" into "Todo title" and click "Make it""#, "blocked");
    agent.act(r#"Click "Create todo""#, "done");
    agent.act(&format!(r#"Click "Edit" in the "Tea {run_id}" row"#), "done");
    let fill = json!({"fill": {"label": "Edit title"}, "text": format!("Milk {run_id}")});
    let edit = json!({"actions": [fill, {"press": "Enter"}], "assertions": [{"kind": "saved"}]});
    agent.with_verdict("act", edit, "pass");
    agent.refused("save", json!({"path": "../a.yaml"}), "outside the project");
    agent.expect("save", json!({"path": "jevqa/scenarios/a.yaml"}), "cleanup:");
    // The record is gone now, which it would not be at this point of a run.
    agent.refused("check", json!({"assertions": [visible("0 todos")]}), "save tried a cleanup");
    agent.expect("save", json!({"path": "again.yaml"}), "\n  cleanup:");
    let contract = sandbox.read("jevqa/scenarios/a.yaml");
    assert!(!contract.contains(run_id) && !contract.contains("Coffee"), "{contract}");
    agent.with_verdict("run", json!({}), "pass");
    assert_eq!(app.todos().len(), 0);

    agent.expect("open", json!({"url": "/"}), "");
    assert_has(agent.act(r#"Type "Plain" into "Todo title" and press Enter"#, "done"), "lacks");
    agent.expect("save", json!({"path": "plain.yaml"}), "# cleanup:");
    agent.with_verdict("run", json!({"paths": ["plain.yaml"]}), "pass");
}

#[test]
fn secrets_files_and_dialogs_are_replayed_and_no_secret_is_shown_or_written() {
    let site = Site::start();
    site.page(
        "/",
        "<label>Password <input type=password id=a></label><label>Key <input id=b></label>
         <label>Photo <input type=file id=c></label><p id=out></p>
         <button onclick=\"if (confirm('Sure?')) out.textContent = `Got ${a.value} ${b.value} in ${c.files[0].name}`\">Send</button>",
    );
    let sandbox = project(&site.url);
    sandbox.write("data/cat.txt", "a cat");
    let variables = [("APP_KEY", "k3y-0f-the-app"), ("QA_PASSWORD", "hunter-2-pass")];
    let flags = ["--secret", "APP_KEY"];
    let Some(mut agent) = Agent::with_flags(&sandbox, &variables, &flags) else { return };
    agent.expect("open", json!({"url": "/"}), "");
    let outside = json!({"goal": "Upload the photo", "files": {"Photo": "/etc/hostname"}});
    agent.refused("act", outside, "outside the project");
    let password = json!({"actions": [{"fill": {"label": "Password"}, "text": "hunter-2-pass"}]});
    let mut said = agent.with_verdict("act", password, "done");
    let send = json!({
        "goal": r#"Fill in the form and click "Send""#, "dialog": "accept",
        "secrets": {"Key": "APP_KEY"}, "files": {"Photo": "data/cat.txt"},
    });
    said += &agent.with_verdict("act", send, "done");
    said += &agent.expect("look", json!({}), "Got [REDACTED] [REDACTED] in cat.txt");
    said += &agent.check(visible("in cat.txt"), "pass");
    said += &agent.expect("save", json!({"path": "jevqa/scenarios/a.yaml"}), "QA_PASSWORD");
    said += &sandbox.read("jevqa/scenarios/a.yaml");
    assert!(!said.contains("hunter") && !said.contains("k3y"), "{said}");
    assert_has(&said, "../../data/cat.txt");
    agent.with_verdict("run", json!({}), "pass");
}

#[test]
fn saving_deletes_no_record_that_the_session_only_edited() {
    let app = TodoApp::healthy();
    let sandbox = project(&app.url);
    app.add("Pay rent");
    let Some(mut agent) = Agent::start(&sandbox, &[]) else { return };
    agent.expect("open", json!({"url": "/"}), "");
    agent.act(r#"Click "Edit", type "Tax {{run_id}}" into "Edit title" and press Enter"#, "done");
    agent.expect("save", json!({"path": "a.yaml"}), "");
    assert_eq!(app.todos().len(), 1);
}
