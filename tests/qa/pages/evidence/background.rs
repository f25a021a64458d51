//! Work that never ends holds nothing up. Each run has less time than waiting for it would take.

use serde_json::{Value, json};

use super::{
    Case, Reply, broken, button, click, no_time_to_wait, not_posted, posted, seen, unseen, with,
};

const POLL: &str = "setInterval(async () => side.textContent = await (await fetch('/count?delay=400&body=' + Date.now())).text(), 300)";
const CHAINED_POLL: &str =
    "(async function poll() { await fetch('/count?delay=100'); setTimeout(poll, 500); })()";
const STREAMS: &str = "new EventSource('/events'); new WebSocket('/socket');
    fetch('/events').then((answer) => answer.text())";
const CLOCKS: &str = "setInterval(() => side.textContent = Date.now(), 100);
    (function tick() { side.title = Date.now(); setTimeout(tick, 1000); })()";
const ANIMATIONS: &str = "side.animate({opacity: [1, 0.5]}, {duration: 800, iterations: Infinity});
    (function draw(time) { side.style.marginLeft = `${time % 20}px`; requestAnimationFrame(draw); })(0)";
/// Each call gives up the wait before it, so Chrome does not run out of connections.
const LONG_POLL: &str = "window.waiting?.abort(); window.waiting = new AbortController();
    fetch('/updates?delay=65000', {signal: waiting.signal}).catch(() => {})";

/// Each click on "Remove" takes the first of twelve tasks away.
fn tasks(on_load: &str, on_click: &str) -> Case {
    let rows: String = (0..12).map(|n| format!("<li>Task {n}")).collect();
    let remove = button("Remove", &format!("await save(); $('li').remove(); {on_click}"));
    Case::new(&format!(
        "<h1>Tasks</h1><p id=side>Online</p>{remove}<ul>{rows}</ul><div id=toast role=status></div><script>{on_load}</script>"
    ))
}

fn removal(number: usize) -> Value {
    click("Remove", &[posted("/save"), unseen(&format!("Task {number}"))])
}

/// The script may run when the page loads, or be started by the click.
#[track_caller]
fn holds_nothing_up(script: &str) {
    for case in [tasks(script, ""), tasks("", script)] {
        case.scenario(no_time_to_wait(), &[removal(0)]).passes();
    }
}

/// One bound fits in the run, and twelve do not.
fn time_to_wait_once() -> Value {
    json!({"limits": {"input_timeout_seconds": 5, "max_seconds": 55, "quiet_seconds": 0.1}})
}

#[test]
fn a_poll_that_is_always_under_way_holds_nothing_up() {
    holds_nothing_up(POLL);
}

#[test]
fn a_poll_that_sets_its_own_next_timer_holds_nothing_up() {
    holds_nothing_up(CHAINED_POLL);
}

#[test]
fn streams_hold_nothing_up() {
    holds_nothing_up(STREAMS);
}

#[test]
fn clocks_hold_nothing_up() {
    holds_nothing_up(CLOCKS);
}

#[test]
fn endless_animations_hold_nothing_up() {
    holds_nothing_up(ANIMATIONS);
}

#[test]
fn a_ten_second_toast_is_not_waited_out() {
    let toast = "const note = toast.appendChild(document.createElement('p'));
        note.textContent = 'Removed'; setTimeout(() => note.remove(), 10000)";
    let steps = vec![click("Remove", &[posted("/save"), seen("Removed")]); 6];
    tasks("", toast).scenario(no_time_to_wait(), &steps).passes();
}

#[test]
fn a_toast_with_a_countdown_bar_is_not_waited_out() {
    let toast = "const note = toast.appendChild(document.createElement('p'));
        note.innerHTML = 'Removed <span style=\"display:block; height:4px; background:navy\"></span>';
        note.lastChild.animate({width: ['200px', '0']}, 10000).onfinish = () => note.remove()";
    let steps = vec![click("Remove", &[posted("/save"), seen("Removed")]); 6];
    tasks("", toast).scenario(no_time_to_wait(), &steps).passes();
}

#[test]
fn a_delayed_stub_lets_a_step_check_the_loading_state() {
    let script = "out.textContent = 'Loading'; await fetch('/report'); out.textContent = 'Ready'";
    let stubs = json!({"stubs": [{"path": "/report", "delay_seconds": 55, "body": {}}]});
    let load = with(click("Load", &[seen("Loading"), unseen("Ready")]), stubs);
    Case::new(&button("Load", script)).scenario(no_time_to_wait(), &[load]).passes();
}

#[test]
fn a_long_poll_from_before_the_input_holds_no_step_up() {
    let long_poll = "(async () => { for (;;) await fetch('/updates?delay=6000'); })()";
    let steps: Vec<_> = (0..12).map(removal).collect();
    tasks(long_poll, "").scenario(time_to_wait_once(), &steps).passes();
}

#[test]
fn a_region_that_was_busy_before_the_input_holds_no_step_up() {
    let steps = vec![click("Remove", &[posted("/save")]); 12];
    tasks("side.ariaBusy = 'true'", "").scenario(time_to_wait_once(), &steps).passes();
}

#[test]
fn a_request_that_outlasts_the_bound_blocks_absence_by_name() {
    let case = Case { input_timeout: 3.0, ..tasks("", LONG_POLL) };
    case.steps(&[removal(0)]).ends("blocked", "/updates");
    case.steps(&[click("Remove", &[not_posted("/purge")])]).ends("blocked", "/updates");
}

#[test]
fn a_request_that_outlasts_the_bound_is_waited_for_only_once() {
    let steps = vec![click("Remove", &[posted("/save")]); 12];
    tasks("", LONG_POLL).scenario(time_to_wait_once(), &steps).passes();
}

#[test]
fn an_address_listed_as_background_is_never_waited_for() {
    let fields = with(no_time_to_wait(), json!({"background": ["/updates"]}));
    tasks(LONG_POLL, LONG_POLL).scenario(fields, &[removal(0)]).passes();
}

#[test]
fn other_work_is_still_waited_for_beside_the_background() {
    let returns = "await fetch('/list?delay=2300'); $('ul').innerHTML += '<li>Task 0'";
    let case = broken(tasks(&format!("{POLL}; {CLOCKS}"), &format!("{LONG_POLL}; {returns}")));
    case.scenario(json!({"background": ["/updates"]}), &[removal(0)]).ends("fail", "hidden");
}

#[test]
fn a_poll_with_a_cursor_holds_nothing_up() {
    holds_nothing_up(
        "let at = 0; (async function poll() { await fetch(`/since/${at++}`); setTimeout(poll, 900); })()",
    );
    holds_nothing_up(
        "(async () => { for (let at = 0; ; at++) await fetch(`/since?delay=1500&at=${at}`); })()",
    );
}

#[test]
fn a_request_that_outlives_its_page_ends_with_its_answer() {
    let leaving = "onpagehide = () => fetch('/stats', {method: 'POST', keepalive: true})";
    Case::new(&format!("<h1>Home</h1><a href=/next>Next</a><script>{leaving}</script>"))
        .replying("/next", Reply::page("<h1>Second</h1>"))
        .scenario(no_time_to_wait(), &[click("Next", &[seen("Second"), unseen("Home")])])
        .passes();
}
