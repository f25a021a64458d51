//! Frames, shadow roots and other tabs.

use serde_json::json;

use super::{Case, blocks};

const FORM: &str = r#"<label>Card <input></label><button onclick="save($('input').value).then(() => out.textContent = 'Paid')">Pay</button><p id=out></p>"#;
const PAY: &str = r#"goal: 'Enter the card and click "Pay"', fixtures: {Card: "4242"},
    assertions: [SAVED, {kind: visible, selector: {text: Paid, frame: {css: iframe}}}]"#;

#[test]
fn a_slow_frame_of_another_site_is_reached_in_its_own_process_or_not() {
    let page = r#"<div style="height:1500px"></div><iframe style="margin-left:200px;border:9px solid" src="OTHER_SITE/form?delay=2000"></iframe>"#;
    for case in [Case::new(page), Case::new(page).in_full_chrome()] {
        case.site.page("/form", FORM);
        case.step_on_both_sites(PAY).passes();
        assert_eq!(case.site.saved(), json!(["4242"]));
    }
}

#[test]
fn a_scope_can_lie_in_a_frame_within_a_frame() {
    let case = Case::new(r#"<button onclick="save('top')">Pay</button><iframe id=outer src=/outer height=300></iframe>"#).in_full_chrome();
    case.site.page("/outer", "<iframe id=inner src=OTHER_SITE/form></iframe>").page("/form", FORM);
    let scope = "{css: body, frame: {css: '#inner', frame: {css: '#outer'}}}";
    case.step_on_both_sites(&format!(r#"goal: 'Enter the card and click "Pay"', fixtures: {{Card: "1"}}, scope: {scope}, assertions: [SAVED]"#)).passes();
    assert_eq!(case.site.saved(), json!(["1"]));
}

#[test]
fn a_cover_over_a_frame_stops_the_click_and_a_hidden_frame_offers_nothing() {
    let frame = r#"<iframe srcdoc="<button onclick='parent.save()'>Pay</button>"></iframe>"#;
    blocks(
        &format!(
            r#"{frame}<div id=ad style="position:absolute;top:0;width:400px;height:200px"></div>"#
        ),
        r#"Click "Pay""#,
        "",
        "#ad",
    );
    blocks(&format!("<div hidden>{frame}</div>"), r#"Click "Pay""#, "", "Pay");
}

#[test]
fn absence_cannot_be_shown_in_a_frame_that_is_not_there() {
    let step = "assertions: [{kind: hidden, selector: {text: Error, frame: {css: iframe}}}]";
    Case::new("<p>No frame</p>").with_short_timeout().step(step).ends("blocked", "frame");
}

#[test]
fn closed_shadow_roots_are_reached_and_stay_closed() {
    let case = Case::new(
        r#"<x-form></x-form><script>
        const inner = $('x-form').attachShadow({mode: 'closed'}).appendChild(document.createElement('div')).attachShadow({mode: 'closed'});
        inner.innerHTML = '<label>Name <input></label><button>Save</button><p role=alert>Error</p>';
        inner.querySelector('button').onclick = () => save([inner.querySelector('input').value, $('x-form').shadowRoot]);</script>"#,
    );
    case.goal(r#"Enter the name and click "Save""#, "Name: Bo").passes();
    assert_eq!(case.site.saved(), json!([["Bo", null]]));
    case.with_short_timeout()
        .step("assertions: [{kind: hidden, selector: {role: alert}}]")
        .ends("fail", "hidden");
}

#[test]
fn a_popup_is_followed_and_left_when_it_closes() {
    let case = Case::new(
        r#"<button onclick="open('/pick', 'pick', 'width=400,height=300')">Choose</button><button onclick="save(window.picked)">Save</button>"#,
    );
    case.site
        .page("/pick", r#"<button onclick="opener.picked = 'blue'; window.close()">Blue</button>"#);
    case.goal(r#"Click "Choose", click "Blue" and click "Save""#, "").passes();
    assert_eq!(case.site.saved(), json!(["blue"]));
}

#[test]
fn a_link_to_a_new_tab_is_followed() {
    let page = r#"<a href="OTHER_SITE/form" target=_blank rel=noopener>Checkout</a><button onclick="save('first tab')">Pay</button>"#;
    for case in [Case::new(page), Case::new(page).in_full_chrome()] {
        case.site.page("/form", r#"<button onclick="save('second tab')">Pay</button>"#);
        let step = r#"goal: 'Click "Checkout" and click "Pay"', assertions: [SAVED]"#;
        case.step_on_both_sites(step).passes();
        assert_eq!(case.site.saved(), json!(["second tab"]));
    }
}
