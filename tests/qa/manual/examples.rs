//! The YAML, JSON and TOML blocks of the README, the manual and the skill.
//!
//! `jev-qa validate` judges every YAML block except CI workflows, which are only parsed. A block
//! that is a part of a scenario is first completed. There is no way to mark a block as exempt.

use regex::Regex;
use saphyr_parser::{Event, Parser};
use serde_json::Value;

use super::markdown::{CodeBlock, Page};
use crate::support::sandbox::{Finish, Sandbox, repository};

const ASSERTIONS: &str = "assertions: [{ kind: title, expected: Home }]\n";

/// The files that examples name, relative to the folder that the examples are written to.
const LOGINS: [&str; 3] = ["_shared/admin.yaml", "_shared/viewer.yaml", "../logins/admin.yaml"];
const UPLOAD: &str = "_shared/photo.png";
const OTHER_FILES: [(&str, &str); 2] = [
    ("people.csv", "name,city\nAnn,Oslo"),
    ("dev-ca.pem", include_str!("../../data/authority.pem")),
];

fn blocks(languages: &[&str]) -> Vec<CodeBlock> {
    let pages = Page::all().into_iter().filter(|page| {
        ["README.md", "docs/", "skills/"].iter().any(|start| page.path.starts_with(start))
    });
    let blocks = pages.flat_map(|page| page.blocks);
    blocks.filter(|block| languages.contains(&block.language.as_str())).collect()
}

/// The top level of a YAML document.
struct Outline {
    is_list: bool,
    /// The keys of the document, or of its items if it is a list.
    keys: Vec<String>,
}

impl Outline {
    fn parse(block: &CodeBlock) -> Self {
        let mut outline = Self { is_list: false, keys: Vec::new() };
        let mut depth = 0;
        let mut next_is_key = true;
        for event in Parser::new_from_str(&block.text) {
            let (event, _) = event.unwrap_or_else(|error| panic!("{}: {error}", block.place));
            let key_depth = if outline.is_list { 2 } else { 1 };
            match event {
                Event::Scalar(text, ..) if depth == key_depth => {
                    if next_is_key {
                        outline.keys.push(text.to_string());
                    }
                    next_is_key = !next_is_key;
                }
                Event::SequenceStart(..) if depth == 0 => {
                    outline.is_list = true;
                    depth += 1;
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
                Event::SequenceEnd | Event::MappingEnd => {
                    depth -= 1;
                    next_is_key = true;
                }
                _ => {}
            }
        }
        outline
    }

    fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|it| it == key)
    }

    /// Returns true if a key is a top-level field of the format, which is `scenario` or `policy`.
    fn has_field_of(&self, format: &str) -> bool {
        let schema = std::fs::read(repository(&format!("schemas/{format}.schema.json"))).unwrap();
        let schema: Value = serde_json::from_slice(&schema).unwrap();
        !self.is_list && self.keys.iter().any(|key| schema["properties"].get(key).is_some())
    }

    /// Adds to the text each of these fields that it lacks.
    fn with_defaults(&self, text: &str, defaults: &[(&str, &str)]) -> String {
        let missing = defaults.iter().filter(|(key, _)| !self.has(key));
        missing.fold(text.to_owned(), |text, (_, line)| text + line)
    }
}

fn scenario_with_steps(steps: &str) -> String {
    format!("name: Example\nstart_url: /\nsteps:\n{steps}")
}

fn scenario_with_step(fields: &str) -> String {
    scenario_with_steps(&format!("- {}", fields.replace('\n', "\n  ")))
}

/// Makes a whole scenario of a block. Whatever is not recognised is taken for a step's fields, so
/// that `validate` refuses it.
fn complete_scenario(text: &str, outline: &Outline) -> String {
    let id = ("id", "id: example\n");
    let goal = ("goal", "goal: Click \"Save\"\n");
    if outline.is_list && outline.has("kind") {
        scenario_with_step(&format!("{}{}assertions:\n{text}", id.1, goal.1))
    } else if outline.is_list {
        scenario_with_steps(text)
    } else if outline.has_field_of("scenario") {
        let steps = format!("steps:\n- id: example\n  {ASSERTIONS}");
        let defaults =
            [("name", "name: Example\n"), ("start_url", "start_url: /\n"), ("steps", &steps)];
        outline.with_defaults(text, &defaults)
    } else {
        scenario_with_step(&outline.with_defaults(text, &[id, goal, ("assertions", ASSERTIONS)]))
    }
}

#[test]
fn every_yaml_block_is_valid() {
    let sandbox = Sandbox::new();
    for login in LOGINS {
        let scenario = scenario_with_step(&format!("id: log-in\n{ASSERTIONS}"));
        sandbox.write(&format!("examples/{login}"), scenario);
    }
    sandbox.write(&format!("examples/{UPLOAD}"), "");

    for (file, text) in OTHER_FILES {
        sandbox.write(&format!("examples/{file}"), text);
    }

    let mut scenarios = Vec::new();
    let mut policies = Vec::new();
    for block in blocks(&["yaml", "yml"]) {
        let outline = Outline::parse(&block);
        // The product's messages name the file, so its name says where the block is.
        let file = format!("examples/{}.yaml", block.place.replace(['/', ':'], "-"));
        let is_workflow = outline.has("jobs");
        let first_line = block.text.lines().next().unwrap_or_default();
        if let Some(included) =
            first_line.strip_prefix("# ").filter(|it| it.starts_with("_shared/"))
        {
            // It is validated through the examples that include it.
            sandbox.write(&format!("examples/{included}"), &block.text);
        } else if outline.has_field_of("policy") {
            sandbox.write(&file, &block.text);
            policies.push(file);
        } else if !is_workflow {
            sandbox.write(&file, complete_scenario(&block.text, &outline));
            scenarios.push(file);
        }
    }
    assert!(!scenarios.is_empty() && !policies.is_empty());

    // Warnings go to stderr too, and an example should have none.
    let validated = sandbox.jev_qa().arg("validate").args(&scenarios).finish().expect_code(0);
    assert_eq!(validated.stderr, "");
    assert!(validated.stdout.contains(&format!(" {} scenarios", scenarios.len())));
    for policy in policies {
        let validated = sandbox.jev_qa().args(["validate", "--policy", &policy]).finish();
        assert_eq!(validated.expect_code(0).stderr, "");
    }
}

#[test]
fn no_yaml_is_in_a_block_without_a_language() {
    let starts_with_a_key = Regex::new(r"^(#.*\n)*[-{ ]*\w+:\s").unwrap();
    for block in blocks(&[""]) {
        assert!(!starts_with_a_key.is_match(&block.text), "{}: name its language", block.place);
    }
}

#[test]
fn every_json_and_toml_block_parses() {
    for block in blocks(&["json"]) {
        // A block may be a stream with one value on each line.
        for value in serde_json::Deserializer::from_str(&block.text).into_iter::<Value>() {
            value.unwrap_or_else(|error| panic!("{}: {error}", block.place));
        }
    }
    for block in blocks(&["toml"]) {
        let document = block.text.parse::<toml_edit::DocumentMut>();
        let document = document.unwrap_or_else(|error| panic!("{}: {error}", block.place));
        if document.contains_key("qa") {
            let sandbox = Sandbox::new();
            sandbox.write("jev.toml", &block.text);
            sandbox.write("policy.json", "{}");
            sandbox.jev_qa().args(["validate", "--policy", "policy.json"]).finish().expect_code(0);
        }
    }
}
