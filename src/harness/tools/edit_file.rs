//! The tool `edit_file`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;

use super::call::{PreparedCall, built_in_spec};
use super::file_access::FileAccess;
use super::writing::{prepare_writes, text_before};
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::harness::workspace::FileWrite;

pub(super) fn spec() -> ToolSpec {
    let description = "Replace one exact piece of text in a file. It must occur exactly once.";
    let properties = json!({
        "path": { "type": "string", "minLength": 1 },
        "old": { "type": "string", "minLength": 1 },
        "new": { "type": "string" }
    });
    built_in_spec(
        ToolName::EditFile,
        Effect::Write,
        description,
        &["path", "old", "new"],
        properties,
    )
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    old: String,
    new: String,
}

pub(crate) fn prepare(
    access: FileAccess,
    locked: &BTreeSet<PathBuf>,
    arguments: Arguments,
) -> Result<PreparedCall<'_>> {
    let Arguments { path: name, old, new } = arguments;
    let path = access.project.workspace.resolve(&name)?;
    let before = text_before(&access, &path, ToolName::EditFile)?
        .with_context(|| format!("{name} does not exist"))?;
    let after =
        replace_once(&before, &old, &new).with_context(|| format!("{name} is unchanged"))?;
    let write = FileWrite { path, before: Some(before), after };
    Ok(prepare_writes(access, locked, ToolName::EditFile, vec![write]))
}

fn replace_once(text: &str, old: &str, new: &str) -> Result<String> {
    ensure!(old != new, "`old` and `new` are the same");
    // Reads show line ends as line feeds, whatever the file has.
    let has_crlf =
        text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
    let fit = |piece: &str| {
        if has_crlf { piece.replace("\r\n", "\n").replace('\n', "\r\n") } else { piece.into() }
    };
    let old = fit(old);
    let new = fit(new);
    match (text.find(&old), text.rfind(&old)) {
        (Some(first), Some(last)) if first == last => Ok(text.replacen(&old, &new, 1)),
        (Some(first), Some(last)) => {
            let [first, last] = [first, last].map(|at| text[..at].matches('\n').count() + 1);
            bail!(
                "`old` occurs more than once, from line {first} to line {last}; include more of its context"
            )
        }
        _ => bail!("`old` does not occur in it; read the file and copy the text exactly"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_needs_one_match_and_keeps_the_line_ends() {
        assert_eq!(
            replace_once("\u{feff}a\r\nb\r\n", "a\nb", "é\nb").unwrap(),
            "\u{feff}é\r\nb\r\n"
        );
        assert!(replace_once("aaa", "aa", "b").unwrap_err().to_string().contains("more than once"));
        assert!(replace_once("a", "A", "b").unwrap_err().to_string().contains("does not occur"));
    }
}
