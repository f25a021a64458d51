//! A failure that the input led to fails the step, though no check asks about it.

use serde_json::json;

use super::{Case, Reply, button, click, passes_only_if_healthy, posted, seen, step};

#[test]
fn a_second_write_that_got_a_500_does_not_pass() {
    let script =
        "await save({}, '/orders'); await save({}, '/payments'); out.textContent = 'Order placed'";
    let app = |broken| {
        let status = if broken { 500 } else { 200 };
        Case::new(&button("Order", script))
            .replying("/payments", Reply::json(json!({})).status(status))
    };
    passes_only_if_healthy(app, &[click("Order", &[posted("/orders"), seen("Order placed")])]);
}

#[test]
fn a_click_that_ends_in_an_uncaught_exception_does_not_pass() {
    let script = "const {cart} = await (await save()).json(); out.textContent = 'Added'; total.textContent = cart.total";
    let app = |broken| {
        let answer = if broken { json!({}) } else { json!({"cart": {"total": 4}}) };
        Case::new(&(button("Add", script) + "<p id=total></p>"))
            .replying("/save", Reply::json(answer))
    };
    passes_only_if_healthy(app, &[click("Add", &[posted("/save"), seen("Added")])]);
}

#[test]
fn an_autosave_from_the_pages_load_answers_for_the_text_that_it_sends() {
    let page = "<label>Note <input id=note></label><p id=out></p><script>let saved = '';
        setInterval(async () => {
          if (note.value === saved) return;
          await save({note: saved = note.value}); out.textContent = 'Saved';
        }, 500)</script>";
    let app = |broken| {
        let status = if broken { 500 } else { 200 };
        Case::new(page).replying("/save", Reply::json(json!({})).status(status))
    };
    passes_only_if_healthy(app, &[step(r#"Type "Ring Ann" into "Note""#, &[seen("Saved")])]);
}

#[test]
fn what_the_load_or_a_poll_throws_does_not_fail_a_click() {
    let noise = "<script>missing()</script><script>setInterval(() => missing(), 150);
        setInterval(() => fetch('/count?status=500'), 200)</script>";
    Case::new(&(button("Save", "await save({}, '/save?delay=900')") + noise))
        .steps(&[click("Save", &[posted("/save")])])
        .passes();
}
