//! The arguments of a session's calls. Doc comments here become the descriptions that an agent reads.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::qa::contract::{FileList, SecretMap};

type Object = Map<String, Value>;

/// Open a page in Chrome, and get its text and controls. It begins a new session.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Open {
    /// A URL, or a path on the app's base URL.
    pub url: String,
    /// A login scenario to run first, relative to the project.
    pub login: Option<PathBuf>,
}

/// Do one step in the open page, and get what changed: text, alerts, controls, writes and errors.
/// Put {{run_id}} into one text of each record that you create.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Act {
    /// Go here first: a path, or a URL.
    pub url: Option<String>,
    /// What to do, with labels in quotes: Type "Tea {{run_id}}" into "Title" and click "Save".
    pub goal: Option<String>,
    /// Exact inputs in place of a goal: {"click": SELECTOR}, {"fill": SELECTOR, "text": "a"},
    /// {"select": SELECTOR, "option": "a"}, {"press": "Enter"}. A selector is {"role", "name"},
    /// {"label"}, {"text"}, {"testid"} or {"css"}.
    #[serde(default)]
    pub actions: Vec<Object>,
    /// The text for each field, by its label or name.
    #[serde(default)]
    pub fixtures: Object,
    /// The environment variable that holds each secret field's text.
    #[serde(default)]
    #[schemars(with = "Object")]
    pub secrets: SecretMap,
    /// The file or files to upload for each field, relative to the project.
    #[serde(default)]
    #[schemars(with = "Object")]
    pub files: IndexMap<String, FileList>,
    /// The answer to a confirm or a prompt: "accept", "dismiss" or {"text": "a"}.
    #[serde(default)]
    #[schemars(schema_with = "text_or_object")]
    pub dialog: Option<Value>,
    /// Act only in this one element: CSS, or a selector such as {"role": "row", "has_text": "Tea"}.
    #[serde(default)]
    #[schemars(schema_with = "text_or_object")]
    pub scope: Option<Value>,
    /// As for `check`, but judged with the input. Use it for a toast that soon goes.
    #[serde(default)]
    pub assertions: Vec<Object>,
}

/// Get the open page's text and controls again. It sends no input.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Look {
    /// Which part of a long outline, from 1.
    pub page: Option<usize>,
    /// Look only in this one element: CSS, or a selector.
    #[serde(default)]
    #[schemars(schema_with = "text_or_object")]
    pub scope: Option<Value>,
    /// Keep the lines and controls that have all these words, and give each control a goal.
    pub words: Option<String>,
    /// Add a screenshot, if the policy allows one.
    #[serde(default)]
    pub picture: bool,
}

/// Judge assertions on the page and on the last act. Those that pass go into the contract.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    /// Such as {"kind": "saved"}, which proves that the server kept what was entered,
    /// {"kind": "deleted", "text": "Tea {{run_id}}"}, {"kind": "visible", "selector": {"text": "Tea"}}
    /// and {"kind": "url", "path": "/notes"}.
    #[schemars(length(min = 1))]
    pub assertions: Vec<Object>,
}

/// Write the acts that worked and the checks that passed as a contract. It tries a cleanup, which
/// removes the records that hold the run id and ends the session.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Save {
    /// The new file, such as jevqa/scenarios/notes.yaml. None is overwritten.
    pub path: PathBuf,
    /// What the contract shows, for reports.
    pub name: Option<String>,
}

/// End the session and its Chrome. What was not saved is lost.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Close {}

impl Act {
    /// Returns the paths of the files to upload, as they were given.
    pub(crate) fn uploads(&self) -> impl Iterator<Item = &String> {
        self.files.values().flat_map(FileList::paths)
    }
}

pub(crate) fn text_or_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [{"type": "string"}, {"type": "object"}]})
}

/// Returns a scope as a contract writes it.
pub(crate) fn selector_of(scope: Value) -> Value {
    if scope.is_string() { json!({ "css": scope }) } else { scope }
}

/// Returns the JSON Schema of a call's arguments. An agent pays for each byte of it on every turn,
/// so it has no title, no defaults and no `null` for what may be left out.
pub(crate) fn schema_of<Arguments: JsonSchema>() -> Object {
    let mut schema = schemars::schema_for!(Arguments).as_object().cloned().unwrap_or_default();
    let shorten = |fields: &mut Object| {
        fields.retain(|key, value| {
            let is_implied = key == "additionalProperties" && *value == true;
            !is_implied && !["$schema", "title", "default", "format"].contains(&key.as_str())
        });
        if let Some(Value::String(text)) = fields.get_mut("description") {
            *text = text.replace('\n', " ");
        }
        if let Some(kind) = fields.get_mut("type").filter(|kind| kind.is_array()) {
            *kind = kind[0].take();
        }
    };
    shorten(&mut schema);
    let properties = schema.entry("properties").or_insert(json!({})).as_object_mut();
    properties
        .into_iter()
        .flat_map(Map::values_mut)
        .filter_map(Value::as_object_mut)
        .for_each(shorten);
    schema
}
