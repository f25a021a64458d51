//! Evidence of an input is newer than the input.

use serde_json::{Value, json};

use super::{
    Case, Reply, broken, button, click, look, not_posted, passes_only_if_healthy, posted, read,
    seen, step, when, with,
};

const TICKING: &str =
    "<p id=clock></p><script>setInterval(() => clock.textContent = Date.now(), 200);
    setInterval(() => fetch('/count'), 300)</script>";

/// "Save name" always works. "Save phone" runs the script. `report` shows the one message of both.
fn profile(report: &str, script: &str) -> Case {
    Case::new(&format!(
        r#"<button onclick="save({{}}, '/name').then(report)">Save name</button>
        <button onclick="{script}">Save phone</button><div role=status id=out></div>
        <script>function report() {{ {report} }}</script>"#
    ))
}

fn both_saves() -> [Value; 2] {
    ["Save name", "Save phone"].map(|label| click(label, &[seen("Changes saved")]))
}

#[test]
fn a_message_left_by_the_step_before_does_not_prove_a_dead_button() {
    let works = "out.textContent = ''; save({}, '/phone').then(report)";
    let app = |broken: bool| profile("out.textContent = 'Changes saved'", when(!broken, works));
    let message =
        json!({"kind": "text", "selector": {"role": "status"}, "expected": "Changes saved"});
    passes_only_if_healthy(
        app,
        &["Save name", "Save phone"].map(|label| click(label, std::slice::from_ref(&message))),
    );
}

#[test]
fn a_message_left_by_the_step_before_does_not_prove_a_write_that_reported_nothing() {
    let app = |broken: bool| {
        let script = format!("save({{}}, '/phone'){}", when(!broken, ".then(report)"));
        profile(
            "out.appendChild(document.createElement('p')).textContent = 'Changes saved'",
            &script,
        )
    };
    passes_only_if_healthy(app, &both_saves());
}

#[test]
fn a_message_that_is_written_again_in_the_same_words_is_new() {
    profile("out.textContent = 'Changes saved'", "save({}, '/phone').then(report)")
        .steps(&both_saves())
        .passes();
}

#[test]
fn the_first_load_does_not_prove_a_click() {
    let app = |broken: bool| {
        let refresh = button("Refresh", when(!broken, "fetch('/stock')"));
        Case::new(&format!("{refresh}<script>fetch('/stock')</script>"))
    };
    passes_only_if_healthy(app, &[click("Refresh", &[read("/stock", 200)])]);
}

#[test]
fn the_first_load_is_evidence_for_a_step_that_only_checks() {
    Case::new("<h1>Stock</h1><script>fetch('/stock')</script>")
        .steps(&[look(&[read("/stock", 200)])])
        .passes();
}

#[test]
fn a_poll_of_the_same_address_does_not_prove_a_click() {
    let app = |broken: bool| {
        let script =
            format!("out.textContent = 'Refreshing'; {}", when(!broken, "fetch('/count')"));
        Case::new(&(button("Refresh", &script) + TICKING))
    };
    passes_only_if_healthy(app, &[click("Refresh", &[read("/count", 200)])]);
}

#[test]
fn text_that_is_only_in_the_field_it_was_typed_into_proves_nothing() {
    let app = |broken: bool| {
        let script = format!("await save(); {}", when(!broken, "out.textContent = box.value"));
        Case::new(&format!(
            "<label>Comment <textarea id=box></textarea></label>{}",
            button("Post", &script)
        ))
    };
    let post = step(r#"Enter the comment and click "Post""#, &[seen("{{Comment}}")]);
    passes_only_if_healthy(app, &[with(post, json!({"fixtures": {"Comment": "Looks good"}}))]);
}

#[test]
fn an_input_with_no_effect_does_not_pass_on_what_held_before() {
    let app = |broken: bool| {
        Case::new(&format!(
            "<h1>Orders</h1>{}",
            button("Sort", when(!broken, "out.textContent = 'By date'"))
        ))
    };
    passes_only_if_healthy(app, &[click("Sort", &[seen("Orders")])]);
}

#[test]
fn a_clock_and_a_poll_are_not_the_effect_of_an_input() {
    let app = |broken: bool| {
        Case::new(&format!("<h1>Orders</h1>{}{TICKING}", button("Sync", when(!broken, "save()"))))
    };
    passes_only_if_healthy(app, &[click("Sync", &[seen("Orders")])]);
}

#[test]
fn a_change_that_is_not_in_the_markup_is_an_effect() {
    let page =
        "<h1>Orders</h1><label><input type=checkbox> Gift wrap</label><label>Note <input></label>
        <a href=#end>Skip</a><p id=end style='margin-top:3000px'>The end</p>";
    let goals =
        [r#"Check "Gift wrap""#, r#"Type "Fragile" into "Note""#, "Scroll down", r#"Click "Skip""#];
    Case::new(page).steps(&goals.map(|goal| step(goal, &[seen("Orders")]))).passes();
}

#[test]
fn an_input_with_no_effect_passes_a_check_that_nothing_happens() {
    Case::new(&format!("<h1>Orders</h1>{}", button("Send", "")))
        .steps(&[click("Send", &[not_posted("/save"), seen("Orders")])])
        .passes();
}

#[test]
fn a_skipped_step_passes_on_what_held_before() {
    let optional = json!({"scope": {"role": "dialog"}, "skip_if_absent": true});
    Case::new("<h1>Orders</h1>")
        .steps(&[with(click("Accept", &[seen("Orders")]), optional)])
        .passes();
}

#[test]
fn a_step_that_only_checks_sees_the_forbidden_write_of_the_click_before_it() {
    let app = |broken| {
        let script =
            format!("{} out.textContent = 'Cancelled'", when(broken, "await save({}, '/delete');"));
        Case::new(&button("Cancel", &script))
    };
    passes_only_if_healthy(
        app,
        &[click("Cancel", &[seen("Cancelled")]), look(&[not_posted("/delete")])],
    );
}

#[test]
fn steps_that_only_check_see_the_write_and_the_message_of_the_click_before_them() {
    let page = button("Save", "await save(); toast.textContent = 'Stored'")
        + "<p id=toast role=status></p>";
    let steps =
        [click("Save", &[seen("Stored")]), look(&[posted("/save")]), look(&[seen("Stored")])];
    Case::new(&page).steps(&steps).passes();
}

#[test]
fn a_step_with_an_address_or_a_request_starts_a_new_window() {
    let case = broken(
        Case::new(&button("Save", "save()")).replying("/next", Reply::page("<h1>Next</h1>")),
    );
    for opening in [json!({"url": "/next"}), json!({"request": {"method": "GET", "path": "/ping"}})]
    {
        let then =
            |check| [click("Save", &[posted("/save")]), with(look(&[check]), opening.clone())];
        case.steps(&then(not_posted("/save"))).passes();
        case.steps(&then(posted("/save"))).stops_at(1);
    }
}

#[test]
fn forbidding_another_request_does_not_make_an_old_message_new() {
    let app = |broken: bool| {
        profile(
            "out.textContent = 'Changes saved'",
            when(!broken, "save({}, '/phone').then(report)"),
        )
    };
    let second = click("Save phone", &[seen("Changes saved"), not_posted("/delete")]);
    passes_only_if_healthy(app, &[both_saves()[0].clone(), second]);
}

#[test]
fn a_pressed_style_and_a_refused_write_are_no_effect() {
    let pressed = "<script>go.onpointerdown = () => go.className = 'down'; go.onpointerup = () => go.className = ''</script>";
    for dead in ["", "save({}, '/save?status=422')"] {
        let app = |broken| {
            let script = if broken { dead } else { "go.className = 'chosen'" };
            Case::new(&format!("<h1>Orders</h1>{}{pressed}", button("Sort", script)))
        };
        passes_only_if_healthy(app, &[click("Sort", &[seen("Orders")])]);
    }
}
