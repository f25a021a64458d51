//! Which files, or which parts of them, say what a command of the gate does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::advice::shell::Script;
use crate::harness::config::read_optional;
use crate::harness::policy::script_operand;
use crate::harness::state::words;

const MANIFEST: &str = "package.json";
/// A script with one of these in its path is a check. Any other may be the program under repair.
const CHECK_WORDS: [&str; 6] = ["test", "check", "verify", "spec", "lint", "gate"];

#[derive(Default)]
pub(super) struct Definitions {
    pub(super) files: Vec<PathBuf>,
    /// The scripts of `package.json` that the gate runs. The rest of that file is free.
    scripts: BTreeMap<String, Value>,
}

fn scripts_in(manifest: &str) -> Value {
    let parsed = serde_json::from_str::<Value>(manifest.trim_start_matches('\u{feff}'));
    parsed.unwrap_or_default().get("scripts").cloned().unwrap_or_default()
}

impl Definitions {
    pub(super) fn of(root: &Path, commands: &[String]) -> Self {
        let manifest = read_optional(&root.join(MANIFEST)).ok().flatten();
        let scripts = scripts_in(&manifest.unwrap_or_default());
        let (mut found, mut pending) = (Self::default(), commands.to_vec());
        while let Some(line) = pending.pop() {
            for command in Script::parse(&line).commands {
                let words: Vec<_> = command.words.iter().map(|word| word.text.as_str()).collect();
                let names = match words.as_slice() {
                    ["make", ..] => vec!["GNUmakefile", "makefile", "Makefile"],
                    ["just", ..] => vec!["justfile", "Justfile"],
                    ["npm" | "pnpm" | "yarn" | "bun", rest @ ..] => {
                        for name in rest {
                            let Some(body) = scripts[name].as_str() else { continue };
                            if found.scripts.insert((*name).into(), body.into()).is_none() {
                                pending.push(body.to_owned());
                            }
                        }
                        Vec::from_iter((!found.scripts.is_empty()).then_some(MANIFEST))
                    }
                    _ => Vec::from_iter(script_operand(&words).filter(|name| is_check(name))),
                };
                found.files.extend(names.into_iter().map(|name| root.join(name)));
            }
        }
        found
    }

    /// Whether the file at `path` may say `text` with no check changing.
    pub(super) fn tolerate(&self, path: &Path, text: &str) -> bool {
        path.ends_with(MANIFEST) && !self.scripts.is_empty() && {
            let now = scripts_in(text);
            self.scripts.iter().all(|(name, body)| now[name] == *body)
        }
    }

    /// Takes the scripts as a person has accepted them.
    pub(super) fn accept(&mut self, path: &Path, text: &str) {
        if path.ends_with(MANIFEST) {
            let now = scripts_in(text);
            self.scripts.iter_mut().for_each(|(name, body)| *body = now[name].clone());
        }
    }
}

fn is_check(path: &str) -> bool {
    words(path).iter().any(|word| CHECK_WORDS.iter().any(|check| word.starts_with(check)))
}
