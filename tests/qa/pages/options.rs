//! An option is chosen, not only typed.

use serde_json::json;

use super::{Case, blocks, saves};

const FILL_AND_SAVE: &str = r#"Fill in the form and click "Save""#;

/// A combobox that filters as one types, and leaves typed text where it is. `changes` is a script
/// that may replace `find`, `draw` or `choose`.
fn combobox(changes: &str) -> String {
    format!(
        r#"<label for=box>Flavour</label><div><span id=chips></span>
        <input id=box role=combobox aria-autocomplete=list aria-expanded=false aria-controls=menu></div>
        <ul id=menu role=listbox hidden style="position:absolute;margin:0;background:white"></ul>
        <button onclick="save(chosen)">Save</button><script>
        const all = ['Vanilla bean', 'Vanilla', 'Mint chip', 'Lemon'];
        let chosen = [];
        const show = (isOpen) => {{ menu.hidden = !isOpen; box.ariaExpanded = isOpen; }};
        let find = (text) => all.filter((name) => name.toLowerCase().includes(text.toLowerCase()));
        let draw = (name) => name;
        let choose = (name) => {{ chosen = [name]; box.value = name; show(false); }};
        box.onclick = box.oninput = async () => {{
          const text = box.value, names = await find(text);
          if (text !== box.value) return;
          menu.innerHTML = names.map((name) => `<li role=option data-name="${{name}}">${{draw(name)}}`).join('');
          show(true);
        }};
        box.onblur = () => show(false);
        menu.onmousedown = (event) => event.preventDefault();
        menu.onclick = ({{target}}) => choose(target.closest('li').dataset.name);
        {changes}</script>"#
    )
}

fn select(option: &str) -> String {
    format!(r#"Select "{option}" from "Flavour" and click "Save""#)
}

#[test]
fn a_goal_and_a_fixture_both_pick_the_option_with_that_whole_label() {
    let page = combobox("");
    saves(&page, &select("Vanilla"), "", json!(["Vanilla"]));
    saves(&page, FILL_AND_SAVE, "Flavour: Vanilla", json!(["Vanilla"]));
    saves(&page, r#"Type "Lemon" into "Flavour" and click "Save""#, "", json!(["Lemon"]));
    let by_hand = r#"Type "Van" into "Flavour", choose "Vanilla bean" and click "Save""#;
    saves(&page, by_hand, "", json!(["Vanilla bean"]));
}

#[test]
fn a_missing_option_blocks_and_lists_those_that_there_are() {
    let page = combobox("");
    blocks(&page, &select("Pistachio"), "", r#""Mint chip", "Lemon""#);
    blocks(&page, FILL_AND_SAVE, "Flavour: Pistachio", r#""Mint chip", "Lemon""#);
    blocks(&page, &select("Mint"), "", r#""Mint chip""#);
}

#[test]
fn another_lists_option_is_not_taken() {
    let other = "<ul role=listbox aria-label=Sauce style='margin-top:200px'><li role=option onclick=save()>Pistachio</ul>";
    let goal = format!(r#"Click "Flavour", {}"#, select("Pistachio").replace("Select", "select"));
    blocks(&(combobox("") + other), &goal, "", r#""Lemon""#);
}

#[test]
fn a_description_is_no_part_of_an_options_name_but_what_follows_a_highlight_is() {
    let described = combobox("draw = (name) => `<b>${name}</b><br><small>In stock</small>`");
    saves(&described, &select("Vanilla"), "", json!(["Vanilla"]));
    let highlighted = combobox(
        "draw = (name) => `<div style='display:flex'><span>${name.slice(0, 3)}</span><span>${name.slice(3)}</span></div>`",
    );
    blocks(&highlighted, &select("Lem"), "", "0 of its options");
}

#[test]
fn options_that_the_server_finds_are_waited_for() {
    let page = combobox(
        "const filter = find; find = async (text) => text ? (await fetch('/find?delay=1500&q=' + text), filter(text)) : []",
    );
    saves(&page, FILL_AND_SAVE, "Flavour: Lemon", json!(["Lemon"]));
}

#[test]
fn several_options_are_added_and_none_is_taken_back() {
    let page = combobox(
        "choose = (name) => {
           chosen = chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name];
           chips.innerHTML = chosen.map((each) => `<span style='background:silver'>${each}</span>`).join(' ');
           box.value = '';
           box.oninput();
         }",
    );
    let goal = r#"Select "Lemon" and "Vanilla" from "Flavour", select "Lemon" from "Flavour" and click "Save""#;
    saves(&page, goal, "", json!(["Lemon", "Vanilla"]));
    let native = r#"<label>Flavour <select multiple><option>Lemon<option>Mint<option>Vanilla</select></label>
        <button onclick="save([...$('select').selectedOptions].map((it) => it.value))">Save</button>"#;
    saves(native, goal, "", json!(["Lemon", "Vanilla"]));
}

#[test]
fn an_option_that_does_not_take_blocks() {
    let goal = select("Lemon");
    blocks(
        &combobox("choose = () => { box.value = 'Mint chip'; show(false); }"),
        &goal,
        "",
        r#"shows "Mint chip""#,
    );
    for dead in ["choose = () => {}", "choose = () => show(false)"] {
        blocks(&combobox(dead), &goal, "", "nothing shows that it is chosen");
    }
}

#[test]
fn free_text_stays_in_a_field_that_sends_it() {
    let free = |changes| combobox(changes).replace("save(chosen)", "save(box.value)");
    saves(&free("box.name = 'flavour'"), FILL_AND_SAVE, "Flavour: Fig", json!("Fig"));
    let typed = r#"Type "Fig" into "Flavour" and click "Save""#;
    saves(&free(""), typed, "", json!("Fig"));
    blocks(&free("box.onblur = () => { box.value = ''; show(false); }"), typed, "", r#""Lemon""#);
}

#[test]
fn a_datalist_takes_any_fixture_but_only_its_own_options_are_selected() {
    let page = r#"<label>Flavour <input list=all></label><datalist id=all><option>Lemon</datalist>
        <button onclick="save($('input').value)">Save</button>"#;
    saves(page, FILL_AND_SAVE, "Flavour: Fig", json!("Fig"));
    saves(page, &select("Lemon"), "", json!("Lemon"));
    blocks(page, &select("Fig"), "", r#""Lemon""#);
}

#[test]
fn a_recording_picks_the_option_once_whoever_made_it() {
    let field = json!({"role": "combobox", "label": "Flavour"});
    let click =
        |role, label| json!({"operation": "click", "target": {"role": role, "label": label}});
    let enter = json!({"operation": {"enter": "Flavour"}, "target": field});
    let only_typed = json!([enter, click("button", "Save")]);
    let picked = json!([enter, click("option", "Lemon"), click("button", "Save")]);
    for (actions, flavour, verdict, saved) in [
        (&only_typed, "Lemon", "pass", json!([["Lemon"]])),
        (&picked, "Lemon", "pass", json!([["Lemon"]])),
        (&only_typed, "Pistachio", "blocked", json!([])),
    ] {
        let case = Case { arguments: vec!["--frozen".into()], ..Case::new(&combobox("")) };
        let step =
            json!({"id": "only", "goal": FILL_AND_SAVE, "inputs": ["Flavour"], "actions": actions});
        let recording = json!({"recording_version": "1", "steps": [step]});
        case.sandbox.write("case.recording.json", recording.to_string());
        case.goal(FILL_AND_SAVE, &format!("Flavour: {flavour}")).ends(verdict, "");
        assert_eq!(case.site.saved(), saved);
    }
}

#[test]
fn a_native_select_must_keep_its_option_unless_it_works_as_a_menu() {
    let page = |also: &str| {
        format!(
            r#"<label>Flavour <select onchange="{also}; this.selectedIndex = 0"><option>Mint<option>Lemon</select></label>
            <p></p><button onclick="save($('p').textContent)">Save</button>"#
        )
    };
    blocks(&page(""), &select("Lemon"), "", r#"it shows "Mint""#);
    saves(&page("$('p').textContent = this.value"), &select("Lemon"), "", json!("Lemon"));
}

#[test]
fn a_list_that_is_always_open_is_known_by_its_name() {
    let list = |name: &str| {
        format!(
            r#"<ul role=listbox aria-label={name} onclick="chosen = '{name}'"><li role=option>Lemon<li role=option>Mint chip</ul>"#
        )
    };
    let page = list("Sauce") + &list("Flavour") + "<button onclick=save(chosen)>Save</button>";
    saves(&page, &select("Lemon"), "", json!("Flavour"));
    blocks(&page, &select("Mint"), "", "");
}

#[test]
fn a_list_with_no_roles_is_chosen_from_when_the_goal_says_so() {
    let page = combobox("")
        .replace("role=combobox aria-autocomplete=list", "")
        .replace("role=", "data-role=");
    saves(&page, &select("Lemon"), "", json!(["Lemon"]));
    blocks(&page, &select("Fig").replace("from", "in"), "", r#""Lemon""#);
}

#[test]
fn a_web_component_gets_its_options_through_a_slot() {
    let page = r#"<div id=host><div role=option>Mint</div><div role=option>Lemon</div></div>
        <button onclick=save(box.value)>Save</button><script>
        const root = host.attachShadow({mode: 'open'});
        root.innerHTML = `<input role=combobox readonly aria-label=Flavour aria-controls=list>
          <div id=list role=listbox hidden><slot></slot></div>`;
        const [box, list] = root.children;
        box.onclick = () => list.hidden = false;
        list.onclick = ({target}) => { box.value = target.textContent; list.hidden = true; };</script>"#;
    saves(page, &select("Lemon"), "", json!("Lemon"));
    blocks(page, &select("Fig"), "", r#""Mint", "Lemon""#);
}
