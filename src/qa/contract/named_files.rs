//! Finds the files that a scenario depends on, even if the scenario has mistakes.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::document::{self, LARGEST_FILE, NodeContent};
use super::{Scenario, Variables, shape};
use crate::support::files;

pub(crate) struct NamedFiles {
    pub logins: Vec<PathBuf>,
    pub uploads: Vec<PathBuf>,
}

impl NamedFiles {
    pub(crate) fn of(file: &Path) -> Self {
        let (scenario, _) = shape::read::<Scenario>(file);
        let folder = file.parent().unwrap_or(Path::new(""));
        let logins = scenario.login.iter().chain(scenario.logins.values());
        let run = Variables::new(scenario.run_id.as_deref().unwrap_or_default());
        let mut uploads = Vec::new();
        for step in scenario.steps.iter().chain(&scenario.cleanup) {
            let variables = run.for_step(step).unwrap_or_default();
            let names = texts_in(&json!(step.files));
            let names = names.iter().filter_map(|name| variables.expand(name).ok());
            uploads.extend(names.map(|name| folder.join(name)));
        }
        Self { logins: logins.map(|login| folder.join(login)).collect(), uploads }
    }
}

fn texts_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

/// Returns `scenario`, `policy` or `recording`, if the file's top-level fields show which it is.
pub(crate) fn kind_of_file(file: &Path) -> Option<&'static str> {
    const KINDS: [(&str, &str); 4] = [
        ("start_url", "scenario"),
        ("network", "policy"),
        ("model_disclosure", "policy"),
        ("recording_version", "recording"),
    ];
    if !file.is_file() {
        return None;
    }
    let root = document::parse(file, &files::read_text(file, LARGEST_FILE).ok()?).ok()?;
    let NodeContent::Map(fields) = &*root.content else { return None };
    let has = |field: &str| fields.iter().any(|(key, _)| key == field);
    KINDS.into_iter().find_map(|(field, kind)| has(field).then_some(kind))
}
