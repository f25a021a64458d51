//! The tool `grep`.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PreparedCall, built_in_spec};
use super::file_access::{FileAccess, LARGEST_FILE, Scope};
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::llm::Tier;
use crate::support::files;
use crate::support::text::{count, shorten};

const MOST_MATCHES: usize = 200;

pub(super) fn spec() -> ToolSpec {
    let description = "Find the lines that match a regular expression. Use it to search for an \
        exact name or text.";
    let properties = json!({
        "pattern": {
            "type": "string",
            "minLength": 1,
            "maxLength": 2000,
            "description": "Rust syntax; (?i) ignores case"
        },
        "path": { "type": "string", "description": "A file or folder" },
        "glob": { "type": "string", "maxLength": 500 }
    });
    built_in_spec(ToolName::Grep, Effect::Read, description, &["pattern"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
}

pub(crate) fn prepare(access: FileAccess, arguments: Arguments) -> Result<PreparedCall<'static>> {
    let scope = Scope::new(&access.project.workspace, &arguments.path, &arguments.glob)?;
    let permission = access.read_permission(ToolName::Grep, &scope.path);
    let work = async move {
        access.spawn_blocking(move |access| grep(access, &scope, &arguments.pattern)).await?
    };
    Ok(PreparedCall::new(work).needing(permission))
}

fn grep(access: &FileAccess, scope: &Scope, pattern: &str) -> Result<CallResult> {
    let project = &access.project;
    let pattern = regex::Regex::new(pattern).context("the pattern is not a regular expression")?;
    let mut result = CallResult::default();
    let mut lines = Vec::new();
    let mut skipped = 0;
    for (path, name) in access.files_in(scope) {
        let tier = project.classifier.of_path(&name);
        // A search of the whole workspace skips restricted files, or one accidental match would
        // make the conversation restricted.
        let is_unrequested = tier >= Tier::Restricted && scope.path == project.workspace.root();
        if is_unrequested || !access.may_read(ToolName::Grep, &path) {
            skipped += 1;
            continue;
        }
        project.secrets.learn_file(&path);
        let Ok(text) = files::read_text(&path, LARGEST_FILE) else { continue };
        let before = lines.len();
        let text = project.redact(&text);
        let matches = text.lines().zip(1..).filter(|(line, _)| pattern.is_match(line));
        let matches =
            matches.map(|(line, number)| format!("{name}:{number}: {}", shorten(line.trim(), 350)));
        lines.extend(matches.take(MOST_MATCHES + 1 - before));
        if lines.len() > before {
            result.tier = result.tier.max(tier);
            result.paths.push(name);
        }
        if lines.len() > MOST_MATCHES {
            lines[MOST_MATCHES] = "[more matches left out; narrow the pattern or the path]".into();
            break;
        }
    }
    if lines.is_empty() {
        lines.push("no matches".into());
    }
    if skipped > 0 {
        lines.push(format!("[not searched: {}]", count(skipped, "restricted file")));
    }
    Ok(CallResult { text: lines.join("\n"), ..result })
}
