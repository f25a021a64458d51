//! Rules that stop an author from repeating itself. They read only the run's tool records.

use serde_json::Value;

use crate::harness::model::{Halt, Status, ToolName, ToolOutcome, ToolRecord};

const MOST_REFUSED_FINISHES: usize = 3;
/// How often a cycle of up to three calls may repeat with nothing new.
const MOST_REPEATS: usize = 5;

fn is_same(left: &ToolRecord, right: &ToolRecord) -> bool {
    (&left.tool, &left.arguments, &left.output) == (&right.tool, &right.arguments, &right.output)
}

/// Returns the read that was just made twice with the same result.
fn repeated_read(records: &[ToolRecord]) -> Option<&ToolRecord> {
    let [.., first, second] = records else { return None };
    (second.tool.is_read_only() && is_same(first, second)).then_some(second)
}

fn rewritten_paths(tool: &ToolName, arguments: &Value) -> Vec<Value> {
    match (tool, arguments["files"].as_array()) {
        (ToolName::WriteFile, _) => vec![arguments["path"].clone()],
        (ToolName::WriteFiles, Some(files)) => {
            files.iter().map(|file| file["path"].clone()).collect()
        }
        _ => Vec::new(),
    }
}

/// Returns the paths that were just written whole twice, with no other call in between.
fn rewritten_twice(records: &[ToolRecord]) -> Option<Vec<Value>> {
    let [.., first, second] = records else { return None };
    let [before, paths] = [first, second].map(|call| rewritten_paths(&call.tool, &call.arguments));
    let both_wrote = first.outcome == ToolOutcome::Ok && second.outcome == ToolOutcome::Ok;
    (both_wrote && !paths.is_empty() && before == paths).then_some(paths)
}

fn was_just_refused(records: &[ToolRecord]) -> bool {
    records
        .last()
        .is_some_and(|last| last.tool == ToolName::Finish && last.outcome == ToolOutcome::Failed)
}

/// Returns true if `tool` should be on the list of an author that picks from a list.
pub(super) fn offers(records: &[ToolRecord], tool: &ToolName) -> bool {
    if rewritten_twice(records).is_some() {
        return *tool == ToolName::Shell;
    }
    let is_repeat = repeated_read(records).is_some_and(|read| read.tool == *tool);
    !(is_repeat || *tool == ToolName::Finish && was_just_refused(records))
}

/// Returns why this call will not be run. This is for an author that may call any tool.
pub(super) fn objection(
    records: &[ToolRecord],
    tool: &ToolName,
    arguments: &Value,
) -> Option<&'static str> {
    if repeated_read(records).is_some_and(|read| read.tool == *tool && read.arguments == *arguments)
    {
        Some("you made this call twice and nothing changed; do something else")
    } else if rewritten_twice(records) == Some(rewritten_paths(tool, arguments)) {
        Some("you wrote this twice without running it; run or check it first")
    } else if *tool == ToolName::Finish && was_just_refused(records) {
        Some("finish was just refused; act on the evidence first, or call blocked")
    } else {
        None
    }
}

/// Fails if the run keeps repeating itself without progress.
pub(super) fn check_progress(records: &[ToolRecord]) -> Result<(), Halt> {
    let since_write = records.iter().rev().take_while(|record| !record.has_changed_files());
    let refusals = since_write
        .filter(|call| call.tool == ToolName::Finish && call.outcome == ToolOutcome::Failed);
    if refusals.count() >= MOST_REFUSED_FINISHES {
        return Err(Halt::new(
            Status::Limited,
            "finish was refused three times with no file changed",
        ));
    }
    let repeats = |period: usize| {
        let start = records.len().checked_sub(period * MOST_REPEATS);
        let tail = start.map(|start| &records[start..]);
        tail.is_some_and(|tail| tail.iter().zip(&tail[period..]).all(|(a, b)| is_same(a, b)))
    };
    if (1..=3).any(repeats) {
        return Err(Halt::new(Status::Limited, "the same calls kept giving the same results"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn calls(tools: &[&str]) -> Vec<ToolRecord> {
        let call = |tool: &&str| ToolRecord {
            tool: (*tool).into(),
            arguments: json!({"path": "a"}),
            outcome: if *tool == "finish" { ToolOutcome::Failed } else { ToolOutcome::Ok },
            ..ToolRecord::default()
        };
        tools.iter().map(call).collect()
    }

    #[test]
    fn each_guard_removes_only_what_it_should() {
        let offered = |history: &[&str]| {
            ["read_file", "write_file", "shell", "finish"]
                .map(|tool| offers(&calls(history), &tool.into()))
        };
        assert_eq!(offered(&["read_file"]), [true; 4]);
        assert_eq!(offered(&["read_file", "read_file"]), [false, true, true, true]);
        assert_eq!(offered(&["write_file", "write_file"]), [false, false, true, false]);
        assert_eq!(offered(&["write_file", "shell", "write_file"]), [true; 4]);
        assert_eq!(offered(&["finish"]), [true, true, true, false]);
        let reads = calls(&["read_file", "read_file"]);
        assert!(objection(&reads, &ToolName::ReadFile, &json!({"path": "a"})).is_some());
        assert!(objection(&reads, &ToolName::ReadFile, &json!({"path": "b"})).is_none());
    }

    #[test]
    fn circles_end_a_run() {
        assert!(check_progress(&calls(&["grep", "shell"].repeat(4))).is_ok());
        assert!(check_progress(&calls(&["grep", "shell"].repeat(5))).is_err());
        assert!(check_progress(&calls(&["finish", "shell"].repeat(2))).is_ok());
        assert!(check_progress(&calls(&["finish", "shell"].repeat(3))).is_err());
    }
}
