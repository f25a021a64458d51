//! What held must still hold when the step's work is finished, and writes count to the run's end.

use serde_json::{Value, json};

use super::{
    Case, Reply, at, broken, button, click, look, no_time_to_wait, not_posted,
    passes_only_if_healthy, posted, seen, stored, unseen, when, with,
};

/// "Pay" charges once, says so, and then runs the script.
fn checkout(script: &str) -> Case {
    Case::new(&button(
        "Pay",
        &format!("await save({{}}, '/charge'); out.textContent = 'Paid'; {script}"),
    ))
}

fn pay() -> Value {
    click("Pay", &[posted("/charge"), seen("Paid")])
}

/// It charges again on each load, unless the click's script has emptied its outbox.
fn checkout_with_outbox(broken: bool) -> Case {
    let script = format!(
        "sessionStorage.outbox = 1; await save({{}}, '/charge'); {}",
        when(!broken, "delete sessionStorage.outbox")
    );
    Case::new(
        &(button("Pay", &script)
            + "<script>if (sessionStorage.outbox) save({}, '/charge')</script>"),
    )
    .replying("/order", Reply::json(json!({"paid": true})))
}

#[test]
fn a_toast_may_go_but_a_row_may_not() {
    let script =
        "const row = list.appendChild(document.createElement('li')); row.textContent = 'Oat milk';
        const {ok} = await (await save()).json(); note.textContent = 'Added';
        setTimeout(() => { note.textContent = ''; if (!ok) row.remove(); }, 400)";
    let app = |broken: bool| {
        Case::new(&(button("Add", script) + "<ul id=list></ul><div id=note role=status></div>"))
            .replying("/save", Reply::json(json!({"ok": !broken})))
    };
    passes_only_if_healthy(
        app,
        &[click("Add", &[posted("/save"), seen("Added"), seen("Oat milk")])],
    );
}

#[test]
fn a_message_that_goes_before_the_work_is_finished_counts() {
    let script = "note.textContent = 'Queued'; setTimeout(() => note.textContent = '', 1500);
        await save({}, '/save?delay=2500')";
    for region in ["role=alert", "aria-live=polite"] {
        Case::new(&format!("{}<div id=note {region}></div>", button("Send", script)))
            .steps(&[click("Send", &[posted("/save"), seen("Queued")])])
            .passes();
    }
}

#[test]
fn a_row_that_a_slow_answer_takes_back_does_not_pass() {
    let app = |broken| {
        let undo = when(broken, "list.innerHTML = ''");
        let script = format!(
            "list.innerHTML = '<li>Oat milk'; await save({{}}, '/save?delay=2500'); {undo}"
        );
        Case::new(&(button("Add", &script) + "<ul id=list></ul>"))
    };
    passes_only_if_healthy(app, &[click("Add", &[seen("Oat milk")])]);
}

#[test]
fn a_state_that_a_slow_answer_takes_back_does_not_pass() {
    let app = |broken: bool| {
        Case::new(&format!(
            r#"<label><input type=checkbox onchange="fetch('/alerts?delay=2300').then(() => this.checked = {})"> Alerts</label>"#,
            !broken
        ))
    };
    let on = json!({"kind": "state", "selector": {"label": "Alerts"}, "checked": true});
    passes_only_if_healthy(app, &[click("Alerts", &[on])]);
}

#[test]
fn an_address_that_the_router_leaves_again_does_not_pass() {
    let app = |broken| {
        let leave = when(broken, "history.replaceState(0, '', '/login')");
        let script =
            format!("history.pushState(0, '', '/admin'); await fetch('/me?delay=2300'); {leave}");
        Case::new(&button("Admin", &script))
    };
    passes_only_if_healthy(app, &[click("Admin", &[at("/admin")])]);
}

#[test]
fn a_write_that_is_sent_again_on_the_steps_reload_is_counted() {
    let pay = click("Pay", &[posted("/charge"), stored("/order", json!({"paid": true}))]);
    passes_only_if_healthy(checkout_with_outbox, &[with(pay, json!({"reload_after": true}))]);
}

#[test]
fn a_write_that_is_sent_again_when_a_later_step_loads_the_page_is_counted() {
    let steps =
        [click("Pay", &[posted("/charge")]), with(look(&[seen("Pay")]), json!({"url": "/?again"}))];
    checkout_with_outbox(false).steps(&steps).passes();
    broken(checkout_with_outbox(true)).steps(&steps).ends("fail", "s0.0.network");
}

#[test]
fn a_write_that_is_sent_again_a_moment_later_is_counted() {
    passes_only_if_healthy(
        |broken| checkout(when(broken, "setTimeout(() => save({}, '/charge'), 1500)")),
        &[pay()],
    );
}

#[test]
fn the_same_write_asked_for_by_a_later_step_is_no_duplicate() {
    let pay = click("Pay", &[posted("/charge")]);
    checkout("").steps(&[pay.clone(), pay]).passes();
}

#[test]
fn a_timers_write_is_judged_without_waiting_and_never_sent() {
    let writes = [
        "save({}, '/charge')",
        "navigator.sendBeacon('/charge')",
        "setTimeout(() => save({}, '/charge'), 2000)",
        "const form = document.body.appendChild(document.createElement('form'));
            form.method = 'post'; form.action = '/charge'; form.submit()",
    ];
    for write in writes {
        let case = checkout(&format!("setTimeout(() => {{ {write} }}, 50000)"));
        case.scenario(no_time_to_wait(), &[pay()]).ends("fail", "s0.0.network");
        assert_eq!(case.site.writes(), ["/charge"], "{write}");
    }
}

#[test]
fn a_forbidden_write_on_a_timer_fails_unless_the_timer_was_cleared() {
    let script =
        "out.textContent = 'Restored'; const purge = setTimeout(() => save({}, '/purge'), 50000);";
    let undo = [click("Undo", &[seen("Restored"), not_posted("/purge")])];
    let forgetful = Case::new(&button("Undo", script));
    forgetful.scenario(no_time_to_wait(), &undo).ends("fail", "no_request");
    assert_eq!(forgetful.site.writes(), [""; 0]);
    Case::new(&button("Undo", &format!("{script} clearTimeout(purge)")))
        .scenario(no_time_to_wait(), &undo)
        .passes();
}

#[test]
fn a_timers_write_that_no_check_forbids_passes_and_is_never_sent() {
    // The page would throw if it saw that the write was held back, which is not the app's fault.
    let case = checkout("setTimeout(async () => (await save({}, '/draft')).json(), 50000)");
    case.scenario(no_time_to_wait(), &[pay()]).passes();
    assert_eq!(case.site.writes(), ["/charge"]);
}

#[test]
fn a_timer_that_is_due_after_the_bound_is_not_run() {
    checkout("setTimeout(() => save({}, '/charge'), 120000)").steps(&[pay()]).passes();
}

#[test]
fn a_timer_that_the_input_did_not_set_is_not_run() {
    let page = button("Save", "save()") + "<script>setTimeout(save, 50000)</script>";
    Case::new(&page).scenario(no_time_to_wait(), &[click("Save", &[posted("/save")])]).passes();
}

#[test]
fn a_timer_that_only_tidies_the_page_does_not_undo_a_pass() {
    let script = "await save(); go.textContent = 'Copied'; setTimeout(() => go.textContent = 'Copy link', 15000)";
    Case::new(&button("Copy link", script))
        .steps(&[click("Copy link", &[seen("Copied"), unseen("Copy link")])])
        .passes();
}

#[test]
fn a_row_in_a_floating_panel_or_a_live_list_may_not_go() {
    let lists = [
        "<aside style='position:fixed; right:0'><h2>Cart</h2><div id=list></div></aside>",
        "<div id=list aria-live=polite><div>Tea</div></div>",
    ];
    for list in lists {
        let app = |broken| {
            let script = format!(
                "const row = list.appendChild(document.createElement('div')); row.textContent = 'Oat milk';
                await save({{}}, '/save?delay=1500'); {}",
                when(broken, "row.remove()")
            );
            Case::new(&(button("Add", &script) + list))
        };
        passes_only_if_healthy(app, &[click("Add", &[posted("/save"), seen("Oat milk")])]);
    }
}

#[test]
fn a_toast_may_go_beside_a_count_that_changes_but_may_not_turn_into_another() {
    let app = |broken| {
        let last = when(broken, "Could not save");
        let script = format!(
            "note.textContent = 'Saved'; await save({{}}, '/save?delay=2000');
            note.textContent = '{last}'; total.textContent = '3 results'"
        );
        let regions = "<p id=total role=status>2 results</p>
            <div><div><div id=note style='position:fixed; bottom:0'></div></div></div>";
        Case::new(&(button("Save", &script) + regions))
    };
    passes_only_if_healthy(app, &[click("Save", &[posted("/save"), seen("Saved")])]);
}

#[test]
fn a_deferred_write_of_a_step_that_counts_none_is_left_to_the_app() {
    let script = "out.textContent = 'Deleted'; let isDue = true;
        const send = () => { if (isDue) navigator.sendBeacon('/purge'); isDue = false; };
        setTimeout(send, 50000); navigation.onnavigate = onbeforeunload = send";
    let page = button("Delete", script) + "<button onclick=\"save({}, '/star')\">Star</button>";
    let reload = with(look(&[posted("/purge")]), json!({"url": "/?again"}));
    let steps = [click("Star", &[posted("/star")]), click("Delete", &[seen("Deleted")]), reload];
    Case::new(&page).scenario(json!({"limits": {"input_timeout_seconds": 60}}), &steps).passes();
}
