//! A question for the user, and the answer to it.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

/// A question about the checks has this in place of a tool's name.
pub(crate) const GATE: &str = "gate";

/// A call that waits for a person's answer.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Approval {
    /// The tool's name.
    pub tool: String,
    /// The command, or the paths.
    pub subject: String,
    /// Everything that would happen: the whole command, diff or arguments.
    pub preview: String,
    /// Why it is being asked.
    pub reason: String,
    /// This is true if the call changes the checks themselves.
    pub changes_checks: bool,
    /// This is true if neither `--yes` nor an earlier "always" can answer the question.
    pub needs_person: bool,
    /// What [`Answer::Always`] would cover: the prefixes of a command, or else the tool. If it is
    /// empty, that answer allows this call alone.
    pub always: Vec<String>,
}

impl Approval {
    pub(crate) fn new(tool: impl ToString, subject: String, preview: String) -> Self {
        Self {
            tool: tool.to_string(),
            subject,
            preview,
            reason: String::new(),
            changes_checks: false,
            needs_person: false,
            always: Vec::new(),
        }
    }

    pub(crate) fn only_for_person(self, reason: &str) -> Self {
        Self { reason: reason.into(), needs_person: true, always: Vec::new(), ..self }
    }

    pub(crate) fn of_checks(subject: String, diff: String, reason: &str) -> Self {
        Self { changes_checks: true, ..Self::new(GATE, subject, diff) }.only_for_person(reason)
    }

    /// Returns the answers that the user can type.
    pub(crate) fn choices(&self) -> &'static str {
        if self.always.is_empty() {
            "y allow · n [reason] deny"
        } else {
            "y allow · a always · n [reason] deny"
        }
    }

    /// Parses a line that the user typed. Returns `None` if it is not an answer.
    pub(crate) fn response_to(&self, line: &str) -> Option<Response> {
        let line = line.trim();
        let (word, reason) = line.split_once([' ', '\n', ',', ':']).unwrap_or((line, ""));
        match (word.to_lowercase().as_str(), reason.trim()) {
            ("y" | "yes", "") => Some(Answer::Allow.into()),
            ("a" | "always", "") if !self.always.is_empty() => Some(Answer::Always.into()),
            ("n" | "no", reason) => Some(Response::refusal(reason)),
            _ => None,
        }
    }
}

/// The answer to an [`Approval`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Run this call.
    Allow,
    /// Run this call, and the session's later ones that [`Approval::always`] covers.
    Always,
    /// Do not run it.
    Deny,
}

/// An [`Answer`], with the reason for a refusal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Response {
    pub(crate) answer: Answer,
    pub(crate) reason: String,
}

impl Response {
    /// Refuses the call, and tells the model why.
    pub fn refusal(reason: impl Into<String>) -> Self {
        Self { answer: Answer::Deny, reason: reason.into() }
    }
}

impl From<Answer> for Response {
    fn from(answer: Answer) -> Self {
        Self { answer, reason: String::new() }
    }
}

pub(crate) type Approver = Arc<dyn Fn(Approval) -> BoxFuture<'static, Response> + Send + Sync>;
