//! The tool `read_file`.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PreparedCall, built_in_spec};
use super::file_access::FileAccess;
use crate::harness::checkpoint::Reading;
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::support::text::{count, shorten};

pub(super) fn spec() -> ToolSpec {
    let description = "Read the text of a file. A long file comes in parts, each of which says \
        where the next begins.";
    let properties = json!({
        "path": { "type": "string", "minLength": 1 },
        "start_line": { "type": "integer", "minimum": 1, "maximum": 100000000 },
        "lines": {
            "type": "integer",
            "minimum": 1,
            "maximum": 100000,
            "description": "How many lines"
        }
    });
    built_in_spec(ToolName::ReadFile, Effect::Read, description, &["path"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    start_line: Option<usize>,
    lines: Option<usize>,
}

pub(crate) fn prepare(access: FileAccess, arguments: Arguments) -> Result<PreparedCall<'static>> {
    let path = access.project.workspace.resolve(&arguments.path)?;
    let start_line = arguments.start_line.unwrap_or(1);
    let most_lines = arguments.lines.unwrap_or(usize::MAX);
    let permission = access.read_permission(ToolName::ReadFile, &path);
    let work = async move {
        access.spawn_blocking(move |access| read(access, &path, start_line, most_lines)).await?
    };
    Ok(PreparedCall::new(work).needing(permission))
}

fn read(
    access: &FileAccess,
    path: &Path,
    start_line: usize,
    most_lines: usize,
) -> Result<CallResult> {
    let project = &access.project;
    let name = project.workspace.name(path);
    let limit = project.output_limit();
    project.secrets.learn_file(path);
    let exact = access.exact_text(path)?;
    let whole = project.redact(exact.trim_start_matches('\u{feff}'));
    let total = whole.lines().count();
    ensure!(start_line <= total.max(1), "{name} has only {}", count(total, "line"));
    let mut text = String::new();
    let mut last = start_line - 1;
    for line in whole.lines().skip(last).take(most_lines) {
        if !text.is_empty() && text.len() + line.len() > limit {
            break;
        }
        text.extend([&shorten(line, limit), "\n"]);
        last += 1;
    }
    if start_line > 1 || last < total {
        let next = if last < total {
            format!("; the next start_line is {}", last + 1)
        } else {
            String::new()
        };
        text.push_str(&format!("[lines {start_line} to {last} of {total}{next}]"));
    }
    // Lines count as seen only if there is no gap between them and the top of the file.
    let seen = access.lines_seen(path, &exact)?.unwrap_or(0);
    let seen = match u32::try_from(last) {
        _ if start_line - 1 > seen as usize => seen,
        Ok(lines) if last < total => seen.max(lines),
        _ => Reading::WHOLE,
    };
    access.save_reading(path, &exact, seen)?;
    let tier = project.classifier.of_path(&name);
    Ok(CallResult { paths: vec![name], ..CallResult::new(text, tier) })
}
