//! Writes a session's contract as text.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use url::Url;

use super::journey::Journey;
use super::records::holds_id;
use super::steps::change_texts;
use crate::qa::commands::draft::{relative, to_yaml};
use crate::qa::contract::Contract;
use crate::support::files;
use crate::support::redact::{REDACTED, Redactor};
use crate::support::text::{one_line, shorten};

const HEADING: &str = "\
# Saved from a live session. It records what the app did once, so check it against what the app
# should do. Then run it, and `jev-qa mutate` it.
";
const LONGEST_NOTE: usize = 300;

/// A contract that has not been written yet. It is redacted.
pub(super) struct ContractText {
    /// The whole file.
    pub text: String,
    /// The same without the comments before the contract.
    pub body: String,
    pub notes: Vec<String>,
}

/// Fails if a contract cannot be saved at `path`, which the agent gave as `name`.
pub(super) fn require_free(path: &Path, name: &Path) -> Result<()> {
    let name = name.display();
    let is_yaml = path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
    ensure!(is_yaml, "a saved contract is YAML, so {name} must end in .yaml");
    ensure!(
        path.symlink_metadata().is_err(),
        "{name} exists, and is not overwritten; choose another name"
    );
    Ok(())
}

/// Returns the contract as a file in `folder` has it.
pub(super) fn write(
    journey: &Journey,
    name: &str,
    folder: &Path,
    redactor: &Redactor,
) -> Result<ContractText> {
    let (mut contract, mut notes) = journey.document(folder).context(
        "there is nothing to save yet: no act has changed anything, and no check has passed",
    )?;
    contract["name"] = name.into();
    contract["start_url"] =
        redactor.text(contract["start_url"].as_str().unwrap_or_default()).into();
    let left = journey.records.complete(&mut contract, &mut notes);
    let folder = files::resolve(folder);
    let from_folder = |path: &str| relative(&folder, &files::resolve(Path::new(path)));
    for list in ["steps", "cleanup"] {
        let steps = contract.get_mut(list).and_then(Value::as_array_mut);
        for step in steps.into_iter().flatten() {
            if let Some(uploads) = step.get_mut("files") {
                change_texts(uploads, &|path| from_folder(path).display().to_string());
            }
            if let Some(Value::String(url)) = step.get_mut("url") {
                *url = redactor.text(url);
                if holds_id(url) {
                    notes.push(format!("{url} may hold an id that the next run will not have"));
                }
            }
        }
    }
    let mut body = to_yaml(&contract);
    if let Some((text, _)) = left.first() {
        notes.push(format!(
            "each run may leave {text:?} behind, since no row of it could be removed; adapt the \
             cleanup that is proposed at the end, or end the journey by deleting the record"
        ));
        body += &proposal(&left, contract.get("cleanup").is_some());
    }
    let body = redactor.known_secrets(&body);
    if body.contains(REDACTED) {
        notes.push(format!(
            "{REDACTED} stands where a secret was; give it in `secrets`, or a `login`"
        ));
    }
    let notes = notes.iter().map(|note| shorten(&one_line(&redactor.text(note)), LONGEST_NOTE));
    let notes: indexmap::IndexSet<_> = notes.collect();
    let comments: String = notes.iter().map(|note| format!("# - {note}\n")).collect();
    Ok(ContractText {
        text: format!("{HEADING}{comments}{body}"),
        body,
        notes: Vec::from_iter(notes),
    })
}

/// Returns cleanup steps as comments, since they have not been tried.
fn proposal(records: &[(String, String)], has_cleanup: bool) -> String {
    let step = |(text, page): &(String, String)| {
        json!({
            "url": page,
            "scope": { "role": "row", "has_text": text },
            "goal": "Click \"Delete\"",
            "assertions": [{ "kind": "deleted", "text": text }],
        })
    };
    let yaml = to_yaml(&json!({ "cleanup": records.iter().map(step).collect::<Value>() }));
    yaml.lines().skip(has_cleanup.into()).map(|line| format!("# {line}\n")).collect()
}

/// Fails unless a file with this text in `folder` could be run.
pub(super) fn validate(contract: &ContractText, folder: &Path, base_url: &Url) -> Result<()> {
    let path = folder.join("contract.yaml");
    let (_, problems) = Contract::of_text(&path, &contract.body, Some(base_url), None);
    if !problems.errors().is_empty() {
        let problems = problems.to_string().replace(&path.display().to_string(), "line");
        bail!("the session makes no valid contract, so nothing was saved:\n{problems}");
    }
    Ok(())
}
