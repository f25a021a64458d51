//! How sensitive a path or a text is, which decides the models that may see it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use globset::GlobSet;

use super::env_files::is_env_template;
use super::folder::{Workspace, globs};
use crate::harness::config::SecuritySettings;
use crate::llm::Tier;
use crate::support::files;
use crate::support::sync::lock;

/// A shorter piece of a restricted file would also be found in unrelated text.
const KEY_BYTES: usize = 12;
const MOST_FILES: usize = 200_000;
const LARGEST_FILE: u64 = 1 << 20;

/// The lines and values of restricted files, indexed by their first bytes.
type Excerpts = HashMap<[u8; KEY_BYTES], Vec<(String, Tier)>>;

pub(crate) struct Classifier {
    /// The highest tier comes first, and the first match decides.
    tiers: [(GlobSet, Tier); 3],
    excerpts: Mutex<Excerpts>,
}

impl Classifier {
    pub(crate) fn new(security: &SecuritySettings) -> Result<Self> {
        let set = |patterns| globs(patterns).context("cannot use [security]");
        let tiers = [
            (set(&security.custom)?, Tier::Custom),
            (set(&security.restricted)?, Tier::Restricted),
            (set(&security.open)?, Tier::Open),
        ];
        Ok(Self { tiers, excerpts: Mutex::default() })
    }

    /// `name` is a path as [`Workspace::name`] gives it.
    pub(crate) fn of_path(&self, name: &str) -> Tier {
        let found = self.tiers.iter().find(|(patterns, _)| patterns.is_match(Path::new(name)));
        match found {
            // A template is meant to be read, and holds no real value.
            Some((_, Tier::Restricted))
                if is_env_template(Path::new(name)) && !self.restricts_folder_of(name) =>
            {
                Tier::Standard
            }
            Some((_, tier)) => *tier,
            None => Tier::Standard,
        }
    }

    fn restricts_folder_of(&self, name: &str) -> bool {
        self.of_path(&Path::new(name).with_file_name("_").to_string_lossy()) >= Tier::Restricted
    }

    /// Learns the current content of the restricted files, so that [`Self::of_text`] recognises it.
    pub(crate) fn learn(&self, workspace: &Workspace) {
        for path in workspace.files_even_ignored(workspace.root()).take(MOST_FILES) {
            let tier = self.of_path(&workspace.name(&path));
            if tier >= Tier::Restricted
                && let Ok(bytes) = files::read_bytes(&path, LARGEST_FILE)
            {
                self.add_excerpts(&String::from_utf8_lossy(&bytes), tier);
            }
        }
    }

    fn add_excerpts(&self, text: &str, tier: Tier) {
        let mut excerpts = lock(&self.excerpts);
        let values = text.lines().filter_map(|line| Some(line.split_once(['=', ':'])?.1));
        for piece in text.lines().chain(values) {
            let piece = piece.trim().trim_matches(['"', '\'', ',', ';']);
            let is_distinctive = piece.chars().filter(|c| c.is_alphanumeric()).count() >= 8;
            if is_distinctive && let Some(start) = piece.as_bytes().first_chunk() {
                let known = excerpts.entry(*start).or_default();
                let excerpt = (piece.to_owned(), tier);
                if !known.contains(&excerpt) {
                    known.push(excerpt);
                }
            }
        }
    }

    /// Returns the highest tier of any restricted file that `text` quotes.
    pub(crate) fn of_text(&self, text: &str) -> Tier {
        let excerpts = lock(&self.excerpts);
        if excerpts.is_empty() {
            return Tier::Open;
        }
        let quoted = (0..text.len()).filter_map(|at| {
            let rest = &text.as_bytes()[at..];
            let known = excerpts.get(rest.first_chunk()?)?.iter();
            known
                .filter(|(piece, _)| rest.starts_with(piece.as_bytes()))
                .map(|excerpt| excerpt.1)
                .max()
        });
        quoted.max().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strictest_glob_wins_and_quotations_are_recognised() {
        let security = SecuritySettings { custom: vec!["hr/**".into()], ..Default::default() };
        let classifier = Classifier::new(&security).unwrap();
        let tiers = ["README.md", "src/a.rs", "infra/README.md", "hr/.env"];
        assert_eq!(tiers.map(|path| classifier.of_path(path)), Tier::ALL);
        classifier.add_excerpts(
            "}\n------------------\ndb_password = \"tr0ub4dor-and-3\"\n",
            Tier::Restricted,
        );
        assert_eq!(classifier.of_text("+ connect(é, tr0ub4dor-and-3)"), Tier::Restricted);
        assert_eq!(classifier.of_text("}\n------------------ db_password"), Tier::Open);
    }
}
