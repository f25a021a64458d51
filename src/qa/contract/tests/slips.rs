//! A refused file's message names what an editor or another language left in it.

use std::path::Path;

use crate::qa::contract::{Scenario, shape};

fn errors(name: &str, text: &str) -> String {
    shape::read_text::<Scenario>(Path::new(name), text).1.problems().to_string()
}

const YAML: &str = "name: a\nstart_url: /\nsteps:\n  - id: b\n    assertions:\n      \
                    - {kind: title, expected: \"Total:\u{a0}5\"}\n";

#[test]
fn a_no_break_space_is_named_wherever_it_breaks_yaml() {
    assert_eq!(errors("s.yaml", YAML), "");
    let places =
        [("name: ", 1), ("url: ", 2), ("- id", 4), ("id: ", 4), ("    as", 5), ("kind: ", 6)];
    for (place, line) in places {
        let text = YAML.replacen(place, &place.replacen(' ', "\u{a0}", 1), 1);
        let errors = errors("s.yaml", &text);
        assert!(errors.contains(&format!("s.yaml:{line}: a no-break space")), "{errors}");
    }
}

#[test]
fn a_slip_that_stops_the_yaml_parser_is_the_only_error() {
    let odd = errors("s.yaml", &YAML.replacen("name: ", "name:\u{a0}", 1));
    assert_eq!(
        odd,
        "s.yaml:1: a no-break space (U+00A0) is used in place of a plain space; retype it"
    );
    let fenced = errors("s.yaml", &format!("```yaml\n{YAML}```\n"));
    assert!(fenced.starts_with("s.yaml:1: ") && fenced.contains("code fence"), "{fenced}");
}

#[test]
fn slips_in_json_are_named() {
    let cases = [
        ("{\n// why\n\"name\": \"a\"}", "2", "no comments"),
        ("{\"name\": \"é\" /* why */}", "1", "no comments"),
        ("{\"name\": \"a\"}\n# why", "2", "no comments"),
        ("{\"name\": \"a\",\n}", "2", "trailing comma"),
        ("{\"tags\": [\"a\", ]}", "1", "trailing comma"),
        ("```json\n{}\n```", "1", "code fence"),
        ("{\"name\": NaN}", "1", "no NaN"),
        ("{\"name\": “a”}", "1", "straight double quotes"),
        ("{\"name\":\u{a0}\"a\"}", "1", "no-break space"),
    ];
    for (text, line, cause) in cases {
        let errors = errors("s.json", text);
        assert!(errors.starts_with(&format!("s.json:{line}: ")), "{errors}");
        assert!(errors.contains(cause), "{errors}");
    }
}
