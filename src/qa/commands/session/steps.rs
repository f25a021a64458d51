//! Turns the arguments of a call into a step, by the rules that a contract's file must keep.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use url::Url;

use super::arguments::{Act, selector_of};
use crate::qa::commands::draft::to_yaml;
use crate::qa::contract::{Contract, Selector, Step, Variables};

pub(super) const RUN_ID_PLACEHOLDER: &str = "{{run_id}}";

/// A valid step.
pub(super) struct GivenStep {
    pub step: Step,
    /// Its assertions, in the words that they were given in.
    pub checks: Vec<Value>,
}

pub(super) struct StepReader {
    /// The project's folder.
    pub root: PathBuf,
    pub start_url: Url,
    pub run_id: String,
    /// The steps so far whose checks have captured a value.
    pub capturing: Vec<Value>,
}

impl StepReader {
    pub(super) fn read(&self, id: &str, mut act: Act) -> Result<GivenStep> {
        ensure!(
            act.uploads().all(|path| !path.contains("{{")),
            "files: give each path in full, with no placeholder"
        );
        act.scope = act.scope.map(selector_of);
        act.url = act.url.map(|url| url.parse().map_or(url, |url| self.address(&url)));
        let mut written = json!(act);
        written["id"] = id.into();
        // The run does not know the project's folder, and a contract may be saved in any other.
        change_texts(&mut written["files"], &|path| self.root.join(path).display().to_string());
        change_texts(&mut written, &|text| self.with_placeholder(text));
        if let Some(fields) = written.as_object_mut() {
            fields.retain(|_, field| ![json!(null), json!([]), json!({})].contains(field));
        }
        let checks = written["assertions"].as_array().cloned().unwrap_or_default();
        Ok(GivenStep { step: self.validate(written)?, checks })
    }

    pub(super) fn scope(&self, scope: Value, variables: &Variables) -> Result<Option<Selector>> {
        let given = self.read("look", Act { scope: Some(scope), ..Act::default() })?;
        Ok(variables.fill(&given.step.scope)?)
    }

    /// Lets later steps use what the checks of this one have captured.
    pub(super) fn note_captures(&mut self, given: &GivenStep) {
        if given.checks.iter().any(|check| check.get("capture").is_some()) {
            let fixtures = &given.step.fixtures;
            self.capturing.push(json!({ "fixtures": fixtures, "assertions": given.checks }));
        }
    }

    /// An agent may copy the run id from the page, and the next run will have another.
    pub(super) fn with_placeholder(&self, text: &str) -> String {
        text.replace(&self.run_id, RUN_ID_PLACEHOLDER)
    }

    /// Returns a path if the URL is on the first page's origin, and else all of it.
    pub(super) fn address(&self, url: &Url) -> String {
        let path = &url[url::Position::BeforePath..];
        let is_own = url.origin() == self.start_url.origin() && !path.starts_with("//");
        self.with_placeholder(if is_own { path } else { url.as_str() })
    }

    fn validate(&self, written: Value) -> Result<Step> {
        let place = format!("steps[{}]", self.capturing.len());
        let steps = [self.capturing.clone(), vec![written]].concat();
        let scenario = json!({
            "name": "session", "mode": "exploratory", "start_url": self.start_url, "steps": steps,
        });
        // Unlike JSON, YAML takes a number where a text is meant.
        let (contracts, problems) =
            Contract::of_text(Path::new("session.yaml"), &to_yaml(&scenario), None, None);
        let errors = problems.errors();
        if !errors.is_empty() {
            // The agent wrote no file, so only the field is of use to it.
            let own = errors.iter().map(|line| match line.split_once(&place) {
                Some((_, rest)) => rest.trim_start_matches(['.', ':', ' ']),
                None => line,
            });
            bail!("{}", own.collect::<Vec<_>>().join("\n"));
        }
        let step = contracts.into_iter().next().and_then(|mut it| it.scenario.steps.pop());
        step.context("the step cannot be read")
    }
}

/// Replaces each text in a value. Keys stay as they are.
pub(super) fn change_texts(value: &mut Value, change: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|item| change_texts(item, change)),
        _ => {}
    }
}
