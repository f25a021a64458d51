//! One change to one file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::version::Version;

/// A path with its version before and after. `None` means that no file is there.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) old: Option<Version>,
    pub(crate) new: Option<Version>,
}

impl Change {
    /// Returns the change that undoes this one.
    pub(crate) fn reversed(&self) -> Self {
        Self { path: self.path.clone(), old: self.new.clone(), new: self.old.clone() }
    }
}

/// Folds changes, oldest first, into one for each path that ends up different.
pub(super) fn net_changes(changes: Vec<Change>) -> Vec<Change> {
    let mut by_path = BTreeMap::new();
    for change in changes {
        let new = change.new.clone();
        by_path.entry(change.path.clone()).or_insert(change).new = new;
    }
    by_path.into_values().filter(|change| change.old != change.new).collect()
}
