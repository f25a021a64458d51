//! Writes JSON values as YAML that is easy to read and edit.

use serde_json::Value;

const WIDTH: usize = 100;

/// Writes a whole document. Short maps and lists stay on one line.
pub(crate) fn to_yaml(value: &Value) -> String {
    block(value, 0).join("\n") + "\n"
}

/// Writes a value on one line.
pub(crate) fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text, true),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) if !fields.is_empty() => {
            let fields =
                fields.iter().map(|(key, item)| format!("{}: {}", scalar(key, true), inline(item)));
            format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// Returns the lines of a map or list that will be indented by `indent` columns.
fn block(value: &Value, indent: usize) -> Vec<String> {
    let indented = |item| block(item, indent + 2).into_iter().map(|line| format!("  {line}"));
    let mut lines = Vec::new();
    for (key, item) in value.as_object().into_iter().flatten() {
        let key = scalar(key, true);
        match one_line(item, indent + key.len() + 2) {
            Some(text) => lines.push(format!("{key}: {text}")),
            None => lines.extend([format!("{key}:")].into_iter().chain(indented(item))),
        }
    }
    for item in value.as_array().into_iter().flatten() {
        let first = lines.len();
        match one_line(item, indent + 2) {
            Some(text) => lines.push(format!("  {text}")),
            None => lines.extend(indented(item)),
        }
        lines[first].replace_range(..1, "-");
    }
    lines
}

fn one_line(value: &Value, column: usize) -> Option<String> {
    let text = inline(value);
    // One short check fits on the line of its key.
    let is_one_check =
        value.as_array().is_some_and(|it| it.len() == 1 && it[0].get("kind").is_some());
    let fits = column + text.chars().count() <= WIDTH && (is_one_check || !holds_records(value));
    match value {
        Value::String(text) => Some(scalar(text, false)),
        Value::Array(_) | Value::Object(_) if text.len() > 2 && !fits => None,
        _ => Some(text),
    }
}

fn holds_records(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(Value::is_object),
        Value::Object(fields) => fields.values().any(holds_records),
        _ => false,
    }
}

fn scalar(text: &str, in_brackets: bool) -> String {
    let is_harmless = |c: char| {
        c.is_alphanumeric() || " /._-$*".contains(c) || (!in_brackets && "\",{}[]:'()".contains(c))
    };
    let is_keyword =
        ["true", "false", "null", "yes", "no", "on", "off"].contains(&text.to_lowercase().as_str());
    if text.starts_with(|first: char| first.is_alphabetic() || "/$_".contains(first))
        && text.chars().all(is_harmless)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !is_keyword
    {
        return text.to_owned();
    }
    // YAML accepts JSON's quoting, except that a few more characters must be escaped.
    let is_raw = |c: char| {
        !c.is_control()
            && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    if text.contains(['"', '\\']) && !text.contains('\'') && text.chars().all(is_raw) {
        return format!("'{text}'");
    }
    let escape = |c| if is_raw(c) { String::from(c) } else { format!("\\u{:04x}", u32::from(c)) };
    Value::from(text).to_string().chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::qa::contract::Contract;

    #[test]
    fn any_text_is_read_back_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = [
            "a", "é", "0", " ", ": ", " #", "'", "\"", "\\", "\n", "\u{85}", "{", "]", ",", "-",
            "*", "no", "null", "<<",
        ];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("draft.yaml");
        for _ in 0..200 {
            let mut text = || -> String {
                (0..random.usize(..5)).map(|_| *random.choice(&pieces).unwrap()).collect()
            };
            let body = json!({ text(): [text(), { text(): text().repeat(30) }, [], [text().repeat(40), 1.5]], "k": text() });
            let request = json!({ "method": "POST", "path": "/", "body": body });
            let name = text();
            let yaml = to_yaml(
                &json!({ "name": name, "start_url": "http://a.test/", "steps": [{ "id": "a", "request": request }] }),
            );
            std::fs::write(&path, &yaml).unwrap();
            let scenario = Contract::load(&path, None)
                .unwrap_or_else(|error| panic!("{error}\n{yaml}"))
                .scenario;
            assert_eq!(
                (scenario.name, &json!(scenario.steps[0].request)["body"]),
                (name, &body),
                "{yaml}"
            );
        }
    }
}
