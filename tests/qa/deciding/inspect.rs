use super::*;

#[test]
fn it_lists_what_a_goal_can_name_and_sends_no_input() {
    let form = "<form aria-label=Invite><label>Email: <input name=mail required></label>
        <label>Role <select><option>Viewer<option>Admin</select></label>
        <input type=password aria-label=Password value=hunter2><button disabled>Send\u{1b}[2J</button></form>";
    let late = "<script>setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<a href=/x>Late</a>'), 700)</script>";
    let page = Page::serve(&format!("{form}{}{late}", team(&["Bob Stone"], "Delete")));
    let sandbox = page.project(json!({"goal": "Click \"Delete\""}), "Bob-Stone");
    let inspect = |url: &str, flags: &[&str]| {
        sandbox.jev_qa().args(["inspect", url, "--policy", "policy.json"]).args(flags).finish()
    };

    let listing = inspect(&page.url(), &[]).expect_code(0).json();
    let controls = listing["controls"].as_array().unwrap();
    let labels: Vec<_> =
        controls.iter().map(|control| control["label"].as_str().unwrap()).collect();
    assert_eq!(labels, ["Email:", "Role", "Password", "Send\u{1b}[2J", "Delete", "Late"]);
    assert_eq!(
        (&controls[0]["fixture_key"], &controls[1]["options"]),
        (&json!("Email"), &json!(["Viewer", "Admin"]))
    );
    assert_eq!(controls[4]["description"], "button \"Delete\" in the \"Bob Stone Delete\" row");
    assert_eq!(page.writes().len(), 0);

    let text = inspect(&page.url(), &["--text", "--scope", "form", "--login", "test.json"])
        .expect_code(0)
        .stdout;
    assert!(text.contains("fixture key: Email") && text.contains("[disabled, submits]"), "{text}");
    assert!(
        !text.contains("hunter2") && !text.contains('\u{1b}') && !text.contains("Delete"),
        "{text}"
    );
    assert_eq!(page.writes(), ["Bob-Stone"]);

    let other = Page::serve("");
    inspect(&other.url(), &[]).expect_code(2);
    assert_eq!(other.site.connections(), 0);
}

#[test]
fn it_waits_for_the_page_and_looks_after_a_goal() {
    let page = Page::serve(
        "<div id=app>Loading…</div><script>setTimeout(() => app.innerHTML = `<h1>Team</h1>
        <button onclick=\"app.innerHTML = '<h2>Invite</h2><p role=alert>No seats left</p><input aria-label=Email>'\">Invite</button>`, 1500)</script>",
    );
    let sandbox = page.project(json!({"goal": "Click \"Invite\""}), "none");
    let inspect = |flags: &[&str]| {
        let arguments = ["inspect", &page.url(), "--policy", "policy.json"];
        sandbox.jev_qa().args(arguments).args(flags).finish().expect_code(0).json()
    };
    let before = inspect(&[]);
    assert_eq!(before["headings"], json!(["Team"]));
    assert_eq!(before["controls"][0]["goal"], "Click \"Invite\"");
    let after = inspect(&["--goal", "Click Invite"]);
    assert_eq!(
        (&after["headings"], &after["alerts"]),
        (&json!(["Invite"]), &json!(["No seats left"]))
    );
    assert_eq!(after["controls"][0]["goal"], "Type \"…\" into \"Email\"");
}
