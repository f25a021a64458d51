//! Recognises env files by their names.

use std::path::Path;

use crate::advice::shell::is_listed;

const TEMPLATE_WORDS: &str = "dist example sample template";
const SOURCE_EXTENSIONS: &str = "cjs js md mjs py rb rs ts";

#[derive(PartialEq)]
enum EnvName {
    /// The file holds real values.
    Values,
    /// The file shows which variables to set.
    Template,
    Other,
}

fn classify(path: &Path) -> EnvName {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_env = [".env.", ".env-", ".env_", ".dev.vars"].iter().any(|it| name.starts_with(it))
        || name.ends_with(".env")
        || name.starts_with('.') && path.iter().any(|folder| folder == ".envs")
        || is_listed(".envrc .flaskenv", &name);
    let last = name.rsplit('.').next().unwrap_or_default();
    if !is_env || is_listed(SOURCE_EXTENSIONS, last) {
        EnvName::Other
    } else if name.split(['.', '-', '_']).any(|word| is_listed(TEMPLATE_WORDS, word)) {
        EnvName::Template
    } else {
        EnvName::Values
    }
}

/// Judges by the name alone, so it also works for a file that exists only in Git's history.
pub(super) fn has_env_name(path: &Path) -> bool {
    classify(path) == EnvName::Values
}

/// A folder does not count, because Python projects often name a virtual environment `.env`.
pub(super) fn is_env_file(path: &Path) -> bool {
    has_env_name(path) && !path.is_dir()
}

pub(super) fn is_env_template(path: &Path) -> bool {
    classify(path) == EnvName::Template
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn env_files_are_told_from_templates_and_source() {
        for name in [
            ".env",
            "a/b/.env.test",
            ".ENV.local",
            "docker/db.env",
            ".dev.vars",
            ".envs/.local/.db",
        ] {
            assert!(is_env_file(Path::new(name)), "{name}");
        }
        for name in [".env.example", ".env.production.sample", "example.env", "env.js", ".env.ts"] {
            assert!(!is_env_file(Path::new(name)), "{name}");
        }
    }
}
