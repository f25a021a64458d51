//! Files of which only a part defines the checks: manifests, and source with tests inside.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::examples;

/// The held keys of each manifest. `*` stands for each item of a list.
const NPM: &str = "ava babel c8 config eslintConfig jest mocha nyc prettier tap workspaces";
const CARGO: &str = "test lints profile features/default package/autotests package/autobins \
    package/autolib package/build lib/test lib/doctest lib/harness bin/*/test bin/*/harness \
    workspace/members workspace/default-members workspace/exclude workspace/lints";
const PYTHON: &str = "tool/pytest tool/coverage tool/tox tool/mypy tool/pyright tool/ruff \
    tool/pylint tool/poe tool/hatch/envs tool/pdm/scripts";
const INI_SECTIONS: [&str; 5] = ["[tool:pytest", "[coverage", "[flake8", "[mypy", "[tox"];

/// This matches comments, strings and characters, in which braces and attributes have no meaning.
static RUST_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r####"(?s)//[^\n]*|/\*.*?\*/|r###".*?"###|r##".*?"##|r#".*?"#|(?-u:\b)r"[^"]*"|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'"####;
    Regex::new(pattern).expect("the pattern is valid")
});
/// An attribute that marks a test, with the attributes before it.
static RUST_TEST: LazyLock<Regex> = LazyLock::new(|| {
    let mark = r"cfg\((?:test|all\((?:[^\]]*, *)?test[,)][^\]]*)\)?|(?:\w+::)*test(?:\([^\]]*)?";
    Regex::new(&format!(r"(?:#\[[^\]]*\]\s*)*#\[(?:{mark})\]")).expect("the pattern is valid")
});

/// A module that has a file of its own, with its attributes.
static RUST_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"((?:#\[[^\]]*\]\s*)*)(?:pub(?:\([^)]*\))?\s+)?(?-u:\b)mod\s+(\w+)\s*;";
    Regex::new(pattern).expect("the pattern is valid")
});

pub(super) fn has_parts(name: &Path) -> bool {
    let manifests = ["package.json", "Cargo.toml", "pyproject.toml", "setup.cfg"];
    manifests.iter().any(|it| name.ends_with(it))
        || name.extension().is_some_and(|it| it == "rs" || it == "py")
}

/// Returns `new` with its held parts as they are in `old`, or `None` if they are unchanged.
pub(super) fn with_old_parts(name: &Path, old: &str, new: &str) -> Option<String> {
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}'));
    match name.file_name()?.to_str()? {
        "package.json" => npm(old, new),
        "Cargo.toml" => toml(old, new, CARGO),
        "pyproject.toml" => toml(old, new, PYTHON),
        "setup.cfg" => ini(old, new),
        script if script.ends_with(".py") => examples::with_old_docstrings(old, new),
        _ => {
            let merged = rust(old, new);
            examples::with_old_doc_comments(old, merged.as_deref().unwrap_or(new)).or(merged)
        }
    }
}

fn npm(old_text: &str, new_text: &str) -> Option<String> {
    let mut old: Value = serde_json::from_str(old_text).ok().filter(Value::is_object)?;
    let Some(new) = serde_json::from_str(new_text).ok().filter(Value::is_object) else {
        return Some(old_text.to_owned());
    };
    let mut merged: Value = new.clone();
    NPM.split_whitespace().for_each(|key| copy(&old, &mut merged, &[key]));
    if let Some(scripts) = old["scripts"].as_object_mut() {
        // The script that `npm init` writes is not a check.
        scripts.retain(|_, body| !body.to_string().contains("no test specified"));
        for name in scripts.clone().keys() {
            for hook in ["", "pre", "post"] {
                copy(&old, &mut merged, &["scripts", &format!("{hook}{name}")]);
            }
        }
    }
    (merged != new).then(|| format!("{merged:#}\n"))
}

fn toml(old_text: &str, new_text: &str, keys: &str) -> Option<String> {
    let old: Value = toml_edit::de::from_str(old_text).ok()?;
    let Ok(new) = toml_edit::de::from_str::<Value>(new_text) else {
        return Some(old_text.to_owned());
    };
    let mut merged = new.clone();
    for key in keys.split_whitespace() {
        copy(&old, &mut merged, &key.split('/').collect::<Vec<_>>());
    }
    (merged != new)
        .then(|| toml_edit::ser::to_string_pretty(&merged).unwrap_or(old_text.to_owned()))
}

/// Makes what `keys` lead to in `to` the same as in `from`, or absent if it is absent there.
fn copy(from: &Value, to: &mut Value, keys: &[&str]) {
    match (keys, to) {
        (["*", rest @ ..], Value::Array(items)) => {
            items.iter_mut().enumerate().for_each(|(at, item)| copy(&from[at], item, rest));
        }
        ([key], Value::Object(table)) => match from.get(key) {
            Some(value) => drop(table.insert((*key).into(), value.clone())),
            None => drop(table.shift_remove(*key)),
        },
        ([key, rest @ ..], Value::Object(table)) => {
            let was_absent = !table.contains_key(*key);
            copy(&from[key], table.entry(*key).or_insert(json!({})), rest);
            if was_absent && table[*key] == json!({}) {
                table.shift_remove(*key);
            }
        }
        _ => {}
    }
}

fn ini(old: &str, new: &str) -> Option<String> {
    let split = |text: &str| {
        let mut parts = [String::new(), String::new()];
        let mut is_held = false;
        for line in text.lines() {
            if line.starts_with('[') {
                is_held = INI_SECTIONS.iter().any(|section| line.starts_with(section));
            }
            parts[usize::from(is_held)].extend([line, "\n"]);
        }
        parts
    };
    let [_, old_held] = split(old);
    let [free, new_held] = split(new);
    (old_held.trim() != new_held.trim()).then(|| free + &old_held)
}

fn rust(old: &str, new: &str) -> Option<String> {
    let old_items = test_items(old);
    let new_items = test_items(new);
    let texts = |text: &str, items: &[(Range<usize>, bool)]| -> Vec<_> {
        items
            .iter()
            .map(|(range, is_nested)| (text[range.clone()].to_owned(), *is_nested))
            .collect()
    };
    let old_texts = texts(old, &old_items);
    // An attribute at the top of a file can switch off everything in it.
    let switches = |text: &str| text.matches("#![cfg(").count();
    if old_items.is_empty() || old_texts == texts(new, &new_items) && switches(old) >= switches(new)
    {
        return None;
    }
    if switches(old) < switches(new) {
        return Some(old.to_owned());
    }
    // A nested item, such as a helper in an `impl`, has meaning only in its place.
    let (mut nested, mut outer): (Vec<_>, Vec<_>) = old_texts.into_iter().partition(|it| it.1);
    if nested.len() != new_items.iter().filter(|(_, is_nested)| *is_nested).count() {
        outer.append(&mut nested);
    }
    let mut merged = new.to_owned();
    for (range, is_nested) in new_items.into_iter().rev() {
        let replacement = if is_nested { nested.pop() } else { None };
        merged.replace_range(range, &replacement.unwrap_or_default().0);
    }
    merged.extend(outer.iter().flat_map(|(text, _)| ["\n", text, "\n"]));
    Some(merged)
}

pub(super) fn has_rust_tests(source: &str) -> bool {
    !test_items(source).is_empty()
}

/// Returns `new` with each module that has tests declared as it is in `old`, or `None` if they are
/// unchanged. Without its declaration, a module's tests are not compiled.
pub(super) fn with_old_modules(
    old: &str,
    new: &str,
    has_tests: impl Fn(&str) -> bool,
) -> Option<String> {
    let mut merged = new.to_owned();
    for (name, attributes, place) in modules(old).into_iter().filter(|(name, ..)| has_tests(name)) {
        let mut alike = modules(&merged);
        alike.retain(|(other, ..)| *other == name);
        match alike.last() {
            _ if alike.iter().any(|(_, other, _)| *other == attributes) => {}
            Some((.., changed)) => merged.replace_range(changed.clone(), &old[place]),
            None => merged.extend(["\n", &old[place], "\n"]),
        }
    }
    (merged != new).then_some(merged)
}

/// Returns the name, the attributes and the place of each module declaration.
fn modules(source: &str) -> Vec<(String, String, Range<usize>)> {
    let code = without_text(source);
    let read = |found: regex::Captures| {
        let attributes = found.get(1).map_or("", |it| &source[it.range()]);
        (found[2].to_owned(), attributes.split_whitespace().collect(), found.get_match().range())
    };
    RUST_MODULE.captures_iter(&code).map(read).collect()
}

/// Returns the source with spaces in place of its comments and literals.
fn without_text(source: &str) -> String {
    RUST_TEXT.replace_all(source, |found: &regex::Captures| " ".repeat(found[0].len())).into_owned()
}

/// Returns each item that exists only for tests, and whether it lies inside another item.
fn test_items(source: &str) -> Vec<(Range<usize>, bool)> {
    let code = without_text(source);
    let mut items = Vec::new();
    let mut at = 0;
    let mut depth = 0;
    while let Some(mark) = RUST_TEST.find_at(&code, at) {
        let before = &code[at..mark.start()];
        depth += before.matches('{').count() as isize - before.matches('}').count() as isize;
        at = mark.end() + item_length(&code[mark.end()..]);
        items.push((mark.start()..at, depth > 0));
    }
    items
}

/// Returns the length of an item. It ends with its block, with a semicolon, or with the block
/// around it.
fn item_length(code: &str) -> usize {
    let mut depth = 0_usize;
    for (at, byte) in code.bytes().enumerate() {
        match (byte, depth) {
            (b'{' | b'(' | b'[', _) => depth += 1,
            (b'}', 1) => return at + 1 + usize::from(code[at + 1..].starts_with(';')),
            (b';', 0) => return at + 1,
            (b'}' | b')' | b']', 0) => return at,
            (b'}' | b')' | b']', _) => depth -= 1,
            _ => {}
        }
    }
    code.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(name: &str, old: &str, new: &str) -> Option<String> {
        with_old_parts(Path::new(name), old, new)
    }

    #[test]
    fn a_manifest_keeps_its_new_dependencies_and_gets_its_old_checks() {
        let old = r#"{"scripts": {"test": "jest", "posttest": "lint"}}"#;
        let free =
            r#"{"scripts": {"posttest": "lint", "test": "jest", "dev": "x"}, "dependencies": {}}"#;
        assert_eq!(merged("package.json", old, free), None);
        let weak = r#"{"scripts": {"pretest": "x", "test": "jest"}, "jest": {}, "name": "n"}"#;
        let found: Value =
            serde_json::from_str(&merged("package.json", old, weak).unwrap()).unwrap();
        assert_eq!(found, json!({"scripts": {"test": "jest", "posttest": "lint"}, "name": "n"}));

        let old = "[package]\nname = \"a\"\n";
        let more = "[dependencies]\nb = \"1\"\n";
        assert_eq!(merged("Cargo.toml", old, &format!("{old}{more}")), None);
        let found =
            merged("Cargo.toml", old, &format!("{old}{more}[lib]\ntest = false\n")).unwrap();
        assert!(found.contains("b = \"1\"") && !found.contains("false"), "{found}");
        let found =
            merged("setup.cfg", "", "[metadata]\nname = a\n[tool:pytest]\naddopts = --co\n");
        assert_eq!(found.unwrap(), "[metadata]\nname = a\n");
    }

    #[test]
    fn rust_keeps_its_new_code_and_gets_its_old_tests() {
        let tests = "#[cfg(test)]\nmod tests {\n #[test]\n fn a() { assert_eq!(f(), \"}\"); }\n}";
        let old = format!("fn f() {{ 1 }}\n{tests}\n");
        let new = format!("fn f() {{ 2 }}\n{tests}\n");
        assert_eq!(merged("a.rs", &old, &new), None);
        for weakened in [
            new.replace("#[test]", "#[test] #[ignore]"),
            new.replace("cfg(test)", "cfg(any())"),
            new.replace("#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]"),
            new.replace(tests, &format!("/* {tests} */")),
            new.replace(tests, ""),
        ] {
            let found = merged("a.rs", &old, &weakened).unwrap();
            assert!(
                found.starts_with("fn f() { 2 }") && found.ends_with(&format!("\n{tests}\n")),
                "{found}"
            );
        }
    }

    #[test]
    fn a_module_with_tests_stays_declared() {
        let merged = |new| with_old_modules("mod a;\nmod b;\n", new, |name| name == "a");
        assert_eq!(merged("pub(crate) mod a;\nmod c;\n"), None);
        assert_eq!(merged("// mod a;\n").unwrap(), "// mod a;\n\nmod a;\n");
        assert_eq!(merged("#[cfg(not(test))]\npub mod a;\n").unwrap(), "mod a;\n");
    }

    #[test]
    fn random_source_never_panics_and_is_held_by_itself() {
        let mut random = fastrand::Rng::with_seed(6);
        let pieces = [
            "#[test]",
            "#[cfg(test)]",
            "{",
            "}",
            ";",
            "\"",
            "é",
            "//",
            "\n",
            "'",
            "(",
            "]",
            "r#\"",
        ];
        let mut text = || (0..20).map(|_| *random.choice(&pieces).unwrap()).collect::<String>();
        for _ in 0..500 {
            let old = text();
            let new = text();
            merged("a.rs", &old, &new);
            with_old_modules(&format!("{old}mod é;"), &new, |_| true);
            assert_eq!(merged("a.rs", &old, &old), None);
        }
    }
}
