//! The text of a project's Cedar policy, and the default that applies without one.

use std::path::PathBuf;

use crate::support::hash::sha256;

pub(crate) const DEFAULT_POLICY: &str = include_str!("default.cedar");

/// The digest of the default policy of version 0.1.0, which `jev init` copied into projects.
const FIRST_DEFAULT: &str = "f426486d9646e4986d6c3094444223f2ad3a368d113597725eeb54aa397f5283";

/// Replaces an unedited copy of any default policy with the current default.
pub(crate) fn upgrade_default(text: String) -> String {
    let plain = text.replace("\r\n", "\n");
    let is_default = plain == DEFAULT_POLICY || sha256(&plain) == FIRST_DEFAULT;
    if is_default { DEFAULT_POLICY.into() } else { text }
}

pub(crate) struct PolicyText {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) trusted: bool,
}
