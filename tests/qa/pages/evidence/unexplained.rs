//! A failure that the input led to fails the step, though no check asks about it.

use serde_json::json;

use super::{Case, Reply, button, click, posted, seen, tells};

#[test]
fn a_second_write_that_got_a_500_does_not_pass() {
    let script =
        "await save({}, '/orders'); await save({}, '/payments'); out.textContent = 'Order placed'";
    let app = |broken| {
        let status = if broken { 500 } else { 200 };
        Case::new(&button("Order", script))
            .replying("/payments", Reply::json(json!({})).status(status))
    };
    tells(app, &[click("Order", &[posted("/orders"), seen("Order placed")])]);
}

#[test]
fn a_click_that_ends_in_an_uncaught_exception_does_not_pass() {
    let script = "const {cart} = await (await save()).json(); out.textContent = 'Added'; total.textContent = cart.total";
    let app = |broken| {
        let answer = if broken { json!({}) } else { json!({"cart": {"total": 4}}) };
        Case::new(&(button("Add", script) + "<p id=total></p>"))
            .replying("/save", Reply::json(answer))
    };
    tells(app, &[click("Add", &[posted("/save"), seen("Added")])]);
}
