use serde_json::{Value, json};

use super::*;

const TITLE: &str = "assertions: [{ kind: title, expected: x }]";

#[test]
fn unquoted_yaml_stays_as_written_wherever_text_is_wanted() {
    for text in ["007", "1.10", "no", "True", "null", "~", "1e3", "0x1F", "2024-01-02", ".5", "+1"]
    {
        let step = format!(
            "fixtures: {{ {text}: {text} }}, assertions: [{{ kind: equals, selector: {{ css: p }}, \
             expected: {} }}]",
            if ["null", "~"].contains(&text) { format!("'{text}'") } else { text.into() }
        );
        let step = &load("s.yaml", &with_step(&step)).scenario.steps[0];
        assert_eq!(step.fixtures[text], text);
        assert_eq!(json!(step.assertions[0])["expected"], text);
    }
}

#[test]
fn free_form_yaml_has_the_types_that_json_would_give_it() {
    let body = "{ a: 007, b: 1.10, c: no, d: true, e: null, f: 7, g: '7', h: 12e45, i: !!str 1 }";
    let contract =
        load("s.yaml", &with_step(&format!("request: {{ method: post, path: /a, body: {body} }}")));
    let expected = json!({
        "a": "007", "b": 1.1, "c": "no", "d": true, "e": null, "f": 7, "g": "7", "h": "12e45", "i": "1",
    });
    assert_eq!(contract.scenario.steps[0].request.as_ref().unwrap().body, Some(expected));
}

#[test]
fn json_is_as_lax_as_existing_files_need() {
    let text = json!({
        "scenario_version": "1", "name": "n", "description": null, "run_id": null, "start_url": "/",
        "limits": { "max_actions": "5", "max_seconds": 3 },
        "steps": [{ "id": "a", "goal": "g", "reload_after": "true", "skip_if_absent": 1,
            "scope": { "css": "form", "testid": "" },
            "assertions": [
                { "kind": "network", "method": "post", "path": "/a", "expected_status": 201.0, "payload_contains": null },
                { "kind": "attribute", "selector": { "css": null, "testid": "t" }, "name": "x", "expected": null },
                { "kind": "equals", "selector": { "css": "p" }, "expected": 3 },
            ] }],
    });
    let scenario = load("s.json", &text.to_string()).scenario;
    let step = &scenario.steps[0];
    assert!(step.reload_after && step.skip_if_absent);
    assert_eq!(
        (scenario.limits.max_actions, &json!(step.assertions[0])["expected_status"]),
        (5, &json!(201))
    );
}

#[test]
fn a_file_as_people_save_it_loads_as_the_clean_one_does() {
    let yaml = "name: Café 東京 😀\nstart_url: /\nsteps:\n  - id: a\n    goal: |\n      один\n      два\n    \
                assertions:\n      - kind: title\n        expected: שלום\n";
    let clean = load("s.yaml", yaml);
    let json = serde_json::to_string_pretty(&clean.scenario).unwrap();
    let untidy = [
        ("s.yml", format!("\u{feff}{}", yaml.replace('\n', "\r\n"))),
        ("s.yaml", format!("---\n{}\n...\n", yaml.trim_end())),
        ("S.JSON", format!("\u{feff}{}", json.replace('\n', "\r\n").replace("  ", "\t"))),
        ("s.json", json.replace('😀', "\\ud83d\\ude00")),
    ];
    for (name, text) in &untidy {
        assert_eq!(load(name, text).scenario, clean.scenario, "{text}");
    }
    assert_eq!(load("s.yml", &untidy[0].1).line_of(Place::Step(0), Part::Assertion(0)), Some(9));
}

#[test]
fn other_encodings_are_named_as_the_cause() {
    let utf16: Vec<u8> = "\u{feff}name: n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&utf16[..], &utf16[2..], b"name: caf\xe9"] {
        let problems = with_file("s.yaml", bytes, |path| Contract::load(path, None)).unwrap_err();
        assert!(problems.to_string().contains("UTF-8"), "{problems}");
    }
}

#[test]
fn anchors_and_merges_are_written_out() {
    let text = format!(
        "name: n\nstart_url: /\nsteps:\n  - &first {{ id: a, {TITLE} }}\n  - {{ id: b, <<: *first }}\n"
    );
    let steps = load("s.yaml", &text).scenario.steps;
    assert_eq!(Step { id: "b".into(), ..steps[0].clone() }, steps[1]);
}

#[test]
fn yaml_that_does_not_say_what_it_seems_to_is_explained() {
    let step =
        |rest: &str| format!("name: n\nstart_url: /\nsteps:\n  - id: a\n    {TITLE}\n    {rest}\n");
    let cases = [
        ("goal: {{title}}", "6: a key must be text; put quotes"),
        ("goal: !important", "6: YAML reads a leading `!`"),
        ("goal: \"Save\" twice", "6: this is not YAML"),
        ("scope:\n      css: #form", "7: steps[0].scope.css: there is no value here"),
        ("fixtures: { title: Hello, world }", "6: steps[0].fixtures.world: there is no value here"),
        ("assertions: []", "6: `assertions` is also given on line 5"),
        ("goal: x\n---\nname: other", "8: a second YAML document"),
    ];
    for (rest, expected) in cases {
        assert_lines(&review("s.yaml", &step(rest), None).0, &[expected]);
    }
    let (errors, warnings) = review("s.yaml", &step("goal: Öffne Auftrag #12"), None);
    assert_lines(&[errors, warnings].concat(), &["6: steps[0].goal: YAML drops the rest"]);
    assert_eq!(review("s.yaml", &step("goal: Open it # a comment"), None), (vec![], vec![]));
}

#[test]
fn bad_json_names_its_line() {
    let errors = |text| review("s.json", text, None).0;
    assert_lines(&errors("{\n\"name\": \"n\",\n}"), &["3: this is not JSON"]);
    assert_lines(
        &errors("{\n\"name\": \"a\",\n\"name\": \"b\"}"),
        &["3: `name` is also given on line 2"],
    );
    assert_lines(&errors(" \n"), &["1: the file is empty"]);
    assert_lines(&errors("[]"), &["1: expected a map"]);
}

#[test]
fn files_past_a_limit_are_refused() {
    let laughs: String =
        (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let cases = [
        ("s.yaml", format!("a0: &a0 x\n{laughs}"), "with every alias written out"),
        ("s.yaml", "a: &a [*a]".into(), "alias"),
        ("s.yaml", "[".repeat(100_000), "deeper than the limit"),
        ("s.yaml", "- ".repeat(100_000), "deeper than the limit"),
        ("s.json", "[".repeat(5_000) + &"]".repeat(5_000), "deeper than the limit"),
        ("s.json", " ".repeat(3 << 20), "larger than the limit"),
    ];
    for (name, text, cause) in cases {
        let errors = review(name, &text, None).0;
        assert!(errors.len() == 1 && errors[0].contains(cause), "{errors:?}");
    }
}

#[test]
fn a_fixture_file_keeps_its_spelling() {
    let read = |name, text| with_file(name, text, load_fixtures);
    let fixtures = read("f.yaml", "\u{feff}Zip code: 007\r\nÉtat: no\r\n").unwrap();
    assert_eq!(json!(fixtures), json!({ "Zip code": "007", "État": "no" }));
    let refusal = read("f.json", "{\"zip\": 7}").unwrap_err().to_string();
    assert!(
        refusal.ends_with(":1: zip: expected text, but found `7`; put it in quotes"),
        "{refusal}"
    );
}

const EVERY_FIELD: &str = include_str!("../../../../tests/data/formats/scenario-1.yaml");

#[test]
fn damaged_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet: Vec<char> = " \n\t:-#&*!|>'\"{}[],?%@é0".chars().collect();
    for _ in 0..150 {
        let mut characters: Vec<char> = EVERY_FIELD.chars().collect();
        for _ in 0..random.usize(1..4) {
            let index = random.usize(..characters.len());
            characters[index] = *random.choice(&alphabet).unwrap();
        }
        let errors = review("s.yaml", &String::from_iter(characters), None).0;
        assert!(errors.iter().all(|error| error.starts_with(char::is_numeric)), "{errors:?}");
    }
}

/// Serde's own message has no line and hides the other problems, so none may get through.
#[test]
fn any_wrong_value_is_reported_at_its_own_field() {
    fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
        match value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .for_each(|(i, item)| pointers(item, format!("{at}/{i}"), all)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, item)| pointers(item, format!("{at}/{key}"), all))
            }
            _ => {}
        }
        all.extend((!at.is_empty()).then_some(at));
    }
    let clean = json!(shape::read_text::<Scenario>(Path::new("s.yaml"), EVERY_FIELD).0);
    let mut all = Vec::new();
    pointers(&clean, String::new(), &mut all);
    let wrong = [
        json!(null),
        json!(-1),
        json!(1e30),
        json!("x"),
        json!([]),
        json!([1]),
        json!({}),
        json!({"x": 1}),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for pointer in all {
        let mut damaged = clean.clone();
        *damaged.pointer_mut(&pointer).unwrap() = random.choice(&wrong).unwrap().clone();
        let (scenario, findings) =
            shape::read_text::<Scenario>(Path::new("s.json"), &damaged.to_string());
        assert_ne!(scenario, Scenario::default(), "{pointer}: {}", findings.problems());
    }
}
