//! Pages on which a careless runner passes falsely, fails falsely, or stops.

use serde_json::json;

use super::{Case, saves};

const CLICK: &str = r#"goal: 'Click "Save"'"#;
const SEES_SAVED: &str =
    r#"goal: 'Click "Save"', assertions: [{kind: visible, selector: {text: Saved}}]"#;

#[test]
fn text_that_nobody_can_see_is_not_visible() {
    let hidden = [
        "opacity:0",
        "height:0;overflow:hidden",
        "position:absolute;left:-9999px",
        "visibility:hidden",
        "color:transparent",
    ];
    let page = hidden.map(|style| format!("<div style='{style}'><p>Saved</p></div>")).concat();
    Case::new(&format!("<button>Save</button>{page}"))
        .with_short_timeout()
        .step(SEES_SAVED)
        .ends("fail", "visible");
}

#[test]
fn a_numeric_id_is_matched_as_a_number() {
    let case = Case::new(r#"<button onclick="save()">Save</button>"#);
    case.site.page("/items.json", r#"[{"id": 7}]"#);
    let step = |absent| {
        format!(
            "{CLICK}, assertions: [{{kind: network, method: POST, path: /save, expected_status: 200, capture: {{id: $.id}}}},
            {{kind: persistence, path: /items.json, contains: {{id: '{{{{id}}}}'}}, absent: {absent}}}]"
        )
    };
    case.step(&step(false)).passes();
    case.with_short_timeout().step(&step(true)).ends("fail", "still there");
}

#[test]
fn a_check_that_held_before_does_not_end_the_step_and_no_action_is_no_pass() {
    let case = Case::new(
        r#"<h1>Items</h1><label>Title <input></label><button onclick="save()">Save</button>"#,
    );
    let check = "assertions: [{kind: visible, selector: {text: Items}}]";
    case.step(&format!(
        r#"goal: 'Enter the title and click "Save"', fixtures: {{Title: a}}, {check}"#
    ))
    .passes();
    assert_eq!(case.site.saved(), json!([{}]));
    case.step(&format!("goal: Check that the list is shown, {check}")).ends("blocked", "no action");
}

#[test]
fn a_debounced_write_does_not_escape_a_check_of_absence() {
    let case = Case::new(r#"<button onclick="setTimeout(save, 600)">Save</button>"#);
    case.step(&format!("{CLICK}, assertions: [{{kind: no_request, method: POST, path: /save}}]"))
        .ends("fail", "no_request");
}

#[test]
fn a_mistyped_path_in_a_check_of_absence_blocks() {
    let case = Case::new(r#"<button onclick="save()">Save</button>"#).with_short_timeout();
    case.step(&format!("{CLICK}, assertions: [{{kind: no_request, method: POST, path: /save/}}]"))
        .ends("blocked", "is `/save/` mistyped?");
}

#[test]
fn a_duplicate_write_fails_its_own_step_even_if_it_comes_late() {
    Case::new(r#"<button onclick="save().then(() => setTimeout(save, 500))">Save</button>"#)
        .goal(r#"Click "Save""#, "")
        .ends("fail", "2 requests");
    let case = Case::new(
        r#"<button onclick="save(); setTimeout(() => save().then(() => next.hidden = false), 2500)">Save</button>
        <button id=next hidden onclick="save(1, '/next')">Next</button>"#,
    );
    let steps = format!(
        r#"steps: [{{id: first, {CLICK}, assertions: [SAVED]}}, {{id: second, goal: 'Click "Next"', assertions: [{{kind: url, path: /}}]}}]"#
    );
    let run = case.run(&steps).ends("fail", "first.0.network");
    assert_eq!(run.report["steps_not_run"], json!(["second"]));
    assert_eq!(case.site.received("POST", "/next").len(), 0);
}

#[test]
fn a_write_that_the_page_load_made_is_not_a_later_steps() {
    let case = Case::new("<button>Save</button><script>save()</script>").with_short_timeout();
    let steps = format!(
        "steps: [{{id: open, assertions: [{{kind: url, path: /}}]}}, {{id: save, {CLICK}, assertions: [SAVED]}}]"
    );
    case.run(&steps).ends("fail", "save.0.network");
}

#[test]
fn errors_fail_a_check_for_them_and_a_failed_read_alone_fails_no_other() {
    for (script, words) in [
        ("missing()", "missing"),
        ("console.error('broken')", "broken"),
        ("fetch('/a?status=500')", "500"),
    ] {
        let case = Case::new(&format!("<button onclick=\"{script}\">Save</button>"));
        let run = case
            .step(&format!("{CLICK}, assertions: [{{kind: no_errors}}]"))
            .ends("fail", "no_errors");
        assert!(run.report["steps"][0]["assertions"][0].to_string().contains(words));
    }
    Case::new(r#"<button onclick="save(); fetch('/a?status=500')">Save</button>"#)
        .goal(r#"Click "Save""#, "")
        .passes();
}

#[test]
fn a_late_result_with_untidy_spacing_and_repeated_reads_passes() {
    let page = r#"<p></p><button onclick="fetch('/list'); fetch('/list'); setTimeout(() => $('p').textContent = '\n  All   saved ', 1500)">Save</button>"#;
    let checks = "{kind: text, selector: {css: p}, expected: All saved}, {kind: status, method: GET, path: /list, expected_status: 200}";
    Case::new(page).step(&format!("{CLICK}, assertions: [{checks}]")).passes();
}

#[test]
fn a_result_that_is_taken_back_fails_but_a_passing_message_counts() {
    let page = |after| {
        format!(
            "<p role=status>Ready</p><button onclick=\"$('p').textContent = 'Saved'; setTimeout(() => $('p').textContent = '{after}', 990)\">Save</button>"
        )
    };
    let step =
        format!("{CLICK}, assertions: [{{kind: text, selector: {{css: p}}, expected: Saved}}]");
    Case::new(&page("Failed")).with_short_timeout().step(&step).ends("fail", "the text differs");
    Case::new(&page("Ready")).step(&step).passes();
    let plain = page("Ready").replace(" role=status", "");
    Case::new(&plain).with_short_timeout().step(&step).ends("fail", "the text differs");
}

#[test]
fn a_clock_and_a_spinner_do_not_stop_a_run() {
    let page = r#"<p id=spinner>Loading…</p><ul><li><time></time> <button hidden onclick="save(1)">Save</button></ul><script>
        setInterval(() => $('time').textContent = new Date().toISOString().slice(11, 23), 10);
        setTimeout(() => { spinner.remove(); $('button').hidden = false; }, 2000);</script>"#;
    saves(page, r#"Click "Save""#, "", json!(1));
}

#[test]
fn a_page_that_loops_for_ever_blocks() {
    let case = Case::new(r#"<button onclick="for (;;);">Save</button>"#);
    let limits = "limits: {input_timeout_seconds: 1, navigation_timeout_seconds: 4}";
    case.run(&format!("{limits}, steps: [{{id: save, {SEES_SAVED}}}]"))
        .ends("blocked", "did not respond");
    assert_eq!(std::fs::read_dir(case.sandbox.temp()).unwrap().count(), 0);
}

#[test]
fn a_selector_that_is_not_css_is_an_error() {
    Case::new("")
        .step("assertions: [{kind: hidden, selector: {css: 'p:::'}}]")
        .ends("error", "p:::");
}

#[test]
fn a_restyled_checkbox_is_visible_as_its_label_is() {
    let page = r#"<label><input type=checkbox style="opacity:0"> Alerts</label>
        <label hidden><input type=checkbox> Beta</label>"#;
    let check =
        |kind, name| format!("{{kind: {kind}, selector: {{role: checkbox, name: {name}}}}}");
    let checks = [check("visible", "Alerts"), check("hidden", "Beta")].join(", ");
    Case::new(page).step(&format!("assertions: [{checks}]")).passes();
}

#[test]
fn what_has_not_loaded_is_not_absent() {
    let late = "<ul></ul><script>setTimeout(() => fetch('/list').then(() => $('ul').innerHTML = '<li>Bob'), 300)</script>";
    let hidden = "{kind: hidden, selector: {text: Bob}}";
    let fresh = format!("assertions: [{{kind: fresh_page, path: /, assertions: [{hidden}]}}]");
    let case = Case { input_timeout: 2.0, ..Case::new(late) };
    case.step(&format!("assertions: [{hidden}]")).ends("fail", "hidden");
    case.step(&fresh).ends("fail", "fresh_page");
    Case::new("<h1>Team</h1><script>fetch('/list?status=500')</script>")
        .with_short_timeout()
        .step(&fresh)
        .ends("blocked", "GET /list got status 500");
}

#[test]
fn an_optimistic_update_that_is_rolled_back_fails() {
    let page = "<p></p><button onclick=\"$('p').textContent = 'Milk'; save(1, '/save?status=409')
        .then(() => setTimeout(() => $('p').textContent = '', 300))\">Save</button>";
    let step = format!("{CLICK}, assertions: [{{kind: visible, selector: {{text: Milk}}}}]");
    Case::new(page).with_short_timeout().step(&step).ends("fail", "visible");
}

#[test]
fn text_is_seen_as_a_person_reads_it() {
    let page = r#"<body style="overflow-x:hidden"><p>$10.99 for 1,500 results</p><div role=alert>Couldn’t save</div>
        <div style="position:absolute; left:100%">Drawer</div>
        <div style="backface-visibility:hidden; transform:rotateY(180deg)">Answer</div>"#;
    let hidden = ["$10", "500 results", "Drawer", "Answer"]
        .map(|text| json!({"kind": "hidden", "selector": {"text": text}}));
    let visible = [
        json!({"text": "Couldn't save"}),
        json!({"role": "alert", "name": "Couldn't save"}),
        json!({"text": "$10.99"}),
    ]
    .map(|selector| json!({"kind": "visible", "selector": selector}));
    Case::new(page)
        .step(&format!("assertions: {}", json!([&hidden[..], &visible].concat())))
        .passes();
}
