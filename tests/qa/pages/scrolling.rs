//! "Scroll to the bottom" takes whatever scrolls to its end.

use serde_json::json;

use super::{Case, saves};
use crate::support::samples::sample_text;

const AGREE: &str = r#"Scroll to the bottom and click "Agree""#;
const TERMS: &str = r#"<p style="height:4000px">Terms</p><p id=end>End</p>"#;
const BUTTON: &str = r#"<button disabled onclick=save(1) style="position:fixed;top:0;right:40px">Agree</button>
    <script>new IntersectionObserver(([it]) => $('button').disabled = !it.isIntersecting).observe(end)</script>"#;
const SHELL: &str = r#"<body style="margin:0;height:100vh;overflow:hidden;display:flex">
    <nav style="width:150px;overflow:auto"><p style="height:3000px">Menu</p></nav>"#;

#[test]
fn the_page_or_its_main_pane_or_the_open_dialog_is_scrolled() {
    for page in [
        format!("{TERMS}{BUTTON}"),
        format!("<style>html {{ scroll-behavior: smooth }}</style>{TERMS}{BUTTON}"),
        format!(r#"{SHELL}<main style="flex:1;overflow:auto">{TERMS}</main>{BUTTON}"#),
        format!(r#"<div style="height:200px;overflow:auto">{TERMS}</div>{BUTTON}"#),
        format!(
            r#"<p style="height:3000px">Home</p><dialog><div style="height:200px;overflow:auto">{TERMS}</div>{BUTTON}</dialog>
            <script>$('dialog').showModal()</script>"#
        ),
    ] {
        saves(&page, AGREE, "", json!(1));
    }
}

#[test]
fn a_named_pane_is_scrolled_to_its_end_and_back() {
    let page = format!(
        r#"<section aria-label=Terms style="height:200px;overflow:auto" onscroll="most = Math.max(most, this.scrollTop)">{TERMS}</section>
        <button onclick="save([most > 3800, $('section').scrollTop, scrollY])">Save</button><p style="height:3000px"></p><script>let most = 0</script>"#
    );
    let goal = r#"Scroll to the bottom of "Terms", scroll "Terms" to the top and click "Save""#;
    saves(&page, goal, "", json!([true, 0, 0]));
}

#[test]
fn a_list_that_loads_more_is_followed_to_its_end_unless_it_has_none() {
    let page = |pages: &str| {
        format!(
            r#"<main></main><p id=end>End</p><button style="position:fixed;top:0" onclick=save(loaded)>Agree</button><script>
            let loaded = 0;
            new IntersectionObserver(async ([it]) => {{
              if (!it.isIntersecting || loaded >= {pages}) return;
              await fetch('/more');
              $('main').insertAdjacentHTML('beforeend', `<p style="height:1500px">Page ${{++loaded}}</p>`);
            }}).observe(end)</script>"#
        )
    };
    saves(&page("3"), AGREE, "", json!(3));
    let endless = Case { input_timeout: 3.0, ..Case::new(&page("Infinity")) };
    endless.goal(AGREE, "").ends("blocked", "keeps loading more");
}

#[test]
fn a_scroll_to_the_end_is_recorded_as_such_and_replays() {
    let sample = sample_text("recording-2.json");
    let mut case =
        Case::new(&format!(r#"{SHELL}<main style="flex:1;overflow:auto">{TERMS}</main>{BUTTON}"#));
    for flag in ["--record", "--frozen"] {
        case.arguments = vec![flag.into()];
        case.goal(AGREE, "").passes();
        assert_eq!(case.sandbox.read("case.recording.json"), sample);
    }
}

#[test]
fn a_pane_of_plain_text_is_known_by_its_name() {
    let page = format!(
        r#"<section aria-label=Terms style="height:99px;overflow:auto" onscroll="$('button').disabled = this.scrollTop + 100 < this.scrollHeight">{}</section>
        <button disabled onclick=save(1)>Agree</button>"#,
        "word ".repeat(3000)
    );
    saves(&page, r#"Scroll to the bottom of "Terms" and click "Agree""#, "", json!(1));
}
