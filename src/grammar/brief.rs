//! What to write, and the state that every question about it carries.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::program::Error;
use crate::support::text::shorten;

/// Every open slot's marker starts with this.
pub(super) const PENDING: &str = "__jev_pending";
const TASK_CHARACTERS: usize = 4_000;
const NOTES_CHARACTERS: usize = 2_000;
const SOURCE_CHARACTERS: usize = 6_000;

/// A request for code: the task, the file and the limits.
#[derive(Clone)]
#[non_exhaustive]
pub struct Brief {
    /// The request, in the user's words. Names, numbers and text are drawn from it.
    pub task: String,
    /// The main file. Its extension selects the language.
    pub path: String,
    /// What else Jev should know, such as the output of the last run.
    pub notes: String,
    /// Whether helpers may go into a package beside the main file. Only Python has packages.
    pub package: bool,
    /// How many bodies to draft for each helper, from 1 to 8. The best is kept.
    pub search_width: usize,
    /// The most productions in the draft, or in one candidate of a search. The default is 256.
    pub max_steps: usize,
    pub(crate) progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl std::fmt::Debug for Brief {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Brief").field("path", &self.path).finish_non_exhaustive()
    }
}

/// What a live view shows between decisions.
#[derive(Debug, Clone)]
pub(crate) enum Progress {
    /// The text so far, with a marker at each open slot.
    Source { slot: String, text: String },
    /// Whether one candidate body of a helper was kept, or why it was dropped.
    Candidate { helper: String, index: usize, dropped: Option<String> },
}

impl Brief {
    /// A brief for one file, with the default limits.
    pub fn new(task: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            task: task.into(),
            path: path.into(),
            notes: String::new(),
            package: false,
            search_width: 1,
            max_steps: 256,
            progress: Arc::new(|_| {}),
        }
    }

    pub(super) fn file_name(&self) -> &str {
        Path::new(&self.path).file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// The state for a question about `source`, which is cut to a window around its first marker.
    pub(crate) fn state(&self, source: &str) -> Value {
        let mut state = json!({"task": shorten(&self.task, TASK_CHARACTERS)});
        let notes = tail(&self.notes, NOTES_CHARACTERS);
        for (name, text) in [("file", &self.path), ("notes", &notes), ("source", &window(source))] {
            if !text.is_empty() {
                state[name] = text.as_str().into();
            }
        }
        state
    }

    pub(super) fn show(&self, slot: &str, text: String) {
        (self.progress)(Progress::Source { slot: slot.to_owned(), text });
    }
}

/// Returns the end of a text, which is where a failed run prints its error.
fn tail(text: &str, limit: usize) -> String {
    match text.char_indices().rev().nth(limit) {
        Some((at, cut)) => format!("…{}", &text[at + cut.len_utf8()..]),
        None => text.to_owned(),
    }
}

fn window(source: &str) -> String {
    let (before, after) = source.split_at(source.find(PENDING).unwrap_or(source.len()));
    let after = shorten(after, SOURCE_CHARACTERS / 3);
    tail(before, SOURCE_CHARACTERS - after.chars().count()) + &after
}

/// Counts the productions of one draft, over all its concurrent parts.
pub(super) struct StepBudget {
    used: AtomicUsize,
    limit: usize,
}

impl StepBudget {
    pub(super) fn up_to(limit: usize) -> Self {
        Self { used: AtomicUsize::new(0), limit }
    }

    pub(super) fn take(&self, count: usize) -> Result<(), Error> {
        if self.used.fetch_add(count, Ordering::SeqCst) + count > self.limit {
            let limit = self.limit;
            return Err(Error::Invalid(format!("the draft needs more than {limit} productions")));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_source_is_cut_around_its_marker() {
        let source = format!("{0}before {PENDING}__ after{0}", "é".repeat(20_000));
        let seen = window(&source);
        assert!(seen.contains("before __jev_pending__ after"));
        assert!(seen.chars().count() <= SOURCE_CHARACTERS + 1);
    }
}
