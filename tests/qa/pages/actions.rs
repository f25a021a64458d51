//! A step that gives `actions` in place of a goal.

use serde_json::json;

use super::Case;

const PAGE: &str = r#"<label>Name <input id=person></label> <input id=pin type=password>
    <select id=size><option>Small<option>Large</select> <label><input id=gift type=checkbox> Gift</label>
    <p id=tip onmouseenter="log.push('hover')">Help</p>
    <p id=card draggable=true>Card</p><p id=bin ondragover="event.preventDefault()" ondrop="log.push('drop')">Bin</p>
    <button class=act><b>Save</b></button> <button class=act disabled>Send</button><script>
    const log = [];
    document.addEventListener('click', ({target}) =>
      target.closest('.act') && save([person.value, pin.value.length, size.value, gift.checked, ...log]));
    </script>"#;

#[test]
fn each_action_goes_to_the_element_that_its_selector_finds() {
    let case = Case::new(PAGE);
    case.sandbox.write(".env", "PIN=s3cret-pin\n");
    let run = case.step(
        r##"fixtures: {last: Lee}, secrets: {pin: PIN}, assertions: [SAVED], actions: [
        {fill: {label: Name}, text: Ann}, {press: Home}, {type: "{{last}}, "},
        {fill: {css: "#pin"}, text: "{{pin}}"}, {select: {css: select}, option: Large},
        {check: {text: Gift}}, {hover: {text: Help}}, {drag: {text: Card}, to: {css: "#bin"}},
        {click: {text: Save}}]"##,
    );
    let run = run.passes();
    assert_eq!(case.site.saved(), json!([["Lee, Ann", 10, "Large", true, "hover", "drop"]]));
    assert!(!format!("{}{}", run.report, run.summary).contains("s3cret"));
}

#[test]
fn actions_pass_the_same_guards() {
    for (action, words) in [
        ("{click: {css: .act}}", "matches 2 elements"),
        ("{click: {role: button, name: Send}}", "disabled"),
        ("{click: {text: Sove}}", r#"works on this page is: Click "Save""#),
        ("{select: {css: select}, option: Huge}", r#""Small", "Large""#),
    ] {
        let case = Case::new(PAGE).with_short_timeout();
        case.step(&format!("actions: [{action}], assertions: [SAVED]")).ends("blocked", words);
        assert_eq!(case.site.saved(), json!([]));
    }
}
