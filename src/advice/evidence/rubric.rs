//! The question that Jev is asked about each span.

use serde_json::json;

use super::spans::CRITICAL_PATTERN;
use crate::support::hash::sha256;

pub(super) const INSTRUCTIONS: &str =
    "How much does this piece of program output matter to `goal`?\n\n";
pub(super) const LEVELS: [&str; 4] = [
    "Routine boilerplate that says nothing about the goal",
    "Probably routine, but it might bear on the goal",
    "Useful context for the goal",
    "Evidence that the goal cannot do without",
];

/// Hashes the question and the protected patterns. A qualification holds for one hash only.
pub(crate) fn rubric_sha256() -> String {
    sha256(json!([INSTRUCTIONS, LEVELS, CRITICAL_PATTERN]).to_string())
}
