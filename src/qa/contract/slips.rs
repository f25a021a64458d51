//! Names the slips that editors and other languages lead to, where a parser's own words would not.

use std::sync::LazyLock;

use regex::Regex;

/// Looks like a space, but YAML takes it for a letter.
fn is_odd_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii()) || character == '\u{200b}'
}

fn odd_space_advice(space: char) -> String {
    let name = match space {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
        '\u{200b}' => "a zero-width space",
        _ => "an unusual space",
    };
    format!("{name} (U+{:04X}) stands where a plain space belongs; retype it", u32::from(space))
}

/// The first line on which an odd space indents, follows a dash, or stands beside a key's colon.
/// Only a file that was refused is searched: in a text, such a space may well be meant.
pub(super) fn odd_space_in_yaml(text: &str) -> Option<(usize, String)> {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        let space = r"[\s\u{200b}]";
        let start = format!(r#"^(?:{space}|-)*(?:[\w"'][\w"' .-]*{space}*:{space}*)?"#);
        Regex::new(&format!(r"{start}|[{{,]{space}*[a-z_]+:{space}*"))
            .expect("the pattern is valid")
    });
    let mut lines = (1..).zip(text.lines());
    lines.find_map(|(number, line)| {
        let mut syntax = SYNTAX.find_iter(line).flat_map(|found| found.as_str().chars());
        Some((number, odd_space_advice(syntax.find(|character| is_odd_space(*character))?)))
    })
}

/// Why JSON cannot go on at this byte, if a common slip is the cause.
pub(super) fn in_json(text: &str, offset: usize) -> Option<String> {
    let (before, rest) = text.split_at(text.floor_char_boundary(offset));
    let advice = match rest.chars().next()? {
        '/' | '#' => "JSON has no comments; remove this one, or write the file in YAML",
        '}' | ']' if before.trim_end().ends_with(',') => {
            "a trailing comma stands before this bracket; remove the comma"
        }
        '\'' | '‘' | '’' | '“' | '”' | '„' => "JSON needs straight double quotes (\")",
        space if is_odd_space(space) => return Some(odd_space_advice(space)),
        _ => return None,
    };
    Some(advice.to_owned())
}

#[cfg(test)]
mod tests {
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
    fn slips_in_json_are_named() {
        let cases = [
            ("{\n// why\n\"name\": \"a\"}", "2", "no comments"),
            ("{\"name\": \"é\" /* why */}", "1", "no comments"),
            ("{\"name\": \"a\"}\n# why", "2", "no comments"),
            ("{\"name\": \"a\",\n}", "2", "trailing comma"),
            ("{\"tags\": [\"a\", ]}", "1", "trailing comma"),
            ("{\"name\": “a”}", "1", "straight double quotes"),
            ("{\"name\":\u{a0}\"a\"}", "1", "no-break space"),
        ];
        for (text, line, cause) in cases {
            let errors = errors("s.json", text);
            assert!(errors.starts_with(&format!("s.json:{line}: ")), "{errors}");
            assert!(errors.contains(cause), "{errors}");
        }
    }
}
